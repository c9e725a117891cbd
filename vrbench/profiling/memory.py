"""Peak memory of a block of code."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil
import torch

POLL_SECONDS = 0.1


@dataclass
class PeakMemory:
    """Resident in this process and its children, and allocated by torch on the GPU."""

    host_bytes: int = 0
    gpu_bytes: int | None = None


@contextmanager
def peak_memory(device: torch.device) -> Iterator[PeakMemory]:
    peak, done, process = PeakMemory(), threading.Event(), psutil.Process()

    def poll() -> None:
        while True:
            with suppress(psutil.Error):  # A child ended meanwhile.
                resident = sum(one.memory_info().rss for one in (process, *process.children(recursive=True)))
                peak.host_bytes = max(peak.host_bytes, resident)
            if done.wait(POLL_SECONDS):
                return

    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
    poller = threading.Thread(target=poll, daemon=True)
    poller.start()
    try:
        yield peak
    finally:
        done.set()
        poller.join()
    if device.type == "cuda":
        peak.gpu_bytes = torch.cuda.max_memory_allocated(device)
