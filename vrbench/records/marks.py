"""What grading gives, in one form for every question benchmark."""

from dataclasses import dataclass, field
from typing import Any, Literal

MarkStatus = Literal["marked", "unparsed", "unanswered"]


@dataclass
class Mark:
    """One answer, marked. `credit` is None if unanswered. `cluster` names what it shares with others, such as a level.

    `frames` are URLs or paths, and `picture` is a path under the model's folder. `detail` is the benchmark's own.
    """

    id: str
    task: str
    cluster: str
    status: MarkStatus
    credit: float | None
    prompt: str
    frames: list[str]
    answer: str | None
    parsed: Any = None
    reference: Any = None
    picture: str | None = None
    detail: dict[str, Any] = field(default_factory=dict)


@dataclass
class Grades:
    """`table` is rows of names and numbers to print. `headline` is the figures of the whole, the leading one first.

    `scores` is the benchmark's full result, as JSON.
    """

    marks: list[Mark]
    headline: dict[str, float | None]
    table: list[dict[str, str | float | int | None]]
    scores: dict[str, Any] = field(default_factory=dict)
