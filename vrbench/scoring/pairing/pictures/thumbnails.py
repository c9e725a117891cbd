"""The thumbnails by which a frame is compared with every level at once. Those of a large folder are cached."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from zipfile import BadZipFile

import cv2
import numpy as np
from numpy.typing import NDArray

from vrbench.levels.dataset import LevelFiles
from vrbench.records.files import cache_folder, write_atomically
from vrbench.scoring.pairing.pictures.stills import Still, StillReaders
from vrbench.video.margins import content, crop
from vrbench.video.pictures import Pixels

# Part of each entry's name. Raise it when a thumbnail is made differently.
CACHE_VERSION = 2
LEAST_CACHED, READ_TOGETHER = 100, 512
SOURCE_PX, FINE, COARSE = 256, 32, 12
# `key` stands for the level's files. `aspect` is 0 if they can't be read.
THUMBNAIL = np.dtype(
    [
        ("key", "V16"),
        ("aspect", "f4"),
        ("fine", "u1", (FINE, FINE, 3)),
        ("whole", "u1", (COARSE, COARSE, 3)),
        ("content", "u1", (COARSE, COARSE, 3)),
    ]
)


def squared(pixels: Pixels, side: int) -> Pixels:
    return np.asarray(cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA))


def thumbnails_of(levels: Sequence[LevelFiles], readers: StillReaders) -> NDArray[np.void]:
    """THUMBNAIL [levels]."""
    table, by_folder = np.zeros(len(levels), THUMBNAIL), defaultdict(list)
    for row, level in enumerate(levels):
        by_folder[level.folder].append(row)
    for folder, rows in by_folder.items():
        entry = _entry(folder)
        known = _load(entry)
        missing = []
        for row in rows:
            if (key := _key(levels[row])) in known:
                table[row] = known[key]
            else:
                table["key"][row] = key
                missing.append(row)
        for start in range(0, len(missing), READ_TOGETHER):
            some = missing[start : start + READ_TOGETHER]
            for row, still in zip(some, readers.read([levels[row] for row in some], SOURCE_PX), strict=True):
                if still:
                    table[row] = (table["key"][row], *_thumbnail(still))
        read = table[rows][table["aspect"][rows] > 0]
        if table["aspect"][missing].any() and len(read) >= LEAST_CACHED:
            with suppress(OSError), write_atomically(entry) as partial:
                np.savez(partial, thumbnails=read)
    return table


def _thumbnail(still: Still) -> tuple[float, Pixels, Pixels, Pixels]:
    pixels = still.pixels
    coarse = squared(pixels, COARSE), squared(crop(pixels, content(pixels)), COARSE)
    return pixels.shape[1] / pixels.shape[0], squared(pixels, FINE), *coarse


def _entry(folder: Path) -> Path:
    return cache_folder() / "thumbnails" / f"{CACHE_VERSION}-{sha256(os.fsencode(folder.absolute())).hexdigest()}.npz"


def _load(entry: Path) -> dict[bytes, np.void]:
    # An entry that is absent or damaged is made again. A zip file has checksums.
    with suppress(OSError, BadZipFile, KeyError, ValueError, EOFError), entry.open("rb") as file:
        return {bytes(row["key"]): row for row in np.load(file)["thumbnails"]}
    return {}


def _key(level: LevelFiles) -> bytes:
    stamps = []
    for path in (level.state, *([level.image] if level.image else level.solutions[:1])):
        with suppress(OSError):
            status = path.stat()
            stamps.append((path.name, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return sha256(ascii(stamps).encode()).digest()[:16]
