import json
import shutil
from pathlib import Path

import pytest

from tests.support.chat_server import ChatServer, Reply, said
from vrbench.errors import InputError
from vrbench.jobs import ask, grade
from vrbench.jobs.config import Config
from vrbench.questions.puzzles.benchmark import Puzzles
from vrbench.questions.puzzles.job import plan


def marks_in(folder):
    return [json.loads(line) for line in (folder / "marks.jsonl").read_text().splitlines()]


@pytest.fixture(scope="module")
def mazes(tmp_path_factory):
    out = tmp_path_factory.mktemp("mazes")
    plan({"out": str(out), "game": "maze", "difficulty": "medium", "count": 26}, [])
    return out / "levels/maze/plain"


def published_file(tmp_path, mazes, url, extra=""):
    text = (
        f"game: maze\ndataset: {mazes}\noutput: {tmp_path / 'out'}\nassets_folder: {mazes}\nworkers: 2\nmax_levels: 2\n"
        f"models:\n  - name: seer\n    type: api\n    base_url: {url}\n{extra}"
    )
    path = tmp_path / "vlm.yaml"
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    return path


def test_scripted_players_need_no_dataset(tmp_path):
    players = {"kind": "scripted", "name": "perfect,random"}
    ask.run(Config(job="ask", out=str(tmp_path), difficulty="easy", count=1, samples=2, model=players))
    perfect, chance = marks_in(tmp_path / "perfect"), marks_in(tmp_path / "random")
    assert len({mark["id"] for mark in perfect}) == 10 and len({mark["cluster"] for mark in perfect}) == 5
    assert all(mark["detail"]["mr"] == 1 and (tmp_path / "perfect" / mark["picture"]).is_file() for mark in perfect)
    assert sum(mark["credit"] for mark in chance) < 10


def test_a_chatty_model_is_marked_on_its_final_answer(tmp_path, mazes):
    benchmark = Puzzles({"dataset": str(mazes), "max_levels": 1})
    best = benchmark.scripted_answer("perfect", benchmark.questions()[0], 0)
    with ChatServer(lambda _: f'<think>{{"path": []}}</think>Here:\n```\n{best.upper()}\n```') as server:
        model = {"name": "seer", "endpoint": server.url}
        ask.run(Config(job="ask", dataset=str(mazes), out=str(tmp_path), max_levels=1, model=model))
    assert [mark["credit"] for mark in marks_in(tmp_path / "seer")] == [1]
    system, user = server.requests[0]["messages"]
    assert "player: blue circle" in system["content"]
    assert [part["type"] for part in user["content"]] == ["text", "image_url"]


def test_replies_with_several_plans_are_counted(tmp_path, mazes, capsys):
    benchmark = Puzzles({"dataset": str(mazes), "max_levels": 1})
    best = benchmark.scripted_answer("perfect", benchmark.questions()[0], 0)
    aside = f'{best} Note that the shorter route: ["down","left"] would hit the wall.'
    replies = iter([best, said(reasoning_content=aside)])
    with ChatServer(lambda _: next(replies)) as server:
        model = {"name": "seer", "endpoint": server.url, "concurrency": 1}
        ask.run(Config(dataset=str(mazes), out=str(tmp_path), max_levels=1, samples=2, model=model, report=False))
    marks = marks_in(tmp_path / "seer")
    assert sorted((mark["credit"], mark["detail"]["several_plans"]) for mark in marks) == [(1, False), (1, True)]
    assert [mark["detail"].get("from_reasoning") for mark in marks] == [None, True] and server.paid == 2
    assert json.loads((tmp_path / "seer/scores.json").read_text())["scores"]["overall"]["several_plans"] == 1
    assert "several_plans" in capsys.readouterr().out


@pytest.mark.parametrize(("protocol", "paid"), [("vrbench", 1), ("paper", 2)])
def test_only_the_papers_protocol_asks_again_under_a_higher_limit(tmp_path, mazes, protocol, paid):
    settings = {"dataset": str(mazes), "out": str(tmp_path), "max_levels": 1, "options": {"protocol_name": protocol}}
    with ChatServer(lambda _: '{"path": ["up"]}') as server:
        for limit in 100, 200:
            model = {"name": "seer", "endpoint": server.url, "max_tokens": limit}
            ask.run(Config(model=model, report=False, **settings))
    assert server.paid == paid


