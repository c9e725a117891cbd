"""List the folders of datasets and videos as people keep them: linked, and strewn with hidden files."""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from vrbench.errors import InputError

# A report's manifest, and its folders of copied and linked videos, which are no model's.
SITE_MANIFEST, SITE_MEDIA, SITE_LINKS = ".vrbench-site.json", "media", "linked"
MAX_FOLDERS = 200_000
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")
STILL_SUFFIXES = (*PICTURE_SUFFIXES, ".bmp", ".tif", ".tiff")
# A .webp is a video too if it is animated: see `is_video_file`.
VIDEO_SUFFIXES = (".mp4", ".mov", ".webm", ".gif", ".mkv", ".m4v", ".avi", ".ts", ".flv", ".ogv")
# Videos that can't be read. They get an error row, and are not passed over as other files are.
UNREAD_SUFFIXES = (".apng", ".wmv", ".mpg", ".mpeg")
_BEST_FIRST = (*(suffix for suffix in VIDEO_SUFFIXES if suffix != ".gif"), ".webp", ".gif")
_WEBP_FLAGS, _ANIMATED = 20, 0x02


def is_video_file(path: Path) -> bool:
    """By its name, and for a .webp by its header. One whose header is cut off counts, so that it is reported."""
    if path.suffix.lower() != ".webp":
        return path.suffix.lower() in VIDEO_SUFFIXES
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            head = file.read(_WEBP_FLAGS + 1)
    except OSError:
        return True
    return len(head) <= _WEBP_FLAGS or (head[8:16] == b"WEBPVP8X" and bool(head[_WEBP_FLAGS] & _ANIMATED))


def is_still(path: Path) -> bool:
    """Whether it is named as a single picture, and is no folder or animated WebP."""
    return path.suffix.lower() in STILL_SUFFIXES and not path.is_dir() and not is_video_file(path)


def video_rank(name: str) -> int:
    """Lowest for the format to read, where a video is there in several."""
    suffix = f".{name.rpartition('.')[2].lower()}"
    return _BEST_FIRST.index(suffix) if suffix in _BEST_FIRST else len(_BEST_FIRST)


def fold(name: str) -> str:
    """For comparing names: without letter case, and with accents composed, which macOS stores apart."""
    return unicodedata.normalize("NFC", name).casefold()


def absolute(path: Path | str) -> Path:
    """Without `..`, but with links kept: a link's own name is what says its game, skin or model."""
    return Path(os.path.normpath(Path(path).absolute()))


def walk(root: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each visible folder under `root` with its visible files' names, sorted. A folder is listed once."""
    pending: list[tuple[Path, tuple[Path, ...]]] = [(root, (Path(os.path.realpath(root)),))]
    for _ in range(MAX_FOLDERS):
        if not pending:
            return
        folder, real_trail = pending.pop()
        try:
            with os.scandir(folder) as listing:
                entries = sorted((entry for entry in listing if entry.name[0] != "."), key=lambda entry: entry.name)
        except OSError as error:
            raise InputError(f"{folder}: {error.strerror}") from error
        files, below = [], []
        for entry in entries:
            is_link = entry.is_symlink()
            if not (os.path.isdir(entry) if is_link else entry.is_dir()):  # noqa: PTH112
                files.append(entry.name)
                continue
            if entry.name in (SITE_MEDIA, SITE_LINKS) and (folder / SITE_MANIFEST).exists():
                continue
            real = Path(os.path.realpath(entry)) if is_link else real_trail[-1] / entry.name
            if not any(passed.is_relative_to(real) for passed in real_trail):  # else it leads back to here
                below.append((folder / entry.name, (*real_trail, real)))
        yield folder, files
        pending.extend(reversed(below))
    raise InputError(f"{root}: holds {MAX_FOLDERS:,} folders or more; name a folder further down")


def split_sample(stem: str) -> tuple[str, int | None]:
    """`hard_0007_3` is ("hard_0007", 3). A stem that does not end in a number comes back whole."""
    head, _, digits = stem.rpartition("_")
    return (head, int(digits)) if head and digits.isdecimal() else (stem, None)


def own_picture(state: Path) -> Path | None:
    """Of a state file in a dataset."""
    suffixes = (*PICTURE_SUFFIXES, *map(str.upper, PICTURE_SUFFIXES))
    beside = (state.absolute().parent.parent / "images" / f"{state.stem}{suffix}" for suffix in suffixes)
    return next((image for image in beside if image.is_file()), None)
