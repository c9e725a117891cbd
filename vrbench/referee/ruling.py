"""From what was found in one video to its verdict."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vrbench.records.results import Fault, Verdict
from vrbench.referee import thresholds as limit
from vrbench.referee.conduct import Conduct
from vrbench.referee.movement import OFF_GROUND, Break
from vrbench.referee.prepared_level import PreparedLevel
from vrbench.referee.reading import Reading, Way
from vrbench.referee.words import AT_THE_END, DOUBTS, REPORTED_ONLY, WRONG_LEVEL, explain, first_failing

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Findings:
    """Places are in units. `end` is the arrival, or else the last frame, with faults' onsets `before` and `after`.

    places_xy: where those that are not at the player begin. xy, steady_xy: [T, movers, 2]. seen: bool [T, movers].
    step_frames: [T], since the player was last seen. `nearest` stands in for the cost left where nothing can be solved.
    """

    prepared: PreparedLevel
    reading: Reading
    broke: Break | None
    end: int
    before: dict[str, int]
    after: dict[str, int]
    doubts: set[str]
    places_xy: dict[str, Floats]
    xy: Floats
    steady_xy: Floats
    seen: NDArray[np.bool_]
    camera: Floats
    step_frames: NDArray[np.int64]
    nearest: float
    fps: float | None


class Ruling(NamedTuple):
    """A verdict, and what it was drawn from. Places are in level widths and heights.

    xy: [T, movers, 2], without jitter. seen: bool [T, movers]. way_xy: [points, 2], the player's way along the moves
    that were read, and as tracked from where they broke off. fault_xy: where faults not at the player begin.
    camera: [T, 4], the level's rectangle in each frame, or in the last before it that shows something.
    tilt: [T, 3, 3], where the camera rotates or tilts: from places in an upright frame to the real one, in its shares.
    """

    verdict: Verdict
    xy: Floats
    seen: NDArray[np.bool_]
    way_xy: NDArray[np.float64]
    fault_xy: dict[str, tuple[float, float]]
    camera: Floats
    tilt: NDArray[np.float64] | None = None
    conduct: Conduct | None = None


def rule_on(found: Findings) -> Ruling:
    level = found.prepared.level
    extent_xy = np.array([level.width, level.height]) / found.prepared.unit_px
    away = {kind: np.divide(xy, extent_xy).tolist() for kind, xy in found.places_xy.items() if kind in found.before}
    xy, fault_xy = (found.steady_xy / extent_xy).astype(np.float32), {kind: (x, y) for kind, (x, y) in away.items()}
    return Ruling(_verdict(found), xy, found.seen.copy(), _way_xy(found) / extent_xy, fault_xy, found.camera.copy())


def _verdict(found: Findings) -> Verdict:
    prepared, (whole, broken, winning, gave_up) = found.prepared, found.reading
    before, after, doubts, places_xy = dict(found.before), found.after, set(found.doubts), found.places_xy
    doubts |= {"level_in_doubt"} if prepared.level.doubts else set()
    if "wrong_level" in doubts or not prepared.of_level:
        # Whatever moved there, it neither kept nor broke the rules of this level.
        return Verdict(False, False, True, [], 0.0, None, doubts=["wrong_level"], reason=WRONG_LEVEL)
    if found.broke and broken is not None:
        # It goes first, so that it leads among the faults of its frame.
        named = {found.broke.kind: broken}
        if broken <= found.end:
            before, places_xy = named | before | named, places_xy | {found.broke.kind: found.broke.xy}
            doubts |= {"long_gap"} if gave_up else set()
        else:
            after = named | after | named
    if winning:
        # A win that was mostly hidden proves nothing, however well the player's pace would explain it.
        share, reappears = _hidden_way(found, winning)
        if share > limit.DOUBTFUL_UNSEEN_WAY:
            doubts.add("long_gap")
        if share > limit.MOST_UNSEEN_WAY:
            before["jump"] = reappears
    if found.fps and round(found.fps) < limit.SMOOTH_FPS and before.keys() - REPORTED_ONLY == {"jump"}:
        doubts.add("low_frame_rate")

    way, faults = winning or whole, _faults(prepared, before)
    fault = first_failing(faults)
    honest_frames = fault.frame if fault and fault.kind not in AT_THE_END else len(found.xy)
    move_frames = [frame for frame in way.frames[way.ends].tolist() if frame < honest_frames]
    place = ""
    if fault:
        kind = OFF_GROUND if fault.kind == prepared.ground_fault else fault.kind
        place = prepared.describe_place(places_xy.get(kind, found.xy[fault.frame, 0]))
    return Verdict(
        solved=fault is None,
        reached_goal="never_arrives" not in before,
        unsure=bool(doubts),
        faults=faults,
        progress=_progress(found, way, honest_frames) if fault else 1.0,
        efficiency=None if fault else _efficiency(prepared, way),
        moves=way.moves[: len(move_frames)],
        move_frames=move_frames,
        doubts=[kind for kind in DOUBTS if kind in doubts],
        after_arrival=_faults(prepared, after),
        reason=explain(fault, place, len(move_frames), found.end),
    )


def _faults(prepared: PreparedLevel, onsets: Mapping[str, int]) -> list[Fault]:
    faults = [Fault(prepared.ground_fault if kind == OFF_GROUND else kind, frame) for kind, frame in onsets.items()]
    return sorted(faults, key=lambda fault: fault.frame)


def _hidden_way(found: Findings, way: Way) -> tuple[float, int]:
    """The share of a shortest route that was covered in gaps longer than a flicker, and where the first one ends."""
    hidden, lengths = found.step_frames[way.frames[1:]] > limit.FLICKER_FRAMES + 1, way.lengths
    share = lengths[hidden].sum() / max(found.prepared.shortest or lengths.sum(), 1e-6)
    return float(share), int(way.frames[1:][hidden].min(initial=found.end))


def _progress(found: Findings, way: Way, honest_frames: int) -> float:
    least_cost = found.prepared.least_cost
    if least_cost is None:
        return 1 - found.nearest
    return 1 - float(way.left[way.frames < honest_frames].min(initial=least_cost)) / least_cost if least_cost else 0.0


def _efficiency(prepared: PreparedLevel, way: Way) -> float | None:
    if prepared.shortest is None:
        return None
    travelled = float(way.lengths.sum())
    return round(prepared.shortest / travelled, 5) if travelled > prepared.shortest else 1.0


def _way_xy(found: Findings) -> NDArray[np.float64]:
    way, broken, winning, _ = found.reading
    if broken is not None:
        return np.concatenate([way.xy[:, 0], found.steady_xy[broken:, 0]], dtype=np.float64)
    # A player that ends inside the goal, or under it, has made its last move.
    if winning and not way.wins and np.abs(way.xy[-1] - winning.xy[-1]).max() <= found.prepared.finish:
        way = winning
    return way.xy[:, 0].astype(np.float64)
