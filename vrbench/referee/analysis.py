"""What the referee found in one video, from which its verdict and its grades are both drawn."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vrbench.referee.move_reading import MoveReading
from vrbench.referee.movement import Violation
from vrbench.referee.prepared_level import PreparedLevel

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class VideoAnalysis:
    """Places are in units. `end` is the arrival, or else the last frame, with faults' onsets `before` and `after`.

    places_xy: where those that are not at the player begin. xy, steady_xy: [T, movers, 2]. seen: bool [T, movers].
    step_frames: [T], since the player was last seen. `nearest` stands in for the cost left where nothing can be solved.
    """

    prepared: PreparedLevel
    reading: MoveReading
    violation: Violation | None
    end: int
    before: dict[str, int]
    after: dict[str, int]
    doubts: set[str]
    places_xy: dict[str, Floats]
    xy: Floats
    steady_xy: Floats
    seen: NDArray[np.bool_]
    camera: Floats
    step_frames: NDArray[np.int64]
    nearest: float
    fps: float | None
