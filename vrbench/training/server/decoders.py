"""Videos and images to frames, in child processes: one that crashes or hangs costs only its own clip."""

import asyncio
import json
import math
import mmap
import os
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Any

import numpy as np

from vrbench.errors import InputError
from vrbench.training.server.bodies import check_sides
from vrbench.training.server.settings import Limits
from vrbench.training.server.uploads import Bytes
from vrbench.workers.child import Child

DECODERS = 4
_MAIN = f"{__package__}.decoder_main"


class Decoders:
    """Each holds one clip until it has been judged, which bounds the memory of decoded frames."""

    def __init__(self, limits: Limits) -> None:
        self._seconds, self._all = limits.decode_s, [_Decoder(limits.request_bytes) for _ in range(DECODERS)]
        self._threads = ThreadPoolExecutor(DECODERS, "vrbench-decode")
        self._idle: asyncio.LifoQueue[_Decoder] = asyncio.LifoQueue()
        for decoder in self._all:
            self._idle.put_nowait(decoder)

    @asynccontextmanager
    async def frames(self, source: Bytes | list[bytes]) -> AsyncIterator[Bytes]:
        """[T, H, W, 3], from a video file's bytes or from image files."""
        decoder = await self._idle.get()
        try:
            child = decoder.started()
            job = asyncio.get_running_loop().run_in_executor(self._threads, _ask, child, source)
            in_time, _ = await asyncio.wait([job], timeout=self._seconds)
            if not in_time or (reply := job.result()) is None:
                decoder.stop()
                await job
                cause = child.describe_exit() if in_time else f"it took over {self._seconds:g} s"
                raise InputError(f"the decoder gave no frames: {cause}")
            if "error" in reply:
                raise InputError(reply["error"])
            check_sides(*reply["shape"][1:3], name="the video")
            yield decoder.memory[: math.prod(reply["shape"])].reshape(reply["shape"])
        finally:
            self._idle.put_nowait(decoder)

    def close(self) -> None:
        for decoder in self._all:
            decoder.stop()
            os.close(decoder.file)
        self._threads.shutdown()


class _Decoder:
    def __init__(self, size: int) -> None:
        self.file = os.memfd_create("vrbench-frames")
        os.ftruncate(self.file, size)
        self.memory = np.frombuffer(mmap.mmap(self.file, size), np.uint8)
        self._child: Child | None = None

    def started(self) -> Child:
        if self._child and self._child.has_ended:
            self.stop()
        self._child = self._child or Child(_MAIN, str(self.file), files=[self.file])
        return self._child

    def stop(self) -> None:
        if self._child:
            self._child.kill()
            self._child.close()
        self._child = None


def _ask(child: Child, source: Bytes | list[bytes]) -> dict[str, Any] | None:
    """None if the process has ended."""
    try:
        for message in [b"%d" % len(source), *source] if isinstance(source, list) else [b"0", source.tobytes()]:
            child.channel.send_bytes(message)
        return json.loads(child.channel.recv_bytes())
    except (EOFError, OSError):
        child.await_exit()
        return None
