"""A freeform level as a picture that any paint program can mend, and back."""

from typing import Annotated

import cv2
import numpy as np
from pydantic import Field

from vrbench.errors import InputError
from vrbench.games.freeform.game import MAX_GROUND_SIDE_PX, Freeform, freeform_level, stored_ground
from vrbench.games.freeform.graph import Mask
from vrbench.levels.level import Box, Level
from vrbench.levels.state_file import read_metadata
from vrbench.records.documents import Fields
from vrbench.video.limits import MAX_PICTURE_SIDE_PX
from vrbench.video.masks import parts_of
from vrbench.video.pictures import Pixels

_MARGIN_GREY, _MARGIN_SLACK = 128, 24
# A dot's channel, on the ground and where it covers a wall.
_GREEN, _BLUE, _ON_GROUND, _ON_WALL = 1, 2, 220, 90
_LEAST_TINT = 40
_LEGEND = "white is ground, black is wall, one blue dot is the start and one green dot the goal"

_Share = Annotated[float, Field(allow_inf_nan=False)]
_Extent = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class _Placed(Fields):
    board: tuple[_Share, _Share, _Extent, _Extent] = (0, 0, 1, 1)


def ground_picture(level: Level) -> Pixels:
    """White ground, black walls, a blue start and a green goal. Grey margins give it the shape of its own picture."""
    ground = stored_ground(level)
    picture = np.repeat(ground[..., None], 3, axis=2) * np.uint8(255)
    y, x = np.ogrid[: level.height, : level.width]
    for box, channel in ((level.goal.bbox, _GREEN), (level.player.bbox, _BLUE)):
        centre_x, centre_y = box.centre_xy
        dot = np.hypot((x + 0.5 - centre_x) / box.width, (y + 0.5 - centre_y) / box.height) <= 0.5
        picture[dot] = 0
        picture[dot, channel] = np.where(ground[dot], _ON_GROUND, _ON_WALL)
    left, top, wide, high = read_metadata(_Placed, level.metadata).board
    shares = np.array([[top, 1 - top - high], [left, 1 - left - wide]]) / [[high], [wide]]
    margins = np.rint(shares.clip(0) * [[level.height], [level.width]])
    if (margins.sum(1) + ground.shape).max() > MAX_PICTURE_SIDE_PX:
        return picture
    return np.pad(picture, [*margins.astype(int), (0, 0)], constant_values=_MARGIN_GREY)


def level_of_ground_picture(picture: Pixels) -> Level:
    """The inverse of `ground_picture`, for any shades near its own. Raises InputError where it is no such picture."""
    beyond_grey = cv2.inRange(picture, *(np.full(3, _MARGIN_GREY + way * _MARGIN_SLACK) for way in (-1, 1))) == 0
    x, y, width, height = cv2.boundingRect(beyond_grey.astype(np.uint8))
    if max(width, height) > MAX_GROUND_SIDE_PX:
        raise InputError(f"a maze of {width}x{height} is over the limit of {MAX_GROUND_SIDE_PX} px a side")
    board = picture[y : y + height, x : x + width].astype(np.int16)
    boxes = []
    for name, channel in (("blue", _BLUE), ("green", _GREEN)):
        dots = _dots(board[..., channel] - np.delete(board, channel, 2).max(2) > _LEAST_TINT) if width else []
        if len(dots) != 1:
            raise InputError(f"it has {len(dots)} {name} dots: {_LEGEND}")
        boxes += dots
    shares = np.divide((x, y, width, height), picture.shape[1::-1] * 2)
    level = freeform_level(board.max(2) > _MARGIN_GREY, boxes[0], boxes[1], shares.tolist())
    if not Freeform(level).solution.solvable:
        raise InputError(f"no way leads from the start to the goal: {_LEGEND}")
    return level


def _dots(tinted: Mask) -> list[Box]:
    """Specks, as a brush or JPEG leaves them, don't count."""
    stats = parts_of(tinted)[1]
    return [Box(*row[:4]) for row in stats[stats[:, 4] * 4 > stats[:, 4].max(initial=0)].tolist()]
