"""What games on a square grid share."""

from vrbench.games.grid.cells import (
    BLOCKED,
    FLOOR,
    GOAL,
    PLAYER,
    STEPS,
    Cell,
    Grid,
    cells_where,
    least_image,
    manhattan,
)
from vrbench.games.grid.game import MAX_SIDE, WALLED_ASSETS, GridGame, GridParams, WalkingGame, grid_prompt

__all__ = [
    "BLOCKED",
    "FLOOR",
    "GOAL",
    "MAX_SIDE",
    "PLAYER",
    "STEPS",
    "WALLED_ASSETS",
    "Cell",
    "Grid",
    "GridGame",
    "GridParams",
    "WalkingGame",
    "cells_where",
    "grid_prompt",
    "least_image",
    "manhattan",
]
