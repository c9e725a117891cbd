"""A scene's frames as the encoder takes them. Only the patches round the sprites are drawn and converted anew."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vrbench.render.compose import Scene, patches

# BT.601 in limited range, as multiples of 2**-16: red, green and blue to Y, U and V.
_WEIGHTS = ((16829, 33039, 6416), (-9714, -19070, 28784), (28784, -24103, -4681))
# Patch pixels drawn at once: what a CPU's cache holds, and enough to be worth a GPU's launches.
_CPU_BATCH_PX, _GPU_BATCH_PX = 2**17, 2**23


def to_yuv(rgb: Tensor) -> tuple[Tensor, Tensor]:
    """uint8 [..., 3, H, W] of even size -> luma [..., H, W] and chroma [..., 2, H / 2, W / 2], in integers."""
    wide = rgb.short()
    rows = wide[..., ::2, :] + wide[..., 1::2, :]
    sums = (rows[..., ::2] + rows[..., 1::2]).int()
    chroma = [_weigh(sums, weights, 128, 18) for weights in _WEIGHTS[1:]]
    return _weigh(wide.int(), _WEIGHTS[0], 16, 16), torch.stack(chroma, dim=-3)


def _weigh(rgb: Tensor, weights: tuple[int, int, int], offset: int, bits: int) -> Tensor:
    red, green, blue = rgb.unbind(-3)
    total = (red * weights[0]).add_(green, alpha=weights[1]).add_(blue, alpha=weights[2])
    return total.add_((2 * offset + 1) << bits - 1).bitwise_right_shift_(bits).to(torch.uint8)


def i420_frames(scene: Scene, corners_xy: NDArray[np.int64]) -> Iterator[NDArray[np.uint8]]:
    """Each frame as uint8 [H * 3 / 2, W], in one buffer that the next overwrites. An odd edge is repeated."""
    scene = Scene(_even(scene.background), scene.sprites)
    width, height = scene.size_xy
    still_luma, still_chroma = (plane.cpu().numpy() for plane in to_yuv(scene.background))
    frame = np.concatenate([still_luma, still_chroma.reshape(-1, width)])
    luma, chroma = frame[:height], frame[height:].reshape(still_chroma.shape)
    batch_px = _CPU_BATCH_PX if scene.background.device.type == "cpu" else _GPU_BATCH_PX
    batch = max(batch_px // int(scene.sprite_sizes_xy.prod(1).max()), 1)
    for first in range(0, len(corners_xy), batch):
        movers = [_yuv_patches(scene, corners_xy[first : first + batch], mover) for mover in range(len(scene.sprites))]
        for drawn in zip(*movers, strict=True):
            for in_luma, in_chroma, patch_luma, patch_chroma in drawn:
                luma[in_luma], chroma[in_chroma] = patch_luma, patch_chroma
            yield frame
            for in_luma, in_chroma, _, _ in drawn:
                luma[in_luma], chroma[in_chroma] = still_luma[in_luma], still_chroma[in_chroma]


_Region = tuple[slice, ...]


def _yuv_patches(
    scene: Scene, corners_xy: NDArray[np.int64], mover: int
) -> Iterator[tuple[_Region, _Region, NDArray[np.uint8], NDArray[np.uint8]]]:
    origins_xy, rgb, which = patches(scene, corners_xy, mover, align_px=2)
    luma, chroma = (plane.cpu().numpy() for plane in to_yuv(rgb))
    height, width = luma.shape[1:]
    for (x, y), index in zip(origins_xy.tolist(), which.tolist(), strict=True):
        in_chroma = np.s_[:, y // 2 : (y + height) // 2, x // 2 : (x + width) // 2]
        yield np.s_[y : y + height, x : x + width], in_chroma, luma[index], chroma[index]


def _even(image: Tensor) -> Tensor:
    for axis in (1, 2):
        if image.shape[axis] % 2:
            image = torch.cat([image, image.narrow(axis, -1, 1)], axis)
    return image
