"""The data of the question pages: the explorer's grids, and each benchmark's scores."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from vrbench.models.chat.completion import usage_figure
from vrbench.questions.vladbench.protocol import RegistryEntry
from vrbench.records.answers import each_answer
from vrbench.records.ask_folder import SCORES_FILE
from vrbench.report.runs import ModelRun, Run
from vrbench.report.site.questions import vladbench as vladbench_data
from vrbench.report.site.questions.grids import REWORDED, TITLES, write_grids
from vrbench.report.site.questions.score_files import (
    ModelScores,
    PhysVistaScores,
    PuzzleScores,
    VladScores,
    declared_convention,
    read_imports,
    read_scores,
)
from vrbench.report.site.questions.sets import assign_sets, credits_of
from vrbench.report.site.questions.shared import shared_questions
from vrbench.report.site.site_data import SiteData

Row = dict[str, Any]
_FORMS = {"vladbench": VladScores, "physvista": PhysVistaScores, "puzzle-scores": PuzzleScores}


def write_question_data(
    runs: Sequence[Run], imports: Iterable[str | Path], data: SiteData
) -> tuple[list[str], list[Row]]:
    """Returns the ids of the panels that have data, and what each model's colour goes by."""
    imported, registry, tables = read_imports(Path(path).expanduser() for path in imports)
    asked: dict[str, list[tuple[ModelRun, ModelScores]]] = defaultdict(list)
    for run in runs:
        if run.benchmark in TITLES:
            kind = REWORDED if run.settings.get("rewordings") else run.benchmark
            asked[kind] += [(each, _scored(run, each)) for each in run.models]
    scored = [each for models in asked.values() for _, each in models] + imported
    _name_models(scored, registry)

    panels = []
    if grids := write_grids(asked, runs, data):
        data.write("questions", grids)
        panels.append("questions")
    for name, form in _FORMS.items():
        models = [each for each in scored if type(each.scores) is form and not getattr(each.scores, "rewordings", None)]
        cohorts = assign_sets(models)
        if form is VladScores:
            board = vladbench_data.board(scored, tables)
            shown = vladbench_data.panels(board, "vladbench" in grids)
        else:
            board = {"models": [each.facts() | each.scores.model_dump() for each in models]}
            shown = [name] if models else []
        if shown:
            data.write(name, board | {"cohorts": cohorts})
        if shared := shared_questions(models):
            data.write(f"{name}-shared", shared)
            shown.insert(1, f"{name}-shared")
        panels += shown
    return panels, _colours(scored)


def _scored(run: Run, model: ModelRun) -> ModelScores:
    """A run's folder knows more than its scores.json: the answers, the prices and what was declared."""
    scored = read_scores(model.folder / SCORES_FILE, run.name)
    scored.credits = credits_of(model.marks(), by_level=isinstance(scored.scores, PuzzleScores))
    scored.box_convention = run.settings.get("registry", {}).get(model.id, {}).get("box_convention")
    if scored.cost_usd is not None and scored.cost_basis is None:
        has_prices = (run.spec(model.id) or {}).get("prompt_price") is not None
        priced = has_prices and any(usage_figure(each.usage, "cost") is None for each in each_answer(model.folder))
        scored.cost_basis = "priced" if priced else "billed"
    return scored


def _name_models(scored: Sequence[ModelScores], registry: Mapping[str, RegistryEntry]) -> None:
    """An imported registry relabels a model, but can't change the box convention that it was graded under."""
    for each in scored:
        each.name = each.id
        if isinstance(scores := each.scores, VladScores):
            if entry := registry.get(each.id):
                if not scores.registry:
                    each.box_convention = declared_convention(entry)
                scores.registry = entry
            each.name = scores.registry.label if scores.registry else each.id
            each.name += ", reworded" if scores.rewordings else ""
    namesakes, taken = Counter((type(each.scores), each.name) for each in scored), set()
    for each in scored:
        if namesakes[type(each.scores), each.name] > 1:
            each.name += f" ({each.source})"
        while (type(each.scores), each.name) in taken:
            each.name += "'"
        taken.add((type(each.scores), each.name))


def _colours(scored: Sequence[ModelScores]) -> list[Row]:
    """A colour goes by the model's id, which other pages show in place of its label. Namesakes each need their own."""
    namesakes = Counter((type(each.scores), each.id) for each in scored)
    return [
        {
            "name": each.name,
            "key": each.id if namesakes[type(each.scores), each.id] == 1 else each.name,
            "wanted": entry.color if (entry := getattr(each.scores, "registry", None)) else None,
        }
        for each in scored
    ]
