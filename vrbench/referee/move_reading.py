"""Reading videos as the game's own moves. Whether the movers kept the rules is decided here, and nowhere else."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import pad

from vrbench.kernels.best_walk.cpu import best_walks
from vrbench.kernels.best_walk.inputs import Sightings, Tolerances, Walk
from vrbench.referee import thresholds as limit
from vrbench.referee.graph import NO_POINT, MoveGraph
from vrbench.referee.observations import Observations, previous
from vrbench.referee.prepared_level import GROUND, PreparedLevel
from vrbench.tracking.robust.paths import neighbours

# Where the straight line between two sightings is tested against the ground.
_LINE_SHARES = 0.17, 0.33, 0.5, 0.67, 0.83
_ANY_CORNER = 1e3

Array = TypeVar("Array", Tensor, np.ndarray)


class PlayerSteps(NamedTuple, Generic[Array]):
    """The player's step to each frame from the last one that showed it, each [B, T]. Lengths are in units.

    `frames` is how many it took, and `allowance` how far along legal moves it may have led, or `pace` if they double
    back. It is `too_fast` if longer than both that allowance and the speed limit. `line_depth` is how deep its straight
    line goes off the ground, which is at `deepest_xy` [B, T, 2]. depth: [B, T, M], of each mover in sight.
    """

    length: Array
    frames: Array
    allowance: Array
    pace: Array
    too_fast: Array
    line_depth: Array
    deepest_xy: Array
    depth: Array


@dataclass(frozen=True)
class MovePath:
    """A walk along legal moves, by its `points` on the `graph`. xy: [N, M, 2] in units.

    `left` is the least cost of winning from each, `ends` are those at which the `moves` end, and `last_state` is the
    last that is a state.
    """

    xy: NDArray[np.float32]
    frames: NDArray[np.int32]
    left: NDArray[np.float64]
    moves: list[str]
    ends: NDArray[np.intp]
    last_state: int
    wins: bool
    graph: MoveGraph
    points: NDArray[np.int32]

    @property
    def lengths(self) -> NDArray[np.float32]:
        """[N - 1]: the player's."""
        return np.hypot(*np.diff(self.xy[:, 0], axis=0).T)


class MoveReading(NamedTuple):
    """`whole` goes on until `broken`, the first frame that no legal move explains. `winning` ends in the first win.

    If the search `gave_up`, a way that it didn't try may explain that frame.
    """

    whole: MovePath
    broken: int | None
    winning: MovePath | None
    gave_up: bool


def measure_steps(observed: Observations) -> PlayerSteps[Tensor]:
    xy, seen, top = observed.xy[:, :, 0], observed.seen[:, :, 0], observed.speed_limit[:, None]
    index = torch.arange(seen.shape[1], device=seen.device)
    before = previous(neighbours(seen)[0])
    last_xy = xy.take_along_dim(before[..., None], dim=1).where((index > 0)[:, None], observed.start_xy[:, :1])
    length, frames = (xy - last_xy).norm(dim=-1), (index - before).clamp(min=1)
    speed = (length * (seen & (frames == 1))).minimum(top)

    # A walk gets only as far as the player is seen to move, or it could fetch a key while the player stands by.
    turning = pad(speed, (limit.TURN_FRAMES,) * 2).unfold(1, 2 * limit.TURN_FRAMES + 1, 1).amax(-1)
    turning = turning.where(~observed.hurried[:, None], top)
    in_sight = torch.maximum(limit.CORNERING * length, turning).minimum(top)
    # Weighted by distance, so that standing still beforehand doesn't slow the pace.
    sums = (
        pad(torch.stack([speed.square(), speed]), (limit.PACE_FRAMES - 1,) * 2).unfold(2, limit.PACE_FRAMES, 1).sum(-1)
    )
    paces = sums[0] / sums[1].clamp(min=1e-6)
    pace = torch.maximum(paces.gather(1, before), paces[:, limit.PACE_FRAMES - 1 :])
    unseen = (limit.GAP_HASTE * pace).minimum(top) * frames
    allowance, pace = torch.where(frames > 1, unseen.maximum(top), in_sight), torch.where(frames > 1, unseen, turning)

    shares = xy.new_tensor(_LINE_SHARES)[:, None]
    line_xy = last_xy[:, :, None].lerp(xy[:, :, None], shares)
    depths = observed.outside(GROUND, torch.cat([line_xy, observed.xy], dim=2))
    line_depth, deepest = depths[..., : len(shares)].max(-1)
    deepest_xy = line_xy.take_along_dim(deepest[..., None, None], dim=2)[:, :, 0]
    depth = depths[..., len(shares) :].where(observed.seen, -torch.inf)
    return PlayerSteps(length, frames, allowance, pace, length > allowance.maximum(top), line_depth, deepest_xy, depth)


