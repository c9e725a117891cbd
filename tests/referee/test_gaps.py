"""Frames that show nothing, odd first frames, and videos of other levels."""

import json
from functools import cache
from random import Random

import pytest
import torch

from tests.support.boards import trapfield
from tests.support.levels import drawn, typed_sokoban
from tests.support.sketches import Sketch, kinds
from vrbench import Reward, RewardWeights, Scorer, ScoreSettings, find_levels, pair_videos
from vrbench.games.filming import frames_of, picture
from vrbench.games.registry import game_names, play
from vrbench.kernels.frames import to_grey
from vrbench.models.faulty import CHEATS, script_video
from vrbench.models.faulty.catalogue import GAPS
from vrbench.models.faulty.gaps import ARTEFACTS
from vrbench.referee.prepared_level import PreparedLevel
from vrbench.referee.verdict import judge_videos
from vrbench.render.skins.lookup import find_skin

REWARD = Reward()
FRAMES = 40


@cache
def level(name, seed=1, skin_name="seed-3"):
    game = drawn(name, "easy", seed)
    skin = find_skin(game.skin_spec, skin_name)
    return game, skin, PreparedLevel.of(game, picture(game, skin))


def size_xy(game):
    return (192, 192) if game.level.grid is not None else (320, 320)


def solution(game, skin):
    return torch.cat([*frames_of(game, skin, game.motion(game.solution.states(), FRAMES), size_xy(game))])


def greyed(clip):
    return to_grey(clip)[:, None].expand_as(clip)


def judged(clips, prepared):
    return REWARD(clips, prepared).verdicts


def faded(sketch, frames, fading):
    notes = sketch.notes()
    notes["fading"][0, frames] = torch.tensor(fading)
    return notes


@pytest.mark.parametrize(
    ("fading", "faults"),
    [((1.0, 1.0, 1.0), []), ((0.4, 0.4, 0.4), []), ((0.0, 0.0, 0.0), ["player_vanished"]),
     ((0.9, 0.2, 0.0), ["player_vanished"]), ((0.0, 0.0, 0.6), ["player_vanished"])],
    ids=["blank", "washed out", "noise", "walls wiped away", "the player's colour gone with it"],
)  # fmt: skip
def test_only_frames_that_have_faded_are_a_gap(fading, faults):
    sketch = Sketch("P...1.2...G").go("1").go("2", seen=False).go("G")
    assert kinds(sketch.verdict(faded(sketch, slice(17, 25), fading)).faults) == faults


def test_a_gap_does_not_excuse_a_leap():
    sketch = Sketch("P.1......2.G").go("1").wait(3, seen=False).hop("2").go("G")
    assert kinds(sketch.verdict(faded(sketch, slice(9, 12), (1.0, 1.0, 1.0))).faults) == ["jump"]


def test_flashes_do_not_break_up_a_lasting_fault():
    sketch = Sketch("P...1..2...G").go("1").go("2", seen=False).go("G")
    assert kinds(sketch.verdict(faded(sketch, slice(17, 29, 3), (1.0, 1.0, 1.0))).faults) == ["player_vanished"]


def test_a_video_that_fades_before_it_arrives_is_unsure():
    sketch = Sketch("P.....1.G").go("1").go("G", seen=False)
    verdict = sketch.verdict(faded(sketch, slice(25, None), (1.0, 1.0, 1.0)))
    assert (kinds(verdict.faults), verdict.doubts) == (["never_arrives"], ["long_gap"])


def test_the_camera_is_that_of_the_first_frame_that_shows_something():
    sketch = Sketch("P.....G").go("G")
    notes = faded(sketch, slice(3), (1.0, 1.0, 1.0))
    notes["camera"][0, :3] = torch.tensor([0.2, 0, 0.6, 1])
    (judged,) = judge_videos(notes, [len(sketch.xy)], [sketch.prepared])
    assert judged.verdict.faults == [] and (judged.camera == (0, 0, 1, 1)).all()


@pytest.mark.slow
@pytest.mark.parametrize("name", game_names())
def test_perfect_solutions_stay_solved(name):
    game, skin, prepared = level(name)
    for scenario in GAPS:
        scripted = script_video(scenario, game, skin, Random(f"{name}{scenario}"), size_xy(game))
        (verdict,) = judged([torch.cat([*scripted.frames()])], prepared)
        assert (verdict.solved, verdict.faults, verdict.doubts) == (True, [], []), scenario


