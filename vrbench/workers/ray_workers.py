"""Supervised workers that are actors of a Ray cluster."""

import asyncio
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from vrbench.errors import InputError
from vrbench.workers.cluster import Place, connected, free_resources, places
from vrbench.workers.service import Service
from vrbench.workers.supervisor import ClusterError, Policy, Supervisor

POLICY = Policy(
    most_losses=3,
    tasks_ahead=2,
    starts_on_demand=False,
    advice="see `ray status`; each node needs this vrbench, and enough memory",
)
RELEASE_WAIT_S = 3

# Given the device and the cores, gives the service and anything that the caller should know of it.
StartService = Callable[[str, int], tuple[Service, Any]]


class RayWorkers(Supervisor):
    """`shared` are paths that every worker must see. `core_each` makes a worker of every core, for pure Python work."""

    def __init__(
        self,
        start_service: StartService,
        *,
        device: str,
        most_cores: int = 0,
        shared: Sequence[Path] = (),
        core_each: bool = False,
    ) -> None:
        self._connection = ExitStack()
        with self._connection:
            ray = self._connection.enter_context(connected())
            free = free_resources(ray)
            self._connection.callback(_await_release, ray, free)
            self.places = places(ray.nodes(), device, most_cores, free)
            if core_each:
                self.places = [
                    Place(node, min(cores, 1), 0) for node, cores, _ in self.places for _ in range(cores or 1)
                ]
            launch = partial(_RayWorker, ray, ray.remote(_Actor), start_service, [path.absolute() for path in shared])
            super().__init__([partial(launch, place) for place in self.places], POLICY)
            self._connection = self._connection.pop_all()

    def close(self) -> None:
        with self._connection:
            super().close()


def _await_release(ray: ModuleType, before: dict[str, dict[str, float]]) -> None:
    """Ray's count lags, and the next step of a job would take what these workers held for someone else's."""
    deadline = time.monotonic() + RELEASE_WAIT_S
    while time.monotonic() < deadline and any(
        now.get(kind, 0) < before.get(node, {}).get(kind, 0)
        for node, now in free_resources(ray).items()
        for kind in ("CPU", "GPU")
    ):
        time.sleep(0.05)


class _RayWorker:
    def __init__(
        self, ray: ModuleType, actor_class: Any, start_service: StartService, shared: Sequence[Path], place: Place
    ) -> None:
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        self._ray = ray
        self._actor = actor_class.options(
            num_cpus=place.reserved_cores,
            num_gpus=place.gpus,
            max_concurrency=100_000,  # The supervisor sets the limit.
            scheduling_strategy=NodeAffinitySchedulingStrategy(place.node, soft=True),
        ).remote()
        self.started = self._reply(self._actor.start.remote(start_service, place, shared))

    def run(self, task: Any) -> Future[Any]:
        return self._reply(self._actor.run.remote(task))

    def stop(self, *, idle: bool) -> None:
        self._ray.kill(self._actor)

    def _reply(self, reference: Any) -> Future[Any]:
        """Ray's errors run to many lines, and a cause should fit in one."""
        reply: Future[Any] = Future()

        def settle(done: Future[Any]) -> None:
            if error := done.exception():
                raised = isinstance(error, self._ray.exceptions.RayTaskError)
                reply.set_exception(RuntimeError(repr(vars(error)["cause"]) if raised else type(error).__name__))
            else:
                reply.set_result(done.result())

        reference.future().add_done_callback(settle)
        return reply


class _Actor:
    async def start(self, start_service: StartService, place: Place, shared: Sequence[Path]) -> Any:
        try:
            if unseen := [path for path in shared if not path.exists()]:
                raise InputError(f"can't see {unseen[0]}; all nodes must share a file system, at the same paths")
            self._service, about = start_service("cuda" if place.gpus else "cpu", max(place.cores, 1))
        except InputError as error:
            return ClusterError(f"a worker on Ray node {place.node[:8]}: {error}")
        return self._service.capacity, about

    async def run(self, task: Any) -> Any:
        try:
            return await asyncio.wrap_future(self._service.submit(task))
        except InputError as error:
            return error
