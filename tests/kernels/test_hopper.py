"""What Triton's interpreter can't show, from the kernels as they are compiled for an H100."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.kernels import kernel_form

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]


def compile_for(*arguments):
    pytest.importorskip("triton")
    environment = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    command = [sys.executable, "-m", "tests.support.hopper", *arguments]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def builds():
    return compile_for("90")


def test_ncc_compiles_for_a_t4_which_has_no_int8_product():
    (built,) = compile_for("75", "ncc")["follow_kernel"]
    assert built["shared_bytes"] <= 64 * 1024


def test_every_kernel_compiles_once_for_all_sizes(builds):
    modules = [kernel_form(file.parent.name, file.stem) for file in (ROOT / "kernels").glob("*/triton*.py")]
    launchable = pytest.importorskip("triton").runtime.KernelInterface
    kernels = [name for one in modules for name, value in vars(one).items() if isinstance(value, launchable)]
    kernels = [name for name in kernels if name.endswith("_kernel")]
    assert {name: len(forms) for name, forms in builds.items()} == dict.fromkeys(kernels, 1) | {"hold_kernel": 2}


def test_aligned_pixels_are_read_in_whole_vectors(builds):
    assert sorted(built["loads_vectors"] for built in builds["hold_kernel"]) == [False, True]


def test_they_fit_a_small_cards_shared_memory_and_spill_little(builds):
    for name, built in ((name, built) for name, forms in builds.items() for built in forms):
        assert built["shared_bytes"] <= 99 * 1024, name
        assert built["spilled_bytes"] <= 1024, name


def test_lucas_kanade_rounds_as_the_cpu_does(builds):
    assert not builds["cut_kernel"][0]["fuses"]
    assert not builds["track_kernel"][0]["fuses"]
