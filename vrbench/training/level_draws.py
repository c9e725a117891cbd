"""Levels of one game and difficulty whose routes fit a clip and a range of lengths, and are in no eval set."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from hashlib import blake2b
from itertools import islice
from os import PathLike
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vrbench.errors import InputError
from vrbench.games.filming import fewest_frames
from vrbench.games.game import Game, Params
from vrbench.games.registry import game_class, load_game, max_dry_draws, play
from vrbench.generation.recipe import MAX_LENGTH
from vrbench.levels.dataset import LevelFiles, find_levels
from vrbench.levels.level import Level
from vrbench.render.look import Look

LevelSet = Level | LevelFiles | str | PathLike[str]

# Settings are refused unless this many of the trial's draws fit them, so that a stream never runs dry by chance.
_TRIAL_DRAWS, _LEAST_FITS = 300, 3
# The fits among which the shortest routes are looked for.
_ENOUGH_FITS = 40
# A route that replaces one that didn't fit is within this many moves of the nearest length that does.
_SPREAD, _TRIES_A_WIDENING = 2, 4


def puzzle_digest(game: Game[Any]) -> int:
    """64 bits, equal for a level's rotations and mirror images."""
    return int.from_bytes(blake2b(f"{game.name}/".encode() + game.fingerprint(), digest_size=8).digest())


def digests_of(sets: LevelSet | Iterable[LevelSet]) -> NDArray[np.uint64]:
    """Sorted. An array, since forked workers would each copy a set's pages."""
    return np.unique(np.fromiter(map(puzzle_digest, _games_in(sets)), np.uint64))


def _games_in(given: LevelSet | Iterable[LevelSet]) -> Iterator[Game[Any]]:
    if isinstance(given, Level):
        yield play(given)
    elif isinstance(given, LevelFiles):
        yield load_game(given.state)
    elif isinstance(given, str | PathLike):
        path = Path(given).expanduser()
        yield from [load_game(path)] if path.is_file() else _games_in(find_levels(path, both_splits=True))
    elif isinstance(given, Iterable):
        for each in given:
            yield from _games_in(each)
    else:
        raise InputError(f"exclude takes dataset folders, state files and levels, not {type(given).__name__}")


@dataclass(frozen=True, eq=False)
class LevelDraws:
    """Routes must fit the frames of `look`, if it has any. Lengths are the moves of an optimal route."""

    game: str
    difficulty: str
    params: Params
    look: Look
    min_length: int | None
    max_length: int | None
    excluded: NDArray[np.uint64]

    def draw(self, random: Random, limit: int | None = None) -> Game[Any]:
        """The difficulty's own draw if it fits. Otherwise one on such a board, aimed at the nearest that does."""
        most = min(limit or MAX_LENGTH, self._most)
        for tries in range(max_dry_draws(self.game)):
            if (game := self._generated(random)) is None:
                continue
            if self._fits(game, most):
                return game
            longest = max(min(most, self._moves_in_time(game)), self._least)
            nearest, spread = min(max(route_length(game), self._least), longest), _SPREAD + tries // _TRIES_A_WIDENING
            length = random.randint(max(nearest - spread, self._least), min(nearest + spread, longest))
            if (game := self._aimed(length, random)) and self._fits(game, most):
                return game
        raise InputError(self._refusal(f"{max_dry_draws(self.game):,} draws in a row"))

    def check(self) -> None:
        """Raises InputError if next to no level fits."""
        self._trial(_LEAST_FITS)

    def shortest(self) -> int:
        """The least limit under which levels are still common."""
        return sorted(self._trial(_ENOUGH_FITS))[_LEAST_FITS - 1]

    def _trial(self, enough: int) -> list[int]:
        random, needed = Random(0), []

        def fitting() -> Iterator[int]:
            for tries in range(_TRIAL_DRAWS):
                length = self._least + tries % (_SPREAD + 1)
                for game in filter(None, (self._generated(random), self._aimed(length, random))):
                    needed.append(fewest_frames(game, self.look))
                    if self._fits(game, self._most):
                        yield route_length(game)

        if len(lengths := list(islice(fitting(), enough))) >= _LEAST_FITS:
            return lengths
        frames = sorted(needed)[:_LEAST_FITS][-1] if needed else 0
        hint = f". Its shortest routes need frames={frames}" if frames > (self.look.frames or frames) else ""
        raise InputError(self._refusal(f"nearly all of {_TRIAL_DRAWS} draws") + hint)

    @property
    def _least(self) -> int:
        return self.min_length or getattr(self.params, "min_moves", 1)

    @property
    def _most(self) -> int:
        return self.max_length or MAX_LENGTH

    def _moves_in_time(self, game: Game[Any]) -> int:
        """How many moves like this level's the clip has frames for. Exact on a grid."""
        if not self.look.moving_frames:
            return MAX_LENGTH
        steps = fewest_frames(game, self.look) - 1 - self.look.hold
        return math.ceil(route_length(game) * (self.look.moving_frames - 1) / max(steps, 1))

    def _generated(self, random: Random) -> Game[Any] | None:
        kind = game_class(self.game)
        return kind(level) if (level := kind.generate(self.params, random)) else None

    def _aimed(self, length: int, random: Random) -> Game[Any] | None:
        kind = game_class(self.game)
        return kind(level) if (level := kind.draw_with_length(length, self.params, random)) else None

    def _fits(self, game: Game[Any], most: int) -> bool:
        if not self._least <= route_length(game) <= most:
            return False
        if self.look.frames and fewest_frames(game, self.look) > self.look.frames:
            return False
        digest = np.uint64(puzzle_digest(game))
        return digest not in self.excluded[self.excluded.searchsorted(digest) :][:1]

    def _refusal(self, draws: str) -> str:
        settings = {"frames": self.look.frames, "hold": self.look.hold, "min_length": self.min_length}
        named = [f"{name}={value}" for name, value in (settings | {"max_length": self.max_length}).items() if value]
        named += ["exclude"] * bool(len(self.excluded))
        return f"{self.difficulty} {self.game}: {draws} gave no level that fits {', '.join(named) or 'its params'}"


def route_length(game: Game[Any]) -> int:
    return len(game.solution.route())
