"""Colours as full-range YCbCr, and tables over that space."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vrbench.kernels.evidence.plain import BIN_WIDTH, BINS
from vrbench.kernels.frame_format import BLACK, COLOUR_BITS, IS_YUV, Y_GAIN
from vrbench.kernels.pixels_cpu import Floats, Ints, cpu_kernel

# An affine map, on colours with a 1 appended.
RGB_TO_YCC = np.array([[0.299, 0.587, 0.114, 0], [-0.168736, -0.331264, 0.5, 128], [0.5, -0.418688, -0.081312, 128]])
# How far a colour may stray, in luma and in chroma: usually, and (with a little weight) when a video shades it.
NEAR, FAR, FAR_WEIGHT = (14.0, 8.0), (36.0, 22.0), 0.04


def planes_to_ycc(layout: Sequence[int]) -> NDArray[np.float32]:
    """[3, 4]: from the planes of a row of a FrameBatch's layout to YCbCr."""
    to_rgb = np.eye(4)
    if layout[IS_YUV]:
        luma, v_red, u_green, v_green, u_blue = (gain / 2**COLOUR_BITS for gain in layout[Y_GAIN:])
        to_rgb[:3, :3] = (luma, 0, v_red), (luma, u_green, v_green), (luma, u_blue, 0)
        to_rgb[:3, 3] = -to_rgb[:3, :3] @ (layout[BLACK], 128, 128)
    return (RGB_TO_YCC @ to_rgb).astype(np.float32)


def to_ycc(rgb: Tensor) -> Tensor:
    """[3, H, W] to float32 [3, H, W]."""
    planes = rgb if rgb.dtype == torch.uint8 else rgb.float()
    return torch.from_numpy(_mix(planes.contiguous().flatten(1).numpy(), RGB_TO_YCC.astype(np.float32))).view(rgb.shape)


@cpu_kernel
def _mix(rgb: Floats, matrix: Floats) -> Floats:
    mixed, red, green, blue = np.empty(rgb.shape, np.float32), rgb[0], rgb[1], rgb[2]
    for channel in range(3):
        out, (of_red, of_green, of_blue, offset) = mixed[channel], matrix[channel]
        for at in range(len(out)):
            out[at] = of_red * np.float32(red[at]) + of_green * np.float32(green[at])
            out[at] = out[at] + of_blue * np.float32(blue[at]) + offset
    return mixed


def colour_shares(bins: Tensor, weights: Tensor) -> Tensor:
    """For an image's `colour_bins` [H, W] and weights [N, H, W], the share of pixels near each colour: [N, BINS³]."""
    counts = torch.from_numpy(_count(bins.flatten().numpy(), weights.flatten(1).contiguous().numpy()))
    totals, cubes = counts.sum(1).clamp(min=1e-6).numpy(), counts.numpy().reshape(-1, BINS, BINS, BINS)
    # Most lumas don't occur. Each cube's shares replace its counts.
    for cube, total, occurs in zip(cubes, totals, (cubes != 0).any((2, 3)), strict=True):
        if occurs.any():
            shares = cube[occurs] / total
            far = _spread(shares, occurs, *FAR)
            far *= FAR_WEIGHT
            np.add(_spread(shares, occurs, *NEAR), far, out=cube.reshape(BINS, -1))
    return counts


@cpu_kernel
def _count(bins: Ints, weights: Floats) -> Floats:
    counts = np.zeros((len(weights), BINS**3), np.float32)
    for row in range(len(weights)):
        # Neighbours mostly share a bin, whose sum then stays in a register.
        current, total = 0, np.float32(0)
        for pixel in range(len(bins)):
            if weights[row, pixel] != 0:
                if bins[pixel] != current:
                    counts[row, current] = total
                    current = bins[pixel]
                    total = counts[row, current]
                total += weights[row, pixel]
        counts[row, current] = total
    return counts


def _spread(shares: Floats, lumas: NDArray[np.bool_], luma_sigma: float, chroma_sigma: float) -> Floats:
    """From the planes of these lumas to all: [BINS, BINS²]."""
    # NumPy's products are never rounded by a trainer's settings, as torch's are.
    by_chroma = _bell(chroma_sigma) @ shares @ _bell(chroma_sigma)
    return _bell(luma_sigma).compress(lumas, axis=1) @ by_chroma.reshape(len(shares), -1)


@cache
def _bell(sigma: float) -> Floats:
    gaps = (torch.arange(BINS)[:, None] - torch.arange(BINS)) * BIN_WIDTH
    # The floor keeps products clear of denormal numbers, which are slow.
    return (-0.5 * (gaps / sigma).square()).clamp(min=-18).exp().numpy()
