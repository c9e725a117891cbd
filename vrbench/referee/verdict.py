"""From the watcher's notes to verdicts: the one way in, for scoring runs and for the reward."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vrbench.records.results import Fault, Verdict
from vrbench.referee import thresholds as limit
from vrbench.referee.analysis import Floats, VideoAnalysis
from vrbench.referee.appearance import appearance_faults
from vrbench.referee.doubts import doubts_about
from vrbench.referee.grading import Grades, grade, measure_severity
from vrbench.referee.move_reading import MovePath, PlayerSteps, measure_steps, read_moves
from vrbench.referee.movement import OFF_GROUND, arrived, movement_faults, name_violation, never_moved
from vrbench.referee.observations import Observations, reconstruct
from vrbench.referee.prepared_level import GOAL_ZONE, PreparedLevel
from vrbench.referee.visibility import first_frame
from vrbench.referee.words import AT_THE_END, DOUBTS, REPORTED_ONLY, WRONG_LEVEL, explain, first_failing


class JudgedVideo(NamedTuple):
    """A verdict, and what it was drawn from. Places are in level widths and heights.

    xy: [T, movers, 2], without jitter. seen: bool [T, movers]. way_xy: [points, 2], the player's way along the moves
    that were read, and as tracked from where they broke off. fault_xy: where faults not at the player begin.
    camera: [T, 4], the level's rectangle in each frame, or in the last before it that shows something.
    tilt: [T, 3, 3], where the camera rotates or tilts: from places in an upright frame to the real one, in its shares.
    """

    verdict: Verdict
    xy: Floats
    seen: NDArray[np.bool_]
    move_path_xy: NDArray[np.float64]
    fault_xy: dict[str, tuple[float, float]]
    camera: Floats
    tilt: NDArray[np.float64] | None = None
    grades: Grades | None = None


def judge_videos(
    notes: Mapping[str, Tensor],
    lengths: Sequence[int],
    prepared_levels: Sequence[PreparedLevel],
    fps: Sequence[float] | None = None,
    *,
    graded: bool = False,
) -> list[JudgedVideo]:
    """Notes are each [B, T, ...], of which `lengths` frames count. A video is judged up to its first arrival.

    With `graded`, each result has its `grades`.
    """
    observed = reconstruct(notes, lengths, prepared_levels)
    steps, in_goal = measure_steps(observed), arrived(observed)
    readings, moving = read_moves(observed, steps, in_goal, prepared_levels), movement_faults(observed, steps)
    count, frames = observed.present.shape[1], torch.arange(observed.present.shape[1], device=observed.present.device)

    ends = [(count if broken is None else broken, won.frames[-1] if won else count) for _, broken, won, _ in readings]
    broken, won = torch.from_numpy(np.array(ends, np.int64)).to(frames.device, non_blocking=True).unbind(1)
    # Once the rules are broken, any way into the goal is an arrival.
    lawless = frames >= broken[:, None]
    arrival, last = won.minimum(first_frame(in_goal & lawless)), observed.present.sum(1) - 1
    end = arrival.minimum(last)
    windows = torch.stack([frames <= end[:, None], (frames > end[:, None]) & observed.present])
    onsets = {kind: first_frame(at_fault & lawless & windows) for kind, at_fault in moving.items()}
    appearance = appearance_faults(observed, windows, in_goal & (frames >= arrival[:, None]))
    short = torch.stack([last.where(arrival == count, count), torch.full_like(last, count)])
    onsets |= {kind: onset.minimum(onsets.get(kind, onset)) for kind, onset in appearance.onsets.items()}
    onsets |= {"no_motion": short.where(never_moved(observed), count), "never_arrives": short}
    failure = torch.stack([onset[0] for kind, onset in onsets.items() if kind not in REPORTED_ONLY]).amin(0)
    failure = failure.minimum(broken.where(broken <= end, count))
    doubts = doubts_about(observed, windows[0], appearance, {kind: onset[0] for kind, onset in onsets.items()}, failure)

    host_steps, unpushed = [part.cpu().numpy() for part in steps], moving["box_moved_unpushed"].cpu().numpy()
    xy, steady_xy, seen, camera = (
        part.cpu().numpy() for part in (observed.xy, observed.steady_xy, observed.seen, observed.camera)
    )
    # Stopping short is a fault of the last frame, which is honest all the same.
    honest = frames < (failure + (failure == short[0]) * (broken > end))[:, None]
    nearest = _nearest_share(observed, honest) if None in (c.least_cost for c in prepared_levels) else end
    numbers = torch.stack([end.float(), observed.speed_limit, nearest.float()], dim=1).tolist()
    by_row = zip(
        _by_row({kind: onset.T for kind, onset in onsets.items()}),
        _by_row(doubts),
        _by_row(appearance.places_xy),
        strict=True,
    )
    judged_videos, severity = [], measure_severity(notes, observed, steps, moving, appearance) if graded else None
    for row, (onset, doubted, places_xy) in enumerate(by_row):
        reading, (own_end, speed_limit, own_nearest) = readings[row], numbers[row]
        own = row, slice(lengths[row]), slice(1 + len(prepared_levels[row].level.boxes))
        own_steps = PlayerSteps(*(part[own[:2]] for part in host_steps))
        violation = None
        if reading.broken is not None:
            violation = name_violation(prepared_levels[row], reading, xy[own], own_steps, unpushed[row], speed_limit)
        before, after = ({kind: pair[side] for kind, pair in onset.items() if pair[side] < count} for side in (0, 1))
        analysis = VideoAnalysis(
            prepared=prepared_levels[row],
            reading=reading,
            violation=violation,
            end=int(own_end),
            before=before,
            after=after,
            doubts={kind for kind, holds in doubted.items() if holds},
            places_xy=places_xy,
            xy=xy[own],
            steady_xy=steady_xy[own],
            seen=seen[own],
            camera=camera[own[:2]],
            step_frames=own_steps.frames,
            nearest=own_nearest,
            fps=fps[row] if fps else None,
        )
        judged = _judged_video(analysis)
        judged_videos.append(
            judged._replace(grades=grade(judged.verdict, analysis, severity, row)) if severity else judged
        )
    return judged_videos


def _by_row(columns: Mapping[str, Tensor]) -> list[dict[str, Any]]:
    """Tensors [B, ...] of one shape, read back together."""
    return [dict(zip(columns, row, strict=True)) for row in torch.stack([*columns.values()], dim=1).tolist()]


def _nearest_share(observed: Observations, honest: Tensor) -> Tensor:
    """[B]: the least share of their distance to the goal, as the crow flies, that the movers had left."""
    places_xy = torch.cat([observed.start_xy[:, None], observed.xy], dim=1)
    boxes = observed.exists[:, 1:]
    must_arrive = torch.cat([~boxes.any(1, keepdim=True), boxes], dim=1)
    away = observed.outside(GOAL_ZONE, places_xy).clamp(min=0) * must_arrive[:, None]
    return (away[:, 1:].sum(-1) / away[:, :1].sum(-1).clamp(min=1e-6)).where(honest, 1.0).amin(1).clamp(max=1)


def _judged_video(analysis: VideoAnalysis) -> JudgedVideo:
    level = analysis.prepared.level
    extent_xy = np.array([level.width, level.height]) / analysis.prepared.unit_px
    away = {
        kind: np.divide(xy, extent_xy).tolist() for kind, xy in analysis.places_xy.items() if kind in analysis.before
    }
    xy, fault_xy = (analysis.steady_xy / extent_xy).astype(np.float32), {kind: (x, y) for kind, (x, y) in away.items()}
    return JudgedVideo(
        _verdict(analysis),
        xy,
        analysis.seen.copy(),
        _move_path_xy(analysis) / extent_xy,
        fault_xy,
        analysis.camera.copy(),
    )


def _verdict(analysis: VideoAnalysis) -> Verdict:
    prepared, (whole, broken, winning, gave_up) = analysis.prepared, analysis.reading
    before, after, doubts, places_xy = dict(analysis.before), analysis.after, set(analysis.doubts), analysis.places_xy
    doubts |= {"level_in_doubt"} if prepared.level.doubts else set()
    if "wrong_level" in doubts or not prepared.of_level:
        # Whatever moved there, it neither kept nor broke the rules of this level.
        return Verdict(False, False, True, [], 0.0, None, doubts=["wrong_level"], reason=WRONG_LEVEL)
    if analysis.violation and broken is not None:
        # It goes first, so that it leads among the faults of its frame.
        named = {analysis.violation.kind: broken}
        if broken <= analysis.end:
            before, places_xy = named | before | named, places_xy | {analysis.violation.kind: analysis.violation.xy}
            doubts |= {"long_gap"} if gave_up else set()
        else:
            after = named | after | named
    if winning:
        # A win that was mostly hidden proves nothing, however well the player's pace would explain it.
        share, reappears = _hidden_share(analysis, winning)
        if share > limit.DOUBTFUL_UNSEEN_SHARE:
            doubts.add("long_gap")
        if share > limit.MOST_UNSEEN_SHARE:
            before["jump"] = reappears
    if analysis.fps and round(analysis.fps) < limit.SMOOTH_FPS and before.keys() - REPORTED_ONLY == {"jump"}:
        doubts.add("low_frame_rate")

    path, faults = winning or whole, _faults(prepared, before)
    fault = first_failing(faults)
    honest_frames = fault.frame if fault and fault.kind not in AT_THE_END else len(analysis.xy)
    move_frames = [frame for frame in path.frames[path.ends].tolist() if frame < honest_frames]
    place = ""
    if fault:
        kind = OFF_GROUND if fault.kind == prepared.ground_fault else fault.kind
        place = prepared.describe_place(places_xy.get(kind, analysis.xy[fault.frame, 0]))
    return Verdict(
        solved=fault is None,
        reached_goal="never_arrives" not in before,
        unsure=bool(doubts),
        faults=faults,
        progress=_progress(analysis, path, honest_frames) if fault else 1.0,
        efficiency=None if fault else _efficiency(prepared, path),
        moves=path.moves[: len(move_frames)],
        move_frames=move_frames,
        doubts=[kind for kind in DOUBTS if kind in doubts],
        after_arrival=_faults(prepared, after),
        reason=explain(fault, place, len(move_frames), analysis.end),
    )


def _faults(prepared: PreparedLevel, onsets: Mapping[str, int]) -> list[Fault]:
    faults = [Fault(prepared.ground_fault if kind == OFF_GROUND else kind, frame) for kind, frame in onsets.items()]
    return sorted(faults, key=lambda fault: fault.frame)


def _hidden_share(analysis: VideoAnalysis, path: MovePath) -> tuple[float, int]:
    """The share of a shortest route that was covered in gaps longer than a flicker, and where the first one ends."""
    hidden, lengths = analysis.step_frames[path.frames[1:]] > limit.FLICKER_FRAMES + 1, path.lengths
    share = lengths[hidden].sum() / max(analysis.prepared.shortest or lengths.sum(), 1e-6)
    return float(share), int(path.frames[1:][hidden].min(initial=analysis.end))


def _progress(analysis: VideoAnalysis, path: MovePath, honest_frames: int) -> float:
    least_cost = analysis.prepared.least_cost
    if least_cost is None:
        return 1 - analysis.nearest
    return 1 - float(path.left[path.frames < honest_frames].min(initial=least_cost)) / least_cost if least_cost else 0.0


def _efficiency(prepared: PreparedLevel, path: MovePath) -> float | None:
    if prepared.shortest is None:
        return None
    travelled = float(path.lengths.sum())
    return round(prepared.shortest / travelled, 5) if travelled > prepared.shortest else 1.0


def _move_path_xy(analysis: VideoAnalysis) -> NDArray[np.float64]:
    path, broken, winning, _ = analysis.reading
    if broken is not None:
        return np.concatenate([path.xy[:, 0], analysis.steady_xy[broken:, 0]], dtype=np.float64)
    # A player that ends inside the goal, or under it, has made its last move.
    if winning and not path.wins and np.abs(path.xy[-1] - winning.xy[-1]).max() <= analysis.prepared.finish:
        path = winning
    return path.xy[:, 0].astype(np.float64)
