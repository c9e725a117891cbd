"""What every decoder offers, and the CPU decoder in that form: frames as tensors."""

from contextlib import closing
from pathlib import Path
from typing import Protocol

import torch
from torch import Tensor

from vrbench.kernels.frames import FrameFormat, to_rgb
from vrbench.video.frame_decoder import FrameDecoder


class VideoReader(Protocol):
    """An open video, read once from start to end. One thread uses it at a time, not always the same one."""

    @property
    def format(self) -> FrameFormat: ...

    @property
    def fps(self) -> float: ...

    @property
    def decoder(self) -> str:
        """The name of the decoder that runs."""

    @property
    def fallback_reason(self) -> str | None:
        """Why that is not the decoder that was chosen for the run, if it is not."""

    @property
    def device(self) -> torch.device:
        """Where `read_into` wants its buffer."""

    def read_into(self, out: Tensor) -> int:
        """Fill `out` (contiguous uint8 [T, frame_bytes]) with the next frames and return how many there were.

        Fewer than T means that the video has ended. Raises VideoError, with the file and the cause, on damage.
        On CUDA the copies are queued on the caller's current stream.
        """

    def close(self) -> None: ...


class PyAvReader(FrameDecoder):
    """A VideoReader."""

    decoder = "pyav"
    device = torch.device("cpu")

    def __init__(self, path: Path, fallback_reason: str | None = None) -> None:
        super().__init__(path)
        self.fallback_reason = fallback_reason

    def read_into(self, out: Tensor) -> int:
        return self.fill(out.numpy())


def first_frame(path: Path) -> Tensor:
    """uint8 [3, H, W]."""
    with closing(PyAvReader(path)) as reader:
        return to_rgb(read_clip(reader, 1), reader.format)[0]


def read_clip(reader: VideoReader, count: int) -> Tensor:
    """The next `count` frames, or all that are left: uint8 [T, frame_bytes]."""
    clip = torch.empty(count, reader.format.frame_bytes, dtype=torch.uint8, device=reader.device)
    return clip[: reader.read_into(clip)]
