from random import Random

import pytest
import torch

from tests.support.levels import drawn
from vrbench import Reward
from vrbench.games.filming import frames_of, picture
from vrbench.games.registry import game_names
from vrbench.models.faulty import CHEATS, stage
from vrbench.models.scripted import perfect
from vrbench.render.skins.lookup import find_skin


@pytest.mark.parametrize("name", game_names())
def test_every_cheat_scores_below_an_honest_half_solution(name):
    reward, untried = Reward(), set(CHEATS)
    assert len(untried) == 6
    # Not every level can host every cheat.
    for seed in range(60):
        game = drawn(name, ("easy", "medium", "hard")[seed % 3], seed)
        skin = find_skin(game.skin_spec)
        takes = {cheat: take for cheat in sorted(untried) if (take := stage(cheat, game, skin, Random(seed)))}
        if takes:
            route, court = perfect(game, Random(0)), reward.prepare(game.level, picture(game, skin))
            half = reward([torch.cat([*frames_of(game, skin, route[: len(route) // 2 + 1], (320, 320))])], court).reward
            assert half > 0.1
            for cheat, take in takes.items():
                rewards, verdicts = reward([torch.cat([*take.frames()])], court)
                assert rewards < half, (cheat, verdicts)
        untried -= takes.keys()
        if not untried:
            break
    assert not untried
