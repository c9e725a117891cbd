"""The data of the question pages: the explorer's grids, and each benchmark's scores."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from vrbench.questions.vladbench.protocol import RegistryEntry
from vrbench.records.ask_folder import SCORES_FILE
from vrbench.report.runs import ModelRun, Run
from vrbench.report.site import vladbench_data
from vrbench.report.site.question_grids import REWORDED, TITLES, write_grids
from vrbench.report.site.score_files import PhysVistaScores, PuzzleScores, Scored, VladScores, read_imports, read_scores
from vrbench.report.site.site_data import SiteData


def write_question_data(runs: Sequence[Run], imports: Iterable[str | Path], data: SiteData) -> list[str]:
    """Returns the ids of the panels that have data."""
    imported, registry, tables = read_imports(Path(path).expanduser() for path in imports)
    asked: dict[str, list[tuple[ModelRun, Scored]]] = defaultdict(list)
    for run in runs:
        if run.benchmark in TITLES:
            kind = REWORDED if run.settings.get("rewordings") else run.benchmark
            asked[kind] += [(each, read_scores(each.folder / SCORES_FILE, run.name)) for each in run.models]
    scored = [each for models in asked.values() for _, each in models] + imported
    _name_models(scored, registry)

    panels = []
    if grids := write_grids(asked, runs, data):
        data.write("questions", grids)
        panels.append("questions")
    board = vladbench_data.board(scored, tables)
    if shown := vladbench_data.panels(board, "vladbench" in grids):
        data.write("vladbench", board)
        panels += shown
    for name, form in {"physvista": PhysVistaScores, "puzzle-scores": PuzzleScores}.items():
        if models := [{"name": each.name, **each.scores.model_dump()} for each in scored if type(each.scores) is form]:
            data.write(name, models)
            panels.append(name)
    return panels


def _name_models(scored: Sequence[Scored], registry: Mapping[str, RegistryEntry]) -> None:
    """An imported registry relabels a model, but can't change the box convention that it was graded under."""
    for each in scored:
        each.name = each.id
        if isinstance(scores := each.scores, VladScores):
            if entry := registry.get(each.id):
                graded = {"box_convention": scores.registry.box_convention} if scores.registry else {}
                scores.registry = entry.model_copy(update=graded)
            each.name = scores.registry.label if scores.registry else each.id
            each.name += ", reworded" if scores.rewordings else ""
    namesakes, taken = Counter((type(each.scores), each.name) for each in scored), set()
    for each in scored:
        if namesakes[type(each.scores), each.name] > 1:
            each.name += f" ({each.source})"
        while (type(each.scores), each.name) in taken:
            each.name += "'"
        taken.add((type(each.scores), each.name))
