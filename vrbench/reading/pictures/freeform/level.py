"""Read a maze with no grid as walkable ground, a start and a goal."""

import math
from collections.abc import Sequence
from itertools import combinations, product

import cv2
import numpy as np

from vrbench.errors import InputError
from vrbench.games.freeform.game import Freeform, freeform_level
from vrbench.games.freeform.graph import Mask, clearance
from vrbench.levels.level import Box
from vrbench.reading.pictures.freeform.floor import ground_between, surroundings
from vrbench.reading.pictures.freeform.marks import (
    SAME_COLOUR,
    Colour,
    Mark,
    built_colours,
    find_marks,
    unlike,
)
from vrbench.reading.pictures.level_reading import LevelReading
from vrbench.video.masks import parts_of
from vrbench.video.pictures import Pixels

_WORKING_PX, _LEAST_SIDE_PX = 1536, 32
_TRIED_MARKS, _MOST_OTHER_MARKS = 4, 2
# Of the band round the marks, the floor's share: under the first it is a wall, and under the second it may be.
_FLOOR_SHARE, _CLEAR_FLOOR_SHARE = 0.35, 0.55
# Of a mark's area: this much has changed round it once the answer has been there.
_STIRRED = 0.15
_NAME_THEM = "name them with start=X,Y and goal=X,Y, in pixels"

Point = tuple[float, float]


def read_ground(
    picture: Pixels, *, frames: Pixels | None = None, start: Point | None = None, goal: Point | None = None
) -> LevelReading:
    """`frames` [T, H, W, 3] of an answer tell the start from the goal. `start` and `goal` are pixels, x then y.

    Raises InputError, with the cause, where the picture is no maze with two marks that a way joins.
    """
    height, width = picture.shape[:2]
    if min(height, width) < _LEAST_SIDE_PX:
        raise InputError(f"a picture of {width}x{height} is too small to hold a maze")
    for name, point in (("start", start), ("goal", goal)):
        if point is not None and not (0 <= point[0] < width and 0 <= point[1] < height):
            raise InputError(f"{name}={point[0]:g},{point[1]:g} is outside the picture, of {width}x{height} pixels")
    scale = min(_WORKING_PX / max(height, width), 1)
    small = _resized(picture, (max(round(width * scale), 1), max(round(height * scale), 1)))
    built = built_colours(small)
    if len(built) < 2:
        raise InputError("it shows no walls")
    marks = find_marks(small, built)
    named = [None if xy is None else _mark_at(small, np.multiply(xy, scale), marks, built) for xy in (start, goal)]
    ends, ground, doubts = _joined_ends(small, marks, named, built)
    doubts += _ground_doubts(ground, ends, [mark for mark in marks if mark not in ends], all(named))
    known = any(named)
    if not known:
        times = [math.inf] * 2 if frames is None else [_first_stirred(frames, mark, ground) for mark in ends]
        known = times[0] != times[1]
        ends = [ends[place] for place in sorted(range(2), key=lambda place: (times[place], sum(ends[place].xy)))]
    x, y, wide, high = _board(ground, ends)
    shares = np.divide((x, y, wide, high), small.shape[1::-1] * 2)
    player, target = (mark.box._replace(x=mark.box.x - x, y=mark.box.y - y) for mark in ends)
    level = freeform_level(ground[y : y + high, x : x + wide], player, target, shares.tolist())
    Freeform(level)  # It refuses marks that are too large or too close for a level.
    left, top, across, down = (shares * (width, height, width, height)).tolist()
    return LevelReading(level, (left, top, across, down), doubts, known)


def _resized(picture: Pixels, size_xy: tuple[int, int]) -> Pixels:
    return np.asarray(cv2.resize(picture, size_xy, interpolation=cv2.INTER_AREA), np.uint8)


def _mark_at(picture: Pixels, xy: np.ndarray, marks: Sequence[Mark], built: Sequence[Colour]) -> Mark:
    """The mark there, or else a square of the bare floor."""
    if near := [mark for mark in marks if math.dist(mark.xy, xy) <= 0.75 * mark.width]:
        return near[0]
    x, y = np.minimum(xy.astype(int), np.subtract(picture.shape[1::-1], 1)).tolist()
    floor = min(built, key=lambda colour: np.abs(colour - picture[y, x]).max())
    room = float(clearance(unlike(picture, floor) <= SAME_COLOUR)[y, x])
    if room < 3:
        raise InputError("the start or goal that was named is on or against a wall: name the middle of a corridor")
    half = max(int(min(0.6 * room, marks[0].width / 2 if marks else min(picture.shape[:2]) / 20)), 2)
    return Mark(Box(x - half, y - half, 2 * half + 1, 2 * half + 1), np.ones((2 * half + 1,) * 2, bool))


