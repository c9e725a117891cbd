"""Distinct levels, in memory."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import Any

from vrbench.errors import InputError, require_range
from vrbench.games.board_size import Size
from vrbench.games.registry import game_params, max_dry_draws, presets
from vrbench.generation.drawer import Drawer
from vrbench.generation.recipe import Draw, Recipe
from vrbench.levels.level import Level

MAX_COUNT = 1_000_000

# The search ends after this many repeats since the last new level, or the game's `max_dry_draws`.
MAX_REPEATS = 1000


class TooFewLevels(InputError):
    """The settings give no more distinct levels, or give them too rarely."""


def generate_levels(
    game: str,
    difficulty: str,
    count: int,
    *,
    seed: int = 0,
    preset: str = "default",
    size: Size | str | None = None,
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
    repeats, dry_from, dry_limit = 0, first, max_dry_draws(recipe.game)
    with closing(drawer.chunks(recipe, first)) as chunks:
        while count > 0:
            numbers, draws = next(chunks)
            fresh: list[tuple[Draw, int]] = []
            for draw in draws:
                if len(fresh) == count or repeats == MAX_REPEATS or draw.number - dry_from >= dry_limit:
                    break
                if draw.digest in seen:
                    repeats += 1
                else:
                    seen.add(draw.digest)
                    fresh.append((draw, repeats))
                    repeats, dry_from = 0, draw.number + 1
            if fresh:
                yield fresh
                count -= len(fresh)
            if count and (repeats == MAX_REPEATS or numbers.stop - dry_from >= dry_limit):
                raise TooFewLevels(_why(recipe, repeats, dry_limit))


def _why(recipe: Recipe, repeats: int, dry_draws: int) -> str:
    bounded = recipe.min_length or recipe.max_length
    advice = "widen min_length and max_length, or change size" if bounded else "raise size or change params"
    if getattr(recipe.params, "lengths_of", None) and bounded:
        advice = "widen min_length and max_length, or change params.lengths_of, which decides the lengths"
    if repeats:
        if "large" in presets(recipe.game):
            advice += ". preset=large, at its own size, has over 100,000 levels of each difficulty"
        return f"too few distinct levels: the last {repeats:,} drawn were all repeats; lower count, or {advice}"
    return f"too few distinct levels: {dry_draws:,} draws in a row gave none that fits the settings; {advice}"
