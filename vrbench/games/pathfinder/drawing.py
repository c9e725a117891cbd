"""Draw roads from each pixel's distance to their curves."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate

from vrbench.games.game import Points
from vrbench.games.pathfinder.roads import Road, curve, top_speed
from vrbench.render.compose import Scene
from vrbench.render.skin import Skin
from vrbench.render.tiles import blend, fit_image

_PIECE_PX = 12
_PIXELS_PER_BATCH = 2**20
_ICON_WIDTHS = 0.8
# Published roads are this much wider than stated. Narrow roads get less, so that they stay apart.
_EXTRA_WIDTH_PX, _MAX_EXTRA_WIDTHS = 2.3, 0.065


def _pieces(roads: Sequence[Road]) -> Tensor:
    """The roads cut into straight pieces of at most _PIECE_PX: float32 [pieces, 2 ends, 2]."""
    pieces = []
    for road in roads:
        line = curve(road, int(top_speed(road) // _PIECE_PX) + 1)
        pieces.append(np.stack([line[:-1], line[1:]], 1))
    return torch.from_numpy(np.concatenate(pieces)).float()


def road_cover(roads: Sequence[Road], road_px: float, level_xy: tuple[int, int], size_xy: tuple[int, int]) -> Tensor:
    """The share of each pixel that is road, with the level stretched to `size_xy`: float32 [H, W]."""
    size = torch.tensor(size_xy)
    scale = size / torch.tensor(level_xy)
    sharpness = math.sqrt(scale.prod())
    # A piece can only touch a small window around itself, so the rest of the image is never visited.
    window = ((_PIECE_PX + road_px + 1 / sharpness) * scale + 2).ceil().long().minimum(size)
    cover = torch.zeros(size_xy[0] * size_xy[1])
    for pieces in _pieces(roads).split(max(1, _PIXELS_PER_BATCH // int(window.prod()))):
        corner = (pieces.mean(1) * scale - window / 2).round().long().clamp(min=0).minimum(size - window)
        col = corner[:, 0, None, None] + torch.arange(int(window[0]))
        row = corner[:, 1, None, None] + torch.arange(int(window[1]))[:, None]
        from_x, from_y = pieces[:, 0].T[..., None, None]
        way_x, way_y = (pieces[:, 1] - pieces[:, 0]).T[..., None, None]
        x, y = (col + 0.5) / scale[0] - from_x, (row + 0.5) / scale[1] - from_y
        along = ((x * way_x + y * way_y) / (way_x**2 + way_y**2).clamp(min=1e-12)).clamp(0, 1)
        distance = torch.hypot(x - along * way_x, y - along * way_y)
        share = ((road_px / 2 - distance) * sharpness + 0.5).clamp(0, 1)
        cover.scatter_reduce_(0, (row * size_xy[0] + col).flatten(), share.flatten(), "amax")
    return cover.view(size_xy[1], size_xy[0])


def draw_scene(
    roads: Sequence[Road],
    road_px: int,
    goal_xy: Points,
    skin: Skin,
    level_xy: tuple[int, int],
    size_xy: tuple[int, int],
) -> Scene:
    tile = torch.from_numpy(np.array(skin.images["road"].convert("RGB"))).permute(2, 0, 1)
    width, height = level_xy
    texture = tile.repeat(1, math.ceil(height / tile.shape[1]), math.ceil(width / tile.shape[2]))[:, :height, :width]
    if size_xy != level_xy:
        texture = interpolate(texture[None], size_xy[::-1], mode="bilinear", antialias=True)[0]
    drawn_px = road_px + min(_EXTRA_WIDTH_PX, _MAX_EXTRA_WIDTHS * road_px)
    background = (texture * road_cover(roads, drawn_px, level_xy, size_xy)).round().to(torch.uint8).contiguous()
    scale = np.divide(size_xy, level_xy)
    icon_xy = np.maximum(1, np.rint(int(_ICON_WIDTHS * road_px) * scale)).astype(int)
    corner_xy = np.floor(goal_xy * scale - icon_xy / 2).astype(int)
    blend(background, fit_image(skin.images["end"], *icon_xy.tolist()), *corner_xy.tolist())
    return Scene(background, (fit_image(skin.images["start"], *icon_xy.tolist()),))
