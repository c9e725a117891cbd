"""job=curves: Solved and the faults against the training step, printed, exported and logged."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path

from rich.console import Console

from vrbench.errors import InputError, import_extra, require_choice
from vrbench.jobs.config import Config
from vrbench.jobs.console import counted, say
from vrbench.report.checkpoints import Curve, curve_tables
from vrbench.report.exports import checked_formats, write_table
from vrbench.report.loggers.entries import entries_of
from vrbench.report.outcomes import outcomes
from vrbench.report.runs import load_runs
from vrbench.report.tables import print_table, printable
from vrbench.report.trainings import find_trainings

LOGGERS = ("tensorboard", "wandb")
_NO_STEPS = "no model has a training step; name folders like step_500, or give the manifest a step column"


def run(config: Config) -> None:
    out, formats = config.path("out"), checked_formats(config.names("formats"))
    check_loggers(config)
    if not (curves := _curves(config.runs)):
        raise InputError(f"runs=[{','.join(config.runs)}]: {_NO_STEPS}")
    written = [path for name, rows in curve_tables(curves).items() for path in write_table(rows, out / name, formats)]
    for curve in curves:
        _print(curve)
    say("\nEach level weighs the same. Fixed, broken and the change are since the row above, on levels judged at both.")
    if any(point.incomplete for curve in curves for point in curve.points):
        say(
            "An incomplete checkpoint's missing and unreadable videos count as unsolved. It may still be being written."
        )
    say(f"{counted(len(written), 'file')}: {out}")
    _log(curves, out, config, wait=False)


def check_loggers(config: Config) -> None:
    """Before any long work."""
    for name in _loggers(config):
        require_choice("log_to", name, LOGGERS)
        import_extra(name, extra=name, needed_by=f"log_to={name}")


def log_run(out: Path, config: Config) -> None:
    """The curves of the run that was just scored into `out`, if `log_to` asks for them."""
    if not _loggers(config):
        return
    if curves := _curves([out]):
        _log(curves, out, config, wait=True)
    else:
        say(f"Nothing was logged: {_NO_STEPS}.")


def _loggers(config: Config) -> list[str]:
    return list(dict.fromkeys(name.lower() for name in config.names("log_to")))


def _curves(folders: Sequence[Path | str]) -> list[Curve]:
    runs = load_runs(folders)
    return list(map(Curve, find_trainings(runs, outcomes(runs))))


def _log(curves: Sequence[Curve], out: Path, config: Config, *, wait: bool) -> None:
    series = {curve.training.name: entries_of(curve, wait=wait) for curve in curves}
    for name in _loggers(config):
        say(import_module(f"vrbench.report.loggers.to_{name}").log(series, out))
    for curve in curves:
        for point in curve.points[len(series[curve.training.name]) :]:
            say(f"Not logged yet: {printable(point.model)} lacks videos that an earlier one has. job=curves logs all.")


def _print(curve: Curve) -> None:
    console, training = Console(), curve.training
    say(f"\n{printable(training.name)}")
    score = "Solved" if training.measure == "solved" else "SR"
    headings = training.unit.title(), score, "95% interval", "Covered", "Fixed", "Broken", "Change", "Notes"
    print_table(console, headings, _lines(curve), left=[len(headings) - 1])


def _lines(curve: Curve) -> Iterator[Sequence[str]]:
    for point, changes in zip(curve.points, curve.successive, strict=True):
        score = f"{point.score.mean:.3f}", f"[{point.score.low:.3f}, {point.score.high:.3f}]"
        since = "-", "-", "-"
        if changes and changes.compared:
            since = str(len(changes.fixed)), str(len(changes.broken)), f"{changes.difference.mean:+.3f}"
        share, fault = max(((estimate.mean, kind) for kind, estimate in point.faults.items()), default=(0, ""))
        note = "incomplete" if point.incomplete else f"{fault} {share:.0%}" if share else ""
        yield str(point.step), *score, point.coverage.fraction, *since, note
