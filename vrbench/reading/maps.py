"""Levels from a text map or a state file."""

from pathlib import Path

from vrbench.errors import InputError
from vrbench.games.registry import game_class, game_names, load_game
from vrbench.levels.level import Level


def read_levels(path: Path | str, game: str | None = None, *, map_format: str | None = None) -> list[Level]:
    path = Path(path)
    if path.suffix.lower() == ".json":
        return [load_game(path).level]
    rows = path.read_text("utf-8-sig").split()
    used = set("".join(rows))
    games = [game_class(game)] if game else [game_class(name) for name in game_names()]
    for each in games:
        if game or (used <= set(each.map_characters) and not each.map_has_thin_walls):
            return [each.from_map(rows)]
    raise InputError(f"{path}: no game takes these characters")
