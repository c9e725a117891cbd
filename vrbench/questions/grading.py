"""From a run's folder to marks, scores and a summary. It needs no key and asks nothing."""

import gc
import json
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from concurrent.futures import wait
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from vrbench import __version__
from vrbench.errors import InputError
from vrbench.models.chat.reasoning import NORMAL_ENDS, finished_reasoning
from vrbench.models.chat.spec import ModelSpec
from vrbench.questions.question import Benchmark, Question
from vrbench.questions.request import is_hash_of, json_hash
from vrbench.questions.spending import (
    answer_cost,
    answer_tokens,
    cost_basis,
    extrapolate,
    known_sum,
    latency_percentiles,
)
from vrbench.records import ask_folder
from vrbench.records.answers import MARKS_FILE, Answer, each_answer
from vrbench.records.documents import checked
from vrbench.workers.cores import usable_cores
from vrbench.workers.pool import ProcessPool

TOKENS = ("prompt_tokens", "completion_tokens")
ANSWERS_A_WORKER = 20_000  # Fewer are graded sooner than a process starts.


def listed_models(out: Path) -> list[ModelSpec]:
    return [checked(out / ask_folder.RUN_FILE, ModelSpec, model) for model in ask_folder.read_run(out)["models"]]


def stored_models(out: Path) -> list[ModelSpec]:
    """Without those that never gave an answer, so that they hold up no others."""
    listed = listed_models(out)
    return [model for model in listed if ask_folder.has_records(ask_folder.model_folder(out, model.id))] or listed


def as_graded(answer: Answer, benchmark: Benchmark) -> Answer:
    """A reply with nothing but finished reasoning has that for its answer."""
    if answer.answer.strip() or benchmark.redraws_blanks or not (reasoning := finished_reasoning(answer.response)):
        return answer
    return replace(answer, answer=reasoning, from_reasoning=True)


def current_answers(
    benchmark: Benchmark, folder: Path, model: ModelSpec, questions: Sequence[Question]
) -> tuple[dict[str, Answer], int]:
    """The last answer to each request as it is now, and how many questions have only answers to an older one."""
    return _current_among(each_answer(folder), benchmark, folder, model, questions)


def _current_among(
    records: Iterable[Answer], benchmark: Benchmark, folder: Path, model: ModelSpec, questions: Sequence[Question]
) -> tuple[dict[str, Answer], int]:
    by_id = {question.id: question for question in questions}
    answers, changed, unknown = {}, set(), set()
    for answer in records:
        if (question := by_id.get(answer.id)) is None:
            if not benchmark.leaves_out(answer.task):
                unknown.add(answer.id)
        elif is_hash_of(answer.protocol_sha256, question, model) or benchmark.carries(answer, question, model):
            answers[answer.id] = as_graded(answer, benchmark)
        elif benchmark.mixes_limits() and _finished_under_less(graded := as_graded(answer, benchmark), question, model):
            answers.setdefault(answer.id, graded)
        else:
            changed.add(answer.id)
    changed -= answers.keys()
    if benchmark.strict:
        _refuse_strays(folder, {"an id that is not in the dataset": unknown, "the hash of another request": changed})
    return answers, len(changed)


def _finished_under_less(answer: Answer, question: Question, model: ModelSpec) -> bool:
    """Whether the request differs only by a lower limit on tokens, which the reply did not meet."""
    # OpenRouter may turn an effort into a share of the limit, so that the limit shapes every reply.
    if "openrouter" in (model.endpoint or "") and any(key.startswith("reasoning") for key in model.extra_body):
        return False
    if not (_had_lower_limit(answer, model) and answer.answer and (answer.finish_reason or "").lower() in NORMAL_ENDS):
        return False
    return is_hash_of(answer.protocol_sha256, question, model.model_copy(update={"max_tokens": answer.max_tokens}))


def _had_lower_limit(answer: Answer, model: ModelSpec) -> bool:
    return answer.max_tokens is not None and answer.max_tokens < model.max_tokens


def _refuse_strays(folder: Path, ids_by_cause: Mapping[str, set[str]]) -> None:
    if causes := [f"{len(ids)} with {cause}, such as {min(ids)!r}" for cause, ids in ids_by_cause.items() if ids]:
        raise InputError(
            f"{folder} has records that these settings did not make: {'; '.join(causes)}. "
            "Use the dataset and protocol that they were asked with, or another out"
        )


def answers_hash(answers: Mapping[str, Answer]) -> str:
    """Ties a score file to the answers that it was made from."""
    return json_hash(
        {name: [each.answer, each.finish_reason, each.timestamp, repr(each.usage)] for name, each in answers.items()}
    )


def require_no_fewer(folder: Path, answered: int) -> None:
    path = folder / ask_folder.SCORES_FILE
    before = ask_folder.read_versioned(path, "counts")["counts"]["answered"] if path.is_file() else 0
    if answered < before:
        raise InputError(f"{path} scores {before} answers, and is not replaced by one of {answered}; use another out")


def require_scores_kept(
    benchmark: Benchmark, folder: Path, model: ModelSpec, asked_again: Set[str] = frozenset()
) -> None:
    """Refuses settings under which a stored answer that was scored no longer is, unless its id is `asked_again`."""
    if benchmark.strict:
        require_no_fewer(folder, len(current_answers(benchmark, folder, model, benchmark.questions())[0]))
    elif (folder / ask_folder.SCORES_FILE).is_file() and (folder / MARKS_FILE).is_file():
        records = list(each_answer(folder))
        kept, _ = _current_among(records, benchmark, folder, model, benchmark.questions())
        scored = {mark.id for mark in ask_folder.each_mark(folder) if mark.status != "unanswered"}
        if lost := (scored & {answer.id for answer in records}) - kept.keys() - asked_again:
            raise InputError(
                f"{folder / ask_folder.SCORES_FILE} would lose {len(lost)} of its {len(scored)} answers, such as "
                f"{min(lost)!r}: the dataset or the settings have changed. Choose another out, or delete that file"
            )


