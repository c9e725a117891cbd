"""Keeps a trainer's process from disturbing the referee: its forks, and its defaults for new tensors."""

import concurrent.futures.thread  # noqa: F401 - Its fork hook takes a lock that calls need, so ours must run before it.
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

Result = TypeVar("Result")


class _ForkGate:
    """A fork waits for the calls in progress, so a child inherits no held lock and nothing half made."""

    def __init__(self) -> None:
        self._changed, self._calls, self._forks, self.forked = threading.Condition(), 0, 0, False

    @contextmanager
    def call(self) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: not self._forks)
            self._calls += 1
        try:
            yield
        finally:
            with self._changed:
                self._calls -= 1
                self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._forks += 1
            self._changed.wait_for(lambda: not self._calls)

    def open(self) -> None:
        with self._changed:
            self._forks -= 1
            self._changed.notify_all()

    def open_in_child(self) -> None:
        self._changed, self._calls, self._forks, self.forked = threading.Condition(), 0, 0, True


_gate = _ForkGate()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_gate.close, after_in_parent=_gate.open, after_in_child=_gate.open_in_child)


class _Float32(TorchFunctionMode):
    """Does again in float32 what fell back on the default dtype. That is shared by all threads, so it can't be set."""

    def __torch_function__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        kwargs, default = dict(kwargs or {}), torch.get_default_dtype()
        result = func(*args, **kwargs)
        if not isinstance(result, Tensor) or result.dtype != default:
            return result
        given = [one for arg in (*args, *kwargs.values()) for one in (arg if isinstance(arg, list | tuple) else [arg])]
        if func is Tensor.double or any(getattr(one, "dtype", one) is default for one in given):
            return result
        tensors = [one for one in args if isinstance(one, Tensor)]
        if not tensors:
            return result if func is torch.as_tensor and hasattr(args[0], "dtype") else func(*args, **kwargs | _FLOAT32)
        if func in (torch.where, Tensor.where):
            args = [torch.tensor(one, dtype=torch.float32) if isinstance(one, float) else one for one in args]
            return func(*args, **kwargs)
        return func(*(one.float() if isinstance(one, Tensor) else one for one in args), **kwargs)


_FLOAT32 = {"dtype": torch.float32}


def with_own_defaults(work: Callable[..., Result], *arguments: Any) -> Result:
    """In this thread, new tensors are float32 and on the CPU unless they are asked to be otherwise."""
    with ExitStack() as settings:
        if torch.get_default_device().type != "cpu":
            settings.enter_context(torch.device("cpu"))
        if torch.get_default_dtype() != torch.float32:
            settings.enter_context(_Float32())
        return work(*arguments)


def sheltered(work: Callable[..., Result], *arguments: Any) -> Result:
    """For a call from outside. `work` must not come here again."""
    with _gate.call():
        if _gate.forked and torch.get_num_threads() > 1 and not torch.cuda.is_initialized():
            # OpenMP would wait for the team that the forking thread had in the parent. A new thread gets a new team.
            with ThreadPoolExecutor(1, "vrbench-reward") as thread:
                return thread.submit(with_own_defaults, work, *arguments).result()
        return with_own_defaults(work, *arguments)
