"""What a mean is over. The terminal, summary.json, the report, the studies and the exports all take it from here.

- A mean is over the levels chosen for the run, the same for every model. A level is chosen once in each skin.
- Each level weighs the same. Its score is the mean of its videos, so a sample that isn't there is not counted.
- An unreadable video scores 0, and so does a level with no video.
- A video of no chosen level counts nowhere.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from vrbench.records.results import VideoResult
from vrbench.report.statistics import Estimate, group_means, mean_interval

PUBLISHED_PROTOCOLS = ("paper", "batch_evaluate")


class AveragingRule(NamedTuple):
    """The default is the rule above, and the only one that ranks. The published scorer's differs in both fields."""

    unscored_as_zero: bool = True
    weigh_videos: bool = False

    @classmethod
    def of(cls, protocol: str | None, unscored_as_zero: bool) -> "AveragingRule":
        return cls(unscored_as_zero, protocol in PUBLISHED_PROTOCOLS)

    def means(self, results: Sequence[VideoResult], zero_is_failure: Mapping[str, bool]) -> dict[str, float | None]:
        """Of each field named. A level where no video has the field is left out, and a mean of nothing is None."""
        units, unscored = self._units(results), np.array([result.status != "ok" for result in results], dtype=bool)
        lacks_solutions, found = any(result.lacks_solution for result in results), dict[str, float | None]()
        for field, zeroed in zero_is_failure.items():
            values = np.array([getattr(r, field) if r.status == "ok" else None for r in results], dtype=float)
            # Where no scored video could have the metric, the zeros of the others would pass for its mean.
            if self.unscored_as_zero and zeroed and not (lacks_solutions and np.isnan(values).all()):
                values[unscored] = 0
            known = ~np.isnan(values)
            found[field] = fmean(group_means(values[known], units[known])) if known.any() else None
        return found

    def estimate(self, results: Sequence[VideoResult], measure: str) -> Estimate | None:
        """The mean of `solved` or `sr`, with its interval."""
        known = [result for result in results if self.unscored_as_zero or result.status == "ok"]
        values = [video_score(result, measure) for result in known]
        return mean_interval(values, list(map(video_cluster, known)), self._units(known)) if known else None

    def _units(self, results: Sequence[VideoResult]) -> np.ndarray:
        if self.weigh_videos:
            return np.arange(len(results))
        return numbered((result.model, video_level(result)) for result in results)


class Coverage(NamedTuple):
    """Of the chosen `levels`, `covered` have a scored video or an answer. Samples are of the levels that have any."""

    levels: int
    covered: int
    min_samples: int
    max_samples: int

    @classmethod
    def of(cls, levels: Sequence[Hashable], statuses: Iterable[str]) -> "Coverage":
        """From each row's level and status."""
        rows = list(zip(levels, statuses, strict=True))
        samples = Counter(level for level, status in rows if status not in ("missing", "unanswered")).values()
        covered = {level for level, status in rows if status not in ("missing", "unanswered", "error")}
        return cls(len(set(levels)), len(covered), min(samples, default=0), max(samples, default=0))

    @property
    def fraction(self) -> str:
        return f"{self.covered}/{self.levels}"

    @property
    def uneven_samples(self) -> str:
        """In words, or empty. It is shown because deleted failures can't be told from samples never made."""
        return f"{self.min_samples} to {self.max_samples} samples a level" * (self.min_samples != self.max_samples)


def coverage(results: Sequence[VideoResult]) -> Coverage:
    return Coverage.of([(r.model, video_level(r)) for r in results], (r.status for r in results))


def unpaired(results: Iterable[VideoResult]) -> list[VideoResult]:
    return [result for result in results if result.level is None]


def on_chosen_levels(results: Iterable[VideoResult]) -> list[VideoResult]:
    """The rows of a run that count, with every model on every level.

    Runs of 0.1.0 have no row for a folder of levels that a model skipped whole, so those are added.
    """
    paired = [result for result in results if result.level is not None]
    levels = list(map(video_level, paired))
    chosen = dict(zip(levels, paired, strict=True))
    present = {(result.model, level) for result, level in zip(paired, levels, strict=True)}
    models = dict.fromkeys(result.model for result in paired)
    return paired + [
        skipped(model, chosen[level]) for model in models for level in chosen if (model, level) not in present
    ]


def skipped(model: str, other: VideoResult) -> VideoResult:
    """The row of a model that has no video of `other`'s level."""
    return VideoResult(
        None, model, other.split, other.game, other.skin, other.difficulty, other.level, status="missing"
    )


def video_measure(results: Iterable[VideoResult]) -> str:
    return "solved" if any(result.solved is not None for result in results) else "sr"


def video_score(result: VideoResult, field: str) -> float:
    return float(getattr(result, field) or 0) if result.status == "ok" else 0.0


def video_level(result: VideoResult) -> str:
    return f"{video_cluster(result)}/{result.skin}"


def video_cluster(result: VideoResult) -> str:
    return cluster(result.split, result.game, result.difficulty, result.level)


def cluster(split: str | None, game: str | None, difficulty: str | None, level: str | None) -> str:
    """The level, whatever the skin or sample."""
    return f"{'train' if split == 'train' else 'eval'}/{game}/{difficulty}/{level}".casefold()


def numbered(names: Iterable[Hashable]) -> np.ndarray:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], dtype=np.int64)
