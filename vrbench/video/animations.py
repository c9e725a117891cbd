"""Animated GIF and WebP. They store a repeated frame once, with a longer delay, and the referee needs it put back.

Pillow decodes WebP, whose timing is read from the chunks' headers, before any frame.
"""

import os
import struct
from collections.abc import Generator
from pathlib import Path

import av
import numpy as np

from vrbench.errors import InputError, VideoError
from vrbench.video import limits
from vrbench.video.container import checked_packets, open_video, reporting, require_file
from vrbench.video.pictures import open_picture

TRAILER = b";"
# A longer pause tells the referee nothing more.
MAX_REPEATS = 100

_RIFF, _CHUNK = struct.Struct("<4sI4s"), struct.Struct("<4sI")
# Where an ANMF chunk has its frame's duration.
_DURATION = slice(12, 15)
_OTHER_CHUNKS = 100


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


def is_webp(path: Path) -> bool:
    """By content, as FFmpeg tells its formats."""
    require_file(path)
    with reporting(path, "the file can't be opened"), path.open("rb") as file:
        head = file.read(_RIFF.size)
    return head[:4] == b"RIFF" and head[8:] == b"WEBP"


def webp_timing(path: Path, default_fps: float) -> tuple[float, list[int]]:
    """The frame rate, and how many frames each stored one stands for. A still picture is one frame."""
    delays_ms = _delays_ms(path)
    if not any(delays_ms):
        return default_fps, [1] * (len(delays_ms) or 1)
    shortest_ms, repeats = steady_timing(path, delays_ms)
    return 1000 / shortest_ms, repeats


def webp_frames(path: Path, count: int) -> Generator[av.VideoFrame, None, None]:
    try:
        with open_picture(path) as image:
            limits.check_size(path, *image.size)
            for index in range(count):
                image.seek(index)
                yield av.VideoFrame.from_ndarray(np.asarray(image.convert("RGB")), format="rgb24")
    except VideoError:
        raise
    except InputError as error:
        raise VideoError(str(error)) from error


def _delays_ms(path: Path) -> list[int]:
    delays: list[int] = []
    with reporting(path, "the file can't be read"), path.open("rb") as file:
        end, place = _CHUNK.size + _RIFF.unpack(file.read(_RIFF.size))[1], _RIFF.size
        if (stored := path.stat().st_size) < end:
            raise VideoError(f"{path}: the file is cut short: its header lists {end:,} bytes, it has {stored:,}")
        for _ in range(limits.MAX_FRAMES + _OTHER_CHUNKS):
            if place + _CHUNK.size > end:
                return delays
            file.seek(place)
            kind, size = _CHUNK.unpack(file.read(_CHUNK.size))
            if kind == b"ANMF":
                delays.append(int.from_bytes(file.read(_DURATION.stop)[_DURATION], "little"))
                limits.check_length(path, len(delays))
            place += _CHUNK.size + size + size % 2
    raise VideoError(f"{path}: the file is damaged: it is full of chunks that are not frames")
