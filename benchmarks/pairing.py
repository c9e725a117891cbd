"""`pair=picture` among levels of one skin, many of which differ only in where the player or the goal stands.

python -m benchmarks.pairing [--levels 10000] [--videos 200] [--skin plain] [--difficulty hard]
"""

import argparse
import os
import time
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice, product
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import torch

from benchmarks.common import describe_machine
from vrbench.games.filming import picture, write_png
from vrbench.games.grid import BLOCKED, FLOOR, GOAL, PLAYER, cells_where
from vrbench.games.maze import Maze
from vrbench.games.registry import game_params
from vrbench.levels.dataset import find_levels
from vrbench.levels.state_file import write_level
from vrbench.render.skins.lookup import find_skin
from vrbench.scoring.pairing.pictures.matching import match_by_picture
from vrbench.video.encode import write_video

PLACES = 10


def _resized(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)


def _padded(pixels: np.ndarray, across: int, down: int, rgb: tuple[int, int, int]) -> np.ndarray:
    return cv2.copyMakeBorder(pixels, down, down, across, across, cv2.BORDER_CONSTANT, value=rgb)


CHANGES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "stretched": lambda pixels: _resized(pixels, 832, 480),
    "black bars": lambda pixels: _padded(_resized(pixels, 480, 480), 176, 0, (0, 0, 0)),
    "white all round": lambda pixels: _padded(_resized(pixels, 400, 400), 120, 40, (255, 255, 255)),
    "tinted": lambda pixels: (255 * (_resized(pixels, 512, 512) / 255) ** 1.1 * (0.9, 0.85, 0.8) + 15).astype(np.uint8),
}


def near_twins(difficulty: str, random: Random) -> Iterator[Maze]:
    """Each maze with PLACES players and PLACES goals. None comes twice."""
    seen, params = set(), game_params("maze", difficulty)
    while True:
        if (level := Maze.generate(params, random)) is None or level.grid is None:
            continue
        walls = np.where(level.grid == BLOCKED, BLOCKED, FLOOR).astype(np.uint8)
        cells = random.sample(floor := cells_where(walls == FLOOR), min(2 * PLACES, len(floor)))
        for player, goal in product(cells[::2], cells[1::2]):
            grid = walls.copy()
            grid[player], grid[goal] = PLAYER, GOAL
            if grid.tobytes() not in seen:
                seen.add(grid.tobytes())
                yield Maze(Maze.level_of(grid, player, goal))


def write_workload(folder: Path, levels: int, videos: int, skin_name: str, difficulty: str) -> dict[Path, str | None]:
    """Each video, with its level's name. Every other one shows a twin that is left out of the dataset."""
    random, skin, truths = Random(0), find_skin(Maze.skin_spec, skin_name), dict[Path, str | None]()
    filmed = {index: number for number, index in enumerate(random.sample(range(levels + videos // 2), videos))}
    home, changes = folder / "dataset/maze" / skin_name / difficulty, list(CHANGES.items())
    for index, game in enumerate(islice(near_twins(difficulty, random), levels + videos // 2)):
        name, start, number = f"level_{index:05}", picture(game, skin), filmed.get(index)
        kept = number is None or number % 2 == 0
        if kept:
            write_level(game.level, home / "states" / f"{name}.json")
            write_png(home / "images" / f"{name}.png", start)
        if number is not None:
            kind, change = changes[number // 2 % len(changes)]
            frame = torch.from_numpy(change(start.permute(1, 2, 0).contiguous().numpy())).permute(2, 0, 1)
            write_video(video := folder / kind / f"{number}.mp4", [frame.expand(2, -1, -1, -1)], crf=28)
            truths[video] = name if kept else None
    return truths


def _outcome(truth: str | None, names: list[str]) -> str:
    if truth is None:
        return "absent level: " + ("given another" if names else "refused")
    if names == [truth]:
        return "paired"
    return "in doubt" if truth in names else "given another" if names else "not found"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"levels": 10_000, "videos": 200, "skin": "plain", "difficulty": "hard"}.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    options = parser.parse_args()
    print(describe_machine())
    with TemporaryDirectory() as scratch:
        os.environ["VRBENCH_CACHE"] = f"{scratch}/cache"
        truths = write_workload(Path(scratch), options.levels, options.videos, options.skin, options.difficulty)
        levels = find_levels(Path(scratch, "dataset"))
        for run in ("first run", "with cached thumbnails"):
            started, cpu_s = time.perf_counter(), sum(os.times()[:4])
            matches = match_by_picture(list(truths), levels)
            seconds = f"{time.perf_counter() - started:.1f} s, {sum(os.times()[:4]) - cpu_s:.1f} s of CPU"
            print(f"{len(truths)} videos among {len(levels):,} levels, {run}: {seconds}")
    names = ([level.name for level in found] for found in matches)
    print(dict(Counter(map(_outcome, truths.values(), names))))


if __name__ == "__main__":
    main()
