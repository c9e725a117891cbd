import cv2
import numpy as np
import pytest
import torch

from tests.support.sketches import kinds
from vrbench import Reward, generate_levels
from vrbench.games.filming import solution_clip
from vrbench.games.registry import play
from vrbench.models.foreign import foreign_board
from vrbench.render.look import Look
from vrbench.render.skins.lookup import find_skin

PLAIN = {"hidden_player": False, "trophy": False, "unmarked_goal": False}


def verdict_on(frames, level):
    return Reward()(torch.from_numpy(np.ascontiguousarray(frames))[None], level, layout="BTHWC").verdicts[0]


def tilted(frames, degrees, lean):
    height, width = frames.shape[1:3]
    centred, warped = np.array([[1, 0, width / 2], [0, 1, height / 2], [0, 0, 1]]), []
    for frame, share in zip(frames, np.linspace(0, 1, len(frames)), strict=True):
        turn = np.vstack([cv2.getRotationMatrix2D((0, 0), degrees * share, 1), [0, lean * share / height, 1]])
        warped.append(cv2.warpPerspective(frame, centred @ turn @ np.linalg.inv(centred), (width, height)))
    return np.stack(warped)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "degrees", "lean"), [("maze", -8, 0), ("maze", 2, 0.2), ("pathfinder", 6, 0.1), ("wallmaze", -8, 0)]
)
def test_a_camera_that_rotates_or_tilts_is_followed(name, degrees, lean):
    game = play(next(generate_levels(name, "hard", 1, seed=3)))
    clip = solution_clip(game, find_skin(game.skin_spec, "garden"), Look((384, 384), "pad", 41))
    frames = clip.permute(0, 2, 3, 1).contiguous().numpy()
    verdict = verdict_on(tilted(frames, degrees, lean), game.level)
    assert verdict.solved and not verdict.unsure and kinds(verdict.faults) == ["camera_moved"]
    assert verdict.moves == [move.action for move in game.solution.route()]
    spliced = np.concatenate([frames[:26], frames[35:]])
    assert not verdict_on(tilted(spliced, degrees, lean), game.level).solved


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "game"), [(0, "wallmaze"), (1, "maze"), (2, "trapfield")])
def test_a_player_under_a_start_marker_is_learnt_from_the_video(seed, game):
    board = foreign_board(seed, game, shape=(7, 7), **PLAIN | {"hidden_player": True, "trophy": True})
    verdict = verdict_on(board.clip(), board.level.as_foreign())
    assert verdict.solved and not verdict.unsure and len(verdict.moves) == board.moves
    for fault in ("spliced", "through_wall"):
        assert not verdict_on(board.clip(fault), board.level.as_foreign()).solved
    assert not verdict_on(board.clip(), board.level).solved


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_a_player_that_stays_behind_is_no_start_marker(seed):
    board = foreign_board(seed, "wallmaze", shape=(6, 6), **PLAIN)
    frames, (x, y) = board.clip(), board.scenery.centres_xy(board.layout.route[0, 0]).round().astype(int)
    reach = int(board.scenery.cell_xy.min() / 2)
    start = slice(y - reach, y + reach), slice(x - reach, x + reach)
    frames[(slice(None), *start)] = frames[0][start]
    assert not verdict_on(frames, board.level.as_foreign()).solved


@pytest.mark.parametrize(("gone", "foreign", "solved"), [(7, True, True), (7, False, False), (10, True, False)])
def test_a_foreign_player_may_blink_where_it_stands(gone, foreign, solved):
    board = foreign_board(1, "maze", shape=(7, 7), **PLAIN)
    frames = board.clip()
    bare = np.median(frames, axis=0).astype(np.uint8)
    blinking = np.concatenate([frames[:6], [bare] * gone, frames[6:]])
    assert verdict_on(blinking, board.level.as_foreign() if foreign else board.level).solved == solved


@pytest.mark.parametrize("seed", range(3))
def test_a_goal_that_is_dragged_to_the_player_is_no_tilt(seed):
    game = play(next(generate_levels("trapfield", "easy", 1, seed=seed)))
    still = solution_clip(game, find_skin(game.skin_spec), Look(frames=9))[0].permute(1, 2, 0).contiguous().numpy()
    goal, start = game.level.goal.bbox, game.level.player.bbox
    tile, bare = still[goal.y : goal.y + goal.height, goal.x : goal.x + goal.width], still.copy()
    bare[goal.y : goal.y + goal.height, goal.x : goal.x + goal.width] = tile[2, 2]
    frames = np.stack([still] + [bare] * 24)
    for frame, (x, y) in zip(frames[1:], np.linspace(goal[:2], start[:2], 24).astype(int), strict=True):
        frame[y : y + goal.height, x : x + goal.width] = tile
    verdict = verdict_on(frames, game.level)
    assert not verdict.solved and "wrong_object_moved" in kinds(verdict.faults)
