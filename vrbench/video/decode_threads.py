"""Threads for each side of a run's decoders: the GPU's decode engines and the CPU's cores work at once."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from torch import Tensor

from vrbench.video.decoders import Decoders

# One for each decode engine of an H100 or H200. More only contend.
NVDEC_THREADS = 7
# For the threads that feed NVDEC, and the one that tracks.
SPARE_CORES = 2


class Side:
    """One decoder and its threads."""

    def __init__(self, decoders: Decoders, threads: int) -> None:
        self.decoders, self.threads = decoders, threads
        self.executor = ThreadPoolExecutor(threads, f"vrbench-{decoders.name}")
        self._unfinished: set[Future[Tensor]] = set()

    @property
    def backlog(self) -> float:
        return len(self._unfinished) / self.threads

    def submit(self, read: Callable[[], Tensor]) -> Future[Tensor]:
        future = self.executor.submit(read)
        self._unfinished.add(future)
        future.add_done_callback(self._unfinished.discard)
        return future


class DecodeThreads:
    def __init__(self, decoders: Decoders, cores: int) -> None:
        cpu_threads = max(cores - SPARE_CORES, 1) if decoders.sides else cores
        self.sides = [
            Side(side, NVDEC_THREADS if side.name == "nvdec" else cpu_threads) for side in decoders.sides or [decoders]
        ]

    def choose(self, *, needs_cpu: bool) -> Side:
        """The side for a new video. The faster one works off its reads sooner, and so is chosen more often."""
        return self.sides[-1] if needs_cpu else min(self.sides, key=lambda side: side.backlog)

    def close(self) -> None:
        for side in self.sides:
            side.executor.shutdown()
