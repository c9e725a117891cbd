"""The numbers of each study, one row for each plotted point."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from vrbench.errors import InputError, require_choice
from vrbench.games.registry import load_solution
from vrbench.levels.dataset import find_levels
from vrbench.records.names import name_order
from vrbench.records.results import VideoResult
from vrbench.report.leaderboard import best_curve, figures, pass_curve, usual_samples
from vrbench.report.outcomes import Outcomes
from vrbench.report.runs import Run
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


def solution_moves(table: Outcomes, runs: Sequence[Run], dataset: Path | None = None) -> np.ndarray:
    """The moves in an optimal solution of each row's level [N], from `dataset` or else from its run's own."""
    by_name = {run.name: run for run in runs}

    @cache
    def states(run: Run) -> dict[tuple[str, ...], Path]:
        folder = dataset or run.dataset
        if folder is None or not folder.is_dir():
            raise InputError(f"{run.folder}: its dataset is not at {folder}; say where it is with dataset=DIR")
        levels = find_levels(folder, split=run.settings.get("split"))
        return {(level.game, level.skin, level.difficulty, level.name): level.state for level in levels}

    @cache
    def moves(state: Path) -> int:
        solution = load_solution(state)
        if not solution.solvable:
            raise InputError(f"{state}: the level has no solution, and so no length")
        return len(solution.route())

    def each() -> Iterator[int]:
        for name, record, *place in zip(table.run, table.record, table.game, table.skin, table.difficulty, strict=True):
            stem = record.level if isinstance(record, VideoResult) else record.cluster.rpartition("/")[2]
            level = (*place, str(stem))
            if level not in states(run := by_name[name]):
                raise InputError(f"{dataset or run.dataset}: has no level {'/'.join(level)}, which {run.folder} has")
            yield moves(states(run)[level])

    return np.fromiter(each(), int)


def attempted(rows: Outcomes) -> bool:
    """Where a model has no video at all, a point at 0 would pass for a finding."""
    return bool((rows.status != "missing").any())


def _figures(cell: Outcomes) -> Row:
    counts = {"missing": int((cell.status == "missing").sum()), "unreadable": int((cell.status == "error").sum())}
    return {"measure": cell.measure[0], **figures(cell), **counts}


def _change(cell: Outcomes, base: Outcomes) -> Row:
    shared = paired(*cell.take(cell.given).level_scores(), *base.take(base.given).level_scores())
    change = shared[:3] if shared.clusters else unpaired(cell.estimate(), base.estimate())
    return dict(zip(("change", "change_low", "change_high"), change, strict=True)) | {"paired_levels": shared.clusters}


def _path_score(record: Any) -> float:
    return float((record.pr if isinstance(record, VideoResult) else record.detail.get("pr")) or 0)
