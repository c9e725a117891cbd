"""A note on disk of the videos that a process has open, which outlives it if native code crashes."""

import hashlib
import json
import os
import uuid
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Lock
from typing import Any, BinaryIO

from filelock import FileLock

from vrbench.records.files import cache_folder

FOLDER = "open-videos-1"  # The number is the version of its files.


class OpenVideos:
    """Making one turns the notes of dead processes into suspects. With a read-only cache it does nothing."""

    def __init__(self) -> None:
        self._folder = cache_folder() / FOLDER
        self._open: dict[Future[Any], str] = {}
        self._suspects: set[Path] = set()
        self._writing, self._resources = Lock(), ExitStack()
        self._note: BinaryIO | None = None
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            for note in self._folder.glob("*.open"):
                with suppress(OSError), _owner_lock(note):  # A living owner holds it.
                    self._inherit(note)
            self._suspects = set(self._folder.glob("*.suspect"))
            own = self._folder / f"{uuid.uuid4().hex}.open"
            self._resources.callback(_remove, own)
            self._resources.enter_context(_owner_lock(own))
            self._note = self._resources.enter_context(own.open("wb", buffering=0))

    def hold(self, video: Path, outcome: Future[Any]) -> None:
        """Note `video` as open until it has its outcome."""
        with self._writing:
            self._open[outcome] = str(video.absolute())
            self._write()
        outcome.add_done_callback(self._release)

    def is_suspect(self, video: Path) -> bool:
        return bool(self._suspects) and self._mark(video) in self._suspects

    def acquit(self, video: Path) -> None:
        self._suspects.discard(self._mark(video))
        with suppress(OSError):
            self._mark(video).unlink()

    def close(self) -> None:
        with self._writing, suppress(OSError):
            self._note = None
            self._resources.close()

    def _release(self, outcome: Future[Any]) -> None:
        with self._writing:
            del self._open[outcome]
            self._write()

    def _write(self) -> None:
        # Only the first line counts, so the file is never truncated or replaced, which is slow on a network disk.
        if self._note:
            with suppress(OSError):
                self._note.seek(0)
                self._note.write(json.dumps(list(self._open.values())).encode() + b"\n")

    def _inherit(self, note: Path) -> None:
        with suppress(ValueError):  # It is empty if its process never opened a video.
            for video in json.loads(note.read_bytes().partition(b"\n")[0]):
                self._mark(Path(video)).touch()
        _remove(note)

    def _mark(self, video: Path) -> Path:
        return self._folder / f"{hashlib.sha256(os.fsencode(os.path.realpath(video))).hexdigest()}.suspect"


def _owner_lock(note: Path) -> FileLock:
    return FileLock(note.with_suffix(".lock"), blocking=False, thread_local=False)


def _remove(note: Path) -> None:
    for path in (note, note.with_suffix(".lock")):
        path.unlink(missing_ok=True)
