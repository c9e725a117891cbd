"""The interface of a game. The class makes levels; an instance is one level's rules, solution and picture."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from random import Random
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from vrbench.errors import InputError
from vrbench.games.planning import Planning
from vrbench.games.solution import Distances, Move, Solution, TooLargeError, distances_to_goal
from vrbench.levels.level import Level

if TYPE_CHECKING:
    from vrbench.render.compose import Scene
    from vrbench.render.skin import Skin, SkinSpec

State = TypeVar("State", bound=Hashable)
Points = NDArray[np.float64]

# Two sprites overlap clearly when their centres are this many of their boxes apart.
OVERLAP = 0.7
# The player's boxes a frame: a cell on a grid, and otherwise two widths of a sprite that fills 0.8 of its box.
TOP_SPEED_ON_GRID, TOP_SPEED = 1.0, 1.6


class Params(BaseModel):
    """A generator's settings. Each game adds its own, with their limits."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    def seed_text(self) -> str:
        """Seeds the draws. Leave out a new field while it is unset, so that old seeds keep their levels."""
        return self.model_dump_json()


@dataclass(frozen=True, eq=False)
class Ground:
    """Where the player's centre may be: bool [height, width] in the level's pixels. `fault` names leaving it."""

    walkable: NDArray[np.bool_]
    fault: str


class Game(ABC, Generic[State]):
    """The movers are the player, then `level.boxes`. Positions are centres, x then y, in the level's pixels.

    The constructor raises InputError, naming the field, for a level that is not a valid one of this game.
    Rules and generators don't import torch, so that worker processes start quickly.
    """

    name: ClassVar[str]
    params_type: ClassVar[type[Params]]
    skin_spec: ClassVar[SkinSpec]
    # The `text_map.MEANINGS` that `from_map` takes, and whether its maps have walls between cells: 2n+1 a side.
    map_characters: ClassVar[str] = ""
    map_has_thin_walls: ClassVar[bool] = False
    # For a game whose solution can't be shown by one line on its picture.
    why_no_line: ClassVar[str] = ""

    start: State

    def __init__(self, level: Level) -> None:
        self.level = level

    @classmethod
    @abstractmethod
    def generate(cls, params: Any, random: Random) -> Level | None:
        """One draw, from `random` alone: a solvable level, or None where the draw was rejected."""

    @classmethod
    def draw_with_length(cls, length: int, params: Any, random: Random) -> Level | None:
        """As `generate`, aiming at an optimal route of so many moves. A game that can't aim rejects every draw."""
        return None

    @classmethod
    def from_map(cls, rows: Sequence[str]) -> Level:
        """The level of a text map in our characters, solvable or not. Raises InputError, or MapError with the row."""
        raise InputError(f"a {cls.name} level can't be written as a text map")

    def to_map(self) -> list[str]:
        """The rows that `from_map` makes this level from."""
        raise InputError(f"a {self.name} level can't be written as a text map")

    @abstractmethod
    def fingerprint(self) -> bytes:
        """Equal for levels that are the same puzzle, rotations and mirror images included."""

    @abstractmethod
    def moves(self, state: State) -> Iterable[Move[State]]:
        """The legal moves, in the order that breaks ties between equally good routes."""

    @abstractmethod
    def is_won(self, state: State) -> bool: ...

    def step(self, state: State, action: str) -> State | None:
        """The next state, or None if the action is unknown or illegal."""
        return next((move.state for move in self.moves(state) if move.action == action), None)

    def solve(self) -> Solution[State]:
        """Exact. This one searches every state that can be reached; override it where those are too many.

        An override may raise TooLargeError. The level's videos are then judged without a solution.
        """
        distances = distances_to_goal(self.start, self.moves, self.is_won)
        return Solution(self.start, self.moves, Distances(distances))

    @cached_property
    def solution(self) -> Solution[State]:
        return self.solve()

    @cached_property
    def quick_solution(self) -> Solution[State] | None:
        """For scoring, which does without one that is out of reach or takes a long search."""
        try:
            if self.solution.quick:
                return self.solution
        except TooLargeError:
            return None
        vars(self).pop("solution", None)  # It holds all that was searched.
        return None

    @abstractmethod
    def centres(self, state: State) -> Points:
        """[movers, 2]."""

    def trace(self, state: State, next_state: State) -> Points:
        """The way of one move as a polyline [points, movers, 2], both ends included."""
        return np.array([self.centres(state), self.centres(next_state)])

    def route_xy(self) -> Points:
        """The player's way on an optimal route: [points, 2]."""
        moves = pairwise(self.solution.states())
        return np.concatenate([self.centres(self.start)[:1], *(self.trace(*move)[1:, 0] for move in moves)])

    @property
    def top_speed(self) -> float:
        """What the referee allows in any video, in widths of the player's box a frame."""
        return TOP_SPEED if self.level.grid is None else TOP_SPEED_ON_GRID

    @abstractmethod
    def motion(self, states: Sequence[State], frames: int | None = None) -> Points:
        """The movers in each frame of a video of this route: [frames, movers, 2].

        With `frames=None` the length and timing are those of the published videos at 24 frames/s.
        """

    @abstractmethod
    def ground(self) -> Ground: ...

    @property
    def thin_walls(self) -> NDArray[np.bool_] | None:
        """Where walls stand between the cells of a grid: [2 rows + 1, 2 cols + 1], cells at odd rows and columns."""
        return None

    def goal_zone(self) -> NDArray[np.bool_]:
        """bool [height, width]: where the player's centre, or else every box's, has arrived. Here, on overlap."""
        level = self.level
        (x, y), reach = level.goal.bbox.centre_xy, OVERLAP * (level.player.bbox.width + level.goal.bbox.width) / 2
        return (np.arange(level.width) + 0.5 - x) ** 2 <= reach**2 - (np.arange(level.height)[:, None] + 0.5 - y) ** 2

    def planning(self, published: bool = False) -> Planning[Any]:
        """How the level is put to a vision-language model and its plan is read, by our rules or the published ones."""
        return Planning(self, published)

    @abstractmethod
    def draw(self, skin: Skin, size_xy: tuple[int, int] | None = None) -> Scene:
        """The still background and one sprite for each mover, at the level's own size or stretched to `size_xy`."""

    @classmethod
    @abstractmethod
    def describe(cls, phrases: Mapping[str, str]) -> str:
        """The prompt that asks a video model for a solution, in the words of a skin."""
