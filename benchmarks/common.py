"""What the benchmarks share: the machine's name, the test data, and measuring a command."""

import os
import platform
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import psutil


class Usage(NamedTuple):
    seconds: float
    peak_gb: float


def find_test_data(part: str) -> Path | None:
    """A part of the test data (sample, real or field), if VRBENCH_TEST_DATA names a folder that has it."""
    root = os.environ.get("VRBENCH_TEST_DATA")
    if not root:
        return None
    if not Path(root).is_dir():
        raise SystemExit(f"VRBENCH_TEST_DATA={root}: no such folder")
    return Path(root, part) if Path(root, part).is_dir() else None


def say_left_out(what: str, flag: str, part: str) -> None:
    print(f"Left out: {what}. Give {flag}, or set VRBENCH_TEST_DATA to a folder that has {part}/.")


def usable_cores() -> int:
    """Not vrbench's own, so that a benchmark of the public API can be run against any release."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def describe_machine() -> str:
    import torch

    info = Path("/proc/cpuinfo")
    lines = info.read_text(encoding="utf-8").splitlines() if info.exists() else []
    cpu = next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), platform.machine())
    gpu = torch.cuda.get_device_name() if torch.cuda.is_available() else "no GPU"
    return f"{usable_cores()} cores of {cpu}, {gpu}, torch {torch.__version__}"


def run_vrbench(*arguments: str, cache: Path) -> Usage:
    """Wall time of the whole command, start-up included, and the peak resident memory of all its processes."""
    command = [sys.executable, "-m", "vrbench.run", *arguments]
    started, peak = time.perf_counter(), 0
    environment = os.environ | {"VRBENCH_CACHE": str(cache)}
    with psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            try:
                peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children(recursive=True))))
            except psutil.Error:
                continue
            time.sleep(0.1)
    if process.returncode:
        raise SystemExit(f"failed: {' '.join(command)}")
    return Usage(time.perf_counter() - started, peak / 1e9)
