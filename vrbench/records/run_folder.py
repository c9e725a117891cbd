"""A run's output folder: results.jsonl, paths.jsonl (line for line with it) and summary.json."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, BinaryIO, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import TypeAdapter, ValidationError

from vrbench.errors import InputError, invalid
from vrbench.records.results import VideoResult
from vrbench.records.store import Format, appending

RESULTS_FILE = "results.jsonl"
PATHS_FILE = "paths.jsonl"
SUMMARY_FILE = "summary.json"
SOURCES_FILE = "sources.json"
RESULTS, PATHS, SUMMARY, SOURCES = Format(), Format(), Format(), Format()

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


_RESULT_ROW, _PATHS_ROW = TypeAdapter(VideoResult), TypeAdapter(_PathsRow)


class ResultsWriter:
    """Replaces the rows in `out`, unless `append`. Rows are flushed as they come, so a killed run keeps them."""

    def __init__(self, out: Path, *, append: bool = False) -> None:
        self._out, self._append = out, append

    def __enter__(self) -> Self:
        paths = self._out / RESULTS_FILE, self._out / PATHS_FILE
        try:
            self._out.mkdir(parents=True, exist_ok=True)
            for path in () if self._append else paths:
                path.write_bytes(b"")
            # An earlier summary would describe rows that are gone.
            (self._out / SUMMARY_FILE).unlink(missing_ok=True)
            self._files = appending(*paths)
            self._add = self._files.__enter__()
        except OSError as error:
            raise InputError(f"can't write results to {self._out}: {error.strerror}") from error
        return self

    def __exit__(self, *exception: Any) -> None:
        self._files.__exit__(*exception)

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
        self._add(_line(RESULTS, row), _line(PATHS, {"video": result.video, "key": result.key} | paths))


def read_results(out: Path) -> list[VideoResult]:
    """As the referee wrote them. `Run.results` has them with a person's corrections."""
    return list(_read_rows(out / RESULTS_FILE, RESULTS, _RESULT_ROW))


def read_paths(out: Path) -> list[TrackedPaths]:
    """One for each of `read_results(out)`, in the same order."""
    return list(iter_paths(out))


def iter_paths(out: Path) -> Iterator[TrackedPaths]:
    """As `read_paths`, with one row in memory at a time."""
    for row in _read_rows(out / PATHS_FILE, PATHS, _PATHS_ROW):
        yield TrackedPaths(row.video, _array(row.path_xy, 2), _array(row.box_xy, 2), _array(row.camera_xywh, 4))


def write_summary(out: Path, summary: dict[str, Any]) -> None:
    SUMMARY.write(out / SUMMARY_FILE, summary)


def read_summary(out: Path) -> dict[str, Any]:
    return SUMMARY.read(out / SUMMARY_FILE)


def _rounded(values: ArrayLike, decimals: int = 2) -> Any:
    return np.asarray(values, float).round(decimals).tolist()


def _line(form: Format, row: dict[str, Any]) -> bytes:
    return json.dumps(form.stamp(row), allow_nan=False).encode()


def _array(rows: Sequence[tuple[float, ...]] | None, width: int) -> NDArray[np.float64] | None:
    return None if rows is None else np.array(rows, dtype=np.float64).reshape(-1, width)


def _open(path: Path) -> BinaryIO:
    try:
        return path.open("rb")
    except OSError as error:
        raise InputError(f"can't read {path}: {error.strerror}") from error


def _read_rows(path: Path, form: Format, adapter: TypeAdapter[_Row]) -> Iterator[_Row]:
    with _open(path) as file:
        for number, line in enumerate(file, start=1):
            if line.strip():
                place = f"{path}, line {number}"
                yield _validate(adapter, form.parse(line, place), place)


def _validate(adapter: TypeAdapter[_Row], record: dict[str, Any], place: str) -> _Row:
    try:
        return adapter.validate_python(record)
    except ValidationError as error:
        raise invalid(place, error) from error


def parse_result(record: dict[str, Any], place: str) -> VideoResult:
    return _validate(_RESULT_ROW, record, place)
