"""The data of the panels on checkpoints: every curve, and for each training run its levels' tallies."""

from collections.abc import Sequence
from typing import Any

from vrbench.report.checkpoints import Curve, CurvePoint
from vrbench.report.outcomes import Outcomes
from vrbench.report.runs import Run
from vrbench.report.site.site_data import SiteData
from vrbench.report.statistics import Estimate
from vrbench.report.trainings import find_trainings

_DECIMALS = 4


def write_training_data(runs: Sequence[Run], table: Outcomes, data: SiteData) -> list[str]:
    """Returns the ids of the panels that have data."""
    trainings = find_trainings(runs, table)
    if all(len(training.checkpoints) < 2 for training in trainings):
        return []
    shown = []
    for number, curve in enumerate(map(Curve, trainings)):
        about = {name: getattr(curve.training, name) for name in ("name", "measure", "unit")}
        shown.append(about | {"points": list(map(_point, curve.points))})
        # The page compares any two checkpoints from these. All pairs would grow with the square of their number.
        names, *counts = curve.tallies
        tallies = dict(zip(curve.tallies._fields[1:], (column.tolist() for column in counts), strict=True))
        data.write(f"training/{number}", {"names": names} | tallies)
    data.write("training", shown)
    return ["training", "training-changes"]


def _point(point: CurvePoint) -> dict[str, Any]:
    faults = {kind: _band(estimate) for kind, estimate in point.faults.items()}
    figures = {"score": _band(point.score), "faults": faults, "incomplete": point.incomplete}
    facts = {
        name: getattr(point, name) for name in ("model", "step", "of_judged", "unreadable", "reviewed", "overruled")
    }
    return facts | figures | point.coverage._asdict()


def _band(estimate: Estimate) -> list[float]:
    return [round(value, _DECIMALS) for value in estimate[:3]]
