"""Bézier roads and the graph of their junctions."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from vrbench.games.game import Points

# A node this near the player or the goal is hidden by its icon.
UNDER_ICON_PX = 5

Point = tuple[float, float]
Road = Sequence[Point]

_STEPS_PER_DEGREE = 16


@lru_cache(maxsize=256)
def _bernstein(controls: int, steps: int) -> Points:
    """Each control point's weight at evenly spaced t: [steps + 1, controls]."""
    t = np.linspace(0, 1, steps + 1)[:, None]
    weights = np.ones_like(t)
    for _ in range(controls - 1):
        weights = np.hstack([weights * (1 - t), 0 * t]) + np.hstack([0 * t, weights * t])
    return weights


def curve(controls_xy: Road | Points, steps: int | None = None) -> Points:
    """Control points [..., n, 2] -> a polyline [..., steps + 1, 2] with exactly the same ends."""
    controls = np.asarray(controls_xy, dtype=np.float64)
    count = controls.shape[-2]
    return _bernstein(count, steps or _STEPS_PER_DEGREE * (count - 1)) @ controls


def step_lengths(polyline_xy: Points) -> Points:
    """[..., points, 2] -> [..., points - 1]."""
    steps = np.diff(polyline_xy, axis=-2)
    return np.hypot(steps[..., 0], steps[..., 1])


def top_speed(road: Road) -> float:
    """A bound on the pixels travelled for each unit of t, and so on the road's length."""
    return (len(road) - 1) * max(map(math.dist, road, road[1:]))


def _lengths(roads: Sequence[Road]) -> list[float]:
    by_degree = defaultdict(list)
    for index, road in enumerate(roads):
        by_degree[len(road)].append(index)
    lengths = np.empty(len(roads))
    for indices in by_degree.values():
        lengths[indices] = step_lengths(curve(np.array([roads[index] for index in indices]))).sum(-1)
    return lengths.tolist()


class RoadMap:
    """The nodes are the roads' ends, numbered by x and then y. Roads meet only where their ends are equal.

    `exits[node][neighbour]` is the index of the shortest road between the two. A loop leads nowhere, so is no exit.
    """

    def __init__(self, roads: Sequence[Road]) -> None:
        self.roads = roads
        self.lengths = _lengths(roads)
        self.points = sorted({end for road in roads for end in (road[0], road[-1])})
        self.node_at = {point: node for node, point in enumerate(self.points)}
        self.exits: list[dict[int, int]] = [{} for _ in self.points]
        for index in sorted(range(len(roads)), key=self.lengths.__getitem__):
            first, last = self.node_at[roads[index][0]], self.node_at[roads[index][-1]]
            if first != last:
                self.exits[first].setdefault(last, index)
                self.exits[last].setdefault(first, index)

    def road(self, node: int, neighbour: int) -> Road:
        """The control points from `node` to `neighbour`."""
        road = self.roads[self.exits[node][neighbour]]
        return road if road[0] == self.points[node] else road[::-1]
