from functools import cache
from itertools import count
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist

from vrbench.games.pathfinder.labels import label_radius
from vrbench.games.planning import Planning
from vrbench.games.registry import game_class, game_names, game_params
from vrbench.questions.puzzles.metrics import measure

seeds = st.integers(0, 7)


@cache
def drawn(name, seed, difficulty="easy", preset="default"):
    kind, params = game_class(name), game_params(name, difficulty, preset=preset)
    return kind(next(filter(None, (kind.generate(params, Random(f"{seed}/{draw}")) for draw in count()))))


def marks(planning, plan):
    return measure(planning, planning.walk(plan))


def optimal_routes(solution, state):
    moves = solution.best_moves(state)
    return [[move.action, *rest] for move in moves for rest in optimal_routes(solution, move.state)] or [[]]


@pytest.mark.parametrize("published", [False, True])
@pytest.mark.parametrize("name", game_names())
def test_the_best_plan_gets_full_marks(name, published):
    for seed in range(4):
        planning = drawn(name, seed, "medium", "published").planning(published)
        assert marks(planning, planning.best_plan()) == (1, 1, 1, 0)


@given(st.sampled_from(["maze", "trapfield", "sokoban", "maze3d", "wallmaze"]), seeds, st.data())
def test_metrics_equal_those_against_a_list_of_every_optimal_route(name, seed, data):
    game = drawn(name, seed)
    planning, routes = game.planning(), optimal_routes(game.solution, game.start)
    plan = data.draw(st.sampled_from(routes))[: data.draw(st.integers(0, 20))]
    plan += data.draw(st.lists(st.sampled_from([*planning.words, "jump"]), max_size=4))
    sr, pr, mr, step = marks(planning, plan)
    assert pr == max(
        size / len(route)
        for route in routes
        for size in range(30)
        if plan[:size] == route[:size] and size <= len(route)
    )
    assert mr == (plan in routes) <= sr
    assert step == (pytest.approx(len(plan) / len(routes[0]) - 1) if sr else None)


@pytest.mark.parametrize("name", game_names())
def test_the_defaults_suit_any_game(name):
    planning = Planning(drawn(name, 0))
    assert set(planning.best_plan()) <= set(planning.words)
    assert marks(planning, planning.best_plan()) == (1, 1, 1, 0)
    assert "of the way across" in planning.legend({})


@pytest.mark.parametrize("seed", range(4))
def test_labels_hide_nothing(seed):
    game = drawn("pathfinder", seed, "hard", "published")
    centres, radius = game.planning().label_centres_xy, label_radius(game.road_width)
    assert pdist(centres).min() > 2 * radius
    assert cdist(centres, game.nodes_xy[[game.start, game.goal]]).min() > radius + game.road_width / 2


def test_junctions_too_close_to_tell_apart_may_be_left_out_but_others_may_not():
    forgiven = refused = 0
    for seed in range(8):
        game = drawn("pathfinder", seed, "hard", "published")
        planning, route = game.planning(), game.solution.route()
        plan = planning.best_plan()
        assert marks(planning, ["start", *plan, "goal"]) == (1, 1, 1, 0)
        for index in range(len(plan)):
            shorter = plan[:index] + plan[index + 1 :]
            if min(route[index].cost, route[index + 1].cost) < game.road_width:
                forgiven += 1
                assert marks(planning, shorter) == (1, 1, 1, 0)
            else:
                refused += not planning.walk(shorter).won
    assert forgiven and refused


@given(seeds, st.integers(0, 99))
def test_any_legal_pathfinder_route_wins_unless_published(seed, walk_seed):
    game = drawn("pathfinder", seed, preset="published")
    plan = game.planning().best_plan()
    random = Random(walk_seed)
    index = random.randrange(len(plan))
    aside = random.choice(game.moves(game.solution.states()[index + 1])).action
    detour = [*plan[: index + 1], aside, *plan[index:]]
    sr, _, _, step = marks(game.planning(), detour)
    assert sr == 1 and step > -1e-9
    paper = game.planning(True)
    stored = paper.best_plan()
    assert marks(paper, [*stored, "nonsense"])[:3] == (1, 1, 0)
    assert marks(paper, [stored[0], "nonsense", *stored[1:]]).sr == (len(stored) == 1)


def test_the_published_sokoban_plan_has_the_fewest_pushes():
    def pushes(planning, plan):
        return np.diff(np.array(planning.walk(plan).states)[:, 1], axis=0).any(axis=1).sum()

    for seed in range(8):
        game = drawn("sokoban", seed, "medium")
        paper, ours = game.planning(True), game.planning()
        assert pushes(paper, paper.best_plan()) <= pushes(ours, ours.best_plan())
        assert len(paper.best_plan()) >= len(ours.best_plan())


@pytest.mark.parametrize("name", game_names())
def test_the_random_player_makes_only_legal_moves(name):
    for planning in (drawn(name, level).planning() for level in range(8)):
        assert [seed for seed in range(20) if planning.walk(planning.random_plan(Random(seed))).illegal] == []
