"""Sokoban with several boxes, filmed."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest
from PIL import Image

from benchmarks.boxes import OUT_OF_SIGHT, PLAYS, Puzzle, act, draw_puzzle, film_moves, is_right, trials
from tests.support.levels import typed_sokoban
from vrbench import Reward
from vrbench.games.filming import picture
from vrbench.games.sokoban.game import Sokoban
from vrbench.kernels.watch.batched import BatchedWatch
from vrbench.records.results import Fault
from vrbench.referee.prepared_level import PreparedLevel
from vrbench.render.skins import find_skin
from vrbench.tracking.robust import watcher

BLOCK = (
    "########",
    "#@$   .#",
    "# ***  #",
    "# **   #",
    "#      #",
    "########",
)


@pytest.fixture(autouse=True)
def _short_searches(monkeypatch):
    monkeypatch.setattr("vrbench.games.sokoban.search.QUICK_STEPS", 2000)


def played(rows, actions):
    game = typed_sokoban(*rows)
    route = [game.start]
    for action in actions.split():
        route.append(game.step(route[-1], action))
    return Puzzle(game, route)


def squares():
    """Boxes that fill their cells in one colour, so that nothing shows where one ends."""
    skin = find_skin(Sokoban.skin_spec)
    return replace(skin, images={**skin.images, "box": Image.new("RGBA", (64, 64), "yellow")})


@pytest.mark.parametrize(("boxes", "skin", "seed"), [(4, "plain", 0), (5, "seed-1", 1), (6, None, 7)])
def test_honest_play_is_read_and_each_cheat_is_named(tmp_path, boxes, skin, seed):
    random, through = Random(seed), tmp_path / "clip.mp4" if boxes == 4 else None
    puzzle = draw_puzzle(boxes, 8, random)
    verdicts = dict(trials(puzzle, find_skin(Sokoban.skin_spec, skin) if skin else squares(), 3, random, through))
    assert verdicts.keys() == PLAYS.keys()
    assert not {play: one.reason for play, one in verdicts.items() if not is_right(one, play, puzzle.actions)}


def test_a_box_that_appears_on_a_target_where_another_began_is_an_added_one():
    game, route = played(("#######", "#@*  .#", "# $   #", "#     #", "#######"), "right right right")
    stops = [(*state, (1, 2) if at == 3 else OUT_OF_SIGHT) for at, state in enumerate(route)]
    centres_xy = np.stack([game.centres(stop) for stop in stops + stops[-1:] * 6])
    (verdict,) = Reward()(
        [film_moves(game, squares(), centres_xy)], PreparedLevel.of(game, picture(game, squares()))
    ).verdicts
    assert verdict.faults[0] == Fault("scene_changed", 3)


@pytest.mark.parametrize("batched", [False, True])
def test_a_box_slides_along_a_block_on_its_targets_beside_a_level_with_one(monkeypatch, batched):
    if batched:
        monkeypatch.setattr(watcher, "_form_for", lambda device, _: BatchedWatch(device))
    puzzles = [played(rows, "right " * 4) for rows in (BLOCK, [row.replace("*", " ") for row in BLOCK])]
    clips = [film_moves(one.game, squares(), act(one, "honest", 4, Random(0))) for one in puzzles]
    for verdict in Reward()(
        clips, [PreparedLevel.of(one.game, picture(one.game, squares())) for one in puzzles]
    ).verdicts:
        assert (verdict.solved, verdict.faults, verdict.moves, verdict.unsure) == (True, [], ["right"] * 4, False)
