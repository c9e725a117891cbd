"""The routes, and serving them until told to stop."""

import asyncio
import logging
import re
import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing

import torch
from aiohttp import web
from aiohttp.typedefs import Handler

from vrbench import __version__
from vrbench.client import CONTENT_TYPE
from vrbench.errors import InputError
from vrbench.training.level_ids import LevelSource
from vrbench.training.server.access import check_access, check_type
from vrbench.training.server.batcher import ClipReward
from vrbench.training.server.bodies import UploadedClip, read_clips, read_compute
from vrbench.training.server.judging import ClipError, Judging
from vrbench.training.server.lent_memory import LentMemory
from vrbench.training.server.settings import MAX_CLIPS, MAX_CONNECTIONS, Limits, Refusal
from vrbench.training.server.uploads import Uploads

# For room in memory. Flow-Factory's client tries three times with no pause, so its requests wait here instead.
WAIT_S, COMPUTE_WAIT_S = 1, 15
RETRY_AFTER_S, IDLE_S, SHUTDOWN_S = 1, 15, 10
MAX_MESSAGE_CHARS = 2000

log = logging.getLogger(__name__)
# aiohttp's report of a malformed request quotes its headers, and so the token.
_UNLOGGED = logging.Logger("aiohttp.unlogged", logging.CRITICAL + 1)


@asynccontextmanager
async def serving(
    listener: socket.socket, source: LevelSource, device: torch.device, limits: Limits, token: str | None = None
) -> AsyncIterator[None]:
    """Answers on `listener` while the block runs. Requests in progress then get SHUTDOWN_S to finish."""
    with listener, closing(Judging(source, device, limits)) as judging, closing(LentMemory(limits)) as lent:
        await judging.warm_up()
        runner = web.AppRunner(
            _Routes(judging, lent, limits, token).application(),
            access_log=None,
            logger=_UNLOGGED,
            auto_decompress=False,
            keepalive_timeout=IDLE_S,  # It also ends a connection whose headers never finish.
            max_headers=32,
            lingering_time=2,  # A refused body is discarded this long, so that its sender gets to read why.
            shutdown_timeout=SHUTDOWN_S / 2,  # aiohttp waits this long twice.
        )
        await runner.setup()

        def connection() -> asyncio.Protocol:
            assert runner.server
            return runner.server() if len(runner.server.connections) < MAX_CONNECTIONS else _HangUp()

        server = await asyncio.get_running_loop().create_server(connection, sock=listener, backlog=MAX_CONNECTIONS)
        try:
            yield
        finally:
            server.close()
            await runner.cleanup()


class _HangUp(asyncio.Protocol):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        transport.close()


class _Routes:
    def __init__(self, judging: Judging, lent: LentMemory, limits: Limits, token: str | None) -> None:
        self._judging, self._lent, self._limits, self._token = judging, lent, limits, token
        self._uploads, self._requests = Uploads(limits), 0

    def application(self) -> web.Application:
        application = web.Application(middlewares=[self._guard])
        application.router.add_get("/health", self._health)
        application.router.add_post("/reward", self._reward)
        application.router.add_post("/compute", self._compute)
        return application

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        posted = request.method == "POST"
        self._requests += posted
        try:
            check_access(request, self._token)
            if posted and self._requests > self._limits.requests:
                raise Refusal(503, f"the server is overloaded: {self._limits.requests} requests are in progress")
            return await handler(request)
        except Refusal as refusal:
            return _error(refusal.status, str(refusal))
        except ClipError as error:
            return _error(400, str(error), clip=error.row)
        except InputError as error:
            return _error(400, str(error))
        except web.HTTPException as error:
            return _error(error.status, "the routes are GET /health, POST /reward and POST /compute")
        except Exception as error:
            log.exception("A request failed")
            return _error(500, f"the server failed with {type(error).__name__}; its log has the cause")
        finally:
            self._requests -= posted

    async def _health(self, request: web.Request) -> web.Response:
        batcher = self._judging.batcher
        limits = {"max_bytes": self._limits.request_bytes, "max_clips": MAX_CLIPS, "shared_memory": self._lent.name}
        counts = {"requests": self._requests, "clips": batcher.clips, "batches": batcher.batches}
        return web.json_response({"status": "ok", "vrbench": __version__, **limits, **counts})

    async def _reward(self, request: web.Request) -> web.Response:
        check_type(request, CONTENT_TYPE, "video/mp4")
        async with self._uploads.body(request, wait_s=WAIT_S) as body:
            if request.content_type == CONTENT_TYPE:
                return await self._answer(request, read_clips(body, self._lent.__getitem__))
            return await self._answer(request, [UploadedClip(body, request.query.get("level"))])

    async def _compute(self, request: web.Request) -> web.Response:
        check_type(request, "application/json")
        async with self._uploads.body(request, wait_s=COMPUTE_WAIT_S, copies=2) as body:
            return await self._answer(request, await asyncio.to_thread(read_compute, body))

    async def _answer(self, request: web.Request, clips: Sequence[UploadedClip]) -> web.Response:
        judged: list[ClipReward] = await self._judging.judge(clips, lambda: request.transport is not None)
        return web.json_response(
            {
                "rewards": [one.reward for one in judged],
                "terms": {name: [one.terms[name] for one in judged] for name in judged[0].terms},
                "verdicts": [one.verdict for one in judged],
            }
        )


def _error(status: int, message: str, **more: object) -> web.Response:
    message = message[:MAX_MESSAGE_CHARS]
    headers = {503: {"Retry-After": str(RETRY_AFTER_S)}, 401: {"WWW-Authenticate": "Bearer"}}.get(status)
    # Flow-Factory shows its user the status line alone.
    reason = re.sub(r"[^ -~]", "?", message[:200])
    response = web.json_response({"error": message, **more}, status=status, reason=reason, headers=headers)
    response.force_close()
    return response
