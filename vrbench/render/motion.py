"""Turn a route over a grid into a sprite's position in each frame."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

FRAMES_PER_STEP = 12


def slide(route_row_col: Sequence[tuple[int, int]], cell_px: int, frames_per_step: int = FRAMES_PER_STEP) -> Tensor:
    """Top left corners, int64 xy [steps * frames_per_step + 1, 2]: constant speed, truncated to whole pixels."""
    stops = torch.tensor(route_row_col).flip(1) * cell_px
    ticks = torch.arange(frames_per_step)[:, None]
    between = stops[:-1, None] + stops.diff(dim=0)[:, None] * ticks // frames_per_step
    return torch.cat([between.flatten(0, 1), stops[-1:]])
