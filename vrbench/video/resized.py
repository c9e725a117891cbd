"""Reading a video at another size, as solution videos are read at the size of the video they are compared with."""

from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from vrbench.kernels.frames import FrameFormat
from vrbench.kernels.pixels_cpu import LINE_ROOM, convert_frame
from vrbench.video.pyav_reader import PyAvReader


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
        self._layout = np.array(form.layout_row(0, 1))
        self._rgb = np.empty((form.height, 3, form.width + LINE_ROOM), np.uint8)

    def read_into(self, out: Tensor) -> int:
        width, height = self.format.width, self.format.height
        for count, target in enumerate(out.numpy().reshape(len(out), 3, height, width)):
            if not self._source.read_into(self._frame):
                return count
            convert_frame(self._frame.numpy()[0], self._layout, 0, self._rgb)
            for channel, resized in enumerate(target):
                plane = self._rgb[:, channel, : self._source.format.width]
                cv2.resize(plane, (width, height), dst=resized, interpolation=cv2.INTER_LINEAR)
        return len(out)

    def close(self) -> None:
        self._source.close()
