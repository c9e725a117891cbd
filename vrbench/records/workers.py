"""Tasks spread over Ray actors, which are replaced when they die.

Nobody knows which of a lost worker's tasks killed it, so each is tried again with a worker to itself. Only a task
that goes on killing workers alone is given up.
"""

import asyncio
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from vrbench.errors import InputError
from vrbench.records.cluster import Place, connected, places

MAX_LOSSES = 3  # of workers, to one task or at one place's start
MAX_GIVEN_UP_IN_A_ROW = 10
WAIT_FOR_A_WORKER_S = 600
_TASKS_AHEAD = 2  # times a worker's capacity, to hide the round trip


class Service(Protocol):
    """What runs in a worker. An InputError fails one task; any other error costs the worker."""

    capacity: int

    def submit(self, task: Any, /) -> Future[Any]: ...


# Given the device and the cores, gives the service and anything that the caller should know of it.
StartService = Callable[[str, int], tuple[Service, Any]]


class WorkersLost(InputError):
    """One task has cost too many workers."""


class ClusterError(OSError):
    """The run can't go on. It is no InputError, since it isn't the fault of the task that hears of it."""


class _Actor:
    async def start(self, start_service: StartService, place: Place, shared: Sequence[Path]) -> Any:
        try:
            if unseen := [path for path in shared if not path.exists()]:
                raise InputError(f"can't see {unseen[0]}; all nodes must share a file system, at the same paths")
            self._service, about = start_service("cuda" if place.gpus else "cpu", max(place.cores, 1))
        except InputError as error:
            return error
        return self._service.capacity, about

    async def run(self, task: Any) -> Any:
        try:
            return await asyncio.wrap_future(self._service.submit(task))
        except InputError as error:
            return error


@dataclass(eq=False)
class _Job:
    task: Any
    outcome: Future[Any] = field(default_factory=Future)
    losses: int = 0


@dataclass(eq=False)
class _Worker:
    place: Place
    actor: Any
    failed_starts: int
    room: int = 0  # 0 until it has started
    jobs: set[_Job] = field(default_factory=set)


