"""Read a lattice as tiles of floor and of wall or trap. Each two of its commonest tiles are tried in those parts."""

from collections.abc import Iterator
from functools import cached_property
from itertools import permutations

import numpy as np

from vrbench.games.grid import cells_where
from vrbench.reading.pictures.lattice import Canvas, Floats, Lattice, Mask, Window, apart, strongest
from vrbench.reading.pictures.sketch import (
    MAYBE_MARK,
    Sketch,
    bounds,
    components,
    fine_looks,
    oddness_of,
    pick_marks,
    rim,
    squares,
    usual_looks,
    widened,
)

SAMPLES, INSET = 6, 0.1
# 0 for the middle of a cell, then 1, and 2 for its rim, which wobbling edges reach.
RINGS = np.maximum.outer(*[np.abs(np.arange(SAMPLES) - 2.5).astype(int)] * 2)
WEIGHTS = np.array([1, 0.8, 0.2])[RINGS]
# Distances between tiles are root mean squares in grey levels.
SAME_TILE, LEAST_CONTRAST = 11, 12
KINDS, CELLS_SAMPLED = 5, 300
# A cell is of a kind within this share of the distance to the other kind.
LIKE = 0.42


def read_tiles(canvas: Canvas, lattice: Lattice) -> Iterator[Sketch]:
    tiles = _Tiles(canvas, lattice)
    for floor, wall in permutations(tiles.commonest(), 2):
        if np.linalg.norm(floor - wall) > LEAST_CONTRAST:
            yield from filter(None, _Pair(tiles, floor, wall).sketches())


def _points(looks: Floats) -> Floats:
    """Looks as vectors, whose distances are the weighted ones."""
    scale = np.sqrt(WEIGHTS / WEIGHTS.sum() / 3).astype(np.float32)[..., None]
    return (looks * scale).reshape(*looks.shape[:-3], -1)


def _middle(looks: Floats) -> Floats:
    return looks[..., 1:-1, 1:-1, :].mean(axis=(-3, -2))


def _look(point: Floats) -> Floats:
    return (point / _points(np.ones((SAMPLES, SAMPLES, 3), np.float32))).reshape(SAMPLES, SAMPLES, 3)


def _distances(points: Floats, others: Floats) -> Floats:
    """[..., others]."""
    squares = np.einsum("...i,...i", points, points)[..., None] + (others**2).sum(axis=1) - 2 * points @ others.T
    return np.sqrt(squares.clip(0))


class _Tiles:
    def __init__(self, canvas: Canvas, lattice: Lattice) -> None:
        self.canvas, self.lattice = canvas, lattice
        self.looks, self.seen = canvas.looks(lattice, SAMPLES, INSET), canvas.seen(lattice)
        self.points, self.whole = _points(self.looks), self.seen > 0.8
        self.colours = self.looks.reshape(*lattice.shape, -1, 3).mean(axis=2)
        self.busy = canvas.edge_shares(lattice.xs, lattice.ys)

    def commonest(self) -> list[Floats]:
        """None at all where the cells that hold the picture's edges are not of a few kinds."""
        points, busy = self.points[self.whole], self.busy[self.whole]
        if len(points) < 9 or not busy.any():
            return []
        chances = busy / busy.sum() + 0.3 / len(busy)
        drawn = np.random.default_rng(0).choice(
            len(points), min(len(points), CELLS_SAMPLED), replace=False, p=chances / chances.sum()
        )
        points, busy = points[drawn], busy[drawn]
        between = _distances(points, points)
        # Small or worn tiles are never quite alike.
        same = np.clip(1.5 * np.quantile(np.partition(between, 2)[:, 2], 0.8), SAME_TILE, 2.5 * SAME_TILE)
        left, kinds = np.ones(len(points), bool), list[Floats]()
        while len(kinds) < KINDS and left.any():
            near = (between < same) & left & left[:, None]
            if near[best := near.sum(axis=1).argmax()].sum() < 2:
                break
            kinds.append(np.median(points[near[best]], axis=0))
            left &= between[best] > 1.6 * same
        if len(kinds) == 1 and left.sum() == 3:
            # A start, a goal and a lone trap, which covers most of its cell.
            off = np.array([apart(_look(point), _look(kinds[0])) for point in points[left]]).reshape(3, -1)
            lone = np.flatnonzero(left)[(off > 3 * SAME_TILE).mean(axis=1).argmax()]
            kinds.append(points[lone])
            left[lone] = False
        return kinds if busy[left].sum() < 0.7 * busy.sum() else []

    @cached_property
    def lines(self) -> tuple[Floats, Floats]:
        """How strong a line or step is on each upright border [rows, cols + 1], and each level one [rows + 1, cols]."""
        upright, level = self.canvas.across(self.lattice, 0.15, np.array([0.15, 0.85]))
        return strongest(np.ptp(upright[:, :, 0], axis=2)), strongest(np.ptp(level[:, :, 0], axis=2))


