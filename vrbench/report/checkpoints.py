"""Solved and the faults against the training step, and the levels that changed between two checkpoints."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from vrbench.records.names import natural_order
from vrbench.records.results import VideoResult
from vrbench.report.means import Coverage
from vrbench.report.statistics import Difference, Estimate, mean_interval, paired
from vrbench.report.trainings import Checkpoint, TrainingRun


class CurvePoint(NamedTuple):
    """`score` and `faults` follow the rule for means. `of_judged` leaves missing and unreadable videos out."""

    model: str
    step: int
    score: Estimate
    of_judged: float | None
    coverage: Coverage
    unreadable: int
    faults: dict[str, Estimate]
    reviewed: int
    overruled: int

    @property
    def incomplete(self) -> bool:
        """Its score counts some videos as unsolved that nobody has seen."""
        return self.coverage.covered < self.coverage.levels or self.unreadable > 0


class ChangedLevel(NamedTuple):
    """A level's solved and judged videos at two checkpoints."""

    level: str
    solved_before: int
    judged_before: int
    solved_after: int
    judged_after: int


class Changes(NamedTuple):
    """Of the `compared` levels, which have a judged video at both. `difference` is after minus before."""

    fixed: list[ChangedLevel]
    broken: list[ChangedLevel]
    compared: int
    difference: Difference


class Tallies(NamedTuple):
    """Each level's `names` and `clusters` [L], and its `solved` and `judged` videos at each checkpoint [C, L]."""

    names: list[str]
    clusters: np.ndarray
    solved: np.ndarray
    judged: np.ndarray


@dataclass(frozen=True, eq=False)
class Curve:
    training: TrainingRun

    @cached_property
    def _checkpoints(self) -> list[Checkpoint]:
        """On the levels chosen for any of them. Those of other runs beside it would only pull the whole curve down."""
        every = self.training.checkpoints
        own = np.concatenate([one.rows.item[one.rows.given] for one in every])
        return [replace(one, rows=one.rows.take(np.isin(one.rows.item, own))) for one in every]

    @cached_property
    def points(self) -> list[CurvePoint]:
        """Each has every fault that any has, the commonest first."""
        checkpoints = self._checkpoints
        kinds = Counter(
            fault.kind for one in checkpoints for result in one.rows.record for fault in result.faults or ()
        )
        return [_point(one, [kind for kind, _ in kinds.most_common()]) for one in checkpoints]

    @cached_property
    def tallies(self) -> Tallies:
        # Every video model of a table has rows of the same levels.
        tables = [one.rows for one in self._checkpoints]
        items, first = np.unique(tables[0].item, return_index=True)
        solved, judged = np.zeros((2, len(tables), len(items)), dtype=np.int64)
        for at, rows in enumerate(tables):
            level = np.searchsorted(items, rows.item)
            solved[at] = np.bincount(level[rows.success == 1], minlength=len(items))
            judged[at] = np.bincount(level[rows.status == "ok"], minlength=len(items))
        return Tallies(list(map(level_name, tables[0].record[first])), tables[0].cluster[first], solved, judged)

    def changes(self, before: int, after: int) -> Changes:
        """Between the checkpoints at these places. A checkpoint has a level if over half of its judged videos solve it.

        A video that is missing or unreadable says nothing, so it neither fixes nor breaks a level.
        """
        names, clusters, solved, judged = self.tallies
        levels = np.flatnonzero(judged[[before, after]].all(0))
        wins, tries = solved[[before, after]][:, levels], judged[[before, after]][:, levels]
        (had, has), (old, new) = 2 * wins > tries, wins / tries

        def listed(chosen: np.ndarray) -> list[ChangedLevel]:
            order = sorted(
                np.flatnonzero(chosen), key=lambda at: (-abs(new[at] - old[at]), natural_order(names[levels[at]]))
            )
            counts = np.stack([wins[0], tries[0], wins[1], tries[1]], 1)[order].tolist()
            return [ChangedLevel(names[level], *its) for level, its in zip(levels[order], counts, strict=True)]

        difference = paired(new, clusters[levels], old, clusters[levels])
        return Changes(listed(has & ~had), listed(had & ~has), len(levels), difference)

    @cached_property
    def successive(self) -> list[Changes | None]:
        """At each checkpoint, since the one before."""
        return [None, *(self.changes(at - 1, at) for at in range(1, len(self.training.checkpoints)))]


def level_name(result: VideoResult) -> str:
    """As in the site's addresses."""
    difficulty = None if str(result.level).startswith(f"{result.difficulty}_") else result.difficulty
    split = "train" if result.split == "train" else None
    return "/".join(filter(None, (split, result.game, result.skin, difficulty, result.level)))


def _point(checkpoint: Checkpoint, kinds: list[str]) -> CurvePoint:
    rows = checkpoint.rows
    judged, shown = rows.take(rows.status == "ok"), {kind: np.zeros(len(rows)) for kind in kinds}
    for row, result in enumerate(rows.record):
        for fault in result.faults or ():
            shown[fault.kind][row] = 1
    faults = {kind: mean_interval(values, rows.cluster, rows.item) for kind, values in shown.items()}
    of_judged, unreadable = judged.estimate().mean if len(judged) else None, int(np.sum(rows.status == "error"))
    overruled = [result.review.overruled for result in rows.record if result.review]
    figures = rows.estimate(), of_judged, rows.coverage(), unreadable, faults
    return CurvePoint(checkpoint.model, checkpoint.step, *figures, len(overruled), sum(overruled))


def curve_tables(curves: list[Curve]) -> dict[str, list[dict[str, Any]]]:
    """By file name. Changes are from the checkpoint before."""
    tables: dict[str, list[dict[str, Any]]] = {"curves": [], "curve_faults": [], "changed_levels": []}
    for curve in curves:
        for at, (point, changes) in enumerate(zip(curve.points, curve.successive, strict=True)):
            place = {"training": curve.training.name, "model": point.model, "step": point.step}
            row = place | {"measure": curve.training.measure, **point.score._asdict(), **point.coverage._asdict()}
            row |= {"unreadable": point.unreadable, "incomplete": point.incomplete, "mean_of_judged": point.of_judged}
            row |= {"reviewed": point.reviewed, "overruled": point.overruled}
            tables["curves"].append(row)
            for kind, (mean, low, high, *_) in point.faults.items():
                share = {"fault": kind, "mean": mean, "low": low, "high": high, "incomplete": point.incomplete}
                tables["curve_faults"].append(place | share)
            if changes and changes.compared:
                since, (mean, low, high, p_value, _) = {"from_step": curve.points[at - 1].step}, changes.difference
                row |= since | {
                    "compared": changes.compared,
                    "fixed": len(changes.fixed),
                    "broken": len(changes.broken),
                }
                row |= {"difference": mean, "difference_low": low, "difference_high": high, "p_value": p_value}
                for change, levels in (("fixed", changes.fixed), ("broken", changes.broken)):
                    tables["changed_levels"] += [place | since | {"change": change} | one._asdict() for one in levels]
    return tables
