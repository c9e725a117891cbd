"""The guides that frames are registered against, and where a first frame's camera is looked for."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vrbench.kernels.camera.plain import Guide, sample

COARSE, FINE = 24, 48
WHOLE = 0.0, 0.0, 1.0, 1.0, 1.0
FIRST_ZOOMS = 1.0, 0.88, 1.14, 1.3, 0.76


def make_guide(thumbnail: Tensor, ignored: Tensor, size: int) -> Guide:
    """From one YCbCr thumbnail [3, S, S], and a map [S, S] that is 1 on what will move."""
    whole = torch.tensor([[[0.0, 0.0, 1.0, 1.0]]])
    sampled = sample(torch.cat([thumbnail, ignored[None]])[None, None], whole, size)[0].view(4, size, size)
    colours, weight = sampled[:3], (1 - 4 * sampled[3]).clamp(min=0)
    # The outermost samples mix with whatever pads the level.
    weight[[0, -1]], weight[:, [0, -1]] = 0, 0
    down, across = torch.gradient(colours, spacing=1 / size, dim=(1, 2))
    return Guide(*(part.flatten(-2)[None] for part in (colours, across, down, weight)))


def first_guesses(aspect: float, frame_aspect: float = 1, board: Sequence[float] = WHOLE) -> NDArray[np.float32]:
    """[N, 4], for a level and a frame of these widths over heights. `board` is a LevelTemplate's.

    A frame may show the level alone, or the whole picture with its margins, which then replace the least likely.
    """
    guesses = _fitted(aspect / frame_aspect)
    *xywh, picture_aspect = board
    if tuple(xywh) != WHOLE[:4]:
        corner, extent = np.split(_fitted(picture_aspect / frame_aspect)[:3], 2, axis=1)
        guesses[-3:] = np.hstack([corner + extent * xywh[:2], extent * xywh[2:]])
    return guesses


def _fitted(aspect: float) -> NDArray[np.float32]:
    """Stretched, cropped, and padded (in the middle at several zooms, or on one side)."""
    shape = np.array([aspect, 1])
    padded, cropped = shape / shape.max(), shape / shape.min()
    extents = np.stack([np.ones(2), cropped, *(padded * zoom for zoom in FIRST_ZOOMS), padded, padded])
    places = np.array([0.5] * (len(extents) - 2) + [0.0, 1.0])[:, None]
    return np.hstack([(1 - extents) * places, extents]).astype(np.float32)
