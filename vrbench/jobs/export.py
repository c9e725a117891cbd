"""job=export: a dataset's training tables, for DiffSynth-Studio."""

from vrbench.games.export import IMAGE_TABLE, export_metadata
from vrbench.jobs.config import Config
from vrbench.jobs.console import counted, say


def run(config: Config) -> None:
    export = export_metadata(
        config.path("dataset"),
        out=config.path("out") if config.out else None,
        split=config.split,
        games=config.names("game"),
        skins=config.names("skin"),
        difficulties=config.names("difficulty"),
        merge=config.merge,
        skins_root=config.path("skins_root") if config.skins_root else None,
        input_image=config.input_image,
        prompt=config.prompt,
        line=config.asks_for_line,
    )
    for path, rows in export.rows.items():
        say(f"{path}: {counted(rows, 'image' if path.name == IMAGE_TABLE else 'video')}")
    if export.skipped:
        target = "drawn line" if config.asks_for_line else "solution video"
        say(f"Skipped {counted(export.skipped, 'level')} with no picture or no {target}")
