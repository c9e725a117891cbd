from itertools import pairwise
from random import Random

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from tests.support.datasets import touch
from vrbench.errors import InputError
from vrbench.games import maze
from vrbench.levels.dataset import find_levels
from vrbench.levels.state_file import read_level
from vrbench.models.demo import make_demo
from vrbench.models.scripted import PLAYERS
from vrbench.render.plain import PLAYER_RGB
from vrbench.scoring.pairing import pair_videos


@pytest.mark.parametrize("size", [5, 7, 15])
@pytest.mark.parametrize("player", PLAYERS)
def test_players_do_what_their_names_say(player, size):
    for seed in range(300):
        level = maze.generate(size, seed)
        floor, solution = maze.open_cells(level), maze.solve(level)
        route = PLAYERS[player](floor, solution, Random(seed))
        assert (route[0], route[-1]) == (solution[0], solution[-1])
        assert all(after in maze.neighbours(before) for before, after in pairwise(route))
        assert floor.issuperset(route) == (player != "scripted-wall-crossing")
        assert (route == solution) == (player == "scripted-perfect")


def frames_of(video):
    with av.open(video) as container:
        return list(container.decode(video=0))


def shows_player_on(frame, entity):
    x, y = entity.pixel_xy
    return np.abs(frame[y, x].astype(int) - PLAYER_RGB).max() < 30


def test_the_demo_replaces_an_earlier_one_with_videos_that_pair_and_reach_the_goal(tmp_path):
    make_demo(tmp_path, count=2, seed=1, workers=2)
    dataset, videos = make_demo(tmp_path, count=1, seed=0, workers=2)
    (files,) = find_levels(dataset)
    level = read_level(files.state)
    assert shows_player_on(np.asarray(Image.open(files.image)), level.player)
    assert len(frames_of(files.solutions[0])) == 12 * (len(maze.solve(level)) - 1) + 1
    pairings = pair_videos(videos, [files])
    assert [(p.model, p.level) for p in pairings] == [(player, files) for player in sorted(PLAYERS)]
    for frames in (frames_of(pairing.video) for pairing in pairings):
        assert len(frames) <= 193
        first, last = (frames[index].to_ndarray(format="rgb24") for index in (0, -1))
        assert shows_player_on(first, level.player)
        assert shows_player_on(last, level.goal)
        (x, y, width, height), goal = level.player.bbox, level.goal.bbox
        scores = cv2.matchTemplate(last, first[y : y + height, x : x + width], cv2.TM_CCOEFF_NORMED)
        assert scores[goal.y, goal.x] > 0.6, "the NCC tracker would lose the player on the goal"


def test_the_demo_keeps_files_that_it_did_not_write(tmp_path):
    theirs = "dataset/maze/plain/hard/states/hard_0001.json"
    with pytest.raises(InputError, match="would overwrite"):
        make_demo(touch(tmp_path, theirs), count=1, seed=0, workers=1)
    assert (tmp_path / theirs).read_bytes() == b""
