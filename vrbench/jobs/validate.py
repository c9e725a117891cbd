"""job=validate: all that job=ask checks before its first request, with nothing sent and nothing written."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console

from vrbench.errors import InputError
from vrbench.jobs.chat_models import chosen_models
from vrbench.jobs.config import Config
from vrbench.jobs.console import say
from vrbench.models.chat.keys import read_keys
from vrbench.questions.asker import require_players
from vrbench.questions.registry import open_benchmark, plan_run
from vrbench.questions.request import require_frames, require_schemas
from vrbench.report.tables import print_list, printable


def run(config: Config) -> None:
    problems = []
    with TemporaryDirectory() as scratch:  # A plan may generate its levels under `out`.
        plan = plan_run(config.benchmark, asdict(config) | {"out": str(Path(scratch, "run"))}, chosen_models(config))
        try:
            read_keys(plan.models)
        except InputError as error:
            problems.append(str(error))
        try:
            benchmark = open_benchmark(config.benchmark, plan.settings)
            questions = benchmark.questions()
            require_frames(questions)
            if not questions:
                raise InputError(f"these settings leave {config.benchmark} with no questions")
            require_schemas(questions, plan.models)
            require_players(benchmark, plan.models, questions[0])
            smoke = benchmark.smoke()
            print_list(Console(), "Warnings", benchmark.warnings())
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise InputError("\n".join(problems))
    for task, count in Counter(question.task for question in questions).items():
        say(f"{count:>7,}  {printable(task)}")
    sequences = sum(question.sequence for question in questions)
    say(f"{config.benchmark}: {len(questions):,} questions, {sequences:,} on sequences, {len(smoke):,} in a smoke run")
    names = printable(", ".join(model.id for model in plan.models))
    say(f"Endpoints and keys are set, but not tried, for: {names}" if names else "No model was named.")
