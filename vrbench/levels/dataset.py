"""Find the levels in any part of `[<split>/]<game>/<skin>/<difficulty>/{states,images,videos}`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from vrbench.errors import InputError, require_choice
from vrbench.levels.folders import PICTURE_SUFFIXES, VIDEO_SUFFIXES, absolute, fold, split_sample, video_rank, walk
from vrbench.levels.state_file import read_level
from vrbench.records.names import natural_order

SPLITS = ("train", "eval")
UNKNOWN_GAME = "unknown"
# The skin and the difficulty of a level that comes with its own picture.
OWN_SKIN, IMPORTED = "original", "imported"
_SUFFIXES = {"states": (".json",), "images": PICTURE_SUFFIXES, "videos": (*VIDEO_SUFFIXES, ".webp")}

_FilesByStem = dict[str, Path]


@dataclass(frozen=True)
class LevelFiles:
    """`game` is the states' own `game_type`. `game_folder` is the name of the folder above the skin's."""

    state: Path
    image: Path | None
    solutions: tuple[Path, ...]
    split: str | None
    game: str
    skin: str
    difficulty: str
    name: str
    game_folder: str = ""

    @property
    def folder(self) -> Path:
        """The difficulty's folder, which holds states/, images/ and videos/."""
        return self.state.parent.parent

    @property
    def picture(self) -> Path | None:
        """The level's image, or else a solution video, whose first frame serves."""
        return self.image or next(iter(self.solutions), None)


def line_files(folder: Path, name: str) -> tuple[Path, Path]:
    """Where a difficulty's folder keeps a level's route drawn as a line: the picture, and the video."""
    return folder / "line_images" / f"{name}.png", folder / "line_videos" / f"{name}.mp4"


def find_levels(dataset: Path | str, *, split: str | None = None, both_splits: bool = False) -> list[LevelFiles]:
    """Levels in path order. `split=None` takes whatever is there, but of two splits only eval, unless `both_splits`."""
    if split is not None:
        require_choice("split", split, SPLITS)
    root = absolute(dataset)
    if root.name.lower() == "states" and root.is_dir():
        root = root.parent
    files: dict[Path, dict[str, _FilesByStem]] = defaultdict(lambda: defaultdict(dict))
    for folder, names in walk(root):
        kind = folder.name.lower()
        ranked = sorted(names, key=video_rank) if kind == "videos" else names
        for path in (folder / name for name in ranked if name.lower().endswith(_SUFFIXES.get(kind, ()))):
            files[folder.parent][kind].setdefault(fold(path.stem), path)
    splits = {folder: _split_of(folder) for folder in sorted(files) if files[folder]["states"]}
    if not splits:
        raise InputError(f"{dataset}: no levels here; expected [<game>/<skin>/<difficulty>/]states/*.json")
    present = set(splits.values()) - {None}
    if split is not None and present and split not in present:
        raise InputError(f"{dataset}: has no {split} split, only {present.pop()}")
    chosen = split or ("eval" if "eval" in present and not both_splits else None)
    return [
        level
        for folder, its_split in splits.items()
        if chosen is None or its_split in (None, chosen)
        for level in _levels_in(folder, its_split, files[folder])
    ]


def _split_of(difficulty_folder: Path) -> str | None:
    """The split stands above the game, or in its place where there is no game folder."""
    above = (folder.name.lower() for folder in difficulty_folder.parents[:3])
    return next((name for name in above if name in SPLITS), None)


def _levels_in(folder: Path, split: str | None, files: dict[str, _FilesByStem]) -> list[LevelFiles]:
    states = files["states"]
    game = _game_of(states.values())
    solutions = _solutions_by_level(files["videos"], states)
    skin, game_folder = folder.parent.name, folder.parent.parent.name
    return [
        LevelFiles(
            state,
            files["images"].get(key),
            solutions.get(key, ()),
            split,
            game,
            skin,
            folder.name,
            state.stem,
            game_folder,
        )
        for key, state in sorted(states.items(), key=lambda item: natural_order(item[1].name))
    ]


def _game_of(states: Iterable[Path]) -> str:
    for state in states:
        with suppress(InputError):  # Whoever needs this level reads it again, and reports it.
            return read_level(state).game
    return UNKNOWN_GAME


def _solutions_by_level(videos: _FilesByStem, levels: Collection[str]) -> dict[str, tuple[Path, ...]]:
    """Numbered videos replace the plain one, which a re-rendered dataset leaves behind."""
    numbered = defaultdict(list)
    for stem, video in videos.items():
        level, number = split_sample(stem)
        if number is not None and stem not in levels:
            numbered[level].append((number, video))
    plain = {stem: (video,) for stem, video in videos.items()}
    return {**plain, **{level: tuple(video for _, video in sorted(found)) for level, found in numbered.items()}}
