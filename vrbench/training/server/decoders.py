"""Videos and images to frames, in child processes: one that crashes or hangs costs only its own clip."""

import asyncio
import math
import mmap
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

import numpy as np

from vrbench.errors import InputError
from vrbench.training.server.bodies import check_sides
from vrbench.training.server.decode import decode_into
from vrbench.training.server.settings import Limits
from vrbench.training.server.uploads import Bytes
from vrbench.workers.pool import ProcessPool
from vrbench.workers.supervisor import ClusterError, Stall, WorkersLost

DECODERS = 4


class Decoders:
    """A clip holds one of a few shared memories until it has been judged, which bounds the memory of decoded frames."""

    def __init__(self, limits: Limits) -> None:
        self._seconds = limits.decode_s
        self._memories = dict(_shared_memory(limits.request_bytes) for _ in range(DECODERS))
        self._free: asyncio.LifoQueue[int] = asyncio.LifoQueue()
        for file in self._memories:
            self._free.put_nowait(file)
        self._pool: ProcessPool | None = None

    @asynccontextmanager
    async def frames(self, source: Bytes | list[bytes]) -> AsyncIterator[Bytes]:
        """[T, H, W, 3], from a video file's bytes or from image files."""
        file = await self._free.get()
        job = asyncio.wrap_future(self._workers().submit(partial(decode_into, file, source)))
        try:
            try:
                shape = await asyncio.shield(job)
            except (WorkersLost, ClusterError) as error:
                cause = error.__cause__ or error
                words = f"it took over {self._seconds:g} s" if isinstance(cause, Stall) else cause
                raise InputError(f"the decoder gave no frames: {words}") from error
            check_sides(*shape[1:3], name="the video")
            yield self._memories[file][: math.prod(shape)].reshape(shape)
        finally:
            # After a request is given up, its decoder still writes there.
            job.add_done_callback(lambda _: self._free.put_nowait(file))

    def close(self) -> None:
        if self._pool:
            self._pool.close()
        for file in self._memories:
            os.close(file)

    def _workers(self) -> ProcessPool:
        """Started by the first clip that needs them. A server outlives a spell in which none could start."""
        if self._pool and self._pool.has_failed:
            self._pool.close()
            self._pool = None
        self._pool = self._pool or ProcessPool(
            decode_into.__module__,
            DECODERS,
            on_demand=True,
            tries=1,
            seconds=self._seconds,
            files=[*self._memories],
            trusted=False,
        )
        return self._pool


def _shared_memory(size: int) -> tuple[int, Bytes]:
    file = os.memfd_create("vrbench-frames")
    os.ftruncate(file, size)
    return file, np.frombuffer(mmap.mmap(file, size), np.uint8)
