"""Runs the robust tracker over a batch of videos, alone or beside a box tracker."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache

import torch
from torch import Tensor

from vrbench.engine.observers.boxes import BoxObserver
from vrbench.engine.observers.fidelity import FidelityMeter
from vrbench.engine.videos import TrackerInput, framed_levels
from vrbench.kernels.camera import find_camera
from vrbench.kernels.evidence.plain import PLAYER
from vrbench.kernels.frames import FrameBatch
from vrbench.kernels.graphs import ROWS
from vrbench.kernels.watch.inputs import THUMBNAIL, join
from vrbench.tracking.robust.camera import COARSE, FINE, first_guesses, make_guide
from vrbench.tracking.robust.watcher import Watcher


class RobustObserver:
    """An Observer, with the notes of a Watcher and the `counts` of a FidelityMeter.

    MF's mask follows each frame's strongest sighting, since the path is known only at the end.
    """

    def __init__(self, tolerance: int, device: torch.device) -> None:
        self._watcher, self._fidelity = Watcher(device), FidelityMeter(tolerance, 1, device)

    def add(self, first: FrameBatch, inputs: Sequence[TrackerInput]) -> dict[str, Tensor]:
        notes = self._watcher.add(first, [one.template for one in inputs if one.template])
        start_xy = _strongest_sighting_px(first, notes)
        levels = framed_levels(inputs, first.host_size_xy.tolist())
        return notes | {"counts": self._fidelity.add(first, levels, start_xy)}

    def observe(self, frames: FrameBatch) -> dict[str, Tensor]:
        notes = self._watcher.observe(frames)
        return notes | {"counts": self._fidelity.count(frames, _strongest_sighting_px(frames, notes))}

    def keep(self, rows: Tensor) -> None:
        self._watcher.keep(rows)
        self._fidelity.keep(rows)


class WatchedBoxObserver:
    """An Observer. A box tracker gives the published metrics, while a Watcher sees the videos that have a template."""

    def __init__(self, boxes: BoxObserver, device: torch.device) -> None:
        self._boxes, self._watcher, self._watched = boxes, Watcher(device), list[bool]()

    def add(self, first: FrameBatch, inputs: Sequence[TrackerInput]) -> dict[str, Tensor]:
        watched = [one.template is not None for one in inputs]
        self._watched += watched
        notes = self._boxes.add(first, inputs)
        if templates := [one.template for one in inputs if one.template]:
            notes |= _for_all_rows(self._watcher.add(_only(first, watched), templates), watched)
        return notes

    def observe(self, frames: FrameBatch) -> dict[str, Tensor]:
        notes = self._boxes.observe(frames)
        if any(self._watched):
            notes |= _for_all_rows(self._watcher.observe(_only(frames, self._watched)), self._watched)
        return notes

    def keep(self, rows: Tensor) -> None:
        self._boxes.keep(rows)
        watched = torch.tensor(self._watched, dtype=torch.bool)
        self._watcher.keep((watched.cumsum(0) - 1)[rows[watched[rows]]])
        self._watched = watched[rows].tolist()


def _only(frames: FrameBatch, watched: list[bool]) -> FrameBatch:
    return frames if all(watched) else frames.select(torch.tensor(watched).nonzero()[:, 0])


def _for_all_rows(notes: dict[str, Tensor], watched: list[bool]) -> dict[str, Tensor]:
    """A row that isn't watched gets a neighbour's notes, which nothing reads."""
    if all(watched):
        return notes
    source = (torch.tensor(watched).cumsum(0) - 1).clamp(min=0).to(notes["camera"].device, non_blocking=True)
    return {name: values[source] for name, values in notes.items()}


def _strongest_sighting_px(frames: FrameBatch, notes: dict[str, Tensor]) -> Tensor:
    corner_xy, extent_xy = notes["camera"].split(2, dim=-1)
    return (corner_xy + extent_xy * notes["sightings"][:, :, PLAYER, 0, :2]) * frames.size_xy[:, None]


@cache
def record_graphs(device: torch.device) -> None:
    """Record the tracker's CUDA graphs on a blank frame. One that there is no memory for waits until it is needed.

    Call it before any decoder runs. A library that waits for the whole device in another thread spoils a recording,
    and NVDEC's may as it makes a decoder.
    """
    blank = torch.zeros(3, THUMBNAIL, THUMBNAIL)
    inputs = blank[None], torch.eye(4)[:3], torch.from_numpy(first_guesses(1))
    guides = [make_guide(blank, blank[0], size) for size in (COARSE, FINE)]
    with suppress(torch.OutOfMemoryError):
        for rows in ROWS:
            repeated = [torch.stack([part] * rows).to(device) for part in inputs]
            coarse, fine = (join([guide] * rows, device) for guide in guides)
            find_camera(repeated[0], repeated[1], repeated[2], coarse, fine)
