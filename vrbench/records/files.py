"""Writing files so that an interrupted run leaves the old one whole, their digests, and where caches live."""

import errno
import hashlib
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import platformdirs

_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
DRAFT_FOLDER = ".writing-"
_DRAFT_FILE = re.compile(r"\.[0-9a-f]{32}\.\w+")

LANDMARKS = 12
_READ_BYTES = 1 << 20

_Item = TypeVar("_Item")


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """The error of a full disk names no file, or a temporary one. Have it name `path`."""
    try:
        yield
    except OSError as error:
        if error.errno in _NO_ROOM or (error.errno and error.filename is None):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a hidden path beside `path`, with the same suffix, which replaces `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        with naming(path):
            yield partial
            partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def clear_drafts(folder: Path) -> None:
    """Remove what killed writers left in `folder` and its subfolders. The caller must be the only writer there."""
    for path in [*folder.glob(".*"), *folder.glob("*/.*")]:
        if path.name.startswith(DRAFT_FOLDER) and path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        elif _DRAFT_FILE.fullmatch(path.name) and path.is_file():
            path.unlink()


def write_json(path: Path, value: object, *, indent: int | None = 2) -> None:
    """Strict JSON (no NaN) in ASCII, whose escapes also carry file names that aren't valid UTF-8.

    With no `indent`, json uses its much quicker C encoder.
    """
    with write_atomically(path) as partial:
        partial.write_text(json.dumps(value, indent=indent, allow_nan=False) + "\n", encoding="ascii")


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def cache_folder() -> Path:
    """VRBENCH_CACHE, else the user's cache folder. It may not exist yet."""
    return Path(os.environ.get("VRBENCH_CACHE") or platformdirs.user_cache_dir("vrbench")).expanduser()


def spread(items: Sequence[_Item]) -> list[_Item]:
    """At most `LANDMARKS` of them, evenly spaced."""
    count = min(len(items), LANDMARKS)
    return [items[index * len(items) // count] for index in range(count)]


def landmarks(folder: Path, names: Iterable[str]) -> dict[str, str]:
    """Digests of a few of a folder's files, by which it is known again after a move and told from a namesake."""
    return {name: digest for name in spread(sorted(set(names))) if (digest := fingerprint(folder / name))}


def fingerprint(path: Path) -> str | None:
    """Of a file's size and beginning, or of some files of a folder of frames. None if there is nothing to read."""
    digest = hashlib.sha256()
    try:
        found = sorted(path.glob("[!.]*")) if path.is_dir() else [path]
        files = spread([file for file in found if file.is_file()])  # Opening a pipe waits for ever.
        for file in files:
            with file.open("rb") as content:
                digest.update(b"%d:%b" % (file.stat().st_size, content.read(_READ_BYTES)))
    except OSError:
        return None
    return digest.hexdigest()[:16] if files else None
