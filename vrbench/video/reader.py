"""What every decoder offers."""

from typing import Protocol

import torch
from torch import Tensor

from vrbench.kernels.frames import FrameFormat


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
