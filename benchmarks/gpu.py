"""Check and time the GPU paths, and set the figures against their targets.

python -m benchmarks.gpu --quick        in 8 minutes: every kernel against its twin, verdicts against the CPU's, and
                                        the rates of NCC, the referee, the reward and the OpenCV baseline
python -m benchmarks.gpu [--real DIR]   also all CUDA tests, optical flow, the decode ceiling, rendering and real clips
python -m benchmarks.gpu --device cpu   the quick steps at a tiny size, to see that they run

`--real` defaults to real/ in the folder that VRBENCH_TEST_DATA names.

It makes its own clips, and needs no network. Each step is a process with a deadline, so a fault or a hang ends only
that step. The exit status is 1 if a step fails or, without --quick, a target is missed.
"""

import argparse
import os
import re
import signal
import sys
import time
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.common import find_test_data, say_left_out
from benchmarks.steps import ROOT, Row, Step, run_together

QUICK_MINUTES, FULL_MINUTES = 8, 90
# Kept back for ending the last step and printing the table.
SPARE_S = 10


class StepGroup(NamedTuple):
    """Steps that run at once. They share the time that is left by `weight`, so what one spares goes to the rest."""

    weight: float
    steps: list[Step]


def quick_groups(options: list[str], on_gpu: bool) -> list[StepGroup]:
    """What is timed runs alone. Making clips, compiling and checking share the cores."""

    def step(title: str, *words: str) -> Step:
        return Step(title, ["benchmarks.gpu_steps", *words, *options])

    untimed = [step("Making clips", "all_clips"), step("Kernel values", "kernel_values")]
    untimed += [step(f"Verdicts of {row}", "verdicts", row) for row in ("ncc", "referee")]
    if on_gpu and find_spec("pytest") and find_spec("hypothesis"):
        untimed.append(
            _tests("Kernel and NVDEC tests", "tests/kernels", "tests/video", "-k", "triton or cuda or nvdec")
        )
    return [
        StepGroup(45, [step("Making the first clips", "first_clips")]),
        StepGroup(165, untimed),
        StepGroup(35, [step("Kernel times", "kernel_times")]),
        StepGroup(40, [step("OpenCV baseline", "baseline")]),
        StepGroup(45, [step("Reward", "reward_times")]),
        *(StepGroup(70, [step(f"Rate of {row}", "rates", row)]) for row in ("ncc", "referee")),
    ]


def further_groups(data: list[str], real: Path | None, scratch: Path) -> list[StepGroup]:
    files = sorted((ROOT / "tests").rglob("test_*.py"))
    tests = [file for file in files if re.search("cuda|device", file.read_text(encoding="utf-8"), re.IGNORECASE)]
    scoring = ["benchmarks.scoring", "--device", "cuda", *data]
    steps = [
        _tests("CUDA tests", *(str(file.relative_to(ROOT)) for file in tests)),
        Step("Decode ceiling", [*scoring, "--rows", "ceiling"]),
        Step("Optical flow", [*scoring, "--rows", "optical_flow"]),
        Step("Rendering", ["benchmarks.generation", "--scale", "0.05", "--device", "cuda"]),
    ]
    if real:
        paths = f"dataset={real / 'dataset'}", f"videos={real / 'outputs'}", f"out={scratch / 'profile'}"
        steps += [
            Step("Real clips: parity", ["benchmarks.parity", "--data", str(real), "--trackers", "ncc", "optical_flow"]),
            Step("Real clips: rates", [*scoring, "--real", str(real), "--only-real"]),
            Step("Real clips: profile", ["vrbench.run", "job=profile", *paths, "device=cuda"]),
        ]
    return [StepGroup(200, [step]) for step in steps]


def _tests(title: str, *selection: str) -> Step:
    return Step(title, ["pytest", "-q", "--tb=short", "-p", "no:cacheprovider", *selection])


def run_groups(groups: list[StepGroup], deadline: float, rows: list[Row]) -> None:
    for index, group in enumerate(groups):
        share = group.weight / sum(later.weight for later in groups[index:])
        run_together(group.steps, share * (deadline - time.monotonic()), rows)


def _describe(device: str) -> str:
    """Ends with one line if the device or a package is missing, since every step would fail alike."""
    from benchmarks.common import describe_machine
    from vrbench.errors import InputError
    from vrbench.kernels.devices import resolve_device

    try:
        resolve_device(device)
        import benchmarks.gpu_steps.timings  # noqa: F401
    except (InputError, ImportError) as error:
        raise SystemExit(f"Nothing was checked or timed: {error}") from error
    return describe_machine()


def main() -> None:
    started = time.monotonic()
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--minutes", type=float, help=f"the limit: {QUICK_MINUTES} if quick, else {FULL_MINUTES}")
    parser.add_argument("--data", type=Path, help="where the clips are kept, else under vrbench's cache folder")
    parser.add_argument("--real", type=Path, help="a folder of dataset/ and outputs/ with real models' videos")
    given = parser.parse_args()
    on_gpu = given.device == "cuda"
    quick = given.quick or not on_gpu
    if given.real and (quick or not (given.real / "outputs").is_dir()):
        parser.error("--real takes a folder with outputs/, and is for a full run on a GPU")
    real = None if quick else given.real or find_test_data("real")
    if not quick and not real:
        say_left_out("real clips", "--real", "real")
    deadline = started + 60 * (given.minutes or (QUICK_MINUTES if quick else FULL_MINUTES)) - SPARE_S
    machine, rows = _describe(given.device), list[Row]()
    if on_gpu:
        os.environ["VRBENCH_REQUIRE_GPU"] = "1"
    # So that a scheduler's time limit, too, ends the steps and prints the table.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            data = ["--data", str(given.data.absolute())] if given.data else []
            groups = quick_groups(["--device", given.device, "--scratch", scratch, *data], on_gpu)
            if not quick:
                groups += further_groups(data, real and real.absolute(), Path(scratch))
            run_groups(groups, deadline, rows)
    except KeyboardInterrupt:
        rows.append(Row("The remaining steps", "interrupted", outcome="FAILED"))
    print(f"\n{machine}; {time.monotonic() - started:.0f} s\n")
    print("| Figure | Measured | Target | Outcome |", "|---|---|---|---|", *rows, sep="\n")
    sys.exit(any(row.outcome == "FAILED" or (row.outcome == "MISSED" and not quick) for row in rows))


if __name__ == "__main__":
    main()
