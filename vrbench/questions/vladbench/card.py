"""The dataset card that goes with the tables."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from vrbench import __version__

_BODY = """
# VLADBench results

Answers and scores on VLADBench (arXiv 2503.21505), made with vrbench {version}.
The questions are those of `{repo}` at revision `{revision}`{source}.
{scope}

| Model | TOTAL | TOTAL, boxes on each model's grid | TOTAL without box tasks | USD | Cut off |
|---|--:|--:|--:|--:|--:|
{leaderboard}

TOTAL is the mean of the task scores, weighted by their questions, with every box read as pixels.

| Table | Rows |
|---|--:|
{sizes}

Join them on `model_id`, `task` and `question_id`.

## Limits

- Each model answered once, so a gap under about 2 points may be noise.
- The prompts name no unit for boxes. A model that answers on a 0-1000 grid loses most boxes in TOTAL.
- Several yes/no tasks have lopsided references, and the scorer's quirks are kept.
- Trajectory has no references and is not scored.
- A cost is as billed, without answers that were drawn again. A priced one is all tokens at prices that the user gave.

## Licence

VLADBench's annotations declare no licence, and the `questions` table quotes them. Frames are linked, not included,
and keep the terms of the datasets that they come from.
"""


def dataset_card(rows: Mapping[str, Sequence[Mapping[str, Any]]], dataset: Mapping[str, Any]) -> str:
    header = {
        "pretty_name": "VLADBench results",
        "task_categories": ["visual-question-answering"],
        "configs": [{"config_name": name, "data_files": f"{name}.parquet"} for name in rows],
    }
    figures = ("total", "total_grid", "total_without_boxes")
    leaderboard = [
        [
            _plain(model["label"]),
            *(_figure(model[name]) for name in figures),
            _cost(model),
            str(model["truncated_answers"]),
        ]
        for model in sorted(rows["models"], key=lambda model: -model["total"])
        if model["featured"]
    ]
    scope = f"They are {len(rows['questions']):,} questions in {len(rows['tasks'])} tasks."
    if not dataset["published_size"]:
        scope += " That is not the published set, so these totals can't be compared with published ones."
    body = _BODY.format(
        version=__version__,
        repo=dataset["repo"],
        revision=dataset["revision"],
        source=", read from a local folder that was not checked against it" if dataset["local"] else "",
        scope=scope,
        leaderboard="\n".join(f"| {' | '.join(cells)} |" for cells in leaderboard),
        sizes="\n".join(f"| `{name}` | {len(table):,} |" for name, table in rows.items()),
    )
    return f"---\n{yaml.safe_dump(header, sort_keys=False)}---\n{body}"


def _cost(model: Mapping[str, Any]) -> str:
    return _figure(model["cost_usd"]) + (" (priced)" if model["cost_basis"] == "priced" else "")


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"


def _plain(text: str) -> str:
    """Text that can't become markup or end its cell."""
    return re.sub(r"[^\w .,+-]|_", lambda match: f"&#{ord(match[0])};", " ".join(text.split()))
