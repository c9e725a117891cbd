"""Levels are prepared once and kept: in memory, and for scoring runs on disk too, for every model and later run."""

import hashlib
import inspect
import json
import logging
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import fields
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import torch
from torch import Tensor

from vrbench import __version__
from vrbench.errors import InputError
from vrbench.games.game import Game
from vrbench.games.registry import play
from vrbench.kernels.watch.inputs import Packed
from vrbench.levels.dataset import LevelFiles
from vrbench.levels.level import Level
from vrbench.levels.padding import read_padding
from vrbench.levels.state_file import read_level
from vrbench.records.files import cache_folder, write_atomically
from vrbench.records.memory_cache import MemoryCache
from vrbench.referee.prepared_level import PreparedLevel, read_picture
from vrbench.tracking.robust.template import LevelTemplate

# Part of every key. Raise it when what a prepared level holds, or how it is made, changes.
CACHE_VERSION = 11
# A run takes a level's videos together, so few are needed at once.
KEPT_IN_MEMORY = 32
DISK_BYTES = 2 << 30
_STORES_A_SWEEP = 32

log = logging.getLogger(__name__)
_stores = count()


class PreparedLevelCache:
    """Holds the `kept` that were used last. Any thread may use it.

    With `shown_padded`, a level whose folder has padded videos is also looked for where their frame 0 has it.
    """

    def __init__(self, kept: int = KEPT_IN_MEMORY, *, on_disk: bool = False, shown_padded: bool = False) -> None:
        self._in_memory = MemoryCache[PreparedLevel](kept)
        self._on_disk, self._shown_padded = on_disk, shown_padded

    def get(self, level: Level | Path, picture: Tensor | Path) -> PreparedLevel:
        """For a level or its state file, and a picture's file or its pixels, uint8 [3, H, W] on the CPU."""
        return self._in_memory.get((identity(level), identity(picture)), lambda: self._build(level, picture))

    def of_files(self, files: LevelFiles) -> PreparedLevel:
        picture = files.picture
        if picture is None:
            raise InputError(f"{files.state}: the level has no picture in images/; job=render can draw it")
        return self.get(files.state, picture)

    def _build(self, source: Level | Path, picture: Tensor | Path) -> PreparedLevel:
        level = source if isinstance(source, Level) else read_level(source)
        try:
            game = play(level)
            if self._on_disk and isinstance(source, Path) and isinstance(picture, Path):
                return _from_disk(game, source, picture)
            prepared = PreparedLevel.of(game, read_picture(picture) if isinstance(picture, Path) else picture)
            padded_to = self._shown_padded and isinstance(source, Path) and read_padding(source.parent.parent)
            return prepared.padded_to(padded_to) if padded_to else prepared
        except InputError as error:
            raise InputError(f"{source if isinstance(source, Path) else 'a level'}: {error}") from error


def identity(source: Level | Path | Tensor) -> Hashable:
    """A cache key that changes with the content."""
    if isinstance(source, Tensor):
        return source.shape, hashlib.sha256(source.numpy().data).digest()
    if isinstance(source, Level):
        return source
    try:
        status = source.stat()
    except OSError as error:
        raise InputError(f"{source}: {error.strerror}") from error
    return source.absolute(), status.st_size, status.st_mtime_ns


def _from_disk(game: Game, state: Path, picture: Path) -> PreparedLevel:
    entry = cache_folder() / "levels" / f"{_key(game, state, picture)}.npz"
    # An entry that is absent or damaged is made again. A zip file has checksums.
    with suppress(OSError, BadZipFile, KeyError, ValueError, EOFError):
        return _read(entry, game)
    prepared = PreparedLevel.of(game, read_picture(picture))
    try:
        _store(entry, prepared)
    except OSError as error:
        _warn(entry.parent, error.strerror)
    return prepared


def _key(game: Game, state: Path, picture: Path) -> str:
    """The game's own source is part of it, since the author of an added game changes its rules between runs."""
    digest = hashlib.sha256(f"{CACHE_VERSION} {__version__}".encode())
    for content in (_source_digest(type(game)), state.read_bytes(), picture.read_bytes()):
        digest.update(hashlib.sha256(content).digest())
    return digest.hexdigest()


@cache
def _source_digest(kind: type) -> bytes:
    sources = {inspect.getfile(base) for base in kind.__mro__ if issubclass(base, Game)}
    return hashlib.sha256(b"".join(Path(source).read_bytes() for source in sorted(sources))).digest()


def _parts(record: PreparedLevel | LevelTemplate) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """Its fields that JSON can hold, and its tensors."""
    values = {field.name: getattr(record, field.name) for field in fields(record)}
    plain = {name: value for name, value in values.items() if isinstance(value, int | float | str | None)}
    return plain, {name: value for name, value in values.items() if isinstance(value, Tensor)}


def _store(entry: Path, prepared: PreparedLevel) -> None:
    (own, own_tensors), (template, template_tensors), packed = (
        _parts(prepared),
        _parts(prepared.template),
        prepared.template.packed,
    )
    header = {"level": own, "template": template, "shapes": packed.shapes}
    arrays: dict[str, Any] = {f"level.{name}": tensor.numpy() for name, tensor in own_tensors.items()}
    arrays |= {f"template.{name}": tensor.numpy() for name, tensor in template_tensors.items()}
    with write_atomically(entry) as partial:
        np.savez(partial, header=json.dumps(header), values=packed.values.numpy(), **arrays)
    if next(_stores) % _STORES_A_SWEEP == 0:
        _sweep(entry.parent)


def _read(entry: Path, game: Game) -> PreparedLevel:
    with np.load(entry) as stored:
        header = json.loads(stored["header"].item())
        for owner, _, name in (key.partition(".") for key in stored if "." in key):
            header[owner][name] = torch.from_numpy(stored[f"{owner}.{name}"])
        packed = Packed(torch.from_numpy(stored["values"]), header["shapes"])
    prepared = PreparedLevel(game, LevelTemplate(game.level, packed=packed, **header["template"]), **header["level"])
    with suppress(OSError):
        entry.touch()
    return prepared


def _sweep(folder: Path) -> None:
    """Keep the entries used last, up to DISK_BYTES. Other processes may be doing the same."""
    entries = []
    for entry in folder.glob("*.npz"):
        with suppress(FileNotFoundError):
            entries.append((entry.stat(), entry))
    total = 0
    for status, entry in sorted(entries, key=lambda pair: -pair[0].st_mtime_ns):
        if (total := total + status.st_size) > DISK_BYTES:
            entry.unlink(missing_ok=True)


@cache
def _warn(folder: Path, cause: str | None) -> None:
    log.warning("Prepared levels can't be cached in %s (%s); set VRBENCH_CACHE", folder, cause)
