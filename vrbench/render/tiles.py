"""A skin's images as tiles of a given size, and laying one on a canvas."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor


class _Same:
    """A cache key for one image object. It holds the image, so that its id isn't given to another."""

    def __init__(self, image: Image.Image) -> None:
        self.image = image

    def __hash__(self) -> int:
        return id(self.image)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.image is self.image


def fit_image(image: Image.Image, width: int, height: int, share: float = 1) -> Tensor:
    """uint8 RGBA [4, height, width]: centred in a square, `share` of its side, which is then stretched."""
    return _fitted(_Same(image), max(width, 1), max(height, 1), share).clone()


@lru_cache(maxsize=256)
def _fitted(key: _Same, width: int, height: int, share: float) -> Tensor:
    longer = max(key.image.size)
    # Rounded down, as in the published pictures.
    room_x, room_y = (side - 2 * round(side * (1 - share) / 2) for side in (width, height))
    size_xy = max(room_x * key.image.width // longer, 1), max(room_y * key.image.height // longer, 1)
    tile = Image.new("RGBA", (width, height))
    corner_xy = (width - size_xy[0]) // 2, (height - size_xy[1]) // 2
    tile.paste(key.image.convert("RGBA").resize(size_xy, Image.Resampling.LANCZOS), corner_xy)
    return torch.from_numpy(np.array(tile)).permute(2, 0, 1).contiguous()


def layered(
    rgb: tuple[int, int, int], images: Sequence[Image.Image], width: int, height: int, share: float
) -> NDArray[np.uint8]:
    """Read-only [3, height, width]: the images over a colour. All but the lowest are `share` of the side."""
    return _layered(tuple(rgb), tuple(map(_Same, images)), width, height, share)


@lru_cache(maxsize=256)
def _layered(rgb: tuple[int, ...], keys: tuple[_Same, ...], width: int, height: int, share: float) -> NDArray[np.uint8]:
    canvas = torch.tensor(rgb, dtype=torch.uint8)[:, None, None].repeat(1, height, width)
    for layer, key in enumerate(keys):
        blend(canvas, fit_image(key.image, width, height, share if layer else 1), 0, 0)
    tile = canvas.numpy()
    tile.setflags(write=False)
    return tile


def over(under: Tensor, rgba: Tensor) -> Tensor:
    """uint8 [..., 4, h, w] over uint8 [..., 3, h, w], rounded to the nearest, in integers."""
    alpha = rgba[..., 3:, :, :].int()
    mixed = under.int().mul_(255 - alpha).add_(rgba[..., :3, :, :].int().mul_(alpha)).add_(128)
    # An exact division by 255, in operations that the CPU vectorises.
    return mixed.add_(mixed >> 8).bitwise_right_shift_(8).to(torch.uint8)


def blend(canvas: Tensor, rgba: Tensor, x: int, y: int) -> None:
    """Lay uint8 [4, h, w] on uint8 [..., 3, H, W] in place, with its top left corner at x, y. It is clipped."""
    left, right = max(x, 0), min(x + rgba.shape[2], canvas.shape[-1])
    top, bottom = max(y, 0), min(y + rgba.shape[1], canvas.shape[-2])
    if left < right and top < bottom:
        covered = canvas[..., top:bottom, left:right]
        covered.copy_(over(covered, rgba[:, top - y : bottom - y, left - x : right - x].to(canvas.device)))
