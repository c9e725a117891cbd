"""Make a recipe's draws in order, on several processes once there is enough work to pay for starting them."""

import time
from collections import deque
from collections.abc import Generator
from concurrent.futures import Future
from functools import partial
from typing import Self

from vrbench.errors import require_range
from vrbench.generation.recipe import Draw, Recipe
from vrbench.workers.cores import usable_cores
from vrbench.workers.pool import ProcessPool
from vrbench.workers.supervisor import Supervisor

_ALONE_SECONDS = 0.3
_CHUNK_SECONDS = 0.05
_CHUNKS_AHEAD = 2

Chunk = tuple[range, list[Draw]]


class Drawer:
    """`workers=0` takes every core."""

    def __init__(self, workers: int = 1) -> None:
        require_range("workers", workers, 0, 1024)
        self.workers = workers or usable_cores()
        self._seconds_alone = 0.0
        self._pool: Supervisor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.close()

    def chunks(self, recipe: Recipe, first: int = 0) -> Generator[Chunk, None, None]:
        """The draws from `first` on, without end. Only where the chunks are cut depends on the machine."""
        size = 1
        while True:
            numbers, began = range(first, first + size), time.perf_counter()
            draws = recipe.draw(numbers)
            seconds = time.perf_counter() - began
            self._seconds_alone += seconds
            yield numbers, draws
            first = numbers.stop
            if seconds < _CHUNK_SECONDS / 2:
                size *= 2
            elif pool := self._ready_workers():
                break
        pending: deque[tuple[range, Future[list[Draw]]]] = deque()
        try:
            while True:
                while len(pending) < _CHUNKS_AHEAD * self.workers:
                    numbers = range(first, first + size)
                    pending.append((numbers, pool.submit(partial(recipe.draw, numbers))))
                    first = numbers.stop
                numbers, future = pending.popleft()
                yield numbers, future.result()
        finally:
            for _, future in pending:
                future.cancel()

    def _ready_workers(self) -> Supervisor | None:
        """None until a worker is up, so that this process goes on drawing in the meantime."""
        if self._pool is None and self.workers > 1 and self._seconds_alone > _ALONE_SECONDS:
            self._pool = ProcessPool(Recipe.__module__, self.workers, ahead=_CHUNKS_AHEAD)
        return self._pool if self._pool and self._pool.started.done() else None
