"""Small pictures of videos and levels, read in processes of their own so that a file can't crash or hang a run."""

import threading
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from vrbench.levels.dataset import LevelFiles
from vrbench.levels.state_file import read_level
from vrbench.reading.board import crop_board, likeliest_board
from vrbench.video.frame_decoder import read_first_frame
from vrbench.video.margins import shrunk
from vrbench.video.pictures import Pixels
from vrbench.workers.cores import usable_cores
from vrbench.workers.pool import ProcessPool

MAIN_MODULE = __name__
TIMEOUT_S = 120
MOST_READERS, FILES_A_READER = 16, 32


class Still(NamedTuple):
    """pixels: [H, W, 3]. Of a level they are without padding, and `units` is its longer side in player's boxes."""

    pixels: Pixels
    units: float = 0


class StillReaders:
    """Close it to end its processes, which start when they are needed."""

    def __init__(self) -> None:
        self._pool: ProcessPool | None = None
        self._lock = threading.Lock()

    def read(self, sources: Sequence[Path | LevelFiles], side_px: int) -> list[Still | None]:
        """Each file's first frame or level's picture, at most `side_px` a side. None where it can't be read."""
        if not sources:
            return []
        with self._lock:
            if self._pool is None or self._pool.has_failed:
                self.close()
                self._pool = ProcessPool(MAIN_MODULE, 1, on_demand=True, tries=1, seconds=TIMEOUT_S)
            self._pool.grow_to(min(usable_cores(), MOST_READERS, 1 + len(sources) // FILES_A_READER))
            outcomes = [self._pool.submit(partial(_read, source, side_px)) for source in sources]
        # Whoever scores a file reports why it can't be read.
        return [None if outcome.exception() else outcome.result() for outcome in outcomes]

    def close(self) -> None:
        if self._pool:
            self._pool.close()


def _read(source: Path | LevelFiles, side_px: int) -> Still:
    if isinstance(source, Path):
        return Still(shrunk(read_first_frame(source), side_px))
    level, path = read_level(source.state), source.image or source.solutions[0]
    pixels = read_first_frame(path)
    if pixels.shape[:2] != (level.height, level.width):
        pixels = crop_board(pixels, likeliest_board(pixels, level))
    return Still(shrunk(pixels, side_px), max(level.width, level.height) / level.player.bbox.width)
