"""The levels in a file or folder of maps, each with the picture that lies beside it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from vrbench.errors import InputError
from vrbench.levels.folders import PICTURE_SUFFIXES, VIDEO_SUFFIXES, fold, walk
from vrbench.reading.text.maps import FoundLevel, NoMapError, levels_in, safe_name

MAP_SUFFIXES = (".txt", ".xsb", ".sok", ".map", ".json")
_BEST_FIRST = (*PICTURE_SUFFIXES, *VIDEO_SUFFIXES)
_PROSE = ("readme", "license", "licence")


class MapFile(NamedTuple):
    """`picture` may be a video, whose first frame it is. `subfolder` is safe as a folder's name, or empty."""

    level: FoundLevel
    picture: Path | None
    subfolder: str


@dataclass
class MapFiles:
    found: list[MapFile] = field(default_factory=list)
    errors: list[InputError] = field(default_factory=list)
    passed_over: list[Path] = field(default_factory=list)


def find_map_files(source: Path, out: Path) -> MapFiles:
    """`out` may lie in `source`, and is left out."""
    if not source.is_dir():
        levels, names = levels_in(source), [path.name for path in source.parent.iterdir()]
        return MapFiles(list(_with_pictures(levels, _pictures(source.parent, names), "")))
    if source.resolve() == out.resolve():
        raise InputError(f"out={out} is the folder of maps itself; choose another")
    files, holds_out = MapFiles(), out.resolve().is_relative_to(source.resolve())
    for folder, names in walk(source):
        if holds_out and folder.resolve().is_relative_to(out.resolve()):
            continue
        pictures, subfolder = _pictures(folder, names), safe_name(str(folder.relative_to(source)))
        for path in (folder / name for name in names if name.lower().endswith(MAP_SUFFIXES)):
            try:
                files.found += _with_pictures(levels_in(path), pictures, subfolder)
            except InputError as error:
                if fold(path.stem) in _PROSE or (isinstance(error, NoMapError) and path.suffix.lower() == ".json"):
                    files.passed_over.append(path)
                else:
                    files.errors.append(error)
    if not (files.found or files.errors):
        raise InputError(f"{source}: holds no maps; they are looked for in {', '.join(MAP_SUFFIXES)} files")
    return files


def _pictures(folder: Path, names: list[str]) -> dict[str, Path]:
    """By folded stem."""
    paths = [folder / name for name in sorted(names) if Path(name).suffix.lower() in _BEST_FIRST]
    paths.sort(key=lambda path: _BEST_FIRST.index(path.suffix.lower()), reverse=True)
    return {fold(path.stem): path for path in paths}


def _with_pictures(levels: list[FoundLevel], pictures: dict[str, Path], subfolder: str) -> Iterator[MapFile]:
    for level in levels:
        yield MapFile(level, pictures.get(fold(level.path.stem if len(levels) == 1 else level.name)), subfolder)
