"""Results in the form of the published scorer's evaluation_results.json."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from statistics import fmean
from typing import Any

from vrbench.records.results import VideoResult
from vrbench.records.store import Format

EVALUATION = Format()
_NEED_A_SOLUTION = "avg_pr", "avg_sd", "em", "perfect_ratio"


def evaluation_results(difficulty: str, results: Sequence[VideoResult], settings: dict[str, Any]) -> dict[str, Any]:
    """Means are over the videos that could be read, as published. `settings` are added to the summary."""
    rows = [_row(result) for result in results]
    read = [row for row in rows if row["status"] == "success"]

    def mean(key: str) -> float:
        values = [row[key] for row in read if row[key] is not None]
        return fmean(values) if values else 0.0

    summary: dict[str, Any] = {
        "difficulty": difficulty,
        "total_videos": len(rows),
        "successful": len(read),
        "failed": len(rows) - len(read),
        "avg_pr": mean("pr"),
        "avg_sd": mean("sd"),
        "sd_count": sum(row["sd"] is not None for row in read),
        "em": mean("em"),
        "sr": mean("sr"),
        "mf": mean("mf"),
        "perfect_count": sum(row["is_perfect"] for row in read),
        "perfect_ratio": mean("em"),
        "success_count": sum(row["sr"] == 1 for row in read),
        "success_rate": mean("sr"),
    }
    if lacking := sum(result.lacks_solution for result in results):
        # The published 0 for a mean of nothing would pass for a score.
        summary |= {"without_solution": lacking} | dict.fromkeys(_NEED_A_SOLUTION if lacking == len(read) else ())
    return EVALUATION.stamp({"summary": summary | settings, "results": rows})


def _row(result: VideoResult) -> dict[str, Any]:
    row = {
        "video": PurePosixPath(result.video or "").name,
        "path": result.video,
        "threshold": result.threshold,
        "num_samples": result.num_samples,
    }
    if result.sr is None:
        return row | {"status": "error", "error": result.error}
    return row | {
        "status": "success",
        **{metric: getattr(result, metric) for metric in ("pr", "sd", "em", "sr", "mf")},
        "is_perfect": result.em == 1,
        "gt_length": result.gt_length if result.sr else 0.0,
        "gen_length": result.gen_length if result.sr else 0.0,
        "best_gt_video": result.best_solution,
        "num_gt_videos": result.solutions,
        "score": None if result.pr is None else result.pr - (result.sd or 0.0),
    }
