"""Shrinking a level's planes by area, in OpenCV's order of operations. Pictures repeat rows, and that is used."""

import math
from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np
import torch
from torch import Tensor

from vrbench.kernels.pixels_cpu import Floats, Ints, cpu_kernel

# A source pixel that a sample covers less of than this is left out.
_SLIVER = 1e-3


def shrink(planes: Sequence[Tensor] | Tensor, size: int) -> Tensor:
    """float32 planes [H, W] to [N, size, size], by area as the frames are."""
    height, width = planes[0].shape
    shrunk = np.empty((len(planes), size, size), np.float32)
    # OpenCV has other arithmetic for these, which is quick.
    is_special = min(height, width) < size or height % size == width % size == 0
    for plane, out in zip(planes, shrunk, strict=True):
        if is_special:
            cv2.resize(plane.numpy(), (size, size), out, interpolation=cv2.INTER_AREA)
        else:
            _shrink(np.ascontiguousarray(plane.numpy()), *_taps(width, size), *_taps(height, size), out)
    return torch.from_numpy(shrunk)


@lru_cache(maxsize=64)
def _taps(length: int, size: int) -> tuple[Ints, Floats]:
    """Each sample's source pixels and their weights, [taps, size]. Spare taps weigh nothing."""
    scale = 1 / (size / length)
    start = np.arange(size) * scale
    pixels = start.astype(np.int64) + np.arange(math.ceil(scale) + 1)[:, None]
    covered = np.minimum(pixels + 1, start + scale) - np.maximum(pixels, start)
    weights = np.where((covered > _SLIVER) & (pixels < length), covered, 0) / np.minimum(scale, length - start)
    return pixels.clip(max=length - 1).astype(np.uint32), weights.astype(np.float32)


@cpu_kernel
def _shrink(plane: Floats, columns: Ints, across: Floats, rows: Ints, down: Floats, out: Floats) -> None:
    size = len(out)
    narrowed, done = np.empty(size, np.float32), -1
    for y in range(size):
        total = out[y]
        total[:] = 0
        for tap in range(len(rows)):
            if down[tap, y] == 0:
                continue
            row, differs = plane[rows[tap, y]], done < 0
            if done >= 0 and done != rows[tap, y]:
                before = plane[done]
                for x in range(len(row)):
                    differs |= row[x] != before[x]
            done = rows[tap, y]
            if differs:
                narrowed[:] = 0
                for step in range(len(columns)):
                    sources, weights = columns[step], across[step]
                    for x in range(size):
                        narrowed[x] += row[sources[x]] * weights[x]
            weight = down[tap, y]
            for x in range(size):
                total[x] += weight * narrowed[x]
