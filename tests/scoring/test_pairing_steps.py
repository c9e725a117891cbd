"""Checkpoints' folders and files, as trainers name them."""

import pytest

from tests.support.datasets import add_levels, touch
from vrbench import find_levels, pair_videos
from vrbench.records.names import counts_epochs, natural_order, step_in, without_step


@pytest.mark.parametrize(
    "folder",
    [
        *("step_500", "step-500", "Step500", "checkpoint-500", "checkpoint_000500", "global_step_500", "ckpt500"),
        *("global_step500", "epoch-500", "iter_0500", "iteration_500", "steps/500", "checkpoints/0500", "step_0.5k"),
        *("epoch=3-step=500-val_loss=0.31", "checkpoint-epoch-500", "epoch_3/step_500", "step_500/samples"),
    ],
)
def test_a_step_and_its_training_run(folder):
    assert (step_in(f"lora/{folder}"), without_step(f"lora/{folder}")) == (500, ["lora"])
    assert counts_epochs(f"lora/{folder}") == folder.endswith("epoch-500")


@pytest.mark.parametrize("name", ["wan_4step_720p", "wan_50steps", "lora/500", "writer3", "wan2.2", "step_" + "1" * 16])
def test_other_numbers_are_no_steps(name):
    assert step_in(name) is None


def test_the_innermost_step_counts():
    assert (step_in(name := "sft_step_900/lora_ckpt50_ema"), without_step(name)) == (50, ["sft_step_900", "lora_ema"])


def test_checkpoints_sort_by_value():
    names = ["step_500", "step_1000", "step_1.5k", "step_2k", "step_10000"]
    assert sorted(sorted(names), key=natural_order) == names


@pytest.mark.parametrize(
    ("videos", "file", "model", "step"),
    [
        ("v", "lora/iter_0500/maze/1/easy_0001.mp4", "lora/iter_0500", 500),
        ("v", "lora/easy_0001_global_step_500.mp4", "lora/step_500", 500),
        ("v", "lora/epochs/1/easy_0001.mp4", "lora/epochs/1", 1),  # There is also a skin 1.
        ("v", "lora/maze/step_500/easy_0001.mp4", "lora/step_500", 500),
        ("v/checkpoints", "checkpoints/500/easy_0001.mp4", "500", 500),
        ("v/checkpoints/500", "checkpoints/500/easy_0001.mp4", "500", 500),
        ("v/step_9", "step_9/wan/easy_0001.mp4", "wan", None),
        ("v", "500/easy_0001.mp4", "500", None),
    ],
)
def test_pairing_reads_the_step(tmp_path, videos, file, model, step):
    add_levels(tmp_path / "ds/maze/1/easy", "maze", count=2)
    touch(tmp_path / "v", file)
    found, skipped = pair_videos(tmp_path / videos, find_levels(tmp_path / "ds"))
    assert (found.level.name, found.model, found.step, found.sample) == ("easy_0001", model, step, None)
    assert (skipped.video, skipped.model, skipped.step) == (None, model, step)
