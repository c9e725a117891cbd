"""Means of a run's results, as a dictionary and as a terminal table."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from rich.cells import cell_len
from rich.console import Console
from rich.rule import Rule
from rich.text import Text

from vrbench.records.names import name_order
from vrbench.records.results import OF_OTHER_SPLIT, VideoResult
from vrbench.referee.words import doubts_in_words
from vrbench.report.means import AveragingRule, Coverage, coverage, on_chosen_levels, unpaired, video_measure
from vrbench.report.reviewed import agreement, agreement_in_words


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
COMMON_WRONG_LEVELS = 0.2
UNPAIRED_TITLE = "Of no chosen level, so in no score"

_COUNT_NAMES = {"ok": "scored", "error": "unreadable", "missing": "missing"}
_NO_VALUE = "-"


def summarise(results: Sequence[VideoResult], *, unscored_as_zero: bool, protocol: str | None = None) -> dict[str, Any]:
    """`counts`, `means` and `coverage` of the whole run, then the same as rows that also name their group.

    The rows are under `by_model`, `by_game`, `by_difficulty` and `by_model_game_difficulty`. A mean of nothing is None.
    If the referee ran, each also has the verdicts' means, the count of `unsure` videos, and videos by kind of
    `faults` and `doubts`.
    One whose means of PR, SD and EM leave out videos for want of a solution has their count, `without_solution`.
    One with videos that a person decided has `review`, their agreement with the referee.
    `unpaired` is the number of videos of no chosen level, which are in no other figure.
    """
    strays, results = unpaired(results), on_chosen_levels(results)
    refereed, rule = _refereed(results), AveragingRule.of(protocol, unscored_as_zero)

    def figures(group: Sequence[VideoResult]) -> dict[str, Any]:
        found = tally(group, VERDICT_COLUMNS * refereed + METRIC_COLUMNS, rule)
        if lacking := sum(result.lacks_solution for result in group):
            found["without_solution"] = lacking
        if refereed:
            found |= {"unsure": sum(bool(result.unsure) for result in group), "faults": _fault_counts(group)}
            found["doubts"] = dict(Counter(kind for result in group for kind in result.doubts or ()).most_common())
        if any(result.review for result in group):
            found["review"] = agreement(group)
        return found

    summary: dict[str, Any] = {
        "unscored_as_zero": unscored_as_zero,
        "mean_over": "videos" if rule.weigh_videos else "levels",
    }
    summary |= figures(results) | {"unpaired": len(strays)}
    for fields in (*((field,) for field in GROUP_FIELDS), GROUP_FIELDS):
        summary["by_" + "_".join(fields)] = [
            dict(zip(fields, names, strict=True)) | figures(group) for names, group in _grouped(results, fields)
        ]
    return summary


def print_results(
    console: Console,
    results: Sequence[VideoResult],
    *,
    tracker: str,
    protocol: str,
    unscored_as_zero: bool,
    stored_in: object = None,
    lines_drawn: bool = False,
) -> None:
    """The table of means and its rule, the commonest faults, and the videos to look at. `stored_in` has them all."""
    strays, results = unpaired(results), on_chosen_levels(results)
    if results:
        title = "Drawn lines" if lines_drawn else f"Tracker {tracker}, protocol {protocol}"
        _print_scores(
            console, results, title, AveragingRule.of(protocol, unscored_as_zero), "answer" if lines_drawn else "video"
        )
    lists = {
        "Unsure": [f"{r.video}: {doubts_in_words(r.doubts or ())}" for r in results if r.unsure],
        "Left out of PR, SD and EM: too large to solve, and no solution video": [
            str(r.video) for r in results if r.lacks_solution
        ],
        "Unreadable": [failure(r) for r in results if r.status == "error"],
        "Missing": [_level_path(r) for r in results if r.status == "missing"],
    }
    for title, lines in lists.items():
        print_list(console, title, lines, stored_in)
    print_list(console, UNPAIRED_TITLE, unpaired_lines(strays), stored_in, total=len(strays))


def unpaired_lines(strays: Sequence[VideoResult]) -> list[str]:
    """A line for each video, but one for all those of the split that was not chosen, which are no mistake."""
    lines = []
    for split, sign in OF_OTHER_SPLIT.items():
        others = [result for result in strays if sign not in (result.error or "")]
        if count := len(strays) - len(others):
            lines.append(f"{count:,} video{'s' * (count != 1)} of the {split} split, which split={split} scores")
        strays = others
    return lines + list(map(failure, strays))


def _print_scores(console: Console, results: Sequence[VideoResult], title: str, rule: AveragingRule, noun: str) -> None:
    columns = (SOLVED_COLUMN,) * _refereed(results) + METRIC_COLUMNS
    for warning in wrong_level_warnings(results):
        console.print(Text(f"Warning: {printable(warning)}\n", style="bold red"))
    console.print(Text(printable(title), style="bold"))
    headings = ("Model", "Game", "Level", "Scored", *(column.title for column in columns), "Covered")
    print_table(console, headings, _rows(results, columns, rule), left=range(3))
    zeroed = ", ".join(column.title for column in columns if column.zero_is_failure)
    unscored = f"count as 0 in {zeroed}" if rule.unscored_as_zero else "are left out of the means"
    unit = noun if rule.weigh_videos else "level"
    console.print(Text(f"Each {unit} weighs the same. Covered: the chosen levels with a scored {noun}.", style="dim"))
    console.print(Text(f"Unreadable and missing {noun}s {unscored}.", style="dim"))
    _print_intervals(console, results, rule)
    _print_uneven_samples(console, results)
    _print_faults(console, results, noun)
    print_agreement(console, results)


def print_agreement(console: Console, results: Sequence[VideoResult]) -> None:
    reviewed = [result for result in results if result.review]
    groups = [(model, group) for (model,), group in _grouped(reviewed, GROUP_FIELDS[:1])]
    groups += [("all", reviewed)] * (len(groups) > 1)
    lines = [(model, agreement_in_words(agreement(group))) for model, group in groups]
    _print_by_model(console, "Reviewed by a person, whose verdicts count. They agreed with the referee on", lines)


def print_lapsed(console: Console, causes: Mapping[str, str]) -> None:
    lines = [f"{video}: {cause}" for video, cause in causes.items()]
    print_list(console, "Corrections that no longer apply", lines, "summary.json")


def wrong_level_warnings(results: Sequence[VideoResult]) -> list[str]:
    """One for each model so many of whose videos are of other levels that the folders are the likely cause."""
    warnings = []
    for (model,), group in _grouped((result for result in results if result.status == "ok"), GROUP_FIELDS[:1]):
        count = sum("wrong_level" in (result.doubts or ()) for result in group)
        if count >= COMMON_WRONG_LEVELS * len(group):
            warnings.append(
                f"{count} of {len(group)} videos of {model} don't begin with their level's picture, so its scores mean "
                "little. Check dataset= and split=: train and eval levels share their names."
            )
    return warnings


def failure(result: VideoResult) -> str:
    """The video's name, and the cause without the full path that most begin with."""
    _, named, cause = (result.error or "").partition(f"/{result.video}: ")
    return f"{result.video}: {cause if named else result.error}"