def grade_run(
    benchmark: Benchmark, questions: Sequence[Question], out: Path, specs: Sequence[ModelSpec] = ()
) -> dict[str, Any]:
    """Write every model's marks and scores, and return the summary. The caller holds the lock on `out`.

    The models are the folder's own, unless `specs` are given.
    """
    if not specs:
        specs = stored_models(out)
        if left_out := [model.id for model in listed_models(out) if model not in specs]:
            logging.getLogger(__name__).warning("Left out, as they gave no answer: %s", ", ".join(left_out))
    workers = min(usable_cores(), len(specs), len(questions) * len(specs) // ANSWERS_A_WORKER)
    if workers > 1:
        grade = partial(_grade_apart, type(benchmark), json.dumps(benchmark.settings), out)
        ids = frozenset(question.id for question in questions)
        with closing(ProcessPool(__name__, workers)) as pool:
            wait(graded := [pool.submit(partial(grade, model, ids)) for model in specs])
        models = [each.result() for each in graded]
    else:
        models = [_grade_model(benchmark, questions, model, ask_folder.model_folder(out, model.id)) for model in specs]
    summary = {
        "kind": "questions",
        "benchmark": benchmark.name,
        "settings": benchmark.settings,
        "partial": any(model["partial"] for model in models),
        "models": models,
        "vrbench": __version__,
    }
    ask_folder.write_versioned(out / ask_folder.SUMMARY_FILE, summary)
    return summary


@cache
def _opened(kind: type[Benchmark], settings: str) -> tuple[Benchmark, Sequence[Question]]:
    benchmark = kind(json.loads(settings))
    return benchmark, benchmark.questions()


def _grade_apart(kind: type[Benchmark], settings: str, out: Path, model: ModelSpec, ids: Set[str]) -> dict[str, Any]:
    """In a worker process, which opens the benchmark once: its frames can't be sent there."""
    benchmark, questions = _opened(kind, settings)
    wanted = [question for question in questions if question.id in ids]
    return _grade_model(benchmark, wanted, model, ask_folder.model_folder(out, model.id))


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Grading makes many small objects that stay alive, and the cycle collector would scan them again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_collector_paused()
def _grade_model(benchmark: Benchmark, questions: Sequence[Question], model: ModelSpec, folder: Path) -> dict[str, Any]:
    folder.mkdir(exist_ok=True)
    records = list(each_answer(folder))
    answers, stale = _current_among(records, benchmark, folder, model, questions)
    paid_for = [*records, *each_answer(folder / ask_folder.UNFINISHED_FOLDER)]
    if benchmark.strict:
        require_no_fewer(folder, len(answers))
    grades, meta = benchmark.grade(model, answers, folder), ask_folder.read_meta(folder)
    for mark in grades.marks:
        if mark.id in answers and answers[mark.id].from_reasoning:
            mark.detail = mark.detail | {"from_reasoning": True}
    blanks = [answer for answer in answers.values() if not answer.answer.strip()]
    unanswered = {question.id for question in questions} - answers.keys()
    figures = {"cost_usd": [answer_cost(answer, model) for answer in answers.values()]}
    figures |= {name: [answer_tokens(answer, name) for answer in answers.values()] for name in TOKENS}
    result = {
        "id": model.id,
        "folder": folder.name,
        "partial": bool(unanswered),
        "counts": {
            "questions": len(questions),
            "answered": len(answers),
            "unanswered": len(unanswered),
            "unparsed": sum(mark.status == "unparsed" for mark in grades.marks),
            "blank": len(blanks),
            "truncated": sum(answer.truncated for answer in answers.values()),
            "stale": stale,
        },
        "replies": {
            "blank_cut_off": sum(answer.truncated for answer in blanks),
            "blank_filtered": sum(answer.filtered for answer in blanks),
            "blank_with_reasoning": sum(bool(finished_reasoning(answer.response)) for answer in blanks),
            "from_reasoning": sum(answer.from_reasoning for answer in answers.values()),
            "under_lower_limit": sum(_had_lower_limit(answer, model) for answer in answers.values()),
            "without_temperature": sum("temperature" in answer.adapted for answer in answers.values()),
        },
        "stopped": meta.get("stopped") if unanswered else None,
        "failures": {name: cause for name, cause in meta.get("failures", {}).items() if name in unanswered},
        "headline": grades.headline,
        "table": grades.table,
        **{name: known_sum(values) for name, values in figures.items()},
        "cost_basis": cost_basis(answers.values(), model),
        "spent_usd": known_sum(answer_cost(answer, model) for answer in paid_for),
        "full_run_estimate": {name: extrapolate(questions, answers.values(), each) for name, each in figures.items()},
        "latency_seconds": latency_percentiles(answers.values()),
        "hosts": Counter(answer.host for answer in answers.values() if answer.host),
    }
    ask_folder.write_marks(folder, grades.marks)
    stored = result | {"answers_sha256": answers_hash(answers), "scores": grades.scores}
    ask_folder.write_versioned(folder / ask_folder.SCORES_FILE, stored)
    return result
