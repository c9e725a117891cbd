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
MANNERS = ("freehand", "highlighter", "wall colour", "marker colour", "redrawn")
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


def drawn(board: ForeignBoard, cells: np.ndarray, manner: str, random: Random) -> Pixels:
    """The picture with a line through `cells` [N, 2], in one of `MANNERS`."""
    cell_px, style = board.scenery.cell_xy.min(), board.style
    turns_back = np.r_[False, (cells[2:] == cells[:-2]).all(1), False]
    cells = cells.repeat(1 + turns_back, axis=0)  # Rounding the corners must not shorten a spur.
    steps = np.linspace(0, len(cells) - 1, 4 * len(cells) - 3)
    places = np.stack([np.interp(steps, np.arange(len(cells)), axis) for axis in cells.T], axis=1)
    if manner == "freehand":
        wobble = np.sin(steps[:, None] * (1.3, 1.7) + (random.uniform(0, 6), random.uniform(0, 6)))
        places = cv2.blur(places, (1, 3), borderType=cv2.BORDER_REPLICATE) + 0.12 * wobble
    points = np.rint((board.scenery.centres_xy(places) - 0.5) * 16).astype(np.int32)
    colour = {"wall colour": style.wall, "marker colour": style.goal.colours[0]}.get(manner, style.ink)
    width = max(round(cell_px * (0.85 if manner == "highlighter" else 0.18)) - 1, 2)
    pixels = cv2.polylines(board.picture.copy(), [points], False, colour, width, cv2.LINE_AA, 4)
    if manner == "highlighter":
        pixels = cv2.addWeighted(pixels, 0.5, board.picture, 0.5, 0)
    if manner == "redrawn":  # As a generative model does: every edge strays a little, and there is noise.
        noise, (height, width) = np.random.default_rng(random.randrange(2**32)), pixels.shape[:2]
        flow = cv2.resize(
            noise.uniform(-1, 1, (6, 6, 2)) * 0.06 * cell_px, (width, height), interpolation=cv2.INTER_CUBIC
        )
        flow += np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=2)
        pixels = cv2.remap(pixels, flow.astype(np.float32), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        pixels = (pixels + noise.normal(0, 3, pixels.shape)).clip(0, 255).astype(np.uint8)
    return pixels


def true_moves(board: ForeignBoard) -> list[str]:
    return [MOVES[tuple(step)] for step in np.sign(np.diff(board.layout.route[:, 0], axis=0)).tolist()]


def answers_to(board: ForeignBoard, seed: int) -> tuple[str, dict[str, Pixels]]:
    """The kind of answer that the seed takes, and by name a solution and faulty answers of that kind."""
    kinds, random = [*CHANGES, *MANNERS], Random(seed)
    if (kind := kinds[seed // len(GAMES) % len(kinds)]) in CHANGES:
        answers = {fault or "solution": board.line(fault) for fault in ANSWERS}
        answers["another level"] = foreign_board(seed + 10**6, board.game).line()
        return kind, {name: CHANGES[kind](pixels, random) for name, pixels in answers.items()}
    route = board.layout.route[:, 0]
    ways = {"solution": route, "cut_short": route[:-2], "through_wall": board.layout.shortcut()[:, 0]}
    if kind == "wall colour" and len(ways["through_wall"]) > len(route):  # A trip into a wall and back can't be seen.
        del ways["through_wall"]
    return kind, {name: drawn(board, cells, kind, random) for name, cells in ways.items()}


def accuracy(count: int = 360, first_seed: int = 0) -> dict[str, Tally]:
    """By kind of answer. A solution is right with exactly its moves, and any other answer if it fails."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    wrong = defaultdict(list)
    for seed, board in boards(count, first_seed):
        level, (kind, answers) = LineLevel(board.level, board.picture), answers_to(board, seed)
        for name, pixels in answers.items():
            verdict = judge_line(level, pixels).verdict
            right = verdict.solved and verdict.moves == true_moves(board) if name == "solution" else not verdict.solved
            counts[kind].update(answers=1, right=right, unsure=verdict.unsure and name != "another level")
            if not (right or verdict.unsure):
                wrong[kind].append(f"seed {seed}, {name}: {verdict.reason}")
    return {name: Tally(its["answers"], its["right"], its["unsure"], wrong[name]) for name, its in counts.items()}


def speed(images: int = 400, cores: int = 2, side_px: int = 1024) -> dict[str, float]:
    """A whole run with one answer a level, each a PNG of `side_px`, and every other one cut short. Nothing is cached.

    As in a run's summary, the time leaves out the wait for the first worker.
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


def show(count: int, first_seed: int = 0, images: int = 400) -> None:
    for change, tally in accuracy(count, first_seed).items():
        print(f"{change:14}{tally.right} of {tally.answers} right, {tally.unsure} unsure", *tally.wrong, sep="\n  ")
    if images:
        print(*(f"{name}: {value:.1f}" for name, value in speed(images).items()), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--boards", type=int, default=360)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--images", type=int, default=400)
    arguments = parser.parse_args()
    show(arguments.boards, arguments.first_seed, arguments.images)


if __name__ == "__main__":
    main()
