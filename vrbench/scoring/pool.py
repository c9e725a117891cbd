"""Where engines run: a thread for each core, one thread that drives a GPU, or processes for CSRT."""

import multiprocessing
import queue
import signal
import threading
from concurrent.futures import CancelledError, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import nullcontext
from functools import cache
from multiprocessing.synchronize import Event
from typing import Protocol

import cv2
import torch

from vrbench.scoring.clips import Clip, Track
from vrbench.scoring.engine import Engine
from vrbench.scoring.robust_observer import make_observer
from vrbench.scoring.settings import Hardware, ScoreSettings, resolve_device
from vrbench.video.decoders import Decoders, choose_decoders

GPU_BATCH_SIZE = 128
CPU = torch.device("cpu")

_pool_closing: Event | None = None  # set in worker processes only


class TrackingPool(Protocol):
    device: torch.device
    decoders: Decoders
    capacity: int  # how many videos it works on at once

    def submit(self, clip: Clip) -> Future[Track]: ...

    def close(self) -> None: ...


def open_pool(settings: ScoreSettings, hardware: Hardware) -> TrackingPool:
    device = resolve_device(hardware.device)
    return _ProcessPool(settings, hardware) if settings.tracker == "csrt" else _ThreadPool(settings, hardware, device)


class _ThreadPool:
    def __init__(self, settings: ScoreSettings, hardware: Hardware, device: torch.device) -> None:
        self.device, self.decoders = device, choose_decoders(hardware.decoder, device)
        on_gpu = device.type == "cuda"
        self._settings = settings
        self._batch_size = hardware.batch_size or (GPU_BATCH_SIZE if on_gpu else 1)
        self._readers = ThreadPoolExecutor(hardware.cores, "vrbench-decode") if on_gpu else None
        self._queue: queue.SimpleQueue[tuple[Clip, Future[Track]] | None] = queue.SimpleQueue()
        self._closing = False
        # Work is spread over videos, so threads within an operation would only compete with it.
        self._library_threads = torch.get_num_threads(), cv2.getNumThreads()
        _set_library_threads(1, 1)
        self._threads = [
            threading.Thread(target=self._work, name="vrbench-track", daemon=True)
            for _ in range(1 if on_gpu else hardware.cores)
        ]
        self.capacity = self._batch_size * len(self._threads)
        for thread in self._threads:
            thread.start()

    def submit(self, clip: Clip) -> Future[Track]:
        outcome: Future[Track] = Future()
        self._queue.put((clip, outcome))
        return outcome

    def close(self) -> None:
        self._closing = True
        for _ in self._threads:
            self._queue.put(None)
        for thread in self._threads:
            thread.join()
        if self._readers:
            self._readers.shutdown()
        self.decoders.close()
        _set_library_threads(*self._library_threads)

    def _work(self) -> None:
        try:
            with torch.inference_mode(), torch.cuda.device(self.device) if self._readers else nullcontext():
                self._run_engine()
        except Exception as error:
            # A fault of the device or of this code. Whoever waits for a video must hear of it.
            while not self._closing:
                if work := self._queue.get():
                    work[1].set_exception(error)

    def _run_engine(self) -> None:
        engine = Engine(make_observer(self._settings, self.device), self.decoders, self.device, self._readers)
        try:
            while self._refill(engine):
                engine.step()
        except Exception as error:
            engine.abort(error)
            raise
        engine.abort(CancelledError())

    def _refill(self, engine: Engine) -> bool:
        """Fill free places, waiting only if there is nothing else to do. False once the pool closes."""
        while not self._closing and len(engine) < self._batch_size:
            try:
                work = self._queue.get(block=not len(engine))
            except queue.Empty:
                break
            if work:
                engine.add(*work)
        return not self._closing


class _ProcessPool:
    """Each process decodes and tracks whole videos on the CPU, so that no frame crosses between processes."""

    device = CPU

    def __init__(self, settings: ScoreSettings, hardware: Hardware) -> None:
        self.decoders, self.capacity = choose_decoders(hardware.decoder, CPU), hardware.cores
        self._settings = settings
        # Forking a process that has started threads or CUDA can hang.
        context = multiprocessing.get_context("spawn")
        self._closing = context.Event()
        self._processes = ProcessPoolExecutor(hardware.cores, context, _start_worker, (self._closing,))

    def submit(self, clip: Clip) -> Future[Track]:
        return self._processes.submit(_track_alone, clip, self._settings, self.decoders.name)

    def close(self) -> None:
        self._closing.set()
        self._processes.shutdown(cancel_futures=True)
        self.decoders.close()


def _set_library_threads(in_torch: int, in_opencv: int) -> None:
    torch.set_num_threads(in_torch)
    cv2.setNumThreads(in_opencv)


def _start_worker(closing: Event) -> None:
    global _pool_closing
    _pool_closing = closing
    # Ctrl-C reaches every process. The parent answers it by closing the pool.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _set_library_threads(1, 1)


@cache
def _cpu_decoders(name: str) -> Decoders:
    return choose_decoders(name, CPU)


@torch.inference_mode()
def _track_alone(clip: Clip, settings: ScoreSettings, decoder: str) -> Track:
    engine = Engine(make_observer(settings, CPU), _cpu_decoders(decoder), CPU)
    outcome: Future[Track] = Future()
    engine.add(clip, outcome)
    while len(engine):
        if _pool_closing and _pool_closing.is_set():
            engine.abort(CancelledError())
        else:
            engine.step()
    return outcome.result()
