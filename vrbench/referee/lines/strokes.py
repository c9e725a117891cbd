"""The ink as strokes on the ground: what is joined to the start, and where it gets past a wall."""

from typing import NamedTuple

import cv2
import numpy as np

from vrbench.referee.lines.ink import Ink
from vrbench.referee.lines.line_level import GRAZE, LineLevel, Spans
from vrbench.video.masks import Labels, Mask, at, components, grown, linked, places, spread, square, touching

# In corridors: the widest gap between dashes, the widest lone gap that may be an accident, and a line that fills.
DASH_GAP, SMALL_GAP, FILLING_WIDTH = 0.7, 0.3, 0.6
LEAST_DASHES, MOST_SPANS_TRIED = 4, 64


class Strokes(NamedTuple):
    """`own` is the stroke that begins at the start, and `drawn` all of them, both on the ground.

    `crossings_xy` is [N, 2]. `reached` is whether ink leads to the goal by any way. `broken` is for a line of
    dashes, which counts as joined, and for one with a small gap, which doesn't. `overlay` is for ink set aside.
    """

    own: Mask
    drawn: Mask
    joined: bool
    reached: bool
    crossings_xy: np.ndarray
    broken: bool
    overlay: bool


def follow_strokes(level: LineLevel, ink: Ink) -> Strokes:
    mask, overlay = _without_overlays(level, ink)
    on_ground = _on_ground(level, ink, mask)
    count, pieces = components(on_ground | level.markers)
    # A thick line may spill over a thin wall. What it leaves on the far side is too shallow to be a stroke.
    deep = level.ground_depth >= max(min(0.8 * ink.width, 0.3 * level.unit), 2)
    real = touching(count, pieces, (on_ground & deep) | level.markers)
    pieces = np.where(real, np.arange(count, dtype=np.int32), 0).take(pieces)
    drawn, broken = (pieces > 0) & on_ground, False
    if not (joined := _joins(level, count, pieces)) and drawn.any():
        dashes = int(real.sum()) >= LEAST_DASHES and drawn.sum() < real.sum() * 2 * level.unit * ink.width
        mended = spread(drawn, level.ground, (DASH_GAP if dashes else SMALL_GAP) * level.unit / 2)
        closed_count, closed_pieces = components(mended | level.markers)
        broken = _joins(level, closed_count, closed_pieces)
        if dashes:
            count, pieces, joined = closed_count, closed_pieces, broken
    own = touching(count, pieces, level.start).take(pieces)
    found = _bridges(level, mask, pieces), _deep_cuts(level, ink, mask, drawn), _passages(level, ink, mask, pieces)
    crossings_xy = np.concatenate(found)
    reached = joined or bool(len(crossings_xy) and (grown(drawn, 1) & level.goal).any())
    return Strokes(own, drawn, joined, reached, crossings_xy, broken, overlay)


def _joins(level: LineLevel, count: int, pieces: Labels) -> bool:
    return bool((touching(count, pieces, level.start) & touching(count, pieces, level.goal)).any())


def _without_overlays(level: LineLevel, ink: Ink) -> tuple[Mask, bool]:
    """A mark of another colour that touches nothing of the line is a logo or a label."""
    if not ink.foreign.any():
        return ink.mask, False
    count, marks = components(grown(ink.mask, ink.blind), 8)
    own = np.bincount(marks[ink.mask & ~ink.foreign], minlength=count)
    kept = (own > 0.1 * np.bincount(marks[ink.mask], minlength=count)) | touching(count, marks, level.markers)
    mask = ink.mask & kept.take(marks)
    return mask, bool((ink.mask & ~mask & (level.ground_depth > ink.blind)).sum() > level.unit**2 / 4)


def _on_ground(level: LineLevel, ink: Ink, mask: Mask) -> Mask:
    """A stroke whose middle grazes a wall is moved to the ground beside it, and led round the corner that it cut."""
    grazes = np.zeros_like(mask)
    middle = mask & ~level.ground & (ink.depths >= 0.3 * ink.width)
    grazes.ravel()[level.nearest_ground[middle & (level.wall_depth <= GRAZE * level.unit)]] = True
    rounded = spread(grazes, level.by_wall, GRAZE * level.unit)
    return spread(mask & level.ground, level.ground, 1) | rounded


