"""What a run's folder remembers, so that it can be graded again without the files that it was started from."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict

from vrbench.models.chat.spec import ModelSpec
from vrbench.questions.vladbench.dataset import REVISION
from vrbench.questions.vladbench.protocol import RegistryEntry, Revision


class Condition(BaseModel):
    """The protocol file that a model was asked under."""

    name: str
    sha256: str


class Settings(BaseModel):
    """No `tasks` means all. The mappings are by model id, and `superseded` then by the older protocol's name."""

    model_config = ConfigDict(extra="forbid")

    dataset: Path | None = None
    revision: Revision = REVISION
    tasks: list[str] = []
    registry: dict[str, RegistryEntry] = {}
    conditions: dict[str, Condition] = {}
    superseded: dict[str, dict[str, ModelSpec]] = {}
