"""One problem, and a batch of them as a DataLoader collates it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, SupportsIndex

from torch import Tensor
from torch.utils.data import default_collate, get_worker_info
from torch.utils.data._utils.collate import default_collate_fn_map

from vrbench.referee.lines import LineLevel
from vrbench.referee.prepared_level import PreparedLevel
from vrbench.training.parcels import Parcel


class _Travelling:
    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        """A worker sends its prepared levels in one piece."""
        if get_worker_info() is None:
            return super().__reduce_ex__(protocol)
        return type(self), tuple(Parcel(part) if name == "level" else part for name, part in vars(self).items())


@dataclass(frozen=True, eq=False)
class Problem(_Travelling):
    """picture: uint8 [3, H, W]. solution: uint8 [T, 3, H, W], or [3, H, W] for a line's image, or None.

    `level` is for `Reward`, and `state` for `vrbench.client`. `id` names the puzzle and its skin, in any run.
    `position` is its place in its rank's stream.
    """

    id: str
    game: str
    difficulty: str
    skin: str
    route_length: int
    position: int
    prompt: str = field(repr=False)
    picture: Tensor = field(repr=False)
    level: PreparedLevel | LineLevel = field(repr=False)
    state: dict[str, Any] = field(repr=False)
    solution: Tensor | None = field(repr=False)


@dataclass(frozen=True, eq=False)
class ProblemBatch(_Travelling):
    """A list for each of a Problem's fields. Pictures and solutions are stacked, where they are of one shape."""

    id: list[str]
    game: list[str]
    difficulty: list[str]
    skin: list[str]
    route_length: list[int]
    position: list[int]
    prompt: list[str] = field(repr=False)
    picture: Tensor | list[Tensor] = field(repr=False)
    level: list[PreparedLevel | LineLevel] = field(repr=False)
    state: list[dict[str, Any]] = field(repr=False)
    solution: Tensor | list[Tensor] | None = field(repr=False)

    @classmethod
    def of(cls, problems: Sequence[Problem], **_: Any) -> "ProblemBatch":
        columns: dict[str, Any] = {one.name: [getattr(each, one.name) for each in problems] for one in fields(cls)}
        columns.update(picture=_stacked(columns["picture"]), solution=_stacked(columns["solution"]))
        return cls(**columns)

    def __len__(self) -> int:
        return len(self.id)

    def __iter__(self) -> Iterator[Problem]:
        columns: list[Any] = [getattr(self, one.name) for one in fields(self)]
        return map(Problem, *([None] * len(self) if column is None else column for column in columns))

    def pin_memory(self) -> "ProblemBatch":
        """Called by a DataLoader with `pin_memory=True`."""
        stacked: dict[str, Any] = {name: each for name, each in vars(self).items() if isinstance(each, Tensor)}
        return replace(self, **{name: each.pin_memory() for name, each in stacked.items()})


def _stacked(pixels: list[Any]) -> Tensor | list[Tensor] | None:
    if pixels[0] is None:
        return None
    return default_collate(pixels) if len({each.shape for each in pixels}) == 1 else pixels


# The way that torch's docs give to teach the default collate a type.
default_collate_fn_map[Problem] = ProblemBatch.of
