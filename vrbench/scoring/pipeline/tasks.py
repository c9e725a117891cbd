"""What goes to a pool's workers, and what comes back. None of it needs torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vrbench.engine.videos import VideoFacts
from vrbench.errors import VideoError
from vrbench.levels.dataset import LevelFiles
from vrbench.levels.level import Level
from vrbench.levels.padding import read_padding
from vrbench.records.results import Verdict
from vrbench.workers.supervisor import WorkersLost

PathXY = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class VideoTask:
    """A video to track, with its level or the level's state file, which `fits_route` needs.

    One that a box tracker reads as a solution has `resize_to` (width, height). One that the robust tracker or the
    referee should watch has its level's `files`.
    """

    path: Path
    level: Level | Path
    resize_to: tuple[int, int] | None = None
    files: LevelFiles | None = None
    fits_route: bool = False

    @property
    def group(self) -> Path | None:
        """The same for videos that are best scored by one worker, which then prepares their level once."""
        return self.level if isinstance(self.level, Path) and (self.files or self.fits_route) else None

    def padded_to(self) -> tuple[int, int] | None:
        """The size of the level's solution videos, if its dataset says that they are padded."""
        return read_padding(self.level.parent.parent) if isinstance(self.level, Path) else None


class PathComparison(NamedTuple):
    """A video's path, that of what must reach its goal, the goal, and its solutions' paths, in level sizes."""

    path_xy: PathXY
    subject_xy: PathXY
    goal_xyxy: tuple[float, float, float, float]
    solutions_xy: Sequence[PathXY]


Task = VideoTask | Sequence[PathComparison]


@dataclass(frozen=True)
class PoolFacts:
    """Where videos are tracked and what decodes them. Of several workers, those of the first that started."""

    device: str
    device_name: str
    decoder: str
    decoder_reason: str


class Replay(NamedTuple):
    """What the referee saw. xy: [T, movers, 2] in level widths and heights. seen: bool [T, movers].

    camera: [T, 4], the level's rectangle (x, y, width, height) in frame widths and heights.
    fault_xy: where each fault that is not at the player begins, in level widths and heights.
    tilt: [T, 3, 3], homographies that take places in the frame on from there, if the camera rotates or tilts.
    """

    xy: NDArray[np.float32]
    seen: NDArray[np.bool_]
    camera: NDArray[np.float32]
    fault_xy: Mapping[str, tuple[float, float]] = {}
    tilt: NDArray[np.float64] | None = None


class LineFaults(NamedTuple):
    """Of an answer that is a drawn line: the frame that was judged, and the place of each fault in its pixels."""

    frame: int
    fault_xy: Mapping[str, tuple[float, float]]


@dataclass(frozen=True, eq=False)
class Track:
    """The kept positions [T, 2] in the video's pixels: the player's, and the first box's where the level has one.

    `view_xywh` is where the tracker takes the level to lie in the first frame that shows something. If the camera
    moves later, the robust tracker's positions are still those of that frame. `game` and `goal_xyxy` are the level's.
    `route` is the optimal route that fits best, or what is wrong with the level, or None if not asked for or out of
    reach. `move_path_xy` is the robust tracker's path along the moves that were read, with every corner. Those and
    the goal are in level widths and heights. The path of a drawn `line` is the route that was read from it.
    """

    facts: VideoFacts
    view_xywh: tuple[float, float, float, float]
    path_xy: PathXY
    box_xy: PathXY | None
    mf: float
    verdict: Verdict | None = None
    replay: Replay | None = None
    game: str = ""
    goal_xyxy: tuple[float, float, float, float] = (0, 0, 0, 0)
    route: PathXY | str | None = None
    move_path_xy: PathXY | None = None
    line: LineFaults | None = None

    @property
    def measured_xy(self) -> PathXY:
        """The path that is set against the solutions', in level widths and heights."""
        return self.normalised(self.path_xy) if self.move_path_xy is None else self.move_path_xy

    def normalised(self, xy: PathXY) -> PathXY:
        return (xy - self.view_xywh[:2]) / self.view_xywh[2:]

    def in_pixels(self, normalised_xy: PathXY) -> PathXY:
        return normalised_xy * self.view_xywh[2:] + self.view_xywh[:2]


def blame(task: VideoTask, error: BaseException) -> BaseException:
    """Workers that were lost, as the error of the video that they died on."""
    if not isinstance(error, WorkersLost):
        return error
    files = task.files
    if files and not files.image and files.solutions and files.solutions[0] != task.path:
        return VideoError(f"{task.path}: {error}; the cause may be {files.solutions[0]}, read as the level's picture")
    return VideoError(f"{task.path}: {error}")
