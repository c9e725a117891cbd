"""A run's output folder: results.jsonl, paths.jsonl (line for line with it) and summary.json."""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter, ValidationError

from vrbench.errors import InputError
from vrbench.records.files import write_json
from vrbench.records.results import VideoResult

FORMAT_VERSION = 1
RESULTS_FILE = "results.jsonl"
PATHS_FILE = "paths.jsonl"
SUMMARY_FILE = "summary.json"

_Row = TypeVar("_Row")
_Points = list[tuple[float, float]]


@dataclass(frozen=True, eq=False)
class TrackedPaths:
    """Positions [T,2] in the video's pixels: the player's, and a pushed box's. None where nothing was tracked."""

    video: str | None
    path_xy: NDArray[np.float64] | None
    box_xy: NDArray[np.float64] | None


@dataclass
class _PathsRow:
    video: str | None
    path_xy: _Points | None
    box_xy: _Points | None


class ResultsWriter:
    """Starts a run in `out`, replacing an earlier one. Rows are flushed as they come, so a killed run keeps them."""

    def __init__(self, out: Path) -> None:
        self._out = out

    def __enter__(self) -> Self:
        with ExitStack() as files:
            try:
                self._out.mkdir(parents=True, exist_ok=True)
                self._results, self._paths = (
                    files.enter_context((self._out / name).open("w", encoding="ascii"))
                    for name in (RESULTS_FILE, PATHS_FILE)
                )
                # An earlier summary would describe rows that are gone.
                (self._out / SUMMARY_FILE).unlink(missing_ok=True)
            except OSError as error:
                raise InputError(f"can't write results to {self._out}: {error.strerror}") from error
            self._files = files.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._files.close()

    def add(self, result: VideoResult, path_xy: np.ndarray | None = None, box_xy: np.ndarray | None = None) -> None:
        path, box = (None if xy is None else xy.tolist() for xy in (path_xy, box_xy))
        # Both lines are made first, so a row that can't be stored leaves the two files in step.
        lines = _line(asdict(result)), _line({"video": result.video, "path_xy": path, "box_xy": box})
        for file, line in zip((self._results, self._paths), lines, strict=True):
            file.write(line)
            file.flush()


def read_results(out: Path) -> list[VideoResult]:
    return list(_read_rows(out / RESULTS_FILE, VideoResult))


def read_paths(out: Path) -> list[TrackedPaths]:
    """One for each of `read_results(out)`, in the same order."""
    return [
        TrackedPaths(row.video, _array(row.path_xy), _array(row.box_xy))
        for row in _read_rows(out / PATHS_FILE, _PathsRow)
    ]


def write_summary(out: Path, summary: dict[str, Any]) -> None:
    write_json(out / SUMMARY_FILE, {"format_version": FORMAT_VERSION} | summary)


def read_summary(out: Path) -> dict[str, Any]:
    path = out / SUMMARY_FILE
    return _parse(_read_bytes(path), str(path))


def _line(row: dict[str, Any]) -> str:
    return json.dumps({"format_version": FORMAT_VERSION} | row, allow_nan=False) + "\n"


def _array(points: _Points | None) -> NDArray[np.float64] | None:
    return None if points is None else np.array(points, dtype=np.float64).reshape(-1, 2)


def _read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"can't read {path}: {error.strerror}") from error


def _read_rows(path: Path, row_type: type[_Row]) -> Iterator[_Row]:
    adapter = TypeAdapter(row_type)
    for number, line in enumerate(_read_bytes(path).splitlines(), start=1):
        if not line.strip():
            continue
        place = f"{path}, line {number}"
        try:
            yield adapter.validate_python(_parse(line, place))
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"{place}: {first['loc'][0]}: {first['msg']}") from error


def _parse(text: bytes, place: str) -> dict[str, Any]:
    try:
        record = json.loads(text)
    except ValueError as error:
        raise InputError(f"{place} is not valid JSON: {error}") from error
    version = record.get("format_version") if isinstance(record, dict) else None
    if not isinstance(version, int):
        raise InputError(f"{place} has no format_version, so it is not a vrbench record")
    if version > FORMAT_VERSION:
        raise InputError(f"{place} has format version {version}, and this vrbench reads {FORMAT_VERSION}: upgrade it")
    return record
