"""A level as its state file holds it. Pixels have their origin at the top left, x right and y down."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    @property
    def centre_xy(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2


class Entity(NamedTuple):
    bbox: Box
    pixel_xy: tuple[int, int]
    row_col: tuple[int, int] | None = None


@dataclass(frozen=True, eq=False)
class Level:
    """`grid` is uint8 [rows, cols] of the game's cell codes, or None. `metadata` is the game's own."""

    game: str
    player: Entity
    goal: Entity
    cell_size: int
    width: int
    height: int
    boxes: tuple[Entity, ...] = ()
    grid: NDArray[np.uint8] | None = None
    metadata: dict[str, Any] = field(default_factory=dict)

    @property
    def is_foreign(self) -> bool:
        """Someone else drew it, so its picture may have a start marker, and its map may be wrong."""
        return self.metadata.get("foreign") is True

    @property
    def doubts(self) -> list[str]:
        """In words, how it may differ from its picture. Any makes its verdicts unsure."""
        doubts = self.metadata.get("doubts")
        return list(map(str, doubts)) if isinstance(doubts, list) else []

    def as_foreign(self, doubts: Sequence[str] = ()) -> Level:
        doubted = {"doubts": list(dict.fromkeys([*self.doubts, *doubts]))} if doubts else {}
        return replace(self, metadata=self.metadata | {"foreign": True} | doubted)

    def as_ours(self) -> Level:
        return replace(self, metadata={key: value for key, value in self.metadata.items() if key != "foreign"})


def sprite_box(box: Box, level: Level) -> Box:
    """A mover's box less the walls along its sides, where the level's `sprite_width` gives the share that is left."""
    share = level.metadata.get("sprite_width")
    if not (isinstance(share, float) and 0 < share < 1):
        return box
    x, y = (int(side * (1 - share) / 2) for side in (box.width, box.height))
    return Box(box.x + x, box.y + y, box.width - 2 * x, box.height - 2 * y)


def video_box(box: Box, level: Level, width: int, height: int) -> Box:
    """A level's box in a video's pixels: scaled per axis, truncated, and clamped into the frame."""
    scale_x, scale_y = width / level.width, height / level.height
    x, y = min(max(int(box.x * scale_x), 0), width - 1), min(max(int(box.y * scale_y), 0), height - 1)
    return Box(
        x, y, max(min(int(box.width * scale_x), width - x), 1), max(min(int(box.height * scale_y), height - y), 1)
    )
