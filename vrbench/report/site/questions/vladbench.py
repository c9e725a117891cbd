"""The figures behind the VLADBench pages."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from math import inf
from typing import Any

from vrbench.questions.vladbench import cost
from vrbench.questions.vladbench.aggregate import Scores, frontier, group_means, task_wins, total, without_boxes
from vrbench.questions.vladbench.marks import PAIRED_FAMILIES
from vrbench.questions.vladbench.protocol import RegistryEntry
from vrbench.questions.vladbench.tasks import BOX_TASKS, SCORED_TASKS, TASKS
from vrbench.report.site.questions.score_files import ModelScores, ScoreTable, VideoPrices, VladScores

READINGS = ("pixels", "grid", "none")
Row = dict[str, Any]


def board(scored: Iterable[ModelScores], tables: Sequence[ScoreTable]) -> Row:
    """Models come by lab and size. Only whole runs have a TOTAL, and only the featured among them are `ranked`.

    Wins and the frontier are found within each cohort.
    """
    scores = {each.name: (each, each.scores) for each in scored if isinstance(each.scores, VladScores)}
    as_published = [(each, its) for each, its in scores.values() if not its.rewordings]
    models = sorted((_model(*pair) for pair in as_published), key=_by_lab_and_size)
    cohorts, wins = defaultdict(list), dict[str, Any]()
    for model in models:
        if model["ranked"]:
            cohorts[model["cohort"]].append(model)
    for ranked in cohorts.values():
        if len(ranked) > 1:
            wins |= task_wins({model["name"]: scores[model["name"]][1].weighted() for model in ranked})
    tasks = [TASKS[name] for name in SCORED_TASKS]
    return {
        "tasks": [
            vars(task) | {"weights": task.weights._asdict(), "paired": task.family in PAIRED_FAMILIES} for task in tasks
        ],
        "models": [model | {"wins": wins.get(model["name"])} for model in models],
        "frontier": {
            cohort: {reading: _frontier(ranked, reading) for reading in READINGS} for cohort, ranked in cohorts.items()
        },
        "tables": list(map(_table, tables)),
        "reworded": [row for pair in scores.values() for row in _reworded(*pair, as_published)],
        "text_tokens": cost.TEXT_TOKENS,
    }


def panels(board: Row, has_marks: bool) -> list[str]:
    models = board["models"]
    ranked = [model for model in models if model["ranked"]]
    has_scores = any(model["readings"]["pixels"]["tasks"] for model in models)
    shown = {
        "leaderboard": models,
        "matrix": has_scores,
        "wheel": has_scores,
        "tables": board["tables"],
        "distributions": has_scores,
        "frontier": any(model["cost_usd"] is not None for model in ranked),
        "costs": any(model["cost_usd"] is not None for model in models),
        "calculator": any(model["video"] for model in models),
        "caveats": models,
        "readings": any(not model["partial"] for model in models),
        "saturation": has_scores,
        "reworded": board["reworded"],
        "references": has_marks,
        "what-if": has_marks and has_scores,
    }
    return [f"vladbench-{name}" for name, has_data in shown.items() if has_data]


def reference_accuracy(questions: Iterable[Row]) -> list[Row]:
    """For each reference answer of one task, over every model that was marked on it. Boxes count as one answer."""
    groups = defaultdict(list)
    for question in questions:
        credits = [cell["credit"] for cell in question["cells"].values() if cell["credit"] is not None]
        if credits:
            groups[question["group"]].append(credits)
    rows = [
        {
            "reference": reference,
            "questions": len(credits),
            "accuracy": sum(map(sum, credits)) / sum(map(len, credits)),
            "unmatched": not any(map(any, credits)),
        }
        for reference, credits in groups.items()
    ]
    return sorted(rows, key=lambda row: -row["questions"])


def _model(scored: ModelScores, scores: VladScores) -> Row:
    entry, pixels = scores.registry or RegistryEntry(label=scored.id), scores.weighted()
    partial = len(pixels) < len(SCORED_TASKS)
    on_grid = scores.grid_task_scores or {}
    readings = {
        "pixels": _reading(pixels, SCORED_TASKS),
        "grid": _reading({name: (on_grid.get(name, row[0]), row[1]) for name, row in pixels.items()}, SCORED_TASKS),
        "none": _reading(without_boxes(pixels), set(SCORED_TASKS) - set(BOX_TASKS)),
    }
    if not on_grid.keys() >= pixels.keys() & set(BOX_TASKS) and scored.box_convention != "pixels":
        readings["grid"] = _reading(without_boxes(pixels), SCORED_TASKS) | {"total": scores.total.get("grid")}
    if partial:
        readings = {name: reading | {"total": None} for name, reading in readings.items()}
    return {
        **entry.model_dump(include=set(RegistryEntry.model_fields) - {"label"}),
        **scored.facts(),
        "box_convention": scored.box_convention,
        "partial": partial,
        "ranked": entry.featured and not partial,
        "published_size": all(count == TASKS[name].questions for name, (_, count) in pixels.items()),
        "counts": {name: count for name, (_, count) in pixels.items()},
        "readings": readings,
        "video": _video(scores.video_cost),
        "latency": scores.latency_seconds,
        "truncated": scores.truncated_answers,
    }


def _table(table: ScoreTable) -> Row:
    """Means are weighted by the published question counts."""
    models = [
        {"name": name, **_reading({task: (score, TASKS[task].questions) for task, score in its.items()}, SCORED_TASKS)}
        for name, its in table.models.items()
    ]
    return {"title": table.title, "models": models}


def _reworded(
    scored: ModelScores, scores: VladScores, as_published: Sequence[tuple[ModelScores, VladScores]]
) -> Iterator[Row]:
    """Each reworded task beside the same model's score on as many questions in the dataset's words, if there is one."""
    for task, phrases in scores.rewordings.items():
        if after := scores.tasks.get(task):
            its_own = (its.tasks.get(task) for each, its in as_published if each.id == scored.id)
            before = next(
                (each.score for each in its_own if each and each.questions_scored == after.questions_scored), None
            )
            yield {"name": scored.name, "task": task, "phrases": phrases, "before": before, "after": after.score}


def _reading(scores: Scores, due_tasks: Iterable[str]) -> Row:
    """A group that lacks one of `due_tasks` has no mean, and then there is no TOTAL."""
    lacking = {TASKS[name].group for name in due_tasks if name not in scores}
    return {
        "tasks": {name: score for name, (score, _) in scores.items()},
        "groups": {group: mean for group, mean in group_means(scores).items() if group not in lacking},
        "total": None if lacking else total(scores),
    }


def _video(given: VideoPrices | None) -> Row | None:
    if not given or not given.rule or given.output_tokens_per_query is None:
        return None
    if given.prompt_price is None or given.completion_price is None:
        return None
    prices = cost.Prices(given.prompt_price, given.completion_price, given.cache_write_price)
    return given.model_dump() | asdict(cost.video_cost(given.rule, prices, given.output_tokens_per_query))


def _frontier(ranked: Sequence[Row], reading: str) -> list[str]:
    points = {model["name"]: (model["readings"][reading]["total"], model["cost_usd"]) for model in ranked}
    return frontier({name: point for name, point in points.items() if point[0] is not None})


def _by_lab_and_size(model: Mapping[str, Any]) -> tuple[bool, str, float, str]:
    size = inf if model["size_rank"] is None else model["size_rank"]
    return not model["lab"], (model["lab"] or "").casefold(), size, model["name"]
