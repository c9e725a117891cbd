"""From marks to figures, by task and by stage. Unanswered questions count in none of them."""

from collections.abc import Collection, Sequence
from statistics import correlation, fmean
from typing import Any

from scipy.stats import rankdata

from vrbench.questions.physvista.tasks import Task
from vrbench.records.answers import Mark

FIGURES = ("accuracy", "micro_f1", "srcc", "plcc")


def micro_f1(pairs: Sequence[tuple[Collection[str], Collection[str]]]) -> float | None:
    """Over (predicted, true) sets. None if all are empty."""
    sizes = sum(len(predicted) + len(true) for predicted, true in pairs)
    return 2 * sum(len(set(predicted) & set(true)) for predicted, true in pairs) / sizes if sizes else None


def correlations(predicted: Sequence[float], true: Sequence[float]) -> dict[str, float | None]:
    if len(set(predicted)) < 2 or len(set(true)) < 2:
        return {"srcc": None, "plcc": None}
    ranks = rankdata(predicted).tolist(), rankdata(true).tolist()
    return {"srcc": correlation(*ranks), "plcc": correlation(predicted, true)}


def task_scores(task: Task, marks: Sequence[Mark]) -> dict[str, Any]:
    answered = [mark for mark in marks if mark.status != "unanswered"]
    figures: dict[str, float | None]
    if task.metric == "accuracy":
        figures = {"accuracy": _mean([mark.credit for mark in answered])}
    elif task.metric == "micro_f1":
        figures = {"micro_f1": micro_f1([(mark.parsed or (), mark.reference) for mark in answered])}
    else:
        rated = [mark for mark in answered if mark.status == "marked"]
        figures = correlations([mark.parsed for mark in rated], [mark.reference for mark in rated])
        figures["coverage"] = len(rated) / len(answered) if answered else None
    return {"task": task.name, "stage": task.stage, "metric": task.metric, **_counts(marks), **figures}


def stage_scores(stage: str, tasks: Sequence[dict[str, Any]], marks: Sequence[Mark]) -> dict[str, Any]:
    """The unweighted mean of the stage's accuracies. Other figures never enter it."""
    averaged = [task for task in tasks if task["stage"] == stage and task.get("accuracy") is not None]
    mean = _mean([task["accuracy"] for task in averaged])
    return {"stage": stage, **_counts(marks), "accuracy": mean, "averaged_tasks": [task["task"] for task in averaged]}


def _counts(marks: Sequence[Mark]) -> dict[str, Any]:
    answered = sum(mark.status != "unanswered" for mark in marks)
    unparsed = sum(mark.status == "unparsed" for mark in marks)
    return {
        "questions": len(marks),
        "answered": answered,
        "partial": answered < len(marks),
        "unparsed": unparsed,
        "unparsed_share": unparsed / answered if answered else None,
    }


def _mean(values: Sequence[Any]) -> float | None:
    return fmean(values) if values else None
