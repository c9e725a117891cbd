"""Faults in what is seen, whatever the moves: clones, a lost player, a goal or a scene that changes.

Each rule gives the frames that break it, bool [B, T], or [B, T, K] by sighting. Lengths are in units.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from vrbench.kernels.camera.plain import edge_shift
from vrbench.kernels.evidence.plain import BOX, FLIPPED, GOAL, PLAYER
from vrbench.referee import thresholds as limit
from vrbench.referee.observations import Observations
from vrbench.referee.prepared_level import GOAL_ZONE, GROUND
from vrbench.referee.visibility import first_frame, under_overlay
from vrbench.referee.words import REPORTED_ONLY
from vrbench.tracking.robust.paths import CLEAR_SIGHTING, TARGET_REACH, TRACE


class AppearanceFaults(NamedTuple):
    """onsets: int64 [W, B], each kind's first frame in each window, or T. clones, flipped: the sightings at fault.

    places_xy: [B, 2], where each fault that is not at the player begins, in the first window.
    frames: bool [B, T], those that show each kind, however briefly.
    """

    onsets: dict[str, Tensor]
    places_xy: dict[str, Tensor]
    clones: Tensor
    flipped: Tensor
    frames: dict[str, Tensor]


def appearance_faults(observed: Observations, windows: Tensor, arrived: Tensor) -> AppearanceFaults:
    """Within each of the `windows`, bool [W, B, T]. A player that has `arrived` [B, T] may hide under the goal."""
    twins, goals, flipped = clones(observed), moved_goals(observed), flipped_ground(observed)
    lost = ~observed.seen & ~observed.overlaid & observed.exists[:, None]
    rules = {
        "player_duplicated": twins.any(-1),
        "player_vanished": lost[..., 0] & ~observed.excused & ~(arrived & ~observed.exists[:, 1:].any(1, keepdim=True)),
        "wrong_object_moved": goals.any(-1),
        "scene_changed": flipped.any(-1) | extra_boxes(observed) | (lost[..., 1:].any(-1) & ~arrived),
        "camera_moved": camera_moved(observed),
    }
    onsets = dict(
        zip(rules, lasting_from(torch.stack([*rules.values()])[:, None] & windows, observed.shown), strict=True)
    )
    # A player that splits or fades is unlike itself, and so is one on redrawn ground or in a moving picture.
    never, undisturbed = windows.shape[-1], torch.stack([*onsets.values()]).amin(0) == windows.shape[-1]
    rules["player_morphed"] = morphed(observed)
    new_look = lasting_from(rules["player_morphed"] & windows, observed.shown, limit.MORPH_FRAMES)
    onsets["player_morphed"] = new_look.where(undisturbed, never)
    for kind in REPORTED_ONLY:
        # What only goes on is not reported again.
        onsets[kind][1:].masked_fill_(onsets[kind][:1] < never, never)
    sighted = {
        "player_duplicated": (PLAYER, twins),
        "wrong_object_moved": (GOAL, goals),
        "scene_changed": (FLIPPED, flipped),
    }
    places_xy = {kind: _place(observed, *pair, onsets[kind][0]) for kind, pair in sighted.items()}
    return AppearanceFaults(onsets, places_xy, twins, flipped, rules)


def lasting_from(frames: Tensor, shown: Tensor, flicker: int = limit.FLICKER_FRAMES) -> Tensor:
    """bool [..., B, T] to int64 [..., B]: where the first stretch of more than a flicker begins, or T.

    A frame that shows nothing neither counts nor ends a stretch, or flashing would hide any fault.
    """
    count = (frames & shown).cumsum(-1)
    before = (count * (shown & ~frames)).cummax(-1).values
    lasted = first_frame(count - before > flicker)
    begun = first_frame(count > before.gather(-1, lasted.clamp(max=frames.shape[-1] - 1)[..., None]))
    return begun.where(lasted < frames.shape[-1], lasted)


def _place(observed: Observations, kind: int, at_fault: Tensor, onset: Tensor) -> Tensor:
    """[B, 2]: at frames `onset` [B], the first sighting of a kind that is at fault [B, T, K], or else the player."""
    at = torch.arange(len(onset), device=onset.device), onset.clamp(max=at_fault.shape[1] - 1)
    xy = observed.sightings[at][:, kind, :, :2].take_along_dim(at_fault[at].byte().argmax(-1)[:, None, None], dim=1)[
        :, 0
    ]
    return xy.where(at_fault[at].any(-1, keepdim=True), observed.xy[at][:, 0])


def _at_mover(observed: Observations, kind: int, reach: float) -> Tensor:
    """bool [B, T, K]: the sightings of a kind that are within `reach` of a mover in sight."""
    apart = (observed.sightings[:, :, kind, :, None, :2] - observed.xy[:, :, None]).abs().amax(-1)
    return ((apart < reach) & observed.seen[:, :, None]).any(-1)


def _strays(observed: Observations, kind: int, reach: float = limit.OWN_REACH) -> Tensor:
    """bool [B, T, K]: clear, round sightings of a kind that are neither a mover nor a target that one has bared."""
    to_start = (observed.sightings[:, :, kind, :, None, :2] - observed.start_xy[:, None, None]).norm(dim=-1)
    bared = ((to_start < TARGET_REACH) & observed.on_target[:, None, None]).any(-1)
    strength, roundness = observed.sightings[:, :, kind, :, 2:].unbind(-1)
    return (strength > CLEAR_SIGHTING) & (roundness > limit.ROUND) & ~_at_mover(observed, kind, reach) & ~bared


def clones(observed: Observations) -> Tensor:
    """bool [B, T, K]. A trail where the player has been, or lettering, must not pass for it."""
    sightings, unlikeness = observed.sightings[:, :, PLAYER], observed.sighting_unlikeness[:, :, PLAYER]
    as_alike = unlikeness < observed.unlikeness[:, :, :1] + limit.TRAIL_CLONE_UNLIKENESS
    like_original = (sightings[..., 2] > limit.TRAIL_CLONE_STRENGTH) & as_alike
    xy = sightings[..., :2]
    painted = _visited(observed, xy) | under_overlay(observed.overlays, xy / observed.extent_xy[:, None, None])
    alike = torch.where(painted, like_original, unlikeness < limit.MAX_UNLIKENESS)
    return _strays(observed, PLAYER) & alike & observed.seen[:, :, :1]


def moved_goals(observed: Observations) -> Tensor:
    """bool [B, T, K]: the goal has left its place and shows here."""
    xy = observed.sightings[:, :, GOAL, :, :2]
    # With several boxes there are several targets, and a box that leaves one uncovers it.
    other_target = observed.exists[:, 2:].any(1)[:, None, None] & (observed.outside(GOAL_ZONE, xy) < 0)
    away = (xy - observed.goal_xy[:, None, None]).norm(dim=-1)
    elsewhere = (away > limit.HALF_CELL) & ~other_target & _strays(observed, GOAL, limit.GOAL_REACH)
    # The picture doesn't show how the goal looks if a mover starts on it.
    unknown = (((observed.start_xy - observed.goal_xy[:, None]).norm(dim=-1) < limit.HALF_CELL) & observed.exists).any(
        1
    )
    gone = (
        (observed.goal_changed > limit.GOAL_GONE) & ~unknown[:, None] & ~_mover_at_goal(observed, limit.GOAL_HIDE_REACH)
    )
    # What shows far off while the goal is still whole is some other thing in its colours.
    far, whole = away > limit.GOAL_DEPARTURE, observed.goal_changed < limit.GOAL_GONE / 2
    decoys = ((elsewhere & far).any(-1) & whole).cumsum(1) > limit.FLICKER_FRAMES
    return elsewhere & (gone & (observed.misfit < limit.REDRAWN_MISFIT))[..., None] & ~(far & decoys[..., None])


def goal_stirred(observed: Observations) -> Tensor:
    """Part of the goal has changed, and no mover is there to cover it."""
    return (observed.goal_changed > limit.GOAL_GONE / 2) & ~_mover_at_goal(observed, limit.GOAL_COVER_REACH)


def _mover_at_goal(observed: Observations, reach: float) -> Tensor:
    near = (observed.xy - observed.goal_xy[:, None, None]).abs().amax(-1) < reach
    return (near & observed.exists[:, None]).any(-1)


def _visited(observed: Observations, xy: Tensor) -> Tensor:
    """Whether the player has come near points [B, T, K, 2] by their frame, going by squares a unit wide."""
    frames = torch.arange(xy.shape[1], device=xy.device)[:, None]

    def square(points_xy: Tensor) -> Tensor:
        column, row = points_xy.clamp(0, limit.MAX_UNITS - 1).long().unbind(-1)
        return (row * limit.MAX_UNITS + column).flatten(1)

    player_xy = observed.xy[:, :, :1]
    near_xy = torch.cat([player_xy + limit.TRAIL_REACH, player_xy - limit.TRAIL_REACH], dim=2)
    near_xy = torch.cat([near_xy, torch.stack([near_xy[..., 0], near_xy[..., 1].flip(2)], dim=-1)], dim=2)
    first = xy.new_full((len(xy), limit.MAX_UNITS**2), torch.inf)
    first.scatter_reduce_(1, square(near_xy), frames.float().expand(near_xy.shape[:3]).flatten(1), "amin")
    return first.gather(1, square(xy)).view(xy.shape[:3]) <= frames


def flipped_ground(observed: Observations) -> Tensor:
    """bool [B, T, K]: ground has come to look like an obstacle, or the reverse. A trail is no such change."""
    xy, strength = observed.sightings[:, :, FLIPPED, :, :2], observed.sightings[:, :, FLIPPED, :, 2]
    on_trail = _visited(observed, xy) & (observed.outside(GROUND, xy) < 0)
    # A goal that moves is a fault of its own, where it was and where it shows.
    goals = observed.sightings[:, :, GOAL, None]
    at_goal = ((xy[:, :, :, None] - goals[..., :2]).norm(dim=-1) < TRACE) & (goals[..., 2] > CLEAR_SIGHTING)
    goal_left = (observed.goal_changed > limit.GOAL_GONE)[..., None]
    by_goal = (at_goal.any(-1) & goal_left) | ((xy - observed.goal_xy[:, None, None]).norm(dim=-1) < TRACE)
    # Neither passes for a thin wall.
    excused = (by_goal | on_trail) & ~observed.thin_walls[:, None, None]
    return ~excused & (strength > CLEAR_SIGHTING) & ~_at_mover(observed, FLIPPED, limit.FLIP_REACH)


def extra_boxes(observed: Observations) -> Tensor:
    return (_strays(observed, BOX) & (observed.sighting_unlikeness[:, :, BOX] < limit.MAX_UNLIKENESS)).any(-1)


def camera_moved(observed: Observations) -> Tensor:
    """A redrawn scene drags the fit along, and then matches poorly wherever that ends up."""
    return (edge_shift(observed.camera[:, :1], observed.camera) > limit.CAMERA_SHIFT) & (
        observed.misfit < limit.REDRAWN_MISFIT
    )


def morphed(observed: Observations) -> Tensor:
    clear_of_goal = (observed.xy[:, :, 0] - observed.goal_xy[:, None]).abs().amax(-1) > 1
    on_ground = observed.outside(GROUND, observed.xy[:, :, 0]) < -limit.MORPH_MARGIN
    # A small sprite is never quite as in the picture, and the first frame shows by how much.
    floor = limit.MORPH_FLOOR + limit.BLEND_FACTOR * (limit.PLAIN_CLARITY - observed.clarity[:, None]).clamp(min=0)
    unlike = (
        observed.unlikeness[:, :, 0]
        > floor + limit.MORPH_FACTOR * observed.at_first(observed.unlikeness[:, :, 0])[:, None]
    )
    others = observed.sightings[:, :, [PLAYER, GOAL]].flatten(2, 3)
    apart = (others[..., :2] - observed.xy[:, :, :1]).abs().amax(-1)
    crowded = ((apart > limit.CROWD_NEAREST) & (apart < limit.CROWD_FARTHEST) & (others[..., 2] > CLEAR_SIGHTING)).any(
        -1
    )
    return (
        observed.seen[:, :, 0]
        & clear_of_goal
        & on_ground
        & unlike
        & ~crowded
        & ~observed.overlaid[:, :, 0]
        & ~observed.on_target[:, :1]
    )
