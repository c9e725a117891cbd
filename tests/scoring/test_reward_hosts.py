"""`Reward` among a trainer's habits: arrays, pickles, threads, forks and other defaults."""

import os
import pickle
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from tests.support.levels import drawn
from vrbench import Reward, RewardWeights, generate_levels
from vrbench.errors import InputError
from vrbench.games.filming import frames_of, picture
from vrbench.games.registry import game_names
from vrbench.render.skins.lookup import find_skin


def filmed(name="maze", size=(128, 128), fit="stretch"):
    """A level, its picture, and clips [3, T, 3, H, W] that win, stop halfway and turn to noise."""
    game = drawn(name, "easy", 0)
    skin, path = find_skin(game.skin_spec), game.motion(game.solution.states(), 21)
    clips = torch.stack(
        [torch.cat([*frames_of(game, skin, one, size, fit=fit)]) for one in (path, path[np.arange(21) // 2], path)]
    )
    clips[2, 8:] = torch.randint(256, clips[2, 8:].shape, generator=torch.Generator().manual_seed(0))
    return game.level, picture(game, skin, size, fit=fit), clips


@pytest.mark.parametrize("preset", ["plain", "train"])
def test_the_result_is_a_pair_with_terms(preset):
    level, image, clips = filmed()
    result = Reward(preset=preset)(clips, level, pictures=image)
    reward, verdicts = result
    assert (len(result), result._fields, result[0] is reward) == (2, ("reward", "verdicts"), True)
    assert result._replace(verdicts=[]).reward is reward and list(result._asdict()) == ["reward", "verdicts"]
    torch.testing.assert_close(sum(pickle.loads(pickle.dumps(result)).terms.values()), reward)
    assert verdicts == Reward()(clips, level, pictures=image).verdicts


def test_a_wrong_preset_is_named():
    for mistake in {"preset": "easy"}, {"preset": "train", "weights": RewardWeights()}:
        with pytest.raises(InputError, match="preset"):
            Reward(**mistake)


def test_arrays_and_a_padded_picture():
    level, image, clips = filmed(size=(208, 120), fit="pad")
    reward = Reward(preset="train")
    expected = reward(clips, level, pictures=image).reward
    assert expected[0] > 0.95 > expected[1] > expected[2] > 0
    bgr, hwc = clips.permute(0, 1, 3, 4, 2).flip(-1).numpy(), image.permute(1, 2, 0).numpy()
    frozen = np.frombuffer(clips.numpy().tobytes(), np.uint8).reshape(clips.shape)
    with warnings.catch_warnings(action="error"):
        for result in (
            reward(bgr[..., ::-1], level, layout="BTHWC", pictures=hwc),
            reward(list(frozen), level, pictures=np.stack([image.numpy()] * 3), lengths=np.array([21] * 3)),
            reward(frozen / 255, reward.prepare(level, hwc / 255)),
        ):
            assert result.reward.equal(expected)
    with pytest.raises(InputError, match="int64"):
        reward(frozen.astype(np.int64), level)


@pytest.mark.slow
@pytest.mark.parametrize("name", game_names())
def test_a_first_frame_serves_as_the_picture_only_if_it_shows_the_level(name):
    level, image, clips = filmed(name, (208, 120), "pad")
    noise = torch.randint(256, clips[0, :5].shape, generator=torch.Generator().manual_seed(0), dtype=torch.uint8)
    # The player alone walks the route, on a board with nothing else.
    moves = (clips[0] != clips[0].median(0).values).any(1, keepdim=True)
    reward, own = Reward(preset="train"), [clips[0], noise, clips[0].where(moves, 128)]
    with pytest.warns(UserWarning, match="wrong_level"):
        rewards, verdicts = reward(own, level)
    assert rewards[0] == reward(own[:1], level, pictures=image).reward[0] > 0.7
    assert (rewards[1:] < 0).all() and all(verdict.doubts == ["wrong_level"] for verdict in verdicts[1:])


@pytest.mark.parametrize("answer", ["motion", "line"])
def test_noise_does_not_solve_the_smallest_maze(answer):
    level = next(generate_levels("maze", "easy", 1, size=5))
    noise = torch.randint(256, (6, 9, 3, 64, 64), generator=torch.Generator().manual_seed(0), dtype=torch.uint8)
    with pytest.warns(UserWarning, match="wrong_level"):
        assert (Reward(preset="train", answer=answer)(noise, level).reward < 0).all()


def test_a_batch_of_other_levels_warns():
    level, image, clips = filmed("trapfield")
    with pytest.warns(UserWarning, match="wrong levels.*swapped axes.*wrapped colours"):
        Reward()(clips.transpose(-1, -2), level, pictures=image)
    with warnings.catch_warnings(action="error"):
        Reward()([*clips, clips[0].transpose(-1, -2)], level, pictures=image)


@pytest.mark.slow
@pytest.mark.parametrize("name", game_names())
def test_pickles_threads_and_other_defaults_change_nothing(name):
    level, image, clips = filmed(name)
    clips, reward = [*clips, clips[1, :, 1:2].expand_as(clips[1])], Reward(preset="train")
    prepared = reward.prepare(level, image)
    expected = reward(clips, prepared).reward
    copy, sent = pickle.loads(pickle.dumps((reward, prepared)))
    with ThreadPoolExecutor(2) as pool:
        assert all(result.reward.equal(expected) for result in pool.map(copy, [clips] * 2, [sent] * 2))
    torch.set_default_dtype(torch.bfloat16)
    try:
        with torch.device("meta"):
            assert copy(clips, level, pictures=image).reward.equal(expected)
            assert (torch.ones(1).dtype, torch.ones(1).device.type) == (torch.bfloat16, "meta")
    finally:
        torch.set_default_dtype(torch.float32)


FORKS = """
import multiprocessing, threading, cv2, torch
from tests.scoring.test_reward_hosts import Reward, filmed

torch.set_num_threads(2), cv2.setNumThreads(2)
level, image, clips = filmed("sokoban", (256, 256))
reward, stop = Reward(preset="train", courts_kept=0), threading.Event()
prepared = reward.prepare(level, image)

def judge():
    return reward(floats, [prepared, level, prepared], pictures=image)

def keep_busy():
    while not stop.is_set():
        judge()

def child():
    assert judge().reward.tolist() == expected

floats = clips / 255
expected = judge().reward.tolist()
busy = threading.Thread(target=keep_busy, daemon=True)
busy.start()
for _ in range(3):
    worker = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    worker.start()
    worker.join(60)
    assert worker.exitcode == 0
stop.set()
busy.join()
"""


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_during_another_threads_call():
    subprocess.run([sys.executable, "-c", FORKS], check=True, cwd=Path(__file__).parents[2], timeout=300)


def test_drawn_lines_have_the_same_order():
    game = drawn("maze", "medium", 0)
    image = np.ascontiguousarray(picture(game, find_skin(game.skin_spec)).permute(1, 2, 0).numpy())
    route, cell = game.route_xy(), game.level.cell_size
    half = len(route) // 2

    def inked(*points):
        line = np.concatenate(points).round().astype(np.int32)
        return cv2.polylines(image.copy(), [line], False, (230, 20, 20), cell // 5)

    def into_wall(at):
        ends = route[at] + cell * np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])
        return next(end[None] for end in ends if not game.ground().walkable[int(end[1]), int(end[0])])

    falling = [
        inked(route),
        inked(route[: half + 1]),
        inked(route[: half + 1], into_wall(half)),
        inked(route[:half]),
        image,
        np.random.default_rng(0).integers(256, size=image.shape, dtype=np.uint8),
    ]
    reward = Reward(preset="train", answer="line")
    reward, level = pickle.loads(pickle.dumps((reward, reward.prepare(game.level, image))))
    rewards = reward(np.stack(falling), level, layout="BHWC").reward
    assert (rewards.diff() < 0).all(), rewards
