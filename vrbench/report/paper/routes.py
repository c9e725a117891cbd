"""A result's stored route, and where on it the video failed."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from vrbench.errors import InputError
from vrbench.records.results import Fault, VideoResult
from vrbench.records.run_folder import PATHS_FILE, parse_record
from vrbench.referee.words import AT_THE_END, first_failing
from vrbench.report.runs import Run

STOPPED = "never_arrives"


class Route(NamedTuple):
    """In the video's pixels, as in paths.jsonl, with a point for every `step` frames.

    `steadied` points are those of the first frame, wherever the camera went. A drawn line has a `line_frame`.
    """

    path_xy: np.ndarray
    box_xy: np.ndarray | None
    camera_xywh: np.ndarray | None
    step: int
    steadied: bool
    line_frame: int | None
    fault_xy: dict[str, list[float]]

    def point_at(self, frame: int) -> int:
        return len(self.path_xy) - 1 if self.line_frame is not None else min(frame // self.step, len(self.path_xy) - 1)

    def shown_in(self, xy: np.ndarray, frame: int) -> np.ndarray:
        """Where the first points [T, 2] of a path lie in a later frame."""
        if self.camera_xywh is None:
            return xy
        then, now = self._camera(np.arange(len(xy)) * self.step * (not self.steadied)), self._camera(frame)
        return np.asarray(now[:2] + (xy - then[:, :2]) / then[:, 2:] * now[2:])

    def place(self, fault: Fault) -> tuple[np.ndarray, np.ndarray | None]:
        """A fault's point, and the level's rectangle around that point if the run stored it."""
        if fault.kind in self.fault_xy:
            return np.array(self.fault_xy[fault.kind], float), None
        xy = self.mover(fault)
        at = len(xy) - 1 if fault.kind in AT_THE_END else self.point_at(fault.frame)
        return xy[at], None if self.camera_xywh is None else self._camera(0 if self.steadied else at * self.step)

    def mover(self, fault: Fault) -> np.ndarray:
        return self.box_xy if fault.kind == "box_moved_unpushed" and self.box_xy is not None else self.path_xy

    def _camera(self, frames: np.ndarray | int) -> np.ndarray:
        assert self.camera_xywh is not None
        return np.asarray(self.camera_xywh[np.minimum(frames, len(self.camera_xywh) - 1)])


def failure(result: VideoResult) -> Fault | None:
    """The first failing fault. With no referee it is the end of a path that never arrives. A win has none."""
    if result.status != "ok" or result.solved or (result.solved is None and result.sr):
        return None
    if result.solved is None:
        return Fault(STOPPED, (result.frames or 1) - 1)
    return first_failing(result.faults or [])


def read_routes(run: Run, wanted: Collection[int]) -> Iterator[tuple[VideoResult, Route]]:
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
                row = parse_record(text, str(path))
                path_xy, box_xy, camera = (
                    np.array(row[name], float).reshape(-1, width) if row.get(name) else None
                    for name, width in (("path_xy", 2), ("box_xy", 2), ("camera_xywh", 4))
                )
            except (InputError, ValueError, TypeError):  # The caller counts those that it doesn't get.
                continue
            if path_xy is not None and row.get("video") == result.video:
                line = row.get("line") or {}
                yield (
                    result,
                    Route(path_xy, box_xy, camera, step, steadied, line.get("frame"), line.get("fault_xy", {})),
                )
