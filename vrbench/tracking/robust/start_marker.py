"""Learning the player from a video whose picture shows a start marker over it or under it. Lengths are in units."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

from vrbench.kernels.evidence.plain import change
from vrbench.levels.level import Level
from vrbench.tracking.robust.colours import to_ycc
from vrbench.tracking.robust.sprites import region

# Along either axis, a player this far from the start and the goal overlaps neither.
CLEAR = 0.9
# The least share of its box that a player covers.
LEAST_COVER = 0.03
# The first frames that show it clearly are the ones learnt from, since a model's player drifts from its look.
LEARNT_FRAMES = 7
# What stays at the start is a second player if it has this share of the player's colours, to within these levels.
MOST_SHARED, SAME_COLOUR = 0.75, 24
RIM = 0.15


class LearntPlayer(NamedTuple):
    """In the player's box. sprite, marker: YCbCr [3, h, w], the player, and the start without it. opacity: [h, w]."""

    sprite: Tensor
    opacity: Tensor
    marker: Tensor


def learn_player(frames: Tensor, level: Level) -> LearntPlayer | None:
    """From frames of the level alone, uint8 [T, 3, height, width], of which the first is its picture.

    None unless something comes out that is unlike what it leaves at the start.
    """
    box, ycc = level.player.bbox, torch.stack([to_ycc(frame) for frame in frames])
    changed = change((ycc - ycc[0]) / 3)
    centres_xy, cover = _densest(changed, level)
    ends_xy = torch.tensor([box.centre_xy, level.goal.bbox.centre_xy])
    apart = (centres_xy[:, None] - ends_xy).abs().amax(-1).amin(-1) / box.width
    corners_xy = (centres_xy - torch.tensor(box[2:]) / 2).round().long()
    corners_xy = corners_xy.clamp(min=0).minimum(torch.tensor([level.width - box.width, level.height - box.height]))
    clear = ((apart > CLEAR) & (cover > LEAST_COVER)).nonzero()[:LEARNT_FRAMES, 0]
    if not len(clear):
        return None
    chosen = clear[cover[clear].argsort()[len(clear) // 2]]
    x, y = corners_xy[chosen].tolist()
    rows, columns = region(box._replace(x=x, y=y))
    sprite, opacity = ycc[chosen, :, rows, columns], changed[chosen, rows, columns]
    marker = ycc[(clear, slice(None), *region(box))].median(0).values
    if marker.shape != sprite.shape:
        return None
    # Where the player was learnt, the picture shows bare ground. The rim of a cell may hold thin walls.
    ground = ycc[0, :, rows, columns].flatten(1).median(1).values[:, None, None]
    rim = round(RIM * box.width)
    middle = marker[:, rim : box.height - rim, rim : box.width - rim]
    is_marked = change((middle - ground) / 3).sum() > LEAST_COVER * opacity.numel()
    return (
        LearntPlayer(sprite, opacity, marker) if is_marked and _shared(sprite, opacity, middle) < MOST_SHARED else None
    )


def _shared(sprite: Tensor, opacity: Tensor, marker: Tensor) -> float:
    """The share of the sprite, by how far each pixel is from its edge, whose colour the marker has too."""
    weight = avg_pool2d(opacity[None], 5, 1, 2)[0] ** 4 * opacity
    own, left = (pixels[:, ::2, ::2].flatten(1).T for pixels in (sprite, marker))
    near = torch.cdist(own, left, compute_mode="donot_use_mm_for_euclid_dist").amin(1) < SAME_COLOUR
    return float((weight := weight[::2, ::2].flatten())[near].sum() / weight.sum().clamp(min=1e-6))


def _densest(changed: Tensor, level: Level) -> tuple[Tensor, Tensor]:
    """In maps [T, H, W], away from the start and the goal: the centre [T, 2] of the fullest box, and its share [T]."""
    away, side = changed.clone(), level.player.bbox.width
    for entity in (level.player, level.goal):
        away[(slice(None), *region(entity.bbox))] = 0
    stride = max(side // 4, 1)
    shares = avg_pool2d(away[:, None], side, stride, ceil_mode=True, divisor_override=side * side)[:, 0]
    cover, best = shares.flatten(1).max(1)
    centres_xy = torch.stack([best % shares.shape[2], best // shares.shape[2]], dim=1) * stride + side / 2
    # A small sprite fits in many boxes, so the centre is that of its own pixels.
    xs, ys = (torch.arange(count) + 0.5 for count in changed.shape[:0:-1])
    near_x, near_y = (
        (along - centre[:, None]).abs() < 0.75 * side for along, centre in zip((xs, ys), centres_xy.T, strict=True)
    )
    weight = away * near_y[:, :, None] * near_x[:, None]
    sums = torch.stack([weight.sum(1) @ xs, weight.sum(2) @ ys], dim=1)
    return sums / weight.sum((1, 2)).clamp(min=1e-6)[:, None], cover
