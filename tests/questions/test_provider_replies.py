"""Each provider's own replies, replayed on loopback: what is waited for, and what is paid for."""

import json
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from pathlib import Path

import pytest

from tests.questions.test_asking import in_own_folder, in_turn, result, run, server, stored  # noqa: F401
from tests.support.chat_server import Reply, prompt_of, said
from vrbench.errors import InputError
from vrbench.jobs import grade
from vrbench.jobs.config import Config
from vrbench.models.chat import client
from vrbench.models.chat.waits import stated_wait_s
from vrbench.records.ask_folder import each_mark, read_run

# ruff: noqa: F811
ONE = {"options": {"count": 1}, "report": False}
IN_TURN = {"concurrency": 1, "backoff_scale": 1}


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The client's pauses, on a clock that only they move."""
    seconds = []

    async def pause(_, length):
        seconds.append(length)

    monkeypatch.setattr(client, "monotonic", lambda: sum(seconds))
    monkeypatch.setattr(client.ChatClient, "_pause", pause)
    return seconds


def error(status, message, headers=(), **fields):
    return Reply(status, dict(headers), body={"error": {"message": message, **fields}})


def gemini(quota):
    details = [
        {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": quota}]},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "47s"},
    ]
    fields = {"code": 429, "message": "You exceeded your current quota.", "status": "RESOURCE_EXHAUSTED"}
    return Reply(429, body=[{"error": fields | {"details": details}}])


PER_MINUTE = gemini("GenerateRequestsPerMinutePerProjectPerModel-FreeTier")
OPENAI_RESETS = {"x-ratelimit-remaining-requests": "59", "x-ratelimit-reset-requests": "9m0s"}
OPENAI_RESETS |= {"x-ratelimit-remaining-tokens": "0", "x-ratelimit-reset-tokens": "1m2.5s"}


@pytest.mark.parametrize(
    ("reply", "seconds"),
    [
        (PER_MINUTE, 47),
        (Reply(body=PER_MINUTE.body), 47),
        (error(429, "Quota exceeded. Please retry in 41.7s."), 41.7),
        (error(429, "Rate limit reached on tokens per min (TPM). Please try again in 250ms."), 0.25),
        (error(429, "Rate limit reached on requests per day (RPD). Please try again in 1m26.4s."), 86.4),
        (error(429, "Rate limit reached", OPENAI_RESETS), 62.5),
        (error(429, "Exceeded token rate limit. Please retry after 52 seconds."), 52),
        (error(429, "Too many requests", {"retry-after-ms": "1500"}), 1.5),
        (error(529, "Overloaded", {"retry-after": "30"}, type="overloaded_error"), 30),
        (error(400, "Timeout while downloading https://example.com/a.jpg.", code="invalid_image_url"), 10),
        (error(400, "Error while downloading https://example.com/a.jpg.", code="invalid_image_url"), 10),
        (error(400, "Unable to download the file. Please verify the URL and try again."), 10),
        (Reply(400, body=[{"error": {"message": "Cannot fetch content from the provided URL."}}]), 10),
        (error(400, "Provider returned error", metadata={"raw": "Timeout while downloading https://example.com"}), 10),
        (said("insufficient_system_resource", content="q"), 10),
    ],
)
def test_a_passing_failure_is_waited_out(server, waits, reply, seconds):
    server.reply = in_turn(reply)
    assert run(server, IN_TURN, **ONE)["headline"] == {"accuracy": 1}
    assert waits == [pytest.approx(seconds)] and len(server.requests) == 2


def test_a_wait_may_be_given_as_a_moment():
    moment = datetime.now(UTC) + timedelta(seconds=100)
    echoed = {"error": {"metadata": {"headers": {"X-RateLimit-Reset": f"{moment.timestamp() * 1000:.0f}"}}}}
    for headers, body in (
        ({"Retry-After": format_datetime(moment, usegmt=True)}, ""),
        ({"X-RateLimit-Reset": f"{time.time() + 100:.0f}"}, ""),
        ({"anthropic-ratelimit-tokens-reset": f"{moment:%Y-%m-%dT%H:%M:%SZ}"}, ""),
        ({}, str(echoed)),
    ):
        assert 70 < stated_wait_s(429, headers, body) <= 101
    assert stated_wait_s(429, {"Retry-After": "Sun, 06 Nov 1994 08:49:37 GMT"}, "") == 0
    assert stated_wait_s(429, {"Retry-After": "soon"}, "try again in a while") is None


@pytest.mark.parametrize(("status", "seconds"), [(408, [1, 2, 4]), (429, [20, 40, 80]), (502, [10, 20, 40])])
def test_waits_double_where_none_is_stated(server, waits, status, seconds):
    server.reply = lambda _: Reply(status)
    with pytest.raises(InputError, match="1 unanswered"):
        run(server, IN_TURN, **ONE)
    assert waits == seconds


def test_a_question_that_loses_its_turn_to_others_keeps_its_attempts(server):
    answered = []

    def reply(body):
        if prompt_of(body) != "q0" or len(answered) >= 6:
            answered.append(body)
            return prompt_of(body)
        seen, deadline = len(answered), time.monotonic() + 10
        while len(answered) < min(seen + 2, 7) and time.monotonic() < deadline:
            time.sleep(0.001)
        return PER_MINUTE

    server.reply = reply
    assert not run(server, {"concurrency": 2, "max_attempts": 1}, options={"count": 9}, report=False)["partial"]
    assert server.paid == 9 < len(server.requests)


@pytest.mark.parametrize(
    ("reply", "settings", "words"),
    [
        (gemini("GenerateRequestsPerDayPerProjectPerModel-FreeTier"), {}, r"429: You exceeded.*day's quota is spent"),
        (error(429, "Rate limit exceeded: free-models-per-day."), {}, "day's quota is spent"),
        (error(429, "Please retry after 86400 seconds."), {}, "a wait of 86,400 s"),
        (error(400, "Your credit balance is too low to access the Anthropic API."), {}, "credit balance"),
        (error(400, "Unsupported value: 'temperature' does not support 0"), {"temperature": 0}, "temperature=null"),
    ],
)
def test_what_no_wait_mends_stops_the_model_at_once(server, waits, reply, settings, words):
    server.reply = lambda _: reply
    with pytest.raises(InputError, match=f"6 unanswered and stopped: .*{words}"):
        run(server, IN_TURN | settings, report=False)
    assert (len(server.requests), waits) == (1, [])


def test_a_request_larger_than_the_rate_limit_is_given_up_alone(server, waits):
    server.reply = in_turn(error(429, "Request too large for gpt-4o on tokens per min (TPM): Limit 30000"))
    with pytest.raises(InputError, match=r"1 unanswered$"):
        run(server, IN_TURN, report=False)
    assert (len(server.requests), waits) == (6, [])


@pytest.mark.parametrize(
    ("reply", "remedy"),
    [
        (said("length", content=""), "Raise model.max_tokens"),
        (said("length", reasoning_content="q0"), "Raise model.max_tokens"),
        (error(400, "Could not finish the message because max_tokens or model output limit was reached."), "Raise"),
        (said("content_filter"), "provider's filter"),
        (Reply(body={"choices": [{"finish_reason": "content_filter: RECITATION"}]}), "provider's filter"),
    ],
)
def test_a_blank_that_would_come_again_is_paid_for_once(server, capsys, reply, remedy):
    server.reply = in_turn(reply)
    for _ in range(2):
        assert run(server, **ONE)["counts"]["blank"] == len(server.requests) == 1
        assert remedy in " ".join(capsys.readouterr().out.split())
    assert run(server, {"max_tokens": 20_000}, **ONE)["headline"] == {"accuracy": 1}


@pytest.mark.parametrize(
    "message",
    [
        {"content": "", "reasoning_content": "q0"},
        {"reasoning": "q0\n", "reasoning_details": [{"type": "reasoning.text", "text": "q0"}]},
        {"reasoning_details": [{"type": "reasoning.encrypted", "data": "x"}, {"summary": "q0"}]},
        {"content": [{"type": "thinking", "thinking": "q0"}]},
        {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "q0"}]}]},
    ],
)
def test_finished_reasoning_alone_is_graded_and_marked(server, message):
    server.reply = lambda _: said(**message)
    for _ in range(2):
        assert run(server, **ONE)["headline"] == {"accuracy": 1}
    assert server.paid == 1 and stored()["q0"].from_reasoning
    assert [mark.detail for mark in each_mark(Path("out/m"))] == [{"from_reasoning": True}]


