"""Games in which the player walks over open cells: the mazes, the trapfield, Sokoban and the key game."""

import heapq
import math
from typing import Any

import numpy as np

from benchmarks.cheats.exact.pushes import first_bad_push
from benchmarks.cheats.exact.tolerance import Seen, Tolerance

Square = tuple[int, int]  # column, row
Point = tuple[float, float]
# A place on the floor: a cell, a point in it, and whether the key has been fetched.
Foot = tuple[Square, Point, bool]


class Floor:
    def __init__(self, game: Any) -> None:
        self._open = {(col, row) for row, col in game.open_cells}
        self._walls = game.thin_walls
        goals = game.targets if game.level.boxes else [game.goal]
        self._goals_xy = np.array([(col + 0.5, row + 0.5) for row, col in goals])
        self._key: Square | None = game.key[::-1] if hasattr(game, "key") else None

    def broken_rule(self, seen: Seen, tolerance: Tolerance) -> str:
        """The first before an arrival, or "" for a solution."""
        has_boxes = seen.xy.shape[1] > 1
        outside = np.abs(seen.xy[:, int(has_boxes) :, None] - self._goals_xy).max(-1).min(-1).max(-1) - 0.5
        in_goal = (outside <= seen.touch(tolerance)).tolist()
        bad_push = first_bad_push(seen, tolerance, self._open) if has_boxes else None
        farthest, own_pace = seen.farthest(tolerance).tolist(), seen.at_own_pace(tolerance).tolist()
        points = [(x, y) for x, y in seen.xy[:, 0].tolist()]
        feet: list[Foot] = [(_square(points[0]), points[0], self._key is None)]
        for at in range(1, len(points)):
            if seen.missing[at] > tolerance.flicker:
                return "vanishes"
            if at == bad_push:
                return "moves a box without a push"
            if not (places := self._places_under(points[at], tolerance)):
                return "enters a wall"
            steps = (self._step(feet, *place, farthest[at], own_pace[at], tolerance) for place in places)
            if not (feet := [foot for foot in steps if foot]):
                return "goes farther than a way over the floor allows"
            if in_goal[at] and any(has_key and self._sees_goal(square) for square, _, has_key in feet):
                return ""
        return "skips the key" if any(in_goal) else "never arrives"

    def _sees_goal(self, square: Square) -> bool:
        """A player that leans on the goal's thin wall is not in the goal."""
        return self._walls is None or self._is_plain(square, _square(self._goals_xy[0]))

    def _joins(self, one: Square, other: Square) -> bool:
        """Of a cell and itself or its neighbour."""
        if one not in self._open or other not in self._open:
            return False
        return self._walls is None or not self._walls[one[1] + other[1] + 1, one[0] + other[0] + 1]

    def _places_under(self, point: Point, tolerance: Tolerance) -> list[tuple[Square, Point]]:
        """The nearest point of each open cell within a graze. Strictly, only of the nearest among blocks."""
        (x, y), graze = point, tolerance.graze
        squares = {_square((x + right, y + down)) for right in (-graze, graze) for down in (-graze, graze)}
        near = sorted((math.dist(point, _clamp(point, square)), square) for square in squares & self._open)
        kept = near if tolerance.lenient or self._walls is not None else near[:1]
        # A cell beside the one that it is in adds no way, and only one that touches at a corner might.
        if kept and kept[0][0] == 0:
            kept = [kept[0], *(one for one in kept[1:] if not self._is_plain(kept[0][1], one[1]))]
        return [(square, _clamp(point, square)) for distance, square in kept if distance <= graze]

    def _is_plain(self, one: Square, other: Square) -> bool:
        """The same cell, or neighbours that a side or an open cell joins."""
        touch = abs(one[0] - other[0]) <= 1 and abs(one[1] - other[1]) <= 1
        corners = (one[0], other[1]), (other[0], one[1])
        return touch and any(self._joins(one, corner) and self._joins(corner, other) for corner in corners)

    def _step(
        self, feet: list[Foot], square: Square, point: Point, farthest: float, own_pace: float, tolerance: Tolerance
    ) -> Foot | None:
        best = None
        for foot in feet:
            direct, bend = _taxi(foot[1], point), 2 * tolerance.graze
            # Leniently, a way that is straight but for a graze is as long as the line.
            is_quick = tolerance.lenient and math.dist(foot[1], point) <= farthest
            most = max(farthest, direct + bend) if is_quick else farthest
            # The way round a thin wall's end is short, and still takes a player that is seen to be quick.
            if self._walls is not None:
                most = min(most, max(own_pace, direct + bend))
            length = direct if self._is_plain(foot[0], square) else self._way(foot, square, point, most)
            if length > most:
                continue
            has_key = foot[2] or self._fetches(foot, square, point, length, own_pace, tolerance)
            best = (square, point, has_key or bool(best and best[2]))
        return best

    def _fetches(
        self, foot: Foot, square: Square, point: Point, length: float, own_pace: float, tolerance: Tolerance
    ) -> bool:
        assert self._key is not None
        if not tolerance.lenient:
            return (
                max(abs(value - side - 0.5) for value, side in zip(point, self._key, strict=True))
                <= 0.5 + tolerance.touch
            )
        most = max(length + 2 * tolerance.touch, own_pace)
        is_near = _taxi(point, _clamp(point, self._key)) <= most
        return is_near and self._way(foot, square, point, most, self._key) <= most

    def _way(self, foot: Foot, square: Square, point: Point, most: float, through: Square | None = None) -> float:
        """The length of the shortest way along rows and columns, or infinity if it is over `most`.

        Entering each cell at its nearest point is exact for such ways.
        """
        queue, done = [(0.0, 0.0, foot[0], foot[1], through in (None, foot[0]))], set()
        while queue:
            _, length, here, at, passed = heapq.heappop(queue)
            if here == square and passed:
                return length + _taxi(at, point)
            if (here, at, passed) in done:
                continue
            done.add((here, at, passed))
            col, row = here
            for beside in (col - 1, row), (col + 1, row), (col, row - 1), (col, row + 1):
                if self._joins(here, beside):
                    entry = _clamp(at, beside)
                    longer = length + _taxi(at, entry)
                    if (least := longer + _taxi(entry, point)) <= most:
                        heapq.heappush(queue, (least, longer, beside, entry, passed or beside == through))
        return math.inf


def _square(point: Point) -> Square:
    return math.floor(point[0]), math.floor(point[1])


def _clamp(point: Point, square: Square) -> Point:
    return min(max(point[0], square[0]), square[0] + 1), min(max(point[1], square[1]), square[1] + 1)


def _taxi(one: Point, other: Point) -> float:
    return abs(one[0] - other[0]) + abs(one[1] - other[1])
