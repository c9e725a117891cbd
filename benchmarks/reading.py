"""Reading levels from pictures alone, on generated foreign boards whose levels are known.

python -m benchmarks.reading [--boards 1000] [--first-seed 0]
"""

import argparse
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

from benchmarks.common import describe_machine
from vrbench.errors import InputError
from vrbench.games.registry import play
from vrbench.models.foreign import ForeignBoard, foreign_board
from vrbench.reading.pictures.level import LevelReading, read_level_from

FRAMES = 24
OUTCOMES = ("exact", "exact_with_doubt", "misread_with_doubt", "refused", "misread")


@dataclass
class ReadingFigures:
    """`seeds` has the boards of each outcome, and `cpu_s` each reading's time."""

    seeds: dict[str, list[int]] = field(default_factory=lambda: {outcome: [] for outcome in OUTCOMES})
    by_game: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    cpu_s: list[float] = field(default_factory=list)

    def count(self, *outcomes: str) -> int:
        return sum(len(self.seeds[outcome]) for outcome in outcomes)

    @property
    def exact_share(self) -> float:
        return self.count("exact", "exact_with_doubt") / self.count(*OUTCOMES)

    @property
    def flagged_share(self) -> float:
        """Of the boards not read exactly, those that have a doubt or are refused."""
        flagged, confident = self.count("misread_with_doubt", "refused"), self.count("misread")
        return flagged / (flagged + confident) if confident else 1.0


def is_exact(reading: LevelReading, board: ForeignBoard) -> bool:
    """The same game and the same map, cell for cell."""
    return reading.level.game == board.game and play(reading.level).to_map() == play(board.level).to_map()


def measure_reading(boards: int = 1000, first_seed: int = 0) -> ReadingFigures:
    """The reader gets the picture and frames of a solution, and is not told the game."""
    figures = ReadingFigures()
    for seed in range(first_seed, first_seed + boards):
        board = foreign_board(seed)
        picture, frames = board.picture, board.clip(frames=FRAMES)
        began = time.process_time()
        try:
            reading = read_level_from(picture, frames=frames)
        except InputError:
            reading = None
        figures.cpu_s.append(time.process_time() - began)
        if reading is None:
            outcome = "refused"
        else:
            outcome = "exact" if is_exact(reading, board) else "misread"
            outcome += "_with_doubt" * (bool(reading.doubts) or not reading.ends_known)
        figures.seeds[outcome].append(seed)
        figures.by_game[board.game][outcome] += 1
    return figures


def show(figures: ReadingFigures) -> None:
    for game, counts in figures.by_game.items():
        print(f"{game}: " + ", ".join(f"{counts[outcome]} {outcome.replace('_', ' ')}" for outcome in OUTCOMES))
    print(f"read exactly: {figures.exact_share:.1%}; of the rest, doubted or refused: {figures.flagged_share:.0%}")
    print(f"CPU seconds a reading: median {np.median(figures.cpu_s):.2f}, most {max(figures.cpu_s):.2f}")
    for outcome in OUTCOMES[2:]:
        print(f"{outcome.replace('_', ' ')}: seeds {figures.seeds[outcome]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--boards", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=0)
    args = parser.parse_args()
    figures = measure_reading(args.boards, args.first_seed)
    print(describe_machine())
    show(figures)


if __name__ == "__main__":
    main()
