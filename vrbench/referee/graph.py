"""A level's legal moves as a graph of closely spaced points. It grows only as far as videos lead."""

import math
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vrbench.games.game import Game
from vrbench.kernels.best_walk.inputs import UNEXPLORED, Points
from vrbench.referee.thresholds import COMMITTED, COMMITTED_PUSH, SPACING
from vrbench.render.motion import along_length

NO_POINT = -1
_FIRST_ROOM = 1024
_BY_POINT, _BY_LINK = Points._fields[:5], Points._fields[5:]


class _Chain(NamedTuple):
    """A move's points. The player may turn back from the first `free`. `spacing` is the length of a link."""

    first: int
    points: int
    free: int
    origin: int
    target: int
    carried: int
    first_link: int
    cost: float
    spacing: float


class _Unwritten:
    """What has its numbers, and is not in the arrays yet."""

    def __init__(self) -> None:
        self.states: list[tuple[int, NDArray[np.float64], bool, float]] = []  # Point, centres, won, cost left.
        self.moves: list[tuple[_Chain, str, NDArray[np.float64], NDArray[np.float64]]] = []  # With action and ends.
        self.curves: list[tuple[int, NDArray[np.float64]]] = []  # First point, and the centres along it.
        self.exits: list[tuple[int, int, int]] = []  # A state's point, first link and number of links.
        self.exit_links: list[tuple[int, int, float]] = []  # Link, where it leads, and its length.


