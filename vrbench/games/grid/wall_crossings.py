"""Where a path crosses thin walls. They have no depth to be in, so the ground's edge doesn't tell."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# Cells between the points at which a step is tested.
_SPACING = 0.05


def crossings(walls: NDArray[np.bool_], path_xy: NDArray[Any]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Each time that a path [N, 2], in cells, passes through one of a game's `thin_walls`, in order.

    Returns the index of the point that it was heading for, and the centre [2] of the cell that it entered.
    """
    path_xy, last_xy = np.asarray(path_xy, np.float64), np.array(walls.shape[::-1]) // 2 - 1
    counts = np.ceil(np.abs(np.diff(path_xy, axis=0)).max(1, initial=0) / _SPACING).astype(int).clip(min=1)
    knots = np.concatenate([[0], counts.cumsum()])
    fine_xy = np.stack([np.interp(np.arange(knots[-1] + 1), knots, values) for values in path_xy.T], axis=1)
    cells_xy = np.floor(fine_xy).astype(int).clip(0, last_xy)
    (x, y), (next_x, next_y) = cells_xy[:-1].T, cells_xy[1:].T

    def shut(from_x: Any, from_y: Any, to_x: Any, to_y: Any) -> Any:
        return walls[from_y + to_y + 1, from_x + to_x + 1] & ((from_x != to_x) | (from_y != to_y))

    # A step past a corner needs only one of the two ways round it.
    across_first = shut(x, y, next_x, y) | shut(next_x, y, next_x, next_y)
    down_first = shut(x, y, x, next_y) | shut(x, next_y, next_x, next_y)
    entered = np.flatnonzero(across_first & down_first) + 1
    return np.searchsorted(knots, entered), cells_xy[entered] + 0.5
