"""A skin drawn by an image model from a theme phrase. Each asset is saved as it arrives, so a run can resume."""

from pathlib import Path

from PIL import Image
from pydantic import BaseModel

from vrbench.errors import InputError, require_range
from vrbench.records.store import Format
from vrbench.render.skin import Kind, Skin, SkinSpec
from vrbench.render.skins.colours import as_bytes, darker, mean_colour, nearest_name
from vrbench.render.skins.cutout import as_asset, palette
from vrbench.render.skins.endpoint import ImageEndpoint
from vrbench.render.skins.folder import read_what_is_there, write_skin
from vrbench.render.skins.plain import block_phrase

PROGRESS_FILE = "theme.json"
PROGRESS = Format("version", optional=True)
MAX_THEME_CHARACTERS = 300

_TILE = "It covers the whole square, seen from straight above, with no margin."
_SPRITE = "One object, centred, with a closed dark outline, on a blank white background, casting no shadow."
# In drawing order: (the noun in its phrase, what to ask for). The first that a game has is the anchor.
_SUBJECTS: dict[Kind, tuple[str, str]] = {
    "floor": ("floor", f"a calm, low-contrast floor texture that repeats without a seam. {_TILE}"),
    "road": ("road", f"a pale paving texture that shows well beside black. {_TILE}"),
    "wall": ("wall", f"a solid wall block that plainly can't be walked through. {_TILE}"),
    "hazard": ("trap", f"a trap that looks dangerous at a glance. {_SPRITE}"),
    "player": ("character", f"the hero, compact and vividly coloured. {_SPRITE}"),
    "box": ("crate", f"a square crate that can be pushed. {_SPRITE}"),
    "goal": ("goal marker", f"an inviting marker for the place to reach. {_SPRITE}"),
    "start": ("start marker", f"a flat marker for the starting place. {_SPRITE}"),
    "outline": ("ring", f"a thin ring. {_SPRITE}"),
}


class _Progress(BaseModel):
    game: str
    theme: str
    finished: list[str] = []


def can_resume(spec: SkinSpec, theme: str, folder: Path) -> bool:
    """Whether `folder` holds an earlier run for this game and theme."""
    return (
        (folder / PROGRESS_FILE).is_file() and (saved := _progress(folder)).game == spec.game and saved.theme == theme
    )


def draw_themed_skin(spec: SkinSpec, theme: str, folder: Path, *, resume: bool = False) -> None:
    require_range("the length of theme", len(theme.strip()), 1, MAX_THEME_CHARACTERS)
    endpoint = ImageEndpoint()
    folder.mkdir(parents=True, exist_ok=True)  # before anything is paid for
    progress = _progress(folder) if resume else _Progress(game=spec.game, theme=theme)
    (_draw_colours if spec.colours_only else _draw_pictures)(spec, endpoint, progress, folder)


def _progress(folder: Path) -> _Progress:
    return PROGRESS.read_as(folder / PROGRESS_FILE, _Progress)


def _save(spec: SkinSpec, skin: Skin, progress: _Progress, folder: Path) -> None:
    write_skin(spec, skin, folder)
    progress.finished = [*skin.images, *skin.colours]
    PROGRESS.write(folder / PROGRESS_FILE, progress.model_dump())


def _draw_pictures(spec: SkinSpec, endpoint: ImageEndpoint, progress: _Progress, folder: Path) -> None:
    kept, _ = read_what_is_there(spec, folder)
    images: dict[str, Image.Image] = {name: kept.images[name] for name in progress.finished if name in kept.images}
    phrases = dict(kept.phrases) if images else {}
    assets = sorted(spec.assets, key=lambda asset: list(_SUBJECTS).index(asset.kind))
    for asset in (asset for asset in assets if asset.name not in images):
        noun, subject = _SUBJECTS[asset.kind]
        prompt = f"Clean 2D puzzle game art, without text. Theme: {progress.theme}. Subject: {subject}"
        if images:
            used = ", ".join(sorted({nearest_name(mean_colour(image)) for image in images.values()}))
            prompt += f" Its main colour must stand out from these: {used}."
        try:
            images[asset.name] = as_asset(endpoint.draw(prompt, images.get(assets[0].name)), asset.kind)
        except InputError as error:
            raise InputError(
                f"{folder / asset.name}.png: {error}. {len(images)} of {len(assets)} pictures are kept; "
                "run again without overwrite=true to draw the rest"
            ) from None
        if asset.phrase:
            phrases[asset.phrase] = f"{nearest_name(mean_colour(images[asset.name]))} {noun}"
        _save(spec, Skin(kept.name, images, phrases=phrases), progress, folder)


def _draw_colours(spec: SkinSpec, endpoint: ImageEndpoint, progress: _Progress, folder: Path) -> None:
    kept, problems = read_what_is_there(spec, folder)
    if progress.finished and not problems:
        return
    picture = endpoint.draw(
        f"A poster in six bold, very different flat colours, without text. Theme: {progress.theme}."
    )
    assets = sorted(spec.assets, key=lambda asset: list(_SUBJECTS).index(asset.kind))
    filled = [asset for asset in assets if asset.kind != "outline"]
    colours = dict(zip(filled, palette(picture, len(filled)), strict=True))
    player = next((rgb for asset, rgb in colours.items() if asset.kind == "player"), colours[filled[0]])
    colours |= {asset: darker(player, 0.6) for asset in assets if asset.kind == "outline"}
    skin = Skin(
        kept.name,
        colours={asset.name: as_bytes(rgb) for asset, rgb in colours.items()},
        phrases={a.phrase: block_phrase(a.kind, nearest_name(rgb)) for a, rgb in colours.items() if a.phrase},
    )
    _save(spec, skin, progress, folder)
