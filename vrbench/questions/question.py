"""What every question benchmark offers to the runner."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from vrbench.models.chat.spec import ModelSpec
from vrbench.records.answers import Answer, Grades


@dataclass(frozen=True)
class Frame:
    """A picture. `name` stands for it in a request's hash, so it must change whenever the picture does.

    `read` gives its PNG or JPEG bytes. With a `url`, that is sent in place of the bytes where frames go as images.
    `path` is its file, if it has one: a report shows it.
    """

    name: str
    read: Callable[[], bytes] = field(repr=False, compare=False)
    url: str | None = None
    path: Path | None = None


@dataclass(frozen=True)
class Question:
    """All that a request is built from. It holds no reference answer, so none can reach a model.

    The frames of a `sequence` may go as one MP4. `indexes` are stored with the answer, such as its sample's place.
    `schema` is the JSON schema of a reply, which is sent only to a model with `structured_output`.
    """

    id: str
    task: str
    text: str
    frames: tuple[Frame, ...]
    sequence: bool = False
    system: str | None = None
    text_first: bool = False
    indexes: Mapping[str, int] = field(default_factory=dict)
    schema: Mapping[str, Any] | None = None


class Benchmark(ABC):
    """A subclass is made from its `settings`, which are plain JSON, so a run can be graded again from its folder."""

    name: ClassVar[str]
    # A strict benchmark's folder is one condition: a record of any other request is refused, not passed over,
    # and its scores are never replaced by those of fewer answers.
    strict: ClassVar[bool] = False
    # Whether the protocol draws every blank reply again, even one that was cut off, and never reads reasoning.
    redraws_blanks: ClassVar[bool] = False

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.settings = dict(settings)

    @abstractmethod
    def questions(self) -> Sequence[Question]:
        """In a fixed order. Raises InputError, listing all that is wrong, so that nothing is paid for in vain."""

    @abstractmethod
    def smoke(self) -> Sequence[Question]:
        """A few of the questions, of every kind."""

    @abstractmethod
    def grade(self, model: ModelSpec, answers: Mapping[str, Answer], folder: Path) -> Grades:
        """Mark one model's answers, by question id. One that is absent was never answered, and is not wrong.

        `folder` is the model's own, for pictures and the benchmark's further files.
        """

    def warnings(self) -> Sequence[str]:
        """What the user should know before paying, though it does not stop the run."""
        return ()

    def mixes_limits(self) -> bool:
        """Whether a reply that finished under a lower max_tokens is kept. A published protocol has one limit."""
        return not self.strict

    def carries(self, answer: Answer, question: Question, model: ModelSpec) -> bool:
        """Whether an answer to an older form of the request still stands."""
        return False

    def leaves_out(self, task: str) -> bool:
        """Whether the benchmark has this task, but the settings don't choose it."""
        return False

    def wants_again(self, question: Question, answer: str) -> bool:
        """Whether the protocol draws another answer in place of this one, while attempts are left."""
        return False

    def scripted_answer(self, player: str, question: Question, seed: int) -> str:
        """The reply of a player that needs no key: `perfect` or `random`."""
        raise NotImplementedError
