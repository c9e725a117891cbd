"""What an engine runs over the frames."""

from collections.abc import Sequence
from typing import Protocol

import torch
from torch import Tensor

from vrbench.engine.observers.boxes import BoxObserver
from vrbench.engine.videos import TrackerInput
from vrbench.kernels.frames import FrameBatch
from vrbench.tracking.tracker import BoxTracker


class Observer(Protocol):
    """Notes a few numbers on each frame of a changing batch of videos, waiting for the device as little as it can."""

    def add(self, first: FrameBatch, inputs: Sequence[TrackerInput]) -> dict[str, Tensor]:
        """Append rows. Returns the notes on their first frames, each [R, 1, ...]."""

    def observe(self, frames: FrameBatch) -> dict[str, Tensor]:
        """Notes on the next frames of all rows, each [B, length, ...]."""

    def keep(self, rows: Tensor) -> None:
        """Drop all rows but these (ascending int64 [R] on the CPU)."""


def make_observer(
    device: torch.device, *, tracker: str, referee: bool, search_margin: int, frame_step: int, tolerance: int
) -> Observer:
    """Only the trackers that it runs are imported. `tolerance` is mask fidelity's."""
    if device.type != "cpu" and (referee or tracker == "robust"):
        from vrbench.engine.observers.robust import record_graphs

        record_graphs(device)
    if tracker == "robust":
        from vrbench.engine.observers.robust import RobustObserver

        return RobustObserver(tolerance, device)
    boxes = BoxObserver(_box_tracker(tracker, search_margin), frame_step, tolerance, device)
    if not referee:
        return boxes
    from vrbench.engine.observers.robust import WatchedBoxObserver

    return WatchedBoxObserver(boxes, device)


def _box_tracker(name: str, search_margin: int) -> BoxTracker:
    if name == "ncc":
        from vrbench.tracking.ncc import NccTracker

        return NccTracker(search_margin)
    if name == "csrt":
        from vrbench.tracking.csrt import CsrtTracker

        return CsrtTracker()
    from vrbench.tracking.optical_flow import FlowTracker

    return FlowTracker()