class MoveGraph:
    """Point 0 is the start. A state is one point, and a move a chain of them, linked both ways if it can be taken back.

    By point, `left` is the least cost of winning, and `ends_at` and `actions` are those of the move that it is part of.
    Places are in units, and shifted to where the level's picture has the movers.
    Exploring numbers the new points and links one by one, and then writes them all at once.
    """

    def __init__(self, game: Game[Any], cost_left: Callable[[Any], float]) -> None:
        level, self._game, self._cost_left = game.level, game, cost_left
        self._unit_px = level.player.bbox.width
        drawn_xy = np.array([mover.bbox.centre_xy for mover in (level.player, *level.boxes)])
        self._shift_xy = drawn_xy - game.centres(game.start)
        room = _FIRST_ROOM
        self.points = Points(
            xy=np.zeros((room, *drawn_xy.shape), np.float32),
            carried=np.zeros(room, np.int32),
            won=np.zeros(room, np.bool_),
            first_link=np.zeros(room, np.int32),
            link_count=np.zeros(room, np.int32),
            link_to=np.zeros(2 * room, np.int32),
            link_length=np.zeros(2 * room, np.float32),
        )
        self.left, self.ends_at = np.zeros(_FIRST_ROOM), np.zeros(_FIRST_ROOM, np.int32)
        self.actions = np.empty(_FIRST_ROOM, object)
        self.size = self._links = 0
        self._point_of: dict[Hashable, int] = {}
        self._unexplored: dict[int, Hashable] = {}
        self._new = _Unwritten()
        self._point_for(game.start)
        self._write()

    def __copy__(self) -> "MoveGraph":
        """One that grows on its own, and has no spare room."""
        twin = object.__new__(MoveGraph)
        vars(twin).update(vars(self), _new=_Unwritten())
        twin._point_of, twin._unexplored = self._point_of.copy(), self._unexplored.copy()
        vars(twin).update({name: getattr(self, name)[: self.size].copy() for name in ("left", "ends_at", "actions")})
        counts = [self.size] * len(_BY_POINT) + [self._links] * len(_BY_LINK)
        twin.points = Points._make(one[:count].copy() for one, count in zip(self.points, counts, strict=True))
        return twin

    def explore(self, point: int) -> Points:
        """Add the moves from the state at `point`."""
        self._explore(point)
        self._write()
        return self.points

    def explore_nearest(self, most_points: int) -> None:
        """From the start outwards, until the graph is whole or this large."""
        waiting = deque(self._unexplored)
        while waiting and self.size < most_points:
            known = len(self._new.states)
            self._explore(waiting.popleft())
            waiting += (point for point, *_ in self._new.states[known:])
        self._write()

    def _explore(self, point: int) -> None:
        state, new = self._unexplored[point], self._new
        chains = [self._add_move(point, state, *move) for move in self._game.moves(state) if move.state != state]
        new.exits.append((point, self._links, len(chains)))
        for chain in chains:
            new.exit_links.append((self._links, chain.first, chain.spacing))
            self._links += 1
        del self._unexplored[point]

    def _point_for(self, state: Hashable) -> int:
        if state not in self._point_of:
            game, point = self._game, self.size
            self._new.states.append((point, game.centres(state), game.is_won(state), self._cost_left(state)))
            self._point_of[state], self._unexplored[point], self.size = point, state, point + 1
        return self._point_of[state]

    def _add_move(self, origin: int, state: Hashable, action: str, reached: Hashable, cost: float) -> _Chain:
        target, trace = self._point_for(reached), self._game.trace(state, reached)
        if len(trace) == 2:
            travel = [math.sqrt(x * x + y * y) for x, y in (trace[1] - trace[0]).tolist()]
            length, others = max(travel) / self._unit_px, travel[1:]
        else:
            by_segment = np.sqrt(np.square(trace[1:] - trace[:-1]).sum(2))
            lengths = by_segment.max(1) / self._unit_px
            length, others = float(lengths.sum()), by_segment[:, 1:].sum(0).tolist()
        count = max(math.ceil(length / SPACING - 1e-6) - 1, 1)
        if len(trace) != 2:
            self._new.curves.append((self.size, along_length(trace, count + 2, lengths)[1:-1]))
        carried, spacing = 1 + others.index(max(others)) if any(others) else 0, length / (count + 1)
        free = count
        if not any(back.state == state for back in self._game.moves(reached)):
            free = min(int((COMMITTED_PUSH if carried else COMMITTED) / max(spacing, 1e-6)), count)
        chain = _Chain(self.size, count, free, origin, target, carried, self._links, cost, spacing)
        self._new.moves.append((chain, action, trace[0], trace[-1]))
        self.size, self._links = self.size + count, self._links + count + free
        return chain

    def _write(self) -> None:
        new, self._new = self._new, _Unwritten()
        if self.size > len(self.left):
            self.left, self.ends_at, self.actions = (
                _grown(one, self.size) for one in (self.left, self.ends_at, self.actions)
            )
            self.points = self._with_room(_BY_POINT, self.size)
        if self._links > len(self.points.link_to):
            self.points = self._with_room(_BY_LINK, self._links)
        points = self.points
        if new.states:
            own, xy, won, left = map(np.array, zip(*new.states, strict=True))
            points.won[own], points.link_count[own], self.left[own], self.ends_at[own] = won, UNEXPLORED, left, NO_POINT
            self._place(own, xy)
        if new.moves:
            self._write_chains(*zip(*new.moves, strict=True))
        for first, xy in new.curves:
            self._place(slice(first, first + len(xy)), xy)
        for point, first_link, link_count in new.exits:
            points.first_link[point], points.link_count[point] = first_link, link_count
        for link, to, spacing in new.exit_links:
            points.link_to[link], points.link_length[link] = to, spacing

    def _write_chains(self, chains: Sequence[_Chain], actions: Sequence[str], *ends_xy: Sequence[Any]) -> None:
        """As straight moves. A point links to the next, and then to the one before if the player may turn back."""
        table, points = np.array(chains, np.float64), self.points
        counts = table[:, 1].astype(int)
        move = np.repeat(np.arange(len(chains)), counts)
        step = np.arange(len(move)) - (counts.cumsum() - counts)[move]
        first, count, free, origin, target, carried, first_link = table[:, :-2].T.astype(int).take(move, axis=1)
        cost, spacing = table[:, -2:].T.take(move, axis=1)
        own, shares, turns = first + step, (step + 1) / (count + 1), step < free
        from_xy, to_xy = (np.array(xy).take(move, axis=0) for xy in ends_xy)
        self._place(own, from_xy + shares[:, None, None] * (to_xy - from_xy))
        onward = self.left[target] + (1 - shares) * cost
        self.left[own] = np.where(turns, np.minimum(onward, self.left[origin] + shares * cost), onward)
        self.ends_at[own], self.actions[own], points.carried[own] = target, np.array(actions, object)[move], carried
        link = first_link + step + np.minimum(step, free)
        points.first_link[own], points.link_count[own] = link, 1 + turns
        points.link_to[link], points.link_length[link] = np.where(step + 1 < count, own + 1, target), spacing
        back = link[turns] + 1
        points.link_to[back], points.link_length[back] = np.where(step > 0, own - 1, origin)[turns], spacing[turns]

    def _place(self, own: slice | NDArray[np.int64], centres_xy: NDArray[np.float64]) -> None:
        self.points.xy[own] = (centres_xy + self._shift_xy) / self._unit_px

    def _with_room(self, names: tuple[str, ...], least: int) -> Points:
        return self.points._replace(**{name: _grown(getattr(self.points, name), least) for name in names})


def _grown(array: NDArray[Any], least: int) -> NDArray[Any]:
    return np.concatenate([array, np.zeros((max(len(array), least - len(array)), *array.shape[1:]), array.dtype)])
