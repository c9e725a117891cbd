"""Models from config files, and the folders that 0.1.0 made with them."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from tests.questions.test_vladbench_runs import config, server  # noqa: F401
from tests.support.chat_server import ChatServer, Reply, said
from vrbench.errors import InputError
from vrbench.jobs import ask, tables, validate
from vrbench.jobs.config import Config
from vrbench.records.answers import each_answer
from vrbench.records.ask_folder import each_mark, read_run

# ruff: noqa: F811
DATASET = Path(__file__).parents[1] / "released/0.1.0/dataset"
# Written by 0.1.0's job=ask from a file like `ask_file`'s. `thinker` gave only reasoning, `rambler` was cut off
# before any answer, and the endpoint did not know `typo`.
ASKED = Path(__file__).parent / "asked_by_0_1_0"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_API_KEY", "test-key")


def ask_file(server, names, **settings):
    models = [{"name": name, "base_url": server.url} for name in names]
    file = {"game": "maze", "dataset": str(DATASET), "output": "out", "workers": 1, "models": models}
    Path("vlm.yaml").write_text(json.dumps(file))
    ask.run(Config(job="ask", config_file="vlm.yaml", **{"report": False} | settings))
    return read_run(Path("out"))["models"]


def reasoning_model(body):
    if "max_tokens" in body:
        words = "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens'."
        return Reply(400, text=words)
    if body.get("temperature", 1) != 1:
        return Reply(400, text="Unsupported value: 'temperature' does not support 0 with this model.")
    return '{"path": ["up"]}'


def test_a_reasoning_model_gets_the_parameters_that_it_takes(capsys):
    with ChatServer(reasoning_model) as server:
        for _ in range(2):
            (model,) = ask_file(server, ["o"])
    assert (len(server.requests), server.paid) == (4, 2) and server.requests[-1]["max_completion_tokens"] == 10_000
    adapted = {"max_tokens_key": "max_completion_tokens", "temperature": None}
    assert [answer.adapted for answer in each_answer(Path("out/o"))] == [adapted] * 2
    assert (model["timeout_seconds"], model["max_attempts"]) == (600, 3)
    assert "own temperature" in " ".join(capsys.readouterr().out.split())


def test_a_temperature_from_the_command_line_is_never_dropped():
    with ChatServer(reasoning_model) as server, pytest.raises(InputError, match=r"model\.temperature=null"):
        ask_file(server, ["o"], model={"temperature": 0.5})
    assert server.paid == 0


def test_a_refused_response_format_stops_the_model_at_once():
    refusal = Reply(400, text="This response_format type is unavailable now")
    with ChatServer(lambda _: refusal) as server, pytest.raises(InputError, match=r"stopped.*structured_output=false"):
        ask_file(server, ["o"], model={"structured_output": True})
    assert len(server.requests) == 1 and "response_format" in server.requests[0]


def test_the_command_line_changes_and_chooses_a_files_models():
    given = {"max_tokens": 7, "temperature": None, "max_attempts": 1, "timeout_seconds": 900}
    with ChatServer(lambda _: "no plan") as server:
        models = ask_file(server, "ab", model=given)
        assert [{name: model[name] for name in given} for model in models] == [given] * 2
        assert server.paid == 4 and "temperature" not in server.requests[0]
        ask_file(server, "ab", model={"name": "b", "max_attempts": 1})
        assert [body["model"] for body in server.requests[4:]] == ["b", "b"]
        with pytest.raises(InputError, match="max_tokenz"):
            ask_file(server, "ab", model={"max_tokenz": 1})


@pytest.mark.parametrize("model", [{}, {"max_tokens_key": "max_completion_tokens"}])
def test_nothing_that_0_1_0_paid_for_is_bought_again(model):
    shutil.copytree(ASKED, "out")
    with ChatServer() as server:
        models = ask_file(server, ["report", "thinker", "rambler"], model=model, report=not model)
    assert not server.requests and [each["id"] for each in models] == ["report", "thinker", "rambler"]
    marks = {each["id"]: list(each_mark(Path("out", each["id"]))) for each in models}
    assert [mark.credit for mark in marks["report"]] == [mark.credit for mark in marks["thinker"]] == [1, 0]
    assert all(mark.detail["from_reasoning"] for mark in marks["thinker"])
    assert [mark.status for mark in marks["rambler"]] == ["unparsed"] * 2
    assert Path("out/report/index.html").is_file() == (not model)
    assert Path("out/report/maze.jsonl").read_bytes() == (ASKED / "report/maze.jsonl").read_bytes()


@pytest.mark.parametrize("reply", [said("length"), said(reasoning="day")])
def test_vladbench_keeps_its_redraws(config, server, reply):
    server.reply = lambda _: reply
    ask.run(replace(config, report=False, model={"concurrency": 1, "max_attempts": 1}))
    answers = list(each_answer(Path("out/stills")))
    assert {answer.answer for answer in answers} == {""} and server.paid == 4 * len(answers)
    assert server.most_at_once == 1


def test_an_id_alone_does_not_ask_all_of_a_protocols_models(config, server):
    with pytest.raises(InputError, match=r"models=\[ID\]"):
        ask.run(replace(config, models=[], model={"id": "stills"}))
    assert not server.requests


def test_a_refused_model_does_not_hold_up_the_tables(config, server):
    config = replace(config, report=False)
    ask.run(config)
    plain = replace(config, config_file=None, models=["perfect"])
    for job in (validate, ask):
        with pytest.raises(InputError, match="no scripted player"):
            job.run(plain)
    assert not Path("out/perfect").exists()
    server.reply = lambda _: Reply(404)
    with pytest.raises(InputError, match="HTTP 404"):
        ask.run(replace(plain, models=[], model={"name": "typo", "endpoint": server.url}))
    tables.run(Config(out="out", options={"allow_subset": True}))
    assert list(Path("out/tables").glob("*.parquet"))
