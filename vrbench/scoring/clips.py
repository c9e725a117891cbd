"""What goes into the tracking engine, and what comes out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from vrbench.kernels.frames import FrameBatch
from vrbench.levels.level import Level


@dataclass(frozen=True, eq=False)
class Clip:
    """A video to track. A solution video has `resize_to` (width, height), and only its player's path is wanted."""

    path: Path
    level: Level
    resize_to: tuple[int, int] | None = None


@dataclass(frozen=True)
class VideoFacts:
    width: int
    height: int
    frames: int
    fps: float
    decoder: str
    fallback_reason: str | None


@dataclass(frozen=True, eq=False)
class Track:
    """The kept positions [T, 2] in the video's pixels: the player's, and the first box's where the level has one."""

    facts: VideoFacts
    path_xy: NDArray[np.float64]
    box_xy: NDArray[np.float64] | None
    mf: float


class Observer(Protocol):
    """Notes a few numbers on each frame of a changing batch of clips, and turns a clip's notes into its Track."""

    def add(self, first: FrameBatch, clips: Sequence[Clip]) -> dict[str, Tensor]:
        """Append rows. Returns the notes on their first frames, each [R, 1, ...]."""

    def observe(self, frames: FrameBatch) -> dict[str, Tensor]:
        """Notes on the next frames of all rows, each [B, length, ...]."""

    def keep(self, rows: Tensor) -> None:
        """Drop all rows but these (ascending int64 [R] on the CPU)."""

    def conclude(self, clip: Clip, facts: VideoFacts, notes: dict[str, Tensor]) -> Track:
        """`notes` are one clip's, each [frames, ...] on the CPU."""
