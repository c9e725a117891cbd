"""What an answer adds to its picture, and what it does to the walls."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from vrbench.referee.lines.alignment import Aligned
from vrbench.referee.lines.line_level import GRAZE, LineLevel
from vrbench.video.masks import (
    Mask,
    at,
    closed,
    depth,
    grown,
    linked,
    long_parts,
    places,
    spread,
    square,
    typical_width,
)

# In grey levels: the least change that is ink, the most that is noise, and the least of a plain line.
LEAST_CHANGE, NOISE, PLAIN_CHANGE = 5, 11, 18
# In corridors: how far a redrawn wall may stray, and the least lengths of one that was erased or built.
WALL_DRIFT, ERASED_LENGTH, BUILT_LENGTH = 0.2, 0.3, 0.6
SAMPLES, RIM_PX = 3000, 2


class Ink(NamedTuple):
    """`mask` has the ink that shows and what the picture hides beside it. `foreign` is of another colour than the line.

    `width` is the line's and `blind` that of the band along edges where it may not show, in pixels. `erased` and
    `built` are walls. `unlike` is the share of the walls that are gone, and `unmarked` whether a marker is.
    """

    mask: Mask
    foreign: Mask
    depths: np.ndarray
    width: float
    blind: int
    faint: bool
    erased: Mask
    built: Mask
    unlike: float
    unmarked: bool


def find_ink(level: LineLevel, answer: Aligned) -> Ink:
    """A pixel is ink if no blend of the picture's colours near it explains it, so blur and wobble leave none."""
    blind = min(max(level.wobble, round(answer.blur + 0.2)), max(round(level.unit / 5), 1))
    turned = cv2.transform(answer.pixels, level.colour_axes)
    low, high = level.bounds(level.turned, blind)
    change = _beyond(turned, low, high)
    noise = float(np.clip(3.0 * np.quantile(change[::4, ::4], 0.6, method="lower"), LEAST_CHANGE, PLAIN_CHANGE))
    # Half of the strongest change nearby marks a stroke's true edge, inside its halo.
    changed = (change > noise) & (change > (peaks := cv2.dilate(change, square(2))) // 2)
    cores = changed & (change >= peaks - peaks // 8) & (level.ground_depth > blind) & ~level.markers
    strength, colour = _line_colour(level, answer, turned, change, places(cores))
    changed &= change > max(strength / 4, min(strength / 2, NOISE))

    looks = np.zeros(changed.shape, np.int8)
    looks[changed] = level.looks(answer.pixels[changed])
    like_line = _beyond(turned, *(tuple(np.clip(colour + by * strength / 2, 0, 255)) for by in (-1, 1))) == 0
    # Ground over a wall is no ink, nor is a wall over the ground, unless that is the line's own colour.
    walled = (looks < 0) & level.ground & ~like_line
    mask = changed & ~walled & ~((looks > 0) & ~level.ground & ~like_line)
    mask &= long_parts(grown(mask, 1), max(level.unit / 4, 4) + 2)
    hides = (_beyond(tuple(colour.tolist()), low, high) < strength / 2) & like_line
    differs = _beyond(turned, level.turned, level.turned) > strength / 2
    mask = spread(mask, hides & (level.ground | differs), 2 * blind + 1)
    # Resampling smears whatever is beyond the picture into its rim.
    mask[:RIM_PX] = mask[-RIM_PX:] = mask[:, :RIM_PX] = mask[:, -RIM_PX:] = False

    # Ink may not show on the picture's own edges, which would cut a stroke up.
    depths = depth(closed(mask, blind))
    if (width := typical_width(depths * ~level.markers)) / 4 > blind + 0.5:
        depths = depth(closed(mask, width / 4))
    erased, unlike = _erased_walls(level, answer, turned, max(noise, NOISE))
    built = walled & ~level.markers & ~grown(mask, blind + 1)
    if (heart := built & (level.ground_depth > GRAZE * level.unit)).any():
        built = long_parts(linked(built, heart), BUILT_LENGTH * level.unit - 2 * blind)
    else:
        built = heart
    faint = bool(mask.any()) and strength < PLAIN_CHANGE
    return Ink(
        mask,
        mask & ~like_line,
        depths,
        width,
        blind,
        faint,
        erased,
        built,
        unlike,
        _lost_a_marker(level, answer),
    )


def _lost_a_marker(level: LineLevel, answer: Aligned) -> bool:
    return any(len(xy) and (level.looks(at(answer.pixels, xy)) > 0).mean() > 0.7 for xy in level.markers_xy)


def _beyond(colours: Any, low: Any, high: Any) -> np.ndarray:
    """uint8 [H, W]: how far the colours are outside their bounds, along the worst axis. Each is an image or a tuple."""
    first, second, third = cv2.split(cv2.max(cv2.subtract(low, colours), cv2.subtract(colours, high)))
    return np.asarray(np.maximum(np.maximum(first, second), third))


def _line_colour(
    level: LineLevel, answer: Aligned, turned: np.ndarray, change: np.ndarray, xy: np.ndarray
) -> tuple[float, np.ndarray]:
    """Its typical change and colour. Strong changes count for more, since noise is weak and may be everywhere."""
    if not len(xy):
        return 0.0, np.zeros(3)
    xy = xy[:: 1 + len(xy) // SAMPLES]
    changes, cells = at(change, xy), (xy // level.unit) @ (1, level.ground.shape[1])
    # A wall that was added is not the line, if something else as plain runs farther.
    walled = level.looks(at(answer.pixels, xy)) < 0
    others = ~walled & (changes > changes.max() / 4)
    if walled.any() and len(np.unique(cells[others])) > len(np.unique(cells[walled])):
        xy, changes = xy[others], changes[others]
    mass = (np.bincount(changes) * np.arange(changes.max() + 1.0) ** 2).cumsum()
    strength = float(np.searchsorted(mass, mass[-1] / 2))
    return strength, np.median(at(turned, xy[changes >= 0.75 * strength]), axis=0)


def _erased_walls(level: LineLevel, answer: Aligned, turned: np.ndarray, noise: float) -> tuple[Mask, float]:
    """The hearts of walls that now look like ground, with no wall left nearby; and their share of all walls."""
    xy = level.hearts_xy[at(answer.shown, level.hearts_xy)]
    gone = xy[level.looks(at(answer.pixels, xy)) > 0]
    erased = np.zeros_like(level.ground)
    if len(gone):
        # The heart of a thick wall stays inside it as it strays.
        drift = max(WALL_DRIFT * level.unit - float(np.median(at(level.wall_depth, xy))) / 3, answer.blur)
        lost = _beyond(level.turned, *level.bounds(turned, drift))
        change = _beyond(level.turned, turned, turned)
        gone = gone[at(lost, gone) > np.maximum(noise, 0.6 * at(change, gone))]
        erased[gone[:, 1], gone[:, 0]] = True
    return long_parts(erased, ERASED_LENGTH * level.unit), len(gone) / max(len(xy), 1)
