"""Writing files so that an interrupted run leaves the old one whole, and where caches live."""

import errno
import hashlib
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
DRAFT_FOLDER = ".writing-"
_DRAFT_FILE = re.compile(r"\.[0-9a-f]{32}\.\w+")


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
