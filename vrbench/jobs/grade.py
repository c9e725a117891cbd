"""job=grade: mark the answers that a folder holds, with no key."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from rich.console import Console

from vrbench.errors import InputError
from vrbench.jobs.chat_models import chosen_models
from vrbench.jobs.config import Config
from vrbench.jobs.console import say
from vrbench.jobs.report import report_on
from vrbench.questions.grading import grade_run, require_scores_kept, stored_models
from vrbench.questions.question import Benchmark
from vrbench.questions.registry import open_benchmark, plan_run
from vrbench.records.ask_folder import RUN_FILE, model_folder, read_run, write_versioned
from vrbench.records.store import only_writer
from vrbench.report.question_tables import print_grades
from vrbench.report.tables import printable

_REMEDIES = {
    "blank_cut_off": "used up max_tokens before any answer. Raise model.max_tokens or lower the reasoning effort, "
    "{again}",
    "blank_filtered": "were withheld by the provider's filter. Try another provider, under another model.id",
    "blank_with_reasoning": "held only reasoning, which this benchmark's protocol counts as blank",
    "from_reasoning": "held only reasoning, and were graded on that",
    "under_lower_limit": "finished under a lower max_tokens, and were kept. Another model.id asks them all anew",
    "without_temperature": "came at the model's own temperature, as the endpoint refused the one that was set",
}


def run(config: Config) -> None:
    out = config.path("out")
    if config.config_file and (not (out / RUN_FILE).exists() or read_run(out).get("adopted")):
        benchmark, summary = _adopt(config, out)
    else:
        stored = read_run(out)
        with only_writer(out):
            benchmark = open_benchmark(stored["benchmark"], stored["settings"])
            if not benchmark.strict:  # Grading a strict one checks this itself.
                for model in stored_models(out):
                    require_scores_kept(benchmark, model_folder(out, model.id), model)
            summary = grade_run(benchmark, benchmark.questions(), out)
    print_grades(Console(), summary)
    say_remedies(summary, benchmark)
    say(f"\nResults: {out}")
    report_on(out, config)
    require_complete(summary["models"])


def _adopt(config: Config, out: Path) -> tuple[Benchmark, dict[str, Any]]:
    """Grade records that another program wrote under `config_file`. Once they pass, the folder is a run of ours."""
    plan = plan_run(config.benchmark, asdict(config), chosen_models(config))
    models = [model for model in plan.models if any(model_folder(out, model.id).glob("*.jsonl"))]
    if not models:
        raise InputError(f"{out}: no <model id>/<Task>.jsonl here for any model of {config.config_file}")
    with only_writer(out):
        benchmark = open_benchmark(config.benchmark, plan.settings)
        summary = grade_run(benchmark, benchmark.questions(), out, models)
        run = {"benchmark": config.benchmark, "settings": plan.settings, "adopted": True}
        write_versioned(out / RUN_FILE, run | {"models": [model.model_dump(mode="json") for model in models]})
    return benchmark, summary


def say_remedies(summary: dict[str, Any], benchmark: Benchmark) -> None:
    again = "which asks every question anew; a plain rerun skips them"
    if benchmark.mixes_limits():
        again = "as a plain rerun skips them"
    if benchmark.strict:
        again = "in the protocol file if there is one, and choose another out"
    for model in summary["models"]:
        for name, words in _REMEDIES.items():
            if count := model["replies"][name]:
                share = f"{count} of {model['counts']['answered']} replies"
                say(printable(f"{model['id']}: {share} {words.format(again=again)}."))


def require_complete(models: list[dict[str, Any]]) -> None:
    causes = [
        f"{model['id']} has {model['counts']['unanswered']} unanswered"
        + (f" and stopped: {model['stopped']}" if model["stopped"] else "")
        for model in models
        if model["partial"]
    ]
    if causes:
        # A server's log keeps its lines.
        text = "\n".join(map(printable, "; ".join(causes).split("\n")))
        raise InputError(f"partial run (job=ask again asks only what is missing): {text}")
