"""What decides a sequence of levels. Draw n depends on the recipe and n alone."""

from dataclasses import dataclass
from hashlib import md5
from random import Random
from typing import Any, NamedTuple

from vrbench.errors import InputError, require_range
from vrbench.games.game import Game, Params
from vrbench.games.registry import game_class
from vrbench.levels.level import Level

MAX_LENGTH = 100_000


class Draw(NamedTuple):
    """`digest` is equal for the same puzzle, rotations and mirror images included."""

    number: int
    digest: str
    level: Level


@dataclass(frozen=True)
class Recipe:
    """Lengths are the moves of the optimal solution. `held_out` chooses a second sequence, for the eval split."""

    game: str
    params: Params
    seed: int = 0
    min_length: int | None = None
    max_length: int | None = None
    held_out: bool = False

    def __post_init__(self) -> None:
        for setting, length in (("min_length", self.min_length), ("max_length", self.max_length)):
            if length is not None:
                require_range(setting, length, 1, MAX_LENGTH)
        if self.min_length and self.max_length and self.min_length > self.max_length:
            raise InputError(f"min_length={self.min_length} is more than max_length={self.max_length}")

    def draw(self, numbers: range) -> list[Draw]:
        """Those of the draws that gave a level of a wanted length."""
        kind = game_class(self.game)
        sequence = f"{self.seed}/{kind.name}/{self.params.seed_text()}/{self.held_out}"
        draws = []
        for number in numbers:
            level = kind.generate(self.params, Random(f"{sequence}/{number}"))
            if level is not None and self._wants(game := kind(level)):
                draws.append(Draw(number, md5(game.fingerprint(), usedforsecurity=False).hexdigest(), level))
        return draws

    def _wants(self, game: Game[Any]) -> bool:
        if self.min_length is None and self.max_length is None:
            return True
        return (self.min_length or 0) <= len(game.solution.route()) <= (self.max_length or MAX_LENGTH)
