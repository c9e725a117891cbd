"""Keeping in memory what is costly to make from a level's files, for any number of threads."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Generic, TypeVar

Value = TypeVar("Value")
LOCKS = 64


class KeyLocks:
    """A fixed number of locks that keys share, so that a thread seldom waits for another key's work."""

    def __init__(self) -> None:
        self._locks = [threading.Lock() for _ in range(LOCKS)]

    def __getitem__(self, key: Hashable) -> threading.Lock:
        return self._locks[hash(key) % LOCKS]


class MemoryCache(Generic[Value]):
    """Holds the `kept` values that were used last. Threads that want the same key wait while one makes its value."""

    def __init__(self, kept: int) -> None:
        self._kept, self._values = kept, OrderedDict[Hashable, Value]()
        self._making, self._keeping = KeyLocks(), threading.Lock()

    def __reduce__(self) -> tuple[type, tuple[int]]:
        """A copy starts empty."""
        return MemoryCache, (self._kept,)

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """`make` must not use this cache. If it raises, nothing is kept."""
        with self._making[key]:
            with self._keeping:
                if key in self._values:
                    self._values.move_to_end(key)
                    return self._values[key]
            value = make()
            with self._keeping:
                self._values[key] = value
                if len(self._values) > self._kept:
                    self._values.popitem(last=False)
        return value


def file_stamp(path: Path | None) -> tuple[int, int] | None:
    """Part of a key: it changes with the file. Whoever reads one that is missing reports it."""
    try:
        status = path.stat() if path else None
    except OSError:
        return None
    return (status.st_size, status.st_mtime_ns) if status else None
