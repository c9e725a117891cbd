"""VLADBench from its files to the parquet tables."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import huggingface_hub
import pyarrow.parquet as pq
import pytest

from tests.support.answers import read_answers
from tests.support.chat_server import ChatServer, Reply, prompt_of
from tests.support.real_model import real_model  # noqa: F401
from tests.support.vladbench_folder import annotation_path, right_answer, write_dataset, write_protocol
from vrbench.errors import InputError
from vrbench.jobs import ask, grade, tables, validate
from vrbench.jobs.config import Config
from vrbench.models.chat.spec import ModelSpec
from vrbench.questions.request import build_request, request_hash
from vrbench.questions.vladbench.benchmark import VladBench
from vrbench.questions.vladbench.dataset import HUB, REVISION, Source, sample_questions
from vrbench.questions.vladbench.protocol import read_protocol, read_registry
from vrbench.questions.vladbench.tasks import TASKS
from vrbench.records.ask_folder import model_folder

USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "cost": 0.25}
USAGE["cost_details"] = {"upstream_inference_prompt_cost": 0.2, "upstream_inference_completions_cost": 0.05}


@pytest.fixture
def server():
    with ChatServer(lambda body: Reply(text=right_answer(prompt_of(body)), usage=USAGE)) as running:
        yield running


@pytest.fixture
def config(tmp_path, server):
    dataset = write_dataset(tmp_path / "data", ["Light", "Weather"], samples=2)
    protocol = write_protocol(tmp_path / "protocol.json", server.url)
    paths = {"dataset": str(dataset), "config_file": str(protocol), "out": str(tmp_path / "out")}
    return Config(benchmark="vladbench", tasks="light,Weather", models=["stills"], **paths)


def scores_of(out, model="stills"):
    return json.loads((model_folder(out, model) / "scores.json").read_text())["scores"]


def edit_records(path, edit):
    path.write_text("".join(json.dumps(edit(json.loads(line))) + "\n" for line in path.read_text().splitlines()))


def command(*arguments):
    subprocess.run([sys.executable, "-m", "vrbench.run", *arguments], check=True)


@pytest.mark.parametrize("local", [False, True])
def test_published_ids_and_request_hashes(shared, tmp_path, local):
    golden, questions = shared / "vladbench", {}
    for path in (golden / "cases").glob("*.json"):
        for sample in json.loads(path.read_bytes())["samples"]:
            if sample["released"]:
                source = Source(folder=tmp_path if local else None)
                built = sample_questions(source, TASKS[path.stem], sample["sample_index"], sample["annotation"])
                assert [question.id for question in built] == sample["question_ids"]
                questions |= {question.id: question for question in built}
    models = {model.id: model for model in read_protocol(golden / "protocol.json")[0].specs()}
    assert read_registry(golden / "models.json").keys() >= models.keys()
    requests = json.loads((golden / "requests.json").read_bytes())
    hashes = [request_hash(questions[each["question_id"]], models[each["model_id"]]) for each in requests]
    assert hashes and hashes == [each["request_sha256"] for each in requests]


@pytest.mark.slow
def test_from_ask_to_tables_with_both_transports(tmp_path, server):
    dataset, out = write_dataset(tmp_path / "data"), tmp_path / "out"
    protocol, registry = write_protocol(tmp_path / "p.json", server.url), tmp_path / "models.json"
    registry.write_text(json.dumps({"movie": {"label": "<b>|x", "box_convention": "grid"}}), "utf-8-sig")
    (out / "movie").mkdir(parents=True)
    rule = {"format_version": 1, "rule": {"kind": "flat", "tokens_per_frame": 10}}
    (out / "movie" / "token_rule.json").write_text(json.dumps(rule))
    settings = [f"dataset={dataset}", f"config_file={protocol}", f"options.registry={registry}"]
    command("job=ask", "benchmark=vladbench", f"out={out}", *settings)
    command("job=tables", f"out={out}")

    parts = [part["type"] for body in server.requests for part in body["messages"][0]["content"]]
    assert (parts.count("video_url"), parts.count("image_url")) == (28, 28 * 4)
    movie = scores_of(out, "movie")
    # With no description to ask, the judge tasks lose 80 points in all.
    assert movie["total"] == pytest.approx({"pixels": (2420 + 3 * 20) / 28, "grid": 2720 / 28, "none": 2420 / 25})
    assert movie["protocol_complete"] and movie["tasks"]["Trajectory"]["reason"] == "no_references"
    read = {path.stem: pq.read_table(path).to_pylist() for path in (out / "tables").glob("*.parquet")}
    sizes = {"models": 2, "tasks": 28, "questions": 56, "answers": 112, "task_scores": 56}
    assert {name: len(rows) for name, rows in read.items()} == sizes
    assert pq.read_metadata(out / "tables/answers.parquet").row_group(0).column(0).compression == "ZSTD"
    stills, movie = read["models"]
    assert stills["total_grid"] == stills["total"] and stills["cost_per_video_hour_usd"] is None
    assert (movie["cost_usd"], movie["reasoning_effort"]) == (14, "low")
    assert movie["cost_per_video_hour_usd"] == pytest.approx(450 * (190 * 0.002 + 0.05))
    assert "<b>" not in (out / "tables/README.md").read_text()
    (out / "movie" / "token_rule.json").unlink()
    with pytest.raises(InputError, match="the token rule changed"):
        tables.run(Config(out=str(out)))


def test_smoke_then_resume_and_a_degenerate_answer_is_drawn_again(config, server, tmp_path):
    replies = iter(["!" * 64])
    server.reply = lambda body: next(replies, "red")
    plain = replace(config, config_file=None, models=[], model={"name": "stills", "endpoint": server.url})
    ask.run(replace(plain, smoke=True))
    assert len(server.requests) == 5 and scores_of(tmp_path / "out")["total"]["pixels"] is None
    assert server.requests[0]["max_tokens"] == 8192 and "temperature" not in server.requests[0]
    with pytest.raises(InputError, match="partial run: no full score"):
        tables.run(replace(plain, options={"allow_subset": True}))
    ask.run(plain)
    assert len(server.requests) == 9 and scores_of(tmp_path / "out")["total"]["pixels"] == 100


def test_validation_lists_every_problem_and_sends_nothing(config, server, tmp_path):
    validate.run(config)
    for frame in (tmp_path / "data").rglob("a.jpg"):
        frame.unlink()
    for job in (validate, ask):
        with pytest.raises(InputError, match=r"(?s)2 frame.*Light.*Weather"):
            job.run(config)
    bad = [{"questions": ["../x.jpg;Why?", "no selector", "[gone];Why?"], "reference": ["a"]}, 3]
    annotation_path(tmp_path / "data", "Light").write_text(json.dumps(bad))
    annotation_path(tmp_path / "data", "Weather").write_text("{")
    with pytest.raises(InputError, match=r"(?s)endpoint must be a URL.*7 problem"):
        validate.run(replace(config, config_file=None, models=[], model={"name": "m"}))
    assert not server.requests and not (tmp_path / "out").exists()


def test_published_records_are_graded_with_carried_ones(config, server, tmp_path):
    older = write_protocol(tmp_path / "older.json", server.url, "short", 512)
    ask.run(replace(config, config_file=str(older)))
    out = tmp_path / "full"
    shutil.copytree(tmp_path / "out/stills", out / "stills", ignore=shutil.ignore_patterns("marks*", "*.json"))
    published = ("id", "task", "protocol_sha256", "answer", "finish_reason", "usage", "timestamp")
    for path in out.glob("*/*.jsonl"):
        edit_records(path, lambda record: {key: record[key] for key in published} | {"condition": "short"})
    config = replace(config, out=str(out), models=[])
    with pytest.raises(InputError, match="8 with the hash of another request"):
        grade.run(config)
    config.options = {"superseded": str(older)}
    grade.run(config)
    assert (scores_of(out)["carried_answers"], scores_of(out)["total"]["pixels"]) == (8, 100)
    ask.run(replace(config, models=["stills"]))
    assert len(server.requests) == 8
    edit_records(out / "stills/Light.jsonl", lambda record: record | {"finish_reason": "length"})
    edit_records(out / "stills/Weather.jsonl", lambda record: record | {"id": "stray"})
    with pytest.raises(InputError, match=r"1 with an id that is not.*4 with the hash"):
        grade.run(Config(out=str(out)))


def test_scores_are_kept_from_fewer_answers_and_tables_from_stale_scores(config, server, tmp_path):
    ask.run(config)
    folder = tmp_path / "out/stills"
    before = (folder / "scores.json").read_bytes()
    with pytest.raises(InputError, match="only some of the tasks"):
        tables.run(config)
    with pytest.raises(InputError, match="these settings leave out"):
        ask.run(replace(config, tasks="Light"))
    with pytest.raises(InputError, match="another request"):
        ask.run(replace(config, config_file=str(write_protocol(tmp_path / "b.json", server.url, max_tokens=9))))
    edit_records(folder / "Light.jsonl", lambda record: record | {"answer": "blue"})
    with pytest.raises(InputError, match="stale scores"):
        tables.run(replace(config, options={"allow_subset": True}))
    (folder / "Light.jsonl").unlink()
    with pytest.raises(InputError, match="not replaced by one of 4"):
        grade.run(config)
    assert (folder / "scores.json").read_bytes() == before and not (tmp_path / "out/tables").exists()


def test_an_interrupted_ask_keeps_the_scores_and_their_guard(config, monkeypatch, tmp_path):
    ask.run(config)
    before = scores_of(tmp_path / "out")

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(ask, "ask_models", interrupt)
    with pytest.raises(KeyboardInterrupt):
        ask.run(replace(config, options={"box_convention": "grid"}))
    with pytest.raises(InputError, match="stale scores"):
        tables.run(replace(config, options={"allow_subset": True}))
    (tmp_path / "out/stills/Light.jsonl").unlink()
    with pytest.raises(InputError, match="not replaced by one of 4"):
        grade.run(config)
    assert scores_of(tmp_path / "out") == before


def test_tables_are_uploaded_only_on_request(config, monkeypatch):
    calls = []

    class FakeApi:
        def create_repo(self, repo, **settings):
            calls.append((repo, settings["private"]))

        def create_commit(self, repo, operations, **settings):
            calls.append(len(operations))

    monkeypatch.setattr(huggingface_hub, "HfApi", FakeApi)
    ask.run(config)
    tables.run(replace(config, options={"allow_subset": True}))
    assert not calls
    tables.run(replace(config, options={"allow_subset": True, "upload": "me/results"}))
    assert calls == [("me/results", True), 6]


def test_frames_of_the_hub_are_fetched_only_for_a_video(tmp_path, monkeypatch):
    root, fetched = write_dataset(tmp_path, ["Light"]), []

    def download(repo, path, *, repo_type, revision):
        fetched.append((path.rpartition("/")[2], revision))
        return root / path

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    _, sequence = VladBench({"tasks": ["Light"]}).questions()
    assert HUB.encode() in build_request(sequence, ModelSpec(id="m", name="m")).body
    assert fetched == [("Light_E.json", REVISION)]
    assert build_request(sequence, ModelSpec(id="m", name="m", transport="video_mp4")).video_sha256
    assert [name for name, _ in fetched[1:]] == ["b.jpg", "a.jpg"]


def test_a_real_model_from_ask_to_tables(real_model, tmp_path):  # noqa: F811
    model = real_model.model_dump(include={"name", "endpoint", "max_tokens", "temperature", "concurrency"})
    dataset, out = write_dataset(tmp_path / "data", ["Light"]), tmp_path / "out"
    ask.run(Config(benchmark="vladbench", tasks="Light", dataset=str(dataset), out=str(out), model=model))
    tables.run(Config(out=str(out), options={"allow_subset": True}))
    rows = pq.read_table(out / "tables/answers.parquet").to_pylist()
    print([(row["answer"], row["elapsed_seconds"]) for row in rows])
    assert len(rows) == 2 and all(row["answer"] for row in rows)
    stored = read_answers(model_folder(out, real_model.id))
    assert {row["question_id"]: row["answer"] for row in rows} == {name: each.answer for name, each in stored.items()}


def test_a_sample_that_can_never_be_scored_is_named_before_asking(tmp_path, capsys):
    path = annotation_path(write_dataset(tmp_path, ["VRU_Recognition"], samples=2), "VRU_Recognition")
    samples = json.loads(path.read_text())
    samples[1]["reference"][0] = ["8", "6", "32", "24"]
    samples[0]["dimension"][0] = None
    path.write_text(json.dumps(samples))
    validate.run(Config(benchmark="vladbench", dataset=str(tmp_path), tasks="VRU_Recognition"))
    heading, first, second = capsys.readouterr().out.strip().splitlines()[:3]
    assert heading == "Warnings (2):" and "sample 0" in first and "dimension" in first
    assert "VRU_Recognition, sample 1: a reference is not a box" in second


def test_token_counts_that_are_no_integers_do_not_stop_the_tables(config, server, tmp_path):
    server.reply = lambda body: Reply(text="red", usage={"prompt_tokens": 7.6, "completion_tokens": 1e30})
    ask.run(replace(config, report=False))
    tables.run(replace(config, options={"allow_subset": True}))
    row = pq.read_table(tmp_path / "out/tables/answers.parquet").to_pylist()[0]
    assert (row["prompt_tokens"], row["completion_tokens"]) == (8, None)
