"""Levels from a file of text maps, or from a state file."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vrbench.errors import InputError, require_choice
from vrbench.games.game import Game
from vrbench.games.grid.text_map import MEANINGS, MapError
from vrbench.games.registry import game_class, game_names, load_game
from vrbench.levels.folders import fold
from vrbench.levels.level import Level
from vrbench.levels.state_file import MAX_STATE_MIB
from vrbench.reading.text.map_forms import FORMS, MapForm, Rows, form_of, require_within_limit
from vrbench.reading.text.map_text import WrittenMap, find_maps
from vrbench.records.documents import read_file

MAX_TEXT_MIB = 2
MAX_NAME_BYTES = 100

_STATE = re.compile(r'\s*\{.*"(game_?type|entities)"\s*:', re.DOTALL | re.IGNORECASE)


class NoMapError(InputError):
    """The file holds nothing that looks like a level."""


@dataclass(frozen=True)
class FoundLevel:
    """One level of a file, not yet read. `name` is safe as a file's. A state file has no `written` map."""

    path: Path
    name: str
    written: WrittenMap | None = None

    def play(self, game: str | None = None, map_format: str | None = None) -> Game[Any]:
        """Raises InputError naming the file, level, line and cause."""
        if self.written is None:
            stored = load_game(self.path)
            if game and stored.name != game_class(game).name:
                raise InputError(f"{self.path}: is a {stored.name} level, and game={game} was asked for")
            return stored
        try:
            return _play(self.written.rows, game, map_format)
        except InputError as error:
            line = self.written.lines[error.row if isinstance(error, MapError) else 0].number
            raise InputError(f"{self.path}: level {self.name}, line {line}: {error}") from error


def read_levels(path: Path | str, game: str | None = None, *, map_format: str | None = None) -> list[Level]:
    """Each level of a text map or state file. The characters tell the game and the form, unless these are given.

    Raises InputError for the first map that is malformed or has no solution.
    """
    require_known(game, map_format)
    return [found.play(game, map_format).level for found in levels_in(Path(path))]


def require_known(game: str | None, map_format: str | None) -> None:
    if game:
        game_class(game)
    if map_format:
        require_choice("map_format", map_format, FORMS)


def levels_in(path: Path) -> list[FoundLevel]:
    """At least one. A file's only level has the file's name, and each of several adds its title or number."""
    if path.exists() and not path.is_file():  # Opening a pipe waits for ever.
        raise InputError(f"{path}: is not a file")
    content, stem = read_file(path, MAX_STATE_MIB), safe_name(path.stem) or "level"
    try:
        text = content.decode("utf-8-sig")
    except UnicodeError as error:
        raise InputError(f"{path}: is not UTF-8 text, as a map or a state file is") from error
    if _STATE.match(text):
        return [FoundLevel(path, stem)]
    if len(content) > MAX_TEXT_MIB * 2**20:
        raise InputError(f"{path}: a file of maps may hold at most {MAX_TEXT_MIB} MiB")
    try:
        maps = find_maps(text)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    if not maps:
        raise NoMapError(f"{path}: holds no state, and no map of the forms {', '.join(FORMS)}")
    names = [f"{stem}_{ending}" for ending in _endings(maps)] if len(maps) > 1 else [stem]
    return [FoundLevel(path, name, written) for name, written in zip(names, maps, strict=True)]


def safe_name(text: str) -> str:
    """Letters, digits, `_`, `-` and inner dots. It may be empty."""
    name = re.sub(r"[^\w.-]+", "_", unicodedata.normalize("NFC", text))
    return name.encode()[:MAX_NAME_BYTES].decode(errors="ignore").strip("_.-")


def _endings(maps: Sequence[WrittenMap]) -> list[str]:
    """Places in the file, from 1, unless every map has a title of its own."""
    titles = (written.title for written in maps)
    endings = [f"{title:04}" if isinstance(title, int) else safe_name(title or "") for title in titles]
    if all(endings) and len(set(map(fold, endings))) == len(maps):
        return endings
    return [f"{place:04}" for place in range(1, len(maps) + 1)]


def _play(written: Sequence[str], game: str | None, map_format: str | None) -> Game[Any]:
    require_within_limit(written)
    form = form_of(written, map_format)
    rows = form.convert(written)
    kind = game_class(game) if game else _game_for(form, rows)
    if "#" not in kind.map_characters:
        rows = _within_outer_wall(rows)
    try:
        played = kind(kind.from_map([row for _, row in rows]).as_foreign())
    except MapError as error:
        raise MapError(str(error), rows[error.row][0]) from error
    if played.is_won(played.start):
        raise InputError("the level is solved before any move")
    if (solution := played.quick_solution) and not solution.solvable:
        raise InputError("the level has no solution")
    return played


def _game_for(form: MapForm, rows: Rows) -> type[Game[Any]]:
    """Of the games that take the map's characters, the one that takes fewest others, and is no other's variant."""
    kinds = [kind for kind in map(game_class, game_names()) if kind.map_has_thin_walls == form.thin_walls]
    for part in rows, _within_outer_wall(rows):
        used = set(form.implies).union(*(row for _, row in part))
        if fitting := [kind for kind in kinds if used <= set(kind.map_characters)]:
            return min(fitting, key=lambda kind: (len(kind.map_characters), len(kind.__mro__)))
    things = ", ".join(meaning for character, meaning in MEANINGS.items() if character in used - set(".PG"))
    raise InputError(f"no game has all of these: {things}")


def _within_outer_wall(rows: Rows) -> Rows:
    """For a game with no walls, whose edge does as much. Rows that no wall encloses come back whole."""
    if len(rows) < 3 or set(rows[0][1] + rows[-1][1]).union(*(row[:1] + row[-1:] for _, row in rows)) != {"#"}:
        return rows
    return [(index, row[1:-1]) for index, row in rows[1:-1]]
