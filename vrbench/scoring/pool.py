"""Where engines run: a thread for each core, one thread that drives a GPU, or processes for CSRT and suspects."""

import logging
import multiprocessing
import queue
import signal
import sys
import threading
from concurrent.futures import CancelledError, Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import nullcontext
from copy import copy
from dataclasses import replace
from functools import cache
from multiprocessing.synchronize import Event
from typing import Protocol

import cv2
import torch

from vrbench.errors import VideoError
from vrbench.scoring.batch_limit import BatchLimit
from vrbench.scoring.clips import Clip, Track
from vrbench.scoring.engine import Engine, Work
from vrbench.scoring.open_videos import OpenVideos
from vrbench.scoring.robust_observer import make_observer
from vrbench.scoring.runner import Runner
from vrbench.scoring.settings import Hardware, ScoreSettings, resolve_device
from vrbench.video.decode_threads import DecodeThreads
from vrbench.video.decoders import Decoders, choose_decoders

CPU = torch.device("cpu")

_pool_closing: Event | None = None  # set in worker processes only

log = logging.getLogger(__name__)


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
        self._settings, self._hardware = settings, hardware
        self._isolation: _ProcessPool | None = None
        self._limit = BatchLimit.choose(hardware.batch_size, device)
        self._readers = DecodeThreads(self.decoders, hardware.cores) if on_gpu else None
        self._queue: queue.SimpleQueue[Work | None] = queue.SimpleQueue()
        self._closing, self._open_videos = False, OpenVideos()
        # Work is spread over videos, so threads within an operation would only compete with it.
        self._library_threads = torch.get_num_threads(), cv2.getNumThreads()
        _set_library_threads(1, 1)
        self._threads = [
            threading.Thread(target=self._work, name="vrbench-track", daemon=True)
            for _ in range(1 if on_gpu else hardware.cores)
        ]
        self.capacity = self._limit.most * len(self._threads)
        for thread in self._threads:
            thread.start()

    def submit(self, clip: Clip) -> Future[Track]:
        # Ray replaces a worker that dies, and finds the cause itself.
        if self._hardware.executor != "ray" and self._open_videos.is_suspect(clip.path):
            return self._isolate(clip)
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
            self._readers.close()
        self._open_videos.close()
        if self._isolation:
            self._isolation.close()
        self.decoders.close()
        _set_library_threads(*self._library_threads)

    def _isolate(self, clip: Clip) -> Future[Track]:
        def acquit(outcome: Future[Track]) -> None:
            if not (outcome.cancelled() or outcome.exception()):
                self._open_videos.acquit(clip.path)

        log.warning("%s was open when an earlier run died, so it is tracked in a separate process", clip.path)
        if self._isolation is None:
            self._isolation = _ProcessPool(self._settings, replace(self._hardware, workers=1), self.device)
        outcome = self._isolation.submit(clip)
        outcome.add_done_callback(acquit)
        return outcome

    def _work(self) -> None:
        try:
            with torch.inference_mode(), torch.cuda.device(self.device) if self._readers else nullcontext():
                Runner(self._new_engine, copy(self._limit), self._take).run(lambda: self._closing)
        except Exception as error:
            # A fault of the device or of this code. Whoever waits for a video must hear of it.
            while not self._closing:
                if work := self._queue.get():
                    work[1].set_exception(error)

    def _new_engine(self) -> Engine:
        return Engine(make_observer(self._settings, self.device), self.decoders, self.device, self._readers)

    def _take(self, block: bool) -> Work | None:
        try:
            work = self._queue.get(block)
        except queue.Empty:
            return None
        if work:
            self._open_videos.hold(work[0].path, work[1])
        return work


class _ProcessPool:
    """Each process decodes and tracks whole videos, so that no frame crosses between processes."""

    def __init__(self, settings: ScoreSettings, hardware: Hardware, device: torch.device = CPU) -> None:
        self.device, self.decoders, self.capacity = device, choose_decoders(hardware.decoder, device), hardware.cores
        self._settings, self._decoder = settings, hardware.decoder
        # Forking this process, with its threads and CUDA, can hang. A fresh server imports torch once for all workers.
        self._context = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
        self._context.set_forkserver_preload([__name__])
        self._closing = self._context.Event()
        # An executor for each process, since one that loses a process fails all of its work.
        self._idle: queue.LifoQueue[ProcessPoolExecutor] = queue.LifoQueue()
        for _ in range(hardware.cores):
            self._idle.put(self._new_process())
        self._waiters = ThreadPoolExecutor(hardware.cores, "vrbench-csrt")

    def submit(self, clip: Clip) -> Future[Track]:
        return self._waiters.submit(self._track, clip)

    def close(self) -> None:
        self._closing.set()
        self._waiters.shutdown(cancel_futures=True)
        # Together, as each takes a while to unload its libraries.
        with ThreadPoolExecutor(self.capacity) as stoppers:
            while not self._idle.empty():
                stoppers.submit(self._idle.get().shutdown)
        self.decoders.close()

    def _new_process(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, self._context, _start_worker, (self._closing,))

    def _track(self, clip: Clip) -> Track:
        process = self._idle.get()
        try:
            # Twice, since the process may have died while idle, or been killed for another's use of memory.
            for _ in range(2):
                try:
                    return process.submit(_track_alone, clip, self._settings, self._decoder, self.device).result()
                except BrokenProcessPool:
                    process.shutdown()
                    process = self._new_process()
            raise VideoError(f"{clip.path}: the process that tracked it died, twice: it crashed or ran out of memory")
        finally:
            self._idle.put(process)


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
def _worker_decoders(name: str, device: torch.device) -> Decoders:
    if device.type == "cuda":
        torch.cuda.set_device(device)
    return choose_decoders(name, device)


@torch.inference_mode()
def _track_alone(clip: Clip, settings: ScoreSettings, decoder: str, device: torch.device) -> Track:
    decoders = _worker_decoders(decoder, device)
    outcome: Future[Track] = Future()
    works = iter([(clip, outcome)])
    Runner(
        lambda: Engine(make_observer(settings, device), decoders, device),
        BatchLimit(1),
        lambda _block: next(works, None),
    ).run(lambda: outcome.done() or bool(_pool_closing and _pool_closing.is_set()))
    if not outcome.done():
        raise CancelledError
    return outcome.result()
