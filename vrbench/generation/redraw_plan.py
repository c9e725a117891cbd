"""Where a dataset's levels go when they are drawn again, and under which names."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from vrbench.games.datasets.selection import game_folder_name
from vrbench.levels.dataset import LevelFiles
from vrbench.levels.folders import split_sample
from vrbench.records.files import file_sha256
from vrbench.render.skin import Skin


@dataclass(frozen=True)
class Group:
    """The levels of one split, game and difficulty. `sources` are their state files, by the name that each gets."""

    game: str
    game_folder: Path
    difficulty: str
    sources: dict[str, Path]

    def folder(self, skin: Skin) -> Path:
        """The one that holds states/, images/ and videos/."""
        return self.game_folder / skin.name / self.difficulty

    @property
    def renumbered(self) -> int:
        return sum(name != source.stem for name, source in self.sources.items())


def plan_groups(levels: Sequence[LevelFiles], out: Path) -> list[Group]:
    groups: defaultdict[tuple[str, Path, str], list[LevelFiles]] = defaultdict(list)
    for level in levels:
        groups[level.game, out / (level.split or "") / game_folder_name(level), level.difficulty].append(level)
    return [Group(*key, _name_apart(group)) for key, group in groups.items()]


def _name_apart(levels: Sequence[LevelFiles]) -> dict[str, Path]:
    """Published skins each number their own levels from 1. A level whose name is taken gets the next free number."""
    number = max(split_sample(level.name)[1] or 0 for level in levels)
    named: dict[str, tuple[str, Path]] = {}
    first_folders: dict[str | Path, Path] = {}
    for level in levels:
        if first_folders.setdefault(_content(level.state), level.folder) != level.folder:
            continue  # The same level in another skin.
        name = level.name
        if name.casefold() in named:
            number += 1
            name = f"{level.difficulty}_{number:04}"
        named[name.casefold()] = name, level.state
    return dict(named.values())


def _content(state: Path) -> str | Path:
    try:
        return file_sha256(state)
    except OSError:  # It is reported when the level is loaded.
        return state
