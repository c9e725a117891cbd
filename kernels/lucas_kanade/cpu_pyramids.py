"""Grey pyramids in Numba. Inner loops run over slices from zero, in 32 bits or fewer, so that they vectorise."""

import numpy as np
from numba import int32, njit, uint16

from vrbench.kernels.frames import COLOUR_BITS, GREY_BITS, GREY_BLUE, GREY_GREEN, GREY_RED, FrameBatch
from vrbench.kernels.lucas_kanade.pyramids import Pyramids
from vrbench.kernels.lucas_kanade.settings import LEVELS


def fill_pyramids(pyramids: Pyramids, frames: FrameBatch, index: int) -> None:
    _fill(pyramids.data.numpy(), pyramids.layout.numpy(), frames.data.numpy(), frames.layout.numpy(), index)


@njit(nogil=True, cache=True)
def image_at(data: np.ndarray, place: np.ndarray) -> np.ndarray:
    offset, width, height = place
    return data[offset : offset + width * height].reshape(height, width)


@njit(nogil=True, cache=True)
def mirror(index: int, size: int) -> int:
    if 0 <= index < size:
        return index
    period = max(2 * size - 2, 1)
    return min(index % period, period - index % period)


@njit(nogil=True, cache=True)
def _fill(data: np.ndarray, layout: np.ndarray, pixels: np.ndarray, frame_layout: np.ndarray, index: int) -> None:
    for row in range(len(layout)):
        offset, count, width, height, frame_bytes, is_yuv = frame_layout[row, :6]
        if index >= count:
            continue
        frame = pixels[offset + index * frame_bytes :][:frame_bytes]
        if is_yuv:
            _grey_of_yuv(frame, frame_layout[row, 6:].astype(np.int32), image_at(data, layout[row, 0]))
        else:
            red, green, blue = frame, frame[width * height :], frame[2 * width * height :]
            grey = data[layout[row, 0, 0] :]
            for at in range(width * height):
                grey[at] = _grey(red[at], green[at], blue[at])
        for level in range(1, LEVELS):
            _halve(image_at(data, layout[row, level - 1]), image_at(data, layout[row, level]))


@njit(nogil=True, cache=True)
def _grey(red: int, green: int, blue: int) -> int:
    return int32(red * GREY_RED + green * GREY_GREEN + blue * GREY_BLUE + (1 << GREY_BITS - 1)) >> GREY_BITS


@njit(nogil=True, cache=True)
def _term(value: int, gain: int) -> int:
    return int32(int32(value * gain) >> COLOUR_BITS)


@njit(nogil=True, cache=True)
def _byte(value: int) -> int:
    return min(max(int32(value), int32(0)), int32(255))


@njit(nogil=True, cache=True)
def _grey_of_yuv(frame: np.ndarray, matrix: np.ndarray, grey: np.ndarray) -> None:
    black, y_gain, v_red, u_green, v_green, u_blue = matrix
    height, width = grey.shape
    chroma_width, chroma_height = (width + 1) // 2, (height + 1) // 2
    red, green, blue = [np.empty(2 * chroma_width, np.int32) for _ in range(3)]
    for y in range(height):
        if y % 2 == 0:
            us = frame[width * height + y // 2 * chroma_width :]
            vs = us[chroma_width * chroma_height :]
            for x in range(chroma_width):
                u, v = us[x] - 128, vs[x] - 128
                red[2 * x] = red[2 * x + 1] = _term(v, v_red)
                green[2 * x] = green[2 * x + 1] = _term(u, u_green) + _term(v, v_green)
                blue[2 * x] = blue[2 * x + 1] = _term(u, u_blue)
        lumas, line = frame[y * width :], grey[y]
        for x in range(width):
            luma = _term(lumas[x] - black, y_gain)
            line[x] = _grey(_byte(luma + red[x]), _byte(luma + green[x]), _byte(luma + blue[x]))


@njit(nogil=True, cache=True)
def _halve(fine: np.ndarray, coarse: np.ndarray) -> None:
    height, width = fine.shape
    padded = np.empty(width + 4, np.uint16)
    blurred = padded[2:]
    for y in range(len(coarse)):
        first, second, middle = fine[mirror(2 * y - 2, height)], fine[mirror(2 * y - 1, height)], fine[2 * y]
        fourth, fifth = fine[mirror(2 * y + 1, height)], fine[mirror(2 * y + 2, height)]
        for x in range(width):
            blurred[x] = first[x] + fifth[x] + 4 * (second[x] + fourth[x]) + 6 * middle[x]
        for x in (-2, -1, width, width + 1):
            padded[x + 2] = blurred[mirror(x, width)]
        line = coarse[y]
        for x in range(len(line)):
            sides = padded[2 * x] + padded[2 * x + 4] + 4 * (padded[2 * x + 1] + padded[2 * x + 3])
            line[x] = uint16(sides + 6 * padded[2 * x + 2] + 128) >> 8
