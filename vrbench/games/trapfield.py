"""The trapfield: cross an open field to the goal without stepping on a trap or off the edge."""

from __future__ import annotations

import math
from collections.abc import Mapping
from itertools import product
from random import Random
from typing import ClassVar

import numpy as np
from pydantic import Field

from vrbench.games.grid import BLOCKED, FLOOR, GOAL, PLAYER, Cell, GridParams, WalkingGame, grid_prompt, manhattan
from vrbench.levels.level import Level
from vrbench.render.skin import Asset, SkinSpec

GOAL_DRAWS = 100


class TrapfieldParams(GridParams):
    """`l_route` keeps the route that goes vertically, then horizontally, free of traps. Without it both Ls hold one."""

    grid_size: int = Field(default=7, ge=5, le=127)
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
    layers: ClassVar = {FLOOR: ("floor",), BLOCKED: ("floor", "trap"), PLAYER: ("floor",), GOAL: ("floor", "goal")}

    @classmethod
    def generate(cls, params: TrapfieldParams, random: Random) -> Level | None:
        cells = list(product(range(params.grid_size), range(params.grid_size)))
        player = random.choice(cells)
        goal = max(random.choices(cells, k=GOAL_DRAWS), key=lambda cell: manhattan(cell, player))
        vertical_first, horizontal_first = _l_route(player, goal), _l_route(goal, player)
        reserved = vertical_first if params.l_route else {player, goal}
        others = [cell for cell in cells if cell not in reserved]
        traps = random.sample(others, int(params.trap_density * len(others)))
        has_shortcut = vertical_first.isdisjoint(traps) or horizontal_first.isdisjoint(traps)
        if player == goal or (has_shortcut and not params.l_route):
            return None
        grid = np.full((params.grid_size, params.grid_size), FLOOR, dtype=np.uint8)
        for trap in traps:
            grid[trap] = BLOCKED
        grid[player], grid[goal] = PLAYER, GOAL
        level = cls.level_of(grid, player, goal)
        return level if params.min_moves <= cls(level).solution.length < math.inf else None

    @classmethod
    def describe(cls, phrases: Mapping[str, str]) -> str:
        return grid_prompt(
            f"It is a field of {phrases['floor']}, strewn with traps that look like this: {phrases['trap']}. "
            f"The {phrases['player']} takes the shortest safe route to the {phrases['goal']} and stops exactly on it. "
            "It never steps on a trap or leaves the field."
        )


def _l_route(start: Cell, end: Cell) -> set[Cell]:
    """Along the start's column, then along the end's row."""
    (top, bottom), (left, right) = sorted((start[0], end[0])), sorted((start[1], end[1]))
    return {(row, start[1]) for row in range(top, bottom + 1)} | {(end[0], col) for col in range(left, right + 1)}
