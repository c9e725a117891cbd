"""A small policy that moves the player by any number of pixels a frame. Only the picture's edge stops it."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.distributions import Categorical, Independent, MixtureSameFamily, Normal
from torch.nn.functional import avg_pool2d, grid_sample

CELL_PX = 12
# The plain skin's colours.
FLOOR_RGB, WALL_GOAL_PLAYER_RGB = (250.0, 250, 250), ((62.0, 70, 86), (32, 176, 80), (28, 100, 236))
# Quarter turns [4, 2, 2]. The network looks in each direction with the same weights.
TURNS = torch.tensor([[[1.0, 0], [0, 1]], [[0, 1], [-1, 0]], [[-1, 0], [0, -1]], [[0, -1], [1, 0]]])
# Where it looks, in cells from the player: closely nearby, and coarsely up to four cells away.
NEAR_XY, FAR_XY = (torch.cartesian_prod(axis, axis) for axis in (torch.linspace(-1, 1, 5), torch.linspace(-4, 4, 9)))


class Rollout(NamedTuple):
    """paths_xy: centres in whole pixels [B, T, 2]. views: [B, T - 1, 4, F]. steps_xy: in cells [B, T - 1, 2]."""

    paths_xy: Tensor
    views: Tensor
    steps_xy: Tensor


class Policy(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        features = len(NEAR_XY) + 2 * len(FAR_XY) + 2
        self.deep = nn.Sequential(nn.Linear(features, 64), nn.ReLU(), nn.Linear(64, 3))
        self.direct = nn.Linear(features, 3, bias=False)
        for weights in (*self.deep[-1].parameters(), self.direct.weight):  # It begins as a random walk.
            nn.init.zeros_(weights)
        self.log_spread = nn.Parameter(torch.tensor(0.3).log())

    def forward(self, views: Tensor) -> MixtureSameFamily:
        """Views [..., 4, F] -> a step in cells. Each direction proposes a Gaussian, so it need not average two ways."""
        proposals = self.deep(views) + self.direct(views)
        means_xy = torch.einsum("...ki,kij->...kj", proposals[..., 1:] / 2, TURNS)
        steps = Independent(Normal(means_xy, self.log_spread.exp(), validate_args=False), 1)
        return MixtureSameFamily(Categorical(logits=2 * proposals[..., 0], validate_args=False), steps)

    @torch.no_grad()
    def play(self, pictures: Tensor, starts_xy: Tensor, frames: int) -> Rollout:
        """From square pictures, uint8 [B, 3, S, S], and the player's first centres in pixels [B, 2]."""
        sharp = walls_and_goal(pictures)
        coarse = avg_pool2d(sharp, CELL_PX)
        path, views, steps = [starts_xy, starts_xy], [], []
        for _ in range(frames - 1):
            views.append(view(sharp, coarse, path[-1], path[-1] - path[-2]))
            steps.append(self(views[-1]).sample())
            path.append((path[-1] + steps[-1] * CELL_PX).round().clamp(CELL_PX / 2, pictures.shape[-1] - CELL_PX / 2))
        return Rollout(*(torch.stack(each, dim=1) for each in (path[1:], views, steps)))


def walls_and_goal(pictures: Tensor) -> Tensor:
    """A fixed change of colour axes: uint8 [B, 3, S, S] -> each pixel's share of those two colours [B, 2, S, S]."""
    floor = torch.tensor(FLOOR_RGB)
    unmixing = (torch.tensor(WALL_GOAL_PLAYER_RGB) - floor).inverse()[:, :2]
    return torch.einsum("bchw,ck->bkhw", pictures - floor[:, None, None], unmixing)


def view(sharp: Tensor, coarse: Tensor, at_xy: Tensor, last_step_xy: Tensor) -> Tensor:
    """The picture round the player and its last step, facing in each direction: [B, 4, F]."""

    def sample(image: Tensor, offsets_xy: Tensor) -> Tensor:
        places_xy = at_xy[:, None, None] + CELL_PX * offsets_xy @ TURNS
        return grid_sample(image, 2 * places_xy / sharp.shape[-1] - 1, padding_mode="border", align_corners=False)

    near_walls, (far_walls, goal) = sample(sharp, NEAR_XY)[:, 0], sample(coarse, FAR_XY).unbind(1)
    last_step = torch.einsum("bj,kij->bki", last_step_xy / CELL_PX, TURNS)
    return torch.cat([near_walls - 0.5, 0.3 * (far_walls - 0.5), 3 * goal, last_step], dim=-1)
