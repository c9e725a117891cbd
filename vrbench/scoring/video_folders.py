"""What the folders above a video say about its model and its level."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from vrbench.levels.dataset import SPLITS, LevelFiles
from vrbench.levels.folders import fold

_USUAL_DIFFICULTIES = ("easy", "medium", "hard")


@dataclass
class Place:
    """Casefolded names, None where the path is silent. `others` holds the remaining folders by depth."""

    split: str | None = None
    game_folder: str | None = None
    game: str | None = None
    skin: str | None = None
    difficulty: str | None = None
    others: dict[int, str] = field(default_factory=dict)

    def holds(self, level: LevelFiles) -> bool:
        return (
            (self.split is None or level.split in (None, self.split))
            and (self.game in (None, fold(level.game)) or self.game_folder == fold(level.game_folder))
            and self.skin in (None, fold(level.skin))
            and self.difficulty in (None, fold(level.difficulty))
        )

    def __str__(self) -> str:
        return "/".join(filter(None, (self.split, self.game_folder, self.skin, self.difficulty)))


class FolderNames:
    """Tells splits, games, skins and difficulties from model names, by the names that a dataset uses."""

    def __init__(self, levels: Sequence[LevelFiles], game_aliases: Mapping[str, str]) -> None:
        samples = {level.folder: level for level in levels}.values()
        games = {name: name for level in samples for name in (level.game, level.game_folder)} | dict(game_aliases)
        self._games = {fold(folder): fold(game) for folder, game in games.items()}
        self._difficulties = {fold(level.difficulty) for level in samples}.union(_USUAL_DIFFICULTIES)
        self._skins = {fold(level.skin) for level in samples}
        self._skin_parents = {level.folder.parent.parent for level in samples}

    def place_of(self, folder: Path, root: Path) -> Place:
        """Folders above `root` count only as far up as they follow the layout: they may be named anything."""
        parts = folder.parts
        names = [fold(part) for part in parts]
        if names[-1] == "videos" and names[-2] in self._difficulties:  # a dataset's own solution videos
            names.pop()
        inside = len(root.parts)
        last = len(names) - 1 - (names[-1] in self._difficulties)  # where the skin would stand
        place, taken = Place(), set()

        game_depths = range(max(1, min(inside, last - 1)), len(names))
        game_at = next((depth for depth in reversed(game_depths) if names[depth] in self._games), None)
        if game_at is not None:
            place.game_folder, place.game = names[game_at], self._games[names[game_at]]
            taken.add(game_at)
        skin_at = last if game_at is None else game_at + 1
        while skin_at < last and names[skin_at] in SPLITS:
            skin_at += 1
        if 0 < skin_at <= last and names[skin_at] not in SPLITS:
            # Above the root, `maze/outputs` is as likely as `maze/<skin>`.
            follows_game = game_at is not None and (game_at >= inside - 1 or names[skin_at].isdecimal())
            if follows_game or self._is_skin(parts[skin_at]):
                place.skin = names[skin_at]
                taken.add(skin_at)

        for depth in reversed(range(len(names))):
            if depth in taken:
                continue
            if names[depth] in SPLITS and place.split is None:
                place.split = names[depth]
            elif names[depth] in self._difficulties and place.difficulty is None:
                place.difficulty = names[depth]
            else:
                place.others[depth] = parts[depth]
                if depth < inside:
                    break
        return place

    def _is_skin(self, name: str) -> bool:
        """One of the dataset's skins, or one that lies beside them."""
        return fold(name) in self._skins or any(any((parent / name).glob("*/states")) for parent in self._skin_parents)
