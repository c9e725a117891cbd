import subprocess
import sys

import pytest
from numba import njit

from vrbench.kernels.compiling_cpu import reporting_compilation


def test_compiling_counts_as_progress_and_running_does_not():
    kernel, steps = njit(lambda: 1), []
    with reporting_compilation(lambda: steps.append(None)):
        kernel()
        assert len(steps) > 10
        steps.clear()
        kernel()
    assert not steps


@pytest.mark.slow
def test_a_kernel_is_compiled_again_after_its_argument_class_is_renamed(tmp_path):
    """As when a checkout is upgraded. The class's module is imported, so the cache refers to it by name."""
    for name in ("Before", "AfterUpgrade"):
        (tmp_path / "doubling.py").write_text(
            "from collections import namedtuple\n"
            "from vrbench.kernels.caching_cpu import cached_njit\n"
            f"{name} = namedtuple('{name}', 'size')\n"
            "double = cached_njit()(lambda given: 2 * given.size)\n"
        )
        script = f"from doubling import *; print(double({name}(4)))"
        assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "8\n"
    assert list(tmp_path.rglob("*.nbi"))
