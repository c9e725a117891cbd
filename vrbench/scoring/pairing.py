"""Pair the videos in `[<model>/][<game>/<skin>/][<difficulty>/]<level>[_<sample>].mp4` with their levels."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from vrbench.errors import InputError
from vrbench.games import registry
from vrbench.levels.dataset import LevelFiles, find_levels
from vrbench.levels.folders import (
    PICTURE_SUFFIXES,
    UNREAD_SUFFIXES,
    VIDEO_SUFFIXES,
    absolute,
    fold,
    is_video_file,
    split_sample,
    walk,
)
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
    """Every video (a file, or a folder of frames) in path order, then the missing ones by model and level.

    With no model folder under `videos`, the model is `default_model`, or else the nearest folder at or above
    `videos` that is not a split, game, skin or difficulty.
    """
    root = absolute(videos)
    folder_names = FolderNames(levels, registry.game_aliases() if game_aliases is None else game_aliases)
    index = _LevelIndex(levels)
    pairings = []
    attempted: set[tuple[str, Path]] = set()
    for folder, found in _files_and_frame_folders(root, index):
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
        for folder, names in walk(root)
        for video in (folder / name for name in names if name.lower().endswith(".mp4"))
        if fold(video.stem).startswith(fold(difficulty))
    ]
    index = _LevelIndex(find_levels(dataset / difficulty) if videos and (dataset / difficulty).is_dir() else [])
    return [index.pair(video, root, root.name, Place())[0] for video in videos]


def _files_and_frame_folders(root: Path, index: _LevelIndex) -> Iterator[tuple[Path, list[Path]]]:
    """The videos in each folder. A folder that holds videos is not one, nor are a file's frames, saved beside it."""
    files: dict[Path, list[Path]] = {}
    frame_folders = []
    for folder, names in walk(root):
        named = [folder / name for name in names if name.lower().endswith((*VIDEO_SUFFIXES, ".webp"))]
        full = {path.stem for path in named if path.suffix.lower() != ".webp"}  # A WebP beside one is its preview.
        files[folder] = [
            path
            for path in named
            if path.suffix.lower() != ".webp"
            or (path.stem not in full and index.resembles_a_level(path.stem) and is_video_file(path))
        ]
        has_frames = index.resembles_a_level(folder.name) and any(n.lower().endswith(PICTURE_SUFFIXES) for n in names)
        if folder != root and (has_frames or folder.name.lower().endswith(VIDEO_SUFFIXES)):
            frame_folders.append(folder)
        elif unread := [folder / name for name in names if name.lower().endswith(UNREAD_SUFFIXES)]:
            read = {video.stem for video in files[folder]}  # One beside a video is its preview.
            files[folder] += [one for one in unread if one.stem not in read and index.resembles_a_level(one.stem)]
    if frame_folders:
        taken = {above for folder, found in files.items() if found for above in (folder, *folder.parents)}
        taken |= {video.with_suffix("") for found in files.values() for video in found}
        for folder in frame_folders:
            if folder not in taken:
                files[folder.parent].append(folder)
    return ((folder, sorted(found, key=lambda video: video.name)) for folder, found in files.items() if found)


def _stem(video: Path) -> str:
    return video.stem if video.suffix.lower() in (*VIDEO_SUFFIXES, *UNREAD_SUFFIXES, ".webp") else video.name


def _without_numbers(name: str) -> str:
    return re.sub(r"\d+(_\d+)*$", "0", name)


class _LevelIndex:
    def __init__(self, levels: Iterable[LevelFiles]) -> None:
        self.by_name: dict[str, list[LevelFiles]] = defaultdict(list)
        self.by_folder: dict[Path, list[LevelFiles]] = defaultdict(list)
        for level in sorted(levels, key=lambda level: level.state.parts):
            self.by_name[fold(level.name)].append(level)
            self.by_folder[level.folder].append(level)
        self._forms = set(map(_without_numbers, self.by_name))

    def resembles_a_level(self, name: str) -> bool:
        """Numbers aside, so that frames of a level that the dataset lacks are reported."""
        return any(_without_numbers(stem) in self._forms for stem in (fold(name), split_sample(fold(name))[0]))

    def pair(self, video: Path, root: Path, model: str, place: Place) -> tuple[Pairing, list[LevelFiles]]:
        """The pairing, and all the levels that the video fits."""
        name = "/".join(video.parts[len(root.parts) :])
        stem = fold(_stem(video))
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
            error = f"fits no level: the dataset has none named {_stem(video)}"
        return Pairing(video, name, model, None, None, error), []


def _listed(levels: Iterable[LevelFiles]) -> str:
    return ", ".join(
        "/".join(filter(None, (level.split, level.game, level.skin, level.difficulty, level.name))) for level in levels
    )
