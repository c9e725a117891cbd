"""The flat margins of a picture. They may be padding or the level's own background: pixels alone don't tell."""

import cv2
import numpy as np
from numpy.typing import NDArray

from vrbench.video.pictures import Pixels

# Left, top, right and bottom, in pixels.
Edges = NDArray[np.float64]

# Levels by which compression may move a flat colour, and how far from an edge it rings.
NOISE, RINGING_PX = 14, 16
# Padding may lie around padding, and both around a flat background.
LAYERS = 3


def whole(pixels: Pixels) -> Edges:
    return np.array([0, 0, pixels.shape[1], pixels.shape[0]], float)


def centred(pixels: Pixels, aspect: float, place: float = 0.5) -> Edges:
    """The largest rectangle of this width over height. `place` runs from 0 at the top left to 1."""
    room = whole(pixels)[2:]
    size = np.minimum(room, room[::-1] * (aspect, 1 / aspect))
    return np.concatenate([(room - size) * place, (room - size) * place + size])


def crop(pixels: Pixels, edges: Edges) -> Pixels:
    left, top, right, bottom = np.round(edges).astype(int).clip(0)
    return pixels[top : max(bottom, top + 1), left : max(right, left + 1)]


def shrunk(pixels: Pixels, side_px: int) -> Pixels:
    """In its own proportions, and no larger than it was."""
    size = whole(pixels)[2:] * min(side_px / max(pixels.shape[:2]), 1)
    return np.asarray(cv2.resize(pixels, np.round(size).astype(int).clip(1).tolist(), interpolation=cv2.INTER_AREA))


def inside_bars(pixels: Pixels) -> Edges:
    """Without the outermost flat colour of each side, up to the sharp line at which it ends if it has one."""
    return _inside(pixels, whole(pixels))


def content(pixels: Pixels) -> Edges:
    """Without any flat margin, which makes it the same part of a level however that was padded."""
    edges = whole(pixels)
    for _ in range(LAYERS):
        edges, outer = _inside(pixels, edges), edges
        if (edges == outer).all():
            break
    return edges


def _inside(pixels: Pixels, edges: Edges) -> Edges:
    rows = crop(pixels, edges)
    columns = rows.swapaxes(0, 1)
    depths = [_depth(lines) for lines in (columns, rows, columns[::-1], rows[::-1])]
    inner = edges + np.multiply(depths, (1, 1, -1, -1))
    return inner if (inner[2:] > inner[:2]).all() else edges


def _depth(lines: Pixels) -> int:
    """How many of the lines [N, length, 3] are a margin."""
    colour = np.sort(lines[0], axis=0)[lines.shape[1] // 2].astype(int)
    low, high = (tuple((colour + side * NOISE).tolist()) for side in (-1, 1))
    flat = 0
    # A few lines at a time, since most pictures have no margin.
    while flat < len(lines):
        alike = cv2.inRange(np.ascontiguousarray(lines[flat : flat + 32]), low, high).min(axis=1) > 0
        flat += len(alike) if alike.all() else int(alike.argmin())
        if not alike.all():
            break
    if not 0 < flat < len(lines):
        return flat
    # Ringing has the margin's colour on the whole, and ends at a line that has not.
    reach = min(RINGING_PX, len(lines) // 32)
    away = np.median(np.abs(lines[flat : flat + reach + 1] - colour).max(axis=2), axis=1)
    return flat + int((away > max(NOISE, away.max() / 2)).argmax())
