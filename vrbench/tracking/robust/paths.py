"""From the watcher's sightings to each mover's path: the places where it may be, then the best path through them.

Lengths are in units, the width of the player's box.
"""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from vrbench.kernels.best_path import best_path
from vrbench.kernels.best_path.plain import SURE_WORTH
from vrbench.kernels.evidence.plain import BOX, OTHER, PLAYER
from vrbench.kernels.likeness.plain import LEAST_STRENGTH
from vrbench.tracking.robust.boxes import share_out

# Bends smaller than this are tracking error, not travel.
JITTER = 0.07
# A sprite in full view is at least this strong. The allowance for the goal fades in over this much overlap.
WHOLE_STRENGTH, OVERLAP_RAMP = 0.9, 0.15

# A player's sighting this near a box or the goal is worth this share more: enough to break a tie with a clone.
PURPOSE, AT_BOX, AT_GOAL = 0.1, 1.2, 1
# Weaker sightings are noise.
CLEAR_SIGHTING = 0.5
# What a blob of unknown colours needs to be a hint of the player.
HINT_STRENGTH, HINT_ROUNDNESS = 0.45, 0.4
# A goal that has gone, as in a blank frame, leaves such a blob within this distance of its centre.
GOAL_HOLE = 0.4
# What is sighted this near a box, the goal or the start may be a trace of that.
TRACE = 0.6
# Sightings in two maps that are this near are of one thing.
SAME_BLOB = 0.35
# The picture shows a mover and the target that it starts on as one thing, so the bare target may pass for the mover.
# The player's sightings this near such a start keep this share of their worth.
TARGET_REACH, TARGET_CREDIT = 0.25, 0.5

# Between these strengths a sighting goes from a mere hint to as good as any.
HINT, WEAK, FULL = LEAST_STRENGTH, 0.25, 0.75
HINT_WORTH = SURE_WORTH / 2
# Up to this unlikeness a sighting is as like its sprite as any.
ALIKE = 0.15
# A sighting worth this much is whole, and looks like the mover.
PLAIN_WORTH = 0.7


class Movers(NamedTuple):
    """What is known beforehand of up to M movers in each of B videos, the player first.

    start_xy: [B, M, 2]. exists, on_target: bool [B, M]. goal_xy: [B, 2]. top_speed, sprite_width: [B].
    """

    start_xy: Tensor
    exists: Tensor
    on_target: Tensor
    goal_xy: Tensor
    top_speed: Tensor
    sprite_width: Tensor


class Paths(NamedTuple):
    """xy, steady_xy: [B, T, M, 2], as tracked and without jitter. seen: bool [B, T, M].

    strength, unlikeness: [B, T, M], of the sighting that was followed.
    """

    xy: Tensor
    steady_xy: Tensor
    seen: Tensor
    strength: Tensor
    unlikeness: Tensor


def follow_movers(sightings: Tensor, unlikeness: Tensor, present: Tensor, movers: Movers) -> Paths:
    """sightings: [B, T, 5, K, 4], in units. unlikeness: [B, T, 2, K]. present: bool [B, T]."""
    rows, count = movers.exists.shape
    candidates = find_candidates(sightings, unlikeness, movers.start_xy, movers.goal_xy, movers.on_target)
    candidates = candidates.transpose(1, 2).flatten(0, 1)
    strength, unlike, worth = candidates[..., 2:].unbind(-1)
    worth = worth * movers.exists.flatten()[:, None, None]
    path = link(candidates[..., :2], worth, movers.start_xy.flatten(0, 1), movers.top_speed.repeat_interleave(count))
    if count > 2:
        path = _with_boxes_together(path, candidates, movers)

    def by_frame(values: Tensor) -> Tensor:
        return values.unflatten(0, (rows, count)).transpose(1, 2)

    strength, unlike = (
        by_frame(part.gather(2, path.choice[..., None])[..., 0] * path.seen) for part in (strength, unlike)
    )
    seen = by_frame(path.seen)
    xy = _allow_for_goal(by_frame(path.xy), strength, seen, movers.goal_xy, movers.sprite_width)
    jitter = torch.full((rows * count,), JITTER, device=xy.device)
    steady_xy = by_frame(steady(xy.transpose(1, 2).flatten(0, 1), present.repeat_interleave(count, 0), jitter))
    return Paths(xy, steady_xy, seen, strength, unlike)


