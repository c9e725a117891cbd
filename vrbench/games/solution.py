"""All optimal routes of a level, held as the distance to the goal: they are the moves that use it up exactly."""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from random import Random
from typing import Generic, NamedTuple, TypeVar

from vrbench.errors import InputError

State = TypeVar("State", bound=Hashable)


class TooLargeError(InputError):
    """A valid level with too many states to solve. Its videos can still be judged."""


class Move(NamedTuple, Generic[State]):
    """`cost` is positive."""

    action: str
    state: State
    cost: float = 1


def reachable(
    start: State, moves: Callable[[State], Iterable[Move[State]]]
) -> Iterator[tuple[State, list[Move[State]]]]:
    """Each state that `start` leads to, once, with its moves."""
    seen, unexplored = {start}, [start]
    while unexplored:
        state = unexplored.pop()
        exits = list(moves(state))
        yield state, exits
        for _, reached, _ in exits:
            if reached not in seen:
                seen.add(reached)
                unexplored.append(reached)


def distances_to_goal(
    start: State, moves: Callable[[State], Iterable[Move[State]]], is_won: Callable[[State], bool]
) -> dict[State, float]:
    """The least cost of winning from each state that `start` leads to and that can win."""
    sources: defaultdict[State, list[tuple[State, float]]] = defaultdict(list)
    order = count()
    queue: list[tuple[float, int, State]] = []
    for state, exits in reachable(start, moves):
        if is_won(state):
            queue.append((0, next(order), state))
        for action, reached, cost in exits:
            if not cost > 0:
                raise InputError(f"the game's move {action!r} costs {cost}; a cost must be positive")
            sources[reached].append((state, cost))
    distances: dict[State, float] = {}
    while queue:
        distance, _, state = heapq.heappop(queue)
        if state not in distances:
            distances[state] = distance
            for source, cost in sources[state]:
                heapq.heappush(queue, (distance + cost, next(order), source))
    return distances


class Distances(dict[State, float]):
    """A Solution's `distance` from a table, which can be pickled as a lambda can't."""

    def __call__(self, state: State) -> float:
        return self.get(state, math.inf)


@dataclass(frozen=True)
class Solution(Generic[State]):
    """`distance(state)` is the least cost of winning from there: 0 on a win, infinite where there is no way."""

    start: State
    moves: Callable[[State], Iterable[Move[State]]]
    distance: Callable[[State], float]

    @property
    def length(self) -> float:
        return self.distance(self.start)

    @property
    def solvable(self) -> bool:
        return math.isfinite(self.length)

    @property
    def quick(self) -> bool:
        """Whether `length` takes little enough search for a video to wait for it. The answer never varies."""
        return True

    def distance_within(self, state: State, most: float) -> float:
        """As `distance`, but one over `most` may be given as infinite."""
        return self.distance(state)

    def best_moves(self, state: State) -> list[Move[State]]:
        """The moves that begin an optimal route from `state`."""
        left = self.distance(state)
        if not 0 < left < math.inf:
            return []
        return [move for move in self.moves(state) if math.isclose(move.cost + self.distance(move.state), left)]

    def route(self, random: Random | None = None) -> list[Move[State]]:
        """The first optimal route in the game's order of moves, or one chosen at random. Empty if there is none."""
        route: list[Move[State]] = []
        while best := self.best_moves(route[-1].state if route else self.start):
            route.append(random.choice(best) if random else best[0])
        return route

    def states(self, random: Random | None = None) -> list[State]:
        """The states along `route`, the start included."""
        return [self.start, *(move.state for move in self.route(random))]

    def optimal_states(self) -> Iterator[State]:
        """Each state on any optimal route, once, and after all that lead to it."""
        order = count()
        seen, queue = {self.start}, [(-self.length, next(order), self.start)]
        while queue and self.solvable:
            state = heapq.heappop(queue)[2]
            yield state
            for move in self.best_moves(state):
                if move.state not in seen:
                    seen.add(move.state)
                    heapq.heappush(queue, (-self.distance(move.state), next(order), move.state))

    def count_routes(self) -> int:
        ways: defaultdict[State, int] = defaultdict(int, {self.start: 1})
        for state in self.optimal_states():
            for move in self.best_moves(state):
                ways[move.state] += ways[state]
        return sum(routes for state, routes in ways.items() if self.distance(state) == 0)
