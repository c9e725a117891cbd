"""job=export: a dataset as the files that a trainer reads."""

from typing import Any

from vrbench.errors import require_choice
from vrbench.games.datasets.export import IMAGE_TABLE, export_metadata
from vrbench.jobs.config import Config
from vrbench.jobs.console import counted, say
from vrbench.training.exports import TRAINERS, export_for_trainer


def run(config: Config) -> None:
    require_choice("trainer", config.trainer, ("diffsynth", *TRAINERS))
    (_solutions if config.trainer == "diffsynth" else _levels)(config)


def _solutions(config: Config) -> None:
    export = export_metadata(
        config.path("dataset"), merge=config.merge, input_image=config.input_image, **_choices(config)
    )
    for path, rows in export.rows.items():
        say(f"{path}: {counted(rows, 'image' if path.name == IMAGE_TABLE else 'video')}")
    if export.skipped:
        target = "drawn line" if config.asks_for_line else "solution video"
        say(f"Skipped {counted(export.skipped, 'level')} with no picture or no {target}")


def _levels(config: Config) -> None:
    export = export_for_trainer(config.path("dataset"), config.trainer, **_choices(config))
    for path, rows in export.rows.items():
        say(f"{path}: {counted(rows, 'level')}")
    if export.skipped:
        say(f"Skipped {counted(export.skipped, 'level')} with neither a picture nor a solution video")
    for split, name in TRAINERS[config.trainer].files.items():
        if not config.split and name not in {path.name for path in export.rows}:
            say(f"Wrote no {name}, since no chosen level is in the {split} split")


def _choices(config: Config) -> dict[str, Any]:
    return {
        "out": config.path("out") if config.out else None,
        "split": config.split,
        "games": config.names("game"),
        "skins": config.names("skin"),
        "difficulties": config.names("difficulty"),
        "skins_root": config.path("skins_root") if config.skins_root else None,
        "prompt": config.prompt,
        "line": config.asks_for_line,
    }
