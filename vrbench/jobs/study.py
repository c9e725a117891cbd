"""job=study: one study's figure and numbers, from runs, from videos that it scores first, or from a demonstration."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rich.console import Console

from vrbench.errors import InputError, require_choice, require_range
from vrbench.games.registry import game_aliases
from vrbench.jobs.config import LIST_KEYS, Config
from vrbench.jobs.console import say
from vrbench.records.store import only_writer
from vrbench.report import leaderboard, studies
from vrbench.report.exports import write_table
from vrbench.report.outcomes import Outcomes, outcomes
from vrbench.report.run_levels import RunLevels
from vrbench.report.runs import Run, load_runs
from vrbench.report.study_plots import plot_study
from vrbench.report.tables import UNPAIRED_TITLE, print_list, printable


class Study(NamedTuple):
    """`column` holds the conditions of a generalisation study. `demo` has the demonstration's default settings."""

    title: str
    column: str | None
    demo: dict[str, str]


STUDIES = {
    "difficulty": Study("Generalisation across difficulty", "difficulty", {"game": "maze"}),
    "texture": Study(
        "Generalisation across texture", "skin", {"game": "maze", "difficulty": "easy", "skin": "plain,garden,ice"}
    ),
    "game": Study("Generalisation across games", "game", {"game": "maze,sokoban,trapfield", "difficulty": "easy"}),
    "scaling": Study("Test-time scaling", None, {"game": "maze", "difficulty": "easy"}),
    "length": Study("Success against solution length", None, {"game": "maze"}),
}
DEMO_NOTE = "Demonstration with scripted players, not models."
MAX_DEMO_SAMPLES = 64


def run(config: Config) -> None:
    name, out = str(config.study), config.path("out")
    require_choice("study", name, STUDIES)
    for key in config.options:
        require_choice("options", key, ("base",))
    if "base" in config.options and not STUDIES[name].column:
        raise InputError(f"options.base is for the studies of difficulty, texture and game, not {name}")
    if config.runs and config.videos:
        raise InputError("give runs=[DIR,DIR], or dataset=DIR videos=DIR to score first, not both")
    demo = not (config.runs or config.dataset or config.videos)
    runs = load_runs(config.runs or [_score(config, STUDIES[name] if demo else None)])
    every = _wanted(outcomes(runs), config)
    rows = _rows(name, every.counted, runs, config)
    partial = set(every.model[every.status == "unanswered"])
    rows = [row | {"partial": row["model"] in partial, "demonstration": demo} for row in rows]
    note = " ".join([DEMO_NOTE] * demo + ["95% intervals, clustered by level."] + _caveats(every))
    paths = write_table(rows, out / f"study_{name}", ["csv"])
    paths += plot_study(name, rows, out / f"study_{name}", STUDIES[name].title, note)
    say("\n".join([f"\n{STUDIES[name].title}. {note}", *map(str, paths)]))
    if partial:
        say(printable(f"Partial: {', '.join(sorted(partial))}"))
    for line in leaderboard.notes(every, runs):
        say(printable(line))
    if config.runs:  # Scoring has just listed its own.
        lines, total = leaderboard.unpaired_videos(runs)
        print_list(Console(), UNPAIRED_TITLE, lines, "each run's results.jsonl", total)


def _caveats(table: Outcomes) -> list[str]:
    unscored, unanswered = np.isin(table.status, ("missing", "error")).sum(), (table.status == "unanswered").sum()
    counts = {"Missing or unreadable, so unsolved": unscored, "Unanswered, so left out": unanswered}
    counts["A person's verdicts"] = studies.reviewed_count(table)
    return [f"{what}: {count}." for what, count in counts.items() if count]


def _wanted(table: Outcomes, config: Config) -> Outcomes:
    keep = np.ones(len(table), dtype=bool)
    for key in LIST_KEYS if config.runs else ():
        names = [game_aliases().get(name, name) if key == "game" else name for name in config.names(key)]
        for name in names:
            require_choice(key, name, sorted(set(getattr(table, key))))
        if names:
            keep &= np.isin(getattr(table, key), names)
    keep &= np.isin(table.model, [model for (model,), rows in table.take(keep).by("model") if studies.attempted(rows)])
    if not len(table.take(keep).counted):
        raise InputError("these runs have no videos of levels and no answered puzzles to study")
    return table.take(keep)


def _rows(name: str, table: Outcomes, runs: Sequence[Run], config: Config) -> list[studies.Row]:
    if column := STUDIES[name].column:
        base: Any = config.options.get("base")
        if isinstance(base, Mapping):
            return studies.generalisation(table, column, {str(model): str(value) for model, value in base.items()})
        return studies.generalisation(table, column, None if base is None else str(base))
    if name == "scaling":
        return studies.scaling(table)
    dataset = config.path("dataset") if config.dataset else None
    return studies.by_length(table, studies.solution_moves(table, RunLevels(runs, dataset)))


def _score(config: Config, demo: Study | None) -> Path:
    from vrbench.jobs.score import score_folder  # A study of finished runs needs no torch.

    out = config.path("out") / ("demonstration" if demo else "scores")
    config = replace(config, out=str(out))
    with only_writer(out):
        score_folder(_with_demo(config, demo) if demo else config)
    return out


def _with_demo(config: Config, study: Study) -> Config:
    from vrbench.jobs.generate import batches_of
    from vrbench.kernels.devices import resolve_device
    from vrbench.models.demo import make_demo
    from vrbench.models.fallible import make_fallible

    require_range("samples", config.samples, 1, MAX_DEMO_SAMPLES)
    chosen: dict[str, Any] = {key: getattr(config, key) or value for key, value in study.demo.items()}
    config = replace(config, split=None, eval_count=0, config_file=None, **chosen)
    out, batches, device = config.path("out").resolve(), batches_of(config), str(resolve_device(config.device))
    say(DEMO_NOTE)
    dataset, scripted = make_demo(out, batches, workers=config.workers, device=device)
    make_fallible(dataset, scripted, out / "fallible", samples=config.samples, seed=config.seed)
    skins = ",".join(skin.name for batch in batches for skin in batch.skins)
    return replace(config, dataset=str(dataset), videos=str(out / "fallible"), skin=skins, overwrite=True)
