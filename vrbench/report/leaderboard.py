"""Models ranked with intervals, a matrix by game and difficulty, and paired differences, as plain JSON."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations
from statistics import fmean, median_high
from typing import Any

import numpy as np

from vrbench.records.names import natural_order
from vrbench.report.means import AveragingRule, unpaired
from vrbench.report.outcomes import Outcomes
from vrbench.report.runs import Run
from vrbench.report.statistics import Difference, Estimate, best_of_k, group_means, mean_interval, paired, pass_at_k
from vrbench.report.tables import METRIC_COLUMNS, VERDICT_COLUMNS, tally, unpaired_lines

PLAN_METRICS = ("sr", "pr", "mr", "step")
LISTED_K = (1, 2, 3, 4, 5, 8, 10, 16, 32, 64, 100, 128)
# Equal means can differ in their last bits.
RANKED_DECIMALS = 12


def rank(table: Outcomes, runs: Sequence[Run]) -> dict[str, Any]:
    """`models` (best first within each kind, the unranked last), `matrix`, `pairs`, and `notes` on reading them.

    A model that answered nothing is only named, in `unanswered`.
    """
    every = {name: rows for (name,), rows in table.by("model")}
    levels = {kind: len(np.unique(table.item[table.kind == kind])) for kind in set(table.kind)}
    models = [_model_row(name, rows, levels[rows.kind[0]]) for name, rows in every.items() if len(rows.counted)]
    # Unanswered questions are left out of a mean, so a VLM that lacks any isn't on the same questions as the rest.
    alike = [
        row for row in models if row["kind"] == "video" or (row["covered"] == row["levels"] and not row["partial"])
    ]
    for row in alike:
        row["rank"] = 1 + sum(other["kind"] == row["kind"] and _score(other) > _score(row) for other in alike)
    models.sort(
        key=lambda row: (row["rank"] is None, row["kind"], -_score(row), -row["low"], natural_order(row["model"]))
    )
    listed = {row["model"]: every[row["model"]].counted for row in models}
    matrix = [
        {"model": name, "game": game, "difficulty": difficulty, **figures(cell)}
        for name in listed
        for (game, difficulty), cell in every[name].by("game", "difficulty")
        if len(cell.counted)
    ]
    given = {name: rows.take(rows.given) for name, rows in listed.items()}
    differences = {(a, b): difference(given[a], given[b]) for a, b in combinations(listed, 2)}
    pairs = [{"a": a, "b": b, **found._asdict()} for (a, b), found in differences.items() if found.clusters]
    unanswered = [name for name in every if name not in listed]
    return {"models": models, "matrix": matrix, "pairs": pairs, "unanswered": unanswered, "notes": notes(table, runs)}


def figures(rows: Outcomes) -> dict[str, Any]:
    """A mean never goes without its coverage."""
    return rows.estimate()._asdict() | rows.coverage()._asdict()


def notes(table: Outcomes, runs: Sequence[Run]) -> list[str]:
    """Why a figure here may differ from its run's own, or from the referee's."""
    found = []
    if narrower := sorted(set(table.model[~table.given]), key=natural_order):
        found.append(
            "These runs chose different levels. Every video model is scored on all of them, so the levels that were "
            f"not chosen for {', '.join(narrower)} count as unsolved. Paired differences leave those out."
        )
    if others := [run.name for run in runs if run.has_other_means]:
        found.append(
            f"The summary.json of {', '.join(others)} may have other means: it was made with protocol=paper, "
            "unscored_as_zero=false or vrbench 0.1.0. Here each level weighs the same, and missing and unreadable "
            "videos count as unsolved."
        )
    if reviews := [result.review for run in runs for result in run.results if result.review]:
        found.append(
            f"These figures have a person's verdict on {len(reviews):,} of the videos, which overrules the referee's "
            f"on {sum(review.overruled for review in reviews):,}."
        )
    return found


def unpaired_videos(runs: Sequence[Run]) -> tuple[list[str], int]:
    """Lines that give their causes, and their number."""
    strays = [(f"{run.name}: " * (len(runs) > 1), unpaired(run.results)) for run in runs]
    lines = [prefix + line for prefix, results in strays for line in unpaired_lines(results)]
    return lines, sum(len(results) for _, results in strays)


def difference(a: Outcomes, b: Outcomes) -> Difference:
    """On the levels that both had in the same skin, so that a harder skin isn't taken for a weaker model."""
    return paired(*a.take(np.isin(a.item, b.item)).level_scores(), *b.take(np.isin(b.item, a.item)).level_scores())


