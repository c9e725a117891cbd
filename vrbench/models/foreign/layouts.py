"""Random levels as text maps, each with a way to win it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import pairwise, product
from random import Random

import numpy as np
from numpy.typing import NDArray

from vrbench.errors import InputError

Cell = tuple[int, int]
STEPS = ((-1, 0), (1, 0), (0, -1), (0, 1))
MOST_DRAWS = 5000
MIN_MOVES = 5


@dataclass(frozen=True, eq=False)
class Layout:
    """`blocked` is the map's walls or traps, 2n+1 a side for thin walls. Other cells are the board's (row, column).

    `route` is int [moves + 1, movers, 2], the player first: a shortest way, except in Sokoban.
    `corridors` says that the walls alone show where the cells are.
    """

    game: str
    blocked: NDArray[np.bool_]
    route: NDArray[np.int64]
    corridors: bool = False

    @property
    def thin(self) -> bool:
        return self.game == "wallmaze"

    @property
    def shape(self) -> Cell:
        rows, cols = self.blocked.shape
        return (rows // 2, cols // 2) if self.thin else (rows, cols)

    @property
    def goals(self) -> NDArray[np.int64]:
        return self.route[-1, 1:] if self.game == "sokoban" else self.route[-1]

    def to_map(self) -> list[str]:
        text = np.where(self.blocked, "X" if self.game == "trapfield" else "#", ".")
        for mark, cells in ("G", self.goals), ("B", self.route[0, 1:]), ("P", self.route[0, :1]):
            text[tuple((2 * cells + 1 if self.thin else cells).T)] = mark
        return ["".join(row) for row in text]

    def shortcut(self) -> NDArray[np.int64]:
        """The route with the player taking a way through a wall or trap, and ending where it did."""
        way = 2 * self.route[:, 0] + 1 if self.thin else self.route[:, 0]
        stride, edge = 1 + self.thin, int(self.game != "trapfield")
        inner = self.blocked[edge : len(self.blocked) - edge, edge : self.blocked.shape[1] - edge]
        walls = np.argwhere(inner) + edge
        if self.thin:
            walls = walls[walls.sum(axis=1) % 2 == 1]
        # A true shortcut if there is one, and otherwise a trip into the wall nearest the route and back.
        pairs = sorted(product(range(len(way)), repeat=2), key=lambda pair: pair[0] - pair[1])
        for first, last in pairs if self.game != "sokoban" else ():
            if last - first > 2 and np.abs(way[last] - way[first]).sum() == 2 and (way[last] == way[first]).any():
                middle = (way[first] + way[last]) // 2
                if self.blocked[tuple(middle)]:
                    between = self.route[:0] if self.thin else middle[None, None]
                    return np.concatenate([self.route[: first + 1], between, self.route[last:]])
        at, wall = np.unravel_index(np.abs(way[:-1, None] - walls).sum(axis=2).argmin(), (len(way) - 1, len(walls)))
        offset = walls[wall] - way[at]
        steps = np.repeat(np.diag(np.sign(offset)), -(-np.abs(offset) // stride), axis=0)
        trip = np.repeat(self.route[at][None], len(steps), axis=0)
        trip[:, 0] += steps.cumsum(axis=0)
        return np.concatenate([self.route[: at + 1], trip, trip[-2::-1], self.route[at:]])


def draw_layout(game: str, random: Random, shape: Cell | None = None) -> Layout:
    """`shape` is rows and columns of the board; a block maze with corridors has the next odd numbers below."""
    least, usual = (6, 11) if game == "sokoban" else (7, 21) if game == "maze" else (4, 12)
    if shape is None:
        rows = random.randint(least, 32 if random.random() < 0.25 else usual)
        shape = rows, rows if random.random() < 0.65 else min(max(round(rows * random.uniform(0.6, 1.6)), least), 32)
    for _ in range(MOST_DRAWS):
        if (layout := _DRAW[game](shape, random)) is not None and len(layout.route) > MIN_MOVES:
            return layout
    raise InputError(f"a {game} board of shape {shape} has no room for a route of {MIN_MOVES} moves")


def _maze(shape: Cell, random: Random) -> Layout | None:
    corridors = random.random() < 0.85
    rooms = (shape[0] - 1) // 2, (shape[1] - 1) // 2
    blocked = _carved(rooms, random) if corridors else _strewn(shape, random.uniform(0.2, 0.35), random, walled=True)
    return Layout("maze", blocked, _crossing(blocked, _open_cells(blocked), random), corridors)


def _wallmaze(shape: Cell, random: Random) -> Layout | None:
    blocked = _carved(shape, random)
    rooms = [(row, col) for row, col in _open_cells(blocked) if row % 2 and col % 2]
    return Layout("wallmaze", blocked, _crossing(blocked, rooms, random)[::2] // 2, corridors=True)


def _trapfield(shape: Cell, random: Random) -> Layout | None:
    blocked = _strewn(shape, random.uniform(0.12, 0.32), random, walled=False)
    if not 3 <= blocked.sum() <= 0.4 * blocked.size:
        return None
    return Layout("trapfield", blocked, _crossing(blocked, _open_cells(blocked), random))


def _sokoban(shape: Cell, random: Random) -> Layout | None:
    """Each box in turn is pushed about, and where it ends is a target."""
    blocked = _strewn(shape, random.uniform(0.08, 0.28), random, walled=True)
    floor = _open_cells(blocked)
    count = random.randint(1, 4 if len(floor) <= 64 else 2 if len(floor) <= 200 else 1)
    if len(floor) < 4 * count + 4 or not blocked[1:-1, 1:-1].any():
        return None
    states = [random.sample(floor, count + 1)]
    for box in range(1, count + 1):
        for _ in range(random.randint(1, 3)):
            free = set(floor).difference(states[-1][1:])
            came_from, (row, col) = _search(free, states[-1][0]), states[-1][box]
            if not (
                ways := [(y, x) for y, x in STEPS if (row - y, col - x) in came_from and (row + y, col + x) in free]
            ):
                break
            down, right = random.choice(ways)
            states += [[cell, *states[-1][1:]] for cell in _way(came_from, (row - down, col - right))[1:]]
            for _ in range(random.randint(1, 3)):
                if (ahead := (states[-1][box][0] + down, states[-1][box][1] + right)) in free:
                    states.append([states[-1][box], *states[-1][1:box], ahead, *states[-1][box + 1 :]])
    targets = set(states[-1][1:])
    won = next(index for index, state in enumerate(states) if targets == set(state[1:]))
    return Layout("sokoban", blocked, np.array(states[: won + 1])) if targets.isdisjoint(states[0]) else None


def _carved(rooms: Cell, random: Random) -> NDArray[np.bool_]:
    """A tree grown from its newest room (long corridors) or from any (short ones), sometimes with loops."""
    blocked = np.ones((2 * rooms[0] + 1, 2 * rooms[1] + 1), bool)
    cells = list(product(range(1, len(blocked), 2), range(1, blocked.shape[1], 2)))
    growing, newest = [random.choice(cells)], random.choice((1, 1, 0.5, 0))
    fresh = set(cells).difference(growing)
    blocked[1::2, 1::2] = False
    while fresh:
        index = -1 if random.random() < newest else random.randrange(len(growing))
        row, col = growing[index]
        if ways := [(y, x) for y, x in STEPS if (row + 2 * y, col + 2 * x) in fresh]:
            down, right = random.choice(ways)
            blocked[row + down, col + right] = False
            growing.append((row + 2 * down, col + 2 * right))
            fresh.remove(growing[-1])
        else:
            growing.pop(index)
    if random.random() < 0.25:
        for first, second in pairwise(cells):
            if first[0] == second[0] and random.random() < 0.1:
                blocked[first[0], first[1] + 1] = False
    return blocked


def _strewn(shape: Cell, density: float, random: Random, walled: bool) -> NDArray[np.bool_]:
    blocked = np.random.default_rng(random.getrandbits(32)).random(shape) < density
    return np.pad(blocked[1:-1, 1:-1], 1, constant_values=True) if walled else blocked


def _open_cells(blocked: NDArray[np.bool_]) -> list[Cell]:
    return [(row, col) for row, col in np.argwhere(~blocked).tolist()]


def _crossing(blocked: NDArray[np.bool_], ends: list[Cell], random: Random) -> NDArray[np.int64]:
    """A shortest way [cells, 1, 2] from corner to corner, or between two of `ends` that are well apart."""
    corners = random.random() < 0.25
    came_from = _search(set(_open_cells(blocked)), ends[0] if corners else random.choice(ends))
    by_distance = list(filter(set(ends).__contains__, came_from))
    goal = max(by_distance) if corners else random.choice(by_distance[len(by_distance) // 3 :])
    return np.array(_way(came_from, goal))[:, None]


def _search(free: Collection[Cell], start: Cell) -> dict[Cell, Cell]:
    came_from, queue = {start: start}, [start]
    for here in queue:
        for down, right in STEPS:
            if (cell := (here[0] + down, here[1] + right)) in free and cell not in came_from:
                came_from[cell] = here
                queue.append(cell)
    return came_from


def _way(came_from: dict[Cell, Cell], end: Cell) -> list[Cell]:
    way = [end]
    while came_from[way[-1]] != way[-1]:
        way.append(came_from[way[-1]])
    return way[::-1]


_DRAW: dict[str, Callable[[Cell, Random], Layout | None]] = {
    "maze": _maze,
    "wallmaze": _wallmaze,
    "trapfield": _trapfield,
    "sokoban": _sokoban,
}
GAMES = tuple(_DRAW)
