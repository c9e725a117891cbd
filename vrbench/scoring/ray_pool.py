"""A TrackingPool of a whole Ray cluster: each worker runs the pool that a single machine would."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch

from vrbench.errors import VideoError
from vrbench.records.machine import describe_device
from vrbench.records.workers import Service, Workers, WorkersLost
from vrbench.scoring.clips import Clip, Track
from vrbench.scoring.pool import open_pool
from vrbench.scoring.settings import Hardware, ScoreSettings
from vrbench.video.decoders import Decoders
from vrbench.video.pyav_reader import PyAvReader


class RayPool:
    """`device` and `decoders` name those of the first worker that started."""

    def __init__(self, settings: ScoreSettings, hardware: Hardware, shared: Sequence[Path] = ()) -> None:
        device = "cpu" if settings.tracker == "csrt" else hardware.device
        self._workers = Workers(
            partial(_start, settings, hardware), device=device, most_cores=hardware.workers, shared=shared
        )
        device, described, decoder, reason = self._workers.about
        self.device, self.capacity = torch.device(device), self._workers.capacity
        self.decoders = Decoders(decoder, reason, PyAvReader)
        self.description = f"{len(self._workers.places)} × {described} under Ray"

    def submit(self, clip: Clip) -> Future[Track]:
        outcome: Future[Track] = Future()

        def settle(reply: Future[Track]) -> None:
            if error := reply.exception():
                outcome.set_exception(VideoError(f"{clip.path}: {error}") if isinstance(error, WorkersLost) else error)
            else:
                outcome.set_result(reply.result())

        # A worker has another working folder.
        self._workers.submit(replace(clip, path=clip.path.absolute())).add_done_callback(settle)
        return outcome

    def close(self) -> None:
        self._workers.close()


def _start(settings: ScoreSettings, hardware: Hardware, device: str, cores: int) -> tuple[Service, tuple[str, ...]]:
    pool = open_pool(settings, replace(hardware, device=device, workers=cores))
    return pool, (str(pool.device), describe_device(pool.device), pool.decoders.name, pool.decoders.reason)
