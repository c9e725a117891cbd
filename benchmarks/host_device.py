"""Torch's meta device as a stand-in for a GPU. Nothing is computed, and launches and waits are counted."""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import torch
import torch._dynamo  # The meta device loads it on first use, which fails if two threads do so at once.
import triton
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from triton.backends.compiler import GPUTarget

from vrbench.engine import decoder_process, open_video, runner, transfers
from vrbench.kernels import dispatch, graphs
from vrbench.scoring.pipeline import service

META = torch.device("meta")
aten = torch.ops.aten
_NO_LAUNCH = "empty", "new_empty", "_unsafe_view", "lift_fresh", "record_stream"


class Tally:
    """`seconds` is the CPU time spent on imitating the device. Waits in the engine's thread are kept apart."""

    def __init__(self) -> None:
        self.counts, self._lock = Counter[str](), threading.Lock()

    def add(self, name: str, amount: Any = 1) -> None:
        with self._lock:
            self.counts[name] += amount

    def wait(self, *_: object) -> None:
        self.add("waits" if threading.current_thread().name == "vrbench-track" else "reader waits")


class Counting(TorchDispatchMode):
    def __init__(self, tally: Tally) -> None:
        super().__init__()
        self._tally, self._depth = tally, 0

    def __torch_dispatch__(self, operation: Any, types: Any, arguments: Any = (), named: Any = None) -> Any:
        started, self._depth = time.thread_time(), self._depth + 1
        named = named or {}
        tensors = [one for one in tree_leaves((arguments, named)) if isinstance(one, torch.Tensor)]
        on_host = not any(one.is_meta for one in tensors) and named.get("device") != META
        on_host &= not any(one == META for one in arguments if isinstance(one, torch.device))
        own = 0.0
        try:
            if not on_host:
                return self._imitate(operation, arguments, named, tensors)
            begun = time.thread_time()
            result = operation(*arguments, **named)
            own = time.thread_time() - begun  # Work on the host's tensors is real.
            return result
        finally:
            self._depth -= 1
            if not self._depth:
                self._tally.add("seconds", time.thread_time() - started - own)

    def _imitate(self, operation: Any, arguments: Any, named: Any, tensors: list[torch.Tensor]) -> Any:
        if torch._C._dispatch_has_kernel_for_dispatch_key(operation.name(), "CompositeImplicitAutograd"):
            with self:
                return operation.decompose(*arguments, **named)
        if not operation.is_view and not operation.__name__.startswith(_NO_LAUNCH):
            self._tally.add("launches")
        if operation is aten._to_copy.default:
            source, target = arguments[0], named.get("device") or arguments[0].device
            if source.device != target and not named.get("non_blocking"):
                self._tally.wait()
            if source.is_meta and target != META:
                return torch.full(source.shape, 0.5 if source.is_floating_point() else 1, dtype=source.dtype)
        elif len({one.device for one in tensors if one.dim()}) > 1:
            # CUDA copies host indices, and whatever is not marked non-blocking, only once the stream is done.
            queued = operation is aten.copy_.default and any(arguments[2:])
            if not queued:
                self._tally.wait()
        return operation(*arguments, **named)


@contextmanager
def imitated_gpu() -> Iterator[Tally]:
    """Scoring in this process takes the meta device for its GPU. Triton's wrappers run, and its launches don't."""
    tally, form = Tally(), dispatch._form
    replacements = [
        (service, "resolve_device", lambda name: META),
        (runner, "on_device", lambda device: Counting(tally)),
        (open_video, "own_stream", lambda device: Counting(tally)),
        *((module, "wait_for", tally.wait) for module in (transfers, open_video, decoder_process)),
        (dispatch, "_form", lambda kernel, name: form(kernel, "triton" if _has_card() else name)),
        (graphs, "_stream_of", lambda device: None),
        (graphs, "_capture", lambda function, inputs: (function(*inputs), lambda: tally.add("launches"))),
        (triton.runtime.driver, "_active", SimpleNamespace(get_current_target=lambda: GPUTarget("cuda", 90, 32))),
        (triton.JITFunction, "run", lambda *_, **__: tally.add("triton launches")),
    ]
    with ExitStack() as patches:
        for owner, name, replacement in replacements:
            patches.enter_context(patch.object(owner, name, replacement))
        yield tally


def _has_card() -> bool:
    return threading.current_thread().name == "vrbench-track"
