"""Markers: the player, the goal, boxes and traps."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from vrbench.video.pictures import Pixels

Colour = tuple[int, int, int]
DRAWN_PX = 96


def _around(corners: int, *radii: float) -> NDArray[np.float64]:
    angles = np.arange(corners) * 2 * np.pi / corners
    return np.stack([np.sin(angles), -np.cos(angles)], axis=1) * np.resize(radii, corners)[:, None]


def _bar(left: float, top: float, right: float, bottom: float) -> NDArray[np.float64]:
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])


_DISC, _SQUARE = _around(32, 1), _bar(-1, -1, 1, 1)
# Polygons within -1 to 1, lowest first, each with its colour: the mark's first, second or third, or None for a hole.
SHAPES: dict[str, list[tuple[NDArray[np.float64], int | None]]] = {
    "disc": [(_DISC, 0)],
    "square": [(_SQUARE, 0)],
    "cell": [(_SQUARE, 0)],
    "diamond": [(_around(4, 1), 0)],
    "triangle": [(np.array([(0, -0.95), (0.95, 0.85), (-0.95, 0.85)]), 0)],
    "star": [(_around(10, 1, 0.48), 0)],
    "cross": [(_bar(-1, -0.28, 1, 0.28) @ np.array([[1, way], [-way, 1]]) * 0.75, 0) for way in (1, -1)],
    "ring": [(_DISC, 0), (_DISC * 0.6, None)],
    "outlined": [(_DISC, 1), (_DISC * 0.8, 0)],
    "bullseye": [(_DISC, 0), (_DISC * 0.66, 1), (_DISC * 0.33, 0)],
    "crate": [(_SQUARE, 1), (_SQUARE * 0.78, 0), (_bar(-0.8, -0.08, 0.8, 0.08), 1)],
    "flag": [(_bar(-0.6, -1, -0.4, 1), 1), (np.array([(-0.4, -1), (0.95, -0.35), (-0.4, 0.3)]), 0)],
    "gift": [(_SQUARE * 0.85, 0), (_bar(-0.17, -1, 0.17, 0.85), 1), (_bar(-0.85, -0.3, 0.85, 0), 1)],
    "figure": [
        (_bar(-0.5, 0.4, -0.1, 1), 2),
        (_bar(0.1, 0.4, 0.5, 1), 2),
        (_bar(-0.7, -0.3, 0.7, 0.5), 0),
        (_DISC * 0.4 + (0, -0.6), 1),
    ],
    "face": [(_DISC, 0), *((_DISC * 0.2 + (x, -0.25), 1) for x in (-0.4, 0.4)), (_bar(-0.4, 0.35, 0.4, 0.55), 2)],
    "hole": [(_around(14, 1, 0.9, 0.97), 0)],
    "trophy": [
        (
            np.array(
                [(-0.9, -1), (0.9, -1), (0.5, 0), (0.15, 0.2), (0.15, 0.7), (-0.15, 0.7), (-0.15, 0.2), (-0.5, 0)]
            ),
            0,
        ),
        (_bar(-0.55, 0.7, 0.55, 1), 1),
    ],
}


@dataclass(frozen=True)
class Marker:
    """`size` is in cells."""

    shape: str
    colours: tuple[Colour, Colour, Colour]
    size: float


def stamp(picture: Pixels, mark: Marker, centre_xy: NDArray[np.float64], cell_xy: NDArray[np.float64]) -> None:
    width, height = np.round(cell_xy * mark.size).astype(int).clip(3).tolist()
    sprite = _sprite(mark, width, height)
    left, top = np.round(centre_xy - (width / 2, height / 2)).astype(int)
    under = picture[max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)]
    sprite = sprite[max(-top, 0) :, max(-left, 0) :][: under.shape[0], : under.shape[1]]
    under[:] = (sprite[..., :3] + under * (1 - sprite[..., 3:] / 255)).clip(0, 255)


@lru_cache(maxsize=32)
def _sprite(mark: Marker, width: int, height: int) -> Pixels:
    """RGBA, premultiplied."""
    sprite = np.zeros((DRAWN_PX, DRAWN_PX, 4), np.uint8)
    for polygon, colour in SHAPES[mark.shape]:
        corners = np.round((polygon + 1) / 2 * (DRAWN_PX - 1)).astype(np.int32)
        cv2.fillPoly(sprite, [corners], (0, 0, 0, 0) if colour is None else (*mark.colours[colour], 255))
    return np.asarray(cv2.resize(sprite, (width, height), interpolation=cv2.INTER_AREA))