def test_a_published_file_takes_the_last_24_and_tries_three_times(tmp_path, mazes, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "test-key")
    with ChatServer(lambda _: '["up"]') as server:
        ask.run(Config(job="ask", config_file=str(published_file(tmp_path, mazes, server.url))))
    marks = marks_in(tmp_path / "out/seer")
    assert len(server.requests) == 6 and server.requests[0]["temperature"] == 0
    assert [mark["cluster"][-4:] for mark in marks] == ["0003", "0004"]
    assert [(mark["status"], mark["detail"]["step"]) for mark in marks] == [("unparsed", 0)] * 2


def test_an_outage_is_no_loss_under_the_paper_protocol(tmp_path, mazes, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "test-key")
    with ChatServer(lambda _: Reply(503, {"Retry-After": "0"})) as server, pytest.raises(InputError):
        ask.run(Config(job="ask", config_file=str(published_file(tmp_path, mazes, server.url))))
    assert [mark["credit"] for mark in marks_in(tmp_path / "out/seer")] == [None, None]


@pytest.mark.parametrize(
    ("extra", "field"),
    [
        ("game: chess", "game"),
        ("workers: 0", "workers"),
        ("dataset: nowhere", "dataset"),
        ("assets_folder: nowhere", "assets_folder"),
        ("    max_tokens: many", "models.0.max_tokens"),
        ("  - name: seer", "models.1.name"),
    ],
)
def test_errors_name_the_file_and_field(tmp_path, mazes, extra, field):
    with pytest.raises(InputError, match=f"vlm.yaml: {field}: "):
        plan({"config_file": str(published_file(tmp_path, mazes, "http://127.0.0.1/v1", extra))}, [])


def test_an_undescribed_skin_is_asked_by_position_and_bad_levels_are_all_named(tmp_path, mazes, caplog):
    folder = shutil.copytree(mazes / "medium", tmp_path / "maze/7/medium")
    settings = plan({"dataset": str(tmp_path), "max_levels": 3}, []).settings
    assert "of the way across" in Puzzles(settings).questions()[0].system
    assert caplog.text.count("No description.json") == 1
    (folder / "images/medium_0001.png").write_bytes(b"not a picture")
    (folder / "images/medium_0002.png").unlink()
    with pytest.raises(InputError, match=r"0001\.png.*0002\.json: has no picture"):
        Puzzles(settings).questions()


def ask_players(out, names="perfect", **settings):
    model, options = {"kind": "scripted", "name": names}, {"plan_pictures": False}
    ask.run(Config(job="ask", out=str(out), model=model, options=options, report=False, **settings))
    return json.loads((out / "summary.json").read_text())


def test_difficulties_go_from_easy_to_hard(tmp_path):
    table = ask_players(tmp_path, game="maze", count=1)["models"][0]["table"]
    assert [row["difficulty"] for row in table] == ["easy", "medium", "hard", "all"]


def test_no_scored_answer_is_dropped_unasked(tmp_path):
    def levels(name, **settings):
        return plan({"out": str(tmp_path / name), "game": "maze", "difficulty": "easy", **settings}, []).settings

    def files():
        return {path: path.read_bytes() for path in out.rglob("*.json*")}

    out, first = tmp_path / "out", levels("first", count=2)["dataset"]
    ask_players(out, "perfect,random", dataset=first)
    before = files()
    shutil.copy(*Path(first).glob("**/images/*.png"))
    for changed, lost in (
        ({"dataset": levels("fewer", count=1)["dataset"]}, "perfect/scores.json would lose 1 of its 2"),
        ({"dataset": levels("other", count=2, seed=5)["dataset"]}, "perfect/scores.json would lose 2 of its 2"),
        ({"dataset": first}, "random/scores.json would lose 1 of its 2"),
    ):
        with pytest.raises(InputError, match=lost):
            ask_players(out, **changed)
        assert files() == before
    more = levels("more", count=3)["dataset"]
    assert ask_players(out, "perfect,random", dataset=more)["models"][1]["counts"]["answered"] == 3
    next(tmp_path.glob("more/**/states/*3.json")).unlink()
    with pytest.raises(InputError, match="would lose 1 of its 3"):
        grade.run(Config(job="grade", out=str(out)))
    for path in out.glob("*/scores.json"):
        path.unlink()
    grade.run(Config(job="grade", out=str(out), report=False))
    assert len(marks_in(out / "random")) == 2
