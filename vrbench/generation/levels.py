"""Distinct levels, in memory."""

import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import Any

from vrbench.errors import InputError, require_range
from vrbench.games.registry import game_params
from vrbench.generation.drawer import Drawer
from vrbench.generation.recipe import Draw, Recipe
from vrbench.levels.level import Level

MAX_COUNT = 1_000_000

# The search ends when, since the last new level, there have been this many repeats, or this many draws,
MAX_REPEATS = 1000
MAX_DRY_DRAWS = 20_000
# or, where a draw is slow, both this many draws and this many seconds.
_SLOW_DRY_DRAWS = 300
_SLOW_DRY_SECONDS = 15


class TooFewLevels(InputError):
    """The settings give no more distinct levels, or give them too rarely."""


def generate_levels(
    game: str,
    difficulty: str,
    count: int,
    *,
    seed: int = 0,
    preset: str = "default",
    size: int | None = None,
    params: Mapping[str, Any] | None = None,
    min_length: int | None = None,
    max_length: int | None = None,
    workers: int = 1,
) -> Iterator[Level]:
    """The levels that `job=generate` writes into an empty folder. Raises TooFewLevels after the last one it found."""
    require_range("count", count, 1, MAX_COUNT)
    chosen = game_params(game, difficulty, preset=preset, size=size, overrides=params or {})
    with Drawer(workers) as drawer:
        for draws in distinct_draws(drawer, Recipe(game, chosen, seed, min_length, max_length), count, set()):
            yield from (draw.level for draw, _ in draws)


def distinct_draws(
    drawer: Drawer, recipe: Recipe, count: int, seen: set[str], first: int = 0
) -> Iterator[list[tuple[Draw, int]]]:
    """`count` draws whose digests are not in `seen`, which gains them. Each comes with the repeats just before it."""
    repeats, dry_from, dry_since = 0, first, time.monotonic()
    with closing(drawer.chunks(recipe, first)) as chunks:
        while count > 0:
            numbers, draws = next(chunks)
            fresh: list[tuple[Draw, int]] = []
            for draw in draws:
                if len(fresh) == count or repeats == MAX_REPEATS or draw.number - dry_from >= MAX_DRY_DRAWS:
                    break
                if draw.digest in seen:
                    repeats += 1
                else:
                    seen.add(draw.digest)
                    fresh.append((draw, repeats))
                    repeats, dry_from = 0, draw.number + 1
            if fresh:
                yield fresh
                count, dry_since = count - len(fresh), time.monotonic()
            dry = numbers.stop - dry_from
            slow = dry >= _SLOW_DRY_DRAWS and time.monotonic() - dry_since > _SLOW_DRY_SECONDS
            if count and (repeats == MAX_REPEATS or dry >= MAX_DRY_DRAWS or slow):
                raise TooFewLevels(_why(recipe, repeats, min(dry, MAX_DRY_DRAWS)))


def _why(recipe: Recipe, repeats: int, dry_draws: int) -> str:
    bounded = recipe.min_length or recipe.max_length
    advice = "widen min_length and max_length, or change size" if bounded else "raise size or change params"
    if repeats:
        return f"too few distinct levels: the last {repeats:,} drawn were all repeats; lower count, or {advice}"
    return f"too few distinct levels: {dry_draws:,} draws in a row gave none that fits the settings; {advice}"
