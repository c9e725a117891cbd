"""Who reads ahead for an engine: the GPU's decode engines and the CPU's cores work at once."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace

import torch
from torch import Tensor

from vrbench.engine.decoder_process import SLOTS, DecoderProcess
from vrbench.video.decoders import Decoders

# One for each decode engine of an H100 or H200. More only contend.
NVDEC_THREADS = 7
# For the threads that feed NVDEC, and the one that tracks.
SPARE_CORES = 2


class DecodeQueue:
    """One decoder, which works on `width` videos at once, and the threads that call it."""

    def __init__(self, decoders: Decoders, width: int, threads: int | None = None) -> None:
        self.decoders, self.width, self.threads = decoders, width, threads or width
        self.executor = ThreadPoolExecutor(self.threads, f"vrbench-{decoders.name}")
        self._unfinished: set[Future[Tensor]] = set()

    @property
    def backlog(self) -> float:
        return len(self._unfinished) / self.width

    def submit(self, read: Callable[[], Tensor]) -> Future[Tensor]:
        future = self.executor.submit(read)
        self._unfinished.add(future)
        future.add_done_callback(self._unfinished.discard)
        return future

    def close(self) -> None:
        self.executor.shutdown()


class DecodeThreads:
    """PyAV takes the interpreter's lock several times a frame, so it gets a process and a queue for each core.

    Their threads here only wait and copy. Threads and processes start when they are first given a video.
    """

    def __init__(self, decoders: Decoders, cores: int, device: torch.device) -> None:
        cpu_cores = max(cores - SPARE_CORES, 1) if decoders.parts else cores
        self._resources = ExitStack()
        self.queues: list[DecodeQueue] = []
        for one in decoders.parts or [decoders]:
            if one.name != "pyav":
                self.queues.append(DecodeQueue(one, NVDEC_THREADS if one.name == "nvdec" else cpu_cores))
                continue
            for _ in range(cpu_cores):
                process = self._resources.enter_context(closing(DecoderProcess(device)))
                self.queues.append(DecodeQueue(replace(one, open=process.open), 1, SLOTS))
        self._resizing = DecodeQueue(decoders, cpu_cores)
        for queue in (*self.queues, self._resizing):
            self._resources.callback(queue.close)

    def choose(self, *, resizes: bool) -> DecodeQueue:
        """The queue for a new video. A faster one works off its reads sooner, and so is chosen more often."""
        return self._resizing if resizes else min(self.queues, key=lambda queue: queue.backlog)

    def close(self) -> None:
        self._resources.close()
