"""The table of every kind of model on shared levels, in booktabs."""

import re
from collections.abc import Mapping
from typing import Any

from vrbench.report.footing.entrants import KINDS
from vrbench.report.footing.table import METHOD, against_base
from vrbench.report.latex import begin_table
from vrbench.report.paper.names import for_pdflatex, pdflatex_sets, shortened
from vrbench.report.paper.table import GAME_WIDTH, MOST_MODELS, NAME_WIDTH


def latex_footing(found: Mapping[str, Any]) -> str:
    """Grouped by kind. A long one continues in further tables."""
    models = sorted(found["models"], key=lambda row: list(KINDS).index(row["kind"]))
    names = shortened([*(row["model"] for row in models), *found["left_out"]], NAME_WIDTH + 8, pdflatex_sets)
    anywhere = re.compile("|".join(map(re.escape, sorted(names, key=len, reverse=True))))
    # A caption is first set on one line, which TeX limits in length, so the notes go below.
    notes = for_pdflatex(anywhere.sub(lambda name: names[name[0]], " ".join(found["notes"])))
    titles, leads = shortened(found["games"], GAME_WIDTH, pdflatex_sets), against_base(found)
    headings = ["Model", *(for_pdflatex(titles[game]) for game in found["games"]), "All", "Efficiency", "Difference"]
    told = (
        f"Solved, in % of the {found['levels']:,} levels that all these models share, with 95% intervals clustered by "
        f"level. The difference from {names[found['base']]} is paired, in points. {METHOD}"
    )
    lines, size = [r"% \usepackage{booktabs,graphicx}"], 2 * MOST_MODELS
    for start in range(0, len(models), size):
        columns = "l" + "r" * (len(headings) - 1)
        lines += begin_table("tab:footing", for_pdflatex(told), columns, headings, continued=start > 0)
        kind = None
        for row in models[start : start + size]:
            if row["kind"] != kind:
                kind = row["kind"]
                lines += [r"\midrule", rf"\multicolumn{{{len(headings)}}}{{@{{}}l}}{{\textit{{{KINDS[kind]}}}}} \\"]
            games = [f"{100 * row['games'][game]['mean']:.1f}" for game in found["games"]]
            efficiency = "--" if row["efficiency"] is None else f"{row['efficiency']:.2f}"
            lead = _estimate(leads[row["model"]], "+") if row["model"] in leads else "--"
            # The braces keep a name that begins with [ or * from the \\ before it.
            name = f"{{{for_pdflatex(names[row['model']])}}}"
            lines.append(" & ".join([name, *games, _estimate(row, ""), efficiency, lead]) + r" \\")
        lines += [r"\bottomrule", r"\end{tabular}}", rf"\par\smallskip{{\footnotesize\raggedright {notes}\par}}"]
        lines.append(r"\end{table}")
    return "\n".join([*lines, ""])


def _estimate(row: Mapping[str, Any], sign: str) -> str:
    mean, low, high = (100 * row[key] for key in ("mean", "low", "high"))
    return rf"${mean:{sign}.1f}$ {{\scriptsize $[{low:{sign}.0f}, {high:{sign}.0f}]$}}"
