"""job=fit_tokens: fit each model's token rule to the prompt tokens that a run was billed, with no key."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path

from rich.console import Console
from rich.table import Table

from vrbench.errors import InputError
from vrbench.jobs.config import Config
from vrbench.jobs.console import say
from vrbench.models.chat.completion import usage_figure
from vrbench.questions.grading import current_answers, stored_models
from vrbench.questions.question import Frame, Question
from vrbench.questions.registry import open_benchmark
from vrbench.questions.vladbench.cost import RULE, RULE_FILE
from vrbench.questions.vladbench.token_fit import Observation, RuleFits, fit_token_rule
from vrbench.records.answers import Answer
from vrbench.records.ask_folder import model_folder, read_run
from vrbench.records.store import only_writer
from vrbench.report.tables import printable
from vrbench.video.pictures import open_picture

MAX_OBSERVATIONS = 200  # Each may cost the download of one frame.


def run(config: Config) -> None:
    fit_run(config.path("out"))


def fit_run(out: Path) -> None:
    """A model that can't be fitted is reported once the others are written."""
    stored, size_wh, failures = read_run(out), cache(_size_wh), []
    with only_writer(out):
        benchmark = open_benchmark(stored["benchmark"], stored["settings"])
        questions = benchmark.questions()
        for model in stored_models(out):
            folder = model_folder(out, model.id)
            observations = _observe(questions, current_answers(benchmark, folder, model, questions)[0], size_wh)
            try:
                result = fit_token_rule(observations.values())
            except InputError as error:
                failures.append(printable(f"{model.id}: {error}"))
                continue
            _write(folder / RULE_FILE, result, observations)
            _show(model.id, result)
            say(printable(f"Rule and residuals: {folder / RULE_FILE}") + "\n")
    if failures:
        raise InputError("; ".join(failures))


def _observe(
    questions: Sequence[Question], answers: Mapping[str, Answer], size_wh: Callable[[Frame], tuple[int, int]]
) -> dict[str, Observation]:
    """By question id, evenly spread. Stills count only where there are no sequences: hosts bill the two differently."""
    billed = [
        (question, tokens)
        for question in questions
        if question.frames
        and question.id in answers
        and (tokens := usage_figure(answers[question.id].usage, "prompt_tokens"))
    ]
    billed = [(question, tokens) for question, tokens in billed if question.sequence] or billed
    count = min(len(billed), MAX_OBSERVATIONS)
    return {
        question.id: Observation(
            len(question.frames), *size_wh(question.frames[0]), len(question.text + (question.system or "")), tokens
        )
        for question, tokens in (billed[n * len(billed) // count] for n in range(count))
    }


def _size_wh(frame: Frame) -> tuple[int, int]:
    with open_picture(frame.read(), name=frame.path or frame.name) as stored:
        return stored.size


def _write(path: Path, result: RuleFits, observations: Mapping[str, Observation]) -> None:
    best = result.best
    rows = zip(observations.items(), best.residuals, strict=True)
    record = {
        "rule": {"kind": best.rule.kind, **best.rule.parameters},
        "tokens_per_char": best.tokens_per_char,
        "fixed_tokens": best.fixed_tokens,
        "rms_tokens": {fit.rule.kind: fit.rms_tokens for fit in result.fits},
        "tied_kinds": result.tied_kinds,
        "observations": [{"id": name, **seen._asdict(), "residual": residual} for (name, seen), residual in rows],
    }
    RULE.write(path, record)


def _show(model_id: str, result: RuleFits) -> None:
    say(printable(f"{model_id}: {result.best.rule.kind} fits best, over {len(result.best.residuals)} answers"))
    table = Table("Rule", "Parameters", "RMS residual", "Worst residual", caption="Tokens, billed minus fitted")
    for fit in result.fits:
        parameters = " ".join(f"{name}={value:.6g}" for name, value in fit.rule.parameters.items())
        table.add_row(fit.rule.kind, parameters, f"{fit.rms_tokens:.1f}", f"{fit.worst_tokens:+.1f}")
    Console().print(table)
    if result.tied_kinds:
        say(f"These fit as well, so the rule may not hold for other clips: {', '.join(result.tied_kinds)}")
