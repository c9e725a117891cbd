"""job=compare: the leaderboard and paired differences of some runs, printed and exported."""

from collections.abc import Iterable, Sequence
from typing import Any

from rich.console import Console

from vrbench.jobs.config import Config
from vrbench.jobs.console import counted, say
from vrbench.report import leaderboard
from vrbench.report.exports import checked_formats, tables_of, write_table
from vrbench.report.footing.table import METHOD, against_base, chosen_table, flat_rows
from vrbench.report.means import Coverage
from vrbench.report.outcomes import outcomes
from vrbench.report.run_levels import RunLevels
from vrbench.report.runs import load_runs
from vrbench.report.tables import UNPAIRED_TITLE, print_list, print_table, printable

_NOTED = ("missing", "unreadable", "unanswered", "unsure", "reviewed", "overruled")


def run(config: Config) -> None:
    out, formats = config.path("out"), checked_formats(config.names("formats"))
    runs = load_runs(config.runs)
    table = outcomes(runs)
    board, footing = leaderboard.rank(table, runs), chosen_table(table, runs, RunLevels(runs), config.options)
    tables = tables_of(board, runs, flat_rows(footing))
    written = [path for name, rows in tables.items() for path in write_table(rows, out / name, formats)]
    if board["models"]:
        headings = ("Model", "Rank", "Measure", "Mean", "95% interval", "Covered", "Notes")
        _print("Leaderboard", headings, _model_lines(board))
        say("Each level weighs the same. Missing and unreadable videos count as unsolved.")
        if any(row["kind"] == "vlm" for row in board["models"]):
            say("VLMs are ranked apart, and only if they answered every question. Unanswered questions are left out.")
        for note in board["notes"]:
            say(printable(note))
    else:
        say("No leaderboard: these runs have no videos of levels and no answered puzzles.")
    if board["pairs"]:
        _print("On shared levels", ("A - B", "Difference", "95% interval", "Levels", "p"), _pair_lines(board))
    if footing:
        _print_footing(footing)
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
        interval = f"[{row['low']:+.3f}, {row['high']:+.3f}]"
        yield f"{row['a']} - {row['b']}", f"{row['mean']:+.3f}", interval, str(row["clusters"]), _p_value(row)


def _p_value(row: dict[str, Any]) -> str:
    return "<0.001" if row["p_value"] < 0.001 else f"{row['p_value']:.3f}"


def _print_footing(found: dict[str, Any]) -> None:
    if models := found["models"]:
        headings = ("Model", "Kind", "Solved", "Efficiency", "Difference", "p")
        title = f"One footing: {counted(found['levels'], 'shared level')}, differences from {printable(found['base'])}"
        _print(title, headings, _footing_lines(found))
        games = {game: f"{game} ({models[0]['games'][game]['levels']})" for game in found["games"]}
        lines = [[row["model"], *(f"{row['games'][game]['mean']:.2f}" for game in games)] for row in models]
        _print("Solved in each game (levels)", ("Model", *games.values()), lines)
        say(METHOD)
    else:
        say("\nOne footing: no two models can be put on the same levels.")
    for note in found["notes"]:
        say(printable(note))


def _footing_lines(found: dict[str, Any]) -> Iterable[Sequence[str]]:
    leads = against_base(found)
    for row in found["models"]:
        solved = "{mean:.2f} [{low:.2f}, {high:.2f}]".format_map(row)
        efficiency = "-" if row["efficiency"] is None else f"{row['efficiency']:.2f} on {row['efficiency_levels']}"
        lead = leads.get(row["model"])
        paired = ("{mean:+.2f} [{low:+.2f}, {high:+.2f}]".format_map(lead), _p_value(lead)) if lead else ("-", "-")
        yield row["model"], row["kind"], solved, efficiency, *paired


def _print(title: str, headings: Sequence[str], lines: Iterable[Sequence[str]]) -> None:
    console = Console()
    console.print(f"\n{title}", style="bold", highlight=False, markup=False, emoji=False)
    print_table(console, headings, lines, left=range(len(headings)))
