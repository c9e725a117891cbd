"""job=serve: the training reward over HTTP."""

import asyncio
import os
import signal
import socket

from vrbench.client import TOKEN_VARIABLE
from vrbench.jobs.config import Config
from vrbench.jobs.console import say
from vrbench.scoring.settings import Hardware
from vrbench.training.level_ids import LevelSource
from vrbench.training.server.settings import Address, Limits, url_of


def run(config: Config) -> None:
    address = Address(config.host, config.port, os.environ.get(TOKEN_VARIABLE, "").strip() or None)
    limits, source = Limits(config.memory_gb), LevelSource(config.dataset)
    hardware = Hardware(device=config.device, workers=config.workers)
    with address.listen() as listener:
        asyncio.run(_serve(listener, source, hardware, limits, address.token))


async def _serve(
    listener: socket.socket, source: LevelSource, hardware: Hardware, limits: Limits, token: str | None
) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)

    # Only now, so that a bad setting or a taken port is told before torch loads.
    import torch

    from vrbench.kernels.devices import resolve_device
    from vrbench.training.server.app import serving

    torch.set_num_threads(hardware.cores)
    device = resolve_device(hardware.device)
    async with serving(listener, source, device, limits, token):
        say(f"Serving rewards on {device} at {url_of(listener)}")
        await stop.wait()
