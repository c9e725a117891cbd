"""The search on the CPU. It stops to have a point explored, and then takes up the same frame again."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from vrbench.kernels.best_walk.inputs import (
    BEAM,
    SPARE_VISITS,
    UNEXPLORED,
    VISITS,
    Points,
    Sightings,
    Tolerances,
    Walk,
    Walks,
)
from vrbench.kernels.pixels_cpu import Doubles, Ints, Words, cpu_kernel, cpu_step

# What a search that has stopped needs, unless it is a point to be explored.
_NOTHING, _ROOM = -1, -2
# Its counters.
_FRAME, _HELD, _STEPS, _WINNER, _VISIT, _SPARE, _GAVE_UP = range(7)
# A step is a point, the step before it, and its frame.
_POINT, _BEFORE, _AT = range(3)
# A walk's end is its last step, its cost, its first mover's distance, and all the movers'.
_STEP, _COST, _ASIDE, _DISTANCE = range(4)
_MOST_ENDS = 16 * BEAM
# Lengths that differ by less are equal, and the way that was found first stays.
_ROUNDING = 1e-4


class _Search(NamedTuple):
    """`visit`, `length`, `before` and `queued` are by point."""

    counters: Ints
    steps: Words
    held: Doubles
    ends: Doubles
    visit: Ints
    length: Doubles
    before: Words
    queued: Ints
    queue: Words


def best_walks(points: Points, explore: Callable[[int], Points], seen: Sightings, leeway: Tolerances) -> Walks:
    """`explore(point)` gives the graph with that point's links, in arrays that may be longer than what they hold."""
    steps = np.empty((16 * len(seen.xy) + 256, 3), np.int32)
    steps[0] = 0, -1, 0
    counters = np.array([0, 1, 1, -1, 0, SPARE_VISITS, 0])
    search = _Search(counters, steps, np.zeros((BEAM, 4)), np.zeros((_MOST_ENDS, 4)), **_scratch(points))
    while (need := _advance(points, seen, leeway, search)) != _NOTHING:
        if need == _ROOM:
            search = search._replace(steps=np.concatenate([search.steps, search.steps]))
        elif len((points := explore(need)).won) > len(search.visit):
            search = search._replace(**_scratch(points))
    broken, winner, gave_up = counters[[_FRAME, _WINNER, _GAVE_UP]].tolist()
    winning = Walk(*_trace(search.steps, winner)) if winner >= 0 else None
    return Walks(Walk(*_trace(search.steps, int(search.held[0, _STEP]))), broken, winning, bool(gave_up))


def _scratch(points: Points) -> dict[str, Any]:
    kinds = {"visit": np.int64, "length": np.float64, "before": np.int32, "queued": np.int64, "queue": np.int32}
    return {name: np.zeros(len(points.won), kind) for name, kind in kinds.items()}


@cpu_kernel
def _trace(steps: Words, last: int) -> tuple[Words, Words]:
    order = []
    while last >= 0:
        order.append(last)
        last = steps[last, _BEFORE]
    chosen = np.array(order[::-1])
    return steps[:, _POINT][chosen], steps[:, _AT][chosen]


@cpu_step
def _nearest_other(here: np.ndarray, xy: np.ndarray, mover: int) -> tuple[int, float]:
    """Which of a point's other movers is nearest to where this one is seen, and how far, squared. (0, 0) if unseen."""
    nearest, least = 0, np.inf
    for other in range(1, len(here)):
        square = float(xy[mover, 0] - here[other, 0]) ** 2 + float(xy[mover, 1] - here[other, 1]) ** 2
        if square < least:
            nearest, least = other, square
    return nearest, least if nearest else 0.0


@cpu_step
def _squares(points: Points, point: int, xy: np.ndarray) -> tuple[float, float, float]:
    """Squared distances: the first mover's, the sum of all, and the greatest of the others'."""
    here, farthest = points.xy[point], 0.0
    first = total = float(xy[0, 0] - here[0, 0]) ** 2 + float(xy[0, 1] - here[0, 1]) ** 2
    for mover in range(1, len(xy)):
        square = _nearest_other(here, xy, mover)[1]
        total, farthest = total + square, max(farthest, square)
    return first, total, farthest


