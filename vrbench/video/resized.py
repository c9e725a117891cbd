"""Reading a video at another size, as solution videos are read at the size of the video they are compared with."""

from pathlib import Path

import cv2
import numba
import numpy as np
import torch
from torch import Tensor

from vrbench.kernels.frames import COLOUR_BITS, FrameFormat
from vrbench.video.planes import clip_planes
from vrbench.video.pyav_reader import PyAvReader, first_frame

__all__ = ["ResizedReader", "first_frame"]


class ResizedReader:
    """A VideoReader of planar RGB: `to_rgb` of each frame, then OpenCV's bilinear resize."""

    decoder = "pyav"
    fallback_reason = None
    device = torch.device("cpu")

    def __init__(self, path: Path, width: int, height: int) -> None:
        self._source = PyAvReader(path)
        self.format = FrameFormat(width, height)
        self.fps = self._source.fps
        form = self._source.format
        self._frame = torch.empty(1, form.frame_bytes, dtype=torch.uint8)
        self._planes = [plane[0] for plane in clip_planes(self._frame.numpy(), form)]
        self._rgb = self._planes if form.matrix is None else list(np.empty((3, form.height, form.width), np.uint8))

    def read_into(self, out: Tensor) -> int:
        width, height, matrix = self.format.width, self.format.height, self._source.format.matrix
        for count, target in enumerate(out.numpy().reshape(len(out), 3, height, width)):
            if not self._source.read_into(self._frame):
                return count
            if matrix is not None:
                _convert(*self._planes, *self._rgb, np.array(matrix, np.int32))
            for plane, resized in zip(self._rgb, target, strict=True):
                cv2.resize(plane, (width, height), dst=resized, interpolation=cv2.INTER_LINEAR)
        return len(out)

    def close(self) -> None:
        self._source.close()


@numba.njit(nogil=True, cache=True)
def _convert(
    y: np.ndarray,
    u: np.ndarray,
    v: np.ndarray,
    red: np.ndarray,
    green: np.ndarray,
    blue: np.ndarray,
    matrix: np.ndarray,
) -> None:
    """`to_rgb` for one frame. The casts keep Numba from widening to 64 bits, so that the loops vectorise well."""
    black, y_gain, v_red, u_green, v_green, u_blue = matrix
    height, width = y.shape
    luma = np.empty(width, np.int16)
    chroma = np.empty((3, width + 1), np.int16)
    for row in range(height):
        if row % 2 == 0:
            for pair in range(u.shape[1]):
                u_signed, v_signed = np.int32(u[row // 2, pair]) - 128, np.int32(v[row // 2, pair]) - 128
                chroma[0, 2 * pair] = chroma[0, 2 * pair + 1] = np.int32(v_signed * v_red) >> COLOUR_BITS
                chroma[1, 2 * pair] = chroma[1, 2 * pair + 1] = (np.int32(u_signed * u_green) >> COLOUR_BITS) + (
                    np.int32(v_signed * v_green) >> COLOUR_BITS
                )
                chroma[2, 2 * pair] = chroma[2, 2 * pair + 1] = np.int32(u_signed * u_blue) >> COLOUR_BITS
        for x in range(width):
            luma[x] = np.int32((y[row, x] - black) * y_gain) >> COLOUR_BITS
        for channel, plane in enumerate((red, green, blue)):
            for x in range(width):
                plane[row, x] = min(max(np.int16(luma[x] + chroma[channel, x]), np.int16(0)), np.int16(255))
