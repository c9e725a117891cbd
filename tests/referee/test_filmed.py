import json
from dataclasses import asdict
from random import Random

import numpy as np
import pytest
import torch
from PIL import Image

from tests.support.boards import trapfield
from tests.support.levels import drawn, typed_sokoban
from tests.support.sketches import replays_to_a_win
from tests.support.verdicts import assert_alike
from vrbench import Reward, Scorer, ScoreSettings, find_levels, pair_videos
from vrbench.games.filming import frames_of, picture
from vrbench.games.registry import game_names, load_game, play
from vrbench.kernels.frames import to_grey
from vrbench.models.faulty import script_video
from vrbench.models.faulty.catalogue import ODDITIES
from vrbench.models.scripted import perfect
from vrbench.referee.prepared_level import PreparedLevel
from vrbench.referee.words import FAULTS
from vrbench.render.skins.lookup import find_skin

REWARD = Reward()
FAULTY = {
    "through_wall": ("trespass", "maze"),
    "on_trap": ("trespass", "trapfield"),
    "off_path": ("trespass", "pathfinder"),
    "jump": ("jump", "maze"),
    "player_duplicated": ("clone_moves", "trapfield"),
    "player_vanished": ("vanishes", "maze"),
    "box_moved_unpushed": ("box_slides", "sokoban"),
    "wrong_object_moved": ("goal_leaves", "trapfield"),
    "scene_changed": ("scene_redrawn", "maze"),
    "never_arrives": ("stops_short", "maze3d"),
    "no_motion": ("frozen", "sokoban"),
    "camera_moved": ("zoom", "maze"),
    "player_morphed": ("changes_shade", "trapfield"),
}
BOARDS = {
    "two cells": lambda: play(trapfield("PG")),
    "one row": lambda: play(trapfield("P.......G")),
    "tall, along the border": lambda: play(trapfield("P..", *["xx."] * 6, "G..")),
    "45 cells wide": lambda: play(trapfield("P...G" + "x" * 40, *["x." * 22 + "x"] * 40)),
    "two boxes": lambda: typed_sokoban("#######", "#@$ . #", "#     #", "# $ . #", "#######"),
    "a box on a target": lambda: typed_sokoban("#######", "#@$ . #", "#     #", "#  *  #", "#######"),
    "a box that must leave a target": lambda: typed_sokoban("########", "#      #", "#@$ * .#", "#      #", "########"),
    "the player on a target": lambda: typed_sokoban("######", "#    #", "#+ $ #", "#    #", "######"),
    "three boxes": lambda: typed_sokoban("#######", "#@$ . #", "#     #", "# $.  #", "#     #", "# $ . #", "#######"),
}
REAL = (
    "sora-2/maze/1/easy_0001.mp4",
    "sora-2/maze3d/1/easy_0001.mp4",
    "veo-3.1/trapfield/1/easy_0001.mp4",
    "wan-2.5/sokoban/1/easy_0001.mp4",
    "wan-r1/pathfinder/1/easy_0001.mp4",
    "wan-r1/sokoban/1/easy_0001.mp4",
)


def kinds(verdict):
    return sorted(fault.kind for fault in verdict.faults)


def judged(clips, prepared_levels):
    verdicts = REWARD(clips, prepared_levels).verdicts
    json.dumps([asdict(verdict) for verdict in verdicts], allow_nan=False)
    assert all(0 <= verdict.progress <= 1 for verdict in verdicts)
    return verdicts


def greyed(clip):
    return to_grey(clip)[:, None].expand_as(clip)


