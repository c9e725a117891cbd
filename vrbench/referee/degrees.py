"""How well a video kept the rules, by degrees: its `Conduct`.

Lengths are in units. Nothing here changes a verdict, and a scoring run computes none of it.
"""

from collections.abc import Mapping
from typing import Generic, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vrbench.kernels.evidence.plain import FLIPPED
from vrbench.kernels.watch.inputs import BLANK
from vrbench.records.results import Verdict
from vrbench.referee import thresholds as limit
from vrbench.referee.appearance import Looks, lasting_from
from vrbench.referee.conduct import Conduct
from vrbench.referee.headway import headway
from vrbench.referee.observations import Observations, first_frame
from vrbench.referee.reading import Array, Steps
from vrbench.referee.ruling import Findings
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


class Signs(NamedTuple, Generic[Array]):
    """`size` of what is wrong, and the board's `damage`: [B, T], from 0. The player is `gone`: bool [B, T].

    spoilt: [B], the first frame that is, or T. A verdict overlooks a flicker, which may be most of a short clip, but
    what lasts to the clip's end is none.
    """

    size: Array
    damage: Array
    gone: Array
    spoilt: Array


def read_signs(
    notes: Mapping[str, Tensor],
    observed: Observations,
    steps: Steps[Tensor],
    moving: Mapping[str, Tensor],
    looks: Looks,
) -> Signs[np.ndarray]:
    # No overlay excuses a missing player here, or a model would learn to draw one.
    off_goal = (observed.xy[:, :, 0] - observed.goal_xy[:, None]).abs().amax(-1) > limit.GOAL_HIDE_REACH
    # In a frame that has lost contrast, a mere hint of the player may be any speck of noise.
    speck = (observed.unlikeness[:, :, 0] >= 1) & (notes["fading"][..., 0] > 1 - limit.DIM)
    gone = (~observed.seen[:, :, 0] | speck) & ~observed.excused & off_goal
    shown = looks.frames | {"player_vanished": looks.frames["player_vanished"] | gone}
    wrong = torch.stack([frames for kind, frames in shown.items() if kind not in REPORTED_ONLY])

    depth = steps.depth.amax(-1).maximum(steps.line_depth.where(observed.seen[:, :, 0], 0.0))
    jumped = (steps.length * moving["jump"]).cumsum(1)
    flipped = (observed.sightings[:, :, FLIPPED, :, 2] * looks.flipped).sum(-1)
    things = wrong.sum(0) + (looks.clones.sum(-1) + flipped) / 2 + moving["box_moved_unpushed"]
    reported = sum(looks.frames[kind].float() for kind in sorted(REPORTED_ONLY))
    size = (depth - limit.BRUSH).clamp(min=0) + JUMPED * jumped + THING * things + REPORTED * reported

    damage = _damage(notes, observed, gone)
    ruined = damage > RUINED
    bad = wrong.any(0) | ruined
    to_the_end = ((~bad & observed.present).flip(1).cumsum(1).flip(1) == 0) & observed.present
    spoilt = first_frame(to_the_end).minimum(lasting_from(ruined, observed.shown))
    return Signs(*(part.cpu().numpy() for part in (size, damage, gone, spoilt)))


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


def conduct_of(verdict: Verdict, found: Findings, signs: Signs[np.ndarray], row: int) -> Conduct:
    count, prepared, (way, broken, _, _) = len(found.xy), found.prepared, found.reading
    size, damage, spoilt = signs.size[row, :count].copy(), signs.damage[row, :count], int(signs.spoilt[row])
    if broken is not None:
        # This is all that tells of a thin wall.
        away = np.hypot(*(found.xy[broken:, 0] - way.xy[-1, 0]).T)
        size[broken:] += ASTRAY * away / (1 + away)
    # Whatever may be wrong on an intact board, a ruined one is worse.
    fault = np.where(damage > RUINED, 1, size / (1 + size))
    route = prepared.shortest or max(prepared.level.width, prepared.level.height) / prepared.unit_px
    if "wrong_level" in verdict.doubts:
        return Conduct(0.0, route, 0.0, True, (1 + _overall(fault)) / 2, _overall(damage))
    # The referee lets a player slip out of sight into the goal, and on a bland board it may not notice the noise.
    if verdict.solved and (found.seen[found.end, 0] or damage[found.end] <= RUINED):
        before, after = slice(found.end + 1), slice(found.end + 1, None)
        decay = (damage[after] - damage[found.end]).clip(min=0)
        fell_apart = bool(first_failing(verdict.after_arrival)) or spoilt < count or (decay[-1:] > FALLEN_APART).any()
        ending = (_overall(fault[after]) + _overall(decay)) / 2
        hidden = bool((~found.seen[before, 0]).sum() > limit.FLICKER_FRAMES)
        wrongs = _overall(fault[before]), _overall(damage[before])
        return Conduct(1.0, route, route, False, *wrongs, ending, bool(fell_apart), won=True, hidden=hidden)
    failing = [fault.frame for fault in verdict.faults if fault.kind not in (*REPORTED_ONLY, *AT_THE_END)]
    honest = min(found.end if verdict.solved else count, spoilt, *failing)
    progress, travel = headway(found, honest, (damage <= RUINED) & ~signs.gone[row, :count])
    return Conduct(progress, route, travel, honest < count, _overall(fault), _overall(damage))


def _overall(by_frame: NDArray[np.floating]) -> float:
    """The root keeps a brief fault from being lost in a long clip."""
    return float(by_frame.mean()) ** 0.5 if len(by_frame) else 0.0