class Workers:
    """Returns once one worker is up; `about` is what that one said. All state belongs to one thread, fed by events.

    `shared` are paths that every worker must see. `core_each` makes a worker of every core, for pure Python work.
    """

    def __init__(
        self,
        start_service: StartService,
        *,
        device: str,
        most_cores: int = 0,
        shared: Sequence[Path] = (),
        core_each: bool = False,
    ) -> None:
        self._start_service, self._shared = start_service, [path.absolute() for path in shared]
        self._events: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._waiting, self._suspects = deque[_Job](), deque[_Job]()
        self._workers: list[_Worker] = []
        self._first: Future[tuple[int, Any]] = Future()
        self._failure: BaseException | None = None
        self._given_up = self.lost = 0
        with ExitStack() as stack:
            self._ray = stack.enter_context(connected())
            self.places = places(self._ray.nodes(), device, most_cores)
            if core_each:
                self.places = [Place(node, 1, 0) for node, cores, _ in self.places for _ in range(cores)]
            self._actor_class = self._ray.remote(_Actor)
            thread = threading.Thread(target=self._serve, name="vrbench-cluster", daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(self._events.put, None)
            for place in self.places:
                self._events.put(partial(self._start, place))
            capacity, self.about = self._first.result()
            self.capacity = capacity * len(self.places)
            self._open = stack.pop_all()

    def submit(self, task: Any) -> Future[Any]:
        job = _Job(task)
        self._events.put(partial(self._waiting.append, job))
        return job.outcome

    def close(self) -> None:
        self._open.close()

    def _serve(self) -> None:
        last_up = time.monotonic()
        while True:
            try:
                with suppress(queue.Empty):
                    if (event := self._events.get(timeout=1)) is None:
                        break
                    event()
                if self._failure:
                    self._fail(self._failure)
                elif any(worker.room for worker in self._workers):
                    last_up = time.monotonic()
                    self._hand_out()
                elif time.monotonic() - last_up > WAIT_FOR_A_WORKER_S:
                    raise ClusterError(f"no Ray worker has started in {WAIT_FOR_A_WORKER_S} s; see `ray status`")
            except Exception as error:  # Whoever waits must hear of it.
                self._fail(error)
        self._fail(CancelledError())

    def _fail(self, error: BaseException) -> None:
        self._failure, workers, self._workers = error, self._workers, []
        jobs = [*self._waiting, *self._suspects, *(job for worker in workers for job in worker.jobs)]
        self._waiting.clear()
        self._suspects.clear()
        for outcome in (self._first, *(job.outcome for job in jobs)):
            _settle(outcome, error)
        for worker in workers:
            self._ray.kill(worker.actor)

    def _start(self, place: Place, failed_starts: int = 0) -> None:
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        actor = self._actor_class.options(
            num_cpus=place.cores,
            num_gpus=place.gpus,
            max_concurrency=100_000,  # `room` is the limit
            scheduling_strategy=NodeAffinitySchedulingStrategy(place.node, soft=True),
        ).remote()
        self._workers.append(worker := _Worker(place, actor, failed_starts))
        self._expect(worker, actor.start.remote(self._start_service, place, self._shared), self._started)

    def _expect(self, worker: _Worker, reference: Any, handle: Callable[[_Worker, Any], None]) -> None:
        def arrive(reply: Future[Any]) -> None:
            if worker in self._workers:
                if error := reply.exception():
                    self._replace(worker, error)
                else:
                    handle(worker, reply.result())

        reference.future().add_done_callback(lambda reply: self._events.put(partial(arrive, reply)))

    def _started(self, worker: _Worker, reply: Any) -> None:
        if isinstance(reply, InputError):
            raise ClusterError(f"a worker on Ray node {worker.place.node[:8]}: {reply}")
        worker.room = _TASKS_AHEAD * reply[0]
        _settle(self._first, reply)

    def _hand_out(self) -> None:
        up = [worker for worker in self._workers if worker.room]
        for worker in up:
            if self._suspects and not worker.jobs:
                self._send(worker, self._suspects.popleft())
        # While suspects wait, the first worker is left to empty.
        free = [worker for worker in up[bool(self._suspects) :] if not any(job.losses for job in worker.jobs)]
        while self._waiting and free:
            worker = min(free, key=lambda worker: len(worker.jobs) / worker.room)
            if len(worker.jobs) >= worker.room:
                break
            if (job := self._waiting.popleft()).outcome.set_running_or_notify_cancel():
                self._send(worker, job)

    def _send(self, worker: _Worker, job: _Job) -> None:
        worker.jobs.add(job)
        self._expect(worker, worker.actor.run.remote(job.task), partial(self._done, job))

    def _done(self, job: _Job, worker: _Worker, reply: Any) -> None:
        worker.jobs.remove(job)
        self._given_up = 0
        _settle(job.outcome, reply)

    def _replace(self, worker: _Worker, error: BaseException) -> None:
        self._workers.remove(worker)
        self._ray.kill(worker.actor)
        self.lost += 1
        cause = repr(error.cause) if isinstance(error, self._ray.exceptions.RayTaskError) else type(error).__name__
        for job in worker.jobs:
            job.losses += 1
            if job.losses < MAX_LOSSES:
                self._suspects.append(job)
            else:
                self._given_up += 1
                _settle(job.outcome, WorkersLost(f"{MAX_LOSSES} workers in a row died on it ({cause})"))
        failed_starts = 0 if worker.room else worker.failed_starts + 1
        if failed_starts == MAX_LOSSES or self._given_up >= MAX_GIVEN_UP_IN_A_ROW:
            raise ClusterError(f"Ray workers keep dying ({cause}); each node needs this vrbench, and enough memory")
        self._start(worker.place, failed_starts)


def _settle(outcome: Future[Any], reply: Any) -> None:
    if not outcome.done():
        (outcome.set_exception if isinstance(reply, BaseException) else outcome.set_result)(reply)
