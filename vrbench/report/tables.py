"""Means of a run's results, as a dictionary and as a terminal table."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from vrbench.records.results import VideoResult


class MetricColumn(NamedTuple):
    """`field` is VideoResult's. An unscored video can count as 0 only where 0 means failure (`zero_is_failure`)."""

    field: str
    title: str
    zero_is_failure: bool


METRIC_COLUMNS = (
    MetricColumn("pr", "PR", zero_is_failure=True),
    MetricColumn("sr", "SR", zero_is_failure=True),
    MetricColumn("sd", "SD", zero_is_failure=False),
    MetricColumn("em", "EM", zero_is_failure=True),
    MetricColumn("mf", "MF", zero_is_failure=False),
)
GROUP_FIELDS = ("model", "game", "difficulty")
LISTED_VIDEOS = 20

_COUNT_NAMES = {"ok": "scored", "error": "unreadable", "missing": "missing"}
_DIFFICULTY_RANK = {"easy": 0, "medium": 1, "hard": 2}
_NO_VALUE = "-"


def summarise(results: Sequence[VideoResult], *, unscored_as_zero: bool) -> dict[str, Any]:
    """`counts` and `means` of the whole run, then the same as rows that also name their group.

    The rows are under `by_model`, `by_game`, `by_difficulty` and `by_model_game_difficulty`. A mean of nothing is None.
    """
    summary = {"unscored_as_zero": unscored_as_zero, **_tally(results, unscored_as_zero)}
    for fields in (*((field,) for field in GROUP_FIELDS), GROUP_FIELDS):
        summary["by_" + "_".join(fields)] = [
            dict(zip(fields, names, strict=True)) | _tally(group, unscored_as_zero)
            for names, group in _grouped(results, fields)
        ]
    return summary


def print_results(
    console: Console, results: Sequence[VideoResult], *, tracker: str, protocol: str, unscored_as_zero: bool
) -> None:
    """The table of means, how unscored videos count in it, and which they are."""
    console.print(Text(f"Tracker {_printable(tracker)}, protocol {_printable(protocol)}", style="bold"))
    console.print(_table(results, unscored_as_zero))
    zeroed = ", ".join(column.title for column in METRIC_COLUMNS if column.zero_is_failure)
    rule = f"count as 0 in {zeroed}" if unscored_as_zero else "are left out of the means"
    console.print(Text(f"Unreadable and missing videos {rule}.", style="dim"))
    _print_list(console, "Unreadable", [f"{r.video}: {r.error}" for r in results if r.status == "error"])
    _print_list(console, "Missing", [_level_path(r) for r in results if r.status == "missing"])


def _tally(results: Sequence[VideoResult], unscored_as_zero: bool) -> dict[str, Any]:
    statuses = Counter[str](result.status for result in results)
    scored = [result for result in results if result.status == "ok"]
    means = {}
    for column in METRIC_COLUMNS:
        values = [value for result in scored if (value := getattr(result, column.field)) is not None]
        if unscored_as_zero and column.zero_is_failure:
            values += [0.0] * (len(results) - len(scored))
        means[column.field] = fmean(values) if values else None
    return {"counts": {name: statuses[status] for status, name in _COUNT_NAMES.items()}, "means": means}


def _grouped(
    results: Iterable[VideoResult], fields: Sequence[str]
) -> list[tuple[tuple[str | None, ...], list[VideoResult]]]:
    """Groups in alphabetical order, except that difficulties go from easy to hard."""
    groups: defaultdict[tuple[str | None, ...], list[VideoResult]] = defaultdict(list)
    for result in results:
        groups[tuple(getattr(result, field) for field in fields)].append(result)

    def place(name: str | None) -> tuple[int, str]:
        return _DIFFICULTY_RANK.get(name or "", len(_DIFFICULTY_RANK)), name or ""

    return sorted(groups.items(), key=lambda group: [place(name) for name in group[0]])


def _table(results: Sequence[VideoResult], unscored_as_zero: bool) -> Table:
    table = Table(box=box.HORIZONTALS, pad_edge=False, show_edge=False, padding=(0, 1, 0, 0))
    # Only the model's name gives way on a narrow terminal, and it folds so that none of it is lost.
    table.add_column("Model", overflow="fold")
    for title in ("Game", "Level"):
        table.add_column(title, no_wrap=True)
    for title in ("Scored", *(column.title for column in METRIC_COLUMNS)):
        table.add_column(title, justify="right", no_wrap=True)

    def add_row(names: Sequence[str | None], group: Sequence[VideoResult], style: str | None = None) -> None:
        tally = _tally(group, unscored_as_zero)
        table.add_row(
            *(Text(_NO_VALUE if name is None else _printable(name)) for name in names),
            f"{tally['counts']['scored']}/{len(group)}",
            *(_NO_VALUE if mean is None else f"{mean:.3f}" for mean in tally["means"].values()),
            style=style,
        )

    for (model,), of_model in _grouped(results, GROUP_FIELDS[:1]):
        for index, (names, group) in enumerate(_grouped(of_model, GROUP_FIELDS[1:])):
            add_row(("" if index else model, *names), group)
        add_row(("", "all", ""), of_model, style="bold")
        table.add_section()
    return table


def _level_path(result: VideoResult) -> str:
    return "/".join(filter(None, (result.model, result.game, result.skin, result.level)))


def _print_list(console: Console, title: str, lines: Sequence[str]) -> None:
    if not lines:
        return
    console.print(Text(f"\n{title} ({len(lines)}):", style="bold yellow"))
    for line in lines[:LISTED_VIDEOS]:
        console.print(Text(f"  {_printable(line)}"), soft_wrap=True)
    if len(lines) > LISTED_VIDEOS:
        console.print(Text(f"  and {len(lines) - LISTED_VIDEOS} more"))


def _printable(text: str) -> str:
    """Spell out control characters and undecodable bytes, which would drive the terminal or fail to print."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
