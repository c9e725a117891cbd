"""The 13 tasks, and the settings that choose among them."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from vrbench.errors import require_choice
from vrbench.records.documents import checked

REPO = "HelenPeng/PhysVista"
COMMIT = "[0-9a-f]{40}"
Metric = Literal["accuracy", "micro_f1", "correlation"]
PARSERS_BY_METRIC: dict[Metric, tuple[str, ...]] = {
    "accuracy": ("choice", "sequence", "text", "labels", "names", "rating", "number"),
    "micro_f1": ("labels", "names"),
    "correlation": ("rating", "number"),
}


@dataclass(frozen=True)
class Task:
    name: str
    stage: str
    metric: Metric = "accuracy"


TASKS = {
    task.name: task
    for task in (
        *(Task(name, "Perception") for name in ("Spatial", "Localization", "Camera", "Scale", "Uncertainty")),
        *(Task(name, "Reasoning") for name in ("Order", "Mechanism", "Prediction", "Counterfactual", "Critique")),
        Task("Violation", "Reasoning", "micro_f1"),
        Task("Score", "Assessment", "correlation"),
        Task("Comparison", "Assessment"),
    )
}


def _task_name(name: str) -> str:
    require_choice("task", name.capitalize(), TASKS)
    return name.capitalize()


TaskName = Annotated[str, AfterValidator(_task_name)]


class Settings(BaseModel):
    """A local `dataset`, or else `repo` at `commit`, which is what `revision` stood for when the run began."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    dataset: Path | None = None
    repo: str = REPO
    revision: str | None = None
    commit: str | None = Field(default=None, pattern=f"^{COMMIT}$")
    tasks: list[TaskName] = []
    files: dict[TaskName, str] = {}
    parsers: dict[TaskName, str] = {}

    @model_validator(mode="after")
    def _parsers_suit_metrics(self) -> Self:
        for name, parser in self.parsers.items():
            require_choice(f"parsers.{name}", parser, PARSERS_BY_METRIC[TASKS[name].metric])
        return self

    @property
    def chosen(self) -> list[Task]:
        return [task for task in TASKS.values() if task.name in (self.tasks or TASKS)]


def read_settings(fields: Mapping[str, Any]) -> Settings:
    return checked("physvista", Settings, fields)
