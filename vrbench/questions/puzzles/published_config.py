"""Read a VLM YAML file of the published VR-Bench scripts."""

import os
from pathlib import Path

from pydantic import ConfigDict, Field

from vrbench.errors import InputError
from vrbench.games.registry import game_class
from vrbench.models.chat.spec import ModelSpec
from vrbench.records.documents import Fields, checked, read_yaml

_DEFAULT_ENDPOINT = "https://api.openai.com/v1"
_TIMEOUT_SECONDS = 600  # The published scripts keep the default of OpenAI's client.


class _Model(Fields):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: str = Field(min_length=1)
    base_url: str | None = Field(default=None, pattern=r"^https?://\S+$")
    max_tokens: int = Field(default=10_000, gt=0)
    temperature: float = Field(default=0, ge=0, allow_inf_nan=False)


class PublishedConfig(Fields):
    """Paths are relative to the working folder."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    game: str
    dataset: str = Field(min_length=1)
    output: str | None = None
    assets_folder: str | None = None
    workers: int = Field(default=10, ge=1, le=1024)
    max_levels: int | None = -1
    models: list[_Model] = Field(min_length=1)

    def specs(self) -> list[ModelSpec]:
        return [
            ModelSpec(
                id=model.name,
                name=model.name,
                endpoint=model.base_url or os.environ.get("OPENAI_BASE_URL") or _DEFAULT_ENDPOINT,
                key_variable="OPENAI_API_KEY",
                max_tokens=model.max_tokens,
                temperature=model.temperature,
                concurrency=self.workers,
                timeout_seconds=_TIMEOUT_SECONDS,
                drop_refused_temperature=True,
            )
            for model in self.models
        ]


def read_published_config(path: Path) -> PublishedConfig:
    """Raises InputError naming the file and the field."""
    file = checked(path, PublishedConfig, read_yaml(path, "game, dataset and models"))
    try:
        file.game = game_class(file.game).name
    except InputError as error:
        raise InputError(f"{path}: game: {error}") from error
    names = [model.name for model in file.models]
    for index, name in enumerate(names):
        if name in names[:index]:
            raise InputError(f"{path}: models.{index}.name: {name} is listed twice")
    return file
