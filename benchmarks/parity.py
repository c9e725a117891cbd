"""How often our numbers agree with the published scorer's, and the GPU's with the CPU's.

python -m benchmarks.parity [--data DIR ...] [--trackers ncc optical_flow csrt]

A folder holds dataset/, outputs/ and the published scorer's results as reference-<tracker>.json. Without such a
file, as in a folder of `benchmarks.workload`, only the GPU is compared with the CPU. The default folders are
sample/ and real/ in the folder that VRBENCH_TEST_DATA names.
"""

import argparse
import json
from collections.abc import Collection, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from benchmarks.common import describe_machine, find_test_data
from vrbench.levels.dataset import find_levels
from vrbench.scoring.pairing import pair_videos
from vrbench.scoring.scorer import Scorer
from vrbench.scoring.settings import Hardware, ScoreSettings

TOLERANCES = {"sr": 0.0, "em": 0.0, "pr": 0.02, "mf": 0.02}
Rows = Mapping[str, Mapping[str, Any]]


def score(data: Path, names: Collection[str] | None, tracker: str, device: str = "cpu") -> Rows:
    """The videos of these names, or all."""
    pairings = pair_videos(data / "outputs", find_levels(data / "dataset"))
    pairings = [pair for pair in pairings if pair.video and (names is None or pair.name in names)]
    with Scorer(ScoreSettings(tracker=tracker, referee=False), Hardware(device=device)) as scorer:
        return {str(scored.result.video): asdict(scored.result) for scored in scorer.score(pairings)}


def disagreements(ours: Rows, theirs: Rows) -> list[str]:
    """Videos where SR or EM differs, or PR or MF by more than 0.02, as far as `theirs` has them."""

    def agrees(row: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
        shared = TOLERANCES.keys() & other.keys()
        return row["status"] == "ok" and all(abs(row[key] - other[key]) <= TOLERANCES[key] for key in shared)

    return [name for name, other in theirs.items() if not agrees(ours[name], other)]


def _report(title: str, ours: Rows, theirs: Rows) -> None:
    wrong = disagreements(ours, theirs)
    print(f"{title}: {len(theirs) - len(wrong)}/{len(theirs)} agree ({1 - len(wrong) / len(theirs):.1%})", flush=True)
    for name in wrong:
        print(" ", name, {key: (ours[name][key], theirs[name][key]) for key in TOLERANCES if key in theirs[name]})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, nargs="+")
    parser.add_argument("--trackers", nargs="+", default=["ncc", "optical_flow", "csrt"])
    arguments = parser.parse_args()
    folders = arguments.data or [folder for folder in map(find_test_data, ("sample", "real")) if folder]
    if not folders:
        parser.error("give --data, or set VRBENCH_TEST_DATA to a folder that has sample/ or real/")
    print(describe_machine())
    for tracker in arguments.trackers:
        for data in folders:
            file, on_gpu = data / f"reference-{tracker}.json", torch.cuda.is_available() and tracker != "csrt"
            if not file.exists() and not on_gpu:
                print(f"{data.name}, {tracker}: nothing to compare with, as there is no {file.name}")
                continue
            reference = json.loads(file.read_bytes()) if file.exists() else None
            ours = score(data, reference, tracker)
            if reference:
                _report(f"{data.name}, {tracker}, against the published scorer", ours, reference)
            if on_gpu:
                _report(f"{data.name}, {tracker}, GPU against CPU", score(data, reference, tracker, "cuda"), ours)


if __name__ == "__main__":
    main()
