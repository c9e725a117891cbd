"""Whether decord is built with CUDA, found without importing it: that is slow, and can crash a process."""

import mmap
import os
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path


def decord_has_cuda() -> bool:
    """Only a CUDA build links to the driver's video library."""
    with suppress(ImportError, OSError, ValueError):
        if (library := _library_file()) is not None:
            with library.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
                return contents.find(b"libnvcuvid") >= 0
    return False


def _library_file() -> Path | None:
    """The one that decord would load: these are its own places, in its order."""
    spec = find_spec("decord")
    if spec is None or spec.origin is None:
        return None
    package = Path(spec.origin).parent
    named = [os.environ.get("DECORD_LIBRARY_PATH", ""), *os.environ.get("LD_LIBRARY_PATH", "").split(":")]
    built = [package / "../.." / folder for folder in ("build", "build/Release", "lib", "..")]
    files = (folder / "libdecord.so" for folder in [*(Path(name) for name in named if name), package, *built])
    return next((file for file in files if file.is_file()), None)
