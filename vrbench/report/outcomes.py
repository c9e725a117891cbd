"""Every video and puzzle plan of some runs, as one table of columns, with all video models on the same levels."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from vrbench.records.answers import Mark
from vrbench.records.names import name_order
from vrbench.records.results import VideoResult
from vrbench.report import means
from vrbench.report.level_contents import identities, stored_digest
from vrbench.report.runs import Run
from vrbench.report.statistics import Estimate, mean_interval, unit_scores

PUZZLES = "puzzles"
UNKNOWN = "unknown"
_DECIDING_SETTINGS = (
    *("protocol_name", "tracker", "referee", "threshold", "num_samples", "search_margin", "frame_step"),
    *("fidelity_pixel_threshold", "solutions"),
)


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Columns [N]. `cluster` numbers the levels, and `item` the levels in one skin, alike for every model.

    `success` is NaN for an unanswered question. `record` is the row's VideoResult or Mark.
    `given` is false for a level that only other models' runs chose. Its row is `missing`, and `run` is one of those.
    """

    model: np.ndarray
    kind: np.ndarray
    run: np.ndarray
    measure: np.ndarray
    game: np.ndarray
    skin: np.ndarray
    difficulty: np.ndarray
    status: np.ndarray
    record: np.ndarray
    given: np.ndarray
    cluster: np.ndarray
    item: np.ndarray
    success: np.ndarray

    def __len__(self) -> int:
        return len(self.success)

    def take(self, rows: np.ndarray | list[int]) -> Self:
        return type(self)(*(getattr(self, column.name)[rows] for column in fields(self)))

    @cached_property
    def counted(self) -> Self:
        """All but the unanswered questions."""
        return self.take(~np.isnan(self.success))

    def estimate(self) -> Estimate:
        return mean_interval(self.counted.success, self.counted.cluster, self.counted.item)

    def level_scores(self) -> tuple[np.ndarray, np.ndarray]:
        """Each item's mean and cluster."""
        return unit_scores(self.success, self.cluster, self.item)

    def coverage(self) -> means.Coverage:
        """Of one model's rows."""
        return means.Coverage.of(self.item.tolist(), self.status)

    def by(self, *columns: str) -> Iterator[tuple[tuple[Any, ...], Self]]:
        rows = defaultdict(list)
        for row, names in enumerate(zip(*(getattr(self, column).tolist() for column in columns), strict=True)):
            rows[names].append(row)
        for names in sorted(rows, key=lambda names: [name_order(name) for name in names]):
            yield names, self.take(rows[names])


class _Row(NamedTuple):
    """The columns of Outcomes from `game` on, with names in place of numbers."""

    game: str
    skin: str
    difficulty: str
    status: str
    record: Any
    given: bool
    cluster: str
    item: str
    success: float


class _Entry(NamedTuple):
    """One model in one run."""

    name: str
    run: Run
    measure: str
    rows: list[_Row]


def outcomes(runs: Sequence[Run]) -> Outcomes:
    entries = _namesakes_apart([entry for run in runs for entry in _entries(run)])
    models = defaultdict(list)
    for entry, label in zip(entries, _labels(entries), strict=True):
        models[label].append(entry)
    chosen = {row.item: (entry.run, row) for entry in entries if entry.run.kind == "videos" for row in entry.rows}
    rows = [
        (label, "video" if run.kind == "videos" else "vlm", run.name, parts[0].measure, *row)
        for label, parts in models.items()
        for run, row in _joined(parts, chosen if parts[0].run.kind == "videos" else {})
    ]
    *described, given, cluster, item, success = np.array(rows, dtype=object).reshape(-1, len(fields(Outcomes))).T
    columns = [*described, given.astype(bool), means.numbered(cluster), means.numbered(item), success.astype(float)]
    return Outcomes(*columns)


def _namesakes_apart(entries: list[_Entry]) -> list[_Entry]:
    """Levels of one name and different contents become different items. They stay one cluster, which is cautious."""
    digests: dict[str, dict[str, str | None]] = defaultdict(dict)
    if len({entry.run for entry in entries}) < 2:
        return entries
    for entry in entries:
        known = digests[entry.run.name]
        for row in entry.rows:
            known[row.item] = known.get(row.item) or stored_digest(row.record)
    same = identities(digests)
    return [
        entry._replace(rows=[row._replace(item=f"{row.item}/{same[entry.run.name, row.item]}") for row in entry.rows])
        for entry in entries
    ]


def _joined(parts: Sequence[_Entry], chosen: dict[str, tuple[Run, _Row]]) -> Iterator[tuple[Run, _Row]]:
    """One model's rows. A chosen level that none of its runs has a video of is missing, once."""
    seen = set().union(*map(_attempted, parts))
    for part in parts:
        for row in part.rows:
            if row.status != "missing" or row.item not in seen:
                seen.add(row.item)
                yield part.run, row
    for item, (run, row) in chosen.items():
        if item not in seen:
            skipped = _video_row(means.skipped(parts[0].name, row.record), parts[0].measure, given=False)
            yield run, skipped._replace(item=item)


def _entries(run: Run) -> Iterator[_Entry]:
    measure, by_model = means.video_measure(run.results), defaultdict(list)
    for result in means.on_chosen_levels(run.results):
        by_model[result.model].append(_video_row(result, measure))
    for name, rows in by_model.items():
        yield _Entry(name, run, measure, rows)
    if run.benchmark == PUZZLES:
        for model in run.models:
            yield _Entry(model.id, run, "sr", [_plan_row(mark, run.settings.get("split")) for mark in model.marks()])


def _video_row(result: VideoResult, measure: str, *, given: bool = True) -> _Row:
    place = result.game or UNKNOWN, result.skin or UNKNOWN, result.difficulty or UNKNOWN
    level = means.video_cluster(result), means.video_level(result)
    return _Row(*place, result.status, result, given, *level, means.video_score(result, measure))


def _plan_row(mark: Mark, split: str | None) -> _Row:
    game, skin, difficulty = (mark.detail.get(key) or UNKNOWN for key in ("game", "skin", "difficulty"))
    cluster = means.cluster(split, game, difficulty, mark.cluster.rpartition("/")[2])
    success = np.nan if mark.credit is None else mark.credit
    return _Row(game, skin, difficulty, mark.status, mark, True, cluster, f"{cluster}/{skin}", success)


def _attempted(entry: _Entry) -> set[str]:
    return {row.item for row in entry.rows if row.status != "missing"}


def _labels(entries: Sequence[_Entry]) -> list[str]:
    """Namesakes are one model if they were run alike on different levels. Otherwise each takes its run's name."""
    namesakes = defaultdict(list)
    for entry in entries:
        namesakes[entry.name].append(entry)
    apart = {name for name, group in namesakes.items() if len(group) > 1 and not _are_parts_of_one(group)}
    return [f"{entry.name} ({entry.run.name})" if entry.name in apart else entry.name for entry in entries]


def _are_parts_of_one(entries: Sequence[_Entry]) -> bool:
    items = list(map(_attempted, entries))
    alike = all(_settings(entry) == _settings(entries[0]) for entry in entries)
    return alike and len(set().union(*items)) == sum(map(len, items))


def _settings(entry: _Entry) -> list[Any]:
    run, draws = entry.run, entry.run.settings.get("answer") == "line"
    return [run.kind, draws, entry.measure, run.spec(entry.name), *map(run.settings.get, _DECIDING_SETTINGS)]
