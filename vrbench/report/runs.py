"""Finished runs of either kind, read from their folders."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from vrbench.errors import InputError
from vrbench.records import ask_folder, run_folder
from vrbench.records.answers import MARKS_FILE, Mark
from vrbench.records.documents import read_file
from vrbench.records.results import VideoResult
from vrbench.records.store import parse_json
from vrbench.report.reviewed import reviewed_results


@dataclass(frozen=True, eq=False)
class ModelRun:
    """One model of a question run. `scores` is the whole of its scores.json."""

    id: str
    folder: Path
    scores: dict[str, Any]

    def marks(self) -> list[Mark]:
        _existing(self.folder / MARKS_FILE)
        return list(ask_folder.each_mark(self.folder))


@dataclass(frozen=True, eq=False)
class Run:
    """A video run has no `models` and no `benchmark`, and a question run has no `results`."""

    folder: Path
    name: str
    kind: Literal["videos", "questions"]
    summary: dict[str, Any]

    @cached_property
    def results(self) -> list[VideoResult]:
        """With a person's corrections. Every figure is made from these."""
        return reviewed_results(self.folder) if self.kind == "videos" else []

    @property
    def benchmark(self) -> str | None:
        return self.summary.get("benchmark")

    @property
    def settings(self) -> dict[str, Any]:
        return self.summary.get("config" if self.kind == "videos" else "settings", {})

    @property
    def has_other_means(self) -> bool:
        """Its summary's are not by the rule that ranks. Those of 0.1.0, which lack `mean_over`, are over videos."""
        by_level = self.summary.get("mean_over") == "levels" and self.summary.get("unscored_as_zero")
        return self.kind == "videos" and "means" in self.summary and not by_level

    @property
    def sources(self) -> dict[str, Any]:
        """Has `dataset`, and a video run's `videos`. Unlike its settings, a video run's sources have full paths."""
        path = self.folder / run_folder.SOURCES_FILE
        return run_folder.SOURCES.read(path) if path.is_file() else self.settings

    @property
    def dataset(self) -> Path | None:
        """Where the levels were when the run was made."""
        return Path(folder).expanduser() if (folder := self.sources.get("dataset")) else None

    def spec(self, model_id: str) -> dict[str, Any] | None:
        """The settings that a question run asked this model with."""
        specs = ask_folder.read_run(self.folder)["models"] if self.kind == "questions" else []
        return next((spec for spec in specs if spec["id"] == model_id), None)

    @cached_property
    def models(self) -> list[ModelRun]:
        folders = {
            model["id"]: ask_folder.model_folder(self.folder, model["id"]) for model in self.summary.get("models", ())
        }
        return [
            ModelRun(name, folder, ask_folder.read_versioned(_existing(folder / ask_folder.SCORES_FILE), "counts"))
            for name, folder in folders.items()
        ]


def load_runs(folders: Iterable[Path | str]) -> list[Run]:
    """Each folder once. A run's name is its folder's, with as many folders above it as tell it from the others."""
    paths = list(dict.fromkeys(Path(folder).expanduser().resolve() for folder in folders))
    if not paths:
        raise InputError("no runs were given; name the out folders of scoring or asking with runs=[DIR,DIR]")
    depths = range(1, max(len(path.parts) for path in paths) + 1)
    endings = Counter(ending for path in paths for ending in {path.parts[-depth:] for depth in depths})
    runs = []
    for path in paths:
        if not path.is_dir():
            raise InputError(f"{path}: no such folder")
        if not (path / run_folder.SUMMARY_FILE).is_file():
            raise InputError(f"{path}: no {run_folder.SUMMARY_FILE} here, so it is not a run, or not a finished one")
        summary = _read_summary(path / run_folder.SUMMARY_FILE)
        name = next(Path(*path.parts[-depth:]).as_posix() for depth in depths if endings[path.parts[-depth:]] == 1)
        runs.append(Run(path, name, "questions" if summary.get("kind") == "questions" else "videos", summary))
    return runs


def _read_summary(path: Path) -> dict[str, Any]:
    """The two kinds of run give it one name, and each its own version."""
    record = parse_json(read_file(path), path)
    asked = isinstance(record, dict) and record.get("kind") == "questions"
    return (ask_folder.FORMATS[path.name] if asked else run_folder.SUMMARY).upgrade(record, path)


def _existing(path: Path) -> Path:
    if not path.is_file():
        raise InputError(f"{path}: no such file; job=grade writes it")
    return path
