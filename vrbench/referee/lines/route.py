"""Read a stroke as the game's own moves: the cheapest way from the start along moves that have ink across them."""

import heapq
import math
from collections.abc import Hashable
from itertools import count, pairwise
from typing import Any, NamedTuple

import numpy as np

from vrbench.games.game import Points
from vrbench.games.solution import Move
from vrbench.referee.lines.line_level import LineLevel
from vrbench.video.masks import Mask

# A move costs its length times this, plus how far the ink is from it in corridors. One with no ink costs far more.
ON_INK, OFF_INK = 0.1, 1000.0


class DrawnRoute(NamedTuple):
    """`xy` is [points, 2] in the level's pixels. `progress` is the best anywhere on the stroke."""

    moves: list[Move[Any]]
    xy: Points
    progress: float
    optimal: bool


def read_route(level: LineLevel, stroke: Mask, joined: bool) -> DrawnRoute:
    """To the goal if the stroke is `joined` to it, and otherwise to where it comes nearest to winning."""
    game, order, solution = level.game, count(), level.game.quick_solution
    came: dict[Hashable, tuple[Hashable, Move[Any], Points] | None] = {}
    queue: list[tuple[float, int, Hashable, Any]] = [(0.0, next(order), game.start, None)]

    def left(state: Hashable) -> float:
        return solution.distance(state) if solution else math.dist(game.centres(state)[0], level.level.goal.pixel_xy)

    end, least_left = game.start, left(game.start)
    while queue:
        cost, _, state, way = heapq.heappop(queue)
        if state in came:
            continue
        came[state] = way
        if game.is_won(state):
            if joined:
                end = state
                break
            continue
        if left(state) < left(end):
            end = state
        for move in game.moves(state):
            if move.state not in came:
                trace = game.trace(state, move.state)[:, 0]
                length, away, share = _ink_along(level, stroke, level.to_sheet(trace))
                if share == 1 or joined:
                    price = length * (ON_INK + away + OFF_INK * (1 - share))
                    heapq.heappush(queue, (cost + price, next(order), move.state, (state, move, trace)))
                elif math.isfinite(left(move.state)):
                    least_left = min(least_left, left(move.state) + (1 - share) * move.cost)
    whole, least_left, ways = left(game.start), min(least_left, left(end)), []
    while way := came[end]:
        ways.append(way)
        end = way[0]
    xy = np.concatenate([game.centres(game.start)[:1], *(trace[1:] for _, _, trace in reversed(ways))])
    progress = 1 - least_left / whole if 0 < whole < math.inf else 0.0
    moves = [move for _, move, _ in reversed(ways)]
    return DrawnRoute(
        moves, xy, progress, bool(solution) and joined and math.isclose(sum(move.cost for move in moves), whole)
    )


def _ink_along(level: LineLevel, stroke: Mask, trace_xy: Points) -> tuple[float, float, float]:
    """A move's length, the ink's mean distance from it in corridors, and the share of it before the ink first fails."""
    points = trace_xy[:: 1 + len(trace_xy) // 64].tolist()
    points[-1] = trace_xy[-1].tolist()
    lengths = [math.dist(*pair) for pair in pairwise(points)]
    length = sum(lengths)
    if not length:
        return 0.0, 0.0, 1.0
    crossings = max(round(length / level.unit - 0.4), 1)
    reach, away, stretch, passed = min(level.unit / 2, 0.75 * length) + 1, 0.0, 0, 0.0
    for number in range(crossings):
        along = (number + 0.5) * length / crossings
        while passed + lengths[stretch] < along:
            passed, stretch = passed + lengths[stretch], stretch + 1
        (x, y), (next_x, next_y), share = points[stretch], points[stretch + 1], (along - passed) / lengths[stretch]
        right, down = next_x - x, next_y - y
        sideways = down / lengths[stretch], -right / lengths[stretch]
        if (distance := _ink_across(level, stroke, x + share * right, y + share * down, *sideways, reach)) is None:
            return length, 0.0, number / crossings
        away += distance / level.unit / crossings
    return length, away, 1.0


def _ink_across(level: LineLevel, stroke: Mask, x: float, y: float, dx: float, dy: float, reach: float) -> int | None:
    """How far the stroke is to either side, looking no farther than a wall."""
    (height, width), sides = stroke.shape, [1, -1]
    for distance in range(int(reach)):
        for side in tuple(sides):
            column, row = round(x + side * distance * dx), round(y + side * distance * dy)
            if not (0 <= column < width and 0 <= row < height) or (distance > 1 and not level.ground[row, column]):
                sides.remove(side)
            elif stroke[row, column]:
                return distance
    return None
