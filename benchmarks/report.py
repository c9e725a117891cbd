"""How long a large report takes to build, and to open in Chromium: python -m benchmarks.report

The rows are made up. Each has a path of 193 frames, and one in four has a moving camera. No video files exist.
"""

import argparse
import json
import random
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.common import describe_machine, run_vrbench
from vrbench.games.registry import default_games
from vrbench.records.results import VideoResult
from vrbench.records.run_folder import FORMAT_VERSION, PATHS_FILE, RESULTS_FILE, write_summary

MODELS, SAMPLES, FRAMES = 10, 5, 193
FAULTS = ("through_wall", "jump", "scene_changed", "player_duplicated", "never_arrives")


def write_run(out: Path, count: int) -> None:
    draw, games, rng = random.Random(0), default_games(), np.random.default_rng(0)
    path_xy, camera_xywh = (json.dumps(rng.uniform(0, 512, (FRAMES, n)).round(2).tolist()) for n in (2, 4))
    out.mkdir()
    with (out / RESULTS_FILE).open("w") as results, (out / PATHS_FILE).open("w") as paths:
        for number in range(count):
            model, (level, sample) = number * MODELS // count, divmod(number % (count // MODELS), SAMPLES)
            game, difficulty = games[level % len(games)], ("easy", "medium", "hard")[level % 3]
            name, solved = f"{difficulty}_{level:04d}", draw.random() < (model + 1) / (MODELS + 1)
            video = f"model-{model}/{game}/1/{name}_{sample}.mp4"
            row = vars(VideoResult(video, f"model-{model}", "eval", game, "1", difficulty, name, sample))
            row |= {key: draw.random() for key in ("progress", "pr", "sr", "sd", "em", "mf")}
            row |= {"solved": solved, "reached_goal": solved or draw.random() < 0.5, "unsure": False}
            row["faults"] = [{"kind": kind, "frame": 90} for kind in draw.sample(FAULTS, 0 if solved else 2)]
            row |= {"frames": FRAMES, "width": 512, "height": 512, "fps": 24.0, "format_version": FORMAT_VERSION}
            results.write(json.dumps(row) + "\n")
            paths.write(
                f'{{"format_version": {FORMAT_VERSION}, "video": "{video}", "path_xy": {path_xy}, "box_xy": null, '
                f'"camera_xywh": {"null" if number % 4 else camera_xywh}}}\n'
            )
    write_summary(out, {"tracker": "robust", "protocol": "vrbench", "config": {"videos": str(out / "videos")}})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=int, default=100_000)
    count = parser.parse_args().results
    with tempfile.TemporaryDirectory() as folder:
        run, site = Path(folder, "run"), Path(folder, "site")
        write_run(run, count)
        usage = run_vrbench("job=report", f"runs=[{run}]", f"out={site}", cache=Path(folder, "cache"))
        size_mb = sum(path.stat().st_size for path in site.rglob("*.*")) / 1e6
        print(f"{count:,} results: built in {usage.seconds:.1f} s, peak {usage.peak_gb:.2f} GB, {size_mb:.0f} MB")
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            for name, shown in {"Leaderboard": ".board", "Videos": ".card"}.items():
                page, started = browser.new_page(), time.perf_counter()
                page.goto(f"{(site / 'index.html').as_uri()}#{name}")
                page.wait_for_selector(f"body[data-ready] {shown}")
                print(f"{name} opened in {time.perf_counter() - started:.2f} s")
    print(describe_machine())


if __name__ == "__main__":
    main()
