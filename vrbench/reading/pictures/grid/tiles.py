"""Read a lattice as tiles of floor and of wall or trap. Each two of its commonest tiles are tried in those parts."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np

from vrbench.games.grid import cells_where
from vrbench.reading.pictures.grid.lattice import Floats, Lattice, Mask, Sampler, Window, apart
from vrbench.reading.pictures.grid.sketch import (
    MAYBE_MARK,
    Sketch,
    bounds,
    fine_looks,
    oddness_of,
    pick_marks,
    rim,
    squares,
    usual_looks,
    widened,
)
from vrbench.reading.pictures.grid.tile_bounds import enclosed_window, field_window, has_pillars, is_ring
from vrbench.reading.pictures.grid.tile_kinds import (
    LEAST_CONTRAST,
    RINGS,
    SAME_TILE,
    SAMPLES,
    TilePair,
    Tiles,
    as_points,
    middle_colours,
)
from vrbench.video.masks import components, filled


def read_tiles(sampler: Sampler, lattice: Lattice) -> Iterator[Sketch]:
    tiles = Tiles(sampler, lattice)
    for floor, wall in permutations(tiles.commonest(), 2):
        if np.linalg.norm(floor - wall) > LEAST_CONTRAST:
            yield from filter(None, _sketches(TilePair(tiles, floor, wall)))


def _sketches(pair: TilePair) -> Iterator[Sketch | None]:
    if pair.floor.sum() < 3:
        return
    if (window := enclosed_window(pair)) is not None:
        yield _sketch(pair, window, walled=True, doubts=[])
    if (field := field_window(pair)) and field[0] != window:
        yield _sketch(pair, *field)
    elif window is None and pair.tiles.whole[pair.tiles.seen > 0.08].all():
        yield _sketch(pair, bounds(pair.tiles.whole), walled=False, doubts=[])


def _sketch(pair: TilePair, window: Window, walled: bool, doubts: list[str]) -> Sketch | None:
    tiles, floor, wall, whole = pair.tiles, pair.floor[window], pair.wall[window], pair.tiles.whole[window]
    lattice = tiles.lattice.part(window)
    coverage = tiles.sampler.coverage(lattice)
    if min(floor.shape) < 3 or coverage < 0.25 or floor.sum() < 3 or not (wall & whole).any():
        return None
    # Beyond the outer wall of a level that is no rectangle, anything may be drawn.
    outside = np.zeros_like(wall)
    if walled and not is_ring(wall):
        outside = ~filled(wall)
    counted = whole & ~outside
    if (counted & ~floor & ~wall).sum() > min(30 + 0.05 * floor.size, 0.4 * floor.size):
        return None
    looks, points = tiles.looks[window], tiles.points[window]
    floor_looks, wall_looks = usual_looks(looks, floor), usual_looks(looks, wall & whole)
    to_floor, to_wall = (np.linalg.norm(points - as_points(usual), axis=-1) for usual in (floor_looks, wall_looks))
    off_floor, off_wall = _deviations(looks, floor_looks, wall_looks), _deviations(looks, wall_looks, floor_looks)
    oddness = np.minimum(oddness_of(off_floor, off_floor[floor]), oddness_of(off_wall, off_wall[wall & whole]))
    if (odd := wall & whole & (oddness > MAYBE_MARK / 1.4)).any():
        oddness[odd] *= (_shifted_deviations(looks[odd], wall_looks[odd]) / off_wall[odd]).clip(0, 1)
    # A hue that neither kind has shows in a cell's mean colour, wherever in it the sprite is.
    colours, (floor_colour, wall_colour) = (
        middle_colours(looks),
        middle_colours(np.stack([pair.floor_look, pair.wall_look])),
    )
    way = wall_colour - floor_colour
    tint = _unblended(colours - floor_colour + way, 3 * way)
    oddness = np.maximum(oddness, oddness_of(tint, tint[floor | wall]) * 1.3)
    if walled:
        # Labels and frames spill onto the outer wall. Only a mark that hides it makes a door.
        oddness[[0, -1]] *= ~wall[[0, -1]]
        oddness[:, [0, -1]] *= ~wall[:, [0, -1]]
    if (picked := pick_marks(oddness * counted)) is None:
        return None
    marks, found = picked
    if floor.sum() < 4 and len(marks) > 2:
        return None  # So little floor is a tiny field's, or chance.
    found |= {words: [] for words in doubts}
    at_marks = tuple(np.array(marks, int).reshape(-1, 2).T)
    blocked = (to_wall < to_floor) | ~counted
    blocked[at_marks] = counted[at_marks] = False
    if (blocked & counted).sum() == 1:
        found["the only trap was told from the marks by its size"] = cells_where(blocked & counted)
    misfit = np.minimum(to_floor, to_wall) / np.maximum(np.maximum(to_floor, to_wall), 1)
    if (unclear := counted & (misfit > 0.62)).any():
        found["a cell may be floor or not"] = cells_where(unclear)

    corners = looks[at_marks][:, :: SAMPLES - 1, :: SAMPLES - 1]
    on_floor, on_wall = (
        apart(corners, look[:: SAMPLES - 1, :: SAMPLES - 1]).min(axis=(1, 2))
        for look in (pair.floor_look, pair.wall_look)
    )
    inner = blocked[1:-1, 1:-1] if walled else blocked
    pieces = np.bincount(components(~blocked)[1][~blocked])
    merit = 0.6 + 0.4 * coverage + 0.05 * walled - 3 * unclear.mean()
    misfit, ring_differs = _misfit(fine_looks(tiles.sampler, lattice), blocked, counted, walled)
    merit -= misfit + 0.1 * (ring_differs and len(marks) < 3 and not has_pillars(inner))
    # What is only a blend of floor and wall is more often a misplaced cell than a mark.
    blends = _unblended(looks[at_marks] - floor_looks[at_marks], wall_looks[at_marks] - floor_looks[at_marks])
    merit -= 0.05 * (blends.max(axis=(1, 2)) < 25).sum()
    if len(marks) < 3 and not inner.any():
        return None  # An empty room is no maze.
    if len(marks) > 2:
        # Sokoban has three kinds of mark, and none on its outer wall.
        colours = middle_colours(looks[at_marks])
        kinds = (~np.tril(apart(colours[:, None], colours) < 20, -1).any(axis=1)).sum()
        merit -= 0.05 * max(kinds - 3, 0) + 0.05 * walled * (rim(~blocked).sum())
    if walled and not rim(whole).all() and (not inner.any() or (len(marks) < 3 and min(inner.shape) < 5)):
        merit -= 0.1  # Nothing but a thin margin suggests a wall around this field.
    if not walled:
        merit -= 0.06 * (len(doubts) + sum(side.all() for side in (inner[0], inner[-1], inner[:, 0], inner[:, -1])))
    merit -= 0.3 * (1 - pieces.max() / pieces.sum()) + 0.3 * _repeats(inner) + 0.6 * max(inner.mean() - 0.5, 0)
    # With floor and wall the wrong way round, the marks stand on walls and the floor runs right round them.
    merit -= 0.2 * (on_wall + 15 < on_floor).sum() / max(len(marks), 1) + (0.04 + 0.4 * inner.mean()) * (
        not rim(inner).any()
    )
    if not walled:
        # A round trap leaves floor in its corners too, so the rest of the marks' rims is asked.
        rims = [apart(looks[at_marks], look)[:, RINGS == 2] for look in (pair.floor_look, pair.wall_look)]
        merit -= 0.1 * ((rims[1] < SAME_TILE).sum() > (rims[0] < SAME_TILE).sum())
    if not walled and has_pillars(blocked):
        merit -= 0.02
        walled, blocked, lattice = (
            True,
            np.pad(blocked, 1, constant_values=True),
            tiles.lattice.part(widened(window, 1)),
        )
        marks = [(row + 1, col + 1) for row, col in marks]
        found = {words: [(row + 1, col + 1) for row, col in cells] for words, cells in found.items()}
    return Sketch("maze" if walled else "trapfield", lattice, blocked, marks, float(merit), found)


def _deviations(looks: Floats, own: Floats, other: Floats) -> Floats:
    """[rows, cols]: the worst sample's difference from `own`. Towards the rim, a blend with `other` is forgiven."""
    plain, unblended = apart(looks, own), _unblended(looks - own, other - own)
    weights = np.array([(1, 0.4, 0), (1, 1, 0.6)], np.float32)[:, RINGS]
    # A neighbour spills over one side or two, and a hollow marker goes right round.
    right_round = np.sort(plain[..., RINGS == 1])[..., 3]
    return np.maximum(np.maximum(plain * weights[0], unblended * weights[1]).max(axis=(-2, -1)), right_round)


