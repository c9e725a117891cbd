import runpy
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import vrbench
from tests.support.played import score_played, write_played
from tests.support.verdicts import assert_alike
from tests.support.videos import read_rgb
from vrbench import Reward, RewardWeights
from vrbench.errors import InputError
from vrbench.levels.state_file import read_level
from vrbench.records.results import Fault, Verdict
from vrbench.referee.prepared_level import read_picture
from vrbench.scoring.reward import tensor_clips
from vrbench.video.reader import PyAvReader

REWARD = Reward()


@pytest.fixture(scope="module")
def scores(tmp_path_factory):
    return score_played(write_played(tmp_path_factory.mktemp("played")))


@pytest.fixture(scope="module")
def maze(scores):
    """A perfect clip and its level's files."""
    pairing = scores[4].pairing
    return read_rgb(PyAvReader(pairing.video)), pairing.level


@pytest.mark.slow
def test_verdicts_are_those_of_the_files(scores, device, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("VRBENCH_CACHE", str(tmp_path / "cache"))
    clips = [read_rgb(PyAvReader(scored.pairing.video)).to(device) for scored in scores]
    rewards, verdicts = Reward()(clips, [scored.pairing.level for scored in scores])
    assert (rewards.shape, rewards.dtype, rewards.device) == ((6,), torch.float32, clips[0].device)
    for verdict, scored in zip(verdicts, scores, strict=True):
        theirs = scored.track.verdict
        assert_alike(verdict, theirs, 0.02, but=("faults", "move_frames", "reason"))
        assert sorted(fault.kind for fault in verdict.faults) == sorted(fault.kind for fault in theirs.faults)
        assert verdict.move_frames == pytest.approx(theirs.move_frames, abs=1)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("layout", "dtype", "low", "high"),
    [("BTHWC", torch.float16, 0, 1), ("BCTHW", torch.bfloat16, -1, 1), ("WTBHC", torch.float64, 0, 255)],
)
def test_layout_dtype_and_run_length_change_nothing(maze, device, layout, dtype, low, high, monkeypatch):
    frames, lengths = torch.stack([maze[0]] * 2).to(device), [len(maze[0]), len(maze[0]) // 2]
    expected = REWARD([clip[:length] for clip, length in zip(frames, lengths, strict=True)], maze[1]).reward
    assert expected[0] > 0.95 and 0.1 < expected[1] < 0.4
    floats = (frames / 255 * (high - low) + low).to(dtype)
    floats[1, lengths[1] :] = torch.nan
    floats = floats.permute(*map("BTCHW".index, layout)).requires_grad_()
    before = floats.detach().clone()
    monkeypatch.setitem(tensor_clips.RUN_BYTES, device.type, 1)
    with torch.autocast(device.type):
        rewards = REWARD(floats, maze[1], layout=layout, lengths=torch.tensor(lengths), value_range=(low, high)).reward
    torch.testing.assert_close(rewards, expected, atol=0.01, rtol=0)
    torch.testing.assert_close(floats.detach(), before, atol=0, rtol=0, equal_nan=True)
    assert not rewards.requires_grad


def precisions():
    return torch.backends.cuda.matmul.fp32_precision, torch.backends.mkldnn.matmul.fp32_precision


class ProductTypes(TorchDispatchMode):
    """Notes the type in which each matrix product runs. No setting rounds float64."""

    def __init__(self):
        super().__init__()
        self.seen = set()

    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        if operation.overloadpacket.__name__ in ("mm", "bmm", "addmm", "baddbmm", "mv", "dot", "convolution"):
            self.seen.add(arguments[0].dtype)
        return operation(*arguments, **keywords or {})


@pytest.mark.slow
@pytest.mark.parametrize(
    "lower_precision",
    [
        lambda: torch.set_float32_matmul_precision("medium"),
        lambda: setattr(torch.backends.cuda.matmul, "allow_tf32", True),
        lambda: setattr(torch.backends.cuda.matmul, "fp32_precision", "tf32"),
    ],
    ids=["for all", "allow_tf32", "by backend"],
)
def test_the_callers_precision_is_neither_used_nor_changed(maze, device, lower_precision):
    clip = maze[0][:12].to(device)
    clips = [clip, clip[:, 1:2].expand_as(clip)]
    expected, before = REWARD(clips, maze[1]).verdicts, precisions()
    lower_precision()
    try:
        lowered = precisions()
        with torch.autocast(device.type), ProductTypes() as products:
            assert Reward()(clips, Reward().prepare(maze[1])).verdicts == expected
        assert products.seen == {torch.float64}
        reward = Reward()
        with ThreadPoolExecutor(8) as pool:
            calls = [pool.submit(reward, clips, maze[1]) for _ in range(8)]
            while not all(call.done() for call in calls):
                assert precisions() == lowered
                wait(calls, timeout=0.001)
        assert [call.result().verdicts for call in calls] == [expected] * 8
        assert precisions() == lowered != before
    finally:
        torch.set_float32_matmul_precision("highest")
        torch.backends.cuda.matmul.fp32_precision, torch.backends.mkldnn.matmul.fp32_precision = before


def test_clips_of_several_types_share_a_call(maze, device):
    clip = maze[0].to(device)
    verdicts = REWARD([clip, (clip / 255).half(), clip[:5] / 255], maze[1]).verdicts
    assert verdicts[:2] == REWARD(clip[None], maze[1]).verdicts * 2 and not verdicts[2].solved


def test_every_way_to_give_a_level(maze):
    clip, files = maze
    level, image = read_level(files.state), read_picture(files.image)
    levels = [files, files.state, str(files.state), REWARD.prepare(files), level, level, level]
    verdicts = REWARD([clip] * 7, levels, pictures=[None] * 5 + [image / 255, files.image]).verdicts
    assert all(verdict.solved for verdict in verdicts)


def test_a_state_files_picture_may_have_a_capital_suffix(maze, tmp_path):
    clip, files = maze
    state = Path(shutil.copytree(files.state.parent, tmp_path / "states"), files.state.name)
    (tmp_path / "images").mkdir()
    shutil.copy(files.image, tmp_path / "images" / f"{state.stem}.PNG")
    assert REWARD([clip], REWARD.prepare(state)).verdicts[0].solved


@pytest.mark.parametrize("value", [torch.nan, torch.inf, 0.0])
@pytest.mark.parametrize("frames", [1, 12])
def test_a_diverged_sample_earns_nothing(maze, value, frames):
    for level in (maze[1], read_level(maze[1].state)):
        rewards, (verdict,) = REWARD(torch.full((1, frames, 3, 64, 64), value), level)
        assert -0.5 <= rewards <= 0 and not verdict.solved


def test_prepared_levels_are_kept_by_content_up_to_a_limit(maze):
    reward, state, image = Reward(courts_kept=1), maze[1].state, read_picture(maze[1].image)
    prepared = reward.prepare(state, image)
    assert reward.prepare(state, image.clone()) is prepared
    assert reward.prepare(state, image // 2) is not prepared
    assert reward.prepare(state, image) is not prepared


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"layout": "BTHWC"}, "not BTHWC with C = 3"),
        ({"layout": "BTTHW"}, "each of the letters"),
        ({"frames": torch.zeros(4, 3, 32, 32)}, r"\[4, 3, 32, 32\]"),
        ({"frames": torch.zeros(2, 0, 3, 32, 32)}, "T=0"),
        ({"frames": torch.zeros(2, 4, 3, 32, 3)}, "H and W"),
        ({"frames": []}, "no clips"),
        ({"frames": torch.zeros(2, 4, 3, 32, 32).long()}, "int64"),
        ({"frames": torch.full((2, 4, 3, 32, 32), 200.0)}, "outside value_range"),
        ({"frames": torch.full((2, 4, 3, 32, 32), -1.0)}, "outside value_range"),
        ({"value_range": (1, 1)}, "black, white"),
        ({"lengths": [4, 5]}, r"lengths\[1\]=5"),
        ({"lengths": [4]}, "one for each clip"),
        ({"levels": ["a", "b", "c"]}, "3 levels for 2 clips"),
        ({"levels": "nowhere.json"}, "nowhere.json"),
        ({"levels": 7}, "not int"),
        ({"pictures": torch.zeros(32, 32, 3)}, "a picture has shape"),
    ],
)
def test_mistakes_are_named(maze, change, words):
    with pytest.raises(InputError, match=words):
        REWARD(**{"frames": torch.zeros(2, 4, 3, 32, 32), "levels": maze[1]} | change)


