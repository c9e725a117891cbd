"""One model's marks and figures, in the form that marks.jsonl and scores.json hold."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, fields
from pathlib import Path
from statistics import fmean, median
from typing import Any

from vrbench.models.chat.spec import ModelSpec
from vrbench.questions.spending import QUANTILES, latency_percentiles
from vrbench.questions.vladbench import cost
from vrbench.questions.vladbench.aggregate import group_means, total, without_boxes
from vrbench.questions.vladbench.dataset import TaskData, sample_id
from vrbench.questions.vladbench.scoring import TaskScore, score_task
from vrbench.questions.vladbench.tasks import BOX_TASKS, TASKS, Task
from vrbench.records.answers import Answer, Mark

Figures = dict[str, Any]


def score_tasks(
    data: Mapping[str, TaskData], answers: Mapping[str, Answer], box_convention: str
) -> tuple[list[Mark], dict[str, Figures]]:
    """A task's figures read boxes as pixels, and those under its `grid` read them in the model's convention."""
    marks: list[Mark] = []
    tasks = {}
    for name, task in TASKS.items():
        if task.family is None:
            tasks[name] = _facts(task) | _figures(score_task(name, [], []))
        elif each := data.get(name):
            texts = [[answers[q.id].answer if q.id in answers else None for q in row] for row in each.questions]
            pixels = grid = score_task(name, each.samples, texts)
            if name in BOX_TASKS and box_convention != "pixels":
                grid = score_task(name, each.samples, texts, box_convention=box_convention)
            sizes = {"samples": len(each.samples), "questions": sum(map(len, each.questions))}
            tasks[name] = _facts(task) | sizes | _figures(pixels)
            tasks[name] |= {"excluded": pixels.excluded, "grid": _figures(grid)}
            marks += _marks(each, answers, pixels, grid)
    return marks, tasks


def totals(tasks: Mapping[str, Figures]) -> Figures:
    """`total` needs every task whole. `eligible_subset_total` and `groups` cover the samples that could be scored."""
    pixels = weighted_scores(tasks)
    grid = weighted_scores({name: task["grid"] for name, task in tasks.items()})
    readings = {"pixels": pixels, "grid": grid, "none": without_boxes(pixels)}
    so_far = {name: total(scores) if scores else None for name, scores in readings.items()}
    scores = [task["score"] for task in tasks.values()]
    whole = None not in scores
    return {
        "total": so_far if whole else dict.fromkeys(so_far),
        "eligible_subset_total": so_far,
        "groups": group_means(pixels),
        "groups_grid": group_means(grid),
        "mean_task_score": fmean(scores) if whole else None,
        "median_task_score": median(scores) if whole else None,
    }


def spending(answers: Sequence[Answer], model: ModelSpec, folder: Path) -> Figures:
    rule, prices, output_tokens = (
        cost.read_rule(folder, model.id),
        cost.prices(answers) or cost.given_prices(model),
        cost.mean_output_tokens(answers),
    )
    video = dict.fromkeys(field.name for field in fields(cost.VideoCost))
    if rule and prices:
        video = asdict(cost.video_cost(rule, prices, output_tokens))
    return {
        "cost": {
            "billed_usd": cost.billed_cost(answers),
            "token_rule": rule_record(rule),
            "prices": prices._asdict() if prices else None,
            "output_tokens_per_query": output_tokens,
            "text_tokens_per_query": cost.TEXT_TOKENS,
            "video": video,
        },
        "latency_seconds": dict.fromkeys(f"p{q * 100:.0f}" for q in QUANTILES) | latency_percentiles(answers),
    }


def rule_record(rule: cost.TokenRule | None) -> Figures | None:
    return {"kind": rule.kind, **rule.parameters} if rule else None


def printed_rows(tasks: Mapping[str, Figures], summed: Figures) -> list[dict[str, Any]]:
    rows = [
        {
            "task": name,
            "scored": f"{task['questions_scored']}/{task['questions']}" if task["family"] else "no references",
            "score": task["eligible_subset_score"],
            "accuracy": task["accuracy"],
            "format": task["instruction_following"],
            "other": task["other"],
        }
        for name, task in tasks.items()
    ]
    note = "partial" if summed["total"]["pixels"] is None else ""
    labels = ("TOTAL", "TOTAL, boxes on the grid", "TOTAL without box tasks")
    readings = zip(labels, summed["eligible_subset_total"].values(), strict=True)
    return rows + [{"task": label, "scored": note, "score": value} for label, value in readings]


def weighted_scores(tasks: Mapping[str, Figures]) -> dict[str, tuple[float, int]]:
    return {
        name: (task["eligible_subset_score"], task["questions_scored"])
        for name, task in tasks.items()
        if task["questions_scored"]
    }


def _facts(task: Task) -> Figures:
    names = {"accuracy_name": task.accuracy_name, "other_name": task.other_name}
    return vars(task) | names | {"weights": task.weights._asdict()}


def _figures(score: TaskScore) -> Figures:
    errors = sum(mark.error is not None for marks in score.marks for mark in marks or ())
    return {k: v for k, v in vars(score).items() if k not in ("marks", "excluded")} | {"scorer_errors": errors}


def _marks(data: TaskData, answers: Mapping[str, Answer], pixels: TaskScore, grid: TaskScore) -> Iterator[Mark]:
    """An answer in an excluded sample has no credit, and counts as unanswered."""
    for question, sample, index in data.each_question():
        place, answer = question.indexes["sample_index"], answers.get(question.id)
        detail: Figures = {**question.indexes, "sample_id": sample_id(sample, place), "sequence": question.sequence}
        detail["truncated"] = bool(answer and answer.truncated)
        mark = Mark(
            id=question.id,
            task=question.task,
            cluster=f"{question.task}/{place}",
            status="unanswered",
            credit=None,
            prompt=question.text,
            frames=[str(frame.path or frame.name) for frame in question.frames],
            answer=answer.answer if answer else None,
            reference=sample["reference"][index],
            detail=detail,
        )
        if (row := pixels.marks[place]) and (grid_row := grid.marks[place]):
            earned = row[index]
            mark.status, mark.credit = "marked" if earned.instruction else "unparsed", earned.accuracy
            detail.update(
                instruction=earned.instruction,
                kind=earned.kind,
                other=earned.other,
                pair=earned.pair,
                error=earned.error,
            )
            if earned.kind == "box":
                detail["grid"] = {"credit": grid_row[index].accuracy, "other": grid_row[index].other}
                detail["dimension"] = sample.get("dimension")
        else:
            detail["excluded"] = pixels.excluded[place]
        yield mark
