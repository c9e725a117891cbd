"""A model's folder of videos: who may write to it, and the record of what made them."""

import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from vrbench.errors import InputError
from vrbench.levels.folders import is_video_file, walk
from vrbench.models.video.spec import SUFFIXES
from vrbench.records.store import Format, only_ranks

MANIFEST_FILE = "sampling.json"
SCRATCH_FOLDER = ".sampling-"
SAMPLING = Format("version", optional=True)
_ADVICE = "choose another sampler.name or out"


class Manifest(BaseModel):
    """`inputs` holds a digest of each level's picture and prompt, by <game>/<skin>/<difficulty>/<level>."""

    settings: dict[str, Any]
    inputs: dict[str, str]


def claim(folder: Path, manifest: Manifest, rank: int, world_size: int) -> AbstractContextManager[None]:
    """The ranks of one run share a folder. Anyone else is refused, as are settings that its videos weren't made by."""

    def enter(alone: bool) -> None:
        for left_by_a_kill in list(folder.glob(f"{SCRATCH_FOLDER}*")) if alone else ():
            shutil.rmtree(left_by_a_kill, ignore_errors=True)
        made = (below / name for below, names in walk(folder) for name in names)
        # A first try that made nothing binds nobody to its settings.
        binds = not alone or any(is_video_file(path) or path.suffix == SUFFIXES["image"] for path in made)
        SAMPLING.write(folder / MANIFEST_FILE, (_merged(folder, manifest) if binds else manifest).model_dump())

    return only_ranks(folder, rank, world_size, enter, _ADVICE)


def _merged(folder: Path, new: Manifest) -> Manifest:
    path = folder / MANIFEST_FILE
    if not path.is_file():
        raise InputError(f"{folder}: holds videos but no {MANIFEST_FILE} to say what made them; {_ADVICE}")
    old = SAMPLING.read_as(path, Manifest)
    if changed := [key for key in old.settings | new.settings if old.settings.get(key) != new.settings.get(key)]:
        raise InputError(f"{folder}: its videos were made with other settings ({', '.join(changed)}); {_ADVICE}")
    for level, digest in new.inputs.items():
        if old.inputs.get(level, digest) != digest and any(_videos_of(folder / level)):
            raise InputError(f"{folder}: {level} was sampled from another picture or prompt; {_ADVICE}")
    return Manifest(settings=new.settings, inputs=old.inputs | new.inputs)


def _videos_of(level: Path) -> Iterator[Path]:
    made = (path for suffix in SUFFIXES.values() for path in level.parent.glob(f"*{suffix}"))
    return (video for video in made if video.stem.rpartition("_")[0] == level.name)
