"""The published skin folder: one picture an asset (or colors.json), and description.json."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, TypeVar

from PIL import Image, ImageColor, ImageOps
from pydantic import BaseModel, StringConstraints, TypeAdapter, ValidationError

from vrbench.errors import InputError, invalid
from vrbench.render.skin import Skin, SkinSpec

SUFFIXES = (".png", ".jpg", ".jpeg")
COLOURS_FILE = "colors.json"
PHRASES_FILE = "description.json"
MAX_SIDE_PX = 4096
MAX_JSON_BYTES = 1 << 20
FORMAT_VERSION = 1

Parsed = TypeVar("Parsed")
_HEX = TypeAdapter(Annotated[str, StringConstraints(pattern=r"^#[0-9a-fA-F]{6}$")])


class _Description(BaseModel):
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
        path = next((files[key] for suffix in SUFFIXES if (key := asset.name.lower() + suffix) in files), None)
        if path is None:
            problems.append(f"{folder / asset.name}.png is missing (.jpg or .jpeg would do)")
            continue
        try:
            with Image.open(path) as image:
                images[asset.name] = decode(image)
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            problems.append(f"{path}: can't be read as a picture: {error}")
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
    return _read_json(path, TypeAdapter(_Description)).visual_description


def decode(image: Image.Image) -> Image.Image:
    """An opened picture as upright RGBA. One that is too large is refused before its pixels are read."""
    if max(image.size) > MAX_SIDE_PX:
        raise InputError(f"{image.width}x{image.height} is past the limit of {MAX_SIDE_PX} px a side")
    return ImageOps.exif_transpose(image).convert("RGBA")


def write_skin(spec: SkinSpec, skin: Skin, folder: Path | str) -> None:
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    for name, image in skin.images.items():
        image.save(folder / f"{name}.png", optimize=True)
    if skin.colours:
        _write_json(folder / COLOURS_FILE, {name: "#" + bytes(rgb).hex().upper() for name, rgb in skin.colours.items()})
    head = {"version": FORMAT_VERSION, "game_type": spec.game, "skin_id": skin.name}
    _write_json(folder / PHRASES_FILE, head | {"visual_description": dict(skin.phrases)})


def _read_colours(spec: SkinSpec, path: Path, problems: list[str]) -> dict[str, tuple[int, int, int]]:
    try:
        stored = _read_json(path, TypeAdapter(dict[str, object]))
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


def _read_json(path: Path, schema: TypeAdapter[Parsed]) -> Parsed:
    try:
        if path.stat().st_size > MAX_JSON_BYTES:
            raise InputError(f"is past the limit of {MAX_JSON_BYTES:,} bytes")
        return schema.validate_json(path.read_text(encoding="utf-8-sig"))
    except ValidationError as error:
        raise invalid(path, error) from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error


def _write_json(path: Path, content: Mapping[str, object]) -> None:
    path.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
