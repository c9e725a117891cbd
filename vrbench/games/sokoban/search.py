"""Fewest moves in Sokoban: breadth first and backwards from every won state, on bitboards.

A set of cells is one int. For each arrangement of the boxes, all the player's places advance in one step.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations
from random import Random
from threading import Lock

from vrbench.games.grid import Cell
from vrbench.games.solution import Move, Solution

Movers = tuple[Cell, ...]  # the player, then the boxes in the level's order

MAX_STATES = 20_000_000
# A step of the search takes one arrangement of the boxes one move back. Time and memory grow with their number.
QUICK_STEPS = 500_000


def count_states(floor_cells: int, boxes: int) -> int:
    return math.comb(floor_cells, boxes) * (floor_cells - boxes)


class MovesToWin:
    """Call it with the player's cell, then the boxes'. It searches only as deep as it has been asked."""

    def __init__(self, floor: Collection[Cell], targets: Collection[Cell], boxes: int) -> None:
        # A spare column keeps shifts from wrapping round to the next row.
        self._stride = max(col for _, col in floor) + 2
        self._floor = self._bits(floor)
        self._targets = self._bits(targets)
        self._live = self._live_cells(self._targets)
        won = map(self._bits, combinations(targets, boxes))
        # All three go from an arrangement of the boxes to the player's places.
        self._frontier = {arrangement: self._floor ^ arrangement for arrangement in won}
        self._seen = dict(self._frontier)
        self._by_depth = defaultdict(list, {boxes: [(0, places)] for boxes, places in self._frontier.items()})
        self._depth = 0
        self._steps_to_depth = [0]
        self._lock = Lock()

    def __getstate__(self) -> dict[str, object]:
        """A copy, since another thread may search on while it is written."""
        with self._lock:
            by_depth = defaultdict(list, {boxes: found.copy() for boxes, found in self._by_depth.items()})
            grown = {"_seen": self._seen.copy(), "_by_depth": by_depth, "_steps_to_depth": self._steps_to_depth.copy()}
            return vars(self) | grown | {"_lock": None}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state, _lock=Lock())

    def __call__(self, state: Movers, at_most: float = math.inf) -> float:
        """A distance over `at_most` may be given as infinite."""
        player, boxes = self._bits(state[:1]), self._bits(state[1:])
        if boxes & ~self._live:
            return math.inf
        with self._lock:
            while self._frontier and self._depth < at_most and not self._seen.get(boxes, 0) & player:
                self._deepen()
            return self._depth_of(player, boxes)

    def known_within(self, state: Movers, most_steps: int) -> bool:
        """Whether a new search would settle this state's distance in so many steps. It takes no more to find out."""
        player, boxes = self._bits(state[:1]), self._bits(state[1:])
        if boxes & ~self._live:
            return True
        with self._lock:
            while self._frontier and not self._seen.get(boxes, 0) & player:
                if self._steps_to_depth[-1] + len(self._frontier) > most_steps:
                    return False
                self._deepen()
            return self._steps_to_depth[int(min(self._depth_of(player, boxes), self._depth))] <= most_steps

    def draw_start(self, moves: int, random: Random) -> Movers | None:
        """Any of the states that are exactly so many moves from a win and have nothing on a target, if there is one."""
        with self._lock:
            while self._frontier and self._depth < moves:
                self._deepen()
            starts = [
                (places & ~self._targets, boxes)
                for boxes, found in self._by_depth.items()
                for depth, places in found
                if depth == moves and not boxes & self._targets and places & ~self._targets
            ]
        if not starts:
            return None
        places, boxes = random.choices(starts, [places.bit_count() for places, _ in starts])[0]
        return random.choice(self._cells(places)), *self._cells(boxes)

    def _depth_of(self, player: int, boxes: int) -> float:
        return next((depth for depth, places in self._by_depth.get(boxes, ()) if places & player), math.inf)

    def _deepen(self) -> None:
        self._steps_to_depth.append(self._steps_to_depth[-1] + len(self._frontier))
        stride, floor, seen = self._stride, self._floor, self._seen
        earlier: defaultdict[int, int] = defaultdict(int)
        for boxes, places in self._frontier.items():
            free = floor ^ boxes
            around = places << 1 | places >> 1 | places << stride | places >> stride
            earlier[boxes] |= around & free
            if around & boxes:
                for box, player, behind in self._pulls(around & boxes):
                    if player & places and behind & free:
                        earlier[boxes ^ box | player] |= behind
        self._depth += 1
        self._frontier = {}
        for boxes, places in earlier.items():
            known = seen.get(boxes, 0)
            if fresh := places & ~known:
                seen[boxes] = known | fresh
                self._frontier[boxes] = fresh
                self._by_depth[boxes].append((self._depth, fresh))

    def _pulls(self, boxes: int) -> Iterator[tuple[int, int, int]]:
        """Each box, with the next two cells in each direction."""
        while boxes:
            box = boxes & -boxes
            boxes ^= box
            for shift in 1, self._stride:
                yield box, box << shift, box << 2 * shift
                yield box, box >> shift, box >> 2 * shift

    def _live_cells(self, targets: int) -> int:
        """Where a lone box could be pushed to a target from, if the player could get anywhere."""
        floor, live, before = self._floor, targets, 0
        while live != before:
            before = live
            for shift in 1, self._stride:
                live |= floor & (live << shift & floor >> shift | live >> shift & floor << shift)
        return live

    def _cells(self, bits: int) -> list[Cell]:
        return [divmod(index, self._stride) for index in range(bits.bit_length()) if bits >> index & 1]

    def _bits(self, cells: Iterable[Cell]) -> int:
        return sum(1 << row * self._stride + col for row, col in cells)


@dataclass(frozen=True)
class SokobanSolution(Solution[Movers]):
    distance: MovesToWin

    @property
    def quick(self) -> bool:
        return self.distance.known_within(self.start, QUICK_STEPS)

    def distance_within(self, state: Movers, most: float) -> float:
        found = self.distance(state, at_most=most)
        return found if found <= most else math.inf

    def best_moves(self, state: Movers) -> list[Move[Movers]]:
        """Bounded, because measuring how bad a wrong push is can take the whole search."""
        left = self.distance(state)
        if left == math.inf:
            return []
        return [move for move in self.moves(state) if self.distance(move.state, at_most=left - 1) < left]