def filmed(game, side_px=256, skin_name="plain"):
    """A perfect clip (eight frames a move on a grid) and its prepared level."""
    skin = find_skin(game.skin_spec, skin_name)
    level, route = game.level, game.solution.states()
    path = perfect(game, Random(0)) if level.grid is None else game.motion(route, 8 * len(route) - 7)
    size_xy = side_px, max(side_px * level.height // level.width, 16)
    return torch.cat([*frames_of(game, skin, path, size_xy)]), PreparedLevel.of(level, picture(game, skin))


@pytest.fixture(scope="module")
def games():
    return {name: filmed(drawn(name, "easy", 1), side_px=384) for name in game_names()}


def check_scenario(scenario, name):
    for seed in range(40):
        game = drawn(name, "easy", seed)
        skin = find_skin(game.skin_spec)
        if (scripted := script_video(scenario, game, skin, Random(seed))) and scripted.exact:
            (verdict,) = judged([torch.cat([*scripted.frames()])], PreparedLevel.of(game.level, picture(game, skin)))
            assert kinds(verdict) == sorted(scripted.truth["faults"])
            assert (verdict.solved, verdict.reached_goal) == (scripted.truth["solved"], scripted.truth["reaches_goal"])
            return verdict
    raise AssertionError(f"no {name} level hosts {scenario}")


@pytest.mark.slow
@pytest.mark.parametrize("kind", FAULTS)
def test_each_fault_is_named(kind, ice):
    assert kind in kinds(turning_on_ice(ice) if kind == "illegal_move" else check_scenario(*FAULTY[kind]))


def turning_on_ice(rules):
    game = rules(trapfield("P....", ".....", ".xG.."))
    skin = find_skin(game.skin_spec)
    clip = torch.cat([*frames_of(game, skin, game.motion([(0, 0), (0, 2), (2, 2)], 24))])
    return judged([clip], PreparedLevel.of(game, picture(game, skin)))[0]


@pytest.mark.slow
@pytest.mark.parametrize("oddity", ODDITIES)
def test_each_oddity_is_allowed(oddity):
    assert check_scenario(oddity, "trapfield").solved


@pytest.mark.parametrize("board", BOARDS)
def test_unusual_boards(board):
    clip, prepared = filmed(BOARDS[board](), side_px=720 if "45" in board else 256)
    whole, still = judged([clip, clip[:1].expand(8, -1, -1, -1)], prepared)
    assert whole.solved and kinds(whole) == [] and whole.efficiency > 0.9
    assert kinds(still) == ["never_arrives", "no_motion"]


@pytest.mark.parametrize("skin_name", ["dungeon", "garden"])
def test_a_target_that_the_player_steps_off_is_not_the_player(skin_name):
    clip, prepared = filmed(BOARDS["the player on a target"](), skin_name=skin_name)
    (verdict,) = judged([clip], prepared)
    assert verdict.solved and kinds(verdict) == []


@pytest.mark.slow
def test_grey_clips_are_judged_as_their_colour_ones(games, device):
    for clip, prepared in games.values():
        whole, half = clip[::2].to(device), clip[: len(clip) // 2 : 2].to(device)
        verdicts = judged([greyed(whole), whole, greyed(half), half], prepared)
        assert [kinds(verdict) for verdict in verdicts] == [[], [], ["never_arrives"], ["never_arrives"]]


@pytest.mark.parametrize("skin_name", ["desert", "seed-513"])
def test_in_grey_the_player_and_a_box_are_told_apart_by_pattern(skin_name):
    clip, prepared = filmed(typed_sokoban("#####", "#.  #", "#@$ #", "#   #", "#####"), skin_name=skin_name)
    (verdict,) = judged([greyed(clip)], prepared)
    assert verdict.solved and kinds(verdict) == []


def test_in_grey_a_wall_that_turns_to_floor_is_not_taken_for_the_goal():
    before = typed_sokoban("#####", "#@. #", "# $ #", "##  #", "#####")
    after = typed_sokoban("#####", "#@. #", "# $ #", "#   #", "#####")
    (clip, prepared), (later, _) = (filmed(game, skin_name="dungeon") for game in (before, after))
    clip[8:, :, 154:205, 51:102] = later[0, :, 154:205, 51:102]
    assert [kinds(verdict) for verdict in judged([clip, greyed(clip)], prepared)] == [["scene_changed"]] * 2


def test_in_grey_a_failure_of_a_player_that_is_hard_to_recognise_is_unsure(games):
    clip, prepared = games["maze"]
    (x, y), reach = (np.array(prepared.level.player.bbox.centre_xy) * 384 // prepared.level.width).astype(int), 30
    still = clip[:1].repeat(32, 1, 1, 1)
    gone = still.clone()
    start = slice(None), slice(y - reach, y + reach), slice(x - reach, x + reach)
    gone[26:, *start] = clip[-1, *start]
    verdicts = judged([greyed(still), gone, greyed(gone)], prepared)
    assert [(verdict.solved, verdict.unsure) for verdict in verdicts] == [(False, False), (False, False), (False, True)]


def test_in_grey_a_ball_as_bright_as_its_cubes_is_unsure():
    clip, prepared = filmed(drawn("maze3d", "easy", 3), side_px=384, skin_name="seed-246")
    assert [verdict.unsure for verdict in judged([clip[:8], greyed(clip[:8])], prepared)] == [False, True]


def test_in_grey_a_player_that_grows_is_not_surely_a_changed_scene():
    game = drawn("trapfield", "medium", 0)
    skin = find_skin(game.skin_spec, "seed-253")
    clip = torch.cat([*script_video("grows", game, skin, Random(0)).frames()])
    colour, grey = judged([clip, greyed(clip)], PreparedLevel.of(game.level, picture(game, skin)))
    assert colour.solved and (grey.solved or grey.unsure)


@pytest.mark.parametrize("frames", [1, 2])
def test_the_shortest_videos(games, frames):
    clips, prepared_levels = zip(*games.values(), strict=True)
    for verdict in judged([clip[:frames] for clip in clips], prepared_levels):
        assert "never_arrives" in kinds(verdict) and set(kinds(verdict)) <= {"never_arrives", "no_motion"}


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(1, 3, 16, 16), (7, 3, 16, 2048), (7, 3, 128, 128)])
@pytest.mark.parametrize("levels", [(0, 1), (255, 256), (0, 256)], ids=["black", "white", "noise"])
def test_frames_that_show_no_level(games, shape, levels):
    clip = torch.randint(*levels, shape, dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    for verdict in judged([clip] * len(games), [prepared for _, prepared in games.values()]):
        assert not verdict.solved and verdict.unsure


@pytest.mark.slow
@pytest.mark.parametrize("name", game_names())
def test_a_video_that_begins_at_its_end_earns_nothing(games, name):
    clip, prepared = games[name]
    for verdict in judged([clip[-1:], clip[-4:], clip.flip(0)[:12]], prepared):
        assert not verdict.solved and verdict.progress == 0


@pytest.mark.parametrize("grey", [0, 255])
@pytest.mark.parametrize("shown", [0, 1])
def test_a_goal_that_is_blanked_out_is_not_a_player_arriving(grey, shown):
    clip, prepared = filmed(play(trapfield("....", ".PG.", "....")))
    (verdict,) = judged([torch.cat([clip[:shown], torch.full_like(clip[:1], grey).expand(7, -1, -1, -1)])], prepared)
    assert not verdict.reached_goal


def test_a_game_from_another_package(ice, monkeypatch):
    monkeypatch.setattr("vrbench.referee.prepared_level.play", ice)
    params, random = ice.params_type(rink_size=6), Random(0)
    game = ice(next(filter(None, (ice.generate(params, random) for _ in range(5000)))))
    clip, prepared = filmed(game)
    whole, begun = judged([clip, clip[:2]], prepared)
    assert whole.solved and not begun.reached_goal


@pytest.mark.slow
def test_a_verdict_does_not_depend_on_its_batch(games, device):
    whole = [games["trapfield"], games["sokoban"], games["pathfinder"], filmed(BOARDS["three boxes"]())]
    cases = [(clip[:length].to(device), prepared) for clip, prepared in whole for length in (1, len(clip) // 2, None)]
    for (clip, prepared), together in zip(cases, judged(*zip(*cases, strict=True)), strict=True):
        (alone,) = judged([clip], prepared)
        assert_alike(alone, together, 1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(("mode", "size"), [("RGBA", (300, 300)), ("RGB", (700, 400)), ("P", (256, 256))])
def test_a_picture_of_another_size_or_mode(games, tmp_path, mode, size):
    clip, prepared = games["maze"]
    Image.fromarray(np.asarray(clip[0].permute(1, 2, 0))).resize(size).convert(mode).save(tmp_path / "level.png")
    assert judged([clip], REWARD.prepare(prepared.level, tmp_path / "level.png"))[0].solved


@pytest.mark.slow
@pytest.mark.parametrize("name", ["real", "failing"])
def test_every_sure_video_agrees_with_its_label(shared, name):
    truths = json.loads((shared / name / "truth.json").read_bytes())
    pairings = pair_videos(shared / name / "outputs", find_levels(shared / name / "dataset"))
    sure = [pairing for pairing in pairings if pairing.video and truths[pairing.name].get("sure", True)]
    with Scorer(ScoreSettings(solutions="solver")) as scorer:
        results = {one.pairing.name: one.result for one in scorer.score(sure)}
    assert {video: result.solved for video, result in results.items()} == {
        one.name: truths[one.name]["solved"] for one in sure
    }
    for pairing in sure:
        result = results[pairing.name]
        assert result.solved == replays_to_a_win(load_game(pairing.level.state), result.moves), pairing.name
    for video in REAL if name == "real" else ():
        assert results[video].reached_goal == truths[video]["reaches_goal"], video
        assert set(truths[video]["faults"]) <= set(kinds(results[video])), video
