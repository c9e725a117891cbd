"""Colours as full-range YCbCr, and tables over that space."""

import torch
from torch import Tensor

from vrbench.kernels.evidence.plain import BIN_WIDTH, BINS, colour_bins
from vrbench.kernels.frames import BLACK, COLOUR_BITS, IS_YUV, FrameBatch

# Affine maps are [4, 4], on colours with a 1 appended.
RGB_TO_YCC = torch.tensor(
    [[0.299, 0.587, 0.114, 0], [-0.168736, -0.331264, 0.5, 128], [0.5, -0.418688, -0.081312, 128], [0, 0, 0, 1]]
)
# How far a colour may stray, in luma and in chroma: usually, and (with a little weight) when a video shades it.
NEAR, FAR, FAR_WEIGHT = (14.0, 8.0), (36.0, 22.0), 0.04


def planes_to_ycc(frames: FrameBatch) -> Tensor:
    """float32 [B, 4, 4] on the CPU: from each row's own planes to YCbCr."""
    black, *gains = frames.host_layout[:, BLACK:].float().unbind(1)
    luma, v_red, u_green, v_green, u_blue = (gain / 2**COLOUR_BITS for gain in gains)
    zero = torch.zeros_like(luma)
    linear = torch.stack([luma, zero, v_red, luma, u_green, v_green, luma, u_blue, zero], dim=1).view(-1, 3, 3)
    to_rgb = torch.eye(4).repeat(len(frames), 1, 1)
    to_rgb[:, :3] = torch.cat([linear, -linear @ torch.stack([black, zero + 128, zero + 128], dim=1)[..., None]], dim=2)
    return RGB_TO_YCC @ torch.where(frames.host_layout[:, IS_YUV, None, None].bool(), to_rgb, torch.eye(4))


def recolour(matrix: Tensor, images: Tensor) -> Tensor:
    """Apply affine maps [..., 3 or 4, 4] to images [..., 3, H, W]."""
    return (matrix[..., :3, :3] @ images.flatten(-2) + matrix[..., :3, 3:]).view_as(images)


def colour_shares(ycc: Tensor, weights: Tensor) -> Tensor:
    """For an image [3, H, W] and weights [N, H, W], the weighted share of pixels near each colour: [N, BINS³]."""
    counts = weights.new_zeros(len(weights), BINS**3).index_add_(1, colour_bins(ycc).flatten(), weights.flatten(1))
    counts = (counts / counts.sum(1, keepdim=True).clamp(min=1e-6)).view(-1, BINS, BINS, BINS)
    return (_spread(counts, *NEAR) + FAR_WEIGHT * _spread(counts, *FAR)).flatten(1)


def _spread(counts: Tensor, luma_sigma: float, chroma_sigma: float) -> Tensor:
    gaps = (torch.arange(BINS)[:, None] - torch.arange(BINS)) * BIN_WIDTH
    # The floor keeps products clear of denormal numbers, which are slow.
    luma, chroma = ((-0.5 * (gaps / sigma).square()).clamp(min=-18).exp() for sigma in (luma_sigma, chroma_sigma))
    return (luma @ (chroma @ counts @ chroma).flatten(2)).view_as(counts)
