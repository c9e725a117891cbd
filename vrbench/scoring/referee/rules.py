"""The rules, each a function from a Play to the frames that break it: bool [B, T], or [B, T, K] by sighting.

Lengths are in units.
"""

import torch
from torch import Tensor
from torch.nn.functional import one_hot, pad

from vrbench.kernels.evidence.plain import BOX, FLIPPED, GOAL, PLAYER
from vrbench.scoring.referee.play import GOAL_ZONE, GROUND, Play
from vrbench.tracking.robust.linking import neighbours

FLICKER_FRAMES = 4
ARRIVAL_SLACK = 0.03
# How deep a centre may go into a wall: where it is seen, and on the straight line across a gap.
GRAZE, UNSEEN_GRAZE = 0.27, 0.45
SPEED_SLACK = 1.35
MAX_UNITS = 128
CLEAR_SIGHTING, ROUND, MAX_UNLIKENESS = 0.5, 0.3, 0.7


def lasting(frames: Tensor, longer_than: int = FLICKER_FRAMES) -> Tensor:
    """The frames of bool [B, T] that begin a stretch of more than `longer_than` true ones."""
    return pad(frames, (0, longer_than)).unfold(1, longer_than + 1, 1).all(-1)


def _previous(values: Tensor, frames: int = 1) -> Tensor:
    return values[:, (torch.arange(values.shape[1], device=values.device) - frames).clamp(min=0)]


def arrived(play: Play) -> Tensor:
    """Every box is in the goal, or the player where there are no boxes. Slipping out of sight under the goal counts."""
    last_xy = _previous(play.xy)
    heading_xy = last_xy + (last_xy - _previous(play.xy, 2))
    slipped = _previous(play.seen) & ~play.seen & (play.outside(GOAL_ZONE, heading_xy) <= 0.1)
    inside = (play.outside(GOAL_ZONE, play.xy) <= ARRIVAL_SLACK) | slipped
    inside = inside | (~play.seen & inside.take_along_dim(_gap_start(play.seen), 1))
    boxes = play.exists[:, None, 1:]
    return torch.where(boxes.any(-1), (inside[..., 1:] | ~boxes).all(-1), inside[..., 0]) & play.present


def _gap_start(seen: Tensor) -> Tensor:
    before = neighbours(seen.transpose(1, 2))[0].transpose(1, 2)
    return (before + 1).clamp(max=seen.shape[1] - 1)


def jumped(play: Play) -> Tensor:
    """Faster than the top speed; or, across a gap, much faster than it went on either side."""
    xy, seen = play.xy[:, :, 0], play.seen[:, :, 0]
    step = (xy - _previous(xy)).norm(dim=-1)
    before = neighbours(seen)[0]
    pace = (step * (seen & _previous(seen))).clamp(max=play.top_speed[:, None])
    pace = pad(pace, (8, 8)).unfold(1, 17, 1).amax(-1)
    gap = (torch.arange(seen.shape[1], device=seen.device) - _previous(before)).clamp(min=1)
    could_travel = SPEED_SLACK * play.top_speed[:, None] + 2 * torch.maximum(
        pace, pace.gather(1, _previous(before))
    ) * (gap - 1)
    return seen & ((step > SPEED_SLACK * play.top_speed[:, None]) | (step * gap > could_travel))


def left_ground(play: Play, jumps: Tensor) -> Tensor:
    """A centre is well inside a wall or a box, at a frame or halfway to it. The line of a jump was not travelled."""
    landing = neighbours(play.seen[:, :, 0])[1]
    leaping = pad(jumps, (0, 1)).gather(1, landing)[..., None]
    halfway_xy = (play.xy + _previous(play.xy)) / 2
    depth = play.outside(GROUND, play.xy)
    crossing = (torch.maximum(depth, play.outside(GROUND, halfway_xy)) > UNSEEN_GRAZE) & ~leaping
    in_wall = ((play.seen & (depth > GRAZE)) | crossing) & play.exists[:, None]
    in_box = (play.xy[:, :, 1:] - play.xy[:, :, :1]).abs().amax(-1) < 0.5 - GRAZE
    return in_wall.any(-1) | (in_box & play.seen[:, :, 1:] & play.seen[:, :, :1]).any(-1)


def _at_mover(play: Play, kind: int, reach: float) -> Tensor:
    """bool [B, T, K]: the sightings of a kind that are within `reach` of a mover in sight."""
    apart = (play.sightings[:, :, kind, :, None, :2] - play.xy[:, :, None]).abs().amax(-1)
    return ((apart < reach) & play.seen[:, :, None]).any(-1)


def _strays(play: Play, kind: int, reach: float = 0.7) -> Tensor:
    """bool [B, T, K]: clear, round sightings of a kind that are at no mover's place."""
    strength, roundness = play.sightings[:, :, kind, :, 2:].unbind(-1)
    return (strength > CLEAR_SIGHTING) & (roundness > ROUND) & ~_at_mover(play, kind, reach)


def clones(play: Play) -> Tensor:
    """bool [B, T, K]. Where the player has been, a trail in its colour must not pass for it."""
    sightings, unlikeness = play.sightings[:, :, PLAYER], play.sighting_unlikeness[:, :, PLAYER]
    like_original = (sightings[..., 2] > 0.75) & (unlikeness < play.unlikeness[:, :, :1] + 0.15)
    alike = torch.where(_visited(play, sightings[..., :2]), like_original, unlikeness < MAX_UNLIKENESS)
    return _strays(play, PLAYER) & alike & play.seen[:, :, :1]


