"""One video on its way through the engine: its reader, and the notes on its frames so far."""

import threading
from collections import defaultdict
from concurrent.futures import Future
from dataclasses import replace

import torch
from torch import Tensor

from vrbench.errors import VideoError
from vrbench.scoring.clips import Clip, Ended, Track, VideoFacts
from vrbench.scoring.fidelity import SAMPLE_STRIDE
from vrbench.scoring.stages import stage
from vrbench.tracking.tracker import stack_rows
from vrbench.video.colour import is_black_and_white
from vrbench.video.decoders import Decoders
from vrbench.video.reader import VideoReader
from vrbench.video.resized import ResizedReader

RUN_BYTES = 16 << 20
MAX_RUN_FRAMES = 40

_thread = threading.local()


def run_frames(frame_bytes: int) -> int:
    return max(min(RUN_BYTES // frame_bytes, MAX_RUN_FRAMES) // SAMPLE_STRIDE, 1) * SAMPLE_STRIDE


class Lane:
    """Reads the first frame alone, then runs of about RUN_BYTES, so that memory doesn't grow with a video's length."""

    def __init__(
        self, clip: Clip, outcome: Future[Track], decoders: Decoders, device: torch.device, *, reads_ahead: bool = True
    ) -> None:
        """A lane that never reads ahead has each run overwrite the last, which spares the CPU fresh pages."""
        self._reuses = not reads_ahead and device.type == "cpu"
        self._run = torch.empty(0)
        self.clip, self.outcome = clip, outcome
        self.ended = False
        self._decoders, self._device = decoders, device
        self._reader: VideoReader | None = None
        self._notes: defaultdict[str, list[Tensor]] = defaultdict(list)
        self._frames = 0

    @property
    def reader(self) -> VideoReader:
        if self._reader is None:
            # Built here, so that a bad level costs only its own videos, and in the thread that has time for it.
            with stage("building courts"):
                _ = self.clip.court
            path, size = self.clip.path, self.clip.resize_to
            with stage("opening"):
                self._reader = ResizedReader(path, *size) if size else self._decoders.open(path)
        return self._reader

    @property
    def frame_bytes(self) -> int | None:
        """None until the video is open."""
        return self._reader.format.frame_bytes if self._reader else None

    def read(self) -> Tensor:
        """The next frames, uint8 [count, frame_bytes], complete on the engine's device. Called from any thread."""
        if self._device.type != "cuda":
            return self._decode()
        # A stream for each decoding thread lets copies overlap tracking, and only this thread waits for them.
        if not hasattr(_thread, "stream"):
            _thread.stream = torch.cuda.Stream(self._device)
        with torch.cuda.stream(_thread.stream):
            run = self._decode().to(self._device, non_blocking=True)
            copied = torch.cuda.Event(blocking=True)
            copied.record()
            copied.synchronize()
        return run

    def _decode(self) -> Tensor:
        reader = self.reader
        wanted = run_frames(reader.format.frame_bytes) if self._frames else 1
        pinned = reader.device.type == "cpu" and self._device.type == "cuda"
        run, shape = self._run, (wanted, reader.format.frame_bytes)
        if run.shape != shape:
            run = torch.empty(shape, dtype=torch.uint8, device=reader.device, pin_memory=pinned)
        if self._reuses:
            self._run = run
        with stage("decoding"):
            count = reader.read_into(run)
        if count and not self._frames and self.clip.files and is_black_and_white(run[0], reader.format):
            self.clip = replace(self.clip, grey=True)
            with stage("building courts"):
                _ = self.clip.court
        self._frames += count
        self.ended = count < wanted
        if not self._frames:
            raise VideoError(f"{self.clip.path}: has no frames")
        return run[:count]

    def note(self, notes: dict[str, Tensor], row: int, count: int) -> None:
        for name, values in notes.items():
            self._notes[name].append(values[row, :count].clone())

    def ending(self) -> Ended:
        reader = self.reader
        form = reader.format
        facts = VideoFacts(form.width, form.height, self._frames, reader.fps, reader.decoder, reader.fallback_reason)
        return Ended(self.clip, facts, {name: stack_rows(parts) for name, parts in self._notes.items()})

    def close(self) -> None:
        if self._reader is not None:
            self._reader.close()
