"""job=render: draw a dataset's state files again, in other skins or sizes."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from vrbench.errors import InputError
from vrbench.games.datasets.selection import select_levels
from vrbench.games.registry import game_aliases
from vrbench.generation.redraw import RECORD_FILE, Outcome, Redraw
from vrbench.generation.redraw_plan import plan_groups
from vrbench.jobs.config import Config
from vrbench.jobs.console import counted, progress_bar, say
from vrbench.jobs.drawing import media_of, skins_of, warn_of_hurried
from vrbench.levels.dataset import find_levels
from vrbench.records.store import only_writer
from vrbench.scoring.settings import Hardware


def run(config: Config) -> None:
    out, dataset = config.path("out"), config.path("dataset")
    media, cores = media_of(config), Hardware(workers=config.workers).cores
    levels = find_levels(dataset, split=config.split, both_splits=True)
    groups = plan_groups(select_levels(levels, config.names("game"), (), config.names("difficulty")), out)
    # A game that isn't installed needs none: each of its levels is reported when it is loaded.
    skins = {game: skins_of(config, game) if game in game_aliases() else () for game in {one.game for one in groups}}
    needed: dict[Path, int] = {}
    redraw = Redraw(dataset, skins, media, config.overwrite, needed.__setitem__)
    with only_writer(out), progress_bar() as progress, closing(redraw.run(groups, cores)) as drawing:
        done = progress.track(drawing, sum(len(group.sources) for group in groups), description="Rendering")
        outcomes = [outcome for level in done for outcome in level]
    _report(outcomes, sum(group.renumbered for group in groups), out)
    warn_of_hurried(needed, config.frames, "with overwrite=true")


def _report(outcomes: Sequence[Outcome], renumbered: int, out: Path) -> None:
    errors = dict.fromkeys(str(outcome) for outcome in outcomes if isinstance(outcome, InputError))
    drawn, kept = outcomes.count("drawn"), outcomes.count("kept")
    for error in errors:
        say(error)
    if renumbered:
        say(f"Renumbered {counted(renumbered, 'level')} whose name was taken; {RECORD_FILE} lists the sources.")
    if kept:
        say(f"Kept {counted(kept, 'level')} from before; overwrite=true draws everything again.")
    say(f"{drawn} drawn, {len(errors)} failed. Levels: {out}")
    if errors and not (drawn or kept):
        raise InputError("no level could be drawn")
