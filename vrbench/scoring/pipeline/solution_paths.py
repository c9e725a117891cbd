"""Paths of solution videos, tracked once for each content, size and settings, and kept on disk."""

import hashlib
import logging
import zlib
from concurrent.futures import Future
from functools import lru_cache
from pathlib import Path

import numpy as np

from vrbench.errors import VideoError
from vrbench.levels.dataset import LevelFiles
from vrbench.levels.padding import read_padding
from vrbench.records.files import cache_folder, file_sha256, write_atomically
from vrbench.scoring.pipeline.pool import TrackingPool
from vrbench.scoring.pipeline.tasks import PathXY, Track, VideoTask
from vrbench.scoring.settings import ScoreSettings

# Part of every key. Raise it when a tracker's results or the files' form change.
CACHE_VERSION = 8

log = logging.getLogger(__name__)


class SolutionPaths:
    def __init__(self, pool: TrackingPool, settings: ScoreSettings) -> None:
        self._pool, self._robust = pool, settings.tracker == "robust"
        self._settings = CACHE_VERSION, settings.tracker, settings.search_margin, settings.frame_step
        self._folder = cache_folder() / "solution-paths"
        self._under_way: dict[str, Future[PathXY]] = {}
        self._warned = False

    def request(self, video: Path, files: LevelFiles, width: int, height: int) -> Future[PathXY]:
        """The player's path [T, 2] in `video`, normalised. A box tracker sees it resized to `width` × `height`."""
        inputs: tuple[object, ...]
        if self._robust:
            task = VideoTask(video, files.state, files=files)
            inputs = tuple(_content(path) for path in (video, files.state, files.image or files.solutions[0]))
        else:
            # One that is padded keeps its size: in another shape, its board would be squeezed between the bars.
            padded_to = read_padding(files.folder)
            task = VideoTask(video, files.state, resize_to=padded_to or (width, height))
            inputs = _content(video), _content(files.state), *(("padded", *padded_to) if padded_to else (width, height))
        key = hashlib.sha256(repr((inputs, self._settings)).encode()).hexdigest()
        if under_way := self._under_way.get(key):
            return under_way
        path: Future[PathXY] = Future()
        try:
            # zlib is here for its checksum: a damaged entry must not pass for a path.
            stored = zlib.decompress((self._folder / key).read_bytes())
            path.set_result(np.frombuffer(stored, "<f8").reshape(-1, 2).copy())
        except (OSError, zlib.error):
            self._under_way[key] = path
            tracking = self._pool.submit(task)
            tracking.add_done_callback(lambda done: self._store(key, done, path))
        return path

    def _store(self, key: str, tracking: Future[Track], path: Future[PathXY]) -> None:
        if tracking.cancelled():
            return
        if error := tracking.exception():
            path.set_exception(error)
            return
        path_xy = tracking.result().measured_xy
        try:
            with write_atomically(self._folder / key) as partial:
                partial.write_bytes(zlib.compress(path_xy.astype("<f8").tobytes()))
            del self._under_way[key]
        except OSError as error:
            if not self._warned:
                log.warning(
                    "Solution paths can't be cached in %s (%s); set VRBENCH_CACHE", self._folder, error.strerror
                )
            self._warned = True
        path.set_result(path_xy)


def _content(path: Path) -> str:
    try:
        status = path.stat()
        return _digest(path, status.st_size, status.st_mtime_ns)
    except OSError as error:
        raise VideoError(f"{path}: {error.strerror}") from error


@lru_cache(maxsize=4096)
def _digest(path: Path, _size: int, _modified: int) -> str:
    return file_sha256(path)