def _with_boxes_together(path: Linked, candidates: Tensor, movers: Movers) -> Linked:
    """Linked one by one, several boxes could all follow the same sighting. candidates: [B × M, T, K, 5]."""
    of_boxes = candidates.unflatten(0, movers.exists.shape)[:, 1]
    xy, (strength, unlikeness, worth) = of_boxes[..., :2], of_boxes[..., 2:].unbind(-1)
    # On a target of its own colour a box shows faintly, yet just as it should.
    clear = ((strength > CLEAR_SIGHTING) | (unlikeness < ALIKE)) & (worth >= SURE_WORTH)
    # A player may have some of a box's colours, so what is sighted on it is taken last.
    on_player = (xy - path.xy[:: movers.exists.shape[1], :, None]).norm(dim=-1) < TRACE
    sightings = torch.cat([xy, (unlikeness + on_player)[..., None]], dim=-1)
    taken = share_out(sightings, clear, movers.start_xy[:, 1:], movers.exists[:, 1:])
    one_of_several = pad(movers.exists[:, 1:] & movers.exists[:, 2:3], (1, 0)).flatten()[:, None]
    taken = pad(taken, (0, 0, 1, 0)).flatten(0, 1).where(one_of_several, path.choice.where(path.seen, -1))
    return path_through(candidates[..., :2], taken, movers.start_xy.flatten(0, 1))


def _allow_for_goal(xy: Tensor, strength: Tensor, seen: Tensor, goal_xy: Tensor, width: Tensor) -> Tensor:
    """A sprite partly under the goal shows only its far side, so its centre is nearer the goal than what shows."""
    towards_xy = goal_xy[:, None, None] - xy
    distance = towards_xy.norm(dim=-1).clamp(min=1e-6)
    touching = ((0.5 + width[:, None, None] / 2 - distance) / OVERLAP_RAMP).clamp(0, 1)
    hidden = (WHOLE_STRENGTH - strength).clamp(min=0) * seen * touching
    return xy + towards_xy * (hidden * width[:, None, None] / 2 / distance).clamp(max=1)[..., None]


def find_candidates(
    sightings: Tensor, unlikeness: Tensor, start_xy: Tensor, goal_xy: Tensor, on_target: Tensor
) -> Tensor:
    """[B, T, movers, 2K, 5]: x, y, strength, unlikeness and worth of each place where a mover may be."""
    movers = start_xy.shape[1]
    own, unlike = (part[:, :, [PLAYER, *[BOX] * (movers - 1)]] for part in (sightings, unlikeness))
    worth = appraise(own[..., 2], unlike)
    boxes = sightings[:, :, BOX, None]
    to_box = (own[:, :, 0, :, None, :2] - boxes[..., :2]).norm(dim=-1)
    worth[:, :, 0] *= _credit(sightings, unlikeness, PLAYER, BOX, TRACE)
    worth[:, :, 1:] *= _credit(sightings, unlikeness, BOX, PLAYER, SAME_BLOB)[:, :, None]
    # Of two players that part ways, the one that goes on to the goal or to a box is taken for the original.
    at_box = (to_box < AT_BOX) & (boxes[..., 2] > CLEAR_SIGHTING)
    at_goal = (own[:, :, 0, :, :2] - goal_xy[:, None, None]).norm(dim=-1) < AT_GOAL
    has_box = (sightings[:, :, BOX, :1, 2] > CLEAR_SIGHTING).any(1, keepdim=True)
    worth[:, :, 0] *= 1 + PURPOSE * torch.where(has_box, at_box.any(-1), at_goal)
    # A player in colours that it never had is still something round, of its size, that differs from the scene.
    other = sightings[:, :, OTHER, None].expand_as(own)
    is_player = (torch.arange(movers, device=own.device) == 0)[:, None]
    may_be_player = is_player & ((other[..., :2] - goal_xy[:, None, None, None]).norm(dim=-1) > GOAL_HOLE)
    hint = HINT_WORTH / 2 * (may_be_player & (other[..., 2] > HINT_STRENGTH) & (other[..., 3] > HINT_ROUNDNESS))
    own = torch.cat([own[..., :3], unlike[..., None], worth[..., None]], dim=-1)
    other = torch.cat([other[..., :3], torch.ones_like(hint)[..., None], hint[..., None]], dim=-1)
    found = torch.cat([own, other], dim=3)
    # A box, and the scene painted in at the start, both leave traces that would keep a vanished player in sight.
    player = found[:, :, 0]
    on_box = ((player[..., None, :2] - boxes[..., :2]).norm(dim=-1) < TRACE) & (boxes[..., 2] > CLEAR_SIGHTING)
    to_start = (player[..., :2] - start_xy[:, :1, None]).norm(dim=-1)
    player[..., 4] *= (player[..., 4] >= SURE_WORTH) | ~(on_box.any(-1) | (to_start < TRACE))
    player[..., 4] *= torch.where((to_start < TARGET_REACH) & on_target[:, :1, None], TARGET_CREDIT, 1)
    return found


