"""The plain skin, drawn in code: a red disc, a green goal, light blue walls and a white floor."""

from __future__ import annotations

import torch
from torch import Tensor

from vrbench.levels.level import Box
from vrbench.render.compose import Scene

FLOOR_RGB = (255, 255, 255)
WALL_RGB = (160, 205, 235)
GOAL_RGB = (40, 175, 80)
PLAYER_RGB = (220, 40, 40)
_DISC_RADIUS_CELLS = 0.38


def plain_scene(walls: Tensor, goal: Box, cell_px: int) -> Scene:
    """`walls` is bool [rows, cols]. The one sprite is the player, a cell wide."""
    cells = torch.where(walls, _colour(WALL_RGB), _colour(FLOOR_RGB))
    background = cells.repeat_interleave(cell_px, 1).repeat_interleave(cell_px, 2)
    # On a goal that fills its cell, the player no longer looks like the template cut from the floor.
    inset = cell_px // 5
    goal_cell = background[:, goal.y : goal.y + goal.height, goal.x : goal.x + goal.width]
    goal_cell[:, inset : goal.height - inset, inset : goal.width - inset] = _colour(GOAL_RGB)
    offsets = torch.arange(cell_px) - (cell_px - 1) / 2
    coverage = (_DISC_RADIUS_CELLS * cell_px + 0.5 - torch.hypot(offsets, offsets[:, None])).clamp(0, 1)
    alpha = (coverage * 255).round().to(torch.uint8)
    return Scene(background, (torch.cat([_colour(PLAYER_RGB).expand(3, cell_px, cell_px), alpha[None]]),))


def _colour(rgb: tuple[int, int, int]) -> Tensor:
    return torch.tensor(rgb, dtype=torch.uint8).view(3, 1, 1)
