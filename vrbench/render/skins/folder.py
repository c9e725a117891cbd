"""The published skin folder: one picture an asset (or colors.json), and description.json."""

from pathlib import Path
from typing import Annotated

from PIL import ImageColor
from pydantic import StringConstraints, TypeAdapter, ValidationError

from vrbench.errors import InputError
from vrbench.levels.folders import PICTURE_SUFFIXES
from vrbench.records.documents import Fields, read_json
from vrbench.records.files import write_atomically, write_json
from vrbench.render.skin import Skin, SkinSpec
from vrbench.video.pictures import read_image

COLOURS_FILE = "colors.json"
PHRASES_FILE = "description.json"
MAX_JSON_MIB = 1
FORMAT_VERSION = 1

_HEX = TypeAdapter(Annotated[str, StringConstraints(pattern=r"^#[0-9a-fA-F]{6}$")])


class _Description(Fields):
    visual_description: dict[str, str]


def read_skin(spec: SkinSpec, folder: Path | str) -> Skin:
    skin, problems = read_what_is_there(spec, Path(folder))
    if problems:
        raise InputError("; ".join(problems))
    return skin


def read_what_is_there(spec: SkinSpec, folder: Path) -> tuple[Skin, list[str]]:
    """The readable part of a skin, and a line for each file or field that is missing or bad."""
    name = folder.resolve().name
    if not folder.is_dir():
        return Skin(name), [f"{folder}: no such skin folder"]
    files = {path.name.lower(): path for path in sorted(folder.iterdir())}
    problems: list[str] = []
    colours = _read_colours(spec, files.get(COLOURS_FILE, folder / COLOURS_FILE), problems) if spec.colours_only else {}
    images = {}
    for asset in () if spec.colours_only else spec.assets:
        names = (asset.name.lower() + suffix for suffix in PICTURE_SUFFIXES)
        path = next((files[name] for name in names if name in files), None)
        if path is None:
            problems.append(f"{folder / asset.name}.png is missing (.jpg, .jpeg or .webp would do)")
            continue
        try:
            images[asset.name] = read_image(path, "RGBA")
        except InputError as error:
            problems.append(str(error))
    phrases = {}
    try:
        if path := phrases_file(folder):
            phrases = read_phrases(path)
    except InputError as error:
        problems.append(str(error))
    return Skin(name, images, colours, phrases), problems


def phrases_file(folder: Path) -> Path | None:
    """A folder's description.json, in any letter case."""
    return max((path for path in folder.glob("*") if path.name.lower() == PHRASES_FILE), default=None)


def read_phrases(path: Path) -> dict[str, str]:
    return read_json(path, _Description, max_mib=MAX_JSON_MIB).visual_description


def write_skin(spec: SkinSpec, skin: Skin, folder: Path | str) -> None:
    folder = Path(folder)
    for name, image in skin.images.items():
        with write_atomically(folder / f"{name}.png") as partial:
            image.save(partial, optimize=True)
    if skin.colours:
        write_json(folder / COLOURS_FILE, {name: "#" + bytes(rgb).hex().upper() for name, rgb in skin.colours.items()})
    write_phrases(spec, skin, folder)


def write_phrases(spec: SkinSpec, skin: Skin, folder: Path) -> None:
    head = {"version": FORMAT_VERSION, "game_type": spec.game, "skin_id": skin.name}
    write_json(folder / PHRASES_FILE, head | {"visual_description": dict(skin.phrases)})


def _read_colours(spec: SkinSpec, path: Path, problems: list[str]) -> dict[str, tuple[int, int, int]]:
    try:
        stored = read_json(path, dict[str, object], max_mib=MAX_JSON_MIB)
    except InputError as error:
        problems.append(str(error))
        return {}
    colours = {}
    for asset in spec.assets:
        try:
            red, green, blue = ImageColor.getrgb(_HEX.validate_python(stored.get(asset.name)))[:3]
            colours[asset.name] = (red, green, blue)
        except ValidationError:
            problems.append(f"{path}: {asset.name}: {'must be #RRGGBB' if asset.name in stored else 'is missing'}")
    return colours
