"""job=export: a dataset's training tables, for DiffSynth-Studio."""

from vrbench.games.export import export_metadata
from vrbench.jobs.config import Config
from vrbench.jobs.console import say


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
    )
    for path, rows in export.rows.items():
        say(f"{path}: {rows:,} videos")
    if export.skipped:
        say(f"Skipped {export.skipped:,} levels that lack a picture or a solution video")
