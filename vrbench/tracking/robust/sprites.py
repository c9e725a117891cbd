"""Telling the sprites from the scene in a level's picture, with no skin at hand."""

import cv2
import numpy as np
import torch
from torch import Tensor

from vrbench.kernels.evidence.plain import change, colour_bins
from vrbench.levels.level import Box, Level
from vrbench.tracking.robust.colours import colour_shares

MAX_FLOOR_TILES = 31


def region(box: Box, margin: int = 0) -> tuple[slice, slice]:
    """Rows and columns."""
    left, top = max(box.x - margin, 0), max(box.y - margin, 0)
    return slice(top, box.y + box.height + margin), slice(left, box.x + box.width + margin)


def lift_sprites(picture: Tensor, level: Level, walkable: Tensor) -> tuple[Tensor, Tensor]:
    """Split a YCbCr picture [3, H, W] into the scene with no movers, and each mover's opacity [movers, H, W]."""
    movers = [level.player.bbox, *(box.bbox for box in level.boxes)]
    scene, opacity = picture.clone(), picture.new_zeros(len(movers), *picture.shape[1:])
    floor = _floor_tile(picture, level, walkable)
    for index, box in enumerate(movers):
        rows, columns = region(box)
        if floor is not None and floor.shape == picture[:, rows, columns].shape:
            scene[:, rows, columns] = floor
            opacity[index, rows, columns] = change((picture[:, rows, columns] - floor) / 2)
        else:
            rows, columns = region(box, box.width // 2)
            opacity[index, rows, columns], scene[:, rows, columns] = _lift_icon(
                picture[:, rows, columns], box, columns.start, rows.start
            )
    return scene, opacity


def _floor_tile(picture: Tensor, level: Level, walkable: Tensor) -> Tensor | None:
    """On a grid, the median of the empty cells shows what lies under a sprite."""
    cell = level.cell_size
    if level.grid is None or (level.grid.shape[0] * cell, level.grid.shape[1] * cell) != walkable.shape:
        return None
    empty = walkable[cell // 2 :: cell, cell // 2 :: cell].clone()
    for entity in (level.player, level.goal, *level.boxes):
        empty[entity.bbox.y // cell, entity.bbox.x // cell] = False
    rows, columns = empty.nonzero()[:: max(int(empty.sum()) // MAX_FLOOR_TILES, 1)].unbind(1)
    return picture.unfold(1, cell, cell).unfold(2, cell, cell)[:, rows, columns].median(1).values if len(rows) else None


def _lift_icon(patch: Tensor, box: Box, left: int, top: int) -> tuple[Tensor, Tensor]:
    """Off a grid, the sprite is what has colours that its surroundings lack, and the scene is painted in from them."""
    x = (torch.arange(patch.shape[2]) + left + 0.5 - box.centre_xy[0]) / box.width
    y = (torch.arange(patch.shape[1]) + top + 0.5 - box.centre_xy[1]) / box.height
    radius = (x.square() + y[:, None].square()).sqrt()
    inner, outer = colour_shares(patch, torch.stack([radius < 0.45, radius > 0.58]).float())[:, colour_bins(patch)]
    opacity = ((inner / (inner + 2 * outer + 1e-3) - 0.35) / 0.3).clamp(0, 1) * (radius < 0.55)
    hole = cv2.dilate((opacity > 0.3).numpy().astype(np.uint8), np.ones((5, 5), np.uint8))
    pixels = np.ascontiguousarray(patch.round().clamp(0, 255).byte().permute(1, 2, 0).numpy())
    return opacity, torch.from_numpy(cv2.inpaint(pixels, hole, 2, cv2.INPAINT_TELEA)).permute(2, 0, 1).float()
