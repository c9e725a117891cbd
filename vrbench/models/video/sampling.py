"""Which videos a dataset calls for, and making them one at a time."""

import errno
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from vrbench.errors import InputError, require_choice
from vrbench.games.datasets.export import INPUT_IMAGES
from vrbench.games.datasets.prompts import level_prompt
from vrbench.levels.dataset import LevelFiles
from vrbench.models.video.command import CommandSampler
from vrbench.models.video.folder import SCRATCH_FOLDER
from vrbench.models.video.frames import check_image, check_video, input_picture
from vrbench.models.video.function import FunctionSampler
from vrbench.models.video.pipeline import PipelineSampler
from vrbench.models.video.spec import SUFFIXES, CallableSpec, CommandSpec, Request, Sampler, SamplerSpec

FAILED_LEVELS_TO_STOP = 3


@dataclass(frozen=True)
class Task:
    """`key` is <game>/<skin>/<difficulty>/<level>. `from_video` says that `image` is a video, whose frame 0 is used."""

    key: str
    image: Path
    prompt: str
    from_video: bool = False

    def digest(self) -> str:
        return sha256(self.image.read_bytes() + self.prompt.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Shot:
    """One sample of one level."""

    task: Task
    index: int
    product: str = "video"

    @property
    def name(self) -> str:
        return f"{self.task.key}_{self.index}{SUFFIXES[self.product]}"

    def seed(self, run_seed: int) -> int:
        """The same under any filter, order or sharding. It has 31 bits, to fit a signed 32-bit integer."""
        return int.from_bytes(sha256(os.fsencode(f"{run_seed}/{self.task.key}/{self.index}")).digest()[:4]) >> 1


@dataclass
class Outcome:
    made: int = 0
    failures: dict[Shot, str] = field(default_factory=dict)
    stopped_early: bool = False


def picture_source(level: LevelFiles, input_image: str) -> Path | None:
    return next(iter(level.solutions), None) if input_image == "frame0" else level.image


def plan_tasks(
    levels: Iterable[LevelFiles],
    skins_root: Path | None = None,
    input_image: str = "level",
    prompt: str | None = None,
    *,
    line: bool = False,
) -> list[Task]:
    """Levels with no `picture_source` are left out."""
    require_choice("input_image", input_image, INPUT_IMAGES)
    prompts: dict[Path, str] = {}
    tasks: dict[str, Task] = {}
    for level in levels:
        if (source := picture_source(level, input_image)) is None:
            continue
        if level.folder not in prompts:
            prompts[level.folder] = level_prompt(level, skins_root, prompt, line=line)
        key = f"{level.game}/{level.skin}/{level.difficulty}/{level.name}"
        if key in tasks:
            raise InputError(f"{source} and {tasks[key].image} are both {key}; sample one dataset at a time")
        tasks[key] = Task(key, source, prompts[level.folder], from_video=input_image == "frame0")
    return list(tasks.values())


def plan_shots(
    tasks: Sequence[Task], samples: int, rank: int = 0, world_size: int = 1, product: str = "video"
) -> list[Shot]:
    """Every level's first sample comes before any second, so that an interrupted run covers the levels evenly."""
    return [Shot(task, index, product) for index in range(samples) for task in tasks][rank::world_size]


def due_shots(shots: Sequence[Shot], folder: Path) -> list[Shot]:
    """Gaps go last: they failed before, and at the start they would stop every resumed run early."""
    done = [(folder / shot.name).is_file() for shot in shots]
    start = max((place + 1 for place, is_done in enumerate(done) if is_done), default=0)
    return [shots[place] for place in (*range(start, len(shots)), *range(start)) if not done[place]]


def open_sampler(spec: SamplerSpec, device: torch.device) -> Sampler:
    if isinstance(spec, CommandSpec):
        return CommandSampler(spec)
    return FunctionSampler(spec) if isinstance(spec, CallableSpec) else PipelineSampler(spec, device)


def make_videos(sampler: Sampler, shots: Iterable[Shot], folder: Path, *, seed: int, aspect: float | None) -> Outcome:
    outcome = Outcome()
    for shot in shots:
        if not outcome.made and len({each.task for each in outcome.failures}) >= FAILED_LEVELS_TO_STOP:
            outcome.stopped_early = True
            break
        # Hidden from scoring, and on the videos' file system, so that the last step is one rename.
        with TemporaryDirectory(dir=folder.absolute(), prefix=SCRATCH_FOLDER) as scratch:
            output = Path(scratch, "edited.png" if shot.product == "image" else "video.mp4")
            request = Request(Path(scratch, "image.png"), shot.task.prompt, shot.seed(seed), output)
            try:
                picture = input_picture(shot.task.image, aspect, from_video=shot.task.from_video)
                picture.save(request.image, compress_level=1)
                sampler(request)
                (check_image if request.wants_image else check_video)(request.output)
            except Exception as error:  # The user's code may raise anything.
                if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                    raise  # Every later video would be paid for and lost too.
                cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
                outcome.failures[shot] = cause.replace(str(request.output), "the sampler's output")
                continue
            (folder / shot.name).parent.mkdir(parents=True, exist_ok=True)
            request.output.replace(folder / shot.name)
            outcome.made += 1
    return outcome
