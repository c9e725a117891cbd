"""Turn a route into the movers' positions in each frame."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

FRAMES_PER_STEP = 12


def along(polyline: ArrayLike, frames: int) -> NDArray[np.float64]:
    """[points, movers, 2] -> [frames, movers, 2], from end to end, with equal time for each segment."""
    points = np.asarray(polyline, dtype=np.float64)
    return _at_times(points, np.arange(len(points), dtype=np.float64), frames)


def along_length(polyline: ArrayLike, frames: int, lengths: ArrayLike | None = None) -> NDArray[np.float64]:
    """As `along`, at constant speed. `lengths` [points - 1] are the segments', by default the first mover's."""
    points = np.asarray(polyline, dtype=np.float64)
    if lengths is None:
        lengths = np.linalg.norm(np.diff(points.reshape(len(points), -1)[:, :2], axis=0), axis=1)
    return _at_times(points, np.concatenate([[0.0], np.cumsum(lengths)]), frames)


def _at_times(points: NDArray[np.float64], arrivals: NDArray[np.float64], frames: int) -> NDArray[np.float64]:
    times = np.linspace(0, arrivals[-1], frames)
    columns = [np.interp(times, arrivals, column) for column in points.reshape(len(points), -1).T]
    return np.stack(columns, axis=1).reshape(frames, *points.shape[1:])
