"""OpenCV's CSRT tracker, which the VR-Bench paper used. It runs on the CPU, one video at a time."""

from collections.abc import Iterator
from contextlib import suppress

import cv2
import numpy as np
import torch
from torch import Tensor

from vrbench.kernels.frames import FrameBatch


class CsrtTracker:
    """A `BoxTracker` with OpenCV's default parameters. A box or frame that OpenCV refuses is left untracked."""

    def __init__(self) -> None:
        self._rows: list[_Row] = []

    def add(self, first: FrameBatch, boxes_xywh: Tensor) -> None:
        self._rows += [_Row(next(_bgr_frames(first, row)), box) for row, box in enumerate(boxes_xywh.tolist())]

    def advance(self, frames: FrameBatch) -> tuple[Tensor, Tensor]:
        boxes_xywh = np.zeros((len(frames), frames.length, 4), np.float32)
        tracked = np.zeros((len(frames), frames.length), bool)
        for row, follower in enumerate(self._rows):
            for index, frame in enumerate(_bgr_frames(frames, row)):
                tracked[row, index] = follower.update(frame)
                boxes_xywh[row, index] = follower.box_xywh
        centres_xy = boxes_xywh[..., :2] + boxes_xywh[..., 2:] / 2
        return torch.from_numpy(centres_xy).to(frames.device), torch.from_numpy(tracked).to(frames.device)

    def keep(self, rows: Tensor) -> None:
        self._rows = [self._rows[row] for row in rows.tolist()]


class _Row:
    """One OpenCV tracker, and the last box that it found."""

    def __init__(self, frame: np.ndarray, box_xywh: list[int]) -> None:
        self.box_xywh = box_xywh
        self._tracker = None
        with suppress(cv2.error):
            tracker = cv2.TrackerCSRT.create()
            tracker.init(frame, box_xywh)
            self._tracker = tracker

    def update(self, frame: np.ndarray) -> bool:
        if self._tracker is None:
            return False
        try:
            found, box_xywh = self._tracker.update(frame)
        except cv2.error:
            return False
        if found:
            self.box_xywh = list(box_xywh)
        return found


def _bgr_frames(frames: FrameBatch, row: int) -> Iterator[np.ndarray]:
    """uint8 [H, W, 3] each."""
    for red, green, blue in frames.rgb(row).cpu().numpy():
        yield cv2.merge([blue, green, red])
