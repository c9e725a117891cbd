"""The video prompt of a level in a dataset, in the words of its skin."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from string import Formatter

from pydantic import BaseModel

from vrbench.errors import InputError
from vrbench.games.line_answers import INKS, ink_of, line_prompt
from vrbench.games.registry import game_class
from vrbench.levels.dataset import LevelFiles
from vrbench.records.store import Format
from vrbench.render.skin import Skin, SkinSpec
from vrbench.render.skins import find_skin, shipped_skins
from vrbench.render.skins.folder import PHRASES_FILE, phrases_file, read_phrases

TEMPLATE_FILE, LINE_FILE = "prompt.json", "line_prompt.json"
PROMPT = Format("version")  # of both files
MAX_TEMPLATE_CHARS = 10_000
_LABELS = "game", "skin", "difficulty"
_DEFAULT = "default"


class _Stored(BaseModel):
    template: str
    ink: str = next(iter(INKS))


_UNSET = _Stored(template=f"{{{_DEFAULT}}}")


def level_prompt(
    level: LevelFiles, skins_root: Path | None = None, template: str | None = None, *, line: bool = False
) -> str:
    """From `template`, else from the one kept with the level, else in our own words. `line` asks for a drawn route."""
    source, path = "prompt", level.folder / (LINE_FILE if line else TEMPLATE_FILE)
    stored = PROMPT.read_as(path, _Stored, max_mib=1) if (line or template is None) and path.exists() else _UNSET
    if template is None:
        source, template = str(path), stored.template
    labels = {label: getattr(level, label) for label in _LABELS}
    return _filled(template, source, labels, lambda: _required_phrases(level, skins_root), stored.ink if line else None)


def skin_prompt(game: str, skin: Skin, difficulty: str, template: str | None = None, *, line: bool = False) -> str:
    """What `level_prompt` gives for the levels that `job=generate` draws in this skin."""
    spec = game_class(game).skin_spec

    def phrases() -> dict[str, str]:
        return _complete(dict(skin.phrases), spec, f"{game} skin {skin.name}: {PHRASES_FILE}")

    labels = dict(zip(_LABELS, (game, skin.name, difficulty), strict=True))
    template = _UNSET.template if template is None else template
    return _filled(template, "prompt", labels, phrases, ink_of(spec, skin) if line else None)


def _filled(
    template: str, source: str, labels: dict[str, str], phrases_of: Callable[[], dict[str, str]], ink: str | None
) -> str:
    """The phrases are asked for only if the template needs them. With an `ink`, the default asks for a line."""
    game = labels["game"]

    def default(phrases: dict[str, str]) -> str:
        return line_prompt(game_class(game), phrases, ink) if ink else game_class(game).describe(phrases)

    if template == _UNSET.template:
        return default(phrases_of())
    pieces, values = check_template(template, game, source), dict(labels)
    if any(name and name not in values for _, name in pieces):
        phrases = phrases_of()
        values |= {name: phrases[key] for name, key in _phrase_keys(game).items()}
        values[_DEFAULT] = default(phrases)
    return "".join(text + (values[name] if name else "") for text, name in pieces)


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


def write_prompt(folder: Path, game: str, skin: Skin, template: str | None, *, line: bool) -> None:
    """Into a difficulty's folder. With no `template`, an earlier one stays. A line's prompt names its targets' ink."""
    if line:
        path = folder / LINE_FILE
        template = template or (PROMPT.read_as(path, _Stored, max_mib=1) if path.exists() else _UNSET).template
        PROMPT.write(path, {"template": template, "ink": ink_of(game_class(game).skin_spec, skin)})
    elif template:
        write_template(folder, template)


def write_template(folder: Path, template: str) -> None:
    """The video prompt's, into a difficulty's folder."""
    PROMPT.write(folder / TEMPLATE_FILE, {"template": template})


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
    return _complete(phrases, spec, source or level.skin)


def _complete(phrases: dict[str, str], spec: SkinSpec, source: object) -> dict[str, str]:
    for asset in spec.assets:
        if asset.phrase and not phrases.get(asset.phrase, "").strip():
            raise InputError(f"{source}: visual_description.{asset.phrase}: is missing")
    return phrases


def _built_in_phrases(spec: SkinSpec, name: str) -> dict[str, str]:
    if name in shipped_skins(spec) or name.startswith("seed-"):
        with suppress(InputError):
            return dict(find_skin(spec, name).phrases)
    return {}
