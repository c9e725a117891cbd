import json
from dataclasses import replace

import pytest

from tests.support.chat_server import ChatServer
from vrbench.errors import InputError
from vrbench.jobs import ask
from vrbench.jobs.config import Config
from vrbench.models.chat.spec import ModelSpec
from vrbench.questions.question import Question
from vrbench.questions.request import build_request, request_hash, require_schemas

PLAIN = ModelSpec(id="seer", name="seer")
STRUCTURED = PLAIN.model_copy(update={"structured_output": True})


def test_each_game_sends_its_schema_only_when_asked(tmp_path):
    levels = {"game": "maze,sokoban,pathfinder", "difficulty": "easy", "count": 1}
    with ChatServer(lambda _: '{"path": ["up"]}') as server:
        for structured in False, True, True:
            model = {"name": "seer", "endpoint": server.url, "structured_output": structured}
            ask.run(Config(out=str(tmp_path), model=model, report=False, **levels))
    assert ["response_format" in body for body in server.requests] == [False] * 3 + [True] * 3
    found = []
    for body in server.requests[3:]:
        form = body.pop("response_format")
        assert body in server.requests[:3]
        assert (form["type"], form["json_schema"]["strict"]) == ("json_schema", True)
        schema = form["json_schema"]["schema"]
        ((key, plan),) = schema["properties"].items()
        assert (schema["required"], schema["additionalProperties"], plan["type"]) == ([key], False, "array")
        assert json.dumps(key) in body["messages"][0]["content"]
        found.append((key, sorted(plan["items"].get("enum", []))))
    moves = ["down", "left", "right", "up"]
    assert sorted(found) == [("actions", moves), ("path", []), ("path", moves)]


def test_a_schema_enters_the_hash_only_when_it_is_sent():
    bare = Question("q", "task", "Which?", ())
    with_schema = replace(bare, schema={"type": "object"})
    assert request_hash(bare, PLAIN) == request_hash(with_schema, PLAIN) != request_hash(with_schema, STRUCTURED)


def test_a_question_with_no_schema_refuses_it():
    question = Question("q", "task", "Which?", ())
    require_schemas([question], [PLAIN])
    for attempt in (
        lambda: require_schemas([question], [PLAIN, STRUCTURED]),
        lambda: build_request(question, STRUCTURED),
    ):
        with pytest.raises(InputError, match=r"seer: model\.structured_output=true .* task"):
            attempt()
