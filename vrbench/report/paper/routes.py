"""A result's stored route, and where on it the video failed."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from vrbench.errors import InputError
from vrbench.records.results import Fault, VideoResult
from vrbench.records.run_folder import PATHS, PATHS_FILE
from vrbench.referee.words import AT_THE_END, first_failing
from vrbench.report.runs import Run

STOPPED = "never_arrives"
ELSEWHERE = ("scene_changed", "wrong_object_moved", "player_duplicated")


class StoredRoute(NamedTuple):
    """In the video's pixels, as in paths.jsonl, with a point for every `step` frames.

    `steadied` points, and those of `fault_xy`, are the first frame's, wherever the camera went. `boards_xywh` is the
    level's rectangle in each frame, or one for all; a still camera's row of 0.1.0 has none. `tilt` is [frames, 3, 3].
    A drawn line has a `line_frame`.
    """

    path_xy: np.ndarray
    box_xy: np.ndarray | None
    boards_xywh: np.ndarray | None
    size_xy: tuple[int, int]
    step: int = 1
    steadied: bool = True
    line_frame: int | None = None
    fault_xy: Mapping[str, np.ndarray] = {}
    tilt: np.ndarray | None = None

    def point_at(self, frame: int) -> int:
        return len(self.path_xy) - 1 if self.line_frame is not None else min(frame // self.step, len(self.path_xy) - 1)

    def on_board(self, xy: np.ndarray) -> np.ndarray:
        """The first points [T, 2] of a path, in board widths and heights."""
        frames = np.arange(len(xy)) * self.step * (not self.steadied)
        if self.tilt is not None and not self.steadied:
            xy = self._tilted(np.linalg.pinv(self.tilt.take(frames, 0, mode="clip")), xy)
        boards = self._boards(frames)
        return np.asarray((xy - boards[:, :2]) / boards[:, 2:])

    def in_frame(self, board_xy: np.ndarray, frame: int) -> np.ndarray:
        """Where places on the board [..., 2] lie in a frame."""
        board = self._boards(frame)
        xy = np.asarray(board[:2] + board_xy * board[2:])
        return xy if self.tilt is None else self._tilted(self.tilt.take(frame, 0, mode="clip"), xy)

    def shown_in(self, xy: np.ndarray, frame: int) -> np.ndarray:
        """Where the first points [T, 2] of a path lie in a later frame."""
        return self.in_frame(self.on_board(xy), frame)

    def place(self, fault: Fault) -> np.ndarray | None:
        """In board widths and heights. None if it happened away from the player, and the row doesn't say where."""
        if fault.kind in self.fault_xy:
            board = self._boards(0)
            return np.asarray((self.fault_xy[fault.kind] - board[:2]) / board[2:])
        if fault.kind in ELSEWHERE:
            return None
        xy = self.box_xy if fault.kind == "box_moved_unpushed" and self.box_xy is not None else self.path_xy
        return np.asarray(self.on_board(xy)[-1 if fault.kind in AT_THE_END else self.point_at(fault.frame)])

    def _boards(self, frames: np.ndarray | int) -> np.ndarray:
        boards = np.array([[0, 0, *self.size_xy]]) if self.boards_xywh is None else self.boards_xywh
        return np.asarray(boards.take(frames, 0, mode="clip"))

    def _tilted(self, homographies: np.ndarray, xy: np.ndarray) -> np.ndarray:
        points = np.einsum("...ij,...j->...i", homographies[..., :2], xy / self.size_xy) + homographies[..., 2]
        return np.asarray(points[..., :2] / points[..., 2:] * self.size_xy)


def failure(result: VideoResult) -> Fault | None:
    """The first failing fault. With no referee it is the end of a path that never arrives. A win has none."""
    if result.status != "ok" or result.solved or (result.solved is None and result.sr):
        return None
    if result.solved is None:
        return Fault(STOPPED, (result.frames or 1) - 1)
    return first_failing(result.faults or [])


def read_routes(run: Run, wanted: Collection[int]) -> Iterator[tuple[VideoResult, StoredRoute]]:
    """Of the results whose `id` is wanted, and that have one. No other line is parsed."""
    path, step = run.folder / PATHS_FILE, run.settings.get("frame_step") or 1
    steadied = (run.summary.get("tracker") or "robust") == "robust"
    if not (path.is_file() and any(id(result) in wanted for result in run.results)):
        return
    with path.open("rb") as file:
        for result, text in zip(run.results, (line for line in file if not line.isspace()), strict=False):
            if id(result) not in wanted:
                continue
            try:
                route = _route(PATHS.parse(text, path), result, step, steadied)
            except (InputError, ValueError, TypeError, AttributeError):  # The caller counts those that it doesn't get.
                continue
            if route:
                yield result, route


def _route(row: dict[str, Any], result: VideoResult, step: int, steadied: bool) -> StoredRoute | None:
    def array(name: str, *shape: int) -> np.ndarray | None:
        return np.array(row[name], float).reshape(-1, *shape) if row.get(name) else None

    path_xy, line = array("path_xy", 2), row.get("line") or {}
    if path_xy is None or row.get("video") != result.video or not (result.width and result.height):
        return None
    boards = array("camera_xywh" if row.get("camera_xywh") else "board_xywh", 4)
    faults = {kind: np.array(xy, float).reshape(2) for kind, xy in (line or row).get("fault_xy", {}).items()}
    size_xy, tilt = (result.width, result.height), array("tilt", 3, 3)
    return StoredRoute(path_xy, array("box_xy", 2), boards, size_xy, step, steadied, line.get("frame"), faults, tilt)
