"""Score files as the report reads them: our scores.json, published VLADBench scores and tables, and registries."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, ConfigDict, Field

from vrbench.errors import InputError, require_choice
from vrbench.questions.vladbench.aggregate import total
from vrbench.questions.vladbench.cost import Prices, TokenRule, run_cost
from vrbench.questions.vladbench.protocol import RegistryEntry
from vrbench.questions.vladbench.rewording import Rewordings
from vrbench.questions.vladbench.tasks import BOX_TASKS, SCORED_TASKS, TASKS
from vrbench.records.ask_folder import FORMATS, SCORES_FILE
from vrbench.records.documents import Fields, checked, read_json

MAX_FILE_MIB = 50
TOTAL_ROUNDING = 0.06  # Scores may be given to one decimal.


def _scored_task(name: str) -> str:
    require_choice("task", name, SCORED_TASKS)
    return name


TaskName = Annotated[str, AfterValidator(_scored_task)]
Amount = Annotated[float, Field(ge=0)]
Points = Annotated[float, Field(ge=0, le=100 + 1e-9)]


class _Figures(Fields):
    model_config = ConfigDict(allow_inf_nan=False)


class TaskFigures(_Figures):
    score: Points
    questions_scored: int = Field(gt=0)


class VideoPrices(_Figures):
    rule: TokenRule | None = None
    prompt_price: Amount | None = None
    completion_price: Amount | None = None
    cache_write_price: Amount | None = None
    output_tokens_per_query: Amount | None = None


class VladScores(_Figures):
    """The published form. Ours is turned into it."""

    tasks: dict[TaskName, TaskFigures]
    grid_task_scores: dict[TaskName, Points] | None = None
    total: dict[Literal["pixels", "grid", "none"], Points | None] = Field(default_factory=dict)
    cost_usd: Amount | None = None
    video_cost: VideoPrices | None = None
    latency_seconds: dict[str, Amount | None] = Field(default_factory=dict)
    truncated_answers: int = 0
    registry: RegistryEntry | None = None
    rewordings: Rewordings = Field(default_factory=dict)

    def weighted(self) -> dict[str, tuple[float, int]]:
        return {name: (task.score, task.questions_scored) for name, task in self.tasks.items()}


class ScoreTable(_Figures):
    """Task scores that were made under other rules, such as the paper's. They are shown, and never ranked."""

    title: str = Field(min_length=1)
    models: dict[str, Annotated[dict[TaskName, Points], Field(min_length=1)]] = Field(min_length=1)


class _PhysVistaRow(_Figures):
    stage: str
    task: str | None = None
    metric: Literal["accuracy", "micro_f1", "correlation"] = "accuracy"
    questions: int
    answered: int
    unparsed_share: float | None
    accuracy: float | None = None
    micro_f1: float | None = None
    srcc: float | None = None
    plcc: float | None = None
    coverage: float | None = None


class PhysVistaScores(_Figures):
    tasks: list[_PhysVistaRow]
    stages: list[_PhysVistaRow]


class PuzzleScores(_Figures):
    overall: dict[str, float | None]
    by_game: dict[str, dict[str, float | None]]


class _Ours(_Figures):
    id: str
    scores: dict[str, Any]
    counts: dict[str, int] = Field(default_factory=dict)
    cost_usd: Amount | None = None
    cost_basis: Literal["billed", "priced"] | None = None


class Credit(NamedTuple):
    task: str
    cluster: str
    value: float


class TaskResult(NamedTuple):
    """`score` is in points, and None for a task that enters no mean. `questions` are those that it covers."""

    score: float | None
    questions: int
    whole: bool


@dataclass
class ModelScores:
    """One model's scores. `source` is its run or imported file, and `name` tells it from the others in a report.

    Only a run has `credits`. `sets` names the questions behind each task's score, and a `cohort` has the same `sets`.
    """

    id: str
    source: str
    scores: VladScores | PhysVistaScores | PuzzleScores
    imported: bool = True
    name: str = ""
    answered: int | None = None
    cost_usd: float | None = None
    cost_basis: str | None = None
    box_convention: str | None = None
    credits: dict[str, Credit] | None = None
    sets: dict[str, str] = field(default_factory=dict)
    cohort: int = 0

    @cached_property
    def tasks(self) -> dict[str, TaskResult]:
        if isinstance(self.scores, VladScores):
            return {name: TaskResult(*task, whole=True) for name, task in self.scores.weighted().items()}
        rows: list[tuple[Any, ...]]
        if isinstance(self.scores, PhysVistaScores):
            rows = [(row.task, row.accuracy, row.answered, row.questions) for row in self.scores.tasks]
        else:
            rows = [(game, *map(its.get, ("sr", "answered", "questions"))) for game, its in self.scores.by_game.items()]
        return {
            name: TaskResult(share and 100 * share, int(answered), answered == questions)
            for name, share, answered, questions in rows
            if answered
        }

    def facts(self) -> dict[str, Any]:
        """What every benchmark's page says of a model."""
        names = ("name", "source", "imported", "answered", "cost_usd", "cost_basis", "sets", "cohort")
        return {name: getattr(self, name) for name in names}


