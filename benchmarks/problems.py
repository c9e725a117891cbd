"""Prepared problems a second from a DataLoader, where their CPU time goes, and memory over the run.

python -m benchmarks.problems [--seconds 60] [--workers 2] [--game maze] [--difficulty easy] [--skin plain]
"""

import argparse
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from itertools import islice
from pkgutil import resolve_name
from typing import Any
from unittest.mock import patch

import cv2
import psutil
import torch
from torch.utils.data import DataLoader

from benchmarks.common import describe_machine, usable_cores
from vrbench import Problems

TARGET_RATE, WARM_UP, PROFILED = 200, 200, 200
TEMPLATE = "vrbench.tracking.robust.template"
# Each step's time leaves out that of the steps within it.
STEPS = {
    "Generate and solve": ["vrbench.training.level_draws:LevelDraws.draw"],
    "Draw both pictures": ["vrbench.training.problem_maker:picture"],
    "Distances to walls and goal": ["vrbench.referee.prepared_level:PreparedLevel.of_board"],
    "Graph of moves": ["vrbench.referee.prepared_level:PreparedLevel.make_ready"],
    "Lift the sprites": [f"{TEMPLATE}:to_ycc", f"{TEMPLATE}:lift_sprites"],
    "Shrink to the views": [f"{TEMPLATE}:shrink"],
    "Colour table": [f"{TEMPLATE}:_colour_table"],
    "Measure the marks": [f"{TEMPLATE}:_marks"],
    "Camera guides and contrast": [f"{TEMPLATE}:make_guide", f"{TEMPLATE}:_contrasts", f"{TEMPLATE}:_is_bare"],
    "Patches and tiles": [f"{TEMPLATE}:_patches", f"{TEMPLATE}:find_tiles"],
    "Rest of the tracker's template": ["vrbench.referee.prepared_level:build_template"],
    "State, id and the rest": ["vrbench.training.problems:Problems.problem_at"],
}


def profile(problems: Problems) -> dict[str, float]:
    """CPU ms a problem, by step, in this process."""
    seconds, within = Counter[str](), [0.0]

    def timed(step: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **options: Any) -> Any:
            within.append(0)
            began = time.process_time()
            result = function(*arguments, **options)
            took = time.process_time() - began
            seconds[step] += took - within.pop()  # type: ignore[assignment]
            within[-1] += took
            return result

        return call

    for _ in islice(problems, WARM_UP):
        pass
    with ExitStack() as patches:
        for step, names in STEPS.items():
            for name in names:
                patches.enter_context(patch(name.replace(":", "."), timed(step, resolve_name(name))))
        for _ in islice(problems, PROFILED):
            pass
    return {step: 1000 * seconds[step] / PROFILED for step in STEPS}


def usage() -> tuple[float, float]:
    """CPU seconds and resident MB, of this process and its workers."""
    processes = [psutil.Process(), *psutil.Process().children()]
    return sum(sum(one.cpu_times()[:2]) for one in processes), sum(one.memory_info().rss for one in processes) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--workers", type=int, default=usable_cores())
    parser.add_argument("--batch-size", type=int, default=8)
    for name, default in {"game": "maze", "difficulty": "easy", "skin": "plain", "resolution": "832x480"}.items():
        parser.add_argument(f"--{name}", default=default)
    options = parser.parse_args()
    torch.set_num_threads(1)
    cv2.setNumThreads(0)
    problems = Problems(options.game, options.difficulty, skin=options.skin, resolution=options.resolution)
    print(describe_machine())
    steps = profile(problems)
    print("| Step | CPU ms a problem |\n|---|---|")
    for step, ms in (steps | {"In one process": sum(steps.values())}).items():
        print(f"| {step} | {ms:.2f} |")

    batches = iter(DataLoader(problems, batch_size=options.batch_size, num_workers=options.workers))
    for _ in islice(batches, WARM_UP // options.batch_size):
        pass
    (cpu_before, _), began, count, memory = usage(), time.perf_counter(), 0, list[float]()
    while (seconds := time.perf_counter() - began) < options.seconds:
        count += len(next(batches))
        if seconds > len(memory) * options.seconds / 5:
            memory.append(usage()[1])
    cpu_ms = 1000 * (usage()[0] - cpu_before) / count
    print(f"\n{options.workers} workers: {count / seconds:.0f} problems a second (target {TARGET_RATE} on 2 cores)")
    print(f"{cpu_ms:.1f} CPU ms a problem, transfer included")
    print(f"Resident MB over {count:,} problems: {', '.join(f'{each:.0f}' for each in memory)}")


if __name__ == "__main__":
    main()
