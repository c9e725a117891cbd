"""Where videos are scored: in worker processes, which a video may crash or hang, on a Ray cluster, or in this process.

Only the last imports torch here.
"""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from vrbench.scoring.pipeline.tasks import PoolFacts, Task, VideoTask, blame
from vrbench.scoring.settings import WORKER_MODULE, Hardware, ScoreSettings
from vrbench.workers.process_worker import ProcessWorker
from vrbench.workers.ray_workers import RayWorkers
from vrbench.workers.service import forward
from vrbench.workers.supervisor import Policy, Supervisor

ADVICE = "try decoder=pyav or device=cpu, or isolate=false to see the fault in this process"
# An engine's thread holds the interpreter's lock for about a tenth of its time, so more would queue for it.
THREADS_A_PROCESS = 4
# Even two lose a tenth, so a run with this many videos a core repays starting a process for each, up to this many.
VIDEOS_A_PROCESS, MOST_LONE_PROCESSES = 50, 4
LINE_MODULE, LINES_A_PROCESS = "vrbench.scoring.pipeline.line_service", 40


class TrackingPool(Protocol):
    facts: PoolFacts
    capacity: int  # how many videos it works on at once

    def submit(self, task: Task) -> Future[Any]:
        """A task gives its Track, and comparisons give a list with the metrics of each."""

    def close(self) -> None: ...


def open_pool(
    settings: ScoreSettings, hardware: Hardware, shared: Sequence[Path] = (), videos: int = 0
) -> TrackingPool:
    """Ray's workers must be able to see the `shared` folders. `videos` is how many are expected, if that is known."""
    if hardware.executor == "ray":
        start = partial(_start_on_node, settings, hardware)
        device = "cpu" if settings.tracker == "csrt" or settings.answer == "line" else hardware.device
        cluster = RayWorkers(start, device=device, most_cores=hardware.workers, shared=shared)
        name = f"{len(cluster.places)} × {cluster.about.device_name} under Ray"
        return _SupervisedPool(cluster, replace(cluster.about, device_name=name), settings)
    if not hardware.isolate:
        return _start_in_process(settings, hardware, hardware.cores, lambda: None)[0]
    workers = _start_processes(settings, hardware, videos)
    return _SupervisedPool(workers, workers.about, settings)


class _SupervisedPool:
    """A worker decodes and tracks whole videos, so that no frame comes to this process."""

    def __init__(self, workers: Supervisor, facts: PoolFacts, settings: ScoreSettings) -> None:
        self.facts, self.capacity, self._workers = facts, workers.capacity, workers
        # Beside CSRT, preparing a level again costs nothing, and an idle core much.
        self._by_level = settings.tracker != "csrt"

    def submit(self, task: Task) -> Future[Any]:
        if not isinstance(task, VideoTask):
            return self._workers.submit(task, urgent=True)
        # A worker may have another working folder.
        level = task.level.absolute() if isinstance(task.level, Path) else task.level
        absolute = replace(task, path=task.path.absolute(), level=level)
        reply = self._workers.submit(absolute, group=absolute.group if self._by_level else None)
        return forward(reply, Future(), blame=partial(blame, task))

    def close(self) -> None:
        self._workers.close()


def _start_processes(settings: ScoreSettings, hardware: Hardware, videos: int) -> Supervisor:
    """The first finds the device. On the CPU others join it when videos wait, until there is a thread for each core."""
    csrt, lines = settings.tracker == "csrt", settings.answer == "line"
    repaid = min(videos // VIDEOS_A_PROCESS, MOST_LONE_PROCESSES, hardware.cores)
    processes = hardware.cores if csrt else max(math.ceil(hardware.cores / THREADS_A_PROCESS), repaid)
    if lines:  # Judging a line holds the interpreter's lock for much of its time.
        processes = max(min(videos // LINES_A_PROCESS, hardware.cores), 1)
    threads = [len(range(index, hardware.cores, processes)) for index in range(processes)]
    device, batch_size = "cpu" if lines else hardware.device, 1 if csrt and processes > 1 else hardware.batch_size

    def launch(most_threads: int) -> ProcessWorker:
        own = replace(hardware, device=device, batch_size=batch_size)
        start = partial(_start_in_process, settings, own, most_threads)
        module = LINE_MODULE if lines else WORKER_MODULE
        return ProcessWorker(module, start, stall_seconds=hardware.stall_seconds, reusable=on_cpu)

    def on_cpu() -> bool:
        """An idle worker would else hold on to GPU memory."""
        return device == "cpu"

    policy = Policy(most_losses=2, tasks_ahead=1 if csrt and processes > 1 else 2, starts_on_demand=True, advice=ADVICE)
    first, *others = (partial(launch, count) for count in threads)
    if lines:  # There is no device to find, so they all start together.
        return Supervisor([first, *others], replace(policy, starts_on_demand=False))
    workers = Supervisor([first], policy)
    device = workers.about.device
    if on_cpu():
        workers.extend(others)
    return workers


def _start_in_process(
    settings: ScoreSettings, hardware: Hardware, most_threads: int, on_step: Callable[[], None]
) -> tuple[TrackingPool, PoolFacts]:
    if settings.answer == "line":
        from vrbench.scoring.pipeline.line_service import LineService

        lines = LineService(settings, most_threads, on_step)
        return lines, lines.facts
    from vrbench.scoring.pipeline.service import ScoringService

    service = ScoringService(settings, hardware, on_step, most_threads=most_threads)
    return service, service.facts


def _start_on_node(
    settings: ScoreSettings, hardware: Hardware, device: str, cores: int
) -> tuple[TrackingPool, PoolFacts]:
    # With a card, `auto` stays so: Ray also hands out cards that torch can't use.
    device = hardware.device if device == "cuda" else device
    pool = open_pool(settings, replace(hardware, device=device, workers=cores, executor="local"))
    return pool, pool.facts
