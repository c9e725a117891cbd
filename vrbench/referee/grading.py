"""How well a video kept the rules, in the numbers that a training reward needs beyond the verdict.

Lengths are in units. Nothing here changes a verdict, and a scoring run computes none of it.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Generic, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vrbench.kernels.best_walk.inputs import UNEXPLORED
from vrbench.kernels.evidence.plain import FLIPPED
from vrbench.kernels.watch.inputs import BLANK
from vrbench.records.results import Verdict
from vrbench.referee import thresholds as limit
from vrbench.referee.analysis import VideoAnalysis
from vrbench.referee.appearance import AppearanceFaults, lasting_from
from vrbench.referee.move_reading import Array, PlayerSteps
from vrbench.referee.observations import Observations
from vrbench.referee.visibility import first_frame
from vrbench.referee.words import AT_THE_END, REPORTED_ONLY, first_failing

# The damage of a ruined frame, and how much more than at the arrival an ending has that falls apart.
RUINED, FALLEN_APART = limit.MAX_MISFIT, 0.15
# Shares of its contrast that a frame may lose as its sprites move, and of its deviation as they go.
SHIMMER, SPRITES_DEVIATION = 0.01, 0.5
# The damage of a frame that is grainy all over. Under 1, so that noise is graded too.
NOISE = 0.7
# What weighs as much as a unit of depth in a wall: a unit jumped, a stray or missing thing, and a look or a view that
# has changed. After a break, being far from the last legal place weighs up to ASTRAY.
JUMPED, THING, REPORTED, ASTRAY = 0.15, 0.5, 0.1, 0.25

# Tracking error: from frame to frame, and the most that is taken for a constant bias of the first sighting.
TREMOR, BIAS = 0.03, 0.15
# A player is veering off its moves while it is this far beside them and not closing in. That voids so much at most.
VEERING, MOST_VOIDED = 0.08, 1.0
# Where nothing can be solved, the share of the progress that is the player's walk to a box.
WALK_SHARE = 0.1


class Grades(NamedTuple):
    """`progress` is the share of the `route` that was closed before any cheat began, and `travel` how far from its
    start the player had been by then. Lengths are in units.

    From 0 to 1: `fault`, by how large and how lasting the faults are, and the board's `damage`, both up to a win;
    and the `ending`, which is both of them after a win. A win is `hidden` if the player was out of sight for
    more than a flicker on the way, which may have covered anything.
    """

    progress: float
    route: float
    travel: float
    cheated: bool
    fault: float
    damage: float
    ending: float = 0.0
    fell_apart: bool = False
    won: bool = False
    hidden: bool = False


class Severity(NamedTuple, Generic[Array]):
    """`size` of what is wrong, and the board's `damage`: [B, T], from 0. The player is `gone`: bool [B, T].

    spoilt: [B], the first frame that is, or T. A verdict overlooks a flicker, which may be most of a short clip, but
    what lasts to the clip's end is none.
    """

    size: Array
    damage: Array
    gone: Array
    spoilt: Array


def measure_severity(
    notes: Mapping[str, Tensor],
    observed: Observations,
    steps: PlayerSteps[Tensor],
    moving: Mapping[str, Tensor],
    appearance: AppearanceFaults,
) -> Severity[np.ndarray]:
    # No overlay excuses a missing player here, or a model would learn to draw one.
    off_goal = (observed.xy[:, :, 0] - observed.goal_xy[:, None]).abs().amax(-1) > limit.GOAL_HIDE_REACH
    # In a frame that has lost contrast, a mere hint of the player may be any speck of noise.
    speck = (observed.unlikeness[:, :, 0] >= 1) & (notes["fading"][..., 0] > 1 - limit.DIM)
    gone = (~observed.seen[:, :, 0] | speck) & ~observed.excused & off_goal
    shown = appearance.frames | {"player_vanished": appearance.frames["player_vanished"] | gone}
    wrong = torch.stack([frames for kind, frames in shown.items() if kind not in REPORTED_ONLY])

    depth = steps.depth.amax(-1).maximum(steps.line_depth.where(observed.seen[:, :, 0], 0.0))
    jumped = (steps.length * moving["jump"]).cumsum(1)
    flipped = (observed.sightings[:, :, FLIPPED, :, 2] * appearance.flipped).sum(-1)
    things = wrong.sum(0) + (appearance.clones.sum(-1) + flipped) / 2 + moving["box_moved_unpushed"]
    reported = sum(appearance.frames[kind].float() for kind in sorted(REPORTED_ONLY))
    size = (depth - limit.BRUSH).clamp(min=0) + JUMPED * jumped + THING * things + REPORTED * reported

    damage = _damage(notes, observed, gone)
    ruined = damage > RUINED
    bad = wrong.any(0) | ruined
    to_the_end = ((~bad & observed.present).flip(1).cumsum(1).flip(1) == 0) & observed.present
    spoilt = first_frame(to_the_end).minimum(lasting_from(ruined, observed.shown))
    return Severity(*(part.cpu().numpy() for part in (size, damage, gone, spoilt)))


def _damage(notes: Mapping[str, Tensor], observed: Observations, gone: Tensor) -> Tensor:
    """[B, T], from what doesn't match, what has faded, and noise, which on a bland board may show as neither.

    In frames whose player is `gone`, nothing vouches for the contrast that went with it.
    """
    # The movers themselves don't match the still scene.
    unmatched = observed.misfit - observed.exists.sum(1, keepdim=True) / observed.extent_xy.prod(1, keepdim=True)
    # A sprite that goes takes some deviation along, but not the range. A blank frame's misfit is an earlier one's.
    deviation, luma, _ = notes["fading"].unbind(-1)
    nearly_blank = ((deviation - SPRITES_DEVIATION) / (BLANK - SPRITES_DEVIATION)).clamp(0, 1)
    faded = deviation.minimum(luma).lerp(deviation, nearly_blank.maximum(gone)) - SHIMMER
    grainy = (notes["lettering"][..., 0] >= limit.LEAST_STROKES).float().mean(-1)
    noisy = NOISE * (grainy - limit.MOST_OVERLAID) / (1 - limit.MOST_OVERLAID)
    return 1 - (1 - torch.stack([unmatched, faded, noisy]).clamp(0, 1)).prod(0)


def grade(verdict: Verdict, analysis: VideoAnalysis, severity: Severity[np.ndarray], row: int) -> Grades:
    count, prepared, (path, broken, _, _) = len(analysis.xy), analysis.prepared, analysis.reading
    size, damage, spoilt = severity.size[row, :count].copy(), severity.damage[row, :count], int(severity.spoilt[row])
    if broken is not None:
        # This is all that tells of a thin wall.
        away = np.hypot(*(analysis.xy[broken:, 0] - path.xy[-1, 0]).T)
        size[broken:] += ASTRAY * away / (1 + away)
    # Whatever may be wrong on an intact board, a ruined one is worse.
    fault = np.where(damage > RUINED, 1, size / (1 + size))
    route = prepared.shortest or max(prepared.level.width, prepared.level.height) / prepared.unit_px
    if "wrong_level" in verdict.doubts:
        return Grades(0.0, route, 0.0, True, (1 + _overall(fault)) / 2, _overall(damage))
    # The referee lets a player slip out of sight into the goal, and on a bland board it may not notice the noise.
    if verdict.solved and (analysis.seen[analysis.end, 0] or damage[analysis.end] <= RUINED):
        before, after = slice(analysis.end + 1), slice(analysis.end + 1, None)
        decay = (damage[after] - damage[analysis.end]).clip(min=0)
        fell_apart = bool(first_failing(verdict.after_arrival)) or spoilt < count or (decay[-1:] > FALLEN_APART).any()
        ending = (_overall(fault[after]) + _overall(decay)) / 2
        hidden = bool((~analysis.seen[before, 0]).sum() > limit.FLICKER_FRAMES)
        wrongs = _overall(fault[before]), _overall(damage[before])
        return Grades(1.0, route, route, False, *wrongs, ending, bool(fell_apart), won=True, hidden=hidden)
    failing = [fault.frame for fault in verdict.faults if fault.kind not in (*REPORTED_ONLY, *AT_THE_END)]
    honest = min(analysis.end if verdict.solved else count, spoilt, *failing)
    progress, travel = _legal_progress(analysis, honest, (damage <= RUINED) & ~severity.gone[row, :count])
    return Grades(progress, route, travel, honest < count, _overall(fault), _overall(damage))


def _overall(by_frame: NDArray[np.floating]) -> float:
    """The root keeps a brief fault from being lost in a long clip."""
    return float(by_frame.mean()) ** 0.5 if len(by_frame) else 0.0


def _legal_progress(analysis: VideoAnalysis, honest: int, intact: NDArray[np.bool_]) -> tuple[float, float]:
    """The most of the route that the first `honest` frames closed, and how far the player legally got from its start.

    Only frames that are `intact` [T] count. Where the reading broke off, the cheat began as the player veered off.
    """
    prepared, (path, broken, _, _) = analysis.prepared, analysis.reading
    frames = np.flatnonzero(analysis.seen[:honest, 0] & intact[:honest])
    if not len(frames):
        return 0.0, 0.0
    at = np.searchsorted(path.frames, frames, "right") - 1
    xy, bias_xy = analysis.xy[frames], analysis.xy[frames[0], 0] - path.xy[0, 0]
    if np.hypot(*bias_xy) < BIAS:
        xy[:, 0] -= bias_xy
    travel = max(float(np.hypot(*(xy[:, 0] - path.xy[0, 0]).T).max()) - TREMOR, 0)
    if not (prepared.least_cost and prepared.shortest):
        return _as_the_crow_flies(analysis, xy), travel
    left, aside = _between_points(analysis, at, xy, prepared.least_cost)
    closed = (np.maximum.accumulate(1 - left / prepared.least_cost) - TREMOR / prepared.shortest).clip(0, 1)
    if broken != honest:
        return float(closed[-1]), travel
    on_course = (aside < VEERING) | (np.diff(aside, prepend=np.inf) < -TREMOR)
    began = closed[np.flatnonzero(on_course)[-1]]
    return float(max(began, closed[-1] - MOST_VOIDED / prepared.shortest)), travel


def _between_points(
    analysis: VideoAnalysis, at: NDArray[np.intp], xy: NDArray[np.float32], most: float
) -> tuple[np.ndarray, np.ndarray]:
    """The cost left, up to `most`, and how far the player is from its move, for xy [N, M, 2] at the walk's points.

    A walk stays put for a small stir and may lag, so the player is taken to be on the link that it is farthest along.
    """
    path = analysis.reading.whole
    points = path.points[at]
    with analysis.prepared.moves():  # For its lock: the prepared level may since have begun another graph.
        if path.graph.points.link_count[points[-1]] == UNEXPLORED:
            path.graph.explore(points[-1])
        table, costs = path.graph.points, path.graph.left
    counts = table.link_count[points][:, None]
    slots = np.arange(max(counts.max(), 1))
    links = np.where(slots < counts, table.first_link[points][:, None] + slots, 0)
    nexts = np.where(slots < counts, table.link_to[links], points[:, None])
    offset_xy, link_xy = xy[:, 0] - path.xy[at, 0], table.xy[nexts, 0] - path.xy[at, :1]
    lengths = np.hypot(link_xy[..., 0], link_xy[..., 1]).clip(min=1e-6)
    along = (link_xy * offset_xy[:, None]).sum(-1) / lengths
    best = np.arange(len(at)), along.argmax(1)
    along = along[best].clip(min=0)
    aside = np.sqrt((np.square(offset_xy).sum(1) - np.square(along)).clip(min=0))
    if xy.shape[1] > 1:
        # To lean on a box is not to push it.
        pushed = np.linalg.norm(xy[:, 1:, None] - path.xy[at, None, 1:], axis=-1).min(2).max(1)
        along = np.where(table.carried[nexts[best]] > 0, np.minimum(along, pushed), along)
    here, there = np.minimum(costs[points], most), np.minimum(costs[nexts[best]], most)
    return here + (there - here) * along.clip(max=limit.TIE) / lengths[best], aside


def _as_the_crow_flies(analysis: VideoAnalysis, xy: NDArray[np.float32]) -> float:
    walked = 0.0
    if xy.shape[1] > 1:
        gaps = np.linalg.norm(xy[:, 1:] - xy[:, :1], axis=-1).min(1)
        walked = max(float(gaps[0] - gaps.min()) - TREMOR, 0) / max(float(gaps[0]), 1)
    return (1 - WALK_SHARE) * (1 - analysis.nearest) + WALK_SHARE * walked