def usual_samples(rows: Outcomes) -> int:
    """The median over the levels that have any."""
    counts = np.unique(rows.item[rows.status != "missing"], return_counts=True)[1]
    return int(median_high(counts.tolist() or [1]))


def listed_ks(rows: Outcomes) -> list[int]:
    """The values of K that pass@K is shown at, up to the usual number of samples."""
    most = usual_samples(rows)
    return [*(k for k in LISTED_K if k < most), most]


def pass_curve(rows: Outcomes, ks: Sequence[int]) -> Iterator[Estimate]:
    """pass@1 is the headline itself."""
    index, samples, clusters = _levels(rows)
    successes = np.bincount(index, rows.success)
    for k in ks:
        chances = np.empty(len(samples))
        for size in np.unique(samples):
            chances[samples == size] = pass_at_k(samples[samples == size], successes[samples == size], min(k, size))
        kept = _kept_at(rows, samples, k)
        yield mean_interval(chances[kept], clusters[kept]) if k > 1 else rows.estimate()._replace(count=len(samples))


def best_curve(rows: Outcomes, scores: np.ndarray, ks: Sequence[int]) -> Iterator[Estimate]:
    """Best-of-K of `scores` [N] in [0, 1]."""
    index, samples, clusters = _levels(rows)
    order = np.argsort(index, kind="stable")
    padded = np.zeros((len(samples), samples.max()))
    padded[index[order], np.arange(len(index)) - np.searchsorted(index[order], index[order])] = scores[order]
    for k in ks:
        best = np.empty(len(samples))
        for size in np.unique(samples).tolist():
            best[samples == size] = best_of_k(padded[samples == size, :size], min(k, size))
        kept = _kept_at(rows, samples, k)
        yield mean_interval(best[kept], clusters[kept])


def _levels(rows: Outcomes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's item [N], and each item's samples and cluster."""
    _, first, index, samples = np.unique(rows.item, return_index=True, return_inverse=True, return_counts=True)
    return index, samples, rows.cluster[first]


def _kept_at(rows: Outcomes, samples: np.ndarray, k: int) -> np.ndarray:
    """A level short of `k` videos stands on those it has. One short of answers is left out: an outage is no loss."""
    return np.asarray((samples >= k) | (rows.kind[0] == "video"))


def _score(row: dict[str, Any]) -> float:
    return float(round(row["mean"], RANKED_DECIMALS))


def _plan_mean(rows: Outcomes, key: str) -> float | None:
    values = np.array([mark.detail.get(key) for mark in rows.record], dtype=float)
    known = ~np.isnan(values)
    return fmean(group_means(values[known], rows.item[known])) if known.any() else None


def _model_row(name: str, every: Outcomes, levels: int) -> dict[str, Any]:
    rows, statuses = every.counted, Counter(every.status)
    records, ks = rows.record.tolist(), listed_ks(rows)
    if rows.kind[0] == "video":
        columns = VERDICT_COLUMNS * (rows.measure[0] == "solved") + METRIC_COLUMNS
        metrics = tally(records, columns, AveragingRule())["means"]
        faults = Counter(fault.kind for result in records for fault in result.faults or ())
        unsure = sum(bool(result.unsure) for result in records)
        lacking = sum(result.lacks_solution for result in records)
        reviews = [result.review for result in records if result.review]
    else:
        metrics = {key: _plan_mean(rows, key) for key in PLAN_METRICS}
        faults = Counter("unparsed" for mark in records if mark.status == "unparsed")
        faults.update("illegal_move" for mark in records if mark.detail.get("illegal") and not mark.credit)
        unsure = lacking = 0
        reviews = []
    return {
        "model": name,
        "kind": rows.kind[0],
        "run": ", ".join(dict.fromkeys(every.run[every.given])),
        "measure": rows.measure[0],
        **figures(every),
        "levels": levels,
        "rank": None,
        "unreadable": statuses["error"] + statuses["unparsed"],
        "missing": statuses["missing"],
        "unanswered": statuses["unanswered"],
        "unsure": unsure,
        "reviewed": len(reviews),
        "overruled": sum(review.overruled for review in reviews),
        **({"without_solution": lacking} if lacking else {}),
        "partial": bool(statuses["unanswered"]),
        "metrics": metrics,
        "faults": {kind: count / len(rows) for kind, count in faults.most_common()},
        "pass_at": {str(k): found.mean for k, found in zip(ks, pass_curve(rows, ks), strict=True)},
    }
