"""From sightings to paths: the best whole path through them, by dynamic programming."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

# A sighting weaker than this is worth less than a gap.
MIN_STRENGTH = 0.22
UNLIKENESS_COST = 0.25
# A step of d reaches (the most that a frame allows) costs STEP_COST·d + DASH_COST·d², and never more than JUMP_COST.
STEP_COST, DASH_COST, JUMP_COST = 0.15, 0.25, 3.0
# Paths that may go on through a frame unseen.
UNSEEN_PATHS = 2


class Linked(NamedTuple):
    """xy: [N, T, 2], straight across gaps and held after the last sighting. seen: bool [N, T]. choice: int64 [N, T]."""

    xy: Tensor
    seen: Tensor
    choice: Tensor


def link(sightings_xy: Tensor, strength: Tensor, unlikeness: Tensor, start_xy: Tensor, reach: Tensor) -> Linked:
    """One path for each row of sightings [N, T, K, 2], from `start_xy` [N, 2]. `reach` [N] is in the same units."""
    rows, length, count, _ = sightings_xy.shape
    worth = strength.clamp(max=1) * (1 - UNLIKENESS_COST * unlikeness.clamp(max=2)) - MIN_STRENGTH
    worth = worth.where(worth > 0, -torch.inf)
    points = torch.view_as_complex((sightings_xy / reach[:, None, None, None]).contiguous())
    place = torch.view_as_complex(start_xy / reach[:, None])[:, None].expand(-1, count + UNSEEN_PATHS)
    total = worth.new_zeros(rows, count + UNSEEN_PATHS)
    sources = []
    for seen_at, gain in zip(points.unbind(1), worth.unbind(1), strict=True):
        step = (seen_at[:, :, None] - place[:, None]).abs()
        best, source = (total[:, None] - (step * (STEP_COST + DASH_COST * step)).clamp(max=JUMP_COST)).max(-1)
        unseen, kept = total.topk(UNSEEN_PATHS)
        total, place = torch.cat([best + gain, unseen], dim=1), torch.cat([seen_at, place.gather(1, kept)], dim=1)
        sources.append(torch.cat([source, kept], dim=1))
    states = [total.argmax(1, keepdim=True)]
    for source in sources[:0:-1]:
        states.append(source.gather(1, states[-1]))
    state = torch.cat(states[::-1], dim=1)
    seen, choice = state < count, state.clamp(max=count - 1)
    xy = sightings_xy.take_along_dim(choice[..., None, None], dim=2)[:, :, 0]
    xy[:, 0] = xy[:, 0].where(seen[:, :1], start_xy)
    before, after = neighbours(seen)
    after = after.where(after < length, before)
    share = (torch.arange(length, device=xy.device) - before) / (after - before).clamp(min=1)
    first, last = (xy.take_along_dim(index[..., None], dim=1) for index in (before, after))
    return Linked(first + share[..., None] * (last - first), seen, choice)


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
