"""job=grade: mark the answers that a folder holds, with no key."""

from typing import Any

from rich.console import Console

from vrbench.errors import InputError
from vrbench.jobs.config import Config
from vrbench.jobs.console import say
from vrbench.questions.grading import grade_run
from vrbench.questions.registry import open_benchmark
from vrbench.records.ask_folder import read_run
from vrbench.records.lock import only_writer
from vrbench.report.question_tables import print_grades
from vrbench.report.tables import printable


def run(config: Config) -> None:
    out = config.path("out")
    stored = read_run(out)
    with only_writer(out):
        benchmark = open_benchmark(stored["benchmark"], stored["settings"])
        summary = grade_run(benchmark, benchmark.questions(), out)
    print_grades(Console(), summary)
    say(f"\nResults: {out}")
    require_complete(summary["models"])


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
