"""The colours that a maze with no grid is built of, and the marks that stand out from them."""

from dataclasses import dataclass
from itertools import combinations

import cv2
import numpy as np
from numpy.typing import NDArray

from vrbench.errors import InputError
from vrbench.games.freeform.graph import Mask, clearance
from vrbench.levels.level import Box
from vrbench.video.masks import filled, parts_of
from vrbench.video.pictures import Pixels

# Levels of a channel within which two colours are one.
SAME_COLOUR = 24
_MOST_COLOURS, _LEAST_SHARE, _EXPLAINED = 10, 0.002, 0.85
# Of the picture's shorter side: a patch this long is built, and so is a thin one of half that.
_BUILT_LENGTH = 0.3
_LEAST_MARK_PX = 5

Colour = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Mark:
    """`shape` is bool [box.height, box.width]. A mark that isn't `coloured` has a wall's colour."""

    box: Box
    shape: Mask
    coloured: bool = True

    @property
    def area(self) -> int:
        return int(self.shape.sum())

    @property
    def width(self) -> int:
        return max(self.box.width, self.box.height)

    @property
    def xy(self) -> tuple[int, int]:
        return self.box.x + self.box.width // 2, self.box.y + self.box.height // 2

    def mask(self, size_hw: tuple[int, ...]) -> Mask:
        whole, (x, y, width, height) = np.zeros(size_hw[:2], bool), self.box
        whole[y : y + height, x : x + width] = self.shape
        return whole


def unlike(picture: Pixels, colour: Colour) -> NDArray[np.uint8]:
    """[H, W]: the largest difference in any channel."""
    red, green, blue = cv2.split(cv2.absdiff(picture, np.array([*colour, 0], np.float64)))
    return np.maximum(np.maximum(red, green), blue)


def built_colours(picture: Pixels) -> list[Colour]:
    """Those of the ground, the walls and the margins, the commonest first."""
    built = []
    for colour in _palette(picture):
        if _long_parts(patches := unlike(picture, colour) <= SAME_COLOUR).any():
            solid = cv2.erode(patches.astype(np.uint8), np.ones((3, 3), np.uint8)).sum() > 0.1 * patches.sum()
            built.append((colour, solid))
    colours = [colour for colour, _ in built]
    if len(colours) == 1:
        # A hairline has no one colour for long.
        difference = unlike(picture, colours[0])
        if (lines := _long_parts(difference > 2 * SAME_COLOUR)).any():
            strongest = lines & (difference >= np.percentile(difference[lines], 80))
            return [*colours, np.median(picture[strongest], axis=0).astype(np.int64)]
    # The soft edge between two colours is no third one.
    return [one for one, solid in built if solid or not _is_blend(one, [c for c in colours if c is not one])]


def find_marks(picture: Pixels, built: list[Colour]) -> list[Mark]:
    """The likeliest first: compact blobs of a colour of their own, and then round islands of a built one."""
    distances = [unlike(picture, colour) for colour in built]
    foreign = (np.minimum.reduce(distances) > 1.5 * SAME_COLOUR).astype(np.uint8)
    # Soft edges and thin walls are foreign too, but have no body.
    bodies = cv2.morphologyEx(foreign, cv2.MORPH_OPEN, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5)))
    marks = []
    for mark in _blobs(bodies > 0, least_fill=0.3):
        x, y, width, height = mark.box
        colour = np.median(picture[y : y + height, x : x + width][mark.shape], axis=0)
        marks.append(Mark(mark.box, filled(mark.shape), not _is_blend(colour, built)))
    for distance in distances:
        islands = _blobs(distance <= SAME_COLOUR, least_fill=0.65)
        marks += [Mark(one.box, one.shape, False) for one in islands if _is_dot(one) and not _within(one, marks)]
    return sorted(marks, key=lambda mark: (not mark.coloured, -mark.area))


def _long_parts(mask: Mask) -> Mask:
    (labels, stats), long_px = parts_of(mask), _BUILT_LENGTH * min(mask.shape)
    length = stats[:, 2:4].max(1)
    long = (length > long_px) | ((length > long_px / 2) & (stats[:, 4] < 0.2 * length**2))
    return np.append(False, long)[labels] if long.any() else np.zeros_like(mask)


def _palette(picture: Pixels) -> list[Colour]:
    left = picture[::3, ::3].reshape(-1, 3).astype(np.int16)
    total, colours = len(left), list[Colour]()
    while len(colours) < _MOST_COLOURS and len(left) > _LEAST_SHARE * total:
        bins = (left >> 4) @ np.array([256, 16, 1], np.int16)
        colours.append(np.median(left[bins == np.bincount(bins).argmax()], axis=0).astype(np.int64))
        left = left[np.abs(left - colours[-1].astype(np.int16)).max(1) > SAME_COLOUR]
    if len(left) > (1 - _EXPLAINED) * total:
        raise InputError("it is not drawn in a few flat colours, as a maze is")
    return colours


def _is_blend(colour: np.ndarray, others: list[Colour]) -> bool:
    for one, other in combinations(others, 2):
        share = np.dot(colour - one, other - one) / np.square(other - one).sum()
        if 0 < share < 1 and np.abs(one + share * (other - one) - colour).max() <= SAME_COLOUR:
            return True
    return False


def _blobs(mask: Mask, least_fill: float) -> list[Mark]:
    labels, stats = parts_of(mask)
    longer, shorter = stats[:, 2:4].max(1), stats[:, 2:4].min(1)
    sized = (shorter >= _LEAST_MARK_PX) & (longer <= _BUILT_LENGTH * min(mask.shape)) & (longer <= 2 * shorter)
    blobs = []
    for index in np.flatnonzero(sized & (stats[:, 4] >= least_fill * longer * shorter)).tolist():
        x, y, width, height = box = Box(*stats[index, :4].tolist())
        blobs.append(Mark(box, labels[y : y + height, x : x + width] == index + 1))
    return blobs


def _is_dot(mark: Mark) -> bool:
    return bool(2 * clearance(mark.shape).max() > 0.8 * mark.width)


def _within(island: Mark, marks: list[Mark]) -> bool:
    """As the hole of a ring is."""
    x, y = island.xy
    return any(0 <= x - mark.box.x < mark.box.width and 0 <= y - mark.box.y < mark.box.height for mark in marks)
