"""Running engines: their threads, how many videos each may hold, and its replacement when a step fails."""

import gc
import math
import queue
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, closing, suppress
from copy import copy
from dataclasses import dataclass, field

import psutil
import torch

from vrbench.engine.decode_threads import DecodeThreads
from vrbench.engine.engine import Engine, Work, video_error
from vrbench.engine.observers.observer import Observer
from vrbench.engine.open_video import run_frames
from vrbench.engine.transfers import on_device
from vrbench.engine.videos import Notes, Video
from vrbench.kernels.devices import is_out_of_memory, require_working
from vrbench.kernels.watch.memory import working_bytes
from vrbench.video.decoders import choose_decoders
from vrbench.video.gpu.memory import DECODER_BASE_BYTES, DECODER_FRAMES

MAX_GPU_BATCH = 128
SHARE_OF_FREE_MEMORY = 0.5
# A video's size is known only once it is open, so only this many are taken on trust.
MAX_UNOPENED = 32
# Videos that must go by after memory ran out, before the batch doubles again.
CALM_VIDEOS = 512
# On the GPU a run is being read, waiting, and packed. Pinned memory is rounded up to a power of two.
GPU_RUNS, HOST_RUNS = 3, 2
# A decoder's frames. On the GPU they also stand for what trackers keep, so they count with any decoder.
GPU_FRAMES, HOST_FRAMES = DECODER_FRAMES, 16


class EngineThreads:
    """If `batched`, one engine takes all videos, which are decoded ahead of it. Otherwise each core has its own.

    `on_step` is called from an engine's thread each time that videos advance, and so are an outcome's callbacks.
    """

    def __init__(
        self,
        new_observer: Callable[[], Observer],
        device: torch.device,
        *,
        decoder: str,
        cores: int,
        batch_size: int,
        batched: bool,
        on_step: Callable[[], None],
    ) -> None:
        self._new_observer, self._device, self._on_step = new_observer, device, on_step
        self._resources = ExitStack()
        with on_device(device):
            self.decoders = self._resources.enter_context(closing(choose_decoders(decoder, device)))
        self._limit = BatchLimit.choose(batch_size, device, decodes_on_gpu=self.decoders.on_gpu)
        self._readers = None
        if batched:
            self._readers = self._resources.enter_context(closing(DecodeThreads(self.decoders, cores, device)))
        self._queue: queue.SimpleQueue[Work | None] = queue.SimpleQueue()
        self._closing = False
        self._threads = [
            threading.Thread(target=self._work, name="vrbench-track", daemon=True)
            for _ in range(1 if batched else cores)
        ]
        self.capacity = self._limit.most * len(self._threads)
        for thread in self._threads:
            thread.start()

    def submit(self, video: Video, outcome: Future[Notes]) -> None:
        self._queue.put((video, outcome))

    def close(self) -> None:
        self._closing = True
        for _ in self._threads:
            self._queue.put(None)
        for thread in self._threads:
            thread.join()
        self._resources.close()

    def _work(self) -> None:
        try:
            with torch.inference_mode(), on_device(self._device):
                Runner(self._new_engine, copy(self._limit), self._take).run(lambda: self._closing, self._on_step)
        except Exception as error:
            # A fault of the device or of this code. Whoever waits for a video must hear of it.
            while not self._closing:
                if work := self._queue.get():
                    work[1].set_exception(error)

    def _new_engine(self) -> Engine:
        return Engine(self._new_observer(), self.decoders, self._device, self._readers)

    def _take(self, block: bool) -> Work | None:
        with suppress(queue.Empty):
            return self._queue.get(block)
        return None


