"""Lay moving sprites over a still background, for many frames at once."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True, eq=False)
class Scene:
    """`background` is uint8 [3, H, W]. `sprites` are uint8 RGBA [4, h, w] of any size, the lowest layer first."""

    background: Tensor
    sprites: tuple[Tensor, ...]

    def to(self, device: torch.device | str) -> Scene:
        return Scene(self.background.to(device), tuple(sprite.to(device) for sprite in self.sprites))


def compose(scene: Scene, corners_xy: Tensor) -> Tensor:
    """Sprites' top left corners, int64 [T, sprites, 2] -> uint8 [T, 3, H, W] on the scene's device."""
    _, height, width = scene.background.shape
    count, device = len(corners_xy), scene.background.device
    # Pixels off the edge all go to one spare element, so clipping needs no data-dependent shape.
    spare = count * 3 * height * width
    pixels = torch.empty(spare + 1, dtype=torch.uint8, device=device)
    frames = pixels[:spare].view(count, 3, height, width).copy_(scene.background)
    planes = torch.arange(count * 3, device=device).view(count, 3, 1, 1)
    for sprite, corner_xy in zip(scene.sprites, corners_xy.to(device).unbind(1), strict=True):
        x = corner_xy[:, 0, None, None, None] + torch.arange(sprite.shape[2], device=device)
        y = corner_xy[:, 1, None, None, None] + torch.arange(sprite.shape[1], device=device)[:, None]
        inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
        index = torch.where(inside, (planes * height + y) * width + x, spare)
        colour, alpha = sprite[:3].int(), sprite[3].int()
        pixels[index] = ((colour * alpha + pixels[index] * (255 - alpha) + 127) // 255).to(torch.uint8)
    return frames
