"""What every logger is given."""

from typing import NamedTuple

from vrbench.report.checkpoints import ChangedLevel, Changes, Curve, CurvePoint
from vrbench.report.statistics import Difference, Estimate


class LogEntry(NamedTuple):
    """One checkpoint. `changed` has its `fixed` and `broken` levels, unless there is none before to compare it with."""

    step: int
    scalars: dict[str, float]
    changed: dict[str, list[ChangedLevel]]


def entries_of(curve: Curve, *, wait: bool) -> list[LogEntry]:
    """With `wait`, the newest checkpoints are left out while they have fewer judged videos than an earlier one.

    They are most likely still being written, and a logger's chart would show them as a collapse.
    """
    judged = curve.tallies.judged.sum(1).tolist()
    count = len(judged)
    while wait and count > 1 and judged[count - 1] < max(judged[:count]) and _may_grow(curve, count - 1):
        count -= 1
    pairs = zip(curve.points[:count], curve.successive, strict=False)
    return [_entry(curve.training.measure, point, changes) for point, changes in pairs]


def _may_grow(curve: Curve, at: int) -> bool:
    return curve.points[at].incomplete or bool(curve.points[at].coverage.uneven_samples)


def _entry(measure: str, point: CurvePoint, changes: Changes | None) -> LogEntry:
    scalars = _with_interval(f"score/{measure}", point.score)
    scalars["coverage/levels"] = point.coverage.covered / point.coverage.levels
    scalars["coverage/unreadable"] = point.unreadable
    if point.of_judged is not None:
        scalars[f"coverage/{measure}_of_judged"] = point.of_judged
    for kind, estimate in point.faults.items():
        scalars |= _with_interval(f"faults/{kind}", estimate)
    if not (changes and changes.compared):
        return LogEntry(point.step, scalars, {})
    changed = {"fixed": changes.fixed, "broken": changes.broken}
    scalars |= {f"changes/{name}": len(levels) for name, levels in changed.items()}
    return LogEntry(point.step, scalars | _with_interval("changes/difference", changes.difference), changed)


def _with_interval(tag: str, estimate: Estimate | Difference) -> dict[str, float]:
    return {tag: estimate.mean, f"{tag}_low": estimate.low, f"{tag}_high": estimate.high}