def _joined_ends(
    picture: Pixels, marks: Sequence[Mark], named: Sequence[Mark | None], built: Sequence[Colour]
) -> tuple[list[Mark], Mask, list[str]]:
    """The likeliest two marks that stand on one ground, that ground, and the doubts about the choice."""
    free = [mark for mark in marks if mark not in named][:_TRIED_MARKS]
    pairs = list(product(*([mark] if mark else free for mark in named)) if any(named) else combinations(free, 2))
    if not pairs:
        raise InputError(f"it shows {'only one mark' if marks else 'no marks'} for a start and a goal: {_NAME_THEM}")
    for tried, ends in enumerate(pairs):
        shares = np.mean([surroundings(picture, mark, built) for mark in ends], axis=0)
        for place in np.argsort(-shares)[: (shares >= _FLOOR_SHARE).sum()]:
            if (ground := ground_between(picture, ends, built[place], built)) is None:
                continue
            doubts = ["the clearest marks are not joined by a way, so others were taken"] if tried else []
            if shares[place] < _CLEAR_FLOOR_SHARE:
                doubts.append("the marks lie as much on the walls as on the ground, so the two may be swapped")
            if not all(mark.coloured or mark in named for mark in ends):
                doubts.append("a mark has no colour of its own, and may be part of a wall")
            return list(ends), ground, doubts
    raise InputError("no way between the walls joins its start and its goal")


def _ground_doubts(ground: Mask, ends: Sequence[Mark], others: Sequence[Mark], named: bool) -> list[str]:
    as_bytes = ground.astype(np.uint8)
    hull = cv2.fillConvexPoly(np.zeros_like(as_bytes), cv2.convexHull(cv2.findNonZero(as_bytes)), (1,))
    if ground[clearance(hull > 0) > min(mark.width for mark in ends) / 2].all():
        raise InputError("it shows two marks, but no walls between them")
    least_area = min(mark.area for mark in ends) / 4
    rivals = sum(bool(mark.coloured and mark.area > least_area and hull[mark.xy[::-1]]) for mark in others)
    if rivals > _MOST_OTHER_MARKS and not named:
        raise InputError(f"it shows {rivals + 2} marks, where a maze has a start and a goal: {_NAME_THEM}")
    doubts = [f"it shows {rivals} more than the two marks, which may be ends, traps or ornament"] if rivals else []
    if ground[cv2.line(np.zeros_like(as_bytes), ends[0].xy, ends[1].xy, (1,)) > 0].all():
        doubts.append("no wall lies between the start and the goal")
    return doubts


def _first_stirred(frames: Pixels, mark: Mark, ground: Mask) -> float:
    """The first frame from which the ground at a mark stays changed for a while, by a mover or by ink."""
    (x, y), reach = mark.xy, mark.width
    top, left = max(y - reach, 0), max(x - reach, 0)
    labels = parts_of(ground[top : y + reach, left : x + reach], connectivity=4)[0]
    near = labels == labels[y - top, x - left]
    rows, columns = (
        (np.arange(first, first + side) + 0.5) * frames.shape[axis + 1] // ground.shape[axis]
        for axis, (first, side) in enumerate(zip((top, left), near.shape, strict=True))
    )
    seen = frames[:, rows.astype(int)[:, None], columns.astype(int)][:, near].astype(np.int16)
    stirred = (np.abs(seen - seen[:1]).max(2) > 2 * SAME_COLOUR).sum(1) > _STIRRED * mark.area
    lasting = np.flatnonzero(stirred & np.append(stirred[1:], True))
    return float(lasting[0]) if len(lasting) else math.inf


def _board(ground: Mask, ends: Sequence[Mark]) -> Box:
    """The ground, and enough round it to hold the outer wall."""
    x, y, width, height = cv2.boundingRect(ground.astype(np.uint8))
    margin = max(mark.width for mark in ends) // 2
    left, top = max(x - margin, 0), max(y - margin, 0)
    right, bottom = min(x + width + margin, ground.shape[1]), min(y + height + margin, ground.shape[0])
    return Box(left, top, right - left, bottom - top)
