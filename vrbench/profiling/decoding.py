"""How fast videos can be read when nothing else is done with them."""

import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from typing import cast

import torch

from vrbench.engine.decode_threads import DecodeQueue, DecodeThreads
from vrbench.engine.open_video import OpenVideo
from vrbench.engine.videos import TrackerInput, Video
from vrbench.kernels.devices import resolve_device
from vrbench.levels.level import Level
from vrbench.scoring.pipeline.pool import THREADS_A_PROCESS
from vrbench.scoring.pipeline.tasks import VideoTask
from vrbench.scoring.settings import Hardware
from vrbench.video.decoders import Decoders, choose_decoders


@dataclass(frozen=True)
class DecodeRate:
    decoder: str
    threads: int
    frames: int
    seconds: float
    frames_per_s: float


def read_through(task: VideoTask, decoders: Decoders, device: torch.device) -> tuple[int, int]:
    """Bring every frame to `device`, as the engine does. Returns the number of frames and of bytes."""
    frames = size = 0
    video = Video(task.path, lambda: TrackerInput(cast(Level, None)), task.resize_to)  # Nothing is looked for.
    with closing(OpenVideo(video, Future(), decoders, device, reads_ahead=False)) as opened:
        while not opened.ended:
            run = opened.read()
            frames, size = frames + len(run), size + run.numel()
    return frames, size


def decode_rate(tasks: Sequence[VideoTask], hardware: Hardware) -> DecodeRate:
    """With `decoder=auto`, this is the machine's ceiling. One video for each thread goes first, untimed."""
    device = resolve_device(hardware.device)
    with ExitStack() as resources:
        decoders = resources.enter_context(closing(choose_decoders(hardware.decoder, device)))
        if device.type == "cpu" and (decoders.name != "pyav" or hardware.cores <= THREADS_A_PROCESS):
            queues = [resources.enter_context(closing(DecodeQueue(decoders, hardware.cores)))]
        else:
            # On many cores, threads would measure the interpreter's lock. Frames for the CPU need no further copy.
            device = torch.device("meta") if device.type == "cpu" else device
            queues = resources.enter_context(closing(DecodeThreads(decoders, hardware.cores, device))).queues
        threads = sum(queue.width for queue in queues)
        _read_all(tasks[: sum(queue.threads for queue in queues)], queues, device)
        started = time.perf_counter()
        frames = _read_all(tasks, queues, device)
        seconds = time.perf_counter() - started
    return DecodeRate(decoders.name, threads, frames, seconds, frames / seconds)


def _read_all(tasks: Sequence[VideoTask], queues: Sequence[DecodeQueue], device: torch.device) -> int:
    waiting = deque(tasks)

    def take() -> VideoTask | None:
        with suppress(IndexError):
            return waiting.popleft()
        return None

    def drain(decoders: Decoders) -> int:
        return sum(read_through(task, decoders, device)[0] for task in iter(take, None))

    counts = [queue.executor.submit(drain, queue.decoders) for queue in queues for _ in range(queue.threads)]
    try:
        return sum(count.result() for count in counts)
    finally:
        waiting.clear()
