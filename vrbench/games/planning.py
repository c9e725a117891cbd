"""A level put as a question in words. The defaults suit any game; `Game.planning` may return a subclass."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from vrbench.games.solution import Move, Solution
from vrbench.levels.level import Level
from vrbench.render.skin import SkinSpec

if TYPE_CHECKING:
    from PIL import Image

MAX_STATES_FOR_WORDS = 10_000


class Rules(Protocol):
    """What a question needs of a `Game`. A game knows its question, so the question can't import the game."""

    skin_spec: ClassVar[SkinSpec]
    level: Level
    start: Any

    @cached_property
    def solution(self) -> Solution[Any]: ...

    def moves(self, state: Any) -> Iterable[Move[Any]]: ...

    def step(self, state: Any, action: str) -> Any: ...

    def is_won(self, state: Any) -> bool: ...

    def centres(self, state: Any) -> NDArray[np.float64]: ...


G = TypeVar("G", bound=Rules)


@dataclass(frozen=True)
class PlanReplay:
    """`actions` is the whole plan. `states` runs from the start to the win, the `illegal` action or the plan's end."""

    actions: Sequence[Any]
    states: list[Any]
    won: bool
    illegal: str | None = None


class Planning(Generic[G]):
    """A plan is a list of `words` under `key`. What is named `published` is as the VR-Bench paper had it."""

    key: ClassVar[str] = "path"
    annotates: ClassVar[bool] = False

    def __init__(self, game: G, published: bool = False) -> None:
        self.game = game
        self.published = published

    @cached_property
    def words(self) -> tuple[str, ...]:
        """Sorted, so that their order gives nothing away."""
        actions: set[str] = set()
        seen, queue = {self.game.start}, [self.game.start]
        for state in queue:
            for action, reached, _ in self.game.moves(state):
                actions.add(action)
                if reached not in seen and len(seen) < MAX_STATES_FOR_WORDS:
                    seen.add(reached)
                    queue.append(reached)
        return tuple(sorted(actions | {move.action for move in self.game.solution.route()}))

    @property
    def example(self) -> tuple[str, ...]:
        """Shows the form of a reply, and solves nothing."""
        return self.words[:6]

    def word_schema(self) -> dict[str, Any]:
        """The JSON schema of one word. It lists no more than `rules` does, so it gives nothing away."""
        return {"type": "string", "enum": list(self.words)}

    def schema(self) -> dict[str, Any]:
        """Of a reply. Strict mode needs an object whose keys are all required, and allows no others."""
        plan = {"type": "array", "items": self.word_schema()}
        return {"type": "object", "properties": {self.key: plan}, "required": [self.key], "additionalProperties": False}

    def rules(self) -> str:
        """The task and the legal moves. It calls things by their keys in the skin's phrases."""
        return (
            "Take the player to the goal by the shortest legal route. "
            f"Each move is one of these words: {', '.join(self.words)}."
        )

    def landmarks(self) -> dict[str, Sequence[float]]:
        """By an asset's kind, the centre of one such thing."""
        player, *boxes = self.game.centres(self.game.start).tolist()
        places = {"player": player, "start": player, "goal": self.game.level.goal.bbox.centre_xy}
        return places | ({"box": boxes[0]} if boxes else {})

    def legend(self, phrases: Mapping[str, str]) -> str:
        """A line for each thing: how it looks, or where to find it if there is no phrase for it."""
        level, places, lines = self.game.level, self.landmarks(), []
        for asset in self.game.skin_spec.assets:
            if asset.phrase is None:
                continue
            if (look := phrases.get(asset.phrase)) is None and asset.kind in places:
                x, y = places[asset.kind]
                look = (
                    f"what is drawn {x / level.width:.0%} of the way across and {y / level.height:.0%} of the way down"
                )
            if look:
                lines.append(f"- {asset.phrase.replace('_', ' ')}: {look}")
        return "\n".join(lines)

    def check(self) -> None:
        """Raises InputError if the level can't be asked or marked."""
        self.published_plan()

    def annotate(self, picture: Image.Image) -> Image.Image:
        """The level's RGB picture with what a plan refers to. Called only where `annotates` is set."""
        return picture

    def walk(self, words: Sequence[Any]) -> PlanReplay:
        """The first win or illegal action ends it."""
        return self._replay(words, self.game.step)

    def _replay(self, actions: Sequence[Any], step: Callable[[Any, str], Any]) -> PlanReplay:
        states = [self.game.start]
        for action in actions:
            if self.game.is_won(states[-1]):
                break
            if (reached := step(states[-1], action)) is None:
                return PlanReplay(actions, states, False, str(action))
            states.append(reached)
        return PlanReplay(actions, states, self.game.is_won(states[-1]))

    def aim(self, state: Any, word: str) -> NDArray[np.float64] | None:
        """Where the player was sent by an illegal word, x then y, if that is anywhere."""
        return None

    def best_plan(self) -> list[str]:
        """One plan that gets full marks."""
        plan = self.published_plan()
        return self._words_of([move.action for move in self.game.solution.route()]) if plan is None else plan

    def random_plan(self, random: Random) -> list[str]:
        """Legal moves drawn evenly, up to twice as many as are needed."""
        state, actions = self.game.start, []
        for _ in range(2 * len(self.game.solution.route())):
            if self.game.is_won(state) or not (moves := list(self.game.moves(state))):
                break
            action, state, _ = random.choice(moves)
            actions.append(action)
        return self._words_of(actions)

    def _words_of(self, actions: list[str]) -> list[str]:
        return actions

    def published_plan(self) -> list[str] | None:
        """The one reference plan, or None where the references are all the optimal routes."""
        return None

    def published_accepts(self, items: Sequence[Any]) -> bool:
        """Whether the published parser lets this list through."""
        return True
