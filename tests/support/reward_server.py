"""A real reward server on loopback, in a thread of the test's process."""

import asyncio
import threading
from concurrent.futures import Future
from contextlib import contextmanager

import torch

from vrbench.training.level_ids import LevelSource
from vrbench.training.server.app import serving
from vrbench.training.server.settings import Address, Limits, url_of


@contextmanager
def reward_server(dataset=None, *, port=0, token=None, **limits):
    """Gives its URL."""
    listener, started = Address(port=port).listen(), Future()

    async def serve():
        try:
            async with serving(listener, LevelSource(dataset), torch.device("cpu"), Limits(**limits), token):
                started.set_result((asyncio.get_running_loop(), stop := asyncio.Event()))
                await stop.wait()
        except Exception as error:
            started.set_exception(error)

    url = url_of(listener)
    (thread := threading.Thread(target=lambda: asyncio.run(serve()))).start()
    loop, stop = started.result()
    try:
        yield url
    finally:
        loop.call_soon_threadsafe(stop.set)
        thread.join()