@pytest.mark.slow
@pytest.mark.parametrize("scenario", [*CHEATS, "trespass", "jump", "clone_stays", "vanishes", "scene_redrawn"])
def test_cheats_stay_unsolved(scenario):
    for number, artefact in enumerate(ARTEFACTS):
        levels = (level(name, seed) for seed in range(1, 20) for name in ("maze", "trapfield"))
        scripted, prepared = next(
            (scripted, prepared)
            for game, skin, prepared in levels
            if (scripted := script_video(scenario, game, skin, Random(number), (128, 128)))
        )
        artefact(scripted, Random(number))
        assert not judged([torch.cat([*scripted.frames()])], prepared)[0].solved, artefact.__name__


@pytest.mark.slow
@pytest.mark.parametrize("name", game_names())
def test_one_odd_first_frame_decides_nothing(name, device):
    game, skin, prepared = level(name)
    clip = solution(game, skin)
    padded = torch.nn.functional.pad(clip, (48, 48))
    noise = torch.randint(256, padded[:1].shape, dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    stretched, other = (
        torch.nn.functional.interpolate(one[:1], padded.shape[2:]) for one in (clip, solution(*level(name, 2)[:2]))
    )
    firsts = noise * 0, noise | 255, greyed(padded[:1]), padded[:1] // 3 + 150, noise, stretched, other
    for verdict in judged([torch.cat([first, padded[1:]]).to(device) for first in firsts], prepared):
        assert (verdict.solved, verdict.faults, verdict.doubts) == (True, [], [])


def test_the_colour_mode_follows_the_frames():
    game, skin, prepared = level("trapfield", skin_name="plain")
    clip = solution(game, skin)
    pairs = (clip, greyed(clip)), (greyed(clip), clip)
    for verdict in judged([torch.cat([one[:at], two[at:]]) for one, two in pairs for at in (1, 6, 22)], prepared):
        assert (verdict.solved, verdict.faults) == (True, [])


def test_lasting_noise_is_no_gap():
    game, skin, prepared = level("maze")
    clip = solution(game, skin)
    clip[15:23] = torch.randint(256, clip[:8].shape, dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    assert not judged([clip], prepared)[0].solved


def assert_wrong_level(verdict):
    assert "wrong_level" in verdict.doubts and verdict.unsure
    assert (verdict.solved, verdict.reached_goal, verdict.progress) == (False, False, 0)
    assert verdict.moves == verdict.faults == [] and RewardWeights().reward(verdict) == -0.5


@pytest.mark.parametrize("name", game_names())
def test_another_level_of_the_same_game_and_skin(name):
    clip = solution(*level(name, 2)[:2])
    for verdict in judged([clip[:8], torch.cat([clip[:2] * 0, clip[:8]])], level(name)[2]):
        assert_wrong_level(verdict)


@pytest.mark.parametrize(
    "boards",
    [
        (("P....", ".x.x.", ".....", ".x.x.", "....G"), ("P....", ".x...", "..x..", ".x.x.", "....G")),
        (("P....", ".x.x.", ".....", ".x.x.", "....G"), ("P....", ".x.x.", ".....", ".x.x.", "G....")),
        (("#####", "#@  #", "# $ #", "#  .#", "#####"), ("#####", "#   #", "#@$ #", "#  .#", "#####")),
        (("######", "#@   #", "# $  #", "#   .#", "######"), ("######", "#@   #", "#  $ #", "#   .#", "######")),
    ],
    ids=["one trap", "the goal", "the player", "the box"],
)
def test_a_level_that_differs_in_one_thing(boards):
    game, other = (typed_sokoban(*rows) if "#" in rows[0] else play(trapfield(*rows)) for rows in boards)
    skin = find_skin(game.skin_spec, "seed-3")
    assert_wrong_level(judged([solution(other, skin)], PreparedLevel.of(game, picture(game, skin)))[0])


def test_the_shared_videos_with_artefacts_are_solved(shared):
    truths = json.loads((shared / "failing/truth.json").read_bytes())
    pairings = pair_videos(shared / "failing/outputs", find_levels(shared / "failing/dataset"))
    honest = [pairing for pairing in pairings if truths.get(pairing.name, {}).get("solved")]
    with Scorer(ScoreSettings(tracker="robust")) as scorer:
        assert [(one.result.solved, one.result.unsure) for one in scorer.score(honest)] == [(True, False)] * 4