def read_moves(
    observed: Observations, steps: PlayerSteps[Tensor], arrived: Tensor, prepared_levels: Sequence[PreparedLevel]
) -> list[MoveReading]:
    """In the frames that have `arrived` [B, T], the last part of a winning move need not be shown."""
    seen = observed.seen[:, :, 0]
    # The way round a box is within reach of a player that walks through it.
    in_box = ((observed.xy - observed.xy[:, :, :1]).abs().amax(-1) < limit.IN_BOX) & observed.seen
    impossible = steps.too_fast | (steps.depth.amax(-1) > limit.GRAZE) | in_box[..., 1:].any(-1)
    # A player that has just slipped out of sight has moved on from where its walk stands.
    last_allowance = steps.allowance.gather(1, neighbours(seen)[0]).minimum(observed.speed_limit[:, None])
    finish = observed.finish[:, None] + last_allowance * ~seen
    # Only with the player in sight can a box be known to have been pushed home.
    arrived = arrived & (seen | ~observed.exists[:, 1:].any(1, keepdim=True))
    in_full_view = (observed.seen | ~observed.exists[:, None]).all(-1)
    by_frame = (
        (steps.allowance + limit.SPACING).where(~impossible, -torch.inf),
        steps.pace + limit.SPACING,
        (steps.line_depth <= limit.GRAZE).float(),
        (observed.speed_limit[:, None] - steps.allowance).clamp(min=0),
        finish.where(arrived, torch.where(in_full_view, limit.LAST_LINK, -1.0)),
        observed.present.float(),
    )
    xy = observed.xy.where(observed.seen[..., None], torch.nan).cpu().numpy()
    allowance, pace, on_ground, spare, finish_within, present = torch.stack(by_frame).cpu().numpy()
    readings = []
    for row, (prepared, length) in enumerate(zip(prepared_levels, present.sum(1).astype(int).tolist(), strict=True)):
        own, movers = (row, slice(length)), 1 + len(prepared.level.boxes)
        places_xy = np.ascontiguousarray(xy[own][:, :movers])
        # Cutting a square corner saves the player's distance from both moves. A sharp one saves more, which has to
        # come out of what is left under the speed limit.
        sharper = spare[own] / (2 * prepared.reach) if prepared.level.grid is None else 0
        sways = on_ground[own] * (1 + sharper)
        readings.append(_read(prepared, Sightings(places_xy, allowance[own], pace[own], sways, finish_within[own])))
    return readings


def _read(prepared: PreparedLevel, seen: Sightings) -> MoveReading:
    pushes = limit.BOX_REACH, limit.PUSH_AHEAD, limit.PUSH_ASKEW
    # Only on a grid is every corner square, so that a longer way round must have doubled back.
    on_axis, cornering = (
        (prepared.reach, _ANY_CORNER) if prepared.level.grid is None else (limit.AXIS_REACH, limit.CORNERING)
    )
    leeway = Tolerances(prepared.reach, on_axis, *pushes, limit.TIE, limit.JITTER, limit.EFFORT, cornering)
    with prepared.moves() as graph:
        whole, broken, winning, gave_up = best_walks(graph.points, graph.explore, seen, leeway)
        path = _move_path(graph, _caught_up(graph, whole, seen.xy[:broken, 0]))
        return MoveReading(
            path, broken if broken < len(seen.xy) else None, winning and _move_path(graph, winning), gave_up
        )


def _caught_up(graph: MoveGraph, walk: Walk, player_xy: NDArray[np.float32]) -> Walk:
    """A walk may lag a point behind the player [T, 2], which would drop a move that ends as the walk does."""
    last, in_sight = walk.points[-1], np.flatnonzero(~np.isnan(player_xy[:, 0]))
    end = graph.ends_at[last]
    if end == NO_POINT or end != graph.points.link_to[graph.points.first_link[last]]:
        return walk
    to_last, to_end = np.hypot(*(graph.points.xy[[last, end], 0] - player_xy[in_sight[-1]]).T)
    return Walk(np.append(walk.points, end), np.append(walk.frames, in_sight[-1])) if to_end < to_last else walk


def _move_path(graph: MoveGraph, walk: Walk) -> MovePath:
    points = walk.points
    ends_at = graph.ends_at[points]
    # A move that is taken back ends where it began, and is no move.
    ends = np.flatnonzero(ends_at[:-1] == points[1:]) + 1
    moves, last_state = graph.actions[points[ends - 1]].tolist(), int(np.flatnonzero(ends_at == NO_POINT)[-1])
    wins = bool(graph.points.won[points].any())
    return MovePath(
        graph.points.xy[points], walk.frames, graph.left[points], moves, ends, last_state, wins, graph, points
    )
