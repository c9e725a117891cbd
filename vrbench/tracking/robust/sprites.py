"""Telling the sprites from the scene in a level's picture, with no skin at hand."""

from itertools import product

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import max_pool2d

from vrbench.kernels.evidence.plain import change, colour_bins
from vrbench.levels.level import Box, Level
from vrbench.tracking.robust.colours import colour_shares
from vrbench.tracking.robust.thin_walls import walled_edges

MAX_FLOOR_TILES = 31


def region(box: Box, margin: int = 0) -> tuple[slice, slice]:
    """Rows and columns."""
    left, top = max(box.x - margin, 0), max(box.y - margin, 0)
    return slice(top, box.y + box.height + margin), slice(left, box.x + box.width + margin)


def lift_sprites(picture: Tensor, level: Level, walkable: Tensor, goal_zone: Tensor) -> tuple[Tensor, Tensor]:
    """Split a YCbCr picture [3, H, W] into the scene with no movers, and each mover's opacity [movers, H, W]."""
    movers = [level.player.bbox, *(box.bbox for box in level.boxes)]
    scene, opacity = picture.clone(), picture.new_zeros(len(movers), *picture.shape[1:])
    plain, target = (_bare_tile(picture, level, kind) for kind in (walkable & ~goal_zone, walkable & goal_zone))
    thin = plain is not None and walled_edges(level, np.packbits(walkable.numpy(), axis=1)) is not None
    for index, box in enumerate(movers):
        rows, columns = region(box)
        floor = target if target is not None and goal_zone[rows, columns].all() else plain
        if floor is not None and floor.shape == picture[:, rows, columns].shape:
            floor = _among_thin_walls(picture, level, walkable, box, floor) if thin else floor
            scene[:, rows, columns] = floor
            opacity[index, rows, columns] = change((picture[:, rows, columns] - floor) / 2)
        else:
            rows, columns = region(box, box.width // 2)
            opacity[index, rows, columns], scene[:, rows, columns] = _lift_icon(
                picture[:, rows, columns], walkable[rows, columns], box, columns.start, rows.start
            )
    return scene, opacity


def _bare_tile(picture: Tensor, level: Level, kind: Tensor) -> Tensor | None:
    """On a grid, the median of the empty cells of a kind, bool [H, W], shows what lies under a sprite."""
    cell = level.cell_size
    if level.grid is None or (level.grid.shape[0] * cell, level.grid.shape[1] * cell) != kind.shape:
        return None
    return _median_tile(picture, level, kind[cell // 2 :: cell, cell // 2 :: cell])


def _among_thin_walls(picture: Tensor, level: Level, walkable: Tensor, box: Box, floor: Tensor) -> Tensor:
    """The bare tile of a mover's cell. Each side and corner comes from the cells that have the same walls there."""
    cell, own, floor = level.cell_size, picture[(slice(None), *region(box))], floor.clone()
    grounds = walkable.unfold(0, cell, cell).unfold(1, cell, cell)
    rim = max(cell // 4, 1)
    middle = slice(rim, cell - rim)
    for rows, columns in product((slice(rim), middle, slice(cell - rim, cell)), repeat=2):
        alike = (grounds[..., rows, columns] == walkable[region(box)][rows, columns]).flatten(2).all(2)
        alike[level.goal.bbox.y // cell, level.goal.bbox.x // cell] = False
        if (tile := _median_tile(picture, level, alike)) is not None:
            floor[:, rows, columns] = tile[:, rows, columns]
        elif (rows, columns) != (middle, middle):
            floor[:, rows, columns] = own[:, rows, columns].where(
                ~walkable[region(box)][rows, columns], floor[:, rows, columns]
            )
    # No two cells' walls lie quite alike, so what differs along the rim in a mere line is no part of the sprite.
    side, same = cell // 16 * 2 + 1, change((own - floor) / 2)[None] < 0.5
    solid = 1 - max_pool2d(same.float(), side, 1, side // 2)
    sprite = max_pool2d(solid, side + 2, 1, side // 2 + 1)[0] > 0
    sprite[middle, middle] = True
    return floor.where(sprite, own)


def _median_tile(picture: Tensor, level: Level, cells: Tensor) -> Tensor | None:
    """Of those among these cells, bool [rows, columns], that hold no mover."""
    cell, empty = level.cell_size, cells.numpy().copy()
    for entity in (level.player, *level.boxes):
        empty[entity.bbox.y // cell, entity.bbox.x // cell] = False
    rows, columns = np.argwhere(empty)[:: max(int(empty.sum()) // MAX_FLOOR_TILES, 1)].T
    if not len(rows):
        return None
    tiles = picture.numpy().reshape(3, -1, cell, empty.shape[1], cell)[:, rows, :, columns]
    if (tiles == tiles[0]).all():
        return torch.from_numpy(tiles[0])
    by_pixel = np.ascontiguousarray(np.moveaxis(tiles, 0, -1))
    return torch.from_numpy(np.sort(by_pixel)[..., (len(rows) - 1) // 2])  # Far quicker than torch's median.


def _lift_icon(patch: Tensor, walkable: Tensor, box: Box, left: int, top: int) -> tuple[Tensor, Tensor]:
    """Off a grid, the sprite has colours that its surroundings lack, and the scene is painted in from those."""
    x = (torch.arange(patch.shape[2]) + left + 0.5 - box.centre_xy[0]) / box.width
    y = (torch.arange(patch.shape[1]) + top + 0.5 - box.centre_xy[1]) / box.height
    radius = (x.square() + y[:, None].square()).sqrt()
    bins = colour_bins(patch)
    inner, outer = colour_shares(bins, torch.stack([radius < 0.45, radius > 0.58]).float())[:, bins]
    opacity = ((inner / (inner + 2 * outer + 1e-3) - 0.35) / 0.3).clamp(0, 1) * (radius < 0.55)
    hole = (max_pool2d(opacity[None], 5, 1, 2)[0] > 0.3) | (radius < 0.45)
    # Ground is painted in from ground alone, or the dark beside a road would leave a stain that looks like a sprite.
    ground = (max_pool2d((~walkable)[None].float(), 3, 1, 1)[0] == 0) & ~hole
    from_ground, from_all = _paint_in(patch, ~ground), _paint_in(patch, hole)
    scene = torch.where(hole & walkable & ground.any(), from_ground, from_all).where(hole, patch)
    return torch.maximum(opacity, change((patch - scene) / 4) * (radius < 0.45)), scene


def _paint_in(patch: Tensor, hole: Tensor) -> Tensor:
    """Fill each pixel of the hole with the mean of the rest, weighted steeply by nearness."""
    known = torch.cat([patch, torch.ones_like(patch[:1])]).double() * ~hole
    gaps = (torch.arange(side)[:, None] - torch.arange(side) for side in patch.shape[1:])
    down, across = ((-16 * gap.abs().double() / len(gap)).exp() for gap in gaps)
    spread = down @ known @ across
    return (spread[:3] / spread[3].clamp(min=1e-30)).float()
