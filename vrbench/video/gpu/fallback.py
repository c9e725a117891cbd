"""Running NVDEC or decord with the CPU reader behind it, to check its first frame and to take over if it fails.

The CPU reader has the last word on damage, so a file gets the same error under every decoder that notices it.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

import torch
from torch import Tensor

from vrbench.kernels.devices import first_line
from vrbench.kernels.frames import FrameFormat, to_rgb
from vrbench.video.gpu.plain import UnsuitableError, require_plain
from vrbench.video.reader import PyAvReader, VideoReader, read_clip


class FrameSource(Protocol):
    """The part of a VideoReader that NVDEC and decord supply. They raise exceptions of many types."""

    format: FrameFormat
    device: torch.device

    def read_into(self, out: Tensor) -> int: ...

    def close(self) -> None: ...


def open_with_fallback(path: Path, decoder: str, start: Callable[[PyAvReader, Tensor], FrameSource]) -> VideoReader:
    """`start` gets the video's description and its true first frame, uint8 [1, frame_bytes]."""
    video = PyAvReader(path)
    try:
        require_plain(video)
        return FallbackReader(video, decoder, start(video, read_clip(video, 1)))
    except Exception as error:
        reason = _reason(decoder, error)
    finally:
        video.close()
    return PyAvReader(path, reason)


class FallbackReader:
    """A VideoReader. If its source fails part-way, the CPU reader supplies the remaining frames."""

    def __init__(self, video: PyAvReader, decoder: str, source: FrameSource) -> None:
        self.format, self.device, self.fps, self.decoder = source.format, source.device, video.fps, decoder
        self.fallback_reason: str | None = None
        self._path, self._source = video.path, source
        self._cpu: PyAvReader | None = None
        self._delivered = 0

    def read_into(self, out: Tensor) -> int:
        if self._cpu is None:
            try:
                count = self._source.read_into(out)
            except Exception as error:
                self.decoder, self.fallback_reason = "pyav", _reason(self.decoder, error)
            else:
                self._delivered += count
                return count
            self._source.close()
            self._cpu = PyAvReader(self._path)
            for _ in range(self._delivered):
                read_clip(self._cpu, 1)
        clip = read_clip(self._cpu, len(out))
        out[: len(clip)] = clip if self._cpu.format == self.format else to_rgb(clip, self._cpu.format).flatten(1)
        return len(clip)

    def close(self) -> None:
        (self._cpu or self._source).close()


def _reason(decoder: str, error: Exception) -> str:
    return f"{decoder} {'does not take it' if isinstance(error, UnsuitableError) else 'failed'}: {first_line(error)}"
