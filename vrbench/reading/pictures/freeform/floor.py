"""The ground that joins two marks: their floor's colour, without cracks in the walls or the outside of the maze."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import distance_transform_edt

from vrbench.games.freeform.graph import Mask, clearance
from vrbench.reading.pictures.freeform.marks import SAME_COLOUR, Colour, Mark, unlike
from vrbench.video.masks import parts_of
from vrbench.video.pictures import Pixels

# A pixel is wall once it is this share of the way to a wall's colour, so that a hairline counts.
_WALL_SHARE = 0.35
# In widths of the smaller mark: gaps under a crack's are closed, and islands under a speck's are walked over.
_CRACK, _SPECK = 0.16, 0.6
_FRINGE_PX = 2
# Of the walls' outline, what a maze holds at least, beside a frame or axes.
_MAZE_SHARE = 0.4
# Of its shorter side, how far in a frame and its ticks reach.
_FRAME_DEPTH = 0.05
# In corridors' widths: a ball this wide passes no entrance.
_BALL = 4


def surroundings(picture: Pixels, mark: Mark, built: Sequence[Colour]) -> NDArray[np.float64]:
    """Each built colour's share of the band round the mark, [colours]."""
    band_px = max(mark.width // 4, 2 * _FRINGE_PX)
    window = _window(mark, band_px)
    band = picture[window][_distance_to(mark.mask(picture.shape)[window]) <= band_px][None]
    counts = np.array([(unlike(band, colour) <= SAME_COLOUR).sum() for colour in built])
    return counts / max(counts.sum(), 1)


def ground_between(picture: Pixels, ends: Sequence[Mark], floor: Colour, built: Sequence[Colour]) -> Mask | None:
    """bool [H, W], or None if walls part the marks. The faintest lines are walls too, unless they leave no way."""
    difference, width = unlike(picture, floor), min(mark.width for mark in ends)
    contrasts = {int(np.abs(colour - floor).max()) for colour in built} - {0}
    for most in sorted({max(_WALL_SHARE * contrast, 0.75 * SAME_COLOUR) for contrast in contrasts}):
        open_floor = difference <= most
        for mark in ends:
            _lift(open_floor, mark)
        if (ground := _joining(_without_specks(open_floor, _SPECK * width), ends, _CRACK * width / 2)) is not None:
            inside = _inside(ground, ends)
            return ground if inside is None else _joining(ground & inside, ends, 0)
    return None


def _window(mark: Mark, margin_px: int) -> tuple[slice, slice]:
    x, y, width, height = mark.box
    return np.s_[max(y - margin_px, 0) : y + height + margin_px, max(x - margin_px, 0) : x + width + margin_px]


def _distance_to(mask: Mask) -> NDArray[np.float32]:
    return np.asarray(cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5), np.float32)


def _lift(floor: Mask, mark: Mark) -> None:
    """In place. Under a mark's rim lies whatever is beside it, since it may overlap a wall, and the rest is floor."""
    window = _window(mark, 2 * _FRINGE_PX)
    shape = mark.mask(floor.shape)[window]
    nearest = distance_transform_edt(_distance_to(shape) <= _FRINGE_PX, return_distances=False, return_indices=True)
    depth = clearance(shape)
    floor[window] = floor[window][tuple(nearest)] | (depth > depth.max() / 4)
    floor[mark.xy[::-1]] = True


def _without_specks(floor: Mask, speck_px: float) -> Mask:
    labels, stats = parts_of(~floor)
    return np.append(True, stats[:, 2:4].max(1) < speck_px)[labels]


def _joining(floor: Mask, ends: Sequence[Mark], radius_px: float) -> Mask | None:
    """The part that holds both marks, as far as a ball of this radius gets."""
    radius_px = max(radius_px, 1)
    labels = parts_of(clearance(floor) > radius_px, connectivity=4)[0]
    first, second = (labels[mark.xy[::-1]] for mark in ends)
    if not first or first != second:
        return None
    # The square corners that the ball leaves out are ground too.
    near = parts_of(floor & (_distance_to(labels == first) <= 1.5 * radius_px), connectivity=4)[0]
    return near == near[ends[0].xy[::-1]]


def _inside(ground: Mask, ends: Sequence[Mark]) -> Mask | None:
    """Where the ground runs out of an entrance and round the maze: what lies within, and the way to a mark outside."""
    labels, stats = parts_of(~ground)
    outline = np.bincount(labels[_distance_to(ground) <= 1], minlength=len(stats) + 1)[1:]
    lengths, first, last = stats[:, 2:4].max(1), stats[:, :2], stats[:, :2] + stats[:, 2:4]
    bordering = (first == 0).any(1) | (last == ground.shape[::-1]).any(1)
    if bordering.all():
        return None
    large = lengths >= 0.15 * lengths[~bordering].max()
    free = large & ~bordering
    framing = (first <= first[free].min(0)).all(1) & (last >= last[free].max(0)).all(1)
    for index in np.flatnonzero(framing & free):
        framing[index] = _is_frame(labels[tuple(map(slice, first[index, ::-1], last[index, ::-1]))] == index + 1)
    for chosen in (free & ~framing, free):
        if outline[chosen].sum() < _MAZE_SHARE * outline.sum():
            continue
        walls = np.append(False, chosen)[labels]
        corners = cv2.convexHull(cv2.findNonZero(walls.astype(np.uint8)))
        hull = cv2.fillConvexPoly(np.zeros(ground.shape, np.uint8), corners, (1,)) > 0
        # What reaches in among these walls is the maze's own outer wall, and no frame.
        if not (np.append(False, (large | bordering) & ~chosen)[labels] & hull).any():
            return _within_walls(walls, hull, ground, ends)
    return None


def _is_frame(shape: Mask) -> bool:
    """It keeps to the edges of its rectangle, as axes do too."""
    edge_px = max(round(_FRAME_DEPTH * min(shape.shape)), 1)
    return not shape[edge_px:-edge_px, edge_px:-edge_px].any()


def _within_walls(walls: Mask, hull: Mask, ground: Mask, ends: Sequence[Mark]) -> Mask:
    room = _distance_to(walls)[hull & ground]
    radius = round(_BALL * float(np.percentile(room, 90))) + 1 if len(room) else 1
    centres = _distance_to(np.pad(walls, radius + 1)) > radius
    labels = parts_of(centres)[0]
    swept = _distance_to(labels == labels[0, 0]) <= radius + _FRINGE_PX
    inside = hull & ~swept[radius + 1 : -radius - 1, radius + 1 : -radius - 1]
    away, allowed = _distance_to(inside & ground), inside.astype(np.uint8)
    for mark in ends:
        if (away[mark.mask(ground.shape)] > 0).any():
            cv2.circle(allowed, mark.xy, round(float(away[mark.xy[::-1]]) + mark.width), (1,), cv2.FILLED)
    return allowed > 0