def _refereed(results: Sequence[VideoResult]) -> bool:
    return video_measure(results) == "solved"


def _fault_counts(results: Sequence[VideoResult]) -> dict[str, int]:
    """The commonest first."""
    return dict(Counter(sorted(fault.kind for result in results for fault in result.faults or ())).most_common())


def tally(results: Sequence[VideoResult], columns: Sequence[MetricColumn], rule: AveragingRule) -> dict[str, Any]:
    statuses = Counter[str](result.status for result in results)
    return {
        "counts": {name: statuses[status] for status, name in _COUNT_NAMES.items()},
        "means": rule.means(results, {column.field: column.zero_is_failure for column in columns}),
        "coverage": coverage(results)._asdict(),
    }


def _grouped(
    results: Iterable[VideoResult], fields: Sequence[str]
) -> list[tuple[tuple[str | None, ...], list[VideoResult]]]:
    """In `name_order`."""
    groups: defaultdict[tuple[str | None, ...], list[VideoResult]] = defaultdict(list)
    for result in results:
        groups[tuple(getattr(result, field) for field in fields)].append(result)

    return sorted(groups.items(), key=lambda group: [name_order(name) for name in group[0]])


def _rows(results: Sequence[VideoResult], columns: Sequence[MetricColumn], rule: AveragingRule) -> Iterator[list[str]]:
    for (model,), of_model in _grouped(results, GROUP_FIELDS[:1]):
        for index, (names, group) in enumerate([*_grouped(of_model, GROUP_FIELDS[1:]), (("all", ""), of_model)]):
            found = tally(group, columns, rule)
            yield [
                *(_NO_VALUE if name is None else name for name in ("" if index else model, *names)),
                f"{found['counts']['scored']}/{len(group)}",
                *(_NO_VALUE if mean is None else f"{mean:.3f}" for mean in found["means"].values()),
                Coverage(**found["coverage"]).fraction,
            ]