def _shifted_deviations(looks: Floats, own: Floats) -> Floats:
    """[cells]: the same for a sprite that may be drawn a pixel off, so that a sample blends with the next."""
    padded = np.pad(own, ((0, 0), (1, 1), (1, 1), (0, 0)), mode="edge")
    nearby = np.stack([padded[:, y : y + SAMPLES, x : x + SAMPLES] for y in range(3) for x in range(3)])
    return _unblended(looks - own, 0.7 * (nearby - own)).min(axis=0)[:, 1:-1, 1:-1].max(axis=(1, 2))


def _unblended(off: Floats, way: Floats) -> Floats:
    """What is left of `off` once any part of `way` is taken from it."""
    share = (np.einsum("...i,...i", off, way) / (np.einsum("...i,...i", way, way) + 1)).clip(0, 1)
    return apart(off, share[..., None] * way)


def _misfit(looks: Floats, blocked: Mask, counted: Mask, walled: bool) -> tuple[float, bool]:
    """The share of variance that two tiles leave unexplained, and whether the outer wall is unlike the other walls."""
    inner = np.pad(np.ones(np.subtract(blocked.shape, 2 * walled), bool), int(walled))
    if not (counted & ~blocked).any() or not (walls := counted & blocked).any():
        return 1, False
    typical = walls & inner if (walls & inner).any() else walls
    usual = np.where(
        blocked[..., None, None, None], usual_looks(looks, typical), usual_looks(looks, counted & ~blocked)
    )
    left = squares(looks - usual) / looks[0, 0].size
    variance = squares(looks - looks[inner].mean(axis=(0, 1, 2)))[inner].mean() / looks[0, 0].size + 60
    outer = left[counted & ~inner]
    differs = len(outer) and np.sqrt(outer.mean()) > 1.2 * np.sqrt(left[typical].mean()) + 4
    return float(1.2 * left[counted & inner].mean() / variance), bool(differs)


def _repeats(walls: Mask) -> float:
    """The share of rows and columns that repeat the last one, as they do where a tile was taken for several."""
    same = [(lines[1:] == lines[:-1]).all(axis=1) & lines[1:].any(axis=1) for lines in (walls, walls.T)]
    return float(np.concatenate([*same, [False]]).mean())
