"""Fetch a dataset's archives from Hugging Face, and unpack archives wholly or not at all."""

import lzma
import os
import shutil
import tarfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory

from huggingface_hub import hf_hub_download

from vrbench.errors import InputError, require_choice
from vrbench.levels.dataset import SPLITS

MAX_UNPACKED_BYTES = 64 * 2**30
MAX_MEMBERS = 1_000_000
_PADDING_BYTES = 2**20


def fetch_archive(repo: str, split: str, revision: str | None = None) -> Path:
    """`<split>.tar.gz` in Hugging Face's cache, which a second call reuses."""
    require_choice("split", split, SPLITS)
    name = f"{split}.tar.gz"
    try:
        return Path(hf_hub_download(repo, name, repo_type="dataset", revision=revision))
    except Exception as error:  # The hub's errors, and those of its HTTP library, share no narrower base.
        cause = " ".join(str(error).split())
        raise InputError(f"repo={repo}: can't fetch {name} (archive=FILE unpacks a local copy): {cause}") from error


def unpack(archives: Sequence[Path], out: Path, *, overwrite: bool = False, max_bytes: int = MAX_UNPACKED_BYTES) -> int:
    """Returns the number of files. After an error, `out` holds what it held before."""
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".unpacking-", dir=out) as staging:
        fresh = Path(staging) / "fresh"
        files = sum(_extract(archive, fresh, max_bytes) for archive in archives)
        moves = list(_plan_moves(fresh, out, overwrite))
        with ExitStack() as undo:
            for number, (source, target) in enumerate(moves):
                if target.exists():
                    undo.callback(target.rename(Path(staging) / str(number)).rename, target)
                undo.callback(source.rename(target).rename, source)
            undo.pop_all()
    return files


def _extract(archive: Path, folder: Path, max_bytes: int) -> int:
    files = size = 0
    try:
        free_bytes = shutil.disk_usage(folder.parent).free
        with tarfile.open(archive) as tar:
            for count, member in enumerate(tar, start=1):
                size += member.size
                if count > MAX_MEMBERS or size > max_bytes:
                    raise ValueError(f"is past the limit of {MAX_MEMBERS:,} entries or {max_bytes:,} bytes unpacked")
                if size > free_bytes:
                    raise ValueError(f"unpacks to more than the {free_bytes:,} bytes that are free")
                _require_plain(member)
                _write(tar, member, folder / member.name)
                files += member.isfile()
            if tar.fileobj is not None:
                tar.fileobj.read(_PADDING_BYTES)  # The checksum is only verified at the end of the stream.
    except (tarfile.TarError, EOFError, zlib.error, lzma.LZMAError) as error:
        cause = str(error).splitlines()[0].rstrip(":")
        raise InputError(f"{archive}: not a whole tar archive: {cause}") from error
    except (OSError, ValueError) as error:
        raise InputError(f"{archive}: {error}") from error
    if not files:
        raise InputError(f"{archive}: holds no files")
    return files


def _require_plain(member: tarfile.TarInfo) -> None:
    if not (member.isfile() or member.isdir()):
        raise ValueError(f"{member.name!r} is a link or a special file")
    path = PureWindowsPath(member.name)  # reads both kinds of slash
    if path.anchor or ".." in path.parts:
        raise ValueError(f"{member.name!r} leads outside the folder")


def _write(tar: tarfile.TarFile, member: tarfile.TarInfo, target: Path) -> None:
    """Sets no owner or mode. `extract` leaves those out only with `filter`, which needs Python 3.11.4."""
    content = tar.extractfile(member)
    (target if content is None else target.parent).mkdir(parents=True, exist_ok=True)
    if content is not None:
        with content, target.open("wb") as file:
            shutil.copyfileobj(content, file)
        with suppress(OverflowError):
            os.utime(target, (member.mtime, member.mtime))


def _plan_moves(fresh: Path, out: Path, overwrite: bool) -> Iterator[tuple[Path, Path]]:
    """The fewest renames that merge `fresh` into `out`: a folder that is new moves whole."""
    for source in sorted(fresh.iterdir()):
        target = out / source.name
        if target.is_symlink():
            raise InputError(f"{target}: is a link, and nothing is unpacked through one")
        if not target.exists():
            yield source, target
        elif source.is_dir() != target.is_dir():
            raise InputError(f"{target}: the archive has a {'folder' if source.is_dir() else 'file'} of this name")
        elif source.is_dir():
            yield from _plan_moves(source, target, overwrite)
        elif overwrite:
            yield source, target
        else:
            raise InputError(f"{target}: already exists; pass overwrite=true to replace existing files")
