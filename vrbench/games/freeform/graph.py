"""A graph of places over any ground. It has every passage, however narrow, and crosses no wall, however thin."""

import math
from collections import deque

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from vrbench.errors import InputError
from vrbench.games.game import Points

MAX_PLACES = 100_000
_MOST_TILES_A_SIDE = 100
# A step along a wall costs up to this many times more, so that the best route keeps clear of walls where it can.
_WALL_COST = 4.0

Mask = NDArray[np.bool_]


class GroundGraph:
    """The ground is cut into square tiles, and each connected piece of a tile is one place.

    xy: [places, 2], at pixel centres. costs: sparse [places, places], the same both ways. `ends` are the places of
    `ends_xy`, which stand exactly there. Places keep `berth_px` from the walls where their piece has room.
    """

    def __init__(self, ground: Mask, berth_px: float, ends_xy: list[tuple[int, int]]) -> None:
        self._tile_px = max(round(berth_px), math.ceil(math.sqrt(ground.size) / _MOST_TILES_A_SIDE), 2)
        self._pieces = _pieces(ground, self._tile_px)
        if self._pieces.max() >= MAX_PLACES:
            raise InputError(f"the ground falls into over {MAX_PLACES:,} pieces, as noise does")
        self._clearance = clearance(ground)
        self.xy = self._places(berth_px)
        self.ends = [int(self._pieces[y, x]) for x, y in ends_xy]
        self.xy[self.ends] = np.add(ends_xy, 0.5)
        self._tiles = (self.xy // self._tile_px).astype(int)
        self.costs = self._costs(berth_px)

    def heading(self, place: int, other: int) -> tuple[int, int]:
        """In tiles, x then y."""
        x, y = (self._tiles[other] - self._tiles[place]).tolist()
        return x, y

    def way(self, place: int, other: int) -> Points:
        """[points, 2]: straight where that is clear of the walls, and else pixel by pixel."""
        ends = self.xy[[place, other]]
        return ends if self._least_clearance(ends[:1], ends[1:])[0] > 1 else self._way_round(place, other)

    def _places(self, berth_px: float) -> Points:
        y, x = np.nonzero(self._pieces >= 0)
        piece, middle = self._pieces[y, x], (self._tile_px - 1) / 2
        off_centre = np.hypot(x % self._tile_px - middle, y % self._tile_px - middle) / self._tile_px
        merit = np.minimum(self._clearance[y, x], berth_px).round() - off_centre
        best = np.full(piece.max() + 1, -np.inf)
        np.maximum.at(best, piece, merit)
        chosen = merit == best[piece]
        xy = np.empty((len(best), 2))
        xy[piece[chosen]] = np.stack([x[chosen], y[chosen]], 1) + 0.5
        return xy

    def _costs(self, berth_px: float) -> csr_array:
        pieces, tile, count = self._pieces, self._tile_px, len(self.xy)
        across = [(side[tile - 1 : -1 : tile].ravel(), side[tile::tile].ravel()) for side in (pieces, pieces.T)]
        pairs = np.concatenate(across, axis=1)
        pairs = pairs[:, (pairs >= 0).all(0)]
        touching = csr_array((np.ones(pairs.shape[1]), tuple(pairs)), shape=(count, count))
        touching = touching + touching.T
        first, second = (touching + touching @ touching).nonzero()
        apart = np.abs(self._tiles[first] - self._tiles[second])
        near = (apart.max(1) == 1) & (first < second)
        first, second, beside = first[near], second[near], apart[near].sum(1) == 1
        room = self._least_clearance(self.xy[first], self.xy[second])
        costs = np.hypot(*(self.xy[first] - self.xy[second]).T) * (1 + _WALL_COST * (1 - room / berth_px).clip(0) ** 2)
        kept = beside | (room > 1)
        one_way = csr_array((costs[kept], (first[kept], second[kept])), shape=(count, count))
        return one_way + one_way.T

    def _least_clearance(self, from_xy: Points, to_xy: Points) -> NDArray[np.float32]:
        """Along straight lines, [lines]. Over 1, a line can't have slipped between two corners of a wall."""
        shares = np.linspace(0, 1, 3 * self._tile_px)[:, None, None]
        x, y = np.moveaxis((from_xy + shares * (to_xy - from_xy)).astype(np.int32), -1, 0)
        return self._clearance[y, x].min(0)

    def _way_round(self, place: int, other: int) -> Points:
        (height, width), pieces = self._pieces.shape, self._pieces
        first, last = (tuple(xy) for xy in self.xy[[place, other]].astype(int).tolist())
        leads_to, waiting = {last: last}, deque([last])
        while first not in leads_to:
            x, y = here = waiting.popleft()
            for pixel in ((x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)):
                inside = 0 <= pixel[0] < width and 0 <= pixel[1] < height
                if inside and pixel not in leads_to and pieces[pixel[::-1]] in (place, other):
                    leads_to[pixel] = here
                    waiting.append(pixel)
        way = [first]
        while way[-1] != last:
            way.append(leads_to[way[-1]])
        return np.add(way, 0.5)


def clearance(ground: Mask) -> NDArray[np.float32]:
    """Each pixel's distance to the nearest one off the ground. Past the border is off it."""
    distances = cv2.distanceTransform(np.pad(ground, 1).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    return np.asarray(distances[1:-1, 1:-1], np.float32)


def _pieces(ground: Mask, tile_px: int) -> NDArray[np.int32]:
    """[H, W], from 0, and -1 off the ground. The tiles are moved a pixel apart and labelled at once."""
    rows, columns = (np.arange(side) + np.arange(side) // tile_px for side in ground.shape)
    apart = np.zeros((rows[-1] + 1, columns[-1] + 1), np.uint8)
    apart[np.ix_(rows, columns)] = ground
    return np.asarray(cv2.connectedComponents(apart, connectivity=4)[1], np.int32)[np.ix_(rows, columns)] - 1
