"""Billed cost, the cost of video, and fitting token rules."""

import json
import random

import pytest
from PIL import Image

from vrbench.errors import InputError
from vrbench.jobs.fit_tokens import fit_run
from vrbench.models.chat.spec import ModelSpec
from vrbench.questions.registry import open_benchmark
from vrbench.questions.request import request_hash
from vrbench.questions.spending import latency_percentiles
from vrbench.questions.vladbench import cost
from vrbench.questions.vladbench.tasks import TASKS
from vrbench.questions.vladbench.token_fit import fit_token_rule
from vrbench.records.answers import Answer, append_answer
from vrbench.records.ask_folder import begin_run

SIZES = [(1280, 720), (1920, 1020), (640, 360), (333, 250)]


@pytest.mark.parametrize("model", ["gemini38", "qwen38max"])
def test_published_hourly_cost(shared, model):
    published = json.loads((shared / "vladbench/published.json").read_text())[model]["video_cost"]
    assert cost.PUBLISHED_RULES[model] == cost.TokenRule(**published["rule"])
    prices = cost.Prices(published["prompt_price"], published["completion_price"])
    figures = vars(cost.video_cost(cost.PUBLISHED_RULES[model], prices, published["output_tokens_per_query"]))
    assert figures == pytest.approx({name: published[name] for name in figures}, abs=1e-12)


def test_figures_from_answers():
    details = {"upstream_inference_prompt_cost": 2.0, "upstream_inference_completions_cost": 3.0}
    usage = {"cost": 5.0, "prompt_tokens": 100, "completion_tokens": 10, "cost_details": details}
    answers = [Answer(str(n), "Light", usage=usage, elapsed_seconds=n) for n in (3, 1, 2, 0)]
    bare = Answer("bare", "Light", usage={"cost": "free", "cost_details": "none"})
    assert (cost.billed_cost([*answers, bare]), cost.billed_cost([bare])) == (20, None)
    assert (cost.prices(answers), cost.mean_output_tokens(answers)) == (cost.Prices(0.02, 0.3), 10)
    assert cost.prices([*answers, bare]) is cost.prices([]) is None
    assert latency_percentiles([*answers, bare]) == {"p25": 1, "p50": 2, "p75": 3, "p95": 3}


def test_patches_and_pairs_round_up():
    patch, pair = cost.PUBLISHED_RULES["sol56"], cost.PUBLISHED_RULES["qwen38or"]
    assert cost.clip_tokens(pair, 1280, 720, 3) == pytest.approx(2 * 880)
    listed = cost.video_cost(patch, cost.Prices(1, 0, cache_write=2), 0)
    assert listed.cost_per_video_hour_usd == pytest.approx(450 * (8 * 40 * 23 * 1.2 * 2 + 110))


@pytest.mark.parametrize("model", ["sol56", "opus55", "qwen38or", "gemini38"])
def test_the_fit_finds_each_kind_through_noise(model):
    rule, draw = cost.PUBLISHED_RULES[model], random.Random(0)
    clips = [(draw.randint(1, 9), *draw.choice(SIZES), draw.randint(100, 600)) for _ in range(100)]
    result = fit_token_rule(
        (f, w, h, chars, cost.clip_tokens(rule, w, h, f) + chars / 4 + 12 + draw.uniform(-3, 3))
        for f, w, h, chars in clips
    )
    assert (result.best.rule.kind, result.tied_kinds, len(result.fits)) == (rule.kind, [], 4)
    assert result.best.rule.parameters == pytest.approx(rule.parameters, rel=0.01)
    assert 1 < result.best.rms_tokens < 2.5


def test_the_fit_says_what_it_cannot_tell():
    result = fit_token_rule((f, 640, 360, 100, 70 * f + 30) for f in range(1, 9))
    assert (result.best.rule.kind, result.tied_kinds) == ("flat", ["area", "patch"])
    with pytest.raises(InputError, match="must differ"):
        fit_token_rule((2, 640, 360, chars, 500 + chars) for chars in range(9))


@pytest.mark.parametrize("text", ["{", '{"format_version": 2}', '{"format_version": 1, "rule": {"kind": "patch"}}'])
def test_a_bad_rule_file_is_named(tmp_path, text):
    assert cost.read_rule(tmp_path, "muse13").tokens_per_frame == 130
    assert cost.read_rule(tmp_path, "unknown") is None
    (tmp_path / cost.RULE_FILE).write_text(text)
    with pytest.raises(InputError, match=cost.RULE_FILE):
        cost.read_rule(tmp_path, "muse13")


def test_the_job_fits_a_run_and_reports_an_unbilled_model(tmp_path, capsys):
    task, out, rule = TASKS["Lateral"], tmp_path / "run", cost.PUBLISHED_RULES["opus55"]
    group, samples = tmp_path / task.category / task.group, []
    for n in range(8):
        (group / task.name / str(n)).mkdir(parents=True)
        Image.new("RGB", SIZES[n % 4]).save(group / task.name / f"{n}/a.jpg")
        asked = {"questions": ["[image_path];Which way?"], "reference": ["left"], "country": "Peru"}
        samples.append(asked | {"sequence": str(n), "image_path": ["a.jpg"] * (1 + n % 3)})
    (group / "Lateral_E.json").write_text(json.dumps(samples))
    settings = {"dataset": str(tmp_path), "tasks": ["Lateral"]}
    models = [ModelSpec(id=name, name=name) for name in ("unbilled", "muse13")]
    begin_run(out, "vladbench", settings, [model.model_dump() for model in models])
    for n, question in enumerate(open_benchmark("vladbench", settings).questions()):
        usage = {"prompt_tokens": round(cost.clip_tokens(rule, *SIZES[n % 4], len(question.frames))) + 20}
        answer = Answer(question.id, task.name, "left", protocol_sha256=request_hash(question, models[1]), usage=usage)
        append_answer(out / "muse13", answer)
    unbilled = Answer(question.id, task.name, "left", protocol_sha256=request_hash(question, models[0]))
    append_answer(out / "unbilled", unbilled)
    with pytest.raises(InputError, match="unbilled: a token rule needs"):
        fit_run(out)
    assert cost.read_rule(out / "muse13", "muse13").parameters == pytest.approx(rule.parameters, rel=1e-3)
    assert "RMS residual" in capsys.readouterr().out
