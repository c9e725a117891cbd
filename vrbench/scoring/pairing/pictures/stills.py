"""Small pictures of videos and levels, read in processes of their own so that a file can't crash or hang a run."""

import os
import pickle
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from queue import LifoQueue
from typing import NamedTuple

from vrbench.levels.dataset import LevelFiles
from vrbench.levels.folders import PICTURE_SUFFIXES
from vrbench.levels.state_file import read_level
from vrbench.reading.board import crop_board, likeliest_board
from vrbench.video.frame_decoder import FrameDecoder
from vrbench.video.margins import shrunk
from vrbench.video.pictures import Pixels, read_picture
from vrbench.workers.channel import Channel
from vrbench.workers.child import Child, end_with_parent
from vrbench.workers.cores import usable_cores

MAIN_MODULE = "vrbench.scoring.pairing.pictures.stills"
TIMEOUT_S = 120
MOST_READERS, FILES_A_READER = 16, 32


class Still(NamedTuple):
    """pixels: [H, W, 3]. Of a level they are without padding, and `units` is its longer side in player's boxes."""

    pixels: Pixels
    units: float = 0


class StillReaders:
    """Close it to end its processes, which start when they are needed."""

    def __init__(self) -> None:
        self._count = min(usable_cores(), MOST_READERS)
        self._idle: LifoQueue[Child | None] = LifoQueue()
        for _ in range(self._count):
            self._idle.put(None)

    def read(self, sources: Sequence[Path | LevelFiles], side_px: int) -> list[Still | None]:
        """Each file's first frame or level's picture, at most `side_px` a side. None where it can't be read."""
        with ThreadPoolExecutor(min(self._count, 1 + len(sources) // FILES_A_READER)) as pool:
            return list(pool.map(lambda source: self._ask(source, side_px), sources))

    def close(self) -> None:
        while not self._idle.empty():
            _end(self._idle.get())

    def _ask(self, source: Path | LevelFiles, side_px: int) -> Still | None:
        child = self._idle.get()
        try:
            child = child or Child(MAIN_MODULE)
            (watchdog := threading.Timer(TIMEOUT_S, child.kill)).start()
            try:
                child.channel.send_bytes(pickle.dumps((source, side_px)))
                reply = child.channel.recv()
                return Still(*reply) if reply else None
            except (EOFError, OSError):
                _end(child)
                child = None
                return None
            finally:
                watchdog.cancel()
        finally:
            self._idle.put(child)


def _end(child: Child | None) -> None:
    if child:
        child.kill()
        child.close()


def _read(source: Path | LevelFiles, side_px: int) -> tuple[Pixels, float]:
    if isinstance(source, Path):
        return shrunk(_first_frame(source), side_px), 0
    level, path = read_level(source.state), source.image or source.solutions[0]
    pixels = _first_frame(path)
    if pixels.shape[:2] != (level.height, level.width):
        pixels = crop_board(pixels, likeliest_board(pixels, level))
    return shrunk(pixels, side_px), max(level.width, level.height) / level.player.bbox.width


def _first_frame(path: Path) -> Pixels:
    """A picture is its own, and an animated WebP opens at its first."""
    if path.suffix.lower() in PICTURE_SUFFIXES and not path.is_dir():
        return read_picture(path)
    with closing(FrameDecoder(path)) as video:
        return video.next_rgb()


def _serve(channel: Channel) -> None:
    while True:
        request, reply = channel.recv(), None
        with suppress(Exception):  # Whoever scores the file reports its cause.
            reply = _read(*request)
        channel.send_bytes(pickle.dumps(reply))


if __name__ == "__main__":
    end_with_parent()
    with suppress(EOFError, ConnectionError):  # The parent has ended.
        _serve(Channel(int(sys.argv[1])))
    os._exit(0)
