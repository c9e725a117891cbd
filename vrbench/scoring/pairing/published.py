"""The pairing of `vrbench.batch_evaluate`, which is the published scorer's."""

from collections import defaultdict
from pathlib import Path

from vrbench.errors import InputError
from vrbench.levels.dataset import LevelFiles, find_levels
from vrbench.levels.folders import absolute, fold, split_sample, walk
from vrbench.scoring.pairing.pairings import Pairing, listed


def pair_published(dataset: Path, output: Path, difficulty: str) -> list[Pairing]:
    """By file name alone, within one skin, and with no word of missing videos.

    Unlike there, `hard_0007_3.mp4` is a sample of `hard_0007` and gets all of that level's solutions.
    """
    if not dataset.is_dir():
        raise InputError(f"{dataset}: no such folder")
    root = absolute(output)
    videos = [
        video
        for folder, names in walk(root)
        for video in (folder / name for name in names if name.lower().endswith(".mp4"))
        if fold(video.stem).startswith(fold(difficulty))
    ]
    by_name: dict[str, list[LevelFiles]] = defaultdict(list)
    for level in find_levels(dataset / difficulty) if videos and (dataset / difficulty).is_dir() else []:
        by_name[fold(level.name)].append(level)

    def pair(video: Path) -> Pairing:
        name, stem = video.relative_to(root).as_posix(), fold(video.stem)
        level_name, sample = (stem, None) if stem in by_name else split_sample(stem)
        fits = by_name.get(level_name, [])
        if len(fits) == 1:
            return Pairing(video, name, root.name, fits[0], sample, None)
        cause = f"several levels: {listed(fits)}" if fits else f"no level: the dataset has none named {video.stem}"
        error = f"fits {cause}; `vrbench job=score` takes other names, manifest=FILE and pair=picture"
        return Pairing(video, name, root.name, None, None, error)

    return list(map(pair, videos))
