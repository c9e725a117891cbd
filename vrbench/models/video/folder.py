"""A model's folder of videos: who may write to it, and the record of what made them."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel

from vrbench.errors import InputError
from vrbench.levels.folders import is_video_file, walk
from vrbench.models.video.spec import SUFFIXES
from vrbench.records.documents import read_json
from vrbench.records.files import write_json

MANIFEST_FILE = "sampling.json"
SCRATCH_FOLDER = ".sampling-"
_LOCKS = ".locks"
_ADVICE = "choose another sampler.name or out"


class Manifest(BaseModel):
    """`inputs` holds a digest of each level's picture and prompt, by <game>/<skin>/<difficulty>/<level>."""

    version: Literal[1] = 1
    settings: dict[str, Any]
    inputs: dict[str, str]


@contextmanager
def claim(folder: Path, manifest: Manifest, rank: int, world_size: int) -> Iterator[None]:
    """The ranks of one run share a folder. Anyone else is refused, as are settings that its videos weren't made by."""
    locks = folder / _LOCKS
    locks.mkdir(parents=True, exist_ok=True)
    mine = locks / f"{rank}-of-{world_size}"
    with ExitStack() as held:
        with FileLock(locks / "manifest"):
            running = [path for path in locks.glob("*-of-*") if _is_held(path)]
            if any(path == mine or not path.name.endswith(f"-of-{world_size}") for path in running):
                raise InputError(f"{folder}: another run is writing here; wait for it, or {_ADVICE}")
            held.enter_context(FileLock(mine))
            for left_by_a_kill in () if running else list(folder.glob(f"{SCRATCH_FOLDER}*")):
                shutil.rmtree(left_by_a_kill, ignore_errors=True)
            made = (below / name for below, names in walk(folder) for name in names)
            has_videos = any(is_video_file(path) or path.suffix == SUFFIXES["image"] for path in made)
            # A first try that made nothing binds nobody to its settings.
            if running or has_videos:
                manifest = _merged(folder, manifest)
            write_json(folder / MANIFEST_FILE, manifest.model_dump())
        yield


def _is_held(path: Path) -> bool:
    try:
        with FileLock(path, blocking=False):
            return False
    except Timeout:
        return True


def _merged(folder: Path, new: Manifest) -> Manifest:
    path = folder / MANIFEST_FILE
    if not path.is_file():
        raise InputError(f"{folder}: holds videos but no {MANIFEST_FILE} to say what made them; {_ADVICE}")
    old = read_json(path, Manifest)
    if changed := [key for key in old.settings | new.settings if old.settings.get(key) != new.settings.get(key)]:
        raise InputError(f"{folder}: its videos were made with other settings ({', '.join(changed)}); {_ADVICE}")
    for level, digest in new.inputs.items():
        if old.inputs.get(level, digest) != digest and any(_videos_of(folder / level)):
            raise InputError(f"{folder}: {level} was sampled from another picture or prompt; {_ADVICE}")
    return Manifest(settings=new.settings, inputs=old.inputs | new.inputs)


def _videos_of(level: Path) -> Iterator[Path]:
    made = (path for suffix in SUFFIXES.values() for path in level.parent.glob(f"*{suffix}"))
    return (video for video in made if video.stem.rpartition("_")[0] == level.name)
