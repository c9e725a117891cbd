"""Verdicts on drawn lines, and their speed: `python -m benchmarks.lines [--boards N] [--images N]`."""

import argparse
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

import cv2
import numpy as np
import psutil
from PIL import Image

from vrbench import Hardware, Scorer, ScoreSettings, find_levels, pair_videos
from vrbench.levels.state_file import write_level
from vrbench.models.foreign import ForeignBoard, foreign_board
from vrbench.referee.lines import LineLevel, judge_line
from vrbench.video.pictures import Pixels

GAMES = ("maze", "wallmaze", "trapfield")
ANSWERS = (None, "cut_short", "spliced", "through_wall")
MOVES = {(-1, 0): "up", (1, 0): "down", (0, -1): "left", (0, 1): "right"}


class Tally(NamedTuple):
    """`wrong` names the answers whose verdict is wrong and not `unsure`."""

    answers: int
    right: int
    unsure: int
    wrong: list[str]


def resized(pixels: Pixels, random: Random) -> Pixels:
    size_xy = np.array(pixels.shape[1::-1]) * random.uniform(0.75, 2) * (1, random.uniform(0.85, 1.15))
    return np.asarray(Image.fromarray(pixels).resize(tuple(size_xy.astype(int)), Image.Resampling.BICUBIC))


def padded(pixels: Pixels, random: Random) -> Pixels:
    bars = [random.randrange(max(pixels.shape) // 4) for _ in range(4)]
    return cv2.copyMakeBorder(pixels, *bars, cv2.BORDER_CONSTANT, value=(random.choice((0, 128, 255)),) * 3)


def cropped(pixels: Pixels, random: Random) -> Pixels:
    """By up to 2% on each side, and brought back to its size, which also shifts it."""
    height, width = pixels.shape[:2]
    top, bottom, left, right = (round(random.uniform(0, 0.02) * side) for side in (height, height, width, width))
    return cv2.resize(pixels[top : height - bottom, left : width - right], (width, height))


def drifted(pixels: Pixels, random: Random) -> Pixels:
    gains, lifts = ([random.uniform(*bounds) for _ in range(3)] for bounds in ((0.85, 1.08), (-10, 18)))
    return (255 * (pixels / 255) ** random.uniform(0.9, 1.1) * gains + lifts).clip(0, 255).astype(np.uint8)


def recompressed(pixels: Pixels, random: Random) -> Pixels:
    jpeg = cv2.imencode(".jpg", pixels[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, random.randrange(50, 90)))[1]
    return cv2.cvtColor(cv2.imdecode(jpeg, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)


def edited(pixels: Pixels, random: Random) -> Pixels:
    for change in cropped, drifted, padded, resized, recompressed:
        pixels = change(pixels, random)
    return pixels


CHANGES: dict[str, Callable[[Pixels, Random], Pixels]] = {
    "as drawn": lambda pixels, _: pixels,
    **{change.__name__: change for change in (resized, padded, cropped, drifted, recompressed)},
    "all five": edited,
}


def boards(count: int, first_seed: int = 0) -> Iterator[tuple[int, ForeignBoard]]:
    return ((seed, foreign_board(seed, GAMES[seed % len(GAMES)])) for seed in range(first_seed, first_seed + count))


def true_moves(board: ForeignBoard) -> list[str]:
    return [MOVES[tuple(step)] for step in np.sign(np.diff(board.layout.route[:, 0], axis=0)).tolist()]


def accuracy(count: int = 210, first_seed: int = 0) -> dict[str, Tally]:
    """By change. Each board has a solution, three faulty answers and another level's solution, under one change.

    A solution is right with exactly its moves, and another level's if it fails.
    """
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    wrong = defaultdict(list)
    for seed, board in boards(count, first_seed):
        change, random = list(CHANGES)[seed % len(CHANGES)], Random(seed)
        level = LineLevel(board.level, board.picture)
        other = foreign_board(seed + 10**6, board.game)
        answers = {fault or "solution": board.line(fault) for fault in ANSWERS} | {"another level": other.line()}
        for name, pixels in answers.items():
            verdict = judge_line(level, CHANGES[change](pixels, random)).verdict
            right = verdict.solved and verdict.moves == true_moves(board) if name == "solution" else not verdict.solved
            counts[change].update(answers=1, right=right, unsure=verdict.unsure and name != "another level")
            if not (right or verdict.unsure):
                wrong[change].append(f"seed {seed}, {name}: {verdict.reason}")
    return {name: Tally(its["answers"], its["right"], its["unsure"], wrong[name]) for name, its in counts.items()}


def speed(images: int = 400, cores: int = 2, side_px: int = 1024) -> dict[str, float]:
    """A whole run with one answer a level, each a PNG of `side_px`, and every other one cut short. Nothing is cached.

    As in a run's summary, the time leaves out the wait for the first worker. The start of later ones counts.
    """
    with tempfile.TemporaryDirectory() as scratch:
        dataset, answers = Path(scratch, "dataset"), Path(scratch, "model")
        answers.mkdir()
        for seed, board in boards(images):
            folder, name = dataset / board.game / "foreign" / "easy", f"board_{seed:05}"
            for kind in "states", "images":
                (folder / kind).mkdir(parents=True, exist_ok=True)
            write_level(board.level, folder / "states" / f"{name}.json")
            Image.fromarray(board.picture).save(folder / "images" / f"{name}.png", compress_level=1)
            answer = Image.fromarray(board.line("cut_short" if seed % 2 else None))
            size = tuple(round(side * side_px / max(answer.size)) for side in answer.size)
            answer.resize(size, Image.Resampling.BICUBIC).save(answers / f"{name}.png", compress_level=1)
        pairings = pair_videos(answers, find_levels(dataset), answer="line")
        with Scorer(ScoreSettings(answer="line"), Hardware(workers=cores), videos=images) as scorer:
            cpu_before, started = _cpu_seconds(), time.perf_counter()
            solved = sum(bool(scored.result.solved) for scored in scorer.score(pairings))
            seconds, cpu_seconds = time.perf_counter() - started, _cpu_seconds() - cpu_before
    return {"images a second": images / seconds, "CPU ms an image": 1000 * cpu_seconds / images, "solved": solved}


def _cpu_seconds() -> float:
    processes = psutil.Process(), *psutil.Process().children(recursive=True)
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--boards", type=int, default=210)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--images", type=int, default=400)
    arguments = parser.parse_args()
    for change, tally in accuracy(arguments.boards, arguments.first_seed).items():
        print(f"{change:14}{tally.right} of {tally.answers} right, {tally.unsure} unsure", *tally.wrong, sep="\n  ")
    if arguments.images:
        print(*(f"{name}: {value:.1f}" for name, value in speed(arguments.images).items()), sep="\n")


if __name__ == "__main__":
    main()