class Runner:
    """Keeps an engine filled, and replaces it when a step fails, so that a failure costs only the video that caused it.

    `take(block)` gives the next video, or None if there is none now.
    """

    def __init__(
        self, new_engine: Callable[[], Engine], limit: "BatchLimit", take: Callable[[bool], Work | None]
    ) -> None:
        self._new_engine, self._limit, self._take = new_engine, limit, take
        self._engine = new_engine()
        self._again: deque[Work] = deque()
        self._suspects: deque[Work] = deque()  # of a batch that failed; each runs alone
        self._isolating = False
        self._shared = False  # whether the engine has held several videos since it was last empty

    def run(self, closing: Callable[[], bool], on_step: Callable[[], None]) -> None:
        """Until `closing()`. Raises if the device fails. Either way, every video that it took has its outcome."""
        ending: BaseException = CancelledError()
        try:
            while not closing():
                self._refill()
                if len(self._engine) and not closing() and not self._step():
                    self._replace_engine()
                on_step()
        except Exception as error:
            ending = error
            raise
        finally:
            for _, outcome in (*self._again, *self._suspects, *self._engine.withdraw()):
                outcome.set_exception(ending)

    def _refill(self) -> None:
        engine = self._engine
        if not len(engine):
            self._shared, self._isolating = False, bool(self._suspects)
            if self._suspects:
                engine.add(*self._suspects.popleft())
        while not self._isolating and self._limit.has_room(engine.frame_bytes()):
            if self._again:
                engine.add(*self._again.popleft())
            elif work := self._take(not len(engine)):
                self._limit.count_new_video()
                engine.add(*work)
            else:
                break
        self._shared |= len(engine) > 1

    def _step(self) -> bool:
        """False if it failed, and left the observer in an unknown state."""
        held = len(self._engine)
        try:
            self._engine.step()
        except Exception as error:
            require_working(self._engine.device)
            works = self._engine.withdraw()
            if is_out_of_memory(error):
                self._engine.decoders.free_idle()
            if not self._shared:
                for video, outcome in works:
                    outcome.set_exception(video_error(video.path, error))
                if is_out_of_memory(error):
                    self._limit.restore()  # The video was too large, and not the batch.
            elif is_out_of_memory(error):
                self._limit.halve(held)
                self._again.extendleft(reversed(works))
            else:
                self._suspects += works
            return False
        return True

    def _replace_engine(self) -> None:
        self._engine = self._new_engine()
        gc.collect()  # Tracebacks hold the failed step's tensors in cycles.
        torch.cuda.empty_cache()


@dataclass
class BatchLimit:
    """How many videos an engine may hold: as many as fit in free memory, and fewer once it has run out."""

    most: int
    gpu_bytes: float = math.inf
    host_bytes: float = math.inf
    decoder_bytes: int = 0  # what each video's decoder takes on the GPU beside its frames
    videos: int = field(init=False)
    _calm: int = field(init=False, default=0)

    def __post_init__(self) -> None:
        self.videos = self.most

    @classmethod
    def choose(cls, batch_size: int, device: torch.device, *, decodes_on_gpu: bool = False) -> "BatchLimit":
        """With 0, a CPU thread takes one video, whose frames then stay in its cache, and a GPU takes what fits."""
        if batch_size or device.type != "cuda":
            return cls(batch_size or 1)
        free = torch.cuda.mem_get_info(device)[0], psutil.virtual_memory().available
        gpu_bytes, host_bytes = (SHARE_OF_FREE_MEMORY * size for size in free)
        return cls(MAX_GPU_BATCH, gpu_bytes, host_bytes, DECODER_BASE_BYTES * decodes_on_gpu)

    def has_room(self, frame_bytes: Sequence[int | None]) -> bool:
        """For one more video beside these. It, and those not open yet (None), count as the largest that is open."""
        if not frame_bytes:
            return True
        if len(frame_bytes) >= self.videos or frame_bytes.count(None) >= MAX_UNOPENED:
            return False
        largest = max(size or 1 for size in frame_bytes)
        sizes = [size or largest for size in (*frame_bytes, None)]
        lengths = {size: run_frames(size, ahead=True) for size in set(sizes)}
        rows, frames, runs = len(sizes), sum(sizes), sum(size * lengths[size] for size in sizes)
        # The robust tracker takes the most, and pads every row to the longest.
        tracking = working_bytes(rows, rows * max(lengths.values()), runs)
        return (
            GPU_RUNS * runs + tracking + GPU_FRAMES * frames + self.decoder_bytes * rows <= self.gpu_bytes
            and HOST_RUNS * runs + HOST_FRAMES * frames <= self.host_bytes
        )

    def halve(self, held: int) -> None:
        """Memory ran out with `held` videos."""
        self.videos, self._calm = max(held // 2, 1), 0

    def restore(self) -> None:
        self.videos = self.most

    def count_new_video(self) -> None:
        self._calm += 1
        if self._calm == CALM_VIDEOS:
            self.videos, self._calm = min(2 * self.videos, self.most), 0
