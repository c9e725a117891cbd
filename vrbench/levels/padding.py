"""Where a level lies in a padded video, and `<difficulty>/padding.json`, which says that a folder's videos are."""

import math
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel, PositiveInt

from vrbench.levels.level import Box, Entity, Level, video_box
from vrbench.records.store import Format

PADDING_FILE = "padding.json"
PADDING = Format("version")

Size = tuple[int, int]


class _Stored(BaseModel):
    width: PositiveInt
    height: PositiveInt


def read_padding(folder: Path) -> Size | None:
    """The size that the solution videos of a difficulty's folder are padded to."""
    if not (folder / PADDING_FILE).exists():
        return None
    stored = PADDING.read_as(folder / PADDING_FILE, _Stored, max_mib=1)
    return stored.width, stored.height


def write_padding(folder: Path, padded_to: Size | None) -> None:
    if padded_to:
        PADDING.write(folder / PADDING_FILE, {"width": padded_to[0], "height": padded_to[1]})
    else:
        (folder / PADDING_FILE).unlink(missing_ok=True)


def centred(level: Level, size_xy: Size) -> Box:
    """The level, scaled to fit a frame and centred in it."""
    scale = min(size_xy[0] / level.width, size_xy[1] / level.height)
    width, height = max(round(level.width * scale), 1), max(round(level.height * scale), 1)
    return Box((size_xy[0] - width) // 2, (size_xy[1] - height) // 2, width, height)


def view_of(level: Level, padded_to: Size | None, width: int, height: int) -> Box:
    """A video is taken to be padded as the solutions are, if its shape is nearer theirs than the level's own."""

    def unlike(size_xy: Size) -> float:
        return abs(math.log(width * size_xy[1] / (height * size_xy[0])))

    if padded_to is None or unlike(padded_to) >= unlike((level.width, level.height)):
        return Box(0, 0, width, height)
    return video_box(centred(level, padded_to), replace(level, width=padded_to[0], height=padded_to[1]), width, height)


def as_framed(level: Level, padded_to: Size | None, width: int, height: int) -> Level:
    """For trackers, which scale a level's boxes to the whole frame: the player, goal and boxes among the bars."""
    view = view_of(level, padded_to, width, height)
    if view == (0, 0, width, height):
        return level

    def moved(entity: Entity) -> Entity:
        box = video_box(entity.bbox, level, view.width, view.height)
        return entity._replace(bbox=box._replace(x=view.x + box.x, y=view.y + box.y))

    player, goal, *boxes = map(moved, (level.player, level.goal, *level.boxes))
    return replace(level, player=player, goal=goal, boxes=tuple(boxes), width=width, height=height)
