"""Engines in this process: a thread for each core, or one thread that drives a GPU."""

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, closing, suppress
from copy import copy

import torch

from vrbench.engine.batch_limit import BatchLimit
from vrbench.engine.decode_threads import DecodeThreads
from vrbench.engine.engine import Engine, Work
from vrbench.engine.observers.observer import Observer
from vrbench.engine.runner import Runner
from vrbench.engine.transfers import on_device
from vrbench.engine.videos import Notes, Video
from vrbench.video.decoders import choose_decoders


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
