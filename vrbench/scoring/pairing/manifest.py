"""Read a manifest: a CSV or JSON Lines file with a row for each video."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from vrbench.errors import InputError
from vrbench.records.documents import read_file

MAX_MANIFEST_MIB = 256
LABELS = ("split", "game", "skin", "difficulty")
_COLUMNS = ("video", "level", "image", "model", "step", "sample", *LABELS)
_OTHER_NAMES = {"input_image": "image", "seed": "sample"}  # as in an exported metadata.csv, and a sampler's log
_NEEDED = "video, and level or image"

_Cells = Iterable[tuple[str, object]]


@dataclass(frozen=True)
class ManifestRow:
    """`level`, `image` and `model` are empty where they are not given."""

    video: str
    level: str
    image: str
    model: str
    step: int | None
    sample: int | None
    labels: dict[str, str]
    line: int = field(compare=False)


def read_manifest(path: Path) -> list[ManifestRow]:
    try:
        text = read_file(path, MAX_MANIFEST_MIB).decode("utf-8-sig")
    except UnicodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from None
    if text.lstrip().startswith("["):
        raise InputError(f"{path}: a JSON list; a manifest is CSV, or JSON Lines with one object on each line")
    is_json = text.lstrip().startswith("{") or path.suffix.lower() == ".jsonl"
    lines = _json_lines(path, text) if is_json else _csv_lines(path, text)
    rows = [row for line, cells in lines if (row := _row(f"{path}, line {line}", line, cells))]
    if not rows:
        raise InputError(f"{path}: has no rows; each needs {_NEEDED}")
    return rows


def _json_lines(path: Path, text: str) -> Iterator[tuple[int, _Cells]]:
    for number, line in enumerate(io.StringIO(text, newline=None), start=1):
        if line.strip():
            try:
                record = json.loads(line, parse_constant=_nan_as_null)
            except (ValueError, RecursionError) as error:
                raise InputError(f"{path}, line {number}: not a JSON object on one line: {error}") from error
            if not isinstance(record, dict):
                raise InputError(f"{path}, line {number}: must be an object with {_NEEDED}")
            yield number, record.items()


def _nan_as_null(constant: str) -> str | None:
    """NaN is how a data frame's empty cell comes out of json.dumps."""
    return None if constant == "NaN" else constant


def _csv_lines(path: Path, text: str) -> Iterator[tuple[int, _Cells]]:
    """The header is the first row with a `video` column and another, and it tells the delimiter."""
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        try:
            header = next((row for row in reader if len(row) > 1 and "video" in map(_column, row)), None)
            if header is None:
                continue
            for row in reader:
                if any(cell.strip() for cell in row[len(header) :]):
                    cause = f"more cells than the header; put quotes around a name that holds {delimiter!r}"
                    raise InputError(f"{path}, line {reader.line_num}: {cause}")
                if row != header:  # Joined files repeat it.
                    yield reader.line_num, zip(header, row, strict=False)
            return
        except csv.Error as error:
            raise InputError(f"{path}, line {reader.line_num}: not CSV: {error}") from error
    raise InputError(f"{path}: needs a header with the columns {_NEEDED}")


def _column(name: str) -> str:
    return name.strip().lower().replace(" ", "_")


def _row(place: str, line: int, cells: _Cells) -> ManifestRow | None:
    given: dict[str, str] = {}
    for name, value in cells:
        column, text = _column(name), "" if value is None else str(value).strip()
        if text and (column in _COLUMNS or column in _OTHER_NAMES):
            if isinstance(value, list | dict) or "\0" in text:
                raise InputError(f"{place}: {column} must be one name or number")
            if given.setdefault(column, text) != text:
                raise InputError(f"{place}: {column} is given twice")
    if not given:
        return None
    if not given.get("seed", "").isdecimal() or len(given["seed"]) > 15:  # such as -1, for a random one
        given.pop("seed", None)
    given = {meant: given[name] for name, meant in _OTHER_NAMES.items() if name in given} | given
    if "video" not in given or not given.keys() & {"level", "image"}:
        raise InputError(f"{place}: needs {_NEEDED}")
    level, image, model = (given.get(name, "") for name in ("level", "image", "model"))
    model = unicodedata.normalize("NFC", " ".join(model.split()))  # What looks like one name is one model.
    step, sample = (_number(place, name, given.get(name)) for name in ("step", "sample"))
    labels = {name: given[name] for name in LABELS if name in given}
    return ManifestRow(given["video"], level, image, model, step, sample, labels, line)


def _number(place: str, column: str, text: str | None) -> int | None:
    """pandas writes 1000.0 in a column with gaps. 1.000 may be a thousand, so it is refused."""
    if text is None:
        return None
    if not (found := re.fullmatch(r"(\d{1,15})(?:\.00?)?", text)):
        raise InputError(f"{place}: {column} is {text!r}, but must be a whole number in plain digits, 15 at most")
    return int(found[1])
