"""job=ask and job=grade against a real server on loopback."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from pathlib import Path

import pytest

from tests.support.answers import read_answers
from tests.support.chat_server import ChatServer, Reply, prompt_of
from vrbench import questions
from vrbench.errors import InputError
from vrbench.jobs import ask, grade
from vrbench.jobs.config import Config
from vrbench.records.answers import each_answer
from vrbench.records.store import only_writer

BENCHMARKS = str(Path(__file__).parents[1] / "support" / "benchmarks")
KEY = "sk-test/0123456789abcdef"
PROGRAM = f"""
import sys, vrbench.questions, vrbench.run
vrbench.questions.__path__.append({BENCHMARKS!r})
vrbench.run.main()
assert "torch" not in sys.modules
"""


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(questions, "__path__", [*questions.__path__, BENCHMARKS])
    monkeypatch.chdir(tmp_path)
    for variable in ("OPENAI_API_KEY", "OPENROUTER_API_KEY", "GEMINI_API_KEY", "QUIZ_KEY"):
        monkeypatch.delenv(variable, raising=False)


@pytest.fixture
def server():
    with ChatServer(prompt_of) as running:
        yield running


def run(server, model=(), **settings):
    model = {"name": "m", "endpoint": server.url, "backoff_scale": 0.001, **dict(model)}
    ask.run(Config(job="ask", benchmark="quiz", out="out", model=model, **settings))
    return result()


def result():
    return json.loads(Path("out/summary.json").read_text())["models"][0]


def stored():
    return read_answers(Path("out/m"))


def in_turn(*replies):
    """These, and then right answers."""
    left = list(replies)
    return lambda body: left.pop(0) if left else prompt_of(body)


def billed(usd, **more):
    return lambda body: Reply(text=prompt_of(body), usage={"cost": usd, "prompt_tokens": 5}, **more)


@pytest.mark.slow
@pytest.mark.parametrize(
    "fault",
    [
        *(Reply(status) for status in (408, 409, 429, 500, 503)),
        Reply(400, text="Failed to download media"),
        Reply(delay=3),
        Reply(hang_up=True),
        Reply(body=b"<html>gateway</html>"),
        Reply(body={"choices": []}),
        Reply(body={"error": {"code": 429, "message": "slow down"}}),
        Reply(text="q", finish_reason="error"),
        *(Reply(text=text) for text in ("", None, " \n", "!" * 64, "again")),
    ],
)
def test_a_passing_fault_is_tried_again(server, fault):
    server.reply = in_turn(fault)
    assert run(server, {"timeout_seconds": 1}, options={"count": 1})["headline"] == {"accuracy": 1}
    assert stored()["q0"].attempt == len(server.requests) == 2


def test_retry_after_replaces_the_back_off(server):
    arrivals, reply = [], in_turn(Reply(429, {"Retry-After": "0.3"}))
    server.reply = lambda body: arrivals.append(time.monotonic()) or reply(body)
    run(server, options={"count": 1})
    assert arrivals[1] >= arrivals[0] + 0.3


def test_the_record_keeps_the_reply_and_every_draws_cost(server):
    parts = [{"type": "text", "text": " q"}, {"type": "reasoning", "text": "hm"}, {"type": "text", "text": "0"}]
    body = {"provider": "Acme", "usage": {"cost": 2}, "choices": [{"message": {"content": parts}}]}
    body["choices"][0]["finish_reason"] = "length"
    server.reply = in_turn(Reply(usage={"cost": 1}), Reply(body=body))
    assert run(server, options={"count": 1})["counts"]["truncated"] == 1
    answer = stored()["q0"]
    assert (answer.answer, answer.host, answer.cost_usd, answer.response) == ("q0", "Acme", 3, body)
    assert answer.discarded_usage == [{"cost": 1}]


def test_models_run_at_once_each_under_its_limit(server):
    together = threading.Barrier(4)
    server.reply = lambda body: str(together.wait(20))
    run(server, {"name": "a,b", "concurrency": 2})
    assert server.most_at_once == 4
    assert Counter(body["model"] for body in server.requests) == {"a": 6, "b": 6}


@pytest.mark.parametrize("reply", [Reply(401), Reply(404), Reply(400, text="x is not a valid model ID")])
def test_a_bad_key_or_model_stops_that_model_alone(server, reply):
    server.reply = lambda body: reply if body["model"] == "m" else "fine"
    with pytest.raises(InputError, match=r"m has 6 unanswered and stopped: HTTP 4[^\n]*$"):
        run(server, {"name": "m,other", "concurrency": 1})
    assert Counter(body["model"] for body in server.requests) == {"m": 1, "other": 6}


def test_a_refused_question_is_listed_and_not_wrong(server, capsys):
    server.reply = lambda body: Reply(400, text="[red]\x1b[2Jlong") if prompt_of(body) == "q3" else prompt_of(body)
    with pytest.raises(InputError, match="1 unanswered"):
        run(server)
    assert (result()["partial"], result()["headline"], list(result()["failures"])) == (True, {"accuracy": 1}, ["q3"])
    shown = capsys.readouterr().out
    assert "PARTIAL" in shown and r"q3: HTTP 400: [red]\x1b[2Jlong" in shown
    with pytest.raises(InputError, match="1 unanswered"):
        grade.run(Config(out="out"))
    server.reply = prompt_of
    assert not run(server)["partial"]
    assert len(server.requests) == 7


def test_an_outage_stops_the_run_and_a_rerun_gets_past_its_questions(server):
    server.reply = lambda body: Reply(503) if prompt_of(body) in ("q1", "q2", "q3") else prompt_of(body)
    for unanswered in (5, 3):
        with pytest.raises(InputError, match=f"{unanswered} unanswered and stopped: 3 questions in a row"):
            run(server, {"concurrency": 1})
        assert result()["headline"] == {"accuracy": 1}


def test_a_rerun_asks_only_for_blank_torn_and_changed(server):
    server.reply = lambda body: "" if prompt_of(body) == "q0" else prompt_of(body)
    assert run(server, {"concurrency": 1})["counts"]["blank"] == 1
    path = Path("out/m/Echo.jsonl")
    path.write_bytes(path.read_bytes()[:-20])
    server.reply, server.requests = prompt_of, []
    assert run(server)["headline"] == {"accuracy": 1}
    assert sorted(map(prompt_of, server.requests)) == ["q0", "q5"]
    run(server, {"temperature": 1})
    run(server)
    assert len(server.requests) == 2 + 6


def test_an_answer_to_an_older_request_is_not_graded(server):
    run(server)
    server.reply = lambda body: Reply(401)
    with pytest.raises(InputError):
        run(server, {"max_tokens": 5})
    assert (result()["counts"]["stale"], result()["headline"]) == (6, {"accuracy": None})


def test_smoke_estimates_the_cost_and_its_answers_are_reused(server, capsys):
    smoke = run(server, {"prompt_price": 1000, "completion_price": 10_000}, smoke=True)
    assert smoke["partial"] and smoke["full_run_estimate"]["cost_usd"] == pytest.approx(6 * 0.2)
    assert "Estimate for all 6 questions: $1.2000" in capsys.readouterr().out
    run(server)
    assert len(server.requests) == 6


def test_the_cap_counts_requests_in_flight_all_models_and_earlier_runs(server):
    server.reply = billed(0.1, delay=0.05)
    for cap, requests in ((0.55, 5), (0.55, 5), (0.8, 8)):
        with pytest.raises(InputError, match="max_cost"):
            run(server, {"name": "a,b", "concurrency": 16}, max_cost=cap)
        assert len(server.requests) == requests


def test_the_cap_counts_draws_that_led_to_no_answer(server):
    server.reply = lambda body: Reply(usage={"cost": 1})
    for _ in range(2):
        with pytest.raises(InputError, match="max_cost"):
            run(server, max_cost=2, options={"count": 1})
    assert (len(server.requests), result()["spent_usd"], stored()) == (2, 2, {})


def test_a_cheap_first_reply_does_not_open_the_floodgates(server):
    server.reply = in_turn(
        Reply(text="a", usage={"cost": 0.01}), *[Reply(text="a", usage={"cost": 0.5}, delay=0.05)] * 40
    )
    with pytest.raises(InputError, match="max_cost"):
        run(server, {"concurrency": 32}, max_cost=1, options={"count": 40})
    assert result()["spent_usd"] == 0.51


def test_the_cap_counts_errors_that_were_billed(server):
    server.reply = lambda body: Reply(finish_reason="error", usage={"cost": 1})
    with pytest.raises(InputError, match="max_cost"):
        run(server, {"max_attempts": 1}, max_cost=2)
    assert (len(server.requests), result()["spent_usd"]) == (2, 2)


def test_grading_models_apart_gives_the_same_summary(server, monkeypatch):
    alone = run(server, {"name": "a,b"})
    monkeypatch.setattr("vrbench.questions.grading.ANSWERS_A_WORKER", 1)
    monkeypatch.setattr("vrbench.questions.grading.usable_cores", lambda: 2)
    hook = f"import vrbench.questions; vrbench.questions.__path__.append({BENCHMARKS!r})"
    Path("sitecustomize.py").write_text(hook)  # so that the workers find the benchmark too
    monkeypatch.syspath_prepend(Path.cwd())
    assert run(server, {"name": "a,b"}) == alone


def test_a_cap_needs_a_cost(server):
    for _ in range(2):
        with pytest.raises(InputError, match="give no cost"):
            run(server, max_cost=5)
    assert len(server.requests) == len(stored()) == 1
    assert not run(server, {"prompt_price": 1, "completion_price": 1}, max_cost=5)["partial"]


def test_every_key_is_checked_before_anything_is_written():
    # Having no questions would stop this run too, so it can never reach a provider.
    config = Config(benchmark="quiz", out="out", options={"count": 0}, models=["openai:a", "gemini:b", "openrouter:c"])
    with pytest.raises(InputError, match=r"OPENAI_API_KEY.*GEMINI_API_KEY.*OPENROUTER_API_KEY"):
        ask.run(config)
    assert not Path("out").exists()


def test_a_key_from_dotenv_is_sent_and_never_shown(server, capsys):
    Path(".env").write_bytes(f'\ufeffQUIZ_KEY="{KEY}"\r\n'.encode())
    escaped = json.dumps({"error": f"bad {KEY}"}).replace("/", r"\/").encode()
    server.reply = in_turn(KEY, Reply(400, body=escaped), Reply(401, body=f"{'x' * 280} {KEY}".encode()))
    with pytest.raises(InputError) as error:
        run(server, {"key_variable": "QUIZ_KEY", "concurrency": 1})
    assert server.headers[0]["Authorization"] == f"Bearer {KEY}"
    written = "".join(path.read_text() for path in Path("out").rglob("*.json*"))
    assert "[key]" in written and "sk-test" not in written + str(error.value) + "".join(capsys.readouterr())


def test_one_providers_key_does_not_go_to_another(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    run(server, {"endpoint": f"{server.url}/chat/completions"})
    assert KEY not in str(server.headers[0]) and server.paths[0] == "/v1/chat/completions"


@pytest.mark.parametrize("name", ["..", "../up", "a/b", "run.json", "marks", "é" * 200])
def test_names_stay_in_the_folder(server, tmp_path, name):
    assert not run(server, {"name": name}, options={"task": name})["partial"]
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert {len(path.parts) for path in Path("out").rglob("*.jsonl")} == {3}


def test_a_folder_has_one_writer(server):
    with only_writer(Path("out")), pytest.raises(InputError, match="another run"):
        run(server)
    assert not server.requests


def test_scripted_players_share_a_table_and_grade_again():
    for player in ("perfect", "random"):
        ask.run(Config(benchmark="quiz", out="out", models=[player], max_cost=0))
    first = Path("out/summary.json").read_text()
    grade.run(Config(out="out"))
    assert Path("out/summary.json").read_text() == first
    assert [model["headline"]["accuracy"] for model in json.loads(first)["models"]] == [1, 0]


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_after_a_kill_no_stored_answer_is_lost_or_asked_twice(server, stop):
    stuck, release = threading.Semaphore(0), threading.Event()

    def reply(body):
        if int(prompt_of(body)[1:]) >= 25:
            stuck.release()
            release.wait(60)
        return prompt_of(body)

    server.reply = reply
    command = [sys.executable, "-c", PROGRAM, "job=ask", "benchmark=quiz", "out=out", "options.count=40"]
    command += ["model=openai", f"model.endpoint={server.url}", "model.name=m", "model.concurrency=4"]
    with subprocess.Popen(command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        try:
            assert all(stuck.acquire(timeout=60) for _ in range(4))
            os.kill(process.pid, stop)
            assert process.wait(60) in (-signal.SIGKILL, 130)
        finally:
            process.kill()
            release.set()
    assert len(stored()) == 25
    before, server.requests = Path("out/m/Echo.jsonl").read_bytes(), []
    subprocess.run(command, check=True)
    assert sorted(map(prompt_of, server.requests)) == [f"q{n}" for n in range(25, 40)]
    assert Path("out/m/Echo.jsonl").read_bytes().startswith(before)
    assert len(list(each_answer(Path("out/m")))) == 40 and result()["headline"] == {"accuracy": 1}
