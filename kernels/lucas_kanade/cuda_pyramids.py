"""Grey pyramids in Triton: one launch a level, for all rows."""

import triton
import triton.language as tl

from vrbench.kernels import frames as columns
from vrbench.kernels.frames import FrameBatch
from vrbench.kernels.lucas_kanade import settings as lk
from vrbench.kernels.lucas_kanade.pyramids import Pyramids

BLOCK = tl.constexpr(1024)


def fill_pyramids(pyramids: Pyramids, frames: FrameBatch, index: int) -> None:
    for level, (width, height) in enumerate(pyramids.largest_xy):
        grid = (triton.cdiv(width * height, BLOCK.value), len(frames))
        if level == 0:
            grey_kernel[grid](pyramids.data, pyramids.layout, frames.data, frames.layout.contiguous(), index)
        else:
            halve_kernel[grid](pyramids.data, pyramids.layout, level)


@triton.jit
def image_at(data_ptr: tl.tensor, layout_ptr: tl.tensor, row: tl.tensor, level: tl.tensor) -> tuple:
    """A pointer to one image, its width and its height."""
    place_ptr = layout_ptr + (row * lk.LEVELS + level) * 3
    return data_ptr + tl.load(place_ptr), tl.load(place_ptr + 1).to(tl.int32), tl.load(place_ptr + 2).to(tl.int32)


@triton.jit
def mirror(index: tl.tensor, size: tl.tensor) -> tl.tensor:
    period = tl.maximum(2 * size - 2, 1)
    index = tl.abs(index) % period
    return tl.minimum(index, period - index)


@triton.jit
def _term(value: tl.tensor, gain_ptr: tl.tensor) -> tl.tensor:
    return (value * tl.load(gain_ptr).to(tl.int32)) >> columns.COLOUR_BITS


@triton.jit
def _byte(value: tl.tensor) -> tl.tensor:
    return tl.minimum(tl.maximum(value, 0), 255)


@triton.jit(do_not_specialize=["index"])
def grey_kernel(
    data_ptr: tl.tensor, layout_ptr: tl.tensor, pixels_ptr: tl.tensor, frame_layout_ptr: tl.tensor, index: tl.tensor
) -> None:
    """level 0 = to_grey(to_rgb(frame))."""
    row = tl.program_id(1)
    grey_ptr, width, height = image_at(data_ptr, layout_ptr, row, 0)
    form_ptr = frame_layout_ptr + row * columns.LAYOUT_COLUMNS
    if (index < tl.load(form_ptr + columns.COUNT)) & (tl.program_id(0) * BLOCK < width * height):
        at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        inside = at < width * height
        frame_ptr = pixels_ptr + tl.load(form_ptr + columns.OFFSET) + index * tl.load(form_ptr + columns.FRAME_BYTES)
        is_yuv = tl.load(form_ptr + columns.IS_YUV).to(tl.int32)
        chroma_width, chroma_height = (width + is_yuv) >> is_yuv, (height + is_yuv) >> is_yuv
        second_ptr = frame_ptr + width * height + (at // width >> is_yuv) * chroma_width + (at % width >> is_yuv)
        red = tl.load(frame_ptr + at, mask=inside, other=0).to(tl.int32)
        green = tl.load(second_ptr, mask=inside, other=0).to(tl.int32)
        blue = tl.load(second_ptr + chroma_width * chroma_height, mask=inside, other=0).to(tl.int32)
        if is_yuv != 0:
            luma = _term(red - tl.load(form_ptr + columns.BLACK).to(tl.int32), form_ptr + columns.Y_GAIN)
            u, v = green - 128, blue - 128
            red = _byte(luma + _term(v, form_ptr + columns.V_RED))
            green = _byte(luma + _term(u, form_ptr + columns.U_GREEN) + _term(v, form_ptr + columns.V_GREEN))
            blue = _byte(luma + _term(u, form_ptr + columns.U_BLUE))
        weighted = red * columns.GREY_RED + green * columns.GREY_GREEN + blue * columns.GREY_BLUE
        grey = (weighted + (1 << columns.GREY_BITS - 1)) >> columns.GREY_BITS
        tl.store(grey_ptr + at, grey.to(tl.uint8), mask=inside)


@triton.jit(do_not_specialize=["level"])
def halve_kernel(data_ptr: tl.tensor, layout_ptr: tl.tensor, level: tl.tensor) -> None:
    """level[y, x] = round(Σ k[i] k[j] finer[2y + i, 2x + j] / 256), with k = 1, 4, 6, 4, 1 around zero."""
    fine_ptr, fine_width, fine_height = image_at(data_ptr, layout_ptr, tl.program_id(1), level - 1)
    coarse_ptr, width, height = image_at(data_ptr, layout_ptr, tl.program_id(1), level)
    if tl.program_id(0) * BLOCK < width * height:
        at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        total = tl.full([BLOCK], 128, tl.int32)
        for i in tl.static_range(-2, 3):
            line_ptr = fine_ptr + mirror(at // width * 2 + i, fine_height) * fine_width
            for j in tl.static_range(-2, 3):
                weight = (6 if i == 0 else 4 // (i * i)) * (6 if j == 0 else 4 // (j * j))
                total += weight * tl.load(line_ptr + mirror(at % width * 2 + j, fine_width)).to(tl.int32)
        tl.store(coarse_ptr + at, (total >> 8).to(tl.uint8), mask=at < width * height)
