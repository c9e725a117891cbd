"""What the box trackers share."""

from collections.abc import Sequence
from typing import Protocol

import torch
from torch import Tensor
from torch.nn.functional import pad

from vrbench.kernels.frames import FrameBatch


class BoxTracker(Protocol):
    """Follows one box in each row of a batch. Rows join and leave between runs of frames.

    A row's result never depends on the other rows, or on how its frames were cut into runs.
    """

    def add(self, first: FrameBatch, boxes_xywh: Tensor) -> None:
        """Append rows, given each one's first frame and its start box (int64 [R, 4] on the CPU, inside the frame)."""

    def advance(self, frames: FrameBatch) -> tuple[Tensor, Tensor]:
        """Track the next frames of all rows.

        Returns the box centres in pixels (float32 [B, length, 2], x then y) and whether each frame was tracked
        (bool [B, length]), on the frames' device. Entries of frames that don't exist are arbitrary.
        """

    def keep(self, rows: Tensor) -> None:
        """Drop all rows but these (ascending int64 [R] on the CPU)."""


def stack_rows(parts: Sequence[Tensor]) -> Tensor:
    """Concatenate along the first axis, padding the ends of the other axes with zeros."""
    shape = [max(sizes) for sizes in zip(*(part.shape[1:] for part in parts), strict=True)]
    padded = []
    for part in parts:
        gaps = [gap for want, have in zip(shape[::-1], part.shape[:0:-1], strict=True) for gap in (0, want - have)]
        padded.append(pad(part, gaps) if any(gaps) else part)
    return torch.cat(padded)
