"""What the folders above a video say about its model and its level."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from vrbench.levels.dataset import SPLITS, LevelFiles
from vrbench.levels.folders import fold
from vrbench.records.names import is_numbered_checkpoint, step_in

_USUAL_DIFFICULTIES = ("easy", "medium", "hard")
_DATASET_FOLDERS = ("videos", "images", "states")


class FolderLabels(NamedTuple):
    """What a level shares with the others in its folder, casefolded."""

    split: str | None
    game_folder: str
    game: str
    skin: str
    difficulty: str


def labels_of(level: LevelFiles) -> FolderLabels:
    return _folded(level.split, level.game_folder, level.game, level.skin, level.difficulty)


@lru_cache(maxsize=4096)
def _folded(split: str | None, *names: str) -> FolderLabels:
    return FolderLabels(split, *map(fold, names))


@dataclass
class PathLabels:
    """Casefolded names, None where the path is silent. `others` holds the remaining folders by depth."""

    split: str | None = None
    game_folder: str | None = None
    game: str | None = None
    skin: str | None = None
    difficulty: str | None = None
    others: dict[int, str] = field(default_factory=dict)

    def holds(self, labels: FolderLabels) -> bool:
        return (
            (self.split is None or labels.split in (None, self.split))
            and (self.game in (None, labels.game) or self.game_folder == labels.game_folder)
            and self.skin in (None, labels.skin)
            and self.difficulty in (None, labels.difficulty)
        )

    def __str__(self) -> str:
        return "/".join(filter(None, (self.split, self.game_folder, self.skin, self.difficulty)))


class FolderNames:
    """Tells splits, games, skins and difficulties from model names, by the names that a dataset uses."""

    def __init__(self, levels: Sequence[LevelFiles], game_aliases: Mapping[str, str]) -> None:
        samples = {level.folder: level for level in levels}.values()
        games = {name: name for level in samples for name in (level.game, level.game_folder)} | dict(game_aliases)
        self.games = {fold(folder): fold(game) for folder, game in games.items()}
        self.difficulties = {fold(level.difficulty) for level in samples}.union(_USUAL_DIFFICULTIES)
        self._skins = {fold(level.skin): True for level in samples}
        self._beside_skins: dict[str, list[Path]] = defaultdict(list)
        for parent in {level.folder.parent.parent for level in samples}:
            with suppress(OSError):
                for path in parent.iterdir():
                    self._beside_skins[fold(path.name)].append(path)

    @property
    def possible_skins(self) -> set[str]:
        """Those for which `is_skin` may hold."""
        return {*self._skins, *self._beside_skins}

    def place_of(self, folder: Path, root: Path) -> PathLabels:
        """Folders above `root` count only as far up as they follow the layout: they may be named anything."""
        parts = folder.parts
        names = [fold(part) for part in parts]
        if names[-1] in _DATASET_FOLDERS and len(names) > 1 and names[-2] in self.difficulties:
            names.pop()
        inside = len(root.parts)
        last = len(names) - 1 - (names[-1] in self.difficulties)  # where the skin would stand
        place, taken = PathLabels(), set()

        game_depths = range(max(1, min(inside, last - 1)), len(names))
        game_at = next((depth for depth in reversed(game_depths) if names[depth] in self.games), None)
        if game_at is not None:
            place.game_folder, place.game = names[game_at], self.games[names[game_at]]
            taken.add(game_at)
        skin_at = last if game_at is None else game_at + 1
        while skin_at < last and names[skin_at] in SPLITS:
            skin_at += 1
        if 0 < skin_at <= last and names[skin_at] not in SPLITS:
            # Above the root, `maze/outputs` is as likely as `maze/<skin>`.
            follows_game = game_at is not None and (game_at >= inside - 1 or names[skin_at].isdecimal())
            is_skin = self.is_skin(names[skin_at]) or (follows_game and step_in(names[skin_at]) is None)
            if is_skin and not is_numbered_checkpoint(names[skin_at - 1], names[skin_at]):
                place.skin = names[skin_at]
                taken.add(skin_at)

        for depth in reversed(range(len(names))):
            if depth in taken:
                continue
            if names[depth] in SPLITS and place.split is None:
                place.split = names[depth]
            elif names[depth] in self.difficulties and place.difficulty is None:
                place.difficulty = names[depth]
            else:
                place.others[depth] = parts[depth]
                if depth < inside:
                    break
        return place

    def is_skin(self, name: str) -> bool:
        """One of the dataset's skins, or one that lies beside them."""
        if name not in self._skins and name in self._beside_skins:
            self._skins[name] = any(any(folder.glob("*/states")) for folder in self._beside_skins[name])
        return self._skins.get(name, False)
