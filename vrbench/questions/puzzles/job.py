"""From the command line's settings to the benchmark's."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from vrbench.errors import InputError
from vrbench.games.registry import default_games, difficulties, game_class, game_params
from vrbench.models.chat.spec import ModelSpec
from vrbench.questions.puzzles.published_config import read_published_config
from vrbench.questions.puzzles.selection import Settings, select_levels
from vrbench.questions.registry import Plan, given_settings
from vrbench.records.documents import checked
from vrbench.render.skins import find_skin
from vrbench.render.skins.folder import PHRASES_FILE, phrases_file

PUBLISHED_ATTEMPTS = 3


def plan(options: Mapping[str, Any], models: list[ModelSpec]) -> Plan:
    """With no dataset and no config file, levels are generated under `out`."""
    out, skins = _path(options.get("out")), _names(options.get("skin"))
    games = [game_class(name).name for name in _names(options.get("game")) + _names(options.get("tasks"))]
    fields: dict[str, Any] = {
        "dataset": _path(options.get("dataset")),
        "split": options.get("split"),
        "games": list(dict.fromkeys(games)),
        "difficulties": _names(options.get("difficulty")),
        "skins_root": _path(options.get("skins_root")),
        "samples": options.get("samples", 1),
        "max_levels": options.get("max_levels"),
        "protocol_name": options.get("protocol_name", "vrbench"),
    }
    if fields["skins_root"] and not fields["skins_root"].is_dir():
        raise InputError(f"skins_root={options['skins_root']}: no such folder")
    if len(skins) == 1 and Path(skins[0]).name != skins[0]:
        fields["skin_folder"] = _described(_path(skins[0]), "skin")
    elif fields["dataset"] or options.get("config_file"):
        fields["skins"] = skins
    if path := _path(options.get("config_file")):
        file = read_published_config(path)
        models, out = _file_models(file.specs(), models, options), out or _path(file.output)
        if out is None:
            raise InputError(f"{path}: output: Field required, unless out=DIR is given")
        if fields["dataset"] is None:
            dataset = _path(file.dataset)
            if not dataset.is_dir():
                raise InputError(f"{path}: dataset: no folder {file.dataset}; dataset=DIR replaces it")
            fields["dataset"] = dataset
        if file.assets_folder and not (fields["skins_root"] or fields.get("skin_folder")):
            fields["skin_folder"] = _described(_path(file.assets_folder), f"{path}: assets_folder")
        if fields["max_levels"] is None and (file.max_levels or 0) > 0:
            fields["max_levels"] = file.max_levels
        fields |= {"games": [file.game], "protocol_name": "paper"}
    if fields["max_levels"] == -1:
        fields["max_levels"] = None
    generating = fields["dataset"] is None
    if generating:
        if out is None:
            raise InputError("job=ask needs out=PATH; see --help")
        fields["dataset"] = out / "levels"
    settings = checked("", Settings, fields | dict(options.get("options") or {}))
    if generating:
        _generate(settings, skins or ["plain"], options)
    for note in select_levels(settings).notes:
        logging.getLogger(__name__).warning(note)
    if settings.published:
        models = [_changed(model, {"max_attempts": PUBLISHED_ATTEMPTS} | given_settings({}, model)) for model in models]
    return Plan(settings.model_dump(mode="json"), models, out)


def _file_models(listed: list[ModelSpec], named: list[ModelSpec], options: Mapping[str, Any]) -> list[ModelSpec]:
    """Named models replace the file's, and take its settings if it lists them. The command line's settings win."""
    by_name = {model.name: model for model in listed}
    pairs = [(by_name.get(model.name, model), given_settings(options, model)) for model in named]
    return [
        _changed(model, ({"drop_refused_temperature": False} if "temperature" in given else {}) | given)
        for model, given in pairs or [(model, given_settings(options)) for model in listed]
    ]


def _changed(model: ModelSpec, settings: dict[str, Any]) -> ModelSpec:
    return checked("model", ModelSpec, model.model_dump(exclude_unset=True) | settings)


def _generate(settings: Settings, skins: list[str], options: Mapping[str, Any]) -> None:
    from vrbench.generation.dataset import write_dataset
    from vrbench.generation.plan import Batch, Media
    from vrbench.generation.recipe import Recipe

    batches = []
    for game in settings.games or default_games():
        looks = tuple(find_skin(game_class(game).skin_spec, skin) for skin in skins)
        for difficulty in settings.difficulties or difficulties(game):
            preset, size, params = options.get("preset", "default"), options.get("size"), options.get("params", {})
            chosen = game_params(game, difficulty, preset=preset, size=size, overrides=params)
            recipe = Recipe(game, chosen, options.get("seed", 0), options.get("min_length"), options.get("max_length"))
            batches.append(Batch(recipe, difficulty, options.get("count", 4), looks))
    for batch, made, _, shortfall in write_dataset(settings.dataset, batches, Media(video=False)):
        if shortfall:
            raise InputError(f"{batch}: made {made} of {batch.count}: {shortfall}")


def _described(folder: Path, setting: str) -> Path:
    if phrases_file(folder) is None:
        raise InputError(f"{setting}: {folder} has no {PHRASES_FILE}; skin=DIR or skins_root=DIR names another")
    return folder


def _path(value: str | None) -> Any:
    return Path(value).expanduser().absolute() if value else None


def _names(value: str | None) -> list[str]:
    return list(filter(None, (item.strip() for item in (value or "").split(","))))
