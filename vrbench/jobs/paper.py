"""job=paper: a table of models by games, filmstrips, where models fail, and success against route length."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from vrbench.errors import InputError
from vrbench.jobs.config import Config
from vrbench.jobs.console import say
from vrbench.records.files import write_atomically
from vrbench.report import leaderboard
from vrbench.report.exports import write_table
from vrbench.report.footing.table import chosen_table, flat_rows
from vrbench.report.locations import point_to, videos_folder
from vrbench.report.outcomes import Outcomes, outcomes
from vrbench.report.paper import plots
from vrbench.report.paper.filmstrip import write_filmstrip
from vrbench.report.paper.footing_table import latex_footing
from vrbench.report.paper.places import failure_places, level_picture, telling_levels
from vrbench.report.paper.routes import read_routes
from vrbench.report.paper.strip_choice import Video, named_videos, telling_videos
from vrbench.report.paper.style import figure_files
from vrbench.report.paper.table import latex_table, table_cells
from vrbench.report.run_levels import RunLevels
from vrbench.report.runs import Run, load_runs
from vrbench.report.studies import known_lengths
from vrbench.report.tables import printable

PICTURED_LEVELS, NAME_LETTERS = 8, 120


def run(config: Config) -> None:
    out, runs = config.path("out"), load_runs(config.runs)
    dataset, videos = (config.path(key) if getattr(config, key) else None for key in ("dataset", "videos"))
    if any(run.kind == "videos" for run in runs):
        point_to(runs, videos, dataset)
        dataset = None  # Each run that it belongs to now knows of it.
    elif dataset and not dataset.is_dir():
        raise InputError(f"dataset={dataset}: no such folder")
    table = outcomes(runs)
    board, levels = leaderboard.rank(table, runs), RunLevels(runs, dataset)
    if not board["models"]:
        raise InputError("these runs have no videos of levels and no answered puzzles to put in a paper")
    chosen = named_videos(runs, config.filmstrips) if config.filmstrips else telling_videos(runs)
    footing, cells = chosen_table(table, runs, levels, config.options), table_cells(table, board)
    with write_atomically(out / "table.tex") as partial:
        partial.write_text(latex_table(cells, board, runs), encoding="ascii")
    write_table(cells, out / "table", ["csv"])
    lost = [f"The dataset of {name} can't be found; say where it is with dataset=DIR." for name in levels.lost]
    for line in (*board["notes"], *lost, "table.tex, table.csv", *_footing(footing, out)):
        say(printable(line))
    for part in (_lengths(table, levels, out), _places(table, runs, levels, out), _strips(chosen, out)):
        for line in part:
            say(printable(line))
    say(f"\nFor the paper: {out}")


def _footing(found: dict[str, Any] | None, out: Path) -> list[str]:
    write_table(flat_rows(found), out / "footing", ["csv"])
    if not (found and found["models"]):
        (out / "footing.tex").unlink(missing_ok=True)
        return ["No footing.tex: no two models can be put on the same levels.", *found["notes"]] if found else []
    with write_atomically(out / "footing.tex") as partial:
        partial.write_text(latex_footing(found), encoding="ascii")
    return ["footing.tex, footing.csv", *found["notes"]]


def _lengths(table: Outcomes, levels: RunLevels, out: Path) -> Iterator[str]:
    rows, notes = known_lengths(table.counted, levels)
    write_table(rows, out / "length", ["csv"])
    if rows:
        plots.plot_lengths(rows, out / "length")
    yield _outcome(out / "length", None if rows else "no level's route is known", notes)


def _places(table: Outcomes, runs: Sequence[Run], levels: RunLevels, out: Path) -> Iterator[str]:
    places, notes = failure_places(table, runs, levels)
    rows = [
        place._asdict() | {"level": place.level.name, **{key: getattr(place.level, key) for key in ("game", "skin")}}
        for place in places
    ]
    write_table(rows, out / "failures", ["csv"])
    if places:
        plots.plot_games(places, out / "failures_by_game")
    yield _outcome(out / "failures_by_game", None if places else "no failure has a place", notes)
    telling = telling_levels(places, PICTURED_LEVELS).items()
    pictured = {level: (pixels, own) for level, own in telling if (pixels := level_picture(level)) is not None}
    if pictured:
        plots.plot_levels(pictured, out / "failures_by_level")
    yield _outcome(out / "failures_by_level", None if pictured else "no level with a picture has two failures", [])


def _outcome(stem: Path, lacking: str | None, notes: Sequence[str]) -> str:
    """An earlier figure goes if there is no new one, or it would pass for these runs'."""
    for path in figure_files(stem) if lacking else ():
        path.unlink(missing_ok=True)
    return " ".join([f"No {stem.name}.pdf: {lacking}." if lacking else f"{stem.name}.pdf, .png", *notes])


def _strips(chosen: Sequence[Video], out: Path) -> Iterator[str]:
    wanted, taken = {id(result) for _, result in chosen}, set[str]()
    runs = dict.fromkeys(run for run, _ in chosen)
    routes = {id(result): route for run in runs for result, route in read_routes(run, wanted)}
    for run, result in chosen:
        # LaTeX stumbles over dots, spaces and more in a figure's name.
        words = re.sub(r"[^A-Za-z0-9_]+", "-", str(Path(result.video or "").with_suffix(""))).strip("-")
        name = plain = words[-NAME_LETTERS:] or "video"
        if name.lower() in taken:
            name = next(each for n in range(2, len(chosen) + 2) if (each := f"{plain}-{n}").lower() not in taken)
        taken.add(name.lower())
        try:
            if id(result) not in routes:
                raise InputError(result.error or "its run has no path for it")
            if (folder := videos_folder(run)) is None:
                raise InputError("its run's videos can't be found; say where they are with videos=DIR")
            write_filmstrip(folder / str(result.video), result, routes[id(result)], out / "filmstrips" / name)
            yield f"filmstrips/{name}.pdf, .png"
        except InputError as error:
            yield f"No filmstrip of {result.video}: {error}"
