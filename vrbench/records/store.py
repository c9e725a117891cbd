"""The store under all work that resumes: who may write, lines that outlive a kill, and formats' versions.

What a line says, and whether it still holds, is for each kind of folder to decide.
"""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout

from vrbench.errors import InputError
from vrbench.records.documents import checked, read_file
from vrbench.records.files import naming, write_atomically, write_json

LOCK_FILE = ".vrbench-lock"
RANK_LOCKS = ".locks"

Record = dict[str, Any]
_Form = TypeVar("_Form")


class NotJson(InputError):
    """It may be a line that a kill tore."""


def parse_json(text: bytes, place: object) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise NotJson(f"{place} is not valid JSON: {error}") from error


@dataclass(eq=False)
class Format:
    """One kind of stored record. Its version rises only by a new migration, so every older one can be read.

    `migrations[0]` makes a record of version 1 into one of version 2, and so on. They run as records are read, and
    a file may mix versions. `key` holds the version. With `optional`, a record that lacks it is of version 1.
    """

    key: str = "format_version"
    optional: bool = False
    migrations: Sequence[Callable[[Record], Record]] = ()

    @property
    def version(self) -> int:
        return len(self.migrations) + 1

    def stamp(self, record: Mapping[str, Any]) -> Record:
        return {self.key: self.version, **record}

    def upgrade(self, record: object, place: object) -> Record:
        """As today's version has it. `place` is the file or line that it came from."""
        version = record.get(self.key, 1 if self.optional else None) if isinstance(record, dict) else None
        if not (isinstance(record, dict) and isinstance(version, int) and version >= 1):
            raise InputError(f"{place} has no {self.key}, so it is not a vrbench record")
        if version == self.version:
            return record
        if version > self.version:
            raise InputError(f"{place} has {self.key} {version}, and this vrbench reads {self.version}: upgrade it")
        upgraded: Record = record
        for migrate in self.migrations[version - 1 :]:
            try:
                upgraded = migrate(upgraded) | {self.key: self.version}
            except (LookupError, TypeError, ValueError) as error:
                raise InputError(f"{place} is not a whole record of {self.key} {version}: {error!r}") from error
        return upgraded

    def parse(self, text: bytes, place: object) -> Record:
        return self.upgrade(parse_json(text, place), place)

    def read(self, path: Path, max_mib: int | None = None) -> Record:
        return self.parse(read_file(path, max_mib), path)

    def read_as(self, path: Path, form: type[_Form], max_mib: int | None = None) -> _Form:
        return checked(path, form, self.read(path, max_mib))

    def write(self, path: Path, record: Mapping[str, Any]) -> None:
        write_json(path, self.stamp(record))


@contextmanager
def only_writer(out: Path) -> Iterator[None]:
    """The system holds the lock, so it ends with the process, however that ends."""
    try:
        is_new = not out.exists()
        out.mkdir(parents=True, exist_ok=True)
        lock = FileLock(out / LOCK_FILE).acquire(blocking=False)
    except Timeout as error:
        raise _busy(out, "choose another out") from error
    except OSError as error:
        raise InputError(f"can't write to {out}: {error.strerror}") from error
    with lock:
        try:
            yield
        finally:
            # A run that was refused leaves no folder behind.
            with suppress(OSError):
                if is_new and all(path.name == LOCK_FILE for path in out.iterdir()):
                    (out / LOCK_FILE).unlink()
                    out.rmdir()


@contextmanager
def only_ranks(out: Path, rank: int, world_size: int, enter: Callable[[bool], None], advice: str) -> Iterator[None]:
    """As `only_writer`, for the ranks of one run. They call `enter` one at a time, with whether none other is in."""
    locks = out / RANK_LOCKS
    locks.mkdir(parents=True, exist_ok=True)
    mine = locks / f"{rank}-of-{world_size}"
    with ExitStack() as held:
        with FileLock(locks / "manifest"):
            running = [path for path in locks.glob("*-of-*") if _is_held(path)]
            if any(path == mine or not path.name.endswith(f"-of-{world_size}") for path in running):
                raise _busy(out, advice)
            held.enter_context(FileLock(mine))
            enter(not running)
        yield


def _is_held(path: Path) -> bool:
    try:
        with FileLock(path, blocking=False):
            return False
    except Timeout:
        return True


def _busy(out: Path, advice: str) -> InputError:
    return InputError(f"{out}: another run is writing here; wait for it, or {advice}")


@contextmanager
def appending(*paths: Path) -> Iterator[Callable[..., None]]:
    """Yields `add`, which takes a line for each file. They are with the system when it returns, so a kill keeps them.

    After a torn line, a fresh one is begun. An error, such as a full disk or Ctrl-C, takes back an unfinished `add`.
    """
    whole_bytes: list[int] = []

    def add(*lines: bytes) -> None:
        with naming(paths[0]):
            for file, line in zip(files, lines, strict=True):
                file.write(line + b"\n")
                file.flush()
        whole_bytes[:] = [file.tell() for file in files]

    stack = ExitStack()
    try:
        files = [stack.enter_context(path.open("a+b")) for path in paths]
        whole_bytes += [file.tell() for file in files]
        for file, size in zip(files, whole_bytes, strict=True):
            file.seek(max(size - 1, 0))
            if file.read(1) not in (b"", b"\n"):
                file.write(b"\n")
        yield add
    except BaseException:
        with suppress(OSError):  # Closing tries again to write what failed.
            stack.close()
        for path, size in zip(paths, whole_bytes, strict=False):
            os.truncate(path, size)
        raise
    with naming(paths[0]):
        stack.close()


def each_line(path: Path) -> Iterator[tuple[int, bytes]]:
    """With its offset. A file that is not there has none."""
    if path.exists():
        with path.open("rb") as file:
            offset = 0
            for line in file:
                yield offset, line
                offset += len(line)


@contextmanager
def rewriting(path: Path, offsets: Iterable[int]) -> Iterator[None]:
    """Keep the lines at `offsets`, in that order. The new file is whole on disk in the block, and in place after it."""
    with write_atomically(path) as partial:
        path.touch()
        with path.open("rb") as old, partial.open("wb") as new:
            for offset in offsets:
                old.seek(offset)
                new.write(old.readline().removeprefix(b"\xef\xbb\xbf").rstrip() + b"\n")
            new.flush()
            os.fsync(new.fileno())
        yield


def repair(path: Path, is_torn: Callable[[bytes], bool], aside: Path | None = None) -> None:
    """Take the torn lines out, and add them to `aside`. The caller must be the only writer."""
    if torn := dict.fromkeys(line for _, line in each_line(path) if is_torn(line)):
        with rewriting(path, (offset for offset, line in each_line(path) if line not in torn)):
            if aside:
                with appending(aside) as add:
                    for line in torn:
                        add(line.rstrip())
