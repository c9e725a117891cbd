"""Area resampling on CUDA: one launch for all rows, frames and planes. Planes of one size share their weights."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from vrbench.kernels.frames import FrameBatch
from vrbench.kernels.pixels_triton import (
    COUNT,
    FRAME_BYTES,
    HEIGHT,
    IS_YUV,
    LAYOUT_COLUMNS,
    OFFSET,
    WIDTH,
    layout_field,
)

SAMPLES, WARPS = 512, 8


def resample(frames: FrameBatch, windows_xywh: Tensor, size: int) -> Tensor:
    out = torch.empty(len(frames), frames.length, 3, size, size, dtype=torch.float32, device=frames.device)
    programs = len(frames) * frames.length * triton.cdiv(size * size, SAMPLES)
    resample_kernel[(programs,)](
        frames.data, frames.layout, windows_xywh, out, frames.length, size, SAMPLES=SAMPLES, num_warps=WARPS
    )
    return out


@triton.jit
def _footprints(
    window_ptr: tl.tensor, sample: tl.tensor, size: tl.tensor, pixels: tl.tensor, SHIFT: tl.constexpr
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """Along one axis of a plane: where each sample starts, their width, and the pixels stored."""
    stored, span = (pixels + SHIFT) >> SHIFT, pixels.to(tl.float32) / (1 << SHIFT)
    step = tl.load(window_ptr + 2) * span / size
    width = tl.minimum(tl.maximum(step, 1.0), stored.to(tl.float32))
    centre = tl.load(window_ptr) * span + step * (sample + 0.5)
    return tl.minimum(tl.maximum(centre - width / 2, 0.0), stored - width), width, stored


@triton.jit
def _resample_planes(
    plane_ptr: tl.tensor,
    layout_ptr: tl.tensor,
    window_ptr: tl.tensor,
    out_ptr: tl.tensor,
    sample: tl.tensor,
    size: tl.tensor,
    PLANES: tl.constexpr,
    SHIFT: tl.constexpr,
) -> None:
    left, width, columns = _footprints(window_ptr, sample % size, size, layout_field(layout_ptr, WIDTH), SHIFT)
    top, height, lines = _footprints(window_ptr + 1, sample // size, size, layout_field(layout_ptr, HEIGHT), SHIFT)
    first_x, first_y = left.to(tl.int32), top.to(tl.int32)
    left, top = left - first_x, top - first_y
    wanted = sample < size * size
    first, second, third = tl.zeros_like(left), tl.zeros_like(left), tl.zeros_like(left)
    for down in range(0, tl.ceil(height).to(tl.int32) + 1):
        line_share = tl.minimum(top + height - down, 1.0) - tl.maximum(top - down, 0.0)
        line_ptr = plane_ptr + ((first_y + down) * columns + first_x)
        taps = tl.where(wanted & (line_share > 0) & (first_y + down < lines), columns - first_x, 0)
        for across in range(0, tl.ceil(width).to(tl.int32) + 1):
            column_share = tl.minimum(left + width - across, 1.0) - tl.maximum(left - across, 0.0)
            share, inside = line_share * tl.maximum(column_share, 0.0), across < taps
            first += share * tl.load(line_ptr + across, inside, other=0).to(tl.float32)
            if PLANES > 1:
                second += share * tl.load(line_ptr + (across + lines * columns), inside, other=0).to(tl.float32)
            if PLANES > 2:
                third += share * tl.load(line_ptr + (across + 2 * lines * columns), inside, other=0).to(tl.float32)
    totals = first, second, third
    for plane in tl.static_range(PLANES):
        tl.store(out_ptr + plane * size * size + sample, totals[plane] / (width * height), wanted)


@triton.jit(do_not_specialize=["length", "size"])
def resample_kernel(
    data_ptr: tl.tensor,
    layout_ptr: tl.tensor,
    windows_ptr: tl.tensor,
    out_ptr: tl.tensor,
    length: tl.int32,
    size: tl.int32,
    SAMPLES: tl.constexpr,
) -> None:
    area = size * size
    blocks = tl.cdiv(area, SAMPLES)
    slot = (tl.program_id(0) // blocks).to(tl.int64)
    sample = tl.program_id(0) % blocks * SAMPLES + tl.arange(0, SAMPLES)
    index = slot % length
    layout_ptr += slot // length * LAYOUT_COLUMNS
    windows_ptr += 4 * slot
    out_ptr += 3 * slot * area
    data_ptr += tl.load(layout_ptr + OFFSET) + index * tl.load(layout_ptr + FRAME_BYTES)
    if index >= layout_field(layout_ptr, COUNT):
        for plane in tl.static_range(3):
            tl.store(out_ptr + plane * area + sample, 0.0, sample < area)
    elif layout_field(layout_ptr, IS_YUV) != 0:
        chroma_ptr = data_ptr + tl.load(layout_ptr + WIDTH) * tl.load(layout_ptr + HEIGHT)
        _resample_planes(data_ptr, layout_ptr, windows_ptr, out_ptr, sample, size, PLANES=1, SHIFT=0)
        _resample_planes(chroma_ptr, layout_ptr, windows_ptr, out_ptr + area, sample, size, PLANES=2, SHIFT=1)
    else:
        _resample_planes(data_ptr, layout_ptr, windows_ptr, out_ptr, sample, size, PLANES=3, SHIFT=0)
