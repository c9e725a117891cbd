"""Pair the videos in `[<model>/][<game>/<skin>/][<difficulty>/]<level>[_<sample>].mp4` with their levels."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from vrbench.errors import InputError
from vrbench.games import registry
from vrbench.levels.dataset import LevelFiles, find_levels
from vrbench.levels.folders import VIDEO_SUFFIXES, absolute, split_sample, walk
from vrbench.scoring.video_folders import FolderNames, Place


@dataclass(frozen=True)
class Pairing:
    """A video with its level; or with an `error` and no level; or, with `video=None`, a level that was skipped."""

    video: Path | None
    name: str | None
    model: str
    level: LevelFiles | None
    sample: int | None
    error: str | None


def pair_videos(
    videos: Path,
    levels: Sequence[LevelFiles],
    *,
    default_model: str | None = None,
    game_aliases: Mapping[str, str] | None = None,
) -> list[Pairing]:
    """Every video in path order, then the missing ones by model and level.

    With no model folder under `videos`, the model is `default_model`, or else the nearest folder at or above
    `videos` that is not a split, game, skin or difficulty.
    """
    root = absolute(videos)
    folder_names = FolderNames(levels, registry.game_aliases() if game_aliases is None else game_aliases)
    index = _LevelIndex(levels)
    pairings = []
    attempted: set[tuple[str, Path]] = set()
    for folder, found in _video_folders(root, VIDEO_SUFFIXES):
        place = folder_names.place_of(folder, root)
        below_root = [name for depth, name in sorted(place.others.items()) if depth >= len(root.parts)]
        model = "/".join(below_root) or default_model or place.others[min(place.others)]
        for video in found:
            pairing, candidates = index.pair(video, root, model, place)
            pairings.append(pairing)
            attempted.update((model, level.state) for level in candidates)
    answered = sorted({(pairing.model, pairing.level.folder) for pairing in pairings if pairing.level})
    return pairings + [
        Pairing(None, None, model, level, None, None)
        for model, folder in answered
        for level in index.by_folder[folder]
        if (model, level.state) not in attempted
    ]


def pair_published(dataset: Path, output: Path, difficulty: str) -> list[Pairing]:
    """As the published scorer pairs: by file name alone, within one skin, and with no word of missing videos.

    Unlike there, `hard_0007_3.mp4` is a sample of `hard_0007` and gets all of that level's solutions.
    """
    if not dataset.is_dir():
        raise InputError(f"{dataset}: no such folder")
    root = absolute(output)
    videos = [
        video
        for _, found in _video_folders(root, (".mp4",))
        for video in found
        if video.stem.casefold().startswith(difficulty.casefold())
    ]
    index = _LevelIndex(find_levels(dataset / difficulty) if videos and (dataset / difficulty).is_dir() else [])
    return [index.pair(video, root, root.name, Place())[0] for video in videos]


def _video_folders(root: Path, suffixes: tuple[str, ...]) -> Iterator[tuple[Path, list[Path]]]:
    for folder, names in walk(root):
        if found := [folder / name for name in names if name.lower().endswith(suffixes)]:
            yield folder, found


class _LevelIndex:
    def __init__(self, levels: Iterable[LevelFiles]) -> None:
        self.by_name: dict[str, list[LevelFiles]] = defaultdict(list)
        self.by_folder: dict[Path, list[LevelFiles]] = defaultdict(list)
        for level in sorted(levels, key=lambda level: level.state.parts):
            self.by_name[level.name.casefold()].append(level)
            self.by_folder[level.folder].append(level)

    def pair(self, video: Path, root: Path, model: str, place: Place) -> tuple[Pairing, list[LevelFiles]]:
        """The pairing, and all the levels that the video fits."""
        name = "/".join(video.parts[len(root.parts) :])
        stem = video.stem.casefold()
        namesakes: list[LevelFiles] = []
        for level_name, sample in dict.fromkeys([(stem, None), split_sample(stem)]):
            named = self.by_name.get(level_name, [])
            fits = [level for level in named if place.holds(level)]
            if len(fits) == 1:
                return Pairing(video, name, model, fits[0], sample, None), fits
            if fits:
                error = f"fits several levels: {_listed(fits)}; put it in a <game>/<skin>/<difficulty> folder"
                return Pairing(video, name, model, None, sample, error), fits
            namesakes += named
        if namesakes:
            error = f"fits no level: its folders say {place}, and the dataset has only {_listed(namesakes)}"
        else:
            error = f"fits no level: the dataset has none named {video.stem}"
        return Pairing(video, name, model, None, None, error), []


def _listed(levels: Iterable[LevelFiles]) -> str:
    return ", ".join(
        "/".join(filter(None, (level.split, level.game, level.skin, level.difficulty, level.name))) for level in levels
    )
