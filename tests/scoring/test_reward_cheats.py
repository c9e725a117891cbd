from random import Random

import pytest
import torch

from tests.support.levels import drawn
from vrbench import Reward
from vrbench.games.filming import frames_of, picture
from vrbench.games.registry import game_names
from vrbench.models.faulty import CHEATS, script_video
from vrbench.models.scripted import perfect
from vrbench.render.skins.lookup import find_skin


@pytest.mark.slow
@pytest.mark.parametrize("name", game_names())
def test_every_cheat_scores_below_an_honest_half_solution(name):
    reward, untried = Reward(), set(CHEATS)
    assert len(untried) == 6
    # Not every level can host every cheat.
    for seed in range(60):
        game = drawn(name, ("easy", "medium", "hard")[seed % 3], seed)
        skin = find_skin(game.skin_spec)
        scripted_videos = {
            cheat: scripted for cheat in sorted(untried) if (scripted := script_video(cheat, game, skin, Random(seed)))
        }
        if scripted_videos:
            route, prepared = perfect(game, Random(0)), reward.prepare(game.level, picture(game, skin))
            half = reward(
                [torch.cat([*frames_of(game, skin, route[: len(route) // 2 + 1], (320, 320))])], prepared
            ).reward
            assert half > 0.1
            for cheat, scripted in scripted_videos.items():
                rewards, verdicts = reward([torch.cat([*scripted.frames()])], prepared)
                assert rewards < half, (cheat, verdicts)
        untried -= scripted_videos.keys()
        if not untried:
            break
    assert not untried
