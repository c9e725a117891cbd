"""A run's output folder: results.jsonl, paths.jsonl (line for line with it) and summary.json."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, BinaryIO, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import TypeAdapter, ValidationError

from vrbench.errors import InputError, invalid
from vrbench.records.documents import read_file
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
    """Positions [T,2] in the video's pixels: the player's, and a pushed box's. None where nothing was tracked.

    `camera_xywh` [frames,4] is the level's rectangle in each frame, in pixels, or None if it stays where it began.
    """

    video: str | None
    path_xy: NDArray[np.float64] | None
    box_xy: NDArray[np.float64] | None
    camera_xywh: NDArray[np.float64] | None = None


@dataclass
class _PathsRow:
    video: str | None
    path_xy: _Points | None
    box_xy: _Points | None
    camera_xywh: list[tuple[float, float, float, float]] | None = None


_RESULT, _PATHS = TypeAdapter(VideoResult), TypeAdapter(_PathsRow)


class ResultsWriter:
    """Replaces the rows in `out`, unless `append`. Rows are flushed as they come, so a killed run keeps them."""

    def __init__(self, out: Path, *, append: bool = False) -> None:
        self._out, self._append = out, append

    def __enter__(self) -> Self:
        with ExitStack() as files:
            try:
                self._out.mkdir(parents=True, exist_ok=True)
                self._results, self._paths = (
                    files.enter_context((self._out / name).open("ab" if self._append else "wb"))
                    for name in (RESULTS_FILE, PATHS_FILE)
                )
                # An earlier summary would describe rows that are gone.
                (self._out / SUMMARY_FILE).unlink(missing_ok=True)
            except OSError as error:
                raise InputError(f"can't write results to {self._out}: {error.strerror}") from error
            self._files = files.pop_all()
        self._whole_bytes = self._results.tell(), self._paths.tell()
        return self

    def __exit__(self, kind: type[BaseException] | None, *exception: object) -> None:
        try:
            self._files.close()
        finally:
            if kind:  # A full disk or Ctrl-C may have cut a row short.
                for name, size in zip((RESULTS_FILE, PATHS_FILE), self._whole_bytes, strict=True):
                    os.truncate(self._out / name, size)

    def add(
        self,
        result: VideoResult,
        path_xy: np.ndarray | None = None,
        box_xy: np.ndarray | None = None,
        camera_xywh: np.ndarray | None = None,
        line: tuple[int, Mapping[str, tuple[float, float]]] | None = None,
        *,
        board_xywh: np.ndarray | None = None,
        fault_xy: Mapping[str, ArrayLike] | None = None,
        tilt: np.ndarray | None = None,
    ) -> None:
        """Positions are in pixels, and are stored to a hundredth of one. `line` is its frame and its faults' places.

        `board_xywh` is the level's first rectangle, and `fault_xy` the places in it of faults away from the player.
        `tilt` [frames,3,3] has the homographies of a camera that rotates or tilts, in frame widths and heights.
        """
        arrays = {"path_xy": path_xy, "box_xy": box_xy, "camera_xywh": camera_xywh}
        paths = {name: None if px is None else _rounded(px) for name, px in arrays.items()}
        if line:
            paths["line"] = {"frame": line[0], "fault_xy": {kind: _rounded(xy) for kind, xy in line[1].items()}}
        if board_xywh is not None:
            paths["board_xywh"] = _rounded(board_xywh)
        if fault_xy:
            paths["fault_xy"] = {kind: _rounded(xy) for kind, xy in fault_xy.items()}
        if tilt is not None:
            paths["tilt"] = _rounded(tilt.reshape(-1, 9), 5)
        row = asdict(result)
        if row.pop("review"):
            raise ValueError(f"{RESULTS_FILE} holds the referee's verdicts, and {result.video} has a person's")
        # Both lines are made first, so a row that can't be stored leaves the two files in step.
        lines = _line(row), _line({"video": result.video, "key": result.key} | paths)
        for file, text in zip((self._results, self._paths), lines, strict=True):
            file.write(text.encode())
            file.flush()
        self._whole_bytes = self._results.tell(), self._paths.tell()


def read_results(out: Path) -> list[VideoResult]:
    """As the referee wrote them. `Run.results` has them with a person's corrections."""
    return list(_read_rows(out / RESULTS_FILE, _RESULT))


def read_paths(out: Path) -> list[TrackedPaths]:
    """One for each of `read_results(out)`, in the same order."""
    return list(iter_paths(out))


def iter_paths(out: Path) -> Iterator[TrackedPaths]:
    """As `read_paths`, with one row in memory at a time."""
    for row in _read_rows(out / PATHS_FILE, _PATHS):
        yield TrackedPaths(row.video, _array(row.path_xy, 2), _array(row.box_xy, 2), _array(row.camera_xywh, 4))


def write_summary(out: Path, summary: dict[str, Any]) -> None:
    write_json(out / SUMMARY_FILE, {"format_version": FORMAT_VERSION} | summary)


def read_summary(out: Path) -> dict[str, Any]:
    return read_record(out / SUMMARY_FILE)


def read_record(path: Path) -> dict[str, Any]:
    return parse_record(read_file(path), str(path))


def _rounded(values: ArrayLike, decimals: int = 2) -> Any:
    return np.asarray(values, float).round(decimals).tolist()


def _line(row: dict[str, Any]) -> str:
    return json.dumps({"format_version": FORMAT_VERSION} | row, allow_nan=False) + "\n"


def _array(rows: Sequence[tuple[float, ...]] | None, width: int) -> NDArray[np.float64] | None:
    return None if rows is None else np.array(rows, dtype=np.float64).reshape(-1, width)


def _open(path: Path) -> BinaryIO:
    try:
        return path.open("rb")
    except OSError as error:
        raise InputError(f"can't read {path}: {error.strerror}") from error


def _read_rows(path: Path, adapter: TypeAdapter[_Row]) -> Iterator[_Row]:
    with _open(path) as file:
        for number, line in enumerate(file, start=1):
            if line.strip():
                place = f"{path}, line {number}"
                yield _validate(adapter, parse_record(line, place), place)


def _validate(adapter: TypeAdapter[_Row], record: dict[str, Any], place: str) -> _Row:
    try:
        return adapter.validate_python(record)
    except ValidationError as error:
        raise invalid(place, error) from error


def parse_result(record: dict[str, Any], place: str) -> VideoResult:
    return _validate(_RESULT, record, place)


def parse_record(text: bytes, place: str) -> dict[str, Any]:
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
