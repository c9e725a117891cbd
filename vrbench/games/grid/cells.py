"""A grid's cells, their codes, and the steps between them."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

Cell = tuple[int, int]  # row, col
Grid = NDArray[np.uint8]

FLOOR, BLOCKED, PLAYER, GOAL = range(4)
STEPS: Mapping[str, Cell] = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}


def cells_where(mask: NDArray[np.bool_]) -> list[Cell]:
    """In row-major order."""
    rows, cols = mask.nonzero()
    return list(zip(rows.tolist(), cols.tolist(), strict=True))


def least_image(codes: Grid) -> bytes:
    """The same for a grid's rotations and mirror images."""
    images = (view[::down, ::right] for view in (codes, codes.T) for down in (1, -1) for right in (1, -1))
    return min(len(image).to_bytes(2) + image.tobytes() for image in images)


def manhattan(cell: Cell, other: Cell) -> int:
    return abs(cell[0] - other[0]) + abs(cell[1] - other[1])