def test_weights():
    def unsolved(*kinds):
        return Verdict(False, False, False, [Fault(kind, 1) for kind in kinds], 0.5, None)

    weights = RewardWeights()
    assert weights.reward(Verdict(True, True, False, [Fault("camera_moved", 1)], 1, 0.5)) == pytest.approx(0.95)
    assert weights.reward(unsolved("never_arrives")) == 0.25
    assert weights.reward(unsolved("no_motion")) == weights.reward(unsolved("jump", "on_trap")) == -0.25
    assert RewardWeights(faults={"jump": 2}).reward(unsolved("jump", "on_trap")) == -1.75
    for mistake in ({"faults": {"jumps": 1}}, {"penalty": -1}, {"solved": torch.nan}):
        with pytest.raises(InputError):
            RewardWeights(**mistake)


def test_the_grpo_example_ranks_honest_play_first(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "docs/examples/grpo.py"), run_name="__main__")
    ranked = [line[:18].strip() for line in capsys.readouterr().out.splitlines()[1:]]
    assert ranked == ["shortest route", "detours", "stops halfway", "through the walls", "frozen"]


def test_exports_load_on_first_use():
    subprocess.run([sys.executable, "-c", "import sys, vrbench; assert 'torch' not in sys.modules"], check=True)
    assert [getattr(vrbench, name).__name__ for name in vrbench.__all__] == vrbench.__all__
