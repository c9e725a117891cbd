"""Decoding with decord, which gives RGB: on CUDA if its build has CUDA, else on the CPU."""

from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from vrbench.errors import InputError
from vrbench.kernels.devices import first_line
from vrbench.kernels.frames import FrameFormat, to_rgb
from vrbench.video.gpu.fallback import open_with_fallback
from vrbench.video.gpu.plain import UnsuitableError, plain_packets
from vrbench.video.gpu.trial_clips import trial_clips, trial_failure
from vrbench.video.reader import PyAvReader, VideoReader

# decord converts colour itself. Rounding moves a pixel by a level or two, and a wrong matrix by tens.
MAX_MEAN_COLOUR_ERROR = 2.0
# decord swaps an earlier frame in for one it can't decode, up to this fraction of the video. It rounds to none.
FAULT_TOLERANCE = 1e-9
FRAMES_A_CHECK = 32


class Decord:
    """Opens videos from any thread. `placement` says where decord runs and why."""

    def __init__(self, device: torch.device) -> None:
        if device.type == "cuda":
            # Importing decord before CUDA has started is reported to crash.
            device = _started(device)
        try:
            self._library = import_module("decord")
        except (ImportError, OSError, RuntimeError) as error:
            raise InputError(f"decord does not load: {first_line(error)}") from error
        self._device = device
        failure = self._cuda_failure() if device.type == "cuda" else "the run is on the CPU"
        if failure:
            self._device = torch.device("cpu")
        self.on_cuda = not failure
        self.placement = f"it decodes on the CPU: {failure}" if failure else "it decodes on CUDA"

    def open(self, path: Path) -> VideoReader:
        return open_with_fallback(path, "decord", self._start)

    def _start(self, video: PyAvReader, true_first: Tensor) -> "DecordSource":
        # decord can hang on a file that lacks frames, so it sees only files whose packets are all there.
        packet_count = sum(count for _, count in plain_packets(video, FRAMES_A_CHECK))
        context = self._library.cpu() if self._device.type == "cpu" else self._library.gpu(self._device.index)
        frames = self._library.VideoReader(
            str(video.path.absolute()), context, num_threads=1, fault_tol=FAULT_TOLERANCE
        )
        if len(frames) != packet_count:
            raise UnsuitableError(f"it counts {len(frames)} frames in {packet_count} packets")
        return DecordSource(frames, to_rgb(true_first, video.format)[0])

    def _cuda_failure(self) -> str | None:
        with trial_clips() as (path, _):
            failure = trial_failure(self.open, path, max_mean_error=MAX_MEAN_COLOUR_ERROR)
        return failure and f"this build does not work on CUDA: {failure.rpartition(': ')[2]}"


def _started(device: torch.device) -> torch.device:
    """The device with its index, once CUDA runs on it."""
    return torch.empty(1, device=device).device


class DecordSource:
    """A FrameSource over a `decord.VideoReader`."""

    def __init__(self, frames: Any, true_first: Tensor) -> None:
        self.format = FrameFormat(true_first.shape[2], true_first.shape[1])
        self._frames, self._remaining = frames, len(frames)
        self._first: Tensor | None = self._next_frame()
        self.device = self._first.device
        if self._first.shape != true_first.shape:
            raise UnsuitableError("its frame size differs from the CPU reader's")
        if (self._first.cpu().float() - true_first).abs().mean() > MAX_MEAN_COLOUR_ERROR:
            raise UnsuitableError("its colours differ from the CPU reader's")

    def read_into(self, out: Tensor) -> int:
        count = min(len(out), self._remaining)
        for target in out[:count].unflatten(1, (3, self.format.height, self.format.width)):
            frame = self._next_frame() if self._first is None else self._first
            self._first = None
            target.copy_(frame)
            if self.device.type == "cuda":
                # decord reuses a frame's memory once it is dropped, and knows nothing of our stream.
                torch.cuda.current_stream(self.device).synchronize()
        self._remaining -= count
        return count

    def close(self) -> None:
        self._frames, self._first, self._remaining = None, None, 0

    def _next_frame(self) -> Tensor:
        return torch.from_dlpack(self._frames.next().to_dlpack()).permute(2, 0, 1)
