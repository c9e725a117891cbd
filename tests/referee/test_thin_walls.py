"""Wallmaze, filmed as others draw it: black lines of two pixels on white, over a faint grid."""

from random import Random

import av
import cv2
import numpy as np
import pytest
import torch

from tests.support.levels import drawn
from vrbench import Reward
from vrbench.games.filming import frames_of, picture
from vrbench.games.grid.wall_crossings import crossings
from vrbench.games.wallmaze import Wallmaze
from vrbench.models.faulty import script_video
from vrbench.referee.prepared_level import PreparedLevel
from vrbench.render.motion import along_length
from vrbench.render.skins import find_skin
from vrbench.video.encode import write_video

REWARD = Reward()
MAP = (
    "#########",
    "#P#.....#",
    "#.#.###.#",
    "#...#...#",
    "#####.###",
    "#.....#.#",
    "#.#####.#",
    "#......G#",
    "#########",
)
GAME = Wallmaze(Wallmaze.from_map(MAP))


def lined(game, cell_px, walls=None):
    walls = game.walls if walls is None else walls
    pixels = np.full((*np.multiply(game.grid.shape, cell_px), 3), 255, np.uint8)
    pixels[::cell_px], pixels[:, ::cell_px] = 225, 225
    for row, col in np.argwhere(walls).tolist():
        if (row + col) % 2:
            top, bottom, left, right = (side // 2 * cell_px for side in (row, row + 1, col, col + 1))
            pixels[max(top - 1, 0) : bottom + 1, max(left - 1, 0) : right + 1] = 0
    return disc(pixels, np.add(game.goal[::-1], 0.5) * cell_px, 0.5 * cell_px, (30, 170, 60))


def disc(pixels, centre_xy, width_px, rgb):
    centre = np.round((centre_xy - 0.5) * 16).astype(int).tolist()
    return cv2.circle(pixels.copy(), centre, round(8 * width_px), rgb, -1, cv2.LINE_AA, 4)


def route(game, frames_a_move=4):
    states = game.solution.states()
    return game.motion(states, frames_a_move * (len(states) - 1) + 1)[:, 0] / game.level.cell_size


def film(game, path_xy, cell_px=60, player=0.5, changed=None, since=6):
    """The prepared level, and frames [T, H, W, 3]. The `changed` place of the map gains or loses its wall."""
    walls = game.walls.copy()
    if changed:
        walls[changed] ^= True
    scenes = lined(game, cell_px), lined(game, cell_px, walls)
    path_xy = np.concatenate([path_xy, path_xy[[-1] * 3]]) * cell_px
    frames = [disc(scenes[index >= since], xy, player * cell_px, (220, 40, 40)) for index, xy in enumerate(path_xy)]
    return PreparedLevel.of(game, torch.from_numpy(frames[0]).permute(2, 0, 1)), np.stack(frames)


def judged(prepared, frames):
    return REWARD([torch.from_numpy(frames).permute(0, 3, 1, 2)], prepared).verdicts[0]


def widened(frames, how, path):
    """To 832×480, through H.264."""
    width = 832 if how == "stretched" else 480
    frames = np.stack([cv2.resize(frame, (width, 480), interpolation=cv2.INTER_CUBIC) for frame in frames])
    frames = np.pad(frames, ((0, 0), (0, 0), ((832 - width) // 2,) * 2, (0, 0)))
    write_video(path, [torch.from_numpy(frames).permute(0, 3, 1, 2)], crf=32)
    with av.open(path) as video:
        return np.stack([frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)])


def kinds(verdict):
    return [fault.kind for fault in verdict.faults]


def check_solved(verdict, game):
    assert (verdict.solved, kinds(verdict), verdict.doubts) == (True, [], [])
    assert verdict.moves == [move.action for move in game.solution.route()]


@pytest.mark.slow
@pytest.mark.parametrize(("player", "how"), [(0.2, "padded"), (0.5, "stretched"), (0.93, "padded")])
def test_a_solution_is_solved_with_its_moves(player, how, tmp_path):
    game = drawn("wallmaze", "hard", 3)
    prepared, frames = film(game, route(game, 2), player=player)
    check_solved(judged(prepared, widened(frames, how, tmp_path / "clip.mp4")), game)


@pytest.mark.parametrize("frames_a_cell", [1, 2, 7, 60])
@pytest.mark.parametrize("y", [0.5, 0.2, 0.65])
def test_crossing_a_wall_fails_at_any_pace(frames_a_cell, y):
    across_xy = np.linspace((0.5, y), (1.5, y), frames_a_cell + 1)
    path_xy = np.concatenate([np.linspace((0.5, 0.5), (0.5, y), 6), across_xy, route(GAME)[12:]])
    verdict = judged(*film(GAME, path_xy, cell_px=32))
    assert (verdict.solved, verdict.reached_goal, kinds(verdict)) == (False, True, ["through_wall"])
    assert verdict.reason.startswith("went through the wall at row 0, column 1,")


def test_grazing_the_end_of_a_wall_is_no_fault():
    path_xy = np.concatenate([np.linspace((0.5, 0.5), (0.5, 0.85), 6), np.linspace((0.5, 0.85), (1.5, 0.85), 8)])
    check_solved(judged(*film(GAME, np.concatenate([path_xy, route(GAME)[12:]]), cell_px=32)), GAME)


@pytest.mark.parametrize(("depth", "faults"), [(0.15, ["never_arrives"]), (0.5, ["through_wall"])])
def test_leaning_into_the_goal_through_its_wall_is_no_win(depth, faults):
    game = Wallmaze(Wallmaze.from_map(["#########", "#P#G....#", *MAP[2:7], "#.......#", MAP[-1]]))
    verdict = judged(*film(game, np.linspace((0.5, 0.5), (1 + depth, 0.5), 12)))
    assert (verdict.solved, kinds(verdict)) == (False, faults)


@pytest.mark.parametrize(
    ("changed", "player"), [((1, 2), 0.9), ((2, 1), 0.9), ((2, 5), 0.25), ((6, 7), 0.25), ((4, 5), 0.5)]
)
def test_one_wall_that_goes_or_comes_changes_the_scene(changed, player):
    verdict = judged(*film(GAME, route(GAME), cell_px=40, player=player, changed=changed, since=10))
    assert (verdict.solved, kinds(verdict)) == (False, ["scene_changed"])


def test_a_wall_that_went_is_still_a_wall(tmp_path):
    path_xy = np.concatenate([route(GAME)[:33], np.linspace((2.5, 2.5), (3.5, 2.5), 5), [(3.5, 3), (3.5, 3.5)]])
    prepared, frames = film(GAME, path_xy, changed=(5, 6))
    verdict = judged(prepared, widened(frames, "padded", tmp_path / "clip.mp4"))
    assert (verdict.solved, kinds(verdict)) == (False, ["scene_changed", "through_wall"])


def test_a_wall_that_flickers_is_no_fault():
    prepared, frames = film(GAME, route(GAME))
    frames[10:13] = film(GAME, route(GAME), changed=(6, 5))[1][10:13]
    check_solved(judged(prepared, frames), GAME)


@pytest.mark.parametrize("scenario", ["trespass", "shortcut", "one_cell_changes", "diagonal", "grazes"])
def test_staged_faults_are_named_in_a_skin(scenario):
    game = drawn("wallmaze", "medium", 1)
    skin = find_skin(game.skin_spec, "dungeon")
    scripted = next(filter(None, (script_video(scenario, game, skin, Random(seed), (256, 256)) for seed in range(20))))
    (verdict,) = REWARD([torch.cat([*scripted.frames()])], PreparedLevel.of(game, picture(game, skin))).verdicts
    assert (verdict.solved, kinds(verdict)) == (scripted.truth["solved"], scripted.truth["faults"])


@pytest.mark.slow
def test_a_board_of_64_cells_a_side_with_loops_and_doors():
    walls, random = drawn("wallmaze", "easy", 0, size=64).walls.copy(), np.random.default_rng(0)
    walls[1:-1, 1:-1] &= random.random((127, 127)) > 0.1
    walls[0, 1] = walls[-1, -2] = False
    game = Wallmaze(Wallmaze.with_walls(walls, (30, 30), (33, 34)))
    prepared, frames = film(game, route(game, 2), cell_px=12, player=0.7)
    check_solved(judged(prepared, frames), game)
    straight_xy = along_length(np.array([[[30.5, 30.5]], [[34.5, 30.5]], [[34.5, 33.5]]]), 15)[:, 0]
    assert kinds(judged(*film(game, straight_xy, cell_px=12, player=0.7))) == ["through_wall"]
    # Beside the way that the player has come.
    row, col = 2 * np.array(game.solution.states()[1]) + 1
    wall = next(place for place in ((row, col + 1), (row, col - 1), (row + 1, col)) if game.walls[place])
    assert kinds(judged(*film(game, route(game, 2), 12, 0.7, changed=wall, since=6))) == ["scene_changed"]


def test_frames_of_floats_give_the_same_verdict():
    game = drawn("wallmaze", "easy", 2)
    skin = find_skin(game.skin_spec)
    clip = torch.cat([*frames_of(game, skin, game.motion(game.solution.states(), 33), (200, 160))])
    check_solved(REWARD([clip / 255], PreparedLevel.of(game, picture(game, skin))).verdicts[0], game)


def test_a_path_crosses_the_walls_that_the_rules_forbid():
    game = drawn("wallmaze", "medium", 0, size="7x4")
    for cell in game.open_cells:
        legal = {move.state for move in game.moves(cell)}
        for beside in game.open_cells & {(cell[0] + 1, cell[1]), (cell[0], cell[1] - 1)}:
            entered_xy = crossings(game.walls, np.add([cell[::-1], beside[::-1]], 0.5))[1]
            assert entered_xy.tolist() == ([] if beside in legal else [[beside[1] + 0.5, beside[0] + 0.5]])
