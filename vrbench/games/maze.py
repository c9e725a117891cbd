"""The maze: step up, down, left or right onto any cell but a wall, until the goal."""

from __future__ import annotations

from collections.abc import Mapping
from random import Random
from typing import Annotated, ClassVar

import numpy as np
from pydantic import field_validator

from vrbench.games.board_size import Size, sides_within, width_and_height
from vrbench.games.grid import (
    BLOCKED,
    FLOOR,
    GOAL,
    MAX_SIDE,
    PLAYER,
    STEPS,
    WALLED_ASSETS,
    Cell,
    Grid,
    WalkingGame,
    cells_where,
    grid_prompt,
)
from vrbench.games.grid.same_lengths import BoardParams, cells_at_distance, draw_level
from vrbench.levels.level import Level
from vrbench.render.skin import SkinSpec


class MazeParams(BoardParams):
    """Sizes count the border."""

    maze_size: Annotated[Size, sides_within(5, MAX_SIDE)] = 9
    lengths_of: Annotated[Size, sides_within(5, MAX_SIDE)] | None = None

    @field_validator("maze_size", "lengths_of")
    @classmethod
    def _is_odd(cls, size: Size | None) -> Size | None:
        for side in width_and_height(size) if size else ():
            if side % 2 == 0:
                raise ValueError(f"must be odd, not {side}")
        return size


class Maze(WalkingGame):
    name = "maze"
    params_type = MazeParams
    skin_spec = SkinSpec(name, WALLED_ASSETS)
    cell_px = 30
    map_characters = ".#PG"
    layers: ClassVar = {FLOOR: ("floor",), BLOCKED: ("wall",), PLAYER: ("floor",), GOAL: ("floor", "target")}

    @classmethod
    def generate(cls, params: MazeParams, random: Random) -> Level | None:
        return draw_level(cls, params.maze_size, params, random)

    @classmethod
    def draw_freely(cls, size: Size, params: MazeParams, random: Random) -> Level | None:
        """The goal lies at the third largest Manhattan distance that the player has to any open cell."""
        grid = carve(size, (1, 1), random)
        rows, cols = (grid == FLOOR).nonzero()
        start = random.randrange(len(rows))
        distances = abs(rows - rows[start]) + abs(cols - cols[start])
        wanted = sorted(set(distances.tolist()) - {0})[-3:][0]
        end = random.choice((distances == wanted).nonzero()[0].tolist())
        player, goal = ((int(rows[index]), int(cols[index])) for index in (start, end))
        grid[player], grid[goal] = PLAYER, GOAL
        level = cls.level_of(grid, player, goal)
        # No route is shorter than the Manhattan distance, so most draws need no search.
        return level if wanted >= params.min_moves or cls(level).solution.length >= params.min_moves else None

    @classmethod
    def draw_with_length(cls, length: int, params: MazeParams, random: Random) -> Level | None:
        """The route turns at least once. Carving from any cell gives more mazes than from the corner."""
        width, height = width_and_height(params.maze_size)
        grid = carve(params.maze_size, (random.randrange(1, height, 2), random.randrange(1, width, 2)), random)
        floor = cells_where(grid == FLOOR)
        player = random.choice(floor)
        straight = [(player[0] + down * length, player[1] + right * length) for down, right in STEPS.values()]
        if not (goals := [cell for cell in cells_at_distance(floor, player, length) if cell not in straight]):
            return None
        goal = random.choice(goals)
        grid[player], grid[goal] = PLAYER, GOAL
        return cls.level_of(grid, player, goal)

    @classmethod
    def describe(cls, phrases: Mapping[str, str]) -> str:
        return grid_prompt(
            f"It is a maze with corridors of {phrases['floor']} and walls of {phrases['wall']}. "
            f"The {phrases['player']} follows the corridors by the shortest route to the {phrases['goal']} "
            "and stops exactly on it. It never enters or crosses a wall."
        )


def carve(size: Size, first: Cell, random: Random) -> Grid:
    """A tree of corridors, depth first from `first` over the cells of odd row and column."""
    width, height = width_and_height(size)
    # Cells go by flat index. Two steps over any edge land outside `fresh`.
    fresh = {row * width + col for row in range(1, height, 2) for col in range(1, width, 2)}
    cells = bytearray([BLOCKED]) * (width * height)
    trail = [first[0] * width + first[1]]
    fresh.remove(trail[0])
    cells[trail[0]] = FLOOR
    while fresh:
        here = trail[-1]
        if options := [cell for cell in (here - 2 * width, here + 2 * width, here - 2, here + 2) if cell in fresh]:
            there = random.choice(options)
            fresh.remove(there)
            cells[there] = cells[(here + there) // 2] = FLOOR
            trail.append(there)
        else:
            trail.pop()
    return np.frombuffer(cells, dtype=np.uint8).reshape(height, width)
