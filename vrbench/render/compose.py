"""Lay moving sprites over a still background, for many frames at once."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import pad

from vrbench.render.tiles import over

# A centre that is a whole pixel but for rounding must not fall to the pixel before.
_ROUNDING_PX = 1e-6


@dataclass(frozen=True, eq=False)
class Scene:
    """`background` is uint8 [3, H, W]. `sprites` are uint8 RGBA [4, h, w]: the player's, then the boxes'."""

    background: Tensor
    sprites: tuple[Tensor, ...]

    def to(self, device: torch.device | str) -> Scene:
        return Scene(self.background.to(device), tuple(sprite.to(device) for sprite in self.sprites))

    @property
    def layers(self) -> tuple[int, ...]:
        """The sprites' indices, the lowest first."""
        return *range(1, len(self.sprites)), 0

    @property
    def size_xy(self) -> tuple[int, int]:
        return self.background.shape[2], self.background.shape[1]

    @property
    def sprite_sizes_xy(self) -> NDArray[np.int64]:
        return np.array([(sprite.shape[2], sprite.shape[1]) for sprite in self.sprites], dtype=np.int64)

    def corners(self, centres_xy: NDArray[np.float64]) -> NDArray[np.int64]:
        """Centres in the scene's pixels [T, sprites, 2] -> top left corners."""
        return np.floor(centres_xy - self.sprite_sizes_xy / 2 + _ROUNDING_PX).astype(np.int64)


def compose(scene: Scene, corners_xy: Tensor | NDArray[np.int64]) -> Tensor:
    """Sprites' top left corners, int64 [T, sprites, 2] -> uint8 [T, 3, H, W] on the scene's device."""
    corners_xy = torch.as_tensor(corners_xy).cpu().numpy()
    frames = scene.background.expand(len(corners_xy), -1, -1, -1).clone(memory_format=torch.contiguous_format)
    times = torch.arange(len(frames), device=frames.device)
    for mover in range(len(scene.sprites)):
        origins_xy, pixels, which = patches(scene, corners_xy, mover)
        x, y = torch.from_numpy(origins_xy).to(frames.device).T
        _windows(frames, *pixels.shape[2:])[times, :, y, x] = pixels[torch.from_numpy(which).to(frames.device)]
    return frames


def patches(
    scene: Scene, corners_xy: NDArray[np.int64], mover: int, align_px: int = 1
) -> tuple[NDArray[np.int64], Tensor, NDArray[np.intp]]:
    """The finished picture round one mover, on a grid of `align_px`, which divides the scene's size.

    Returns each frame's top left corner [T, 2], the distinct patches uint8 [N, 3, h, w], and each frame's index [T].
    """
    sizes_xy = scene.sprite_sizes_xy
    patch_xy = np.minimum((sizes_xy[mover] + 2 * (align_px - 1)) // align_px * align_px, scene.size_xy)
    origins_xy = np.clip(corners_xy[:, mover] // align_px * align_px, 0, scene.size_xy - patch_xy)
    offsets_xy = corners_xy - origins_xy[:, None]
    touches = ((offsets_xy > -sizes_xy) & (offsets_xy < patch_xy)).all(2)
    # A box stands still for most of a video, so a patch is drawn only where it differs from the frame before's.
    views = np.concatenate([origins_xy[:, None], np.where(touches[..., None], offsets_xy, patch_xy)], axis=1)
    changed = np.concatenate([[True], (views[1:] != views[:-1]).any((1, 2))])
    width, height = patch_xy.tolist()
    pixels = _crops(scene.background, origins_xy[changed], width, height)
    for layer in scene.layers:
        shown = touches[changed, layer]
        if shown.any():
            padded = pad(scene.sprites[layer], (width, width, height, height))
            rgba = _crops(padded, patch_xy - offsets_xy[changed, layer][shown], width, height)
            rows = slice(None) if shown.all() else torch.from_numpy(shown.nonzero()[0]).to(pixels.device)
            pixels[rows] = over(pixels[rows], rgba)
    return origins_xy, pixels, changed.cumsum() - 1


def _windows(image: Tensor, height: int, width: int) -> Tensor:
    """[..., H, W] as a view [..., top, left, height, width]."""
    return image.unfold(-2, height, 1).unfold(-2, width, 1)


def _crops(image: Tensor, corners_xy: NDArray[np.int64], width: int, height: int) -> Tensor:
    """[C, H, W] -> [N, C, height, width]."""
    x, y = corners_xy.T
    windows = _windows(image, height, width).permute(1, 2, 0, 3, 4)
    if image.device.type == "cpu":  # NumPy copies whole rows, where torch looks up each pixel.
        return torch.from_numpy(np.ascontiguousarray(windows.numpy()[y, x]))
    return windows[y.tolist(), x.tolist()]
