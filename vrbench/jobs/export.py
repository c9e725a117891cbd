"""job=export: a dataset's training tables, for DiffSynth-Studio."""

from vrbench.games.export import export_metadata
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
    )
    for path, rows in export.rows.items():
        say(f"{path}: {counted(rows, 'video')}")
    if export.skipped:
        say(f"Skipped {counted(export.skipped, 'level')} with no picture or no solution video")