def declared_convention(entry: RegistryEntry | None) -> str | None:
    return entry.box_convention if entry else None


def read_scores(path: Path, source: str) -> ModelScores:
    return replace(_ours(path, _json(path)), source=source, imported=False)


def read_imports(paths: Iterable[Path]) -> tuple[list[ModelScores], dict[str, RegistryEntry], list[ScoreTable]]:
    """A file's content says which of the four forms it has."""
    models: list[ModelScores] = []
    registry: dict[str, RegistryEntry] = {}
    tables: list[ScoreTable] = []
    for path in dict.fromkeys(paths):
        value = _json(path)
        if "format_version" in value:
            models.append(_ours(path, value))
        elif "title" in value or "models" in value:
            tables.append(checked(path, ScoreTable, value))
        elif all(isinstance(each, dict) and "label" in each and "tasks" not in each for each in value.values()):
            registry |= checked(path, dict[str, RegistryEntry], value)
        else:
            for model_id, scores in checked(path, dict[str, VladScores], value).items():
                _require_consistent(f"{path}: {model_id}", scores)
                model = ModelScores(model_id, path.name, scores, cost_usd=scores.cost_usd, cost_basis="billed")
                model.answered = sum(task.questions_scored for task in scores.tasks.values())
                models.append(replace(model, box_convention=declared_convention(scores.registry)))
    return models, registry, tables


def _json(path: Path) -> dict[str, Any]:
    value = read_json(path, object, max_mib=MAX_FILE_MIB)
    if not isinstance(value, dict) or not value:
        raise InputError(f"{path}: not a scores.json, published scores by model id, a table or a model registry")
    return value


def _ours(path: Path, value: dict[str, Any]) -> ModelScores:
    stored = checked(path, _Ours, FORMATS[SCORES_FILE].upgrade(value, path))
    scores, source = stored.scores, path.absolute().parent.parent.name or path.name
    model = partial(ModelScores, stored.id, source, answered=stored.counts.get("answered"))
    if "by_game" in scores:
        return model(checked(path, PuzzleScores, scores), cost_usd=stored.cost_usd, cost_basis=stored.cost_basis)
    if "stages" in scores:
        return model(checked(path, PhysVistaScores, scores), cost_usd=stored.cost_usd, cost_basis=stored.cost_basis)
    try:
        published, (usd, basis) = _as_published(scores), run_cost(value)
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: not the scores of puzzles, VLADBench or PhysVista: {error!r}") from error
    vlad = checked(path, VladScores, published)
    # 0.1.0 stored this for a model that no registry named, so it declares nothing.
    unnamed = RegistryEntry(label=stored.id, box_convention="pixels")
    declared = declared_convention(vlad.registry) if vlad.registry != unnamed else None
    return model(vlad, cost_usd=usd, cost_basis=basis, box_convention=declared)


def _as_published(scores: dict[str, Any]) -> dict[str, Any]:
    """A task with an unscored question has no score."""
    whole = {name: task for name, task in scores["tasks"].items() if task["score"] is not None}
    cost = scores["cost"]
    prices = {f"{name}_price": (cost["prices"] or {}).get(name) for name in Prices._fields}
    return scores | {
        "tasks": whole,
        "grid_task_scores": {name: whole[name]["grid"]["score"] for name in BOX_TASKS if name in whole},
        "cost_usd": cost["billed_usd"],
        "video_cost": cost | prices | {"rule": cost["token_rule"]},
    }


def _require_consistent(source: str, scores: VladScores) -> None:
    if not scores.tasks:
        raise InputError(f"{source}: no task has a score")
    if strays := [name for name in scores.grid_task_scores or () if TASKS[name].family != "grounding"]:
        raise InputError(f"{source}: grid_task_scores has {strays[0]}, which has no boxes")
    stated, summed = scores.total.get("pixels"), total(scores.weighted())
    if stated is not None and abs(stated - summed) > TOTAL_ROUNDING:
        raise InputError(f"{source}: total.pixels is {stated:g}, but its tasks give {summed:.2f}")
