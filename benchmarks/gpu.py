"""Check and time every GPU path, and set the figures against their targets.

python -m benchmarks.gpu                         everything; exits with 1 if a step fails or a target is missed
python -m benchmarks.gpu --device cpu --quick    only the kernels' timing, on tiny sizes

Each step is a process of its own, so that a fault of the device ends only that step.
"""

import argparse
import os
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import torch

from benchmarks.common import SHARED
from benchmarks.kernels import KERNELS

ROOT = Path(__file__).resolve().parents[1]
TARGET_VIDEOS_PER_S = {"ncc": 95, "optical_flow": 60, "robust": 60}
TARGET_CEILING_PERCENT = {"ncc": 70, "robust": 45}
REWARD_CLIPS, REWARD_SECONDS = 64, 0.1
NUMBER = r"(\d[\d,.]*)"


class Figure(NamedTuple):
    """The lowest number that `pattern` finds in a step's output. It should reach `target`."""

    title: str
    pattern: str
    target: float | None = None


class Step(NamedTuple):
    """`command` follows `python -m`."""

    title: str
    command: Sequence[str]
    figures: Sequence[Figure] = ()


class Row(NamedTuple):
    title: str
    measured: str
    target: str
    outcome: str


def kernel_step(names: Sequence[str], options: Sequence[str]) -> Step:
    figures = []
    for name in names:
        figures.append(Figure(f"{name}, ms", rf"^{name}: {NUMBER} ms"))
        figures.append(Figure(f"{name}, times its twin's rate", rf"^{name}: .* {NUMBER}× its twin", 1))
    return Step("Kernel", ["benchmarks.kernels", "--kernels", *names, *options], figures)


def _scoring_step(tracker: str, target: float) -> Step:
    figures = [
        Figure(f"videos/s, {state} cache", rf"{state} cache, cuda.*: {NUMBER} videos/s", wanted)
        for state, wanted in (("warm", target), ("cold", None))
    ]
    command = "benchmarks.scoring", "--clips", "1000", "--trackers", tracker, "--device", "cuda"
    return Step(f"Scoring by {tracker}", command, figures)


def _ceiling_step() -> Step:
    figures = [
        Figure(f"{tracker}, % of the decode-only ceiling", rf"{tracker}, warm cache, cuda.*\({NUMBER}% of the", target)
        for tracker, target in TARGET_CEILING_PERCENT.items()
    ]
    command = "benchmarks.scoring", "--trackers", *TARGET_CEILING_PERCENT, "--device", "cuda"
    return Step("Real clips, without start-up", command, figures)


def gpu_steps(kernel_options: Sequence[str], profile_out: Path) -> list[Step]:
    files = sorted((ROOT / "tests").rglob("test_*.py"))
    tests = [str(file) for file in files if re.search("cuda|device", file.read_text(encoding="utf-8"), re.IGNORECASE)]
    parity = [
        Figure(f"% of videos, {other}", rf"{other}: .* agree \({NUMBER}%\)")
        for other in ("against the published scorer", "GPU against CPU")
    ]
    reward = Figure("clips/s", rf"{NUMBER} clips/s.*the frames$", REWARD_CLIPS / REWARD_SECONDS)
    rendering = Figure("RGB frames/s", rf"\| {NUMBER} \|$")
    real = f"dataset={SHARED / 'real/dataset'}", f"videos={SHARED / 'real/outputs'}"
    return [
        Step("Tests", ["pytest", "-q", *tests], [Figure("passed", rf"{NUMBER} passed")]),
        *(kernel_step([name], kernel_options) for name in KERNELS),
        Step("Parity", ["benchmarks.parity", "--trackers", "ncc", "optical_flow"], parity),
        *(_scoring_step(*pair) for pair in TARGET_VIDEOS_PER_S.items()),
        _ceiling_step(),
        Step("Reward", ["benchmarks.reward", "--clips", str(REWARD_CLIPS), "--device", "cuda"], [reward]),
        Step("Rendering", ["benchmarks.generation", "--scale", "0.05", "--device", "cuda"], [rendering]),
        Step("Profile (see its own table)", ["vrbench.run", "job=profile", *real, f"out={profile_out}", "device=cuda"]),
    ]


def run(step: Step) -> list[Row]:
    print(f"\n$ python -m {' '.join(step.command)}", flush=True)
    command, lines = [sys.executable, "-u", "-m", *step.command], []
    environment = os.environ | {"VRBENCH_REQUIRE_GPU": "1", "PYTHONIOENCODING": "utf-8"}
    with subprocess.Popen(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, encoding="utf-8") as process:
        for line in process.stdout or ():
            print(line, end="", flush=True)
            lines.append(line)
    return read_figures(step, "".join(lines), failed=process.returncode != 0)


def read_figures(step: Step, output: str, *, failed: bool) -> list[Row]:
    rows = []
    for figure in step.figures:
        numbers = [float(text.replace(",", "")) for text in re.findall(figure.pattern, output, re.MULTILINE)]
        if failed or not numbers:
            outcome = "FAILED"
        elif figure.target is None:
            outcome = "ran"
        else:
            outcome = "met" if min(numbers) >= figure.target else "MISSED"
        measured = f"{min(numbers):,.10g}" if numbers else "not measured"
        target = "" if figure.target is None else f"≥ {figure.target:g}"
        rows.append(Row(f"{step.title}: {figure.title}", measured, target, outcome))
    return rows or [Row(step.title, "", "", "FAILED" if failed else "ran")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda", help="cpu times only the kernels")
    parser.add_argument("--quick", action="store_true", help="time the kernels on tiny sizes")
    arguments = parser.parse_args()
    if arguments.device == "cuda" and not torch.cuda.is_available():
        raise SystemExit("No CUDA device, so nothing was checked or timed.")
    options = ["--device", arguments.device, *["--quick"] * arguments.quick]
    with TemporaryDirectory() as folder:
        on_gpu = arguments.device == "cuda"
        steps = gpu_steps(options, Path(folder) / "profile") if on_gpu else [kernel_step(list(KERNELS), options)]
        rows = [row for step in steps for row in run(step)]
    print("\n| Figure | Measured | Target | Outcome |\n|---|---|---|---|")
    for row in rows:
        print("|", " | ".join(row), "|")
    # Targets are for a GPU at full size.
    faults = {"FAILED", "MISSED"} if on_gpu and not arguments.quick else {"FAILED"}
    sys.exit(any(row.outcome in faults for row in rows))


if __name__ == "__main__":
    main()
