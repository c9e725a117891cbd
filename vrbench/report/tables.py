"""Means of a run's results, as a dictionary and as a terminal table."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from vrbench.records.results import VideoResult
from vrbench.report.outcomes import name_order, video_cluster, video_measure, video_success
from vrbench.report.statistics import mean_interval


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
SOLVED_COLUMN = MetricColumn("solved", "Solved", zero_is_failure=True)
VERDICT_COLUMNS = (
    SOLVED_COLUMN,
    MetricColumn("reached_goal", "Reached goal", zero_is_failure=True),
    MetricColumn("progress", "Progress", zero_is_failure=True),
    MetricColumn("efficiency", "Efficiency", zero_is_failure=False),
)
GROUP_FIELDS = ("model", "game", "difficulty")
LISTED_VIDEOS = 20
LISTED_FAULTS = 3

_COUNT_NAMES = {"ok": "scored", "error": "unreadable", "missing": "missing"}
_NO_VALUE = "-"


def summarise(results: Sequence[VideoResult], *, unscored_as_zero: bool) -> dict[str, Any]:
    """`counts` and `means` of the whole run, then the same as rows that also name their group.

    The rows are under `by_model`, `by_game`, `by_difficulty` and `by_model_game_difficulty`. A mean of nothing is None.
    If the referee ran, each also has the verdicts' means, the count of `unsure` videos, and `faults`: videos by kind.
    """
    refereed = _refereed(results)

    def figures(group: Sequence[VideoResult]) -> dict[str, Any]:
        found = tally(group, VERDICT_COLUMNS * refereed + METRIC_COLUMNS, unscored_as_zero)
        if refereed:
            found |= {"unsure": sum(bool(result.unsure) for result in group), "faults": _fault_counts(group)}
        return found

    summary = {"unscored_as_zero": unscored_as_zero, **figures(results)}
    for fields in (*((field,) for field in GROUP_FIELDS), GROUP_FIELDS):
        summary["by_" + "_".join(fields)] = [
            dict(zip(fields, names, strict=True)) | figures(group) for names, group in _grouped(results, fields)
        ]
    return summary


def print_results(
    console: Console, results: Sequence[VideoResult], *, tracker: str, protocol: str, unscored_as_zero: bool
) -> None:
    """The table of means, how unscored videos count in it, the commonest faults, and the videos to look at."""
    columns = (SOLVED_COLUMN,) * _refereed(results) + METRIC_COLUMNS
    console.print(Text(f"Tracker {printable(tracker)}, protocol {printable(protocol)}", style="bold"))
    console.print(_table(results, columns, unscored_as_zero))
    zeroed = ", ".join(column.title for column in columns if column.zero_is_failure)
    rule = f"count as 0 in {zeroed}" if unscored_as_zero else "are left out of the means"
    console.print(Text(f"Unreadable and missing videos {rule}.", style="dim"))
    _print_intervals(console, results, unscored_as_zero)
    _print_faults(console, results)
    print_list(console, "Unsure", [str(r.video) for r in results if r.unsure])
    print_list(console, "Unreadable", [f"{r.video}: {r.error}" for r in results if r.status == "error"])
    print_list(console, "Missing", [_level_path(r) for r in results if r.status == "missing"])


def _refereed(results: Sequence[VideoResult]) -> bool:
    return video_measure(results) == "solved"


def _fault_counts(results: Sequence[VideoResult]) -> dict[str, int]:
    """The commonest first."""
    return dict(Counter(sorted(fault.kind for result in results for fault in result.faults or ())).most_common())


def tally(results: Sequence[VideoResult], columns: Sequence[MetricColumn], unscored_as_zero: bool) -> dict[str, Any]:
    statuses = Counter[str](result.status for result in results)
    scored = [result for result in results if result.status == "ok"]
    means = {}
    for column in columns:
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

    return sorted(groups.items(), key=lambda group: [name_order(name) for name in group[0]])


def _table(results: Sequence[VideoResult], columns: Sequence[MetricColumn], unscored_as_zero: bool) -> Table:
    table = Table(box=box.HORIZONTALS, pad_edge=False, show_edge=False, padding=(0, 1, 0, 0))
    # Only the model's name gives way on a narrow terminal, and it folds so that none of it is lost.
    table.add_column("Model", overflow="fold")
    for title in ("Game", "Level"):
        table.add_column(title, no_wrap=True)
    for title in ("Scored", *(column.title for column in columns)):
        table.add_column(title, justify="right", no_wrap=True)

    def add_row(names: Sequence[str | None], group: Sequence[VideoResult], style: str | None = None) -> None:
        found = tally(group, columns, unscored_as_zero)
        table.add_row(
            *(Text(_NO_VALUE if name is None else printable(name)) for name in names),
            f"{found['counts']['scored']}/{len(group)}",
            *(_NO_VALUE if mean is None else f"{mean:.3f}" for mean in found["means"].values()),
            style=style,
        )

    for (model,), of_model in _grouped(results, GROUP_FIELDS[:1]):
        for index, (names, group) in enumerate(_grouped(of_model, GROUP_FIELDS[1:])):
            add_row(("" if index else model, *names), group)
        add_row(("", "all", ""), of_model, style="bold")
        table.add_section()
    return table


def _print_intervals(console: Console, results: Sequence[VideoResult], unscored_as_zero: bool) -> None:
    measure, lines = video_measure(results), []
    counted = [result for result in results if unscored_as_zero or result.status == "ok"]
    for (model,), group in _grouped(counted, GROUP_FIELDS[:1]):
        found = mean_interval([video_success(result, measure) for result in group], list(map(video_cluster, group)))
        levels = f"{found.clusters} level{'s' * (found.clusters != 1)}"
        lines.append((model, f"{found.mean:.3f} [{found.low:.3f}, {found.high:.3f}] over {levels}"))
    _print_by_model(console, f"{'Solved' if measure == 'solved' else 'SR'}, with its 95% interval", lines)


def _print_faults(console: Console, results: Sequence[VideoResult]) -> None:
    lines = [
        (model, ", ".join(f"{kind} {count}" for kind, count in counts))
        for (model,), group in _grouped(results, GROUP_FIELDS[:1])
        if (counts := list(_fault_counts(group).items())[:LISTED_FAULTS])
    ]
    _print_by_model(console, "Commonest faults, in videos", lines)


def _print_by_model(console: Console, title: str, lines: Sequence[tuple[str | None, str]]) -> None:
    table = Table.grid(Column(overflow="fold"), Column(), padding=(0, 0, 0, 2), pad_edge=True)
    for model, line in lines:
        table.add_row(Text(printable(model or _NO_VALUE)), Text(printable(line)))
    if lines:
        console.print(Text(f"\n{title}:", style="bold"), table)


def _level_path(result: VideoResult) -> str:
    return "/".join(filter(None, (result.model, result.game, result.skin, result.level)))


def print_list(console: Console, title: str, lines: Sequence[str]) -> None:
    if not lines:
        return
    console.print(Text(f"\n{title} ({len(lines)}):", style="bold yellow"))
    for line in lines[:LISTED_VIDEOS]:
        console.print(Text(f"  {printable(line)}"), soft_wrap=True)
    if len(lines) > LISTED_VIDEOS:
        console.print(Text(f"  and {len(lines) - LISTED_VIDEOS} more"))


def printable(text: str) -> str:
    """Spell out control characters and undecodable bytes, which would drive the terminal or fail to print."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