def test_a_higher_limit_buys_only_what_was_cut_off(server, capsys):
    server.reply = in_turn(said("length", content=""), said("length", content="q"))
    run(server, report=False)
    for _ in range(2):
        raised = run(server, {"max_tokens": 20_000}, report=False)
        assert (server.paid, raised["headline"], raised["counts"]["stale"]) == (6 + 2, {"accuracy": 1}, 0)
    grade.run(Config(out="out", report=False))
    assert result()["replies"]["under_lower_limit"] == 4 and "4 of 6 replies finished" in capsys.readouterr().out
    run(server, {"max_tokens": 30_000, "temperature": 1}, report=False)
    assert server.paid == 8 + 6


@pytest.mark.parametrize(("cap", "asked"), [(100, 6), (1.5, 1)])
def test_a_cut_off_with_no_usage_counts_at_the_limit(server, cap, asked):
    server.reply = in_turn(
        error(400, "Could not finish the message because max_tokens or model output limit was reached.")
    )
    for _ in range(2):
        with suppress(InputError):
            run(server, {"prompt_price": 1, "completion_price": 100}, max_cost=cap, report=False)
        assert len(server.requests) == result()["counts"]["answered"] == asked


def test_a_limit_that_budgets_the_reasoning_buys_everything_again(server):
    model = {"endpoint": f"{server.url}/openrouter", "extra_body": {"reasoning": {"effort": "high"}}}
    for limit in 100, 200:
        run(server, model | {"max_tokens": limit}, **ONE)
    assert server.paid == 2


