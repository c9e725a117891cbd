"""The puzzle that one answer is judged by: a level, given or read, and the picture that the model saw."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from vrbench.errors import InputError
from vrbench.games.freeform.ground_picture import level_of_ground_picture
from vrbench.games.game import Game
from vrbench.games.registry import game_class, game_names
from vrbench.levels.folders import PICTURE_SUFFIXES, is_still, own_picture
from vrbench.levels.level import Level
from vrbench.reading.board import mismatch
from vrbench.reading.pictures.level import find_grid, read_level_from
from vrbench.reading.pictures.level_reading import LevelReading
from vrbench.reading.text.maps import FoundLevel, levels_in, require_known
from vrbench.video.frame_decoder import read_first_frame, spread_frames
from vrbench.video.pictures import Pixels, read_picture

MOST_FRAMES, LEAST_FRAMES, FRAMES_BYTES = 48, 8, 192 << 20

Place = Sequence[int]


@dataclass(frozen=True, eq=False)
class PicturedLevel:
    """`reading` is there if the level was read from the picture."""

    level: Level
    picture: Pixels
    reading: LevelReading | None = None


def puzzle_for(
    file: Path,
    level: Level | Path | None,
    picture: Path | None = None,
    *,
    game: str | None = None,
    map_format: str | None = None,
    start: Place | None = None,
    goal: Place | None = None,
) -> PicturedLevel:
    """`file` is the answer. What may be wrong with the level is in its `doubts`."""
    require_known(game, map_format)
    if not file.exists():
        raise InputError(f"{file}: no such file")
    if level is not None and (start is not None or goal is not None):
        raise InputError("start= and goal= are for a level that is read from the picture; a map has its own")
    source = picture or _default_picture(file, level)
    pixels = read_first_frame(source)
    given = _only_level(level, pixels, game, map_format) if isinstance(level, Path) else level
    if given is not None:
        differs = mismatch(pixels, given) if given.is_foreign else None
        return PicturedLevel(given.as_foreign([differs]) if differs else given, pixels)
    frames, ends = _frames_like(pixels, file), {"start": _place("start", start), "goal": _place("goal", goal)}
    try:
        reading = read_level_from(pixels, game=game, frames=frames, **ends)
    except InputError as error:
        raise InputError(f"{source}: {error}") from error
    return PicturedLevel(reading.level.as_foreign(reading.doubts), pixels, reading)


def play_as_pictured(found: FoundLevel, picture: Pixels | None, game: str | None, map_format: str | None) -> Game[Any]:
    """A map of 2n+1 characters a side may be of blocks or of thin walls. Unless `game` says, the picture does."""
    played = found.play(game, map_format)
    if game or picture is None or not found.written or played.map_has_thin_walls:
        return played
    for name in (name for name in game_names() if game_class(name).map_has_thin_walls):
        try:
            thin = found.play(name, map_format)
        except InputError:
            continue
        if (sketch := find_grid(picture)) and sketch.game == name:
            return thin
    return played


def _only_level(path: Path, picture: Pixels, game: str | None, map_format: str | None) -> Level:
    if path.suffix.lower() in PICTURE_SUFFIXES:
        pixels = read_picture(path)
        try:
            return level_of_ground_picture(pixels).as_foreign()
        except InputError as error:
            raise InputError(f"{path}: {error}. To read a puzzle's own picture, give it as picture=") from error
    first, *others = levels_in(path)
    if others:
        raise InputError(f"{path}: holds {1 + len(others)} levels; save the one that is meant, or use job=import")
    return play_as_pictured(first, picture, game, map_format).level


def _default_picture(file: Path, level: Level | Path | None) -> Path:
    """A dataset's level has its own. A still answer has no first frame, so a picture named as its map will do."""
    if isinstance(level, Path) and level.suffix.lower() == ".json" and (own := own_picture(level)):
        return own
    if not is_still(file):
        return file
    if isinstance(level, Path) and level.suffix.lower() not in PICTURE_SUFFIXES:
        for beside in map(level.with_suffix, PICTURE_SUFFIXES):
            if beside.is_file() and not beside.samefile(file):
                return beside
    raise InputError(f"{file}: the ink is what an answer adds to its picture, so give that picture as picture=FILE")


def _frames_like(picture: Pixels, file: Path) -> Pixels:
    """[T, H, W, 3], at the picture's size."""
    most = min(max(FRAMES_BYTES // picture.nbytes, LEAST_FRAMES), MOST_FRAMES)

    def resized(frame: Pixels) -> Pixels:
        return np.asarray(cv2.resize(frame, picture.shape[1::-1], interpolation=cv2.INTER_AREA))

    return np.stack([resized(read_picture(file))] if is_still(file) else spread_frames(file, most, resized))


def _place(name: str, place: Place | None) -> tuple[int, int] | None:
    if place is None:
        return None
    if isinstance(place, str) or len(place) != 2:
        raise InputError(f"{name}={place} must be [ROW,COLUMN], or [X,Y] in a maze with no grid")
    return int(place[0]), int(place[1])
