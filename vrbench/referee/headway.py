"""Legal progress to a fraction of a move, from the walk that was read and the tracked places. Lengths are in units."""

import numpy as np
from numpy.typing import NDArray

from vrbench.kernels.best_walk.inputs import UNEXPLORED
from vrbench.referee import thresholds as limit
from vrbench.referee.ruling import Findings

# Tracking error: from frame to frame, and the most that is taken for a constant bias of the first sighting.
TREMOR, BIAS = 0.03, 0.15
# A player is veering off its moves while it is this far beside them and not closing in. That voids so much at most.
VEERING, MOST_VOIDED = 0.08, 1.0
# Where nothing can be solved, the share of the progress that is the player's walk to a box.
WALK_SHARE = 0.1


def headway(found: Findings, honest: int, intact: NDArray[np.bool_]) -> tuple[float, float]:
    """The most of the route that the first `honest` frames closed, and how far the player legally got from its start.

    Only frames that are `intact` [T] count. Where the reading broke off, the cheat began as the player veered off.
    """
    prepared, (way, broken, _, _) = found.prepared, found.reading
    frames = np.flatnonzero(found.seen[:honest, 0] & intact[:honest])
    if not len(frames):
        return 0.0, 0.0
    at = np.searchsorted(way.frames, frames, "right") - 1
    xy, bias_xy = found.xy[frames], found.xy[frames[0], 0] - way.xy[0, 0]
    if np.hypot(*bias_xy) < BIAS:
        xy[:, 0] -= bias_xy
    travel = max(float(np.hypot(*(xy[:, 0] - way.xy[0, 0]).T).max()) - TREMOR, 0)
    if not (prepared.least_cost and prepared.shortest):
        return _as_the_crow_flies(found, xy), travel
    left, aside = _between_points(found, at, xy, prepared.least_cost)
    closed = (np.maximum.accumulate(1 - left / prepared.least_cost) - TREMOR / prepared.shortest).clip(0, 1)
    if broken != honest:
        return float(closed[-1]), travel
    on_course = (aside < VEERING) | (np.diff(aside, prepend=np.inf) < -TREMOR)
    began = closed[np.flatnonzero(on_course)[-1]]
    return float(max(began, closed[-1] - MOST_VOIDED / prepared.shortest)), travel


def _between_points(
    found: Findings, at: NDArray[np.intp], xy: NDArray[np.float32], most: float
) -> tuple[np.ndarray, np.ndarray]:
    """The cost left, up to `most`, and how far the player is from its move, for xy [N, M, 2] at the walk's points.

    A walk stays put for a small stir and may lag, so the player is taken to be on the link that it is farthest along.
    """
    way = found.reading.whole
    points = way.points[at]
    with found.prepared.moves():  # For its lock: the prepared level may since have begun another graph.
        if way.graph.points.link_count[points[-1]] == UNEXPLORED:
            way.graph.explore(points[-1])
        table, costs = way.graph.points, way.graph.left
    counts = table.link_count[points][:, None]
    slots = np.arange(max(counts.max(), 1))
    links = np.where(slots < counts, table.first_link[points][:, None] + slots, 0)
    nexts = np.where(slots < counts, table.link_to[links], points[:, None])
    offset_xy, link_xy = xy[:, 0] - way.xy[at, 0], table.xy[nexts, 0] - way.xy[at, :1]
    lengths = np.hypot(link_xy[..., 0], link_xy[..., 1]).clip(min=1e-6)
    along = (link_xy * offset_xy[:, None]).sum(-1) / lengths
    best = np.arange(len(at)), along.argmax(1)
    along = along[best].clip(min=0)
    aside = np.sqrt((np.square(offset_xy).sum(1) - np.square(along)).clip(min=0))
    if xy.shape[1] > 1:
        # To lean on a box is not to push it.
        pushed = np.linalg.norm(xy[:, 1:, None] - way.xy[at, None, 1:], axis=-1).min(2).max(1)
        along = np.where(table.carried[nexts[best]] > 0, np.minimum(along, pushed), along)
    here, there = np.minimum(costs[points], most), np.minimum(costs[nexts[best]], most)
    return here + (there - here) * along.clip(max=limit.TIE) / lengths[best], aside


def _as_the_crow_flies(found: Findings, xy: NDArray[np.float32]) -> float:
    walked = 0.0
    if xy.shape[1] > 1:
        gaps = np.linalg.norm(xy[:, 1:] - xy[:, :1], axis=-1).min(1)
        walked = max(float(gaps[0] - gaps.min()) - TREMOR, 0) / max(float(gaps[0]), 1)
    return (1 - WALK_SHARE) * (1 - found.nearest) + WALK_SHARE * walked
