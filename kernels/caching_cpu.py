"""Numba's cache watches only a kernel's own file, yet it compiles in the functions and constants of others."""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit

_KERNELS = Path(__file__).parent
_IMPORT = re.compile(r"^from vrbench\.kernels([\w.]*) import (\([^)]*|.*)", re.MULTILINE)


def cached_njit(**options: Any) -> Callable[[Any], Any]:
    """As `njit(cache=True)`, but compiled again when any file of the kernels that its own imports has changed."""

    def decorate(function: Any) -> Any:
        kernel = njit(cache=True, **options)(function)
        # Numba has no public way to do this, and with NUMBA_DISABLE_JIT there is no cache.
        if index := getattr(getattr(kernel, "_cache", None), "_cache_file", None):
            index._source_stamp = _stamp(Path(function.__code__.co_filename))
            # Only the version is checked before an index is unpickled, and a stale one may name a class that is gone.
            index._version = index._version, index._source_stamp
        return kernel

    return decorate


@cache
def _stamp(file: Path) -> bytes:
    files = [file]
    for one in files:
        files += [other for other in _read(one)[1] if other not in files]
    return hashlib.sha256(b"".join(_read(one)[0] for one in files)).digest()


@cache
def _read(file: Path) -> tuple[bytes, list[Path]]:
    """Its content, and the files that it imports."""
    content, imported = file.read_bytes(), []
    for module, names in _IMPORT.findall(content.decode()):
        path = _KERNELS.joinpath(*module.split("."))
        imported += (
            [path / f"{name}.py" for name in re.findall(r"\w+", names)] if path.is_dir() else [path.with_suffix(".py")]
        )
    return content, [one for one in dict.fromkeys(imported) if one.is_file()]
