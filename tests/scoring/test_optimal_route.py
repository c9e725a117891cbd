from dataclasses import replace
from random import Random

import numpy as np
import pytest
import torch

from tests.support.boards import save, trapfield
from tests.support.filmed import MAZE, add_level, film
from vrbench.errors import InputError
from vrbench.games import filming
from vrbench.games.registry import game_class, game_names, game_params, play
from vrbench.levels.dataset import find_levels
from vrbench.render.skins import find_skin
from vrbench.scoring.metrics import pad_paths, path_metrics
from vrbench.scoring.optimal_route import OptimalRoutes
from vrbench.scoring.pairing import pair_videos
from vrbench.scoring.scorer import Scorer
from vrbench.scoring.settings import Hardware, ScoreSettings

FIELD = trapfield("P....", "..x..", ".....", "....G")


def results(root, solutions="auto"):
    with Scorer(ScoreSettings("ncc", referee=False, solutions=solutions), Hardware("cpu", workers=1)) as scorer:
        return [scored.result for scored in scorer.score(pair_videos(root / "videos", find_levels(root / "dataset")))]


def path_of(game, states):
    return game.motion(states)[:, 0] / (game.level.width, game.level.height)


def best_pr(path, routes):
    paths, goal = pad_paths([torch.from_numpy(path)]), torch.zeros(1, 4)
    solutions, owner = pad_paths([*map(torch.from_numpy, routes)]), torch.zeros(len(routes), dtype=torch.int64)
    return path_metrics(paths, paths, goal, solutions, owner, threshold=0.05, num_samples=1000).pr.item()


def every_route(game, state):
    moves = game.solution.best_moves(state)
    return [[state, *rest] for move in moves for rest in every_route(game, move.state)] or [[state]]


def test_the_fit_is_as_good_as_the_best_of_all_routes_listed():
    game, random = play(FIELD), Random(0)
    routes, listed = OptimalRoutes(game), [path_of(game, states) for states in every_route(game, game.start)]
    for _ in range(60):
        walk = game.solution.states(random)[: random.randint(1, 8)]
        for _ in range(random.randrange(5)):
            walk.append(random.choice(list(game.moves(walk[-1]))).state)
        path = path_of(game, walk)
        assert best_pr(path, [routes.best_fit(path, 0.05)]) == pytest.approx(best_pr(path, listed), abs=0.01)


def test_billions_of_routes_are_not_listed():
    game = play(trapfield("P" + "." * 19, *["." * 20] * 18, "." * 19 + "G"))
    assert game.solution.count_routes() > 10**10
    states = game.solution.states(Random(1))
    route = OptimalRoutes(game).best_fit(path_of(game, states), 0.05)
    np.testing.assert_allclose(route * game.level.width, [game.centres(state)[0] for state in states])


@pytest.mark.slow
@pytest.mark.parametrize("name", game_names())
def test_a_filmed_solution_is_an_exact_match_with_only_a_state_file(tmp_path, name):
    random, level = Random(3), None
    while level is None:
        level = game_class(name).generate(game_params(name, "easy"), random)
    save(level, tmp_path / "dataset" / name / "plain" / "easy")
    game = play(level)
    centres_xy = game.motion(game.solution.states(random), 97)
    filming.film(tmp_path / "videos" / "easy_0001.mp4", game, find_skin(game.skin_spec), centres_xy, (400, 320))
    (result,) = results(tmp_path)
    assert (result.error, result.best_solution, result.sr, result.pr, result.em) == (None, "solver", 1, 1, 1)


def test_each_setting_chooses_its_ground_truth(tmp_path):
    folder, game = tmp_path / "dataset" / "trapfield" / "plain" / "easy", play(FIELD)
    save(FIELD, folder)
    skin = find_skin(game.skin_spec)
    filming.film(tmp_path / "videos" / "easy_0001.mp4", game, skin, game.motion(every_route(game, game.start)[-1]))
    assert "no solution video" in results(tmp_path, "videos")[0].error
    filming.write_media(game, skin, folder, "easy_0001")
    found = {choice: results(tmp_path, choice)[0] for choice in ("auto", "videos", "solver", "both")}
    assert {choice: (result.best_solution, result.solutions, result.em) for choice, result in found.items()} == {
        "auto": ("easy_0001.mp4", 1, 0),
        "videos": ("easy_0001.mp4", 1, 0),
        "solver": ("solver", 1, 1),
        "both": ("solver", 2, 1),
    }


def test_a_level_with_no_solution_is_an_error_naming_its_file(tmp_path):
    state = save(trapfield("P.x.G", *["..x.."] * 4), tmp_path / "dataset" / "easy")
    film(tmp_path / "videos" / "easy_0001.mp4")
    assert results(tmp_path)[0].error.startswith(f"{state}: the level has no solution")


def test_an_unknown_game_is_scored_against_its_videos(tmp_path):
    _, solution = add_level(tmp_path, replace(MAZE, game="hopscotch"))
    film(tmp_path / "videos" / "easy_0001.mp4")
    assert [results(tmp_path, choice)[0].em for choice in ("auto", "both", "solver")] == [1, 1, 1]
    solution.unlink()
    assert "game_type=hopscotch" in results(tmp_path)[0].error


def test_a_wrong_setting_is_refused():
    with pytest.raises(InputError, match="solutions=best"):
        ScoreSettings(solutions="best")
