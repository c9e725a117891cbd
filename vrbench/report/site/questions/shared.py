"""Models compared on the questions that they share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from vrbench.report.site.questions.score_files import ModelScores, VladScores
from vrbench.report.statistics import group_means, paired

Row = dict[str, Any]


def shared_questions(scored: Sequence[ModelScores]) -> Row | None:
    """`groups` rank models on what all of them share, and `pairs` has every other model against each one."""
    models = [model for model in scored if model.sets or model.credits]
    if len(models) < 2:
        return None
    answers, answered = _Answers(models), [model for model in models if model.credits]

    def compare(model: ModelScores, other: ModelScores, among: Sequence[ModelScores]) -> Row:
        way = answers.compare if all(each.credits for each in among) else _by_tasks
        return {"name": model.name, "imported": model.imported, **way(model, other, among)}

    groups = []
    for members in [models, *([answered] if 1 < len(answered) < len(models) else [])]:
        scores = {model.name: compare(model, model, members).get("score") for model in members}
        if None not in scores.values():
            order = sorted(members, key=lambda model: -(scores[model.name] or 0))
            groups.append({"everyone": members is models, "rows": [compare(each, order[0], members) for each in order]})
    pairs = [
        {"name": other.name, "rows": [compare(each, other, (each, other)) for each in models if each is not other]}
        for other in models
    ]
    return {"groups": groups, "pairs": pairs}


class _Answers:
    """Every model's credits over one list of questions, with NaN where it has none."""

    def __init__(self, models: Sequence[ModelScores]) -> None:
        asked = {key: credit for model in models for key, credit in (model.credits or {}).items()}
        unaveraged = {name for model in models for name, task in model.tasks.items() if task.score is None}
        keys = [key for key, credit in asked.items() if credit.task not in unaveraged]
        self._clusters = np.unique([asked[key].cluster for key in keys], return_inverse=True)[1]
        self._credits = {
            model.name: np.array([model.credits[key].value if key in model.credits else np.nan for key in keys])
            for model in models
            if model.credits
        }

    def compare(self, model: ModelScores, other: ModelScores, among: Sequence[ModelScores]) -> Row:
        shared = ~np.isnan([self._credits[each.name] for each in among]).any(axis=0)
        if not shared.any():
            return {"questions": 0}
        clusters = self._clusters[shared]
        its, others = (self._credits[each.name][shared] for each in (model, other))
        difference = paired(its, clusters, others, clusters)
        return {
            "questions": int(shared.sum()),
            "score": 100 * float(group_means(its, clusters).mean()),
            "other": 100 * float(group_means(others, clusters).mean()),
            "interval": [100 * difference.low, 100 * difference.high],
        }


def _by_tasks(model: ModelScores, other: ModelScores, among: Sequence[ModelScores]) -> Row:
    """Weighted as the benchmark's own mean is: by questions in VLADBench, and equally elsewhere."""
    tasks = [
        name
        for name, key in model.sets.items()
        if model.tasks[name].score is not None and all(each.sets.get(name) == key for each in among)
    ]
    sizes = [model.tasks[name].questions for name in tasks]
    row: Row = {"questions": sum(sizes), "tasks": len(tasks)}
    for column, each in {"score": model, "other": other}.items() if tasks else ():
        scores = np.array([each.tasks[name].score for name in tasks])
        row[column] = float(np.average(scores, weights=sizes if isinstance(model.scores, VladScores) else None))
    return row
