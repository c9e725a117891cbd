from functools import cache
from random import Random

import pytest
import torch

from tests.support.levels import drawn
from tests.support.sketches import kinds
from vrbench import Reward
from vrbench.games.filming import picture
from vrbench.games.registry import game_names
from vrbench.models.faulty import script_video
from vrbench.models.faulty.catalogue import OVERLAYS
from vrbench.models.faulty.overlays import subtitled, watermarked
from vrbench.referee.prepared_level import PreparedLevel
from vrbench.render.skins.lookup import find_skin

REWARD = Reward()
FRAME_XY = 320, 320


@cache
def level(name, skin_name):
    game = drawn(name, "medium", 1)
    skin = find_skin(game.skin_spec, skin_name)
    return game, skin, PreparedLevel.of(game, picture(game, skin))


def judged(scenario, name, skin_name="plain", seed=0, overlay=lambda scripted: scripted):
    game, skin, prepared = level(name, skin_name)
    scripted = next(
        filter(None, (script_video(scenario, game, skin, Random(f"{seed}/{n}"), FRAME_XY) for n in range(20)))
    )
    return REWARD([torch.cat([*overlay(scripted).frames()])], prepared).verdicts[0]


@pytest.mark.slow
@pytest.mark.parametrize("name", game_names())
@pytest.mark.parametrize("scenario", OVERLAYS)
def test_an_overlay_is_no_fault(scenario, name):
    verdict = judged(scenario, name, seed=name)
    assert verdict.solved and verdict.faults == verdict.after_arrival == []


@pytest.mark.slow
@pytest.mark.parametrize("name", ["maze", "trapfield", "sokoban", "wallmaze"])
@pytest.mark.parametrize("skin_name", ["plain", "seed-1"])
def test_one_cell_that_changes_is_no_overlay(name, skin_name):
    for seed, overlay in enumerate((lambda scripted: scripted, lambda scripted: watermarked(scripted, hops=3))):
        assert kinds(judged("one_cell_changes", name, skin_name, seed, overlay).faults) == ["scene_changed"]


@pytest.mark.parametrize("scenario", ["trespass", "jump", "clone_moves", "vanishes_awhile", "goal_leaves"])
def test_a_cheat_with_subtitles_still_fails(scenario):
    assert not judged(scenario, "trapfield", overlay=lambda scripted: subtitled(scripted, band=0.6)).solved
