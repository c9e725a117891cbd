"""Where a board of tiles ends: at its outer wall, or where a field of traps stops."""

import numpy as np

from vrbench.reading.pictures.grid.lattice import Mask, Window, apart
from vrbench.reading.pictures.grid.sketch import (
    bounds,
    rim,
    widened,
)
from vrbench.reading.pictures.grid.tile_kinds import SAME_TILE, TilePair, as_look, as_points
from vrbench.video.masks import components, filled


def enclosed_window(pair: TilePair) -> Window | None:
    """The walls around the largest piece of floor that has no way out."""
    pieces = components(~pair.wall)[1]
    sizes = np.bincount(pieces[pair.floor], minlength=pieces.max() + 1)
    sizes[pieces[0, 0]] = 0
    if sizes.max() < 3:
        return None
    # Walls may seal off pockets of floor.
    walls = components(pair.wall | (pieces == sizes.argmax()), 8)[1]
    around = walls == walls[pieces == sizes.argmax()][0]
    inside = bounds((pieces == sizes.argmax()) | (pair.floor & (sizes[pieces] > 0) & filled(around)))
    window = widened(inside, 1)
    if pair.tiles.sampler.coverage(pair.tiles.lattice.part(window)) < 0.3:
        return None
    inner = pair.tiles.points[inside][pair.wall[inside]]
    whole = rim(pair.wall[window] & pair.tiles.whole[window])
    usual = np.median(inner, axis=0) if len(inner) else as_points(pair.wall_look)
    tolerance = 7 + 1.5 * (np.median(np.linalg.norm(inner - usual, axis=1)) if len(inner) else 0)
    if whole.any():
        unlike = np.median(np.linalg.norm(rim(pair.tiles.points[window])[whole] - usual, axis=1))
    else:
        unlike = np.median(apart(rim(pair.tiles.colours[window]), as_look(usual).mean(axis=(0, 1)))) / 2.5
    if unlike > tolerance:
        return None  # It is a margin of much the same colour.
    # A thicker wall belongs to the level if it has an end of its own.
    solid = components(pair.wall & (pair.to_wall < tolerance) | filled(pieces == sizes.argmax()), 8)[1]
    outer = bounds(solid == solid[pieces == sizes.argmax()][0])
    wider = all(a.start <= b.start and a.stop >= b.stop for a, b in zip(outer, window, strict=True))
    ends = pair.tiles.whole[outer].all() and rim(pair.wall[outer]).all() and pair.tiles.lattice.part(outer)
    square = outer[0].stop - outer[0].start == outer[1].stop - outer[1].start
    own_end = ends and (square or pair.tiles.whole[widened(outer, 1)].all())
    return outer if wider and own_end and not has_pillars(pair.wall[inside]) else window


def field_window(pair: TilePair) -> tuple[Window, bool, list[str]] | None:
    """From the traps outward, for as long as rows and columns look like the field's own."""
    pieces = components(pair.floor, 8)[1]
    weights = np.bincount(pieces[pair.floor], pair.tiles.busy[pair.floor] + 1e-3)
    traps = np.zeros_like(pair.wall)
    window = bounds(pieces == weights.argmax())
    traps[window] = (pair.wall & pair.tiles.whole)[window]
    if not traps.any():
        return None
    rows, cols = bounds(traps)
    upright, level = pair.tiles.lines
    # The floor around the traps is the field's own. A few traps in a huddle have too little of it between them.
    for by in range(3):
        near = np.zeros_like(traps)
        near[max(rows.start - by, 0) : rows.stop + by, max(cols.start - by, 0) : cols.stop + by] = True
        plain = pair.floor & near
        between = np.append(upright[:, 1:-1][plain[:, 1:] & plain[:, :-1]], level[1:-1][plain[1:] & plain[:-1]])
        if len(between) >= 3:
            break
    else:
        return None
    usual_line, usual_floor = np.median(between), np.quantile(pair.to_floor[plain], 0.8)
    edges, stopped, doubts = [rows.start, rows.stop, cols.start, cols.stop], [False] * 4, []
    while not all(stopped):
        window = slice(*edges[:2]), slice(*edges[2:])
        if min(pair.wall[window].shape) >= 5 and is_ring(pair.wall[window]):
            return window, True, []
        for side in np.flatnonzero(~np.array(stopped)).tolist():
            if _goes_on(pair, edges, side, usual_line, usual_floor):
                edges[side] += 1 if side % 2 else -1
                # While the field was this narrow, marks alone may have made up a row of it.
                if np.ptp(edges[:2] if side < 2 else edges[2:]) <= 3:
                    stopped[slice(2, 4) if side < 2 else slice(2)] = False, False
            else:
                stopped[side] = True
    window = slice(*edges[:2]), slice(*edges[2:])
    outer = (
        level[edges[0], window[1]],
        level[edges[1], window[1]],
        upright[window[0], edges[2]],
        upright[window[0], edges[3]],
    )
    lattice, sampler = pair.tiles.lattice, pair.tiles.sampler
    gaps = (
        lattice.ys[edges[0]],
        sampler.height - lattice.ys[edges[1]],
        lattice.xs[edges[2]],
        sampler.width - lattice.xs[edges[3]],
    )
    if any(np.median(line) < 4 and gap > 0.6 * lattice.pitch for line, gap in zip(outer, gaps, strict=True)):
        doubts.append("nothing shows where the board ends")
    return window, False, doubts


def _goes_on(pair: TilePair, edges: list[int], side: int, usual_line: float, usual_floor: float) -> bool:
    """Whether the row or column beyond this side (top, bottom, left, right) is part of the field."""
    upright, level = pair.tiles.lines
    arrays = pair.floor, pair.wall, pair.to_floor, pair.to_wall, pair.tiles.whole
    floor, wall, to_floor, to_wall, whole = arrays if side < 2 else (array.T for array in arrays)
    crossed, along = (level, upright) if side < 2 else (upright.T, level.T)
    span = slice(*edges[2:]) if side < 2 else slice(*edges[:2])
    new, last = (edges[side], edges[side] - 1) if side % 2 else (edges[side] - 1, edges[side])
    plain = floor[new, span]
    others = (~plain & ~wall[new, span]).sum()
    if not whole[new, span].all() or others > min(2, len(plain) - 1):
        return False
    if not plain.any():
        beyond = 2 * new - last
        return bool(np.median(to_wall[new, span]) < SAME_TILE and not wall[beyond, span].all())
    if np.median(to_floor[new, span][plain]) > usual_floor + 5:
        return False
    near = crossed[edges[side], span][plain & floor[last, span]]
    if len(near) and np.median(near) > 2.2 * usual_line + 8:
        return False
    sides = along[new, span][1:][plain[1:] & plain[:-1]]
    return not (usual_line > 5 and len(sides) and np.median(sides) < 0.35 * usual_line)


def is_ring(walls: Mask) -> bool:
    """Whether the outermost cells are a wall, with two doors at most."""
    return bool((~rim(walls)).sum() <= 2)


def has_pillars(walls: Mask) -> bool:
    """Whether the inside of a board has a maze's corridors: rooms at even rows and columns, and walls at odd ones."""
    odd_sides = min(walls.shape) >= 5 and walls.size % 2 == 1
    return bool(odd_sides and walls[1::2, 1::2].all() and walls[::2, ::2].mean() < 0.1)
