"""From the command line's settings to the benchmark's."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from vrbench.errors import InputError, invalid, require_choice
from vrbench.models.chat.spec import ModelSpec
from vrbench.questions.registry import Plan, given_settings
from vrbench.questions.vladbench.benchmark import VladBench
from vrbench.questions.vladbench.dataset import REVISION
from vrbench.questions.vladbench.protocol import (
    PUBLISHED_DEFAULTS,
    BoxConvention,
    RegistryEntry,
    read_protocol,
    read_registry,
)
from vrbench.questions.vladbench.rewording import read_rewordings
from vrbench.questions.vladbench.settings import Condition, Settings
from vrbench.questions.vladbench.tasks import SCORED_TASKS
from vrbench.records.ask_folder import RUN_FILE, read_run
from vrbench.records.documents import checked

# What the command line may change under a protocol file, as it decides no answer.
_PACE_AND_PRICE = {"concurrency", "timeout_seconds", "backoff_scale", "prompt_price", "completion_price"}


class _Options(BaseModel):
    model_config = ConfigDict(extra="forbid")

    registry: Path | None = None
    reword: Path | None = None
    superseded: Path | list[Path] = []
    box_convention: BoxConvention | None = None


def plan(options: Mapping[str, Any], models: list[ModelSpec]) -> Plan:
    """With a protocol file, `models` only choose among its models, by id."""
    own = checked("options", _Options, options.get("options") or {})
    revision, condition = options.get("revision"), None
    if path := options.get("config_file"):
        protocol, digest = read_protocol(Path(path).expanduser())
        if revision not in (None, protocol.dataset_revision):
            raise InputError(f"{path} sets the revision, so revision={revision} can't be used")
        revision, condition = protocol.dataset_revision, Condition(name=protocol.name, sha256=digest)
        listed = {model.id: model for model in protocol.specs()}
        if not models and "id" in given_settings(options):
            raise InputError(f"{path} sets the ids, so model.id can't be used; models=[ID] chooses among them")
        for model in models:
            require_choice("models", model.id, listed)
        models = [_under_protocol(listed[model.id], given_settings(options, model)) for model in models] or [
            _under_protocol(model, given_settings(options)) for model in listed.values()
        ]
    else:
        models = [_with_published_defaults(model) for model in models]
    try:
        settings = Settings(dataset=_dataset(options), revision=revision or REVISION, tasks=_tasks(options))
    except ValidationError as error:
        raise invalid("", error) from error

    _keep_earlier_models(settings, options.get("out"))
    if own.reword:
        settings.rewordings = read_rewordings(own.reword.expanduser())
        if unasked := settings.rewordings.keys() - set(settings.tasks or SCORED_TASKS):
            raise InputError(f"{own.reword} rewords {min(unasked)}, which tasks= leaves out")
    if own.registry:
        settings.registry |= read_registry(own.registry.expanduser())
    for older_path in own.superseded if isinstance(own.superseded, list) else [own.superseded]:
        older, _ = read_protocol(older_path.expanduser())
        for model in older.specs():
            settings.superseded.setdefault(model.id, {})[older.name] = model
    for model in models:
        if condition:
            settings.conditions[model.id] = condition
        else:
            settings.conditions.pop(model.id, None)
        if own.box_convention:
            settings.registry.setdefault(model.id, RegistryEntry(label=model.id)).box_convention = own.box_convention
    return Plan(settings.model_dump(mode="json"), models)


def _under_protocol(model: ModelSpec, given: dict[str, Any]) -> ModelSpec:
    settings = model.model_dump()
    wanted = checked("model", ModelSpec, settings | given).model_dump()
    if fixed := [name for name in given if name not in {*_PACE_AND_PRICE, "name"} and wanted[name] != settings[name]]:
        logging.getLogger(__name__).warning("%s: the protocol file decides model.%s", model.id, ", model.".join(fixed))
    return model.model_copy(update={name: wanted[name] for name in _PACE_AND_PRICE})


def _with_published_defaults(model: ModelSpec) -> ModelSpec:
    return model.model_copy(update={k: v for k, v in PUBLISHED_DEFAULTS.items() if k not in model.model_fields_set})


def _dataset(options: Mapping[str, Any]) -> Path | None:
    if not options.get("dataset"):
        return None
    if not (folder := Path(options["dataset"]).expanduser().absolute()).is_dir():
        raise InputError(f"dataset={options['dataset']}: no such folder")
    return folder


def _tasks(options: Mapping[str, Any]) -> list[str]:
    known = {name.lower(): name for name in SCORED_TASKS}
    names = [name.strip() for name in (options.get("tasks") or "").split(",") if name.strip()]
    for name in names:
        if name.lower() == "trajectory":
            raise InputError("Trajectory has no references, so it can't be asked or scored")
        require_choice("tasks", known.get(name.lower(), name), SCORED_TASKS)
    return [known[name.lower()] for name in names]


def _keep_earlier_models(settings: Settings, out: str | None) -> None:
    """They stay in the folder and are graded again, so what is known of them must stay too."""
    if out and (Path(out).expanduser() / RUN_FILE).is_file():
        run = read_run(Path(out).expanduser())
        if run["benchmark"] == VladBench.name:
            earlier = VladBench(run["settings"]).chosen
            settings.registry, settings.conditions = earlier.registry, earlier.conditions
            settings.superseded = earlier.superseded