class _Pair:
    """The cells, with one kind of tile taken as floor and another as wall."""

    def __init__(self, tiles: _Tiles, floor: Floats, wall: Floats) -> None:
        self.tiles, self.floor_look, self.wall_look = tiles, _look(floor), _look(wall)
        self.contrast = float(np.linalg.norm(floor - wall))
        self.to_floor, self.to_wall = np.moveaxis(_distances(tiles.points, np.stack([floor, wall])), -1, 0)
        # Of a cell that the picture's edge cuts, only the colour can be told.
        cut = ~tiles.whole & (tiles.seen > 0.08)
        off_floor, off_wall = (
            apart(tiles.colours, look.mean(axis=(0, 1))) for look in (self.floor_look, self.wall_look)
        )
        self.floor = tiles.whole & (self.to_floor < LIKE * self.contrast)
        self.wall = np.where(tiles.whole, self.to_wall < LIKE * self.contrast, cut & (off_wall < off_floor))
        self.to_wall = np.where(tiles.whole, self.to_wall, off_wall * 0.5)

    def sketches(self) -> Iterator[Sketch | None]:
        if self.floor.sum() < 3:
            return
        if (window := self._enclosed()) is not None:
            yield self._sketch(window, walled=True, doubts=[])
        if (field := self._field()) and field[0] != window:
            yield self._sketch(*field)
        elif window is None and self.tiles.whole[self.tiles.seen > 0.08].all():
            yield self._sketch(bounds(self.tiles.whole), walled=False, doubts=[])

    def _enclosed(self) -> Window | None:
        """The walls around the largest piece of floor that has no way out."""
        pieces = components(~self.wall)
        sizes = np.bincount(pieces[self.floor], minlength=pieces.max() + 1)
        sizes[pieces[0, 0]] = 0
        if sizes.max() < 3:
            return None
        # Walls may seal off pockets of floor.
        walls = components(self.wall | (pieces == sizes.argmax()), 8)
        around = walls == walls[pieces == sizes.argmax()][0]
        inside = bounds((pieces == sizes.argmax()) | (self.floor & (sizes[pieces] > 0) & _filled(around)))
        window = widened(inside, 1)
        if self.tiles.canvas.coverage(self.tiles.lattice.part(window)) < 0.3:
            return None
        inner = self.tiles.points[inside][self.wall[inside]]
        whole = rim(self.wall[window] & self.tiles.whole[window])
        usual = np.median(inner, axis=0) if len(inner) else _points(self.wall_look)
        tolerance = 7 + 1.5 * (np.median(np.linalg.norm(inner - usual, axis=1)) if len(inner) else 0)
        if whole.any():
            unlike = np.median(np.linalg.norm(rim(self.tiles.points[window])[whole] - usual, axis=1))
        else:
            unlike = np.median(apart(rim(self.tiles.colours[window]), _look(usual).mean(axis=(0, 1)))) / 2.5
        if unlike > tolerance:
            return None  # It is a margin of much the same colour.
        # A thicker wall belongs to the level if it has an end of its own.
        solid = components(self.wall & (self.to_wall < tolerance) | _filled(pieces == sizes.argmax()), 8)
        outer = bounds(solid == solid[pieces == sizes.argmax()][0])
        wider = all(a.start <= b.start and a.stop >= b.stop for a, b in zip(outer, window, strict=True))
        ends = self.tiles.whole[outer].all() and rim(self.wall[outer]).all() and self.tiles.lattice.part(outer)
        square = outer[0].stop - outer[0].start == outer[1].stop - outer[1].start
        own_end = ends and (square or self.tiles.whole[widened(outer, 1)].all())
        return outer if wider and own_end and not _has_pillars(self.wall[inside]) else window

    def _field(self) -> tuple[Window, bool, list[str]] | None:
        """From the traps outward, for as long as rows and columns look like the field's own."""
        pieces = components(self.floor, 8)
        weights = np.bincount(pieces[self.floor], self.tiles.busy[self.floor] + 1e-3)
        traps = np.zeros_like(self.wall)
        window = bounds(pieces == weights.argmax())
        traps[window] = (self.wall & self.tiles.whole)[window]
        if not traps.any():
            return None
        rows, cols = bounds(traps)
        upright, level = self.tiles.lines
        # The floor around the traps is the field's own. A few traps in a huddle have too little of it between them.
        for by in range(3):
            near = np.zeros_like(traps)
            near[max(rows.start - by, 0) : rows.stop + by, max(cols.start - by, 0) : cols.stop + by] = True
            plain = self.floor & near
            between = np.append(upright[:, 1:-1][plain[:, 1:] & plain[:, :-1]], level[1:-1][plain[1:] & plain[:-1]])
            if len(between) >= 3:
                break
        else:
            return None
        usual_line, usual_floor = np.median(between), np.quantile(self.to_floor[plain], 0.8)
        edges, stopped, doubts = [rows.start, rows.stop, cols.start, cols.stop], [False] * 4, []
        while not all(stopped):
            window = slice(*edges[:2]), slice(*edges[2:])
            if min(self.wall[window].shape) >= 5 and _is_ring(self.wall[window]):
                return window, True, []
            for side in np.flatnonzero(~np.array(stopped)).tolist():
                if self._goes_on(edges, side, usual_line, usual_floor):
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
        lattice, canvas = self.tiles.lattice, self.tiles.canvas
        gaps = (
            lattice.ys[edges[0]],
            canvas.height - lattice.ys[edges[1]],
            lattice.xs[edges[2]],
            canvas.width - lattice.xs[edges[3]],
        )
        if any(np.median(line) < 4 and gap > 0.6 * lattice.pitch for line, gap in zip(outer, gaps, strict=True)):
            doubts.append("nothing shows where the board ends")
        return window, False, doubts

    def _goes_on(self, edges: list[int], side: int, usual_line: float, usual_floor: float) -> bool:
        """Whether the row or column beyond this side (top, bottom, left, right) is part of the field."""
        upright, level = self.tiles.lines
        arrays = self.floor, self.wall, self.to_floor, self.to_wall, self.tiles.whole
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

    def _sketch(self, window: Window, walled: bool, doubts: list[str]) -> Sketch | None:
        tiles, floor, wall, whole = self.tiles, self.floor[window], self.wall[window], self.tiles.whole[window]
        lattice = tiles.lattice.part(window)
        coverage = tiles.canvas.coverage(lattice)
        if min(floor.shape) < 3 or coverage < 0.25 or floor.sum() < 3 or not (wall & whole).any():
            return None
        # Beyond the outer wall of a level that is no rectangle, anything may be drawn.
        outside = np.zeros_like(wall)
        if walled and not _is_ring(wall):
            outside = ~_filled(wall)
        counted = whole & ~outside
        if (counted & ~floor & ~wall).sum() > min(30 + 0.05 * floor.size, 0.4 * floor.size):
            return None
        looks, points = tiles.looks[window], tiles.points[window]
        floor_looks, wall_looks = usual_looks(looks, floor), usual_looks(looks, wall & whole)
        to_floor, to_wall = (np.linalg.norm(points - _points(usual), axis=-1) for usual in (floor_looks, wall_looks))
        off_floor, off_wall = _deviations(looks, floor_looks, wall_looks), _deviations(looks, wall_looks, floor_looks)
        oddness = np.minimum(oddness_of(off_floor, off_floor[floor]), oddness_of(off_wall, off_wall[wall & whole]))
        if (odd := wall & whole & (oddness > MAYBE_MARK / 1.4)).any():
            oddness[odd] *= (_shifted_deviations(looks[odd], wall_looks[odd]) / off_wall[odd]).clip(0, 1)
        # A hue that neither kind has shows in a cell's mean colour, wherever in it the sprite is.
        colours, (floor_colour, wall_colour) = _middle(looks), _middle(np.stack([self.floor_look, self.wall_look]))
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
            for look in (self.floor_look, self.wall_look)
        )
        inner = blocked[1:-1, 1:-1] if walled else blocked
        pieces = np.bincount(components(~blocked)[~blocked])
        merit = 0.6 + 0.4 * coverage + 0.05 * walled - 3 * unclear.mean()
        misfit, ring_differs = _misfit(fine_looks(tiles.canvas, lattice), blocked, counted, walled)
        merit -= misfit + 0.1 * (ring_differs and len(marks) < 3 and not _has_pillars(inner))
        # What is only a blend of floor and wall is more often a misplaced cell than a mark.
        blends = _unblended(looks[at_marks] - floor_looks[at_marks], wall_looks[at_marks] - floor_looks[at_marks])
        merit -= 0.05 * (blends.max(axis=(1, 2)) < 25).sum()
        if len(marks) < 3 and not inner.any():
            return None  # An empty room is no maze.
        if len(marks) > 2:
            # Sokoban has three kinds of mark, and none on its outer wall.
            colours = _middle(looks[at_marks])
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
            rims = [apart(looks[at_marks], look)[:, RINGS == 2] for look in (self.floor_look, self.wall_look)]
            merit -= 0.1 * ((rims[1] < SAME_TILE).sum() > (rims[0] < SAME_TILE).sum())
        if not walled and _has_pillars(blocked):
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


def _filled(mask: Mask) -> Mask:
    """With all that it encloses."""
    pieces = components(~np.pad(mask, 1))
    return (pieces != pieces[0, 0])[1:-1, 1:-1]


def _is_ring(walls: Mask) -> bool:
    """Whether the outermost cells are a wall, with two doors at most."""
    return bool((~rim(walls)).sum() <= 2)


def _has_pillars(walls: Mask) -> bool:
    """Whether the inside of a board has a maze's corridors: rooms at even rows and columns, and walls at odd ones."""
    odd_sides = min(walls.shape) >= 5 and walls.size % 2 == 1
    return bool(odd_sides and walls[1::2, 1::2].all() and walls[::2, ::2].mean() < 0.1)


def _repeats(walls: Mask) -> float:
    """The share of rows and columns that repeat the last one, as they do where a tile was taken for several."""
    same = [(lines[1:] == lines[:-1]).all(axis=1) & lines[1:].any(axis=1) for lines in (walls, walls.T)]
    return float(np.concatenate([*same, [False]]).mean())
