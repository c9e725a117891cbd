"""Which questions each score covers. Two scores are ranked together only if those are the same."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from hashlib import sha256
from typing import Any

from vrbench.records.answers import Mark
from vrbench.report.site.questions.score_files import Credit, ModelScores, PuzzleScores


def credits_of(marks: Iterable[Mark], *, by_level: bool) -> dict[str, Credit]:
    """By what was asked. A level is one question, in whatever words and however often it was put."""
    earned = defaultdict(list)
    for mark in marks:
        if mark.credit is not None:
            asked = (mark.cluster, mark.detail.get("state")) if by_level else (mark.id, mark.prompt)
            earned[_digest((mark.task, *asked, mark.reference)), mark.task, mark.cluster].append(mark.credit)
    return {key: Credit(task, cluster, sum(its) / len(its)) for (key, task, cluster), its in earned.items()}


def assign_sets(models: Sequence[ModelScores]) -> list[dict[str, Any]]:
    """Fills in `sets` and `cohort` for one benchmark's models, and returns the cohorts, the most questions first.

    An import has no answers. Its whole task is taken for the same questions as any other of that name and size,
    unless runs disagree on what those are. Levels are generated, so there a size tells nothing.
    """
    known = defaultdict(set)
    for model in models:
        keys = defaultdict(list)
        for key, credit in (model.credits or {}).items():
            keys[credit.task].append(key)
        for task, score in model.tasks.items() if model.credits is not None else ():
            model.sets[task] = _digest(sorted(keys[task]))
            if score.whole:
                known[task, score.questions].add(model.sets[task])
    for model in models:
        for task, score in model.tasks.items() if model.credits is None else ():
            same = known[task, score.questions]
            if not score.whole or isinstance(model.scores, PuzzleScores):
                model.sets[task] = _digest((model.name, task))
            else:
                model.sets[task] = min(same) if len(same) == 1 else _digest((task, score.questions))
    by_sets = defaultdict(list)
    for model in models:
        by_sets[frozenset(model.sets.items())].append(model)
    cohorts = sorted(by_sets.values(), key=lambda members: (-_size(members[0]), -len(members)))
    for index, members in enumerate(cohorts):
        for model in members:
            model.cohort = index
    return [{"questions": _size(members[0]), "tasks": len(members[0].sets)} for members in cohorts]


def _size(model: ModelScores) -> int:
    if isinstance(model.scores, PuzzleScores) and model.credits is not None:
        return len(model.credits)
    return sum(score.questions for score in model.tasks.values())


def _digest(value: object) -> str:
    return sha256(ascii(value).encode()).hexdigest()[:16]
