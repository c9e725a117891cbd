from random import Random

import pytest
from scipy.stats import ks_2samp

from benchmarks.variety import least_levels
from tests.support.levels import drawn
from vrbench.errors import InputError
from vrbench.games.registry import game_class, game_params, play
from vrbench.generation.levels import TooFewLevels, generate_levels
from vrbench.generation.recipe import Recipe


def lengths(game, params, count):
    random, found = Random(0), []
    while len(found) < count:
        if level := game_class(game).generate(params, random):
            found.append(len(play(level).solution.route()))
    return found


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "difficulty", "size"),
    [
        *((game, "easy", None) for game in ("maze", "trapfield", "sokoban", "maze3d", "wallmaze")),
        ("wallmaze", "medium", "9x5"),
        ("maze", "medium", None),
        ("sokoban", "medium", None),
        ("maze", "hard", "19x11"),
        ("trapfield", "medium", "12x7"),
    ],
)
def test_routes_are_as_long_as_in_the_default_preset(game, difficulty, size):
    large = lengths(game, game_params(game, difficulty, preset="large", size=size), 300)
    assert ks_2samp(large, lengths(game, game_params(game, difficulty), 300), method="asymp").pvalue > 0.01


@pytest.mark.slow
@pytest.mark.parametrize("game", ["maze", "trapfield", "sokoban", "maze3d", "wallmaze"])
def test_easy_levels_repeat_as_rarely_as_100_000_would(game):
    draws = Recipe(game, game_params(game, "easy", preset="large")).draw(range(12_000 if game == "sokoban" else 3000))
    distinct = len({draw.digest for draw in draws})
    assert least_levels(distinct, len(draws) - distinct) > 100_000


def test_the_bound_is_below_a_known_number_of_levels():
    for seed in range(10):
        distinct = len(set(Random(seed).choices(range(50_000), k=2000)))
        assert 25_000 < least_levels(distinct, 2000 - distinct) < 50_000


@pytest.mark.parametrize(
    ("game", "settings"),
    [("maze", {}), ("trapfield", {}), ("trapfield", {"l_route": True}), ("sokoban", {}), ("sokoban", {"num_boxes": 2})],
)
def test_a_level_placed_for_a_length_has_it(game, settings):
    params, kind = game_params(game, "easy", preset="large", overrides=settings), game_class(game)
    placed = [(length, kind.draw_with_length(length, params, Random(seed))) for length in (6, 7) for seed in range(40)]
    found = [(length, play(level).solution.length) for length, level in placed if level]
    assert len(found) > 5 and all(wanted == length for wanted, length in found)


def test_no_l_shaped_route_solves_a_trapfield():
    for seed in range(50):
        game = drawn("trapfield", "easy", seed, preset="large")
        (top, bottom), (left, right) = (sorted(pair) for pair in zip(game.start, game.goal, strict=True))
        for row, col in (game.start[0], game.goal[1]), (game.goal[0], game.start[1]):
            assert 1 in (*game.grid[row, left : right + 1], *game.grid[top : bottom + 1, col])


def test_no_maze_is_one_straight_corridor():
    for level in generate_levels("maze", "easy", 100, preset="large"):
        assert len({move.action for move in play(level).solution.route()}) > 1


def test_running_out_of_levels_points_to_the_preset():
    with pytest.raises(TooFewLevels, match="preset=large"):
        list(generate_levels("maze", "easy", 1000))


@pytest.mark.parametrize("game", ["maze", "trapfield", "sokoban"])
def test_lengths_of_has_the_limits_of_a_size(game):
    with pytest.raises(InputError, match=r"lengths_of.*5"):
        game_params(game, "easy", overrides={"lengths_of": 3})
