"""Search for cheats that the referee accepts: python -m benchmarks.cheats [--clips 20000] [--seed N] [--workers N]."""

import argparse
import math
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from benchmarks.cheats import report
from benchmarks.cheats.arena import GAMES
from benchmarks.cheats.cheating import CHEATING
from benchmarks.cheats.search import CLIPS_A_BOUT, timed_bout
from benchmarks.common import describe_machine, usable_cores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=20_000, help=f"rounded up to bouts of {CLIPS_A_BOUT} on one level")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--games", nargs="+", choices=CHEATING, default=GAMES)
    parser.add_argument("--workers", type=int, default=usable_cores())
    parser.add_argument("--bout", type=int, nargs="+", help="run only these, as named beside a miss")
    parser.add_argument("--keep", type=Path, help="a folder for the path of each miss, as .npz")
    options = parser.parse_args()
    if min(options.clips, options.workers) < 1:
        parser.error("--clips and --workers must be at least 1")
    bouts, run = (
        options.bout or range(math.ceil(options.clips / CLIPS_A_BOUT)),
        partial(timed_bout, options.seed, options.games),
    )
    trials, seconds = [], 0.0
    with ProcessPoolExecutor(options.workers, get_context("spawn")) as pool:
        for found, spent in (pool.map if options.workers > 1 else map)(run, bouts):
            trials, seconds = trials + found, seconds + spent
            for row, trial in ((row, trial) for row, trial in enumerate(found) if trial.miss):
                print(report.describe(trial, options.seed), flush=True)
                if options.keep:
                    options.keep.mkdir(parents=True, exist_ok=True)
                    name = f"{options.seed}_{trial.bout}_{row}"
                    np.savez(options.keep / name, xy=trial.clip.xy, cover=trial.clip.cover)
    print(f"\n{report.table(trials, 'game', lambda trial: trial.game)}")
    print(f"\n{report.table(trials, 'player', lambda trial: trial.clip.kind.split(', ')[-1])}")
    print(f"\n{report.table(trials, 'frames', lambda trial: f'{len(trial.clip.xy):3}')}")
    print(f"\nLegal paths accepted: {report.honest_share(trials):.2%}.")
    print(f"{1e3 * seconds / len(trials):.0f} ms of CPU a clip, on {describe_machine()}.")
    raise SystemExit(not report.meets_targets(trials))


if __name__ == "__main__":
    main()
