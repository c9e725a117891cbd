"""The models that `model` and `models` name."""

from importlib.resources import files
from typing import Any

import yaml

from vrbench.errors import InputError, require_choice
from vrbench.jobs.config import Config
from vrbench.models.chat.spec import ModelSpec
from vrbench.records.documents import checked


def chosen_models(config: Config) -> list[ModelSpec]:
    """Empty if none is named: a benchmark's config file may name them."""
    if config.config_file and not (config.models or config.model.get("name")):
        return []
    folder = files("vrbench.conf") / "model"
    presets = {
        file.name.removesuffix(".yaml"): yaml.safe_load(file.read_bytes())
        for file in folder.iterdir()
        if file.name.endswith(".yaml")
    }
    entries = [_entry(item, config.model, presets) for item in config.models] or [config.model] * bool(config.model)
    return [_spec(entry, name.strip(), config.seed) for entry in entries for name in _names(entry)]


def _entry(item: Any, chosen: dict[str, Any], presets: dict[str, Any]) -> dict[str, Any]:
    """An item is PRESET, PRESET:NAME, a name at the chosen model's endpoint, or a mapping of settings."""
    if not isinstance(item, dict):
        preset, _, name = str(item).partition(":")
        item = {"preset": preset} | ({"name": name} if name else {}) if preset in presets else {"name": str(item)}
    settings = dict(item)
    if (preset := settings.pop("preset", "")) != "":
        require_choice("preset", preset, sorted(presets))
    return presets.get(preset, chosen) | settings


def _names(entry: dict[str, Any]) -> list[str]:
    names = [name for name in str(entry.get("name") or "").split(",") if name.strip()]
    if not names:
        raise InputError("job=ask needs model.name=ID, the name that the endpoint knows the model by")
    return names


def _spec(entry: dict[str, Any], name: str, seed: int) -> ModelSpec:
    settings = entry | {"name": name, "id": entry.get("id") or name}
    if settings.get("kind") == "scripted":
        require_choice("model.name", name, ("perfect", "random"))
        settings["extra_body"] = {"seed": seed}  # It enters the hash, so another seed plays again.
    return checked("model", ModelSpec, settings)
