"""The best whole path through K sightings a frame, by dynamic programming.

A path gains the worth of each sighting that it takes, pays for each step, and may go on unseen for nothing. Positions
are in top speeds. A step costs next to nothing up to 1, then grows with its square, and is never more than JUMP_COST,
except that no path jumps to a mere hint.
"""

from torch import Tensor


def best_path(sightings_xy: Tensor, worth: Tensor, start_xy: Tensor) -> Tensor:
    """For sightings [N, T, K, 2], their worth [N, T, K] and starts [N, 2]: int64 [N, T], the sighting taken, or -1.

    It runs on the CPU for any device: these few numbers are far quicker to copy than a launch for every frame.
    """
    from vrbench.kernels.best_path.cpu import best_path as search

    return search(*(part.cpu().contiguous() for part in (sightings_xy, worth, start_xy))).to(worth.device)
