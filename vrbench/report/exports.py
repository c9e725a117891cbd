"""Tables written as parquet, CSV, Markdown and LaTeX, with names and answers kept as text in each."""

import csv
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import fields
from functools import lru_cache
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from vrbench.errors import require_choice
from vrbench.records.files import write_atomically
from vrbench.records.results import Fault, VideoResult
from vrbench.report.latex import latex_text
from vrbench.report.runs import Run

FORMAT_VERSION = 1
Row = Mapping[str, Any]

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r\n]")
_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(32), 127) if chr(code) not in "\t\r\n"}
_MARKDOWN = str.maketrans(
    {char: f"\\{char}" for char in "\\`*_[]|~$@:!#"} | {"<": "&lt;", ">": "&gt;", "&": "&amp;", "\n": "<br>"}
)


def tables_of(board: Mapping[str, Any], runs: Sequence[Run], footing: Sequence[Row] = ()) -> dict[str, list[Row]]:
    """By file name. `board` is the runs' leaderboard, and `footing` the rows of their table on shared levels."""
    return {
        "leaderboard": [_flat(model) for model in board["models"]],
        "matrix": board["matrix"],
        "pairs": board["pairs"],
        "footing": list(footing),
        "results": [row for run in runs for row in _result_rows(run)],
        "marks": [row for run in runs for row in _mark_rows(run)],
    }


def checked_formats(names: Sequence[str]) -> list[str]:
    """In lower case, for `write_table`."""
    formats = [name.lower() for name in names]
    for name in formats:
        require_choice("formats", name, FORMATS)
    return formats


def write_table(rows: Sequence[Row], stem: Path, formats: Sequence[str]) -> list[Path]:
    """A table with no rows has no file, and an earlier one is removed."""
    names = dict.fromkeys(name for row in rows for name in row)
    table = pa.table({_valid(name): _column([row.get(name) for row in rows]) for name in names})
    paths = {stem.with_name(stem.name + FORMATS[name][0]): FORMATS[name][1] for name in formats}
    for path, write in paths.items():
        if rows:
            with write_atomically(path) as partial:
                write(table, partial)
        else:
            path.unlink(missing_ok=True)
    return list(paths) if rows else []


def _flat(model: Row) -> Row:
    prefixes = {"metrics": "mean_", "pass_at": "pass_at_", "faults": "fault_"}
    plain = {key: value for key, value in model.items() if key not in prefixes}
    return plain | {prefix + key: value for group, prefix in prefixes.items() for key, value in model[group].items()}


def _result_rows(run: Run) -> Iterator[Row]:
    names = [field.name for field in fields(VideoResult) if field.name not in ("key", "content", "review")]
    for result in run.results:
        row = {name: getattr(result, name) for name in names} | _review_columns(result)
        yield {"run": run.name, **{name: _flattened(value) for name, value in row.items()}}


def _review_columns(result: VideoResult) -> dict[str, Any]:
    """Whose verdict the row has, and the referee's own beside it."""
    review = result.review
    referee = review.referee if review else result
    return {
        "decided_by": "person" if review else None if result.solved is None else "referee",
        "overruled": review.overruled if review else None,
        "review_note": (review.note or None) if review else None,
        **{f"referee_{name}": getattr(referee, name) for name in ("solved", "unsure", "faults")},
    }


def _flattened(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    return "; ".join(f"{item.kind} {item.frame}" if isinstance(item, Fault) else str(item) for item in value) or None


def _mark_rows(run: Run) -> Iterator[Row]:
    for model in run.models:
        for mark in model.marks():
            row = {name: getattr(mark, name) for name in ("id", "task", "cluster", "status", "credit", "answer")}
            nested = {name: getattr(mark, name) for name in ("parsed", "reference", "detail")}
            as_json = {name: None if v is None else json.dumps(v, ensure_ascii=False) for name, v in nested.items()}
            yield {"run": run.name, "benchmark": run.benchmark, "model": model.id, **row, **as_json}


def _valid(text: str) -> str:
    """A file's name may hold bytes that are not UTF-8."""
    return text.encode(errors="backslashreplace").decode()


def _column(values: list[Any]) -> pa.Array:
    try:
        return pa.array(values)
    except UnicodeEncodeError:
        return pa.array([value and _valid(value) for value in values])


def _cells(table: pa.Table, text: Callable[[str], str], number: Callable[[float], str]) -> Iterator[Sequence[str]]:
    """The heading, then each row."""
    escaped = lru_cache(maxsize=None)(lambda value: text(value.translate(_CONTROLS)))
    yield [escaped(name) for name in table.column_names]
    columns = []
    for column in table.columns:
        show: Any = escaped if pa.types.is_string(column.type) else number if pa.types.is_floating(column.type) else str
        columns.append(["" if value is None else show(value) for value in column.to_pylist()])
    yield from zip(*columns, strict=True)


def _rounded(value: float) -> str:
    return f"{value:.1e}" if 0 < abs(value) < 0.0005 else f"{value:.3f}"


def _is_number(table: pa.Table) -> list[bool]:
    return [pa.types.is_floating(kind) or pa.types.is_integer(kind) for kind in table.schema.types]


def _write_parquet(table: pa.Table, path: Path) -> None:
    with path.open("wb") as file:
        parquet.write_table(table.replace_schema_metadata({"format_version": str(FORMAT_VERSION)}), file)


def _write_csv(table: pa.Table, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(_cells(table, lambda text: f"'{text}" if _FORMULA.match(text) else text, repr))


def _write_markdown(table: pa.Table, path: Path) -> None:
    heading, *rows = _cells(table, lambda text: "\n".join(text.splitlines()).translate(_MARKDOWN), _rounded)
    rule = ["---:" if right else "---" for right in _is_number(table)]
    path.write_text("".join(f"| {' | '.join(row)} |\n" for row in (heading, rule, *rows)), encoding="utf-8")


def _write_latex(table: pa.Table, path: Path) -> None:
    cells = _cells(table, latex_text, _rounded)
    heading, *rows = (" & ".join(row) + r" \\" for row in cells)
    alignment = "".join("r" if right else "l" for right in _is_number(table))
    start = [r"% \usepackage{booktabs,longtable}", rf"\begin{{longtable}}{{{alignment}}}", r"\toprule"]
    lines = [*start, heading, r"\midrule", r"\endhead", *rows, r"\bottomrule", r"\end{longtable}", ""]
    path.write_text("\n".join(lines), encoding="utf-8")


FORMATS: dict[str, tuple[str, Callable[[pa.Table, Path], None]]] = {
    "parquet": (".parquet", _write_parquet),
    "csv": (".csv", _write_csv),
    "markdown": (".md", _write_markdown),
    "latex": (".tex", _write_latex),
}
