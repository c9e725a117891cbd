"""From the command line's settings to the benchmark's."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from vrbench.errors import InputError
from vrbench.models.chat.spec import ModelSpec
from vrbench.questions.physvista.source import resolve_commit
from vrbench.questions.physvista.tasks import Settings, read_settings
from vrbench.questions.registry import Plan
from vrbench.records.ask_folder import RUN_FILE, read_run

_NOT_TAKEN = {"config_file": None, "max_levels": None, "samples": 1}


def plan(options: Mapping[str, Any], models: list[ModelSpec]) -> Plan:
    if given := [name for name, default in _NOT_TAKEN.items() if options.get(name, default) != default]:
        raise InputError(f"physvista takes no {' or '.join(given)}; tasks= and smoke=true ask fewer questions")
    if not options.get("out"):
        raise InputError("job=ask needs out=PATH; see --help")
    fields = {
        "dataset": Path(options["dataset"]).expanduser().absolute() if options.get("dataset") else None,
        "revision": options.get("revision"),
        "tasks": (options.get("tasks") or "").replace(",", " ").split(),
    }
    settings = read_settings(fields | dict(options.get("options") or {}))
    if settings.dataset and settings.revision:
        raise InputError("revision= is for the hub, and dataset= is a local folder; give one of them")
    if not settings.dataset and not settings.commit:
        settings = settings.model_copy(update={"commit": _commit(settings, Path(options["out"]).expanduser())})
    return Plan(settings.model_dump(mode="json"), models)


def _commit(settings: Settings, out: Path) -> str:
    """A run keeps to the commit that it began with, wherever the branch has moved, until another revision is named."""
    earlier = read_run(out)["settings"] if (out / RUN_FILE).is_file() else {}
    same = earlier.get("repo") == settings.repo and settings.revision in (None, earlier.get("revision") or "main")
    return (same and earlier.get("commit")) or resolve_commit(settings.repo, settings.revision)