def _print_intervals(console: Console, results: Sequence[VideoResult], rule: AveragingRule) -> None:
    measure, lines = video_measure(results), []
    for (model,), group in _grouped(results, GROUP_FIELDS[:1]):
        if found := rule.estimate(group, measure):
            levels = f"{found.clusters} level{'s' * (found.clusters != 1)}, {coverage(group).fraction} covered"
            lines.append((model, f"{found.mean:.3f} [{found.low:.3f}, {found.high:.3f}] over {levels}"))
    _print_by_model(console, f"{'Solved' if measure == 'solved' else 'SR'}, with its 95% interval", lines)


def _print_uneven_samples(console: Console, results: Sequence[VideoResult]) -> None:
    lines = [
        (model, words)
        for (model,), group in _grouped(results, GROUP_FIELDS[:1])
        if (words := coverage(group).uneven_samples)
    ]
    _print_by_model(console, "Uneven samples, of which an absent one is not counted", lines)


def _print_faults(console: Console, results: Sequence[VideoResult], noun: str) -> None:
    lines = [
        (model, ", ".join(f"{kind} {count}" for kind, count in counts))
        for (model,), group in _grouped(results, GROUP_FIELDS[:1])
        if (counts := list(_fault_counts(group).items())[:LISTED_FAULTS])
    ]
    _print_by_model(console, f"Commonest faults, in {noun}s", lines)


def _print_by_model(console: Console, title: str, lines: Sequence[tuple[str | None, str]]) -> None:
    if lines:
        console.print(Text(f"\n{title}:", style="bold"))
        print_table(console, (), [(model or _NO_VALUE, line) for model, line in lines], left=range(2))


def _level_path(result: VideoResult) -> str:
    return "/".join(filter(None, (result.model, result.game, result.skin, result.level)))


def print_table(
    console: Console, headings: Sequence[str], rows: Iterable[Sequence[str]], *, left: Container[int]
) -> None:
    """The first column has names. If the table is too wide, each gets a line of its own: rich would fold it mid-word.

    `left` has the columns that are set left. The others are set right, as numbers.
    """
    lines = [list(map(printable, line)) for line in (headings, *rows) if line]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    names_apart = sum(widths) + len(widths) - 1 > console.width
    for number, line in enumerate(lines):
        is_heading = bool(headings) and not number
        cells = [Text(cell) for cell in line]
        if names_apart:
            if line[0] and not is_heading and (not number or line[0] != lines[number - 1][0]):
                console.print(cells[0], style="bold", soft_wrap=True)
            cells[0], widths[0] = Text(), 1
        for column, (cell, width) in enumerate(zip(cells, widths, strict=True)):
            cell.align("left" if column in left else "right", width)
        text = Text(" ").join(cells)
        text.rstrip()
        console.print(text, style="bold" if is_heading else None)
        if is_heading:
            console.print(Rule(style="dim"), width=sum(widths) + len(widths) - 1)


def print_list(console: Console, title: str, lines: Sequence[str], stored_in: object = None, total: int = 0) -> None:
    """`total` is for the title, where a line stands for several things."""
    if not lines:
        return
    console.print(Text(f"\n{title} ({total or len(lines)}):", style="bold yellow"))
    for line in lines[:LISTED_VIDEOS]:
        console.print(Text(f"  {printable(line)}"), soft_wrap=True)
    if len(lines) > LISTED_VIDEOS:
        rest = f"  and {len(lines) - LISTED_VIDEOS} more" + (f"; all are in {stored_in}" if stored_in else "")
        console.print(Text(printable(rest)), soft_wrap=True)


def printable(text: str) -> str:
    """Spell out control characters and undecodable bytes, which would drive the terminal or fail to print."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
