"""Find games by name: those in conf/games, and other packages' under the entry point group `vrbench.games`."""

from collections.abc import Collection, Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from vrbench.errors import InputError, invalid, require_choice
from vrbench.games.board_size import Size
from vrbench.games.checks import describe_error, guard
from vrbench.games.game import Game, Params
from vrbench.games.solution import Solution
from vrbench.levels.dataset import UNKNOWN_GAME, LevelFiles
from vrbench.levels.level import Level
from vrbench.levels.state_file import read_level
from vrbench.records.documents import checked, read_yaml

ENTRY_POINT_GROUP = "vrbench.games"


class _GameConfig(BaseModel):
    model_config = ConfigDict(extra="forbid")

    path: Path
    class_name: str = Field(alias="class")
    aliases: list[str] = []  # Other names of the game's folder in datasets.
    size_key: str | None = None
    # Generation gives up on a difficulty after this many draws without a new level.
    max_dry_draws: int = Field(20_000, ge=1)
    generator: bool = True  # False if its levels come from elsewhere. It then needs no difficulties.
    by_default: bool = True  # False keeps it out of the jobs and benchmarks that pick their own games.
    # For a game that the contract suite covers: it goes without `checks.guard`.
    tested: bool = False
    difficulties: dict[str, dict[str, Any]] = {}
    presets: dict[str, dict[str, Any]] = {"default": {}}
    preset_difficulties: dict[str, dict[str, dict[str, Any]]] = {}

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        if self.generator and not self.difficulties:
            raise ValueError("difficulties: Field required, with at least one, unless generator is false")
        for preset, by_difficulty in self.preset_difficulties.items():
            if unknown := ({preset} - self.presets.keys()) | (by_difficulty.keys() - self.difficulties.keys()):
                raise ValueError(f"preset_difficulties: {min(unknown)} is not among the presets or difficulties")
        return self


def game_names() -> list[str]:
    """The games that have a generator. The others' levels can be played, drawn and judged all the same."""
    return sorted(name for name, config in _configs().items() if config.generator)


def default_games() -> list[str]:
    """What a job takes when no game is named. A game that joins later stays out, so that seeds keep their sets."""
    return [name for name in game_names() if _configs()[name].by_default]


def game_aliases() -> dict[str, str]:
    """Folder name -> game. Games map to themselves."""
    aliases = {alias: name for name, config in _configs().items() for alias in config.aliases}
    return aliases | {name: name for name in _configs()}


def game_class(name_or_alias: str) -> type[Game]:
    return _import_game(_game_name(name_or_alias))


def difficulties(game: str) -> list[str]:
    return list(_generator_config(game).difficulties)


def difficulty_keys(game: str, difficulty: str) -> list[str]:
    """The params that a difficulty sets."""
    config = _generator_config(game)
    _require_in(config, "difficulty", difficulty, config.difficulties)
    return list(config.difficulties[difficulty])


def max_dry_draws(game: str) -> int:
    """How many draws in a row may give no new level before a search ends. A game with slow draws sets fewer."""
    return _generator_config(game).max_dry_draws


def play(level: Level) -> Game:
    return _import_game(_game_name(level.game, "game_type"))(level)


def load_game(state_path: Path) -> Game:
    level = read_level(state_path)
    try:
        return play(level)
    except InputError as error:
        raise InputError(f"{state_path}: {error}") from error


def load_solution(state_path: Path) -> Solution:
    game = load_game(state_path)
    try:
        return game.solution
    except InputError as error:
        raise InputError(f"{state_path}: {error}") from error


def presets(game: str) -> list[str]:
    return list(_generator_config(game).presets)


def game_params(
    game: str,
    difficulty: str,
    *,
    preset: str = "default",
    size: Size | str | None = None,
    overrides: Mapping[str, Any] = {},
) -> Params:
    """The difficulty's settings, overlaid by the preset's, then `overrides`, then `size`: 9, (15, 9) or "15x9"."""
    config = _generator_config(game)
    _require_in(config, "difficulty", difficulty, config.difficulties)
    _require_in(config, "preset", preset, config.presets)
    for_difficulty = config.preset_difficulties.get(preset, {}).get(difficulty, {})
    fields = {**config.difficulties[difficulty], **config.presets[preset], **for_difficulty, **overrides}
    if size is not None:
        if config.size_key is None:
            raise InputError(f"size={size}: {config.path} has no size_key")
        fields[config.size_key] = size
    try:
        return game_class(game).params_type.model_validate(fields)
    except ValidationError as error:
        if overrides or size is not None:
            raise invalid(game, error) from error
        raise InputError(f"{invalid(config.path, error)} (difficulty {difficulty}, preset {preset})") from error


def _require_in(config: _GameConfig, setting: str, value: str, allowed: Collection[str]) -> None:
    try:
        require_choice(setting, value, allowed)
    except InputError as error:
        if config.tested:
            raise
        raise InputError(f"{config.path}: {error}") from error


def _game_name(name_or_alias: str, setting: str = "game") -> str:
    name = game_aliases().get(name_or_alias, name_or_alias)
    if name not in _configs():
        require_choice(setting, name, game_names())
    return name


def _generator_config(game: str) -> _GameConfig:
    config = _configs()[_game_name(game)]
    if not config.generator:
        raise InputError(f"game={game} has no generator; these have one: {', '.join(game_names())}")
    return config


@cache
def _import_game(name: str) -> type[Game]:
    config = _configs()[name]
    try:
        found = resolve_name(config.class_name)
    except Exception as error:  # Importing runs the game's module.
        cause = describe_error(error, str(config.path.with_suffix(".py")))
        raise InputError(f"{config.path}: class: {config.class_name}: {cause}") from error
    if not (isinstance(found, type) and issubclass(found, Game) and getattr(found, "name", None) == name):
        raise InputError(f"{config.path}: class: {config.class_name} is not a Game whose name is {name!r}")
    if not config.tested:
        guard(found)
    if config.size_key not in (None, *found.params_type.model_fields):
        raise InputError(f"{config.path}: size_key: {found.params_type.__name__} has no field {config.size_key}")
    return found


@cache
def _configs() -> dict[str, _GameConfig]:
    shipped = Path(str(files("vrbench.conf"))) / "games"
    configs = {path.stem: _read_config(path) for path in sorted(shipped.glob("*.yaml"))}
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        if entry.name != entry.name.lower():
            raise InputError(f"entry point {entry.value}: the game's name, {entry.name}, must be in lower case")
        if entry.name in configs:
            raise InputError(f"entry point {entry.value}: {configs[entry.name].path} already defines {entry.name}")
        configs[entry.name] = _read_config(_config_beside(entry), entry.value)
    return configs


def _config_beside(entry: EntryPoint) -> Path:
    try:
        module = find_spec(entry.module)
    except ImportError as error:
        raise InputError(f"entry point {entry.value}: {error}") from error
    if module is None or module.origin is None:
        raise InputError(f"entry point {entry.value}: no module named {entry.module}")
    return Path(module.origin).with_name(f"{entry.module.rpartition('.')[2]}.yaml")


def _read_config(path: Path, class_name: str | None = None) -> _GameConfig:
    return checked(path, _GameConfig, {"class": class_name, **read_yaml(path, "difficulties"), "path": path})


def may_be_of(level: LevelFiles, games: Collection[str]) -> bool:
    """A folder with no readable state has no known game. A filter keeps it, to be reported, unless it names another."""
    if level.game != UNKNOWN_GAME:
        return level.game in games
    return game_aliases().get(level.game_folder) in (None, *games)
