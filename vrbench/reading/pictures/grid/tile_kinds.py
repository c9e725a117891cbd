"""The commonest kinds of tile on a lattice, and its cells sorted by two of them."""

from functools import cached_property

import numpy as np

from vrbench.reading.pictures.grid.lattice import Floats, Lattice, Sampler, apart, strongest

SAMPLES, INSET = 6, 0.1
# 0 for the middle of a cell, then 1, and 2 for its rim, which wobbling edges reach.
RINGS = np.maximum.outer(*[np.abs(np.arange(SAMPLES) - 2.5).astype(int)] * 2)
WEIGHTS = np.array([1, 0.8, 0.2])[RINGS]
# Distances between tiles are root mean squares in grey levels.
SAME_TILE, LEAST_CONTRAST = 11, 12
KINDS, CELLS_SAMPLED = 5, 300
# A cell is of a kind within this share of the distance to the other kind.
LIKE = 0.42


def as_points(looks: Floats) -> Floats:
    """Looks as vectors, whose distances are the weighted ones."""
    scale = np.sqrt(WEIGHTS / WEIGHTS.sum() / 3).astype(np.float32)[..., None]
    return (looks * scale).reshape(*looks.shape[:-3], -1)


def middle_colours(looks: Floats) -> Floats:
    return looks[..., 1:-1, 1:-1, :].mean(axis=(-3, -2))


def as_look(point: Floats) -> Floats:
    return (point / as_points(np.ones((SAMPLES, SAMPLES, 3), np.float32))).reshape(SAMPLES, SAMPLES, 3)


def _distances(points: Floats, others: Floats) -> Floats:
    """[..., others]."""
    squares = np.einsum("...i,...i", points, points)[..., None] + (others**2).sum(axis=1) - 2 * points @ others.T
    return np.sqrt(squares.clip(0))


class Tiles:
    def __init__(self, sampler: Sampler, lattice: Lattice) -> None:
        self.sampler, self.lattice = sampler, lattice
        self.looks, self.seen = sampler.looks(lattice, SAMPLES, INSET), sampler.seen(lattice)
        self.points, self.whole = as_points(self.looks), self.seen > 0.8
        self.colours = self.looks.reshape(*lattice.shape, -1, 3).mean(axis=2)
        self.busy = sampler.edge_shares(lattice.xs, lattice.ys)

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
            off = np.array([apart(as_look(point), as_look(kinds[0])) for point in points[left]]).reshape(3, -1)
            lone = np.flatnonzero(left)[(off > 3 * SAME_TILE).mean(axis=1).argmax()]
            kinds.append(points[lone])
            left[lone] = False
        return kinds if busy[left].sum() < 0.7 * busy.sum() else []

    @cached_property
    def lines(self) -> tuple[Floats, Floats]:
        """How strong a line or step is on each upright border [rows, cols + 1], and each level one [rows + 1, cols]."""
        upright, level = self.sampler.across(self.lattice, 0.15, np.array([0.15, 0.85]))
        return strongest(np.ptp(upright[:, :, 0], axis=2)), strongest(np.ptp(level[:, :, 0], axis=2))


class TilePair:
    """The cells, with one kind of tile taken as floor and another as wall."""

    def __init__(self, tiles: Tiles, floor: Floats, wall: Floats) -> None:
        self.tiles, self.floor_look, self.wall_look = tiles, as_look(floor), as_look(wall)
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
