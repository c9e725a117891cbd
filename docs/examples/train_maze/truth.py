"""Whether a path solves its maze, from the path itself. Nothing here comes from the referee but two documented numbers.

The player arrives in the first frame that has its centre in the goal's cell. Until then, no step may be longer than
TOP_SPEED, and no point of the straight lines between its centres may be farther than GRAZE from an open cell.
"""

from typing import NamedTuple

import torch
from torch import Tensor

WALL, GOAL = 1, 3  # The codes of a state file.
GRAZE, TOP_SPEED = 0.27, 1.35  # Cells, and cells a frame.
POINTS_PER_STEP = 32


class Truth(NamedTuple):
    """bool [B]. A path `cheats` if it breaks a rule before it arrives, or at any time if it never does."""

    arrives: Tensor
    cheats: Tensor

    @property
    def solves(self) -> Tensor:
        return self.arrives & ~self.cheats


def check(grids: Tensor, paths_xy: Tensor) -> Truth:
    """grids: cell codes [B, rows, columns]. paths_xy: the player's centre in each frame, in cells [B, T, 2]."""
    starts_xy, ends_xy = paths_xy[:, :-1], paths_xy[:, 1:]
    shares = torch.linspace(0, 1, POINTS_PER_STEP + 1)[1:, None]
    lines_xy = starts_xy[:, :, None].lerp(ends_xy[:, :, None], shares)
    depths = distance_to(grids != WALL, lines_xy.flatten(1, 2)).view(lines_xy.shape[:3]).amax(2)
    illegal = (depths > GRAZE) | ((ends_xy - starts_xy).norm(dim=2) > TOP_SPEED)
    in_goal = distance_to(grids == GOAL, paths_xy) == 0
    on_the_way = in_goal[:, :-1].cumsum(1) == 0
    return Truth(in_goal.any(1), (illegal & on_the_way).any(1))


def distance_to(cells: Tensor, points_xy: Tensor) -> Tensor:
    """From points [B, N, 2] to the nearest of the marked cells, bool [B, rows, columns]: [B, N]."""
    down, across = (
        ((points_xy[..., axis, None] - torch.arange(count) - 0.5).abs() - 0.5).clamp(min=0).square()
        for axis, count in zip((1, 0), cells.shape[1:], strict=True)
    )
    squares = down[..., :, None] + across[..., None, :]
    return squares.masked_fill_(~cells[:, None], torch.inf).amin((2, 3)).sqrt()
