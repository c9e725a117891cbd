"""Which models are checkpoints, and of which training run."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import PurePath

from vrbench.records.names import counts_epochs, natural_order, step_folder, step_in, without_step
from vrbench.report.outcomes import Outcomes
from vrbench.report.runs import Run

UNNAMED = "training"


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """`model` is its name on the leaderboard."""

    model: str
    step: int
    rows: Outcomes


@dataclass(frozen=True, eq=False)
class TrainingRun:
    """Its checkpoints are in order, each with a step of its own, and all have one `measure`."""

    name: str
    checkpoints: list[Checkpoint]

    @property
    def measure(self) -> str:
        return str(self.checkpoints[0].rows.measure[0])

    @property
    def unit(self) -> str:
        return "epoch" if all(counts_epochs(one.model) for one in self.checkpoints) else "step"


# A checkpoint, and names for its training run. Each name tells more runs apart than the one before.
_Named = tuple[Checkpoint, list[str]]


def find_trainings(runs: Sequence[Run], table: Outcomes) -> list[TrainingRun]:
    by_name = {run.name: run for run in runs if run.kind == "videos"}
    folders = {name: PurePath(run.sources.get("videos") or "").parts for name, run in by_name.items()}
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, zip(*folders.values(), strict=False))))
    named: list[_Named] = []
    for (label,), rows in table.take(table.kind == "video").by("model"):
        run = rows.run[rows.given][0]
        model, folder = rows.record[0].model, folders[run]
        stored = next((result.step for result in rows.record if result.step is not None), None)
        # Rows of 0.1.0 have no step. With a scored run for each checkpoint, only the runs' folders may have it.
        in_paths = [step_in("/".join(folder[max(shared - 1, 0) :])), step_in(run)] if len(by_name) > 1 else []
        above = folder[-2:-1] if folder[-1:] == (model,) else folder[-1:]
        steps = stored, step_in(model, "".join(above)), *in_paths
        if (step := next((one for one in steps if one is not None), None)) is not None:
            home = _home(folder, step)
            name = "/".join(without_step(f"steps/{model}" if step_in(model, "steps") == step else model)) or home
            in_run = "/".join(without_step(run)) or run
            names = [name, f"{name} ({home})", f"{name} ({in_run})", f"{name} ({rows.measure[0]})", label]
            named.append((Checkpoint(label, step, rows), names))
    return sorted(_grouped(named), key=lambda training: natural_order(training.name))


def _home(folder: Sequence[str], step: int) -> str:
    """The nearest telling folder at or above the videos, or above their checkpoint: `lora` of `lora/step_5/maze`."""
    found = step_folder(folder)
    own = folder[: found[0] + 1] if found and found[1] == step else folder
    return (without_step("/".join(own)) or [UNNAMED])[-1]


def _grouped(named: Iterable[_Named], depth: int = 0) -> Iterator[TrainingRun]:
    """Two checkpoints at one step, or with two measures, are not of one curve."""
    groups = defaultdict(list)
    for checkpoint, names in named:
        groups[names[depth]].append((checkpoint, names))
    clashing: list[_Named] = []
    for name, group in groups.items():
        checkpoints = sorted((checkpoint for checkpoint, _ in group), key=lambda one: one.step)
        steps, measures = {one.step for one in checkpoints}, {one.rows.measure[0] for one in checkpoints}
        if len(steps) == len(checkpoints) and len(measures) == 1:
            yield TrainingRun(name, checkpoints)
        else:
            clashing += group
    if clashing:
        yield from _grouped(clashing, depth + 1)
