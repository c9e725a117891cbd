"""Choose among a dataset's levels by game, skin and difficulty."""

from collections.abc import Sequence

from vrbench.errors import require_choice
from vrbench.games.registry import game_aliases, may_be_of
from vrbench.levels.dataset import UNKNOWN_GAME, LevelFiles


def select_levels(
    levels: list[LevelFiles], games: Sequence[str], skins: Sequence[str], difficulties: Sequence[str]
) -> list[LevelFiles]:
    """An empty filter takes everything. A game may be given by an alias. A name that no level has is an error."""
    aliases = game_aliases()
    if games := [aliases.get(name, name) for name in games]:
        present = {aliases.get(one.game_folder, one.game) if one.game == UNKNOWN_GAME else one.game for one in levels}
        for name in games:
            require_choice("game", name, sorted(present))
        levels = [level for level in levels if may_be_of(level, games)]
    for key, wanted in ("skin", skins), ("difficulty", difficulties):
        for name in wanted:
            require_choice(key, name, sorted({getattr(level, key) for level in levels}))
        levels = [level for level in levels if not wanted or getattr(level, key) in wanted]
    return levels


def game_folder_name(level: LevelFiles) -> str:
    """What to call the level's game in a path: the alias that its dataset uses, or else the game's name."""
    return level.game_folder if game_aliases().get(level.game_folder) == level.game else level.game
