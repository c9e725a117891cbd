"""The frame of a video that is its answer: the last that is neither fading nor a cut."""

from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from vrbench.levels.folders import is_still
from vrbench.video.frame_decoder import FrameDecoder
from vrbench.video.limits import check_length
from vrbench.video.pictures import Pixels, read_picture

THUMBNAIL_PX = 64
# A steady frame keeps this share of the widest range of colour so far, and moves under this share of its pixels.
LEAST_RANGE, MOST_MOVED, MOVED_LEVELS = 0.85, 0.35, 24


class AnswerFrame(NamedTuple):
    """`frame` is the number of the one in `pixels`, of `frames`. A still has no `fps`."""

    pixels: Pixels
    frame: int
    frames: int
    fps: float | None = None


def last_steady(frames: Iterable[Pixels]) -> AnswerFrame:
    """Of one or more frames [H, W, 3]. Where none but the first is steady, the last is taken."""
    steady, before, widest = None, None, 0
    for index, frame in enumerate(frames):
        small = cv2.resize(frame, (4 * THUMBNAIL_PX,) * 2, interpolation=cv2.INTER_NEAREST)
        small = cv2.resize(small, (THUMBNAIL_PX,) * 2, interpolation=cv2.INTER_AREA)
        colour_range = int(np.ptp(small.reshape(-1, 3).T.copy(), axis=1).max())
        moved = 1.0 if before is None else np.mean(cv2.absdiff(small, before).max(2) > MOVED_LEVELS)
        if moved < MOST_MOVED and colour_range >= LEAST_RANGE * (widest := max(widest, colour_range)):
            steady = frame, index
        before = small
    return AnswerFrame(*(steady or (frame, index)), index + 1)


def last_steady_frame(path: Path) -> AnswerFrame:
    """Of a video or a folder of frames. A still image is its own answer."""
    if is_still(path):
        return AnswerFrame(read_picture(path), 0, 1)
    with closing(FrameDecoder(path)) as video:
        return last_steady(_frames(video))._replace(fps=video.fps)


def _frames(video: FrameDecoder) -> Iterator[Pixels]:
    frames = 0
    with suppress(StopIteration):
        while True:
            yield video.next_rgb()
            check_length(video.path, frames := frames + 1)
