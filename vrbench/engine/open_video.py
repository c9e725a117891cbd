"""One video on its way through the engine: its reader, and the notes on its frames so far."""

import threading
from collections import defaultdict
from concurrent.futures import Future

import numpy as np
import torch
from torch import Tensor

from vrbench.engine.decoder_process import ProcessReader
from vrbench.engine.observers.fidelity import SAMPLE_STRIDE
from vrbench.engine.stages import timed
from vrbench.engine.transfers import own_stream, wait_for
from vrbench.engine.videos import Notes, TrackerInput, Video, VideoFacts
from vrbench.errors import VideoError
from vrbench.kernels.dispatch import fallbacks
from vrbench.video.decoders import Decoders
from vrbench.video.reader import VideoReader

RUN_BYTES = 16 << 20
MAX_RUN_FRAMES = 40
# A run that is read ahead costs the engine's interpreter the same whatever its length, and needn't fit in a cache.
AHEAD_RUN_BYTES = 26 << 20
MAX_AHEAD_RUN_FRAMES = 65

_thread = threading.local()


def run_frames(frame_bytes: int, *, ahead: bool) -> int:
    size, most = (AHEAD_RUN_BYTES, MAX_AHEAD_RUN_FRAMES) if ahead else (RUN_BYTES, MAX_RUN_FRAMES)
    return max(min(size // frame_bytes, most) // SAMPLE_STRIDE, 1) * SAMPLE_STRIDE


class OpenVideo:
    """Reads runs of a bounded size, so memory doesn't grow with a video's length. The first has one more frame."""

    tracker_input: TrackerInput  # These two exist once a frame has been read.
    reader: VideoReader

    def __init__(
        self, video: Video, outcome: Future[Notes], decoders: Decoders, device: torch.device, *, reads_ahead: bool
    ) -> None:
        """Unless it `reads_ahead`, a run on the CPU lasts only until the next read, or until the video is closed."""
        self.video, self.outcome = video, outcome
        self.frame_bytes: int | None = None  # until it is open
        self.ended = False
        self._decoders, self._device = decoders, device
        self._reuses = not reads_ahead and device.type == "cpu"
        self._memory: Tensor | None = None
        self._notes: defaultdict[str, list[np.ndarray]] = defaultdict(list)
        self._frames = 0

    def read(self) -> Tensor:
        """The next frames, uint8 [count, frame_bytes], complete on the engine's device. Called from any thread."""
        with own_stream(self._device):
            if self.frame_bytes is None:
                self._open()
            run = self._decode()
            if run.device != self._device:
                run = run.to(self._device, non_blocking=True)
            if not isinstance(self.reader, ProcessReader):  # That has waited, to free its slot.
                wait_for(self._device)
        return run

    def note(self, notes: dict[str, np.ndarray], row: int, count: int) -> None:
        for name, values in notes.items():
            self._notes[name].append(values[row, :count].copy())

    def notes(self) -> Notes:
        reader = self.reader
        form = reader.format
        how = reader.decoder, reader.fallback_reason, tuple(fallbacks().items())
        facts = VideoFacts(form.width, form.height, self._frames, reader.fps, *how)
        return Notes(facts, {name: _join(parts) for name, parts in self._notes.items()})

    def close(self) -> None:
        if self._memory is not None and len(self._memory) <= 2 * RUN_BYTES:
            _thread.spare, self._memory = self._memory, None
        if self.frame_bytes is not None:
            self.reader.close()

    def _open(self) -> None:
        # Here, so that a bad level costs only its own videos.
        with timed("preparing levels"):
            self.tracker_input = self.video.tracker_input()
        with timed("opening"):
            if size := self.video.resize_to:
                from vrbench.video.resized import ResizedReader

                self.reader = ResizedReader(self.video.path, *size)
            else:
                self.reader = self._decoders.open(self.video.path)
        self.frame_bytes = self.reader.format.frame_bytes

    def _decode(self) -> Tensor:
        reader, frame_bytes = self.reader, self.reader.format.frame_bytes
        wanted = run_frames(frame_bytes, ahead=not self._reuses) + (not self._frames)
        run = self._room(wanted, frame_bytes)
        with timed("decoding"):
            count = reader.read_into(run)
        if not (count or self._frames):
            raise VideoError(f"{self.video.path}: has no frames")
        self._frames += count
        self.ended = count < wanted
        return run[:count] if self.ended else run

    def _room(self, frames: int, frame_bytes: int) -> Tensor:
        if not self._reuses:
            device = self.reader.device
            pinned = device.type == "cpu" and self._device.type == "cuda"
            return torch.empty(frames, frame_bytes, dtype=torch.uint8, device=device, pin_memory=pinned)
        if self._memory is None:
            # A thread's videos hand their memory on: fresh pages would cost as much as filling them.
            size, spare = frames * frame_bytes, vars(_thread).pop("spare", None)
            self._memory = torch.empty(size, dtype=torch.uint8) if spare is None or len(spare) < size else spare
        return self._memory.as_strided((frames, frame_bytes), (frame_bytes, 1))


def _join(parts: list[np.ndarray]) -> np.ndarray:
    """Along the frames. Other axes follow a step's widest row, and are padded at their ends with zeros."""
    shapes = {part.shape[1:] for part in parts}
    if len(shapes) > 1:
        most = np.max(list(shapes), axis=0)
        parts = [np.pad(part, [(0, 0), *((0, gap) for gap in most - part.shape[1:])]) for part in parts]
    return np.concatenate(parts)
