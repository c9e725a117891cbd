"""Videos a second of `vrbench.run`, beside the OpenCV baseline and the decode ceiling, on the same videos and cores.

python -m benchmarks.scoring                                  the 600 standard clips of `benchmarks.workload`
python -m benchmarks.scoring --levels 20 --rows ceiling ncc   fewer clips, and some of the rows
python -m benchmarks.scoring --real DIR [--only-real]         also a folder of dataset/, outputs/ and truth.json

`--real` defaults to real/ in the folder that VRBENCH_TEST_DATA names.

A rate is of the whole command, with its start-up and report. The ceiling is decoding alone, so the share of it leaves
those out. A cold run starts with nothing cached about any level; kernels are compiled before it, untimed.
"""

import argparse
import json
import shutil
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from benchmarks import workload
from benchmarks.common import describe_machine, find_test_data, run_vrbench, say_left_out, usable_cores
from vrbench import Hardware, find_levels, pair_videos
from vrbench.levels.state_file import read_level
from vrbench.profiling.decoding import decode_rate
from vrbench.records.run_folder import read_results, read_summary
from vrbench.scoring.pairing import Pairing
from vrbench.scoring.pipeline.tasks import VideoTask

SETTINGS = {
    "ncc": ("tracker=ncc", "referee=false"),
    "referee": ("tracker=robust", "referee=true"),
    "optical_flow": ("tracker=optical_flow", "referee=false"),
}
ROWS = ("baseline", "ceiling", "ncc", "referee")
CACHES = ("cold", "warm")


@dataclass(frozen=True)
class Run:
    """`right` of the `judged` videos, those whose truth is sure, are called solved or not as they should be."""

    videos: int
    seconds: float
    scoring_seconds: float
    peak_gb: float
    device: str
    decoder: str
    right: int
    judged: int

    @property
    def videos_per_s(self) -> float:
        return self.videos / self.seconds

    @property
    def scoring_videos_per_s(self) -> float:
        """Without start-up and the report."""
        return self.videos / self.scoring_seconds


@dataclass
class Figures:
    """`baseline` and `ceiling` are videos a second. `runs` are by row and cache, such as ("ncc", "warm")."""

    baseline: float | None = None
    ceiling: float | None = None
    runs: dict[tuple[str, str], Run] = field(default_factory=dict)

    def describe(self, row: str, cache: str) -> str:
        run = self.runs[row, cache]
        over = f" ({run.videos_per_s / self.baseline:.1f}× the baseline)" if self.baseline else ""
        share = f" ({run.scoring_videos_per_s / self.ceiling:.0%} of the ceiling)" if self.ceiling else ""
        return (
            f"{row}, {cache} cache, {run.device}, {run.decoder}: {run.videos_per_s:.2f} videos/s{over} on {run.videos} "
            f"videos, {run.scoring_videos_per_s:.2f} without start-up{share}, peak {run.peak_gb:.2f} GB, "
            f"{'verdict' if row == 'referee' else 'SR'} right on {run.right} of {run.judged}"
        )


def pairings(folder: Path) -> list[Pairing]:
    return [
        pair for pair in pair_videos(folder / "outputs", find_levels(folder / "dataset")) if pair.video and pair.level
    ]


def baseline_rate(folder: Path, limit: int, tracker: str = "ncc") -> float:
    """Videos a second of the OpenCV scorer on every core, on a seeded sample of at most `limit`."""
    from benchmarks import baseline

    pairs = pairings(folder)
    jobs = [
        {"state_path": pair.level.state, "video_path": pair.video, "solution_paths": pair.level.solutions}
        for pair in Random(0).sample(pairs, min(limit, len(pairs)))
    ]
    started = time.perf_counter()
    results = baseline.score_videos([job | {"tracker": tracker} for job in jobs], usable_cores())
    if errors := [result["error"] for result in results if result["status"] != "ok"]:
        raise SystemExit(f"the baseline failed: {errors[0]}")
    return len(jobs) / (time.perf_counter() - started)


def decode_ceiling(folder: Path, device: str = "auto") -> float:
    """Videos a second of decoding alone, with every decoder and core."""
    clips = [VideoTask(pair.video, read_level(pair.level.state)) for pair in pairings(folder)]
    return len(clips) / decode_rate(clips, Hardware(device)).seconds


