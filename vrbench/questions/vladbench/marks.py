"""What one answer earns, and how a task's marks add up to its components."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

PAIRED_FAMILIES = ("relation", "speed", "lane_change")


@dataclass(slots=True)
class QuestionMark:
    """`other` is a box's IoU or a judgment's credit. `pair` is set on the second question of a pair.

    `error` says why an answer that would stop the paper's scorer was marked as having no box.
    """

    accuracy: float
    instruction: int
    kind: str
    other: float | None = None
    pair: int | None = None
    error: str | None = None


class Components(NamedTuple):
    other: float
    accuracy: float
    instruction: float


def mark_pairs(marks: Sequence[QuestionMark]) -> None:
    """A sample's second half repeats its first with hints. A pair counts if both are right, or the hint helped."""
    half = len(marks) // 2
    for plain, hinted in zip(marks[:half], marks[half:], strict=False):
        hinted.pair = int(plain.accuracy == hinted.accuracy == 1 or hinted.accuracy > plain.accuracy)


def add_up(family: str, marks: Sequence[QuestionMark]) -> Components | None:
    """None where a component is undefined: grounding without a box question, or judge without a judgment."""
    others = [mark.other for mark in marks if mark.other is not None]
    if family in ("grounding", "judge") and not others:
        return None
    other = 2 * sum(mark.pair or 0 for mark in marks) / len(marks) if family in PAIRED_FAMILIES else _mean(others)
    accuracy = _mean([mark.accuracy for mark in marks if mark.kind != "judgment"])
    return Components(other, accuracy, _mean([mark.instruction for mark in marks]))


def _mean(values: Sequence[float]) -> float:
    return sum(values) / len(values) if values else 0.0
