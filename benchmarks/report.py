"""How long a large report takes to build, and to open in Chromium: python -m benchmarks.report

The rows are made up, after those of real videos. Each has a noisy path of 241 frames; three in five have a drifting
camera, and one in five a pushed box. No video files exist.
"""

import argparse
import json
import random
import shutil
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.common import describe_machine, run_vrbench
from vrbench.games.registry import default_games
from vrbench.records.results import VideoResult
from vrbench.records.run_folder import PATHS, PATHS_FILE, RESULTS, RESULTS_FILE, write_summary

MODELS, SAMPLES, FRAMES, SIDE_PX = 10, 5, 241, 512
FAULTS = ("through_wall", "jump", "scene_changed", "player_duplicated", "never_arrives")
MOVES = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}
# Far more than share a file of the site, so repeats don't flatter its size.
DISTINCT_TRACKS = 1000
OPENINGS = 5


def made_up_track(rng: np.random.Generator, number: int) -> tuple[dict[str, list], str]:
    """A row's moves, and its arrays as they are in paths.jsonl."""
    moves = rng.choice(list(MOVES), rng.integers(2, 18)).tolist()
    frames = np.sort(rng.choice(np.arange(5, FRAMES, 5), len(moves), replace=False)) - rng.integers(0, 5, len(moves))
    corners = SIDE_PX / 2 + 45 * np.cumsum([(0, 0), *map(MOVES.get, moves)], axis=0)
    route = np.stack([np.interp(np.arange(FRAMES), [0, *frames], side) for side in corners.T], axis=1)
    drift = rng.normal(rng.normal(0, 0.05, 4), 0.08, (FRAMES, 4)).cumsum(axis=0)
    arrays = {
        "path_xy": route + rng.normal(0, 0.3, route.shape),
        "box_xy": route + rng.normal(45, 0.3, route.shape) if number % 5 == 0 else None,
        "camera_xywh": drift + np.array([0, 0, SIDE_PX, SIDE_PX]) if rng.random() < 0.6 else None,
    }
    text = json.dumps({name: None if px is None else px.round(2).tolist() for name, px in arrays.items()})
    return {"moves": moves, "move_frames": frames.tolist()}, text[1:-1]


def write_run(out: Path, count: int) -> None:
    draw, games, rng = random.Random(0), default_games(), np.random.default_rng(0)
    tracks = [made_up_track(rng, number) for number in range(DISTINCT_TRACKS)]
    out.mkdir()
    with (out / RESULTS_FILE).open("w") as results, (out / PATHS_FILE).open("w") as paths:
        for number in range(count):
            model, (level, sample) = number * MODELS // count, divmod(number % (count // MODELS), SAMPLES)
            game, difficulty = games[level % len(games)], ("easy", "medium", "hard")[level % 3]
            name, solved = f"{difficulty}_{level:04d}", draw.random() < (model + 1) / (MODELS + 1)
            video, (moves, arrays) = f"model-{model}/{game}/1/{name}_{sample}.mp4", tracks[number % DISTINCT_TRACKS]
            row = vars(VideoResult(video, f"model-{model}", "eval", game, "1", difficulty, name, sample)) | moves
            row |= {key: draw.random() for key in ("progress", "efficiency", "pr", "sd", "mf")}
            row |= {"sr": float(solved), "em": float(solved and draw.random() < 0.5), "key": draw.randbytes(16).hex()}
            row |= {"solved": solved, "reached_goal": solved or draw.random() < 0.5, "unsure": draw.random() < 0.05}
            kinds, frames = draw.sample(FAULTS, 0 if solved else 2), sorted(draw.sample(range(FRAMES), 2))
            row["faults"] = [{"kind": kind, "frame": frame} for kind, frame in zip(kinds, frames, strict=False)]
            row["reason"] = f"won in {len(moves['moves'])} moves, arriving in frame {moves['move_frames'][-1]}"
            if not solved:
                row["reason"] = f"went through a wall after {len(moves['moves'])} moves, in frame {frames[0]}"
            row["content"] = f"{draw.randbytes(6).hex()}-{level:08x}"
            row |= {"frames": FRAMES, "width": SIDE_PX, "height": SIDE_PX, "fps": 24.0}
            results.write(json.dumps(RESULTS.stamp(row)) + "\n")
            paths.write(f'{{"format_version": {PATHS.version}, "video": "{video}", {arrays}}}\n')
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
        sizes = Counter[str]()
        for path in site.rglob("*.*"):
            sizes["/".join(path.relative_to(site).parts[:2])] += path.stat().st_size
        print("Largest:", ", ".join(f"{name} {size / 1e6:.1f} MB" for name, size in sizes.most_common(4)))
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            for name, shown in {"Leaderboard": ".board", "Videos": ".card"}.items():
                seconds = []
                for _ in range(OPENINGS):
                    with browser.new_page() as page:  # Each has an empty cache.
                        started = time.perf_counter()
                        page.goto(f"{(site / 'index.html').as_uri()}#{name}")
                        page.wait_for_selector(f"body[data-ready] {shown}")
                        seconds.append(time.perf_counter() - started)
                print(f"{name} opened in a median of {np.median(seconds):.2f} s: {np.round(seconds, 2)}")
    print(describe_machine())


if __name__ == "__main__":
    main()
