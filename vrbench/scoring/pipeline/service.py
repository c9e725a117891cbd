"""The side of scoring that has torch: videos to the engine, its notes to tracks, and paths to metrics."""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

import torch

from vrbench.engine.observers.observer import make_observer
from vrbench.engine.runner import EngineThreads
from vrbench.engine.videos import Notes, TrackerInput, Video
from vrbench.kernels.devices import resolve_device
from vrbench.records.machine import describe_device
from vrbench.scoring.pipeline.cpu_work import CpuWork
from vrbench.scoring.pipeline.cpu_workers import CpuWorkers
from vrbench.scoring.pipeline.tasks import PoolFacts, Task, Track, VideoTask, blame
from vrbench.scoring.settings import Hardware, ScoreSettings
from vrbench.workers.cores import one_thread_an_operation
from vrbench.workers.service import forward


class ScoringService:
    """A TrackingPool in this process. On the CPU it runs at most `most_threads` engines.

    `batched` is the arrangement for a GPU, and the default there: one engine, with all else in other processes.
    `on_step` is called from its threads each time that videos advance.
    """

    def __init__(
        self,
        settings: ScoreSettings,
        hardware: Hardware,
        on_step: Callable[[], None] = lambda: None,
        *,
        most_threads: int | None = None,
        batched: bool | None = None,
    ) -> None:
        device = resolve_device(hardware.device)
        device = torch.device("cpu") if settings.tracker == "csrt" else device
        batched = device.type != "cpu" if batched is None else batched
        new_observer = partial(
            make_observer,
            device,
            tracker=settings.tracker,
            referee=settings.referee,
            search_margin=settings.search_margin,
            frame_step=settings.frame_step,
            tolerance=settings.fidelity_pixel_threshold,
        )
        self._work, self.cpu_workers = CpuWork(settings), None
        with ExitStack() as resources:
            resources.enter_context(one_thread_an_operation())
            if device.type == "cpu":
                from vrbench.kernels.compiling_cpu import reporting_compilation

                resources.enter_context(reporting_compilation(on_step))
            if batched:
                self.cpu_workers = resources.enter_context(closing(CpuWorkers(settings, hardware, self._work)))
            self._engines = EngineThreads(
                new_observer,
                device,
                decoder=hardware.decoder,
                cores=hardware.cores if batched else min(hardware.cores, most_threads or hardware.cores),
                batch_size=hardware.batch_size,
                batched=batched,
                on_step=on_step,
            )
            resources.callback(self._engines.close)
            self._resources = resources.pop_all()
        self.capacity, decoders = self._engines.capacity, self._engines.decoders
        self.facts = PoolFacts(str(device), describe_device(device), decoders.name, decoders.reason)

    def submit(self, task: Task) -> Future[Any]:
        if not isinstance(task, VideoTask):
            return (self.cpu_workers or self._work).submit(("measure", task))
        if self.cpu_workers and task.files:
            # It takes a place in the batch only once its level is ready.
            ready = self.cpu_workers.tracker_input(task)
            return forward(ready, Future(), partial(self._track, task), partial(blame, task))
        return self._track(task)

    def close(self) -> None:
        self._resources.close()

    def _track(self, task: VideoTask, ready: TrackerInput | None = None) -> Future[Track]:
        def tracker_input() -> TrackerInput:
            return ready or self._work.levels.tracker_input(task)

        def conclude(notes: Notes) -> Future[Track]:
            # With no verdict to give and no route to fit, there is less to do than to send.
            elsewhere = self.cpu_workers if task.files or task.fits_route else None
            return (elsewhere or self._work).submit(("conclude", task, notes))

        noted: Future[Notes] = Future()
        outcome = forward(noted, Future(), conclude, partial(blame, task))
        self._engines.submit(Video(task.path, tracker_input, task.resize_to), noted)
        return outcome
