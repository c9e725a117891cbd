"""The videos that a profile runs on: a few of the user's, or generated ones.

Generated videos are flat and clean, and decode faster than a video model's.
"""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import torch

from vrbench.errors import InputError
from vrbench.games.registry import default_games, difficulties, game_class, game_params
from vrbench.generation.dataset import write_dataset
from vrbench.generation.plan import Batch, Media
from vrbench.generation.recipe import Recipe
from vrbench.kernels.frames import to_rgb
from vrbench.levels.dataset import find_levels
from vrbench.levels.state_file import read_level
from vrbench.profiling.decoding import read_through
from vrbench.render.look import Look
from vrbench.render.skins import find_skin
from vrbench.scoring.pairing import Pairing
from vrbench.scoring.pipeline.tasks import VideoTask
from vrbench.video.decoders import choose_decoders
from vrbench.video.encode import write_video
from vrbench.video.reader import PyAvReader, read_clip

SIZE_XY, FRAMES = (512, 512), 193
MAX_VIDEOS = 8
# Decoded. About eight standard clips.
MAX_BYTES = 600_000_000


@dataclass
class Sample:
    pairings: list[Pairing] = field(default_factory=list)
    tasks: list[VideoTask] = field(default_factory=list)
    frames: int = 0
    unreadable: list[str] = field(default_factory=list)


def generate_videos(
    folder: Path, games: Sequence[str] = (), size_xy: tuple[int, int] = SIZE_XY, frames: int = FRAMES
) -> list[Pairing]:
    """A dataset of one level of each game, whose solution videos stand in for a model's."""
    batches = []
    for game in games or default_games():
        difficulty = next(iter(difficulties(game)))
        recipe = Recipe(game, game_params(game, difficulty), 0)
        batches.append(Batch(recipe, difficulty, 1, (find_skin(game_class(game).skin_spec, "plain"),)))
    write_dataset(folder, batches, Media(look=Look(size_xy, frames=frames)))
    return [
        Pairing(level.solutions[0], f"{level.game}/{level.solutions[0].name}", "generated", level, None, None)
        for level in find_levels(folder)
    ]


def choose_sample(pairings: Sequence[Pairing]) -> Sample:
    """Readable videos at even steps through `pairings`, until there are MAX_VIDEOS or they pass MAX_BYTES."""
    paired = [(pairing, pairing.video, pairing.level) for pairing in pairings if pairing.video and pairing.level]
    count, cpu = min(len(paired), MAX_VIDEOS), torch.device("cpu")
    sample, total_bytes = Sample(), 0
    for number in range(count):
        pairing, video, files = paired[number * len(paired) // count]
        try:
            task = VideoTask(video, read_level(files.state))
            frames, size = read_through(task, choose_decoders("pyav", cpu), cpu)
        except InputError as error:
            sample.unreadable.append(str(error))
            continue
        sample.pairings.append(pairing)
        sample.tasks.append(task)
        sample.frames += frames
        total_bytes += size
        if total_bytes >= MAX_BYTES:
            break
    if not sample.tasks:
        cause = sample.unreadable[0] if sample.unreadable else "none fits a level of the dataset"
        raise InputError(f"no video to profile: {cause}")
    return sample


def write_opening(video: Path, frames: int, path: Path) -> Path:
    """The first `frames` of `video`, as a video of their own."""
    with closing(PyAvReader(video)) as reader:
        write_video(path, (to_rgb(read_clip(reader, 1), reader.format) for _ in range(frames)))
    return path
