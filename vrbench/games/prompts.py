"""The video prompt of a level in a dataset, in the words of its skin."""

from contextlib import suppress
from pathlib import Path

from vrbench.errors import InputError
from vrbench.games.registry import game_class
from vrbench.levels.dataset import LevelFiles
from vrbench.render.skin import SkinSpec
from vrbench.render.skins import find_skin, shipped_skins
from vrbench.render.skins.folder import PHRASES_FILE, phrases_file, read_phrases


def level_prompt(level: LevelFiles, skins_root: Path | None = None) -> str:
    """Phrases come from the dataset's own skin folder, else from `skins_root`, else from the built-in skin."""
    folders = phrase_folders(level, skins_root)
    if (phrases := level_phrases(level, folders)) is None:
        paths = ", ".join(str(folder / PHRASES_FILE) for folder in folders)
        raise InputError(
            f"{level.game} skin {level.skin} has no description: looked for {paths}; "
            f"pass skins_root=DIR, a folder of <game>/<skin>/{PHRASES_FILE}"
        )
    return game_class(level.game).describe(phrases)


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