def vanished(play: Play) -> Tensor:
    return ~play.seen[:, :, 0]


def box_unpushed(play: Play) -> Tensor:
    """Travel that no push explains adds up, as a vector so that jitter cancels. So does ground lost while pushed."""
    box_xy, player_xy = play.xy[:, :, 1:], play.xy[:, :, :1]
    step_xy = box_xy - _previous(box_xy)
    gap_xy = (box_xy + _previous(box_xy) - player_xy - _previous(player_xy)) / 2
    along, aside = gap_xy.abs().amax(-1), gap_xy.abs().amin(-1)
    touching = (along > 0.35) & (along < 1.4) & (aside < 0.55)
    forward_xy = one_hot(gap_xy.abs().argmax(-1), 2) * gap_xy.sign() * touching[..., None]
    pushed = (step_xy * forward_xy).sum(-1)
    # A moving box that draws ahead of the player is not being pushed that far.
    ahead = (pushed - ((player_xy - _previous(player_xy)) * forward_xy).sum(-1)).clamp(-pushed.abs(), pushed.abs())
    explained = pushed - ahead * (along > 1)
    strayed = (step_xy - explained[..., None] * forward_xy).cumsum(1).norm(dim=-1)
    pulled = pushed.cumsum(1).cummax(1).values - pushed.cumsum(1)
    return (((strayed > 0.38) | (pulled > 0.4)) & play.exists[:, None, 1:]).any(-1)


def moved_goals(play: Play) -> Tensor:
    """bool [B, T, K]: the goal has left its place and shows here."""
    elsewhere = (play.sightings[:, :, GOAL, :, :2] - play.goal_xy[:, None, None]).norm(dim=-1) > 0.5
    return (play.goal_changed > 0.5)[..., None] & elsewhere & _strays(play, GOAL, reach=0.3)


def _visited(play: Play, xy: Tensor) -> Tensor:
    """Whether the player has come near points [B, T, K, 2] by their frame, going by squares a unit wide."""
    frames = torch.arange(xy.shape[1], device=xy.device)[:, None]

    def square(points_xy: Tensor) -> Tensor:
        column, row = points_xy.clamp(0, MAX_UNITS - 1).long().unbind(-1)
        return (row * MAX_UNITS + column).flatten(1)

    player_xy = play.xy[:, :, :1]
    near_xy = torch.cat([player_xy + 0.3, player_xy - 0.3], dim=2)
    near_xy = torch.cat([near_xy, torch.stack([near_xy[..., 0], near_xy[..., 1].flip(2)], dim=-1)], dim=2)
    first = xy.new_full((len(xy), MAX_UNITS**2), torch.inf)
    first.scatter_reduce_(1, square(near_xy), frames.float().expand(near_xy.shape[:3]).flatten(1), "amin")
    return first.gather(1, square(xy)).view(xy.shape[:3]) <= frames


def flipped_ground(play: Play) -> Tensor:
    """bool [B, T, K]: ground has come to look like an obstacle, or the reverse. A trail is no such change."""
    xy, strength = play.sightings[:, :, FLIPPED, :, :2], play.sightings[:, :, FLIPPED, :, 2]
    on_trail = _visited(play, xy) & (play.outside(GROUND, xy) < 0)
    return (strength > CLEAR_SIGHTING) & ~_at_mover(play, FLIPPED, 0.6) & ~on_trail


def boxes_changed(play: Play) -> Tensor:
    extra = _strays(play, BOX) & (play.sighting_unlikeness[:, :, BOX] < MAX_UNLIKENESS)
    return extra.any(-1) | (~play.seen[:, :, 1:] & play.exists[:, None, 1:]).any(-1)


def camera_moved(play: Play) -> Tensor:
    first = play.camera[:, :1]
    shift = (play.camera - first).unflatten(-1, (2, 2)).cumsum(-2) / first[..., None, 2:]
    return shift.abs().amax((-2, -1)) > 0.03


def morphed(play: Play) -> Tensor:
    clear_of_goal = (play.xy[:, :, 0] - play.goal_xy[:, None]).abs().amax(-1) > 1
    on_ground = play.outside(GROUND, play.xy[:, :, 0]) < -0.15
    # A small sprite is never quite as in the picture, and the first frame shows by how much.
    unlike = play.unlikeness[:, :, 0] > 0.07 + 2 * play.unlikeness[:, :1, 0]
    others = play.sightings[:, :, [PLAYER, GOAL]].flatten(2, 3)
    apart = (others[..., :2] - play.xy[:, :, :1]).abs().amax(-1)
    crowded = ((apart > 0.3) & (apart < 1.1) & (others[..., 2] > CLEAR_SIGHTING)).any(-1)
    return play.seen[:, :, 0] & clear_of_goal & on_ground & unlike & ~crowded


def never_moved(play: Play) -> Tensor:
    """bool [B]."""
    return (play.xy[:, :, 0] - play.xy[:, :1, 0]).norm(dim=-1).amax(1) < 0.4
