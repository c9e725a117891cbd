import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.support.kernels import BT709_FULL, rgb_batch
from vrbench.kernels.fidelity import cpu, plain
from vrbench.kernels.frames import BT601, FrameBatch, FrameFormat, YuvMatrix, to_grey
from vrbench.kernels.pixels_cpu import LINE_ROOM, convert_frame

MATRICES = None, BT601, BT709_FULL, YuvMatrix.from_weights(0.2627, 0.0593)


def noise_batch(form, count, seed=0):
    generator = torch.Generator().manual_seed(seed)
    return FrameBatch.pack([torch.randint(256, (count, form.frame_bytes), generator=generator).byte()], [form])


@pytest.mark.parametrize("matrix", MATRICES)
@pytest.mark.parametrize(("width", "height"), [(1, 1), (31, 2), (33, 5), (640, 360)])
def test_conversion_equals_the_twins_up_to_the_last_byte(matrix, width, height):
    frames, rgb = noise_batch(FrameFormat(width, height, matrix), 2), np.empty((height, 3, width + LINE_ROOM), np.uint8)
    convert_frame(frames.data.numpy(), frames.host_layout[0].numpy(), 1, rgb)
    assert np.array_equal(rgb[..., :width].swapaxes(0, 1), frames.rgb(0)[1])


def test_grey_in_16_bits_is_exact_for_every_colour():
    levels = torch.arange(256, dtype=torch.uint8)
    for reds in levels.split(32):
        colours = torch.stack(torch.meshgrid(reds, levels, levels, indexing="ij")).view(1, 3, -1, 256)
        counts = cpu.count_unchanged(rgb_batch([colours]), to_grey(colours), torch.zeros(1, 1, 0, 4).long(), 1, 0)
        assert counts.tolist() == [[[32 * 256 * 256] * 2]]


@pytest.mark.parametrize("seed", range(24))
def test_fidelity_equals_its_twin_for_any_size_and_masks(seed):
    rng = np.random.default_rng(seed)
    width, height = rng.integers(1, 100, 2).tolist()
    frames = noise_batch(FrameFormat(width, height, MATRICES[seed % 4]), 6, seed)
    reference = torch.from_numpy(rng.integers(0, 256, (1, height + seed % 3, width + seed % 5), np.uint8))
    corners = rng.integers(-20, 100, (1, 3, 4, 2))
    masks = torch.from_numpy(np.concatenate([corners, corners + rng.integers(-5, 70, corners.shape)], -1))
    arguments = frames, reference, masks, 2, int(rng.choice([0, 5, 60, 255]))
    assert cpu.count_unchanged(*arguments).tolist() == plain.count_unchanged(*arguments).tolist()


@pytest.mark.slow
def test_the_kernels_need_no_special_instructions(tmp_path):
    """Numba is told to compile for the oldest processor of this family."""
    here = Path(__file__).parent
    tests = f"{here}/test_ncc.py::test_pruning_never_loses_the_best_match", f"{here}/test_fidelity.py"
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", "not triton", *tests
    finished = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout
