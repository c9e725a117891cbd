"""Read a lattice as a maze whose walls are lines between the cells."""

import math

import numpy as np

from vrbench.games.grid import cells_where
from vrbench.reading.pictures.grid.lattice import Floats, Lattice, Mask, Sampler, Window, apart
from vrbench.reading.pictures.grid.sketch import (
    Sketch,
    bounds,
    fine_looks,
    oddness_of,
    pick_marks,
    rim,
    squares,
    usual_looks,
)
from vrbench.video.masks import components

# In cells. A block maze has walls of 0.5, taking its rooms as the cells.
THICKEST = 0.42
LEAST_CONTRAST = 20
# A wall shows in each of these parts of a border, which a marker beside it does not.
PARTS = np.array([0.24, 0.41, 0.59, 0.76])


def read_thin_walls(sampler: Sampler, lattice: Lattice, *, any_thickness: bool = False) -> list[Sketch]:
    centres = sampler.looks(lattice, 3, 0.3).reshape(*lattice.shape, 9, 3)
    seen, busy = sampler.seen(lattice) > 0.6, sampler.edge_shares(lattice.xs, lattice.ys)
    if seen.sum() < 6 or not busy[seen].any():
        return []
    # The floor's colour is that of the cells amid the edges. Labels put edges in the margins too, but further out.
    places = np.indices(lattice.shape)
    offsets = ((places - (places * busy).sum(axis=(1, 2), keepdims=True) / busy.sum()) ** 2).sum(axis=0)
    amid = (busy + 0.3 * busy[seen].mean()) * np.exp(-2 * offsets / (np.average(offsets, weights=busy) + 1))
    floor = np.quantile(centres[seen].mean(axis=1), 0.5, axis=0, weights=amid[seen], method="inverted_cdf")
    is_floor = seen & (apart(centres, floor).max(axis=-1) < 30)
    if busy[is_floor].sum() < 0.3:
        return []
    lattice = _snapped(sampler, lattice, floor, is_floor)
    ink = _as_map(
        *(apart(colours, floor).max(axis=-1).min(axis=-1) for colours in sampler.across(lattice, 0.09, PARTS))
    )
    threshold = _split(ink[_beside(is_floor) == 2])
    windows = _extents(sampler, lattice, ink > threshold, is_floor) if threshold > LEAST_CONTRAST / 2 else []
    return [sketch for window in windows if (sketch := _sketch(sampler, lattice.part(window), any_thickness))]


