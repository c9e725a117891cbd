import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import torch

from benchmarks import kernel_checks
from benchmarks.gpu_steps import checks
from benchmarks.gpu_steps.setting import Setup
from benchmarks.kernels import QUICK
from benchmarks.steps import Row, Step, run_together
from vrbench.kernels import dispatch
from vrbench.kernels.ncc import plain
from vrbench.records.results import Fault, VideoResult

CPU = Setup(torch.device("cpu"), None, Path())
HANGS = """
import subprocess, sys, time
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
print(f"| child | {child.pid} |  | ran |")
time.sleep(60)
"""


def test_figures_are_set_against_their_targets_on_a_gpu_only():
    gpu = replace(CPU, device=torch.device("cuda"))
    assert [gpu.figure("rate", value, least=110).outcome for value in (110, 90.25)] == ["met", "MISSED"]
    assert [gpu.figure("ms", value, most=100).outcome for value in (80, 9000)] == ["met", "MISSED"]
    assert CPU.figure("rate", 1, least=110) == Row("rate", "1.00")
    assert Row.read(str(Row("a", "b | c\nd", "≥ 1", "met"))) == Row("a", "b / c d", "≥ 1", "met")


@pytest.mark.slow
def test_a_step_that_fails_or_hangs_is_a_row_and_keeps_what_it_measured(tmp_path, monkeypatch):
    (tmp_path / "hangs.py").write_text(HANGS)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    rows = []
    run_together([Step("Absent", ["json.tool", str(tmp_path / "absent.json")]), Step("Hangs", ["hangs"])], 2, rows)
    assert [(row.title, row.outcome) for row in rows] == [("Absent", "FAILED"), ("child", "ran"), ("Hangs", "FAILED")]
    with pytest.raises(psutil.NoSuchProcess):
        for _ in range(100):
            if psutil.Process(int(rows[1].measured)).status() == psutil.STATUS_ZOMBIE:
                raise psutil.NoSuchProcess(0)
            time.sleep(0.05)


def test_kernels_pass_unless_they_fell_back(monkeypatch):
    monkeypatch.setattr(dispatch, "_fallbacks", {"peaks": "no compiler"})
    failed = [row for row in checks.kernel_values(CPU) if row.outcome != "passed"]
    assert failed == [Row("peaks against its twin", "no compiler", "", "FAILED")]


@pytest.mark.parametrize("error", [1e-6, float("nan")])
def test_a_wrong_value_is_found(error):
    def follow(*arguments):
        corners, scores = plain.follow_templates(*arguments)
        scores[0, 0] += error
        return corners, scores

    frames = kernel_checks.varied_clips(QUICK, CPU.device)
    assert not kernel_checks.compare("ncc", frames, QUICK, SimpleNamespace(follow_templates=follow))[0]


def test_verdicts_must_be_equal_and_metrics_close():
    ours = VideoResult("a.mp4", "model", solved=False, faults=[Fault("jump", 3)], pr=0.5)
    assert not checks._differences(ours, replace(ours, pr=0.51, faults=[Fault("jump", 4)]))
    assert list(checks._differences(ours, replace(ours, solved=True, faults=[], pr=0.6))) == [
        "faults",
        "solved",
        "pr",
    ]
    assert checks._differences(*[replace(ours, status="error")] * 2)