@cpu_step
def _is_carried(points: Points, point: int, xy: np.ndarray, leeway: Tolerances) -> bool:
    carried, here = points.carried[point], points.xy[point]
    due_x, due_y = here[carried, 0] - here[0, 0], here[carried, 1] - here[0, 1]
    short = (here[0, 0] - xy[0, 0]) * due_x + (here[0, 1] - xy[0, 1]) * due_y
    if short > leeway.tie * np.hypot(due_x, due_y):
        return False
    for mover in range(1, len(xy) if carried else 0):
        if _nearest_other(here, xy, mover)[0] == carried:
            seen_x, seen_y = xy[mover, 0] - xy[0, 0], xy[mover, 1] - xy[0, 1]
            ahead = np.hypot(seen_x, seen_y) - np.hypot(due_x, due_y)
            if ahead > leeway.ahead or np.hypot(seen_x - due_x, seen_y - due_y) > leeway.askew:
                return False
    return True


@cpu_step
def _runs_ahead(points: Points, source: int, point: int, xy: np.ndarray, leeway: Tolerances) -> bool:
    """Whether a mover that was moved on the way here is too far from the first, though its move may be over."""
    here, there = points.xy[point], points.xy[source]
    for mover in range(1, len(xy)):
        other = _nearest_other(here, xy, mover)[0]
        if other and (here[other, 0] != there[other, 0] or here[other, 1] != there[other, 1]):
            due = np.hypot(here[other, 0] - here[0, 0], here[other, 1] - here[0, 1])
            if np.hypot(xy[mover, 0] - xy[0, 0], xy[mover, 1] - xy[0, 1]) - due > leeway.ahead:
                return True
    return False


@cpu_step
def _others_rest(points: Points, source: int, point: int) -> bool:
    for mover in range(1, points.xy.shape[1]):
        for axis in range(2):
            if points.xy[source, mover, axis] != points.xy[point, mover, axis]:
                return False
    return True


@cpu_step
def _direct_length(points: Points, source: int, point: int, leeway: Tolerances) -> float:
    start, end = points.xy[source, 0], points.xy[point, 0]
    return leeway.cornering * np.hypot(end[0] - start[0], end[1] - start[1])


@cpu_step
def _begin(search: _Search, point: int) -> int:
    search.counters[_VISIT] += 1
    search.visit[point] = search.queued[point] = search.counters[_VISIT]
    search.length[point], search.before[point], search.queue[0] = 0, -1, point
    return 1


@cpu_step
def _spread(points: Points, point: int, search: _Search, tail: int) -> int:
    """Queue the neighbours to which this is the shortest way so far. First in, first out keeps the links' order."""
    visit = search.counters[_VISIT]
    for link in range(points.first_link[point], points.first_link[point] + points.link_count[point]):
        reached, length = points.link_to[link], search.length[point] + points.link_length[link]
        if search.visit[reached] != visit or length < search.length[reached] - _ROUNDING:
            search.visit[reached], search.length[reached], search.before[reached] = visit, length, point
            if search.queued[reached] != visit:
                search.queued[reached], search.queue[tail % len(search.queue)] = visit, reached
                tail += 1
    return tail


@cpu_step
def _extend(search: _Search, step: int, point: int, frame: int) -> int:
    """Add the way to `point` after `step`. Returns its last step, or _ROOM."""
    count, on, used = 0, point, search.counters[_STEPS]
    while search.before[on] >= 0:
        count, on = count + 1, search.before[on]
    if used + count > len(search.steps):
        return _ROOM
    for at in range(used + count - 1, used - 1, -1):
        search.steps[at, _POINT], search.steps[at, _AT] = point, frame
        search.steps[at, _BEFORE], point = at - 1 if at > used else step, search.before[point]
    search.counters[_STEPS] += count
    return used + count - 1 if count else step


