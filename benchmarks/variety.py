"""How many distinct levels a preset has, what a level costs, and how near its route lengths are to the default's.

python -m benchmarks.variety [--games maze,sokoban] [--difficulties easy] [--preset large] [--count 100000]
"""

import argparse
import time
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from scipy.stats import chi2

from benchmarks.common import describe_machine
from vrbench.games.registry import difficulties, game_names, game_params, play
from vrbench.generation.drawer import Drawer
from vrbench.generation.levels import distinct_draws
from vrbench.generation.recipe import Recipe
from vrbench.levels.level import Level

CONFIDENCE = 0.99


def least_levels(distinct: int, repeats: int) -> float:
    """A lower confidence bound on how many levels there are.

    N levels repeat least when all are equally likely. The repeats before `distinct` of them are found are then about
    Poisson, with a mean of at least distinct * (distinct - 1) / 2N. Unequal chances only make the bound lower.
    """
    most_mean = float(chi2.ppf(CONFIDENCE, 2 * repeats + 2)) / 2
    return max(distinct, distinct * (distinct - 1) / 2 / most_mean)


def levels_of(recipe: Recipe) -> Iterator[Level]:
    """With their repeats."""
    return (draw.level for _, draws in Drawer().chunks(recipe) for draw in draws)


def route_lengths(recipe: Recipe, count: int) -> Counter[int]:
    return Counter(len(play(level).solution.route()) for level in islice(levels_of(recipe), count))


def largest_gap(lengths: Counter[int], others: Counter[int]) -> float:
    """Between the shares of routes up to any length: the Kolmogorov-Smirnov distance."""

    def share(counts: Counter[int], most: int) -> float:
        return sum(count for length, count in counts.items() if length <= most) / counts.total()

    return max(abs(share(lengths, most) - share(others, most)) for most in lengths | others)


def measure(game: str, difficulty: str, options: argparse.Namespace) -> list[str]:
    recipe = Recipe(game, game_params(game, difficulty, preset=options.preset))
    next(levels_of(recipe))  # Imports are not timed.
    started = time.process_time()
    repeats = sum(each for fresh in distinct_draws(Drawer(), recipe, options.count, set()) for _, each in fresh)
    milliseconds = 1000 * (time.process_time() - started) / options.count
    cells = [
        f"{options.count:,}",
        f"{repeats:,}",
        f"{least_levels(options.count, repeats):,.0f}",
        f"{milliseconds:.2f}",
    ]
    ours, default = (
        route_lengths(each, options.routes) for each in (recipe, Recipe(game, game_params(game, difficulty), 1))
    )
    means = (f"{sum(counts.elements()) / counts.total():.1f}" for counts in (ours, default))
    return [game, difficulty, *cells, " / ".join(means), f"{largest_gap(ours, default):.3f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", default=",".join(game_names()))
    parser.add_argument("--difficulties", help="all of them, unless given")
    parser.add_argument("--preset", default="large")
    parser.add_argument("--count", type=int, default=2000, help="distinct levels to draw")
    parser.add_argument("--routes", type=int, default=500, help="levels whose lengths are compared")
    options = parser.parse_args()
    print(f"{describe_machine()}; one process.\n")
    columns = ["Game", "Difficulty", "Distinct levels drawn", "Repeats", f"At least ({CONFIDENCE:.0%})"]
    columns += ["CPU ms a level", "Mean moves / default's", "KS distance"]
    print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
    for game in options.games.split(","):
        for difficulty in options.difficulties.split(",") if options.difficulties else difficulties(game):
            print("|", " | ".join(measure(game, difficulty, options)), "|", flush=True)


if __name__ == "__main__":
    main()
