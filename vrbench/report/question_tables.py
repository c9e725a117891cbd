"""A question run's summary in the terminal."""

from typing import Any

from rich.console import Console
from rich.text import Text

from vrbench.report.tables import print_list, print_table, printable

_NOTES = {
    "unanswered": "unanswered and left out of the scores",
    "stale": "answered only for an older request",
    "unparsed": "unparsed",
    "blank": "blank",
    "truncated": "cut off",
}
_BASES = {"billed": " billed", "priced": " at your prices (not a bill)"}


def print_grades(console: Console, summary: dict[str, Any], *, estimate: bool = False) -> None:
    def line(text: str, style: str = "") -> None:
        console.print(Text(printable(text), style=style), soft_wrap=True)

    for model in summary["models"]:
        counts = model["counts"]
        title = f"{model['id']} on {summary['benchmark']}: {counts['answered']}/{counts['questions']} answered"
        console.print()
        line(f"{title}, PARTIAL" if model["partial"] else title, "bold yellow" if model["partial"] else "bold")
        if counts["answered"]:
            _print_rows(console, model["table"] or [model["headline"]])
        if notes := [f"{counts[name]} {words}" for name, words in _NOTES.items() if counts[name]]:
            line(", ".join(notes))
        if model["prompt_tokens"] is not None or model["cost_usd"] is not None:
            line(f"These answers: {_spending(model, _BASES.get(model['cost_basis'], ''))}")
            if estimate:
                line(f"Estimate for all {counts['questions']} questions: {_spending(model['full_run_estimate'])}")
        print_list(console, "Failed", [f"{name}: {cause}" for name, cause in model["failures"].items()])
    if len(summary["models"]) > 1 and (partial := [model["id"] for model in summary["models"] if model["partial"]]):
        console.print()
        line(
            f"Don't rank these scores: some questions have no answer from {', '.join(partial)}. "
            "The report compares the models on the questions that they share.",
            "yellow",
        )


def _spending(figures: dict[str, Any], basis: str = "") -> str:
    cost = "cost unknown" if figures["cost_usd"] is None else f"${figures['cost_usd']:.4f}{basis}"
    return f"{cost}, {figures['prompt_tokens'] or 0:,.0f} tokens in, {figures['completion_tokens'] or 0:,.0f} out"


def _print_rows(console: Console, rows: list[dict[str, Any]]) -> None:
    names = list(dict.fromkeys(name for row in rows for name in row))
    texts = [index for index, name in enumerate(names) if any(isinstance(row.get(name), str) for row in rows)]
    print_table(console, names, ([_cell(row.get(name)) for name in names] for row in rows), left=texts)


def _cell(value: object) -> str:
    if value is None:
        return "-"
    return f"{value:.3f}" if isinstance(value, float) else str(value)
