"""The server's prepared levels: found by id, state or picture, and kept by content."""

import hashlib
import os
import threading
import time
from collections import OrderedDict
from collections.abc import Hashable
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch

from vrbench.errors import InputError
from vrbench.levels.dataset import UNKNOWN_GAME, LevelFiles
from vrbench.levels.folders import own_picture
from vrbench.levels.level import Level
from vrbench.scoring.pairing.pictures.matching import FRAME_PX, PictureIndex
from vrbench.scoring.pairing.pictures.stills import StillReaders
from vrbench.scoring.reward import Reward
from vrbench.training.level_ids import LevelSource, is_state, level_id
from vrbench.training.server.bodies import check_sides
from vrbench.training.server.uploads import Bytes
from vrbench.video.limits import MAX_SIDE_PX
from vrbench.video.margins import shrunk
from vrbench.video.pictures import open_picture, read_picture

KEPT = 128
# A level holds what its solver searched, so one that took long to prepare counts as several.
SECONDS_A_PLACE = 0.1
# The ground is drawn at a level's own size, which a state of a few bytes can set to a gigapixel.
MAX_SENT_SIDE_PX = MAX_SIDE_PX
MAX_SENT_CHARS = 1 << 20
# Past either, preparing may take seconds, and for the largest state about 1.4 GB.
CHEAP_PIXELS, CHEAP_BOXES = 2048 * 2048, 1


class CostlyLevelError(Exception):
    """The level is not kept, and may be costly to prepare."""


class ServerLevels:
    """Any thread may use it."""

    def __init__(self, source: LevelSource, reward: Reward) -> None:
        self._source, self._reward = source, reward
        self._kept: OrderedDict[Hashable, tuple[Any, float]] = OrderedDict()
        self._keeping, self._finding, self._readers = threading.Lock(), threading.Lock(), StillReaders()
        self._index: PictureIndex | None = None

    def prepare(
        self, level: str | None, picture: Bytes | bytes | None, first_frame: Bytes, cheap_only: bool
    ) -> tuple[Any, bool]:
        """As `Reward` would, and whether that holds for any `first_frame`. `cheap_only` may give CostlyLevelError."""
        pixels = None if picture is None else _pixels(picture)
        name = self._find(first_frame if pixels is None else pixels) if level is None else level
        state = None if is_state(name) else self._source.get(name)
        own = own_picture(state) if isinstance(state, Path) else None
        from_clip = pixels is None and own is None
        # A copy, made before it is hashed: a client that gave up may be writing its next request over this one.
        shown = pixels.copy() if pixels is not None else own or first_frame.copy()
        key = _identity(state if isinstance(state, Path) else name), _identity(shown), from_clip
        with self._keeping:
            if key in self._kept:
                self._kept.move_to_end(key)
                prepared = self._kept[key][0]
            else:
                prepared = None
        if prepared is None:
            source = state or self._sent(name)
            if cheap_only and isinstance(source, Level) and _is_costly(source):
                raise CostlyLevelError
            prepared = self._build(key, source, shown, from_clip)
        return prepared, pixels is not None or (own is not None and level is not None)

    def close(self) -> None:
        self._readers.close()

    def _build(self, key: Hashable, level: Path | Level, picture: Path | Bytes, from_clip: bool) -> Any:
        started = time.thread_time()
        shown = picture if isinstance(picture, Path) else torch.from_numpy(picture).permute(2, 0, 1)
        try:
            prepared = self._reward.prepare(level, shown, from_clip=from_clip)
        except InputError as error:  # Where the dataset lies is no client's business.
            raise InputError(str(error).replace(f"{self._source.root}/", "")) from error
        places = min(max((time.thread_time() - started) / SECONDS_A_PLACE, 1), KEPT)
        with self._keeping:
            self._kept[key] = prepared, places
            while sum(places for _, places in self._kept.values()) > KEPT:
                self._kept.popitem(last=False)
        return prepared

    def _sent(self, state: str) -> Path | Level:
        advice = "put so large a level in the server's dataset"
        if len(state) > MAX_SENT_CHARS:
            raise InputError(f"the state is over the limit of {MAX_SENT_CHARS:,} characters; {advice}")
        level = self._source.get(state)
        if isinstance(level, Level) and max(level.width, level.height) > MAX_SENT_SIDE_PX:
            raise InputError(f"the state's image is over the limit of {MAX_SENT_SIDE_PX} px a side; {advice}")
        return level

    def _find(self, picture: Bytes) -> str:
        if not (root := self._source.root):
            raise InputError("it names no level, and finding one by its picture needs job=serve dataset=DIR")
        with self._finding:
            self._index = self._index or PictureIndex(self._pictured(root), self._readers)
            (found,) = self._index.match([shrunk(picture, FRAME_PX)])
        names = [level_id(files.state, root) for files in found]
        if not found:
            raise InputError("it names no level, and its picture is of none in the dataset")
        if len({files.state.read_bytes() for files in found}) > 1:
            raise InputError(f"it names no level, and its picture could be of {' or '.join(names[:3])}")
        return names[0]

    def _pictured(self, root: Path) -> list[LevelFiles]:
        """Not `find_levels`, which follows links out of the dataset."""
        levels = []
        for folder, _, names in sorted(os.walk(root)):
            for state in (Path(folder, name) for name in sorted(names) if Path(folder).name.lower() == "states"):
                with suppress(InputError):
                    self._source.get(level_id(state, root))
                    if image := own_picture(state):
                        levels.append(LevelFiles(state, image, (), None, UNKNOWN_GAME, "", "", state.stem))
        return levels


def _is_costly(level: Level) -> bool:
    return level.width * level.height > CHEAP_PIXELS or len(level.boxes) > CHEAP_BOXES


def _pixels(picture: Bytes | bytes) -> Bytes:
    if not isinstance(picture, bytes) and picture.ndim == 3:
        return picture
    with open_picture(content := bytes(picture), name="its picture") as image:
        check_sides(*image.size, name="its picture")
    return read_picture(content, name="its picture")


def _identity(source: Path | str | Bytes) -> Hashable:
    if isinstance(source, Path):
        status = source.stat()
        return source, status.st_size, status.st_mtime_ns
    if isinstance(source, str):
        return hashlib.sha256(source.encode(errors="replace")).digest()
    return source.shape, hashlib.sha256(source.data).digest()
