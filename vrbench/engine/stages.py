"""Time by stage of the engine, summed over its threads. Nothing is measured outside `timed_stages`."""

import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

STAGES = ("opening", "preparing levels", "decoding", "tracking", "concluding", "metrics")

_OFF = nullcontext()
_lock = threading.Lock()
_seconds: dict[str, float] | None = None


def timed(name: str) -> AbstractContextManager[None]:
    return _OFF if _seconds is None else _timed(name, _seconds)


@contextmanager
def timed_stages() -> Iterator[dict[str, float]]:
    """Yields the seconds of each stage, which grow while the block runs."""
    global _seconds
    _seconds = dict.fromkeys(STAGES, 0.0)
    try:
        yield _seconds
    finally:
        _seconds = None


@contextmanager
def _timed(name: str, seconds: dict[str, float]) -> Iterator[None]:
    from torch.profiler import record_function

    started = time.perf_counter()
    with record_function(name):
        yield
    elapsed = time.perf_counter() - started
    with _lock:
        seconds[name] += elapsed
