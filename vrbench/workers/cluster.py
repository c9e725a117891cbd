"""Joining a Ray cluster, and where on it workers go."""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from types import ModuleType
from typing import NamedTuple

from vrbench.errors import InputError, import_extra, require_choice
from vrbench.workers.ray_head import QUIET, private_cluster

EXECUTORS = ("local", "ray")

log = logging.getLogger(__name__)


class Place(NamedTuple):
    """A worker's share of what is free on a node. With no core, it reserves none and runs one thread."""

    node: str
    cores: int
    gpus: int

    @property
    def reserved_cores(self) -> float:
        """Half, so that the worker or its replacement finds room though others have taken cores in the meantime."""
        return self.cores // 2 or self.cores / 2


@contextmanager
def connected() -> Iterator[ModuleType]:
    """Ray, joined to RAY_ADDRESS, or a running cluster, or else a new local one. A caller's own session stays open."""
    ray = import_extra("ray", extra="ray", needed_by="executor=ray")
    if ray.is_initialized():
        yield ray
        return
    address = os.environ.get("RAY_ADDRESS")
    with ExitStack() as stack:
        if address != "local":
            try:
                ray.init(address or "auto", **QUIET)
            except (ConnectionError, ValueError) as error:
                if address:
                    raise InputError(f"can't join the Ray cluster at RAY_ADDRESS={address}: {error}") from error
        if not ray.is_initialized():
            ray.init(stack.enter_context(private_cluster()), **QUIET)
        stack.callback(ray.shutdown)
        yield ray


def free_resources(ray: ModuleType) -> dict[str, dict[str, float]]:
    """What nobody holds, by node. Empty where Ray won't say, as through a `ray://` address."""
    try:  # Ray marks it as an API for developers, but exports it nowhere else.
        return ray._private.state.available_resources_per_node()
    except (AttributeError, ray.exceptions.RaySystemError):
        return {}


def places(
    nodes: list[dict], device: str, most_cores: int = 0, free: Mapping[str, Mapping[str, float]] | None = None
) -> list[Place]:
    """One for each free GPU, with an equal share of its node's free cores; or else one for each node with a free core.

    A node that `free` doesn't list counts as idle.
    """
    require_choice("with executor=ray, device", device, ("auto", "cpu", "cuda"))
    totals = {node["NodeID"]: node["Resources"] for node in nodes if node["Alive"]}
    spare = {node: (free or {}).get(node, total) for node, total in totals.items()}
    sizes = [(node, int(size.get("CPU", 0)), int(size.get("GPU", 0))) for node, size in spare.items()]
    found = [Place(node, cores // gpus, 1) for node, cores, gpus in sizes for _ in range(gpus) if device != "cpu"]
    if not found and device != "cpu" and any(total.get("GPU") for total in totals.values()):
        if device == "cuda":
            raise InputError("others hold every GPU of the Ray cluster, so none is free for device=cuda")
        log.warning("device=auto takes the CPU, because others hold every GPU of the Ray cluster")
    if not found and device != "cuda":
        found = [Place(node, cores, 0) for node, cores, _ in sizes if cores]
        found = found or [Place(node, 0, 0) for node, total in totals.items() if total.get("CPU")][:1]
    if not found:
        raise InputError(f"the Ray cluster has no {'GPU' if device == 'cuda' else 'CPU'} for device={device}")
    return [place._replace(cores=min(place.cores, most_cores or place.cores)) for place in found]
