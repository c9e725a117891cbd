"""The maze: step up, down, left or right onto any cell but a wall, until the goal."""

from __future__ import annotations

from collections import deque
from random import Random

import numpy as np

from vrbench.errors import InputError
from vrbench.levels.level import Box, Entity, Level

Cell = tuple[int, int]  # row, col

FLOOR, WALL, PLAYER, GOAL = range(4)
CELL_PX = 30
SIZES = {"easy": 7, "medium": 11, "hard": 15}
MAX_SIZE = 255
_MOVES = ((-1, 0), (1, 0), (0, -1), (0, 1))


def generate(size: int, seed: int | str) -> Level:
    """A maze of `size` cells a side, border included, with exactly one route between any two cells."""
    if size % 2 == 0 or not 5 <= size <= MAX_SIZE:
        raise InputError(f"a maze's size must be odd and from 5 to {MAX_SIZE}, not {size}")
    random = Random(seed)
    floor = sorted(_carve(size, random))
    player = random.choice(floor)
    distances = {cell: abs(cell[0] - player[0]) + abs(cell[1] - player[1]) for cell in floor if cell != player}
    third_largest = sorted(set(distances.values()))[-3:][0]
    goal = random.choice([cell for cell, distance in distances.items() if distance == third_largest])
    grid = np.full((size, size), WALL, dtype=np.uint8)
    grid[tuple(zip(*floor, strict=True))] = FLOOR
    grid[player], grid[goal] = PLAYER, GOAL
    return Level("maze", _entity(player), _entity(goal), CELL_PX, size * CELL_PX, size * CELL_PX, grid=grid)


def solve(level: Level) -> list[Cell] | None:
    """The cells of a shortest route, both ends included, or None. Ties go up, down, left, right."""
    start, goal, floor = level.player.row_col, level.goal.row_col, open_cells(level)
    if start is None or goal is None:
        raise InputError("a maze's player and goal need a grid_pos")
    came_from = {start: start}
    frontier = deque([start])
    while frontier and goal not in came_from:
        cell = frontier.popleft()
        for step in neighbours(cell):
            if step in floor and step not in came_from:
                came_from[step] = cell
                frontier.append(step)
    if goal not in came_from:
        return None
    route = [goal]
    while route[-1] != start:
        route.append(came_from[route[-1]])
    return route[::-1]


def open_cells(level: Level) -> set[Cell]:
    if level.grid is None:
        raise InputError("a maze needs a grid")
    rows, cols = np.nonzero(level.grid != WALL)
    return set(zip(rows.tolist(), cols.tolist(), strict=True))


def neighbours(cell: Cell, stride: int = 1) -> list[Cell]:
    return [(cell[0] + stride * down, cell[1] + stride * right) for down, right in _MOVES]


def _carve(size: int, random: Random) -> set[Cell]:
    """Depth first from (1, 1), over the cells of odd row and column."""
    trail = [(1, 1)]
    floor = set(trail)
    while trail:
        here = trail[-1]
        fresh = [cell for cell in neighbours(here, 2) if cell not in floor and 0 < min(cell) <= max(cell) < size]
        if not fresh:
            trail.pop()
            continue
        there = random.choice(fresh)
        floor.update((there, ((here[0] + there[0]) // 2, (here[1] + there[1]) // 2)))
        trail.append(there)
    return floor


def _entity(cell: Cell) -> Entity:
    x, y = cell[1] * CELL_PX, cell[0] * CELL_PX
    return Entity(Box(x, y, CELL_PX, CELL_PX), (x + CELL_PX // 2, y + CELL_PX // 2), cell)
