"""The strongest blobs in the evidence maps.

A map's response is its blur at the scale of the thing sought, less a wider blur, so that a trail or a large patch of
the same colour counts for less than the thing. The highest response is taken and its surroundings hidden, K times.
"""

from torch import Tensor


def find_peaks(maps: Tensor, width_xy: Tensor, count: int) -> Tensor:
    """For maps [B, T, 5, S, S] of things `width_xy` [B, 5, 2] samples wide, float32 [B, T, 5, count, 4].

    Each peak is x and y in samples, strength, and roundness (1 on a disc, 0 on a ridge or a slope), or all 0 if none.
    """
    if maps.device.type == "cuda":
        from vrbench.kernels.peaks.triton import find_peaks as find
    else:
        from vrbench.kernels.peaks.cpu import find_peaks as find
    return find(maps.contiguous(), width_xy.contiguous(), count)
