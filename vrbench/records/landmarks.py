"""Digests of a few of a folder's files, by which it is known again after a move and told from a namesake."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

LANDMARKS = 12
_READ_BYTES = 1 << 20

_Item = TypeVar("_Item")


def spread(items: Sequence[_Item]) -> list[_Item]:
    """At most `LANDMARKS` of them, evenly spaced."""
    count = min(len(items), LANDMARKS)
    return [items[index * len(items) // count] for index in range(count)]


def landmarks(folder: Path, names: Iterable[str]) -> dict[str, str]:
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
