"""The trapfield: cross an open field to the goal without stepping on a trap or off the edge."""

from __future__ import annotations

import math
from collections.abc import Mapping
from itertools import product
from random import Random
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from vrbench.games.board_size import Size, sides_within, width_and_height
from vrbench.games.grid import BLOCKED, FLOOR, GOAL, PLAYER, Cell, WalkingGame, grid_prompt, manhattan
from vrbench.games.grid.same_lengths import BoardParams, cells_at_distance, draw_level
from vrbench.levels.level import Level
from vrbench.render.skin import Asset, SkinSpec

GOAL_DRAWS = 100
MAX_FIELD = 127


class TrapfieldParams(BoardParams):
    """`l_route` keeps the route that goes vertically, then horizontally, free of traps. Without it both Ls hold one."""

    grid_size: Annotated[Size, sides_within(5, MAX_FIELD)] = 7
    lengths_of: Annotated[Size, sides_within(5, MAX_FIELD)] | None = None
    trap_density: float = Field(default=0.3, ge=0, le=1)
    l_route: bool = False


class Trapfield(WalkingGame):
    name = "trapfield"
    params_type = TrapfieldParams
    skin_spec = SkinSpec(
        name,
        (
            Asset("floor", "floor", "floor"),
            Asset("trap", "hazard", "trap"),
            Asset("player", "player", "player"),
            Asset("goal", "goal", "goal"),
        ),
    )
    fault = "on_trap"
    map_characters = ".XPG"
    layers: ClassVar = {FLOOR: ("floor",), BLOCKED: ("floor", "trap"), PLAYER: ("floor",), GOAL: ("floor", "goal")}

    @classmethod
    def generate(cls, params: TrapfieldParams, random: Random) -> Level | None:
        return draw_level(cls, params.grid_size, params, random)

    @classmethod
    def draw_freely(cls, size: Size, params: TrapfieldParams, random: Random) -> Level | None:
        cells = _cells(size)
        player = random.choice(cells)
        goal = max(random.choices(cells, k=GOAL_DRAWS), key=lambda cell: manhattan(cell, player))
        reserved = _l_route(player, goal) if params.l_route else {player, goal}
        others = [cell for cell in cells if cell not in reserved]
        traps = random.sample(others, int(params.trap_density * len(others)))
        if player == goal or not _suits(params, traps, player, goal):
            return None
        level = cls._with_traps(size, traps, player, goal)
        return level if params.min_moves <= cls(level).solution.length < math.inf else None

    @classmethod
    def draw_with_length(cls, length: int, params: TrapfieldParams, random: Random) -> Level | None:
        cells = _cells(params.grid_size)
        player, *traps = random.sample(cells, 1 + int(params.trap_density * (len(cells) - 2)))
        far_enough = cells_at_distance(set(cells).difference(traps), player, length)
        goals = [goal for goal in far_enough if _suits(params, traps, player, goal)]
        return cls._with_traps(params.grid_size, traps, player, random.choice(goals)) if goals else None

    @classmethod
    def _with_traps(cls, size: Size, traps: list[Cell], player: Cell, goal: Cell) -> Level:
        grid = np.full(width_and_height(size)[::-1], FLOOR, dtype=np.uint8)
        for trap in traps:
            grid[trap] = BLOCKED
        grid[player], grid[goal] = PLAYER, GOAL
        return cls.level_of(grid, player, goal)

    @classmethod
    def describe(cls, phrases: Mapping[str, str]) -> str:
        return grid_prompt(
            f"It is a field of {phrases['floor']}, strewn with traps that look like this: {phrases['trap']}. "
            f"The {phrases['player']} takes the shortest safe route to the {phrases['goal']} and stops exactly on it. "
            "It never steps on a trap or leaves the field."
        )


def _cells(size: Size) -> list[Cell]:
    width, height = width_and_height(size)
    return list(product(range(height), range(width)))


def _suits(params: TrapfieldParams, traps: list[Cell], player: Cell, goal: Cell) -> bool:
    """Whether the L-shaped routes are as `l_route` asks."""
    if _l_route(player, goal).isdisjoint(traps):
        return params.l_route
    return not (params.l_route or _l_route(goal, player).isdisjoint(traps))


def _l_route(start: Cell, end: Cell) -> set[Cell]:
    """Along the start's column, then along the end's row."""
    (top, bottom), (left, right) = sorted((start[0], end[0])), sorted((start[1], end[1]))
    return {(row, start[1]) for row in range(top, bottom + 1)} | {(end[0], col) for col in range(left, right + 1)}
