"""Requests' bodies, in one block of memory. It bounds them, and reused pages cost far less than new ones."""

import asyncio
from bisect import insort
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import numpy as np
from aiohttp import web
from numpy.typing import NDArray

from vrbench.training.server.settings import Limits, Refusal

Bytes = NDArray[np.uint8]


class Uploads:
    def __init__(self, limits: Limits) -> None:
        self._limits, self._block = limits, np.empty(limits.memory_bytes, np.uint8)
        self._taken: list[tuple[int, int]] = []
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def body(self, request: web.Request, *, wait_s: float, copies: int = 1) -> AsyncIterator[Bytes]:
        """Nothing is read until there is room for it, and for the `copies` that parsing it makes."""
        size, most = request.content_length, self._limits.request_bytes
        if size is None:
            raise Refusal(411, "a request needs a Content-Length")
        if size > most:
            raise Refusal(413, f"the request's {size:,} bytes are over the limit of {most:,}, a quarter of memory_gb")
        span = await self._take(size * copies, wait_s)
        try:
            body = self._block[span[0] : span[0] + size]
            await self._read(request, body.data)
            yield body
        finally:
            self._taken.remove(span)
            self._freed.set()

    async def _take(self, size: int, wait_s: float) -> tuple[int, int]:
        try:
            async with asyncio.timeout(wait_s):
                while (start := self._first_gap(size)) is None:
                    self._freed.clear()
                    await self._freed.wait()
        except TimeoutError:
            raise Refusal(503, "the server is overloaded: its memory for requests is full") from None
        insort(self._taken, span := (start, start + size))
        return span

    def _first_gap(self, size: int) -> int | None:
        free = 0
        for start, stop in [*self._taken, (len(self._block), 0)]:
            if start - free >= size:
                return free
            free = stop
        return None

    async def _read(self, request: web.Request, body: memoryview) -> None:
        limits, clock, count = self._limits, asyncio.get_running_loop().time, 0
        due = clock() + limits.upload_grace_s
        try:
            while count < len(body):
                async with asyncio.timeout_at(due):
                    chunk, _ = await request.content.readchunk()
                if not chunk:
                    raise ConnectionError
                body[count : count + len(chunk)] = chunk
                count += len(chunk)
                # A quick start earns no right to stall later.
                due = min(due + len(chunk) / limits.upload_rate, clock() + limits.upload_grace_s)
        except TimeoutError:
            raise Refusal(408, f"the upload is too slow: {count:,} of {len(body):,} bytes came") from None
        except (ConnectionError, web.RequestPayloadError):
            raise Refusal(400, "the request is cut short") from None