def _sketch(sampler: Sampler, lattice: Lattice, any_thickness: bool) -> Sketch | None:
    floor = np.median(sampler.looks(lattice, 1, 0.3).reshape(-1, 3), axis=0)
    crossings = sampler.across(lattice, 0.09, PARTS)
    ink = _as_map(*(apart(colours, floor).max(axis=-1).min(axis=-1) for colours in crossings))
    inner = _beside(np.ones(lattice.shape, bool)) == 2
    walls = ink > _split(ink[inner])
    # A tree of corridors leaves nearly half of the borders walled.
    if not 0.12 < walls[inner].mean() < 0.65:
        return None
    thickness = _thickness(sampler, lattice, walls & inner, floor)
    if thickness > THICKEST and not any_thickness:
        return None
    looks = sampler.looks(lattice, 5, min(thickness / 2 + max(0.12, 2 / lattice.pitch), 0.33))
    deviations = apart(looks, np.median(looks, axis=(0, 1))).max(axis=(2, 3))
    if (picked := pick_marks(oddness_of(deviations, deviations))) is None:
        return None
    marks, doubts = picked
    if len(marks) > deviations.size / 2:
        return None

    # A marker that fills its cell inks its borders too, but not in the walls' colour.
    marked = np.zeros(lattice.shape, bool)
    marked[tuple(np.array(marks, int).reshape(-1, 2).T)] = True
    upright = crossings[0][:, :, 1][(walls & inner)[1::2, ::2]]
    if not len(upright) or not (walls & inner)[::2].any():
        return None
    wall = np.median(upright[np.arange(len(upright)), apart(upright, floor).argmax(axis=1)], axis=0)
    if apart(wall, floor) < LEAST_CONTRAST:
        return None
    pure = _as_map(*(_wall_ink(colours, floor, wall).max(axis=-1).min(axis=-1) for colours in crossings))
    ink = np.where(inner & (_beside(marked) > 0), pure, ink)
    low, high = np.median(ink[inner & ~walls]), np.median(ink[inner & walls])
    share = (ink - low) / (high - low)
    cut = _widest_gap(share[inner])
    walls = share > cut
    if (unclear := inner & (np.abs(share - cut) < 0.1)).any():
        doubts["a line may or may not be a wall"] = [(row // 2, col // 2) for row, col in cells_where(unclear)]

    # An outer wall that the picture's edge cuts off is still a wall.
    walls |= _at_picture_edge(sampler, lattice) & ~inner
    walls[::2, ::2], walls[1::2, 1::2] = True, False
    closed = walls.copy()
    closed[[0, -1]] = closed[:, [0, -1]] = True
    if (rim(walls) == 0).sum() > 4:
        walls = closed
    joined = np.bincount(components(~closed)[1][1::2, 1::2].ravel()).max() / marked.size
    # Walls that a wrong lattice misses run through its cells.
    fine = fine_looks(sampler, lattice)
    inset = math.ceil(fine.shape[2] * min(thickness / 2 + 0.1, 0.33))
    inside = fine[:, :, inset:-inset, inset:-inset]
    missed = squares(inside - usual_looks(inside, ~marked))[~marked].sum() / squares(fine - floor)[~marked].sum()
    wobble = sum(np.diff(lines).std() / np.diff(lines).mean() for lines in (lattice.xs, lattice.ys))
    merit = 0.65 + 0.4 * sampler.coverage(lattice) - 0.6 * (1 - joined) - 3 * missed - 0.4 * wobble
    # A wall runs from corner to corner, unlike a sprite that happens to lie on a line.
    to_corners = sampler.across(lattice, 0.09, np.linspace(0.03, 0.97, 8))
    whole = _as_map(*(apart(colours, floor).max(axis=-1).min(axis=-1) for colours in to_corners))
    merit -= 4 * unclear.sum() / inner.sum() + 0.6 * (whole < 0.3 * ink)[walls & inner].mean()
    # A maze has a wall at nearly every corner, and a lattice that is too fine has corners in the open.
    at_corners = walls[1:-2:2, 2:-1:2] | walls[3::2, 2:-1:2] | walls[2:-1:2, 1:-2:2] | walls[2:-1:2, 3::2]
    merit -= 0.4 * (1 - at_corners.mean())
    return Sketch("wallmaze", lattice, walls, marks, merit, doubts)


def _snapped(sampler: Sampler, lattice: Lattice, floor: Floats, is_floor: Mask) -> Lattice:
    """Each line moves to the middle of the ink near it."""
    moved = []
    crossings = sampler.across(lattice, 0.3, PARTS[[0, -1]])
    between = _beside(is_floor) == 2
    counted = between[1::2, ::2], between[::2, 1::2]
    for axis, lines in enumerate((lattice.xs, lattice.ys)):
        ink = (apart(crossings[axis][:, :, 0], floor) * counted[axis][..., None]).sum(axis=axis)
        ink = (ink - (ink.max(axis=1, keepdims=True) + ink.min(axis=1, keepdims=True)) / 2).clip(0)
        offsets = (np.arange(ink.shape[1]) + 0.5) / ink.shape[1] * 0.6 - 0.3
        strong = ink.max(axis=1) > LEAST_CONTRAST
        moved.append(lines + strong * (ink @ offsets) / ink.sum(axis=1).clip(1) * np.diff(lines).mean())
    return Lattice(*moved)


def _extents(sampler: Sampler, lattice: Lattice, inked: Mask, is_floor: Mask) -> list[Window]:
    """The cells inside the largest drawing of joined walls. Doors and markers cut it, so the next are added in turn."""
    touches_floor = _beside(is_floor) > 0
    real = inked & touches_floor
    spanned = np.outer(is_floor.any(axis=1), is_floor.any(axis=0))
    drawn = real | (_at_picture_edge(sampler, lattice) & (_beside(spanned) > 0))
    drawn[::2, ::2] = True
    pieces = components(drawn)[1]
    sizes = np.bincount(pieces[real], minlength=1)
    walls, taken, windows = inked | drawn, np.zeros_like(drawn), []
    for piece in np.argsort(-sizes)[: min(5, np.count_nonzero(sizes))]:
        taken |= pieces == piece
        rows, cols = bounds(taken)
        edges = np.array([rows.start, rows.stop - 1, cols.start, cols.stop - 1])
        # Ticks and labels may hang on the outer wall.
        while edges[1] - edges[0] >= 4 and edges[3] - edges[2] >= 4:
            top, bottom, left, right = edges
            part = walls[top : bottom + 1, left : right + 1]
            whole = np.array([side[1::2].mean() for side in (part[0], part[-1], part[:, 0], part[:, -1])])
            if whole.min() > 0.6:
                window = slice(top // 2, bottom // 2), slice(left // 2, right // 2)
                most = real[top : bottom + 1, left : right + 1].sum() > 0.6 * real.sum()
                if most and is_floor[window].mean() > 0.6 and window not in windows:
                    windows.append(window)
                break
            edges[whole.argmin()] += -2 if whole.argmin() % 2 else 2
    return windows


def _thickness(sampler: Sampler, lattice: Lattice, walls: Mask, floor: Floats) -> float:
    """In cells."""
    widths = []
    crossings = sampler.across(lattice, 0.36, PARTS[[0, -1]])
    for colours, walled in zip(crossings, (walls[1::2, ::2], walls[::2, 1::2]), strict=True):
        if walled.any():
            ink = np.median(apart(colours[walled][:, 0], floor), axis=0)
            widths.append(0.72 * (ink / max(np.median(ink[ink >= ink.max() / 2]), 1)).clip(0, 1).mean())
    return float(np.mean(widths))


def _wall_ink(colours: Floats, floor: Floats, wall: Floats) -> Floats:
    """How far colours are from the floor's towards the wall's, less any turn towards a third."""
    way = wall - floor
    share = (colours - floor) @ way / (way @ way)
    return share * apart(wall, floor) - 1.5 * (apart(colours, floor + share[..., None] * way) - 25).clip(0)


def _as_map(upright: Floats, level: Floats) -> Floats:
    """[2 rows + 1, 2 cols + 1], as a text map has the borders."""
    both = np.zeros((2 * len(upright) + 1, 2 * level.shape[1] + 1))
    both[1::2, ::2], both[::2, 1::2] = upright, level
    return both


def _beside(cells: Mask) -> Floats:
    """On the map: how many of these cells each border has beside it."""
    padded = np.pad(cells, 1).astype(float)
    return _as_map(padded[1:-1, 1:] + padded[1:-1, :-1], padded[1:, 1:-1] + padded[:-1, 1:-1])


def _at_picture_edge(sampler: Sampler, lattice: Lattice) -> Mask:
    def near(lines: Floats, length: int) -> Floats:
        return (np.minimum(lines, length - lines) < max(0.12 * lattice.pitch, 2)).astype(float)

    rows, cols = lattice.shape
    upright, level = near(lattice.xs, sampler.width), near(lattice.ys, sampler.height)
    return _as_map(np.tile(upright, (rows, 1)), np.tile(level[:, None], cols)) > 0


def _split(values: Floats) -> float:
    """Otsu's threshold."""
    if len(values) < 2:
        return 0
    ranked = np.sort(values)
    below, sums = np.arange(1, len(ranked)), ranked.cumsum()
    above = len(ranked) - below
    best = (below * above * (sums[:-1] / below - (sums[-1] - sums[:-1]) / above) ** 2).argmax()
    return float(ranked[best : best + 2].mean())


def _widest_gap(shares: Floats) -> float:
    """The emptiest place between the usual opening, at 0, and the usual wall, at 1."""
    ranked = np.sort(np.append(shares[(shares > 0) & (shares < 1)], (0, 1)))
    best = np.diff(ranked).argmax()
    return float(ranked[best : best + 2].mean().clip(0.25, 0.7))
