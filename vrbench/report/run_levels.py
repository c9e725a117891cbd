"""The files of the levels that some runs' results are of."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from vrbench.errors import InputError
from vrbench.levels.dataset import LevelFiles, find_levels
from vrbench.records.results import VideoResult
from vrbench.report.locations import dataset_folder
from vrbench.report.outcomes import Outcomes
from vrbench.report.runs import Run

_Index = dict[tuple[str, ...], LevelFiles]


class RunLevels:
    """From `dataset`, or else from each run's own. A dataset is listed once, when it is first needed."""

    def __init__(self, runs: Sequence[Run], dataset: Path | None = None) -> None:
        self._runs = {run.name: run for run in runs}
        self._folder = cache(lambda name: dataset or dataset_folder(self._runs[name]))
        self._listed: dict[tuple[Path, str | None], _Index | str] = {}

    @property
    def lost(self) -> list[str]:
        """The names of the runs whose dataset is no longer there."""
        runs = self._runs.values()
        return [run.name for run in runs if run.dataset and not self._folder(run.name)]

    def of_row(self, table: Outcomes, row: int) -> LevelFiles:
        record, run = table.record[row], self._runs[table.run[row]]
        stem = record.level if isinstance(record, VideoResult) else record.cluster.rpartition("/")[2]
        level = table.game[row], table.skin[row], table.difficulty[row], str(stem)
        if (files := self._index(run).get(level)) is None:
            raise InputError(f"{self._folder(run.name)}: has no level {'/'.join(level)}, which {run.folder} has")
        return files

    def _index(self, run: Run) -> _Index:
        if (folder := self._folder(run.name)) is None:
            raise InputError(f"{run.folder}: its dataset is not at {run.dataset}; say where it is with dataset=DIR")
        if (key := (folder, run.settings.get("split"))) not in self._listed:
            try:
                levels = find_levels(folder, split=key[1])
                self._listed[key] = {(each.game, each.skin, each.difficulty, each.name): each for each in levels}
            except InputError as error:
                self._listed[key] = str(error)
        if isinstance(listed := self._listed[key], str):
            raise InputError(listed)
        return listed