def time_runs(
    folder: Path, row: str, device: str = "auto", caches: Collection[str] = CACHES
) -> Iterator[tuple[str, Run]]:
    """The cold run, then the warm one, as far as `caches` names them. A warm one alone still needs the cold one."""
    with TemporaryDirectory() as name:
        scratch, settings = Path(name), (*SETTINGS[row], f"device={device}")
        _compile_kernels(folder, settings, scratch / "compiling")
        for cache in CACHES if "warm" in caches else caches:
            out = scratch / cache
            paths = f"dataset={folder / 'dataset'}", f"videos={folder / 'outputs'}", f"out={out}"
            usage = run_vrbench(*paths, *settings, cache=scratch / "cache")
            summary = read_summary(out)
            where = summary["device"], summary["decoder"]["name"]
            count, marks = summary["counts"]["scored"], _marks(folder, out)
            if cache in caches:
                yield (
                    cache,
                    Run(count, usage.seconds, summary["seconds"], usage.peak_gb, *where, sum(marks), len(marks)),
                )


def measure(
    folder: Path,
    rows: Collection[str] = ROWS,
    device: str = "auto",
    *,
    caches: Collection[str] = CACHES,
    baseline_videos: int = 0,
) -> Figures:
    """Prints each figure as it comes. `baseline_videos` of 0 is 15 for each core."""
    figures = Figures()
    if "baseline" in rows:
        figures.baseline = baseline_rate(folder, baseline_videos or 15 * usable_cores())
        print(f"OpenCV baseline, ncc: {figures.baseline:.2f} videos/s", flush=True)
    if "ceiling" in rows:
        figures.ceiling = decode_ceiling(folder, device)
        print(f"Decode-only ceiling: {figures.ceiling:.2f} videos/s", flush=True)
    for row in filter(rows.__contains__, SETTINGS):
        for cache, run in time_runs(folder, row, device, caches):
            figures.runs[row, cache] = run
            print(figures.describe(row, cache), flush=True)
    return figures


def _compile_kernels(folder: Path, settings: tuple[str, ...], scratch: Path) -> None:
    """Score one video, with a cache folder of its own."""
    pair = pairings(folder)[0]
    (scratch / "videos").mkdir(parents=True)
    shutil.copy(pair.video, scratch / "videos")
    paths = f"dataset={pair.level.folder}", f"videos={scratch / 'videos'}", f"out={scratch / 'out'}"
    run_vrbench(*paths, *settings, cache=scratch / "cache")


def _marks(folder: Path, out: Path) -> list[bool]:
    """Whether each video of a sure truth is called right: by the referee if it ran, else by SR. An error is wrong."""
    file = folder / "truth.json"
    truths = json.loads(file.read_bytes()) if file.exists() else {}
    calls = {row.video: row.sr if row.solved is None else row.solved for row in read_results(out)}
    return [calls.get(video) == truth["solved"] for video, truth in truths.items() if truth.get("sure", True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    workload.add_arguments(parser)
    parser.add_argument("--real", type=Path, default=find_test_data("real"), help="real models' videos")
    parser.add_argument("--only-real", action="store_true", help="leave out the standard clips")
    parser.add_argument("--rows", nargs="+", choices=(*ROWS, "optical_flow"), default=ROWS)
    parser.add_argument("--caches", nargs="+", choices=CACHES, default=CACHES)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--baseline-videos", type=int, default=0, help="the most that it scores; 15 for each core")
    given = parser.parse_args()
    if given.only_real and not given.real:
        parser.error("--only-real needs --real, or VRBENCH_TEST_DATA set to a folder that has real/")
    if given.real and not (given.real / "outputs").is_dir():
        parser.error(f"--real {given.real}: has no outputs/")
    print(describe_machine())
    folders = {}
    if not given.only_real:
        title = f"Standard clips: {given.levels} levels, {given.models} models"
        folders[title] = workload.make_workload(given.data, given.levels, given.models, seed=given.seed)
    if given.real:
        folders["Real videos"] = given.real.absolute()
    else:
        say_left_out("real videos", "--real", "real")
    for title, folder in folders.items():
        print(f"\n{title}", flush=True)
        measure(folder, given.rows, given.device, caches=given.caches, baseline_videos=given.baseline_videos)


if __name__ == "__main__":
    main()