def _bridges(level: LineLevel, mask: Mask, pieces: Labels) -> np.ndarray:
    """Where ink on a wall links two strokes that the ground doesn't."""
    if not (on_wall := mask & (pieces == 0)).any():
        return np.zeros((0, 2))
    count, bridges = components(on_wall, 8)
    inked = np.where(grown(mask, 1), pieces, 0).astype(np.float32)
    highest = cv2.dilate(inked, square(1))[on_wall]
    lowest = cv2.erode(np.where(inked > 0, inked, np.float32(np.inf)), square(1))[on_wall]
    most, least = np.zeros(count, np.float32), np.full(count, np.inf, np.float32)
    np.maximum.at(most, bridges[on_wall], highest)
    np.minimum.at(least, bridges[on_wall], lowest)
    return places(on_wall & ~level.ground & (least < most).take(bridges))


def _deep_cuts(level: LineLevel, ink: Ink, mask: Mask, drawn: Mask) -> np.ndarray:
    """Where the middle of a stroke is deep in a wall. A line may come from outside to a marker at the edge."""
    middle = ink.depths >= (cv2.dilate(ink.depths, square(1)) - 0.5).clip(0.35 * ink.width, 0.5 * ink.width)
    deep = middle & (level.wall_depth > GRAZE * level.unit + 1)
    if deep.any():
        deep &= linked(grown(mask, max(ink.blind + 1, level.unit / 5)), drawn | level.markers, 8) & (
            level.inside | ~grown(level.markers, level.unit)
        )
    return places(deep)


def _passages(level: LineLevel, ink: Ink, mask: Mask, pieces: Labels) -> np.ndarray:
    """Where strokes meet a wall from both sides, whether or not they show on it."""
    near = grown(mask & level.ground, ink.blind + level.unit / 4)
    meeting = at(near, level.spans.from_xy) & at(near, level.spans.to_xy)
    spans = Spans(*(xy[meeting] for xy in level.spans))
    across = spans.to_xy - spans.from_xy
    heading = across / np.hypot(*across.T)[:, None]
    (one, one_run), (other, other_run) = (
        _met(level, ink, mask, pieces, xy, way) for xy, way in ((spans.from_xy, -heading), (spans.to_xy, heading))
    )
    shows, shorter = at(mask, spans.middle_xy), np.minimum(one_run, other_run)
    # Two stretches of one line may run along either side of a wall. They don't come at it head on.
    head_on = shorter >= min(1.25 * ink.width + 1, 0.75 * level.unit)
    thin = ink.width < FILLING_WIDTH * level.unit
    through = (one > 0) & (other > 0) & np.where(one == other, thin & (shows | head_on), shows | head_on | ~thin)
    suspects = np.flatnonzero(through)
    suspects = suspects[:: 1 + len(suspects) // MOST_SPANS_TRIED]
    return spans.middle_xy[[one for one in suspects if not _rounds_an_end(level, ink, *(xy[one] for xy in spans))]]


def _met(
    level: LineLevel, ink: Ink, mask: Mask, pieces: Labels, edge_xy: np.ndarray, heading: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Straight out from walls' edges [N, 2]: the stroke that touches each (or 0), and how far its ink runs on."""
    steps = np.arange(round(level.unit))
    rays_xy = edge_xy[:, None] + steps[:, None] * heading[:, None]
    inked = at(mask, rays_xy) & np.logical_and.accumulate(at(level.ground, rays_xy), axis=1)
    # The picture's wall may be thicker than the level's.
    walled = np.logical_and.accumulate(level.looks(at(level.picture, rays_xy[:, : len(steps) // 4])) <= 0, axis=1)
    first = inked.argmax(1)
    touches = inked.any(1) & (first <= walled.sum(1) + 1)
    run = np.logical_and.accumulate(inked | (steps < first[:, None]), axis=1).sum(1) - first
    return at(pieces, edge_xy + first[:, None] * heading) * touches, run


def _rounds_an_end(level: LineLevel, ink: Ink, from_xy: np.ndarray, middle_xy: np.ndarray, to_xy: np.ndarray) -> bool:
    """Whether the wall ends so near that the line only clips its tip."""
    reach = round(GRAZE * level.unit + ink.width / 2 + np.hypot(*(to_xy - from_xy)) / 2) + 1
    (left, top), (right, bottom) = np.maximum(middle_xy - reach, 0), middle_xy + reach + 1
    sides = components(np.ascontiguousarray(level.ground[top:bottom, left:right]))[1]
    return bool(at(sides, from_xy - (left, top)) == at(sides, to_xy - (left, top)))
