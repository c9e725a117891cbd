"""Reading a video at another size, as solution videos are read at the size of the video they are compared with."""

from pathlib import Path

import torch
from torch import Tensor

from vrbench.kernels.frames import FrameFormat
from vrbench.kernels.resize_cpu import Resizer
from vrbench.video.reader import PyAvReader


class ResizedReader:
    """A VideoReader of planar RGB: `to_rgb` of each frame, then OpenCV's bilinear resize."""

    decoder = "pyav"
    fallback_reason = None
    device = torch.device("cpu")

    def __init__(self, path: Path, width: int, height: int) -> None:
        self._source = PyAvReader(path)
        self.format = FrameFormat(width, height)
        self.fps = self._source.fps
        self._resizer = Resizer(self._source.format, width, height)

    def read_into(self, out: Tensor) -> int:
        for count, target in enumerate(out.numpy().reshape(len(out), 3, self.format.height, self.format.width)):
            if not self._source.fill(self._resizer.frame[None]):
                return count
            self._resizer.resize(target)
        return len(out)

    def close(self) -> None:
        self._source.close()
