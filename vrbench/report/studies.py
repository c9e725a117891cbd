"""The numbers of each study, one row for each plotted point."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from vrbench.errors import InputError, require_choice
from vrbench.games.registry import load_solution
from vrbench.records.names import name_order
from vrbench.records.results import VideoResult
from vrbench.report.leaderboard import best_curve, figures, pass_curve, usual_samples
from vrbench.report.outcomes import Outcomes
from vrbench.report.run_levels import RunLevels
from vrbench.report.statistics import paired, unpaired

Row = dict[str, Any]

LENGTH_BINS = 5
PASS_AT_K, BEST_OF_K = "pass@K", "best-of-K PR"


def generalisation(table: Outcomes, column: str, base: str | Mapping[str, str] | None = None) -> list[Row]:
    """Each model in each game, skin or difficulty, and the change from `base`: one for all models, or one for each."""
    conditions = sorted(set(getattr(table, column)), key=name_order)
    if len(conditions) < 2:
        raise InputError(f"this study needs more than one {column}, and these results have only {conditions[0]}")
    models = {model: rows for (model,), rows in table.by("model")}
    bases = dict(base) if isinstance(base, Mapping) else dict.fromkeys(models, base) if base else {}
    for model, condition in bases.items():
        require_choice("options.base's model", model, models)
        require_choice("options.base", condition, conditions)
    found = []
    for model, rows in models.items():
        cells = {condition: cell for (condition,), cell in rows.by(column) if attempted(cell)}
        its_base = bases.get(model, "plain" if "plain" in conditions else conditions[0])
        for condition, cell in cells.items():
            change = _change(cell, cells[its_base]) if its_base in cells and condition != its_base else {}
            found.append({"model": model, "condition": condition, **_figures(cell), "base": its_base, **change})
    return found


def scaling(table: Outcomes) -> list[Row]:
    found = []
    for (model,), rows in table.by("model"):
        coverage = rows.coverage()._asdict()
        curves = {PASS_AT_K: pass_curve(rows, range(1, usual_samples(rows) + 1))}
        # A level with no solution has no PR, which is not a PR of 0.
        lacking = [isinstance(record, VideoResult) and record.lacks_solution for record in rows.record]
        if len(rows := rows.take(~np.isin(rows.item, rows.item[lacking]))):
            pr = np.array([_path_score(record) for record in rows.record])
            curves[BEST_OF_K] = best_curve(rows, pr, range(1, usual_samples(rows) + 1))
        for metric, curve in curves.items():
            found += [
                {"model": model, "metric": metric, "k": k, **at._asdict(), **coverage} for k, at in enumerate(curve, 1)
            ]
    if all(row["k"] == 1 for row in found):
        raise InputError("this study needs several samples of each level; make them with samples=K")
    return found


def by_length(table: Outcomes, moves: np.ndarray) -> list[Row]:
    """For each game, in bins of `moves` [N] that hold about as many results each and are the same for every model."""
    found = []
    for game in sorted(set(table.game)):
        lengths = moves[table.game == game]
        tops = np.unique(np.quantile(lengths, np.linspace(0, 1, LENGTH_BINS + 1)[1:], method="inverted_cdf"))
        for shorter, top in zip([-1, *tops], tops, strict=False):
            inside = (table.game == game) & (moves > shorter) & (moves <= top)
            span = {"min_moves": int(moves[inside].min()), "max_moves": int(top), "moves": float(moves[inside].mean())}
            cells = table.take(inside).by("model")
            found += [
                {"model": model, "game": game, **span, **_figures(cell)} for (model,), cell in cells if attempted(cell)
            ]
    return found


def solution_moves(table: Outcomes, levels: RunLevels) -> np.ndarray:
    """The moves in an optimal solution of each row's level [N]."""
    moves = cache(_moves)
    return np.array([moves(levels.of_row(table, row).state) for row in range(len(table))], int)


def known_lengths(table: Outcomes, levels: RunLevels, most_levels: int | None = None) -> tuple[list[Row], list[str]]:
    """As `by_length`, and notes on the levels left out. With `most_levels`, only that many are solved, if quickly."""
    clusters, first, index = np.unique(table.cluster, return_index=True, return_inverse=True)
    moves, causes = np.full(len(clusters), -1), []
    chosen = spread(np.arange(len(clusters)), most_levels)
    for at in chosen:
        try:
            moves[at] = _moves(levels.of_row(table, int(first[at])).state, only_quick=most_levels is not None)
        except InputError as error:
            causes.append(str(error))
    notes = [f"On {len(chosen):,} of the {len(clusters):,} levels, drawn at random."] * (len(chosen) < len(clusters))
    if causes:
        notes.append(f"Levels of unknown length are left out: {len(causes):,}.")
    known = moves[index] >= 0
    rows = by_length(table.take(known), moves[index][known])
    if unscored := sum(row["missing"] + row["unreadable"] for row in rows):
        notes.append(f"Missing or unreadable, so unsolved: {unscored:,}.")
    if reviewed := sum(row["reviewed"] for row in rows):
        notes.append(f"A person's verdicts: {reviewed:,}.")
    return rows, notes


def spread(values: np.ndarray, most: int | None) -> np.ndarray:
    """At most `most` of them, in order, and the same each time. Every nth could fall in step with the models."""
    if most is None or len(values) <= most:
        return values
    return values[np.sort(np.random.default_rng(0).choice(len(values), most, replace=False))]


def _moves(state: Path, *, only_quick: bool = False) -> int:
    solution = load_solution(state)
    if only_quick and not solution.quick:
        raise InputError(f"{state}: the level takes long to solve")
    if not solution.solvable:
        raise InputError(f"{state}: the level has no solution, and so no length")
    return len(solution.route())


def attempted(rows: Outcomes) -> bool:
    """Where a model has no video at all, a point at 0 would pass for a finding."""
    return bool((rows.status != "missing").any())


def reviewed_count(rows: Outcomes) -> int:
    return sum(isinstance(record, VideoResult) and record.review is not None for record in rows.record)


def _figures(cell: Outcomes) -> Row:
    counts = {"missing": int((cell.status == "missing").sum()), "unreadable": int((cell.status == "error").sum())}
    return {"measure": cell.measure[0], **figures(cell), **counts, "reviewed": reviewed_count(cell)}


def _change(cell: Outcomes, base: Outcomes) -> Row:
    shared = paired(*cell.take(cell.given).level_scores(), *base.take(base.given).level_scores())
    change = shared[:3] if shared.clusters else unpaired(cell.estimate(), base.estimate())
    return dict(zip(("change", "change_low", "change_high"), change, strict=True)) | {"paired_levels": shared.clusters}


def _path_score(record: Any) -> float:
    return float((record.pr if isinstance(record, VideoResult) else record.detail.get("pr")) or 0)
