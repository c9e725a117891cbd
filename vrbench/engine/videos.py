"""What goes into the engine, and what comes out. None of it needs torch."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vrbench.levels.level import Level
from vrbench.levels.padding import as_framed

if TYPE_CHECKING:
    from vrbench.tracking.robust.template import LevelTemplate


class TrackerInput(NamedTuple):
    """What to look for. A box tracker follows the player and the first `boxes`.

    The robust tracker watches if given a `template`. `padded_to` is the size of the level's padded solutions.
    """

    level: Level
    boxes: int = 0
    template: LevelTemplate | None = None
    padded_to: tuple[int, int] | None = None


def framed_levels(inputs: Sequence[TrackerInput], sizes_xy: Sequence[Sequence[int]]) -> list[Level]:
    """Each level as it lies in its video."""
    return [as_framed(one.level, one.padded_to, *size) for one, size in zip(inputs, sizes_xy, strict=True)]


@dataclass(frozen=True, eq=False)
class Video:
    """`tracker_input()` is called in the thread that reads the video."""

    path: Path
    tracker_input: Callable[[], TrackerInput]
    resize_to: tuple[int, int] | None = None


@dataclass(frozen=True)
class VideoFacts:
    width: int
    height: int
    frames: int
    fps: float
    decoder: str
    fallback_reason: str | None
    kernel_fallbacks: tuple[tuple[str, str], ...] = ()  # the kernels that ran as torch twins by then, and why


class Notes(NamedTuple):
    """A video that has been read to its end. Each of `by_name` is [frames, ...], and the observer says what it is."""

    facts: VideoFacts
    by_name: dict[str, np.ndarray]
