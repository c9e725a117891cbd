"""job=compare: the leaderboard and paired differences of some runs, printed and exported."""

from collections.abc import Iterable, Sequence
from typing import Any

from rich.console import Console

from vrbench.errors import require_choice
from vrbench.jobs.config import Config
from vrbench.jobs.console import say
from vrbench.report import leaderboard
from vrbench.report.exports import FORMATS, tables_of, write_table
from vrbench.report.means import Coverage
from vrbench.report.runs import load_runs
from vrbench.report.tables import UNPAIRED_TITLE, print_list, print_table, printable

_NOTED = ("missing", "unreadable", "unanswered", "unsure", "reviewed", "overruled")


def run(config: Config) -> None:
    out, formats = config.path("out"), [name.lower() for name in config.names("formats")]
    for name in formats:
        require_choice("formats", name, FORMATS)
    runs = load_runs(config.runs)
    board = leaderboard.build(runs)
    written = [path for name, rows in tables_of(board, runs).items() for path in write_table(rows, out / name, formats)]
    if board["models"]:
        headings = ("Model", "Rank", "Measure", "Mean", "95% interval", "Covered", "Notes")
        _print("Leaderboard", headings, _model_lines(board))
        say("Each level weighs the same. Missing and unreadable videos count as unsolved.")
        if any(row["kind"] == "vlm" for row in board["models"]):
            say("VLMs are ranked apart, and only if they answered every level. Unanswered questions are left out.")
        for note in board["notes"]:
            say(printable(note))
    else:
        say("No leaderboard: these runs have no videos of levels and no answered puzzles.")
    if board["pairs"]:
        _print("On shared levels", ("A - B", "Difference", "95% interval", "Levels", "p"), _pair_lines(board))
    print_list(Console(), "Answered nothing", board["unanswered"])
    lines, total = leaderboard.unpaired_videos(runs)
    print_list(Console(), UNPAIRED_TITLE, lines, "each run's results.jsonl", total)
    say(f"\n{len(written)} files: {out}")


def _model_lines(board: dict[str, Any]) -> Iterable[Sequence[str]]:
    for row in board["models"]:
        coverage = Coverage(*(row[key] for key in Coverage._fields))
        notes = [
            "partial" * row["partial"],
            *(f"{row[key]} {key}" for key in _NOTED if row[key]),
            coverage.uneven_samples,
        ]
        score = row["measure"], f"{row['mean']:.3f}", f"[{row['low']:.3f}, {row['high']:.3f}]"
        yield row["model"], str(row["rank"] or "-"), *score, coverage.fraction, ", ".join(filter(None, notes))


def _pair_lines(board: dict[str, Any]) -> Iterable[Sequence[str]]:
    for row in board["pairs"]:
        p_value = "<0.001" if row["p_value"] < 0.001 else f"{row['p_value']:.3f}"
        interval = f"[{row['low']:+.3f}, {row['high']:+.3f}]"
        yield f"{row['a']} - {row['b']}", f"{row['mean']:+.3f}", interval, str(row["clusters"]), p_value


def _print(title: str, headings: Sequence[str], lines: Iterable[Sequence[str]]) -> None:
    console = Console()
    console.print(f"\n{title}", style="bold", highlight=False)
    print_table(console, headings, lines, left=range(len(headings)))