def test_reasoning_beside_an_answer_is_not_graded(server):
    server.reply = lambda _: said(content="wrong", reasoning_content="q0")
    assert run(server, **ONE)["headline"] == {"accuracy": 0} and not stored()["q0"].from_reasoning


def test_a_limit_refused_under_both_names_stops_the_model(server):
    server.reply = lambda body: error(400, f"Unsupported parameter: '{next(k for k in body if 'max' in k)}'")
    with pytest.raises(InputError, match="stopped"):
        run(server, IN_TURN, report=False)
    assert len(server.requests) == 2


def test_a_resume_leaves_no_torn_line(server):
    run(server, IN_TURN, report=False)
    path = Path("out/m/Echo.jsonl")
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join([lines[0][:30] + b"\n", *lines])[:-20])
    run(server, report=False)
    assert [json.loads(line)["id"] for line in path.read_bytes().splitlines()] == [f"q{n}" for n in range(6)]
    assert server.paid == 7 and Path("out/m/torn.txt").read_bytes().splitlines() == [lines[0][:30], lines[5][:-20]]


def test_models_keep_clear_of_the_runs_other_folders(server):
    names = ["report", "Levels", "TABLES", "tensorboard", "wandb"]
    run(server, {"name": ",".join(names)}, options={"count": 1})
    assert {path.parent.name for path in Path("out").glob("*/Echo.jsonl")} == {f"%{name}" for name in names}
    assert Path("out/report/index.html").is_file()


def test_structured_output_without_a_schema_is_refused_before_anything_is_written(server):
    with pytest.raises(InputError, match="needs a schema"):
        run(server, {"structured_output": True})
    assert not Path("out").exists()


def test_a_model_that_never_answered_is_forgotten(server):
    server.reply = lambda body: Reply(404) if body["model"] == "M" else prompt_of(body)
    with pytest.raises(InputError, match="M has 1 unanswered"):
        run(server, {"name": "a,M"}, **ONE)
    grade.run(Config(out="out", report=False))
    run(server, **ONE)
    assert [model["id"] for model in read_run(Path("out"))["models"]] == ["a", "m"]
