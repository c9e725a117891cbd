"""GIF and WebP store a repeated frame once, with a longer delay. The referee counts frames, so they are put back."""

import os
from pathlib import Path

from vrbench.errors import VideoError
from vrbench.video import limits
from vrbench.video.container import checked_packets, open_video

TRAILER = b";"
# A longer pause tells the referee nothing more.
MAX_REPEATS = 100


def gif_timing(path: Path) -> tuple[float, list[int]]:
    """The frame rate that the shortest delay gives, and how many frames each stored one stands for."""
    with open_video(path) as (container, stream):
        with path.open("rb") as file:
            file.seek(-1, os.SEEK_END)
            if file.read() != TRAILER:
                raise VideoError(f"{path}: the file is cut short: the GIF has no end mark")
        delays = [packet.duration or 1 for packet in checked_packets(path, container, stream)]
        shortest, repeats = steady_timing(path, delays)
        return float(1 / (shortest * (stream.time_base or 1))), repeats


def steady_timing(path: Path, delays: list[int]) -> tuple[int, list[int]]:
    """The shortest delay, and each one as a number of those."""
    shortest = min(filter(None, delays), default=1)
    # Delays are whole numbers, so those of a steady rate differ by one.
    repeats = [min(max(round((delay - 0.5) / shortest), 1), MAX_REPEATS) for delay in delays]
    limits.check_length(path, sum(repeats))
    return shortest, repeats
