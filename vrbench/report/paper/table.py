"""Models by games, in booktabs, at a size that fits a page."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from textwrap import wrap
from typing import Any

from vrbench.report import leaderboard
from vrbench.report.latex import begin_table
from vrbench.report.outcomes import Outcomes
from vrbench.report.paper.names import for_pdflatex, pdflatex_sets, shortened
from vrbench.report.runs import Run
from vrbench.report.studies import attempted, reviewed_count

Row = dict[str, Any]

# More than this continues in another table.
MOST_MODELS, MOST_GAMES = 16, 7
NAME_WIDTH, GAME_WIDTH = 22, 12
KINDS = {"video": "Video models", "vlm": "Vision-language models", "line": "Drawn lines"}
MEASURES = {"solved": "Solved", "sr": "SR"}
MEANINGS = {"solved": "the goal is reached with no rule broken", "sr": "success rate, the goal is reached"}
PARTIAL, REVIEWED, UNRANKED = r"\dagger", r"\ast", r"\ddagger"


def table_cells(table: Outcomes, board: Mapping[str, Any]) -> list[Row]:
    """A row for each model and game, and for each model over all games, whose `game` is None. In the table's order."""
    every = {name: rows for (name,), rows in table.by("model")}
    groups = list(dict.fromkeys(map(_group, board["models"])))
    cells = []
    for model in sorted(board["models"], key=lambda model: groups.index(_group(model))):
        rows = every[model["model"]]
        for game, part in [*((game, part) for (game,), part in rows.by("game")), (None, rows)]:
            if len(part.counted):
                about = {key: model[key] for key in ("model", "kind", "measure", "rank")}
                counts = {"attempted": attempted(part), "reviewed": reviewed_count(part)}
                cells.append(about | {"game": game, **leaderboard.figures(part), **counts, "best": False})
    rivals: dict[tuple[Any, ...], list[Row]] = {}
    for cell in cells:
        if cell["rank"] is not None:
            rivals.setdefault((*_group(cell), cell["game"]), []).append(cell)
    for column in rivals.values():
        best = max(_percent(cell["mean"]) for cell in column)
        for cell in column:
            cell["best"] = len(column) > 1 and 0 < best == _percent(cell["mean"])
    return cells


def latex_table(cells: Sequence[Row], board: Mapping[str, Any], runs: Sequence[Run]) -> str:
    by_place = {(cell["model"], cell["game"]): cell for cell in cells}
    totals = [cell for cell in cells if cell["game"] is None]
    games = sorted({cell["game"] for cell in cells} - {None})
    names = shortened((cell["model"] for cell in totals), 2 * NAME_WIDTH - 4, pdflatex_sets)
    titles = shortened(games, GAME_WIDTH, pdflatex_sets)
    parts = [(models, some) for models in _parts(totals, MOST_MODELS) for some in _parts(games, MOST_GAMES)]
    lines = [r"% \usepackage{booktabs,graphicx}"]
    for number, (models, some) in enumerate(parts):
        headings = ["Model", *(for_pdflatex(titles[game]) for game in some), "All", "Levels"]
        columns = f"l{'c' * (len(some) + 1)}r"
        lines += begin_table("tab:vrbench", _caption(cells, board, runs), columns, headings, continued=number > 0)
        for (kind, measure), members in groupby(models, _group):
            lines.append(r"\midrule")
            if len(set(map(_group, totals))) > 1:
                title = for_pdflatex(f"{KINDS.get(kind, kind)} ({MEASURES.get(measure, measure)})")
                lines.append(rf"\multicolumn{{{len(headings)}}}{{@{{}}l}}{{\textit{{{title}}}}} \\[2pt]")
            for total in members:
                own = [by_place.get((total["model"], game)) for game in (*some, None)]
                lines += _model_lines(names[total["model"]], total, own)
        lines += [r"\bottomrule", r"\end{tabular}}", r"\end{table}"]
    return "\n".join([*lines, ""])


def _group(row: Row) -> tuple[str, str]:
    return row["kind"], row["measure"]


def _percent(share: float) -> float:
    return round(100 * round(share, leaderboard.RANKED_DECIMALS), 1)


def _parts(items: Sequence[Any], most: int) -> Iterator[Sequence[Any]]:
    """Of about equal size."""
    count = -(-len(items) // most)
    return (items[len(items) * at // count : len(items) * (at + 1) // count] for at in range(count))


def _model_lines(name: str, total: Row, cells: Sequence[Row | None]) -> list[str]:
    """The means, with their intervals below. A long name takes both lines."""
    pieces = wrap(name, NAME_WIDTH)
    if len(pieces) > 2:
        pieces = [name[:NAME_WIDTH], name[NAME_WIDTH:]]
    first, second, *_ = *map(for_pdflatex, pieces), "", ""
    shown = [cell if cell and cell["attempted"] else None for cell in cells]
    means = [_mean(cell) if cell else "--" for cell in shown]
    ranges = [rf"{{\scriptsize [{c['low'] * 100:.0f},\,{c['high'] * 100:.0f}]}}" if c else "" for c in shown]
    first += f"$^{UNRANKED}$" * (total["rank"] is None)
    return [
        " & ".join([first, *means, f"{total['covered']}/{total['levels']}"]) + r" \\[-2pt]",
        " & ".join([second, *ranges, ""]) + r" \\[1pt]",
    ]


def _mean(cell: Row) -> str:
    text = f"{_percent(cell['mean']):.1f}"
    marks = PARTIAL * (cell["covered"] < cell["levels"]) + REVIEWED * bool(cell["reviewed"])
    return (rf"\textbf{{{text}}}" if cell["best"] else text) + rf"\rlap{{$^{{{marks}}}$}}" * bool(marks)


def _caption(cells: Sequence[Row], board: Mapping[str, Any], runs: Sequence[Run]) -> str:
    measures = dict.fromkeys(cell["measure"] for cell in cells)
    named = " or ".join(f"{MEASURES.get(each, each)} ({MEANINGS.get(each, 'as scored')})" for each in measures)
    methods = dict.fromkeys(_method(run) for run in runs if run.kind == "videos")
    plain = [f"{named}, in % of levels, with 95% intervals clustered by level.", *methods]
    sentences = [for_pdflatex(" ".join(plain))]
    if any(cell["best"] for cell in cells):
        among = " among ranked models of one kind" * any(_group(c) != _group(cells[0]) or not c["rank"] for c in cells)
        sentences.append(f"Bold is the highest mean{among}, which need not be a significant lead.")
    sentences.append("Levels: those with a scored answer, of those chosen.")
    if any(cell["covered"] < cell["levels"] for cell in cells):
        sentences.append(
            f"$^{PARTIAL}$Some levels lack an answer (--: all do). A missing or unreadable video counts as unsolved"
            + ("; an unanswered question is left out." if any(row["unanswered"] for row in board["models"]) else ".")
        )
    if reviewed := sum(cell["reviewed"] for cell in cells if cell["game"] is None):
        overruled = sum(row.get("overruled", 0) for row in board["models"])
        sentences.append(f"$^{REVIEWED}$Includes a person's verdicts: {reviewed} reviewed, {overruled} overruled.")
    if any(cell["rank"] is None for cell in cells):
        sentences.append(f"$^{UNRANKED}$Not ranked: it did not answer the same questions as the others.")
    return " ".join(sentences)


def _method(run: Run) -> str:
    if run.settings.get("answer") == "line":
        return "Drawn lines are read from the picture."
    tracker, protocol = (run.summary.get(key) or "not recorded" for key in ("tracker", "protocol"))
    return f"Tracker: {tracker}; protocol: {protocol}."
