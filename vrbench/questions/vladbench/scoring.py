"""One task's score from its samples and a model's answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from vrbench.errors import InputError, require_choice
from vrbench.questions.vladbench.boxes import BOX_CONVENTIONS, is_box, is_box_question, mark_box
from vrbench.questions.vladbench.choice import is_multi_answer, mark_choice, mark_judge, question_text
from vrbench.questions.vladbench.marks import PAIRED_FAMILIES, QuestionMark, add_up, mark_pairs
from vrbench.questions.vladbench.relations import ID_LIST, SPEED_RANGE, mark_relation, mark_speed
from vrbench.questions.vladbench.tasks import TASKS


@dataclass(frozen=True)
class TaskScore:
    """`status` is complete, partial (no `score`) or unscorable (no figures, and a `reason`).

    `excluded` gives the cause for each sample left out, by its index. `marks` has None in those places.
    """

    status: str
    excluded: dict[int, str]
    marks: list[list[QuestionMark] | None]
    reason: str | None = None
    accuracy: float | None = None
    instruction_following: float | None = None
    other: float | None = None
    score: float | None = None
    eligible_subset_score: float | None = None
    samples_scored: int = 0
    questions_scored: int = 0


class _ExcludedError(Exception):
    """Why a sample can't be scored."""


def score_task(
    task: str,
    samples: Sequence[Mapping[str, Any]],
    predictions: Sequence[Sequence[str | None]],
    *,
    box_convention: str = "pixels",
) -> TaskScore:
    """`samples` are annotation objects. `predictions` has a list for each, with None or a blank where unanswered."""
    require_choice("task", task, TASKS)
    require_choice("box_convention", box_convention, BOX_CONVENTIONS)
    if len(samples) != len(predictions):
        raise InputError(f"{task}: {len(samples)} samples, but {len(predictions)} lists of answers")
    family, weights = TASKS[task].family, TASKS[task].weights
    if family is None:
        return TaskScore("unscorable", {}, [None] * len(samples), "no_references")

    marks: list[list[QuestionMark] | None] = []
    excluded = {}
    for index, (sample, answers) in enumerate(zip(samples, predictions, strict=True)):
        try:
            marks.append(_mark_sample(family, sample, answers, box_convention))
        except _ExcludedError as cause:
            marks.append(None)
            excluded[index] = str(cause)

    scored = [mark for sample_marks in marks for mark in sample_marks or ()]
    if not scored:
        return TaskScore("unscorable", excluded, marks, "no_complete_sample")
    if (components := add_up(family, scored)) is None:
        return TaskScore("unscorable", excluded, marks, "undefined_component")
    other, accuracy, instruction = components
    score = 100 * other * weights.other + 100 * accuracy * weights.accuracy + 100 * instruction * weights.instruction
    return TaskScore(
        "partial" if excluded else "complete",
        excluded,
        marks,
        accuracy=accuracy,
        instruction_following=instruction,
        other=other,
        score=None if excluded else score,
        eligible_subset_score=score,
        samples_scored=len(samples) - len(excluded),
        questions_scored=len(scored),
    )


def _mark_sample(
    family: str, sample: Mapping[str, Any], predictions: Sequence[str | None], box_convention: str
) -> list[QuestionMark]:
    questions, references = sample["questions"], sample["reference"]
    if not len(questions) == len(references) == len(predictions):
        raise _ExcludedError("questions, references and answers differ in number")
    if family in PAIRED_FAMILIES and len(questions) % 2:
        raise _ExcludedError("an odd number of questions can't be paired")
    answers = [answer for answer in predictions if answer and not answer.isspace()]
    if len(answers) < len(predictions):
        raise _ExcludedError("an answer is missing or blank")
    marks = [
        _mark_answer(family, question_text(question), reference, answer, box_convention, sample.get("dimension"))
        for question, reference, answer in zip(questions, references, answers, strict=True)
    ]
    if family == "lane_change":  # The paper's scorer drops a multi-answer before it halves the list.
        mark_pairs([mark for mark, answer in zip(marks, answers, strict=True) if not is_multi_answer(answer)])
    elif family in PAIRED_FAMILIES:
        mark_pairs(marks)
    return marks


def _mark_answer(
    family: str, question: str, reference: Any, answer: str, box_convention: str, size_wh: Any
) -> QuestionMark:
    if family == "relation":
        if not ID_LIST.fullmatch(str(reference)):
            raise _ExcludedError("a reference is not a list of ids")
        return mark_relation(reference, answer)
    if family == "speed":
        if not SPEED_RANGE.search(str(reference)):
            raise _ExcludedError("a reference is not a speed range")
        return mark_speed(reference, answer)
    if family == "grounding" and is_box_question(question):
        if not is_box(reference):
            raise _ExcludedError("a reference is not a box")
        return mark_box(reference, answer, box_convention, size_wh)
    if reference is None or not str(reference).strip():
        raise _ExcludedError("a reference is empty")
    return (mark_judge if family == "judge" else mark_choice)(question, reference, answer)
