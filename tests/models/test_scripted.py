from itertools import pairwise
from random import Random

import numpy as np
import pytest

from tests.support.datasets import touch
from vrbench.errors import InputError
from vrbench.games.registry import game_names, play
from vrbench.generation.levels import generate_levels
from vrbench.jobs.config import Config
from vrbench.jobs.generate import batches_of
from vrbench.levels.dataset import find_levels
from vrbench.models.demo import make_demo
from vrbench.models.scripted import MAX_CLIP_FRAMES, PLAYERS, wandering_route
from vrbench.scoring.pairing import pair_videos


@pytest.mark.slow
@pytest.mark.parametrize("difficulty", ["easy", "hard"])
@pytest.mark.parametrize("name", game_names())
def test_players_do_what_their_names_say(name, difficulty):
    for seed, game in enumerate(map(play, generate_levels(name, difficulty, 5))):
        route, best = wandering_route(game, Random(seed)), game.solution.states()
        assert route[0] == game.start and len(route) > len(best)
        assert [state for state in route if game.is_won(state)] == [route[-1]]
        assert all(after in [move.state for move in game.moves(before)] for before, after in pairwise(route))
        walkable = game.ground().walkable
        for player, perform in PLAYERS.items():
            centres_xy = perform(game, Random(seed))
            assert len(centres_xy) <= MAX_CLIP_FRAMES
            np.testing.assert_allclose(centres_xy[[0, -1]], [game.centres(best[0]), game.centres(best[-1])], atol=1.5)
            x, y = centres_xy[:, 0].astype(int).T
            assert walkable[y, x].all() == (player != "scripted-wall-crossing")


def demo(out, **settings):
    return make_demo(out, batches_of(Config(game="maze", difficulty="easy", **settings)), workers=2)


def test_the_demo_replaces_an_earlier_one_with_videos_that_pair(tmp_path):
    demo(tmp_path, count=2, seed=1)
    dataset, videos = demo(tmp_path, count=1)
    (files,) = find_levels(dataset)
    assert files.image and files.solutions
    assert [(p.model, p.level) for p in pair_videos(videos, [files])] == [(name, files) for name in sorted(PLAYERS)]


def test_the_demo_keeps_files_that_it_did_not_write(tmp_path):
    theirs = "dataset/maze/plain/easy/states/easy_0001.json"
    with pytest.raises(InputError, match="would overwrite"):
        demo(touch(tmp_path, theirs), count=1)
    assert (tmp_path / theirs).read_bytes() == b""