def _credit(sightings: Tensor, unlikeness: Tensor, kind: int, rival: int, reach: float) -> Tensor:
    """[B, T, K]: 1, falling to 0 for a sighting that is twice as unlike its kind as a rival at its place is.

    The player and a box that share colours, as in grey, each show in the other's map. Their patterns tell them apart.
    """
    own, rivals = sightings[:, :, kind, :, None], sightings[:, :, rival, None]
    contested = ((own[..., :2] - rivals[..., :2]).norm(dim=-1) < reach) & (rivals[..., 2] > WEAK)
    best_rival = unlikeness[:, :, rival, None].where(contested, torch.inf).amin(-1)
    return (2 - unlikeness[:, :, kind] / best_rival.clamp(min=1e-6)).clamp(0, 1)


class Linked(NamedTuple):
    """xy: [N, T, 2], straight across gaps and held after the last sighting. seen: bool [N, T]. choice: int64 [N, T]."""

    xy: Tensor
    seen: Tensor
    choice: Tensor


def appraise(strength: Tensor, unlikeness: Tensor) -> Tensor:
    """What following a sighting for a frame is worth: up to 0.8, HINT_WORTH for a hint, and 0 for nothing."""
    share = ((strength - WEAK) / (FULL - WEAK)).clamp(0, 1) * (1 - 0.5 * (unlikeness - ALIKE).clamp(0, 1))
    return (HINT_WORTH + 0.7 * share) * (strength > HINT)


def link(sightings_xy: Tensor, worth: Tensor, start_xy: Tensor, reach: Tensor) -> Linked:
    """One path for each row of sightings [N, T, K, 2], from `start_xy` [N, 2]. `reach` [N] is the top speed."""
    taken = best_path(sightings_xy / reach[:, None, None, None], worth, start_xy / reach[:, None])
    return path_through(sightings_xy, _with_leaps(taken, worth), start_xy)


def path_through(sightings_xy: Tensor, taken: Tensor, start_xy: Tensor) -> Linked:
    """`taken` [N, T] is each frame's sighting, or -1."""
    seen, choice, length = taken >= 0, taken.clamp(min=0), taken.shape[1]
    xy = sightings_xy.take_along_dim(choice[..., None, None], dim=2)[:, :, 0]
    xy[:, 0] = xy[:, 0].where(seen[:, :1], start_xy)
    before, after = neighbours(seen)
    after = after.where(after < length, before)
    share = (torch.arange(length, device=xy.device) - before) / (after - before).clamp(min=1)
    first, last = (xy.take_along_dim(index[..., None], dim=1) for index in (before, after))
    return Linked(first + share[..., None] * (last - first), seen, choice)


def _with_leaps(taken: Tensor, worth: Tensor) -> Tensor:
    """The best path would rather lose a mover for a frame than follow it too fast, and a gap would excuse the leap.

    A plain sighting in such a frame is the mover, unless there is a second there or at the gap's ends: it may be that.
    """
    seen, alone = taken >= 0, (worth >= SURE_WORTH).sum(-1) <= 1
    before, after = neighbours(seen)
    alone = alone & alone.gather(1, before) & alone.gather(1, after.clamp(max=seen.shape[1] - 1))
    best, choice = worth.max(-1)
    return choice.where(~seen & alone & (best >= PLAIN_WORTH), taken)


def neighbours(seen: Tensor) -> tuple[Tensor, Tensor]:
    """For each frame of bool [..., T], the last one seen (or 0) and the next one seen (or T), itself included."""
    length = seen.shape[-1]
    frames = torch.arange(length, device=seen.device)
    return (frames * seen).cummax(-1).values, frames.where(seen, length).flip(-1).cummin(-1).values.flip(-1)


def steady(xy: Tensor, present: Tensor, jitter: Tensor, frames: int = 6) -> Tensor:
    """Remove jitter from paths [N, T, 2]: even out bends of about `jitter` [N] or less, over `frames` either way.

    Larger turns keep their corners. `present` [N, T] is false on padding.
    """
    exists = pad(present, (frames, frames)).unfold(1, 2 * frames + 1, 1)
    exists = exists & exists.flip(-1)
    for _ in range(2):
        gaps_xy = pad(xy, (0, 0, frames, frames)).unfold(1, 2 * frames + 1, 1) - xy[..., None]
        # Points count in pairs, one on each side, so that steady motion and the ends of a path stay where they are.
        bend_xy = (gaps_xy + gaps_xy.flip(-1)) / 2
        bends = bend_xy.square().sum(2) / jitter[:, None, None].square()
        weight = ((-bends / 2).clamp(min=-30).exp() * exists)[:, :, None]
        xy = xy + (weight * bend_xy).sum(-1) / weight.sum(-1).clamp(min=1e-6)
    return xy
