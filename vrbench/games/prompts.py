"""The video prompt of a level in a dataset, in the words of its skin."""

from contextlib import suppress
from pathlib import Path
from string import Formatter
from typing import Literal

from pydantic import BaseModel

from vrbench.errors import InputError
from vrbench.games.registry import game_class
from vrbench.levels.dataset import LevelFiles
from vrbench.records.documents import read_json
from vrbench.records.files import write_json
from vrbench.render.skin import SkinSpec
from vrbench.render.skins import find_skin, shipped_skins
from vrbench.render.skins.folder import PHRASES_FILE, phrases_file, read_phrases

TEMPLATE_FILE = "prompt.json"
MAX_TEMPLATE_CHARS = 10_000
_LABELS = "game", "skin", "difficulty"
_DEFAULT = "default"


class _Stored(BaseModel):
    version: Literal[1]
    template: str


def level_prompt(level: LevelFiles, skins_root: Path | None = None, template: str | None = None) -> str:
    """From `template`, else from the one kept with the level, else in the game's own wording."""
    source, stored = "prompt", level.folder / TEMPLATE_FILE
    if template is None and stored.exists():
        source, template = str(stored), read_json(stored, _Stored, max_mib=1).template
    if template is None:
        phrases = _required_phrases(level, skins_root)
        return game_class(level.game).describe(phrases)
    pieces = check_template(template, level.game, source)
    values: dict[str | None, str] = {None: ""}
    values |= {label: getattr(level, label) for label in _LABELS}
    if any(name not in values for _, name in pieces):
        phrases = _required_phrases(level, skins_root)
        values |= {name: phrases[key] for name, key in _phrase_keys(level.game).items()}
        values[_DEFAULT] = game_class(level.game).describe(phrases)
    return "".join(text + values[name] for text, name in pieces)


def check_template(template: str, game: str, source: str = "prompt") -> list[tuple[str, str | None]]:
    """Its pieces of text, each with the placeholder after it. A placeholder is a bare name: nothing is evaluated."""
    if not template.strip() or len(template) > MAX_TEMPLATE_CHARS:
        raise InputError(f"{source}: a template must have from 1 to {MAX_TEMPLATE_CHARS:,} characters")
    braces = "write {{ and }} for braces"
    try:
        template.encode()
        parts = list(Formatter().parse(template))
    except UnicodeError as error:
        raise InputError(f"{source}: is not UTF-8 text") from error
    except ValueError as error:
        raise InputError(f"{source}: has an unpaired brace; {braces}") from error
    names = [_DEFAULT, *_LABELS, *_phrase_keys(game)]
    for _, name, form, conversion in parts:
        if name is not None and (name not in names or form or conversion):
            written = name + (f"!{conversion}" if conversion else "") + (f":{form}" if form else "")
            known = ", ".join(f"{{{each}}}" for each in names)
            raise InputError(f"{source}: {{{written}}} is no placeholder of {game}, which has {known}; {braces}")
    return [(text, name) for text, name, _, _ in parts]


def write_template(folder: Path, template: str) -> None:
    """Into a difficulty's folder."""
    write_json(folder / TEMPLATE_FILE, {"version": 1, "template": template})


def _phrase_keys(game: str) -> dict[str, str]:
    """By placeholder. `player` and `goal` serve every game, whatever its own keys for them."""
    assets = [(asset.kind, asset.phrase) for asset in game_class(game).skin_spec.assets if asset.phrase]
    return {str(kind): key for kind, key in assets if kind in ("player", "goal")} | {key: key for _, key in assets}


def _required_phrases(level: LevelFiles, skins_root: Path | None) -> dict[str, str]:
    """From the dataset's own skin folder, else from `skins_root`, else from the built-in skin."""
    folders = phrase_folders(level, skins_root)
    if (phrases := level_phrases(level, folders)) is None:
        paths = ", ".join(str(folder / PHRASES_FILE) for folder in folders)
        raise InputError(
            f"{level.game} skin {level.skin} has no description: looked for {paths}; "
            f"pass skins_root=DIR, a folder of <game>/<skin>/{PHRASES_FILE}"
        )
    return phrases


def phrase_folders(level: LevelFiles, skins_root: Path | None = None) -> list[Path]:
    folders = [level.folder.parent]
    if skins_root is not None:
        folders += [skins_root / above / level.skin for above in (level.game, level.game_folder, "")]
    return list(dict.fromkeys(folders))


def level_phrases(level: LevelFiles, folders: list[Path]) -> dict[str, str] | None:
    """From the first folder that has a description, else from the built-in skin, else None."""
    try:
        spec = game_class(level.game).skin_spec
    except InputError as error:
        raise InputError(f"{level.state}: {error}") from error
    if source := next(filter(None, map(phrases_file, folders)), None):
        phrases = read_phrases(source)
    elif not (phrases := _built_in_phrases(spec, level.skin)):
        return None
    for asset in spec.assets:
        if asset.phrase and not phrases.get(asset.phrase, "").strip():
            raise InputError(f"{source or level.skin}: visual_description.{asset.phrase}: is missing")
    return phrases


def _built_in_phrases(spec: SkinSpec, name: str) -> dict[str, str]:
    if name in shipped_skins(spec) or name.startswith("seed-"):
        with suppress(InputError):
            return dict(find_skin(spec, name).phrases)
    return {}
