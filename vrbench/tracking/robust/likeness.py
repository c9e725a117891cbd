"""How closely a sighting looks like the sprite of the level's picture, laid over the scene at that place."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import grid_sample, max_pool2d

from vrbench.levels.level import Level
from vrbench.tracking.robust.colours import recolour

SIDE = 12
# A patch covers this many of the mover's boxes.
SPAN = 1.2
POOL = 2
FAINT_CONTRAST = 4.0


class Patches(NamedTuple):
    """Of the player and a box, SIDE×SIDE samples each.

    colours: [B, 2, 3, P], times opacity. opacity, weight: [B, 2, 1, P]. span_xy: [B, 2, 2], in level sizes.
    added: [B, 2, 3, P], the picture less the scene. scene: [B, 3, G, G].
    """

    colours: Tensor
    opacity: Tensor
    weight: Tensor
    added: Tensor
    span_xy: Tensor
    scene: Tensor

    @classmethod
    def cut(cls, level: Level, view: Tensor, scene: Tensor, opacity: Tensor) -> "Patches":
        """From the picture and the scene [3, G, G], and the two opacities [2, G, G]."""
        boxes = level.player.bbox, (*level.boxes, level.player)[0].bbox
        size_xy = torch.tensor([level.width, level.height])
        span_xy = SPAN * torch.tensor([box[2:] for box in boxes]) / size_xy
        centre_xy = torch.tensor([box.centre_xy for box in boxes]) / size_xy
        layers = _cut(torch.cat([view, scene, opacity])[None], centre_xy[None], span_xy[None])[0]
        own = torch.stack([layers[0, 6:7], layers[1, 7:8]])
        added = layers[:, :3] - layers[:, 3:6]
        colours = layers[:, :3] - (1 - own) * layers[:, 3:6]
        weight = max_pool2d(own.view(2, 1, SIDE, SIDE), 3, 1, 1).flatten(2)
        return cls(colours[None], own[None], weight[None], added[None], span_xy[None], scene[None])


def _cut(images: Tensor, centre_xy: Tensor, span_xy: Tensor) -> Tensor:
    """Patches of images [N, C, G, G] round centres [N, K, 2]: [N, K, C, P]."""
    steps = (torch.arange(SIDE, device=images.device) + 0.5) / SIDE - 0.5
    square_xy = torch.stack([steps.repeat(SIDE), steps.repeat_interleave(SIDE)], dim=1)
    grid = 2 * (centre_xy[:, :, None] + square_xy * span_xy[:, :, None]) - 1
    return grid_sample(images, grid, padding_mode="border", align_corners=False).transpose(1, 2)


def unlikeness(planes: Tensor, to_ycc: Tensor, centre_xy: Tensor, patches: Patches) -> Tensor:
    """For views [B, T, 3, G, G] and sightings [B, T, 2, K, 2]: [B, T, 2, K], 0 if alike, near 1 if it is absent."""
    rows, length, movers, count, _ = centre_xy.shape
    span_xy = patches.span_xy[:, None, :, None].expand_as(centre_xy)
    seen = _cut(planes.flatten(0, 1), *(part.reshape(rows * length, -1, 2) for part in (centre_xy, span_xy)))
    seen = recolour(to_ycc[:, :, None, None], seen.reshape(rows, length, movers, count, 3, SIDE, SIDE)).flatten(-2)
    behind = _cut(patches.scene, centre_xy.flatten(1, 3), span_xy.flatten(1, 3)).reshape(seen.shape)
    colours, opacity, weight, added_at_start = (part[:, None, :, None] for part in patches[:4])
    added = colours - opacity * behind
    # Coarse sums forgive blur and a fraction of a pixel, which are no change of looks.
    steps = torch.arange(SIDE, device=planes.device)
    pool = (1 - (steps[:, None] + 0.5 - steps[POOL::POOL]).abs() / (POOL + 0.5)).clamp(min=0)
    pool = torch.kron(pool, pool) / pool.sum(0)[0] ** 2
    parts = seen - behind - added, added, added_at_start
    error, contrast, contrast_at_start = (((weight * part) @ pool).square().mean((-2, -1)) for part in parts)
    # Over ground of its own colour a sprite adds little, and the flaws of its outline would count for too much.
    return error / (torch.maximum(contrast, contrast_at_start) + FAINT_CONTRAST**2)