@cpu_step
def _move_on(points: Points, seen: Sightings, leeway: Tolerances, search: _Search, frame: int) -> tuple[int, int, int]:
    """Fill `search.ends` with where the held walks can be. Returns what it needs, their count, and the spare visits."""
    xy, ends, count, nearest = seen.xy[frame], search.ends, 0, np.inf
    spare, cut_short = search.counters[_SPARE], False
    for held in search.held[: search.counters[_HELD]]:
        source = search.steps[int(held[_STEP]), _POINT]
        allowance = seen.allowance[frame] + held[_ASIDE] * seen.sways[frame]
        if points.link_count[source] == 1 and not points.carried[source]:
            allowance += min(max(2 * leeway.tie - seen.allowance[frame], 0.0), leeway.tie)
        head, tail = 0, _begin(search, source)
        while head < min(tail, VISITS + spare):
            point = search.queue[head % len(search.queue)]
            head, search.queued[point], length = head + 1, 0, search.length[point]
            first, total, farthest = _squares(points, point, xy)
            aside, distance, most = np.sqrt(first), np.sqrt(total), min(leeway.first, nearest + leeway.tie)
            # A link brings the first mover no nearer than its length, so nothing beyond here can be in time.
            if length + max(aside - most, 0.0) > allowance + most * seen.sways[frame]:
                continue
            if points.link_count[point] == UNEXPLORED:
                return point, 0, 0
            tail = _spread(points, point, search, tail)
            if aside > most or farthest > leeway.others**2:
                continue
            sway = aside * seen.sways[frame] if _others_rest(points, source, point) else min(leeway.tie - aside, 0.0)
            if length > allowance + sway:
                continue
            if length > max(seen.pace[frame], _direct_length(points, source, point, leeway) + leeway.tie):
                continue
            if (
                max(abs(xy[0, 0] - points.xy[point, 0, 0]), abs(xy[0, 1] - points.xy[point, 0, 1]))
                > leeway.first_on_axis
            ):
                continue
            closest = total
            for link in range(points.first_link[point], points.first_link[point] + points.link_count[point]):
                closest = min(closest, _squares(points, points.link_to[link], xy)[1])
            if distance - np.sqrt(closest) > (leeway.jitter if point == source else 0.0):
                continue
            if not _is_carried(points, point, xy, leeway) or _runs_ahead(points, source, point, xy, leeway):
                continue
            nearest, cost, place = min(nearest, distance), held[_COST] + total + leeway.effort * length, 0
            while place < count and search.steps[int(ends[place, _STEP]), _POINT] != point:
                place += 1
            if place < len(ends) and (place == count or cost < ends[place, _COST] - 1e-9):
                step, end = _extend(search, int(held[_STEP]), point, frame), ends[place]
                if step == _ROOM:
                    return _ROOM, 0, 0
                end[_STEP], end[_COST], end[_ASIDE], end[_DISTANCE] = step, cost, aside, distance
                count = max(count, place + 1)
        spare, cut_short = spare - max(head - VISITS, 0), cut_short or head < tail
    for place in range(count):
        if ends[place, _DISTANCE] > nearest + leeway.tie:
            ends[place, _COST] = np.inf
    search.counters[_GAVE_UP] = cut_short and not count
    return _NOTHING, count, spare


@cpu_step
def _finish(points: Points, search: _Search, ends: Doubles, reach: float, leeway: Tolerances, frame: int) -> int:
    """Set the winner to the first of these walks that has a won point within reach. Returns what it needs."""
    for end in ends:
        source = search.steps[int(end[_STEP]), _POINT]
        head, tail, goal = 0, _begin(search, source), -1
        while head < min(tail, VISITS):
            point = search.queue[head % len(search.queue)]
            head, search.queued[point] = head + 1, 0
            if search.length[point] > (search.length[goal] - _ROUNDING if goal >= 0 else reach):
                continue
            if points.won[point]:
                goal = point if search.length[point] <= _direct_length(points, source, point, leeway) else goal
            elif points.link_count[point] == UNEXPLORED:
                return point
            else:
                tail = _spread(points, point, search, tail)
        if goal >= 0:
            step = _extend(search, int(end[_STEP]), goal, frame)
            search.counters[_WINNER] = max(step, -1)
            return min(step, _NOTHING)
    return _NOTHING


@cpu_step
def _sort_cheapest(ends: Doubles) -> int:
    """Bring the cheapest, up to BEAM, to the front in order. Returns how many."""
    for place in range(min(len(ends), BEAM)):
        best = place
        for other in range(place + 1, len(ends)):
            best = other if ends[other, _COST] < ends[best, _COST] - 1e-9 else best
        if ends[best, _COST] == np.inf:
            return place
        for at in range(best, place, -1):
            for field in range(ends.shape[1]):
                ends[at, field], ends[at - 1, field] = ends[at - 1, field], ends[at, field]
    return min(len(ends), BEAM)


@cpu_kernel
def _advance(points: Points, seen: Sightings, leeway: Tolerances, search: _Search) -> int:
    counters = search.counters
    for frame in range(counters[_FRAME], len(seen.xy)):
        ends, spare = search.held[: counters[_HELD]], counters[_SPARE]
        if not np.isnan(seen.xy[frame, 0, 0]):
            need, count, spare = _move_on(points, seen, leeway, search, frame)
            if need != _NOTHING or not count:
                return need
            ends = search.ends[: _sort_cheapest(search.ends[:count])]
        if counters[_WINNER] < 0 and seen.finish[frame] >= 0:
            need = _finish(points, search, ends, seen.finish[frame], leeway, frame)
            if need != _NOTHING:
                return need
        for place in range(len(ends)):
            for field in range(ends.shape[1]):
                search.held[place, field] = ends[place, field]
        # Only now, so that a frame costs the same however often it was taken up again.
        counters[_FRAME], counters[_HELD], counters[_SPARE] = frame + 1, len(ends), spare
    return _NOTHING
