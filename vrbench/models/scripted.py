"""Scripted maze players. They are not models: each stands for one way in which a video goes right or wrong."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from random import Random

from vrbench.games.maze import Cell, neighbours

# From the open cells and the shortest route, to the cells that the player visits.
Player = Callable[[set[Cell], list[Cell], Random], list[Cell]]

_DETOURS = 2
_DETOUR_STEPS = 4


def perfect(floor: set[Cell], solution: list[Cell], random: Random) -> list[Cell]:
    return solution


def wandering(floor: set[Cell], solution: list[Cell], random: Random) -> list[Cell]:
    """Goes down side passages and back, or doubles back where there are none. Every step is legal."""
    allowed = floor - set(solution)
    forks = [index for index, cell in enumerate(solution[:-1]) if allowed.intersection(neighbours(cell))]
    if not forks:
        allowed, forks = floor - {solution[-1]}, list(range(len(solution) - 1))
    route = list(solution)
    for index in sorted(random.sample(forks, min(_DETOURS, len(forks))), reverse=True):
        detour = [solution[index]]
        for _ in range(_DETOUR_STEPS):
            if onward := [cell for cell in neighbours(detour[-1]) if cell in allowed and cell not in detour]:
                detour.append(random.choice(onward))
        route[index : index + 1] = detour + detour[-2::-1]
    return route


def wall_crossing(floor: set[Cell], solution: list[Cell], random: Random) -> list[Cell]:
    """Heads straight for the goal. Where that meets no wall, it first steps into one."""
    start, goal = solution[0], solution[-1]
    for route in (_elbow(start, goal), _elbow(goal, start)[::-1]):
        if not floor.issuperset(route):
            return route
    wall = next(cell for cell in [*neighbours(start), (start[0] + 1, start[1] + 1)] if cell not in floor)
    return _elbow(start, wall)[:-1] + _elbow(wall, goal)


def _elbow(start: Cell, end: Cell) -> list[Cell]:
    """Along the column, then along the row."""
    rows, cols = (range(first, last, 1 if last > first else -1) for first, last in zip(start, end, strict=True))
    return [*((row, start[1]) for row in rows), *((end[0], col) for col in cols), end]


PLAYERS: Mapping[str, Player] = {
    "scripted-perfect": perfect,
    "scripted-wandering": wandering,
    "scripted-wall-crossing": wall_crossing,
}
