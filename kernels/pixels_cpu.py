"""Numba helpers that read pixels from a FrameBatch. Their twins are in `frames`."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from vrbench.kernels.frames import (
    BLACK,
    COLOUR_BITS,
    FRAME_BYTES,
    HEIGHT,
    IS_YUV,
    OFFSET,
    U_BLUE,
    U_GREEN,
    V_GREEN,
    V_RED,
    WIDTH,
    Y_GAIN,
)

Bytes = NDArray[np.uint8]
Ints = NDArray[np.int64]

# Kernels release the GIL, so that threads scale, and are compiled once per installation.
cpu_kernel = njit(nogil=True, cache=True, error_model="numpy")
# For inner functions that allocate nothing: slices then cost no reference counting.
cpu_inner = njit(nogil=True, cache=True, error_model="numpy", _nrt=False)


@cpu_inner
def _product(value: np.int32, gain: np.int32) -> np.int32:
    # Numba widens to 64 bits unless each step is narrowed again, which would halve the vector width.
    return np.int32(np.int32(value * gain) >> COLOUR_BITS)


@cpu_inner
def _byte(value: np.int32) -> np.uint8:
    return np.uint8(min(max(np.int32(value), np.int32(0)), np.int32(255)))


@cpu_inner
def convert_row(data: Bytes, layout: Ints, index: int, y: int, x: int, count: int, rgb: Bytes) -> None:
    """Write `count` pixels of row `y` of frame `index`, from the even column `x`, into `rgb` [3, count + 1 or more]."""
    width, height = layout[WIDTH], layout[HEIGHT]
    start = layout[OFFSET] + index * layout[FRAME_BYTES]
    first = data[start + y * width + x :]
    if not layout[IS_YUV]:
        for channel in range(3):
            source, target = first[channel * width * height :], rgb[channel]
            for i in range(count):
                target[i] = source[i]
        return
    chroma_width = (width + 1) // 2
    u_row = data[start + width * height + y // 2 * chroma_width + x // 2 :]
    v_row = u_row[chroma_width * ((height + 1) // 2) :]
    black, y_gain, v_red = np.int32(layout[BLACK]), np.int32(layout[Y_GAIN]), np.int32(layout[V_RED])
    u_green, v_green, u_blue = np.int32(layout[U_GREEN]), np.int32(layout[V_GREEN]), np.int32(layout[U_BLUE])
    red, green, blue = rgb[0], rgb[1], rgb[2]
    for pair in range((count + 1) // 2):
        u, v = np.int32(u_row[pair] - np.int32(128)), np.int32(v_row[pair] - np.int32(128))
        to_red, to_blue = _product(v, v_red), _product(u, u_blue)
        to_green = np.int32(_product(u, u_green) + _product(v, v_green))
        left = _product(np.int32(first[2 * pair] - black), y_gain)
        right = _product(np.int32(first[2 * pair + 1] - black), y_gain)
        red[2 * pair], red[2 * pair + 1] = _byte(left + to_red), _byte(right + to_red)
        green[2 * pair], green[2 * pair + 1] = _byte(left + to_green), _byte(right + to_green)
        blue[2 * pair], blue[2 * pair + 1] = _byte(left + to_blue), _byte(right + to_blue)
