"""Names for what the movers did wrong. The reading has by then found the video illegal, so nothing here fails one.

Past the frame where it broke off no state is known, and later faults are told from the places alone.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from vrbench.games.grid.wall_crossings import crossings
from vrbench.kernels.evidence.plain import PLAYER
from vrbench.referee import thresholds as limit
from vrbench.referee.move_reading import MoveReading, PlayerSteps
from vrbench.referee.observations import Observations, previous
from vrbench.referee.prepared_level import GOAL_ZONE, PreparedLevel
from vrbench.tracking.robust.paths import CLEAR_SIGHTING, neighbours

# Stands for the game's own name for leaving its ground.
OFF_GROUND = "ground"


def arrived(observed: Observations) -> Tensor:
    """Every box is in the goal, or the player where there are no boxes. Slipping out of sight under the goal counts."""
    last_xy = previous(observed.xy)
    heading_xy = last_xy + (last_xy - previous(observed.xy, 2))
    outside, heading = observed.outside(GOAL_ZONE, torch.stack([observed.xy, heading_xy], dim=1)).unbind(1)
    # A mover that is back in the next frame only flickered, and gets no benefit of the doubt.
    back = torch.cat([observed.seen[:, 1:], observed.seen[:, -1:]], dim=1)
    slack = torch.where(back, limit.ARRIVAL_SLACK, limit.UNSEEN_ARRIVAL_SLACK)
    # Nor does one that goes with the rest of the board.
    slipped = previous(observed.seen) & ~observed.seen & (heading <= slack) & observed.intact[..., None]
    # Places across a gap are guessed from where it ends, so they are no evidence of an arrival before that.
    inside = (outside <= limit.ARRIVAL_SLACK) & observed.seen
    inside = inside | (~observed.seen & (slipped | previous(inside)).take_along_dim(_gap_start(observed.seen), 1))
    boxes = observed.exists[:, None, 1:]
    return torch.where(boxes.any(-1), (inside[..., 1:] | ~boxes).all(-1), inside[..., 0]) & observed.shown


def _gap_start(seen: Tensor) -> Tensor:
    before = neighbours(seen.transpose(1, 2))[0].transpose(1, 2)
    return (before + 1).minimum(torch.arange(seen.shape[1], device=seen.device)[:, None])


def never_moved(observed: Observations) -> Tensor:
    """bool [B]."""
    return ((observed.xy[:, :, 0] - observed.xy[:, :1, 0]).norm(dim=-1) * observed.present).amax(1) < limit.STILL


def movement_faults(observed: Observations, steps: PlayerSteps[Tensor]) -> dict[str, Tensor]:
    """bool [B, T] for each kind."""
    seen = observed.seen[:, :, 0]
    jumped = seen & steps.too_fast
    # The line of a jump was not travelled.
    crossed = seen & ~jumped & (steps.line_depth > limit.UNSEEN_GRAZE) & ~observed.hurried[:, None]
    replaced = _replaced(observed, steps)
    # A trace that has been followed for long may be any stain, so a step from it is not the player's.
    hinted = seen & (observed.unlikeness[:, :, 0] >= 1)
    from_stain = previous(torch.arange(seen.shape[1], device=seen.device) - neighbours(~hinted)[0]) > limit.PACE_FRAMES
    jumped = jumped & ~from_stain
    return {
        OFF_GROUND: (steps.depth.amax(-1) > limit.GRAZE) | crossed,
        "jump": jumped | replaced,
        "player_vanished": (jumped & _faint(observed).gather(1, previous(neighbours(seen)[0]))) | replaced,
        "box_moved_unpushed": _box_unpushed(observed) if observed.xy.shape[2] > 1 else torch.zeros_like(seen),
    }


def _faint(observed: Observations) -> Tensor:
    """bool [B, T]: the player is faint, with no gap or overlay to blame."""
    faint = (observed.strength[:, :, 0] < limit.FADING) | (observed.unlikeness[:, :, 0] >= 1)
    return faint & observed.shown & ~observed.overlaid[:, :, 0]


def _replaced(observed: Observations, steps: PlayerSteps[Tensor]) -> Tensor:
    """bool [B, T]: the path passes to a copy that was there a frame ago, and nothing is left where it came from."""
    sightings = observed.sightings[:, :, PLAYER]
    xy = sightings[..., :2].where(sightings[..., 2:3] > CLEAR_SIGHTING, torch.inf)
    here_xy, last_xy = observed.xy[:, :, :1], previous(observed.xy[:, :, :1])
    # Sightings a frame ago near the step's end, and those now and a frame on near its beginning.
    others_xy, places_xy = torch.stack([previous(xy), xy, xy.roll(-1, 1)]), torch.stack([here_xy, last_xy, last_xy])
    near = (others_xy - places_xy).norm(dim=-1) < steps.length[..., None] / 3
    was_there, stayed, stays_on = near.any(-1)
    # The path may leave the original a frame before the last of it has faded.
    return observed.seen[:, :, 0] & (steps.length > 1) & was_there & ~(stayed & stays_on)


def _box_unpushed(observed: Observations) -> Tensor:
    """Travel that no push explains adds up, as a vector so that jitter cancels. So does ground lost while pushed."""
    box_xy, player_xy = observed.xy[:, :, 1:], observed.xy[:, :, :1]
    step_xy = box_xy - previous(box_xy)
    gap_xy = (box_xy + previous(box_xy) - player_xy - previous(player_xy)) / 2
    along, aside = gap_xy.abs().amax(-1), gap_xy.abs().amin(-1)
    touching = (along > limit.PUSH_NEAREST) & (along < limit.PUSH_FARTHEST) & (aside < limit.PUSH_ASIDE)
    forward_xy = (gap_xy.abs() == along[..., None]) * gap_xy.sign() * touching[..., None]
    pushed = (step_xy * forward_xy).sum(-1)
    # A moving box that draws ahead of the player is not being pushed that far.
    ahead = (pushed - ((player_xy - previous(player_xy)) * forward_xy).sum(-1)).clamp(-pushed.abs(), pushed.abs())
    explained = pushed - ahead * (along > 1)
    strayed = (step_xy - explained[..., None] * forward_xy).cumsum(1).norm(dim=-1)
    pulled = pushed.cumsum(1).cummax(1).values - pushed.cumsum(1)
    off_start = (box_xy[:, :1] - observed.start_xy[:, None, 1:]).norm(dim=-1) > limit.HALF_CELL
    at_fault = (strayed > limit.MAX_SLIDE) | (pulled > limit.MAX_PULL) | pad(off_start, (0, 0, 0, box_xy.shape[1] - 1))
    return (at_fault & observed.exists[:, None, 1:]).any(-1)


class Violation(NamedTuple):
    """`xy` is where, in units."""

    kind: str
    xy: np.ndarray


def name_violation(
    prepared: PreparedLevel,
    reading: MoveReading,
    xy: np.ndarray,
    steps: PlayerSteps[np.ndarray],
    unpushed: np.ndarray,
    speed_limit: float,
) -> Violation:
    """Why one video's reading broke off. `steps` are its own. xy: [T, M, 2]. unpushed: bool [T]."""
    frame, path = reading.broken, reading.whole
    assert frame is not None
    here_xy, length, depth = xy[frame], steps.length[frame], steps.depth[frame]
    if steps.too_fast[frame]:
        return Violation("jump", here_xy[0])
    if depth.max() > limit.GRAZE:
        return Violation(OFF_GROUND, here_xy[depth.argmax()])
    # The walk stands on the side of a thin wall that the player may be on.
    if (walls := prepared.game.thin_walls) is not None and steps.frames[frame] <= limit.FLICKER_FRAMES:
        entered_xy = crossings(walls, np.stack([path.xy[-1, 0], here_xy[0]]))[1]
        if len(entered_xy):
            return Violation(OFF_GROUND, entered_xy[0])
    # A reading can break off a little before the movers are plainly at fault, or a little after.
    around = slice(max(frame - limit.PACE_FRAMES, 0), frame + limit.PACE_FRAMES + 1)
    shifts = np.hypot(*(here_xy[1:, None] - path.xy[path.last_state, 1:]).T).min(0, initial=np.inf)
    if len(shifts) and shifts.max() > limit.TIE:
        box = 1 + shifts.argmax()
        shoved_off = depth[box] > -2 * limit.BRUSH and not unpushed[around].any()
        return Violation(OFF_GROUND if shoved_off else "box_moved_unpushed", here_xy[box])
    deepest_xy = steps.deepest_xy[around]
    depths = np.where(np.hypot(*(deepest_xy - here_xy[0]).T) < speed_limit, steps.line_depth[around], -np.inf)
    if steps.frames[frame] <= limit.FLICKER_FRAMES and depths.max() > -limit.BRUSH:
        return Violation(OFF_GROUND, deepest_xy[depths.argmax()])
    too_fast = steps.frames[frame] > 1 or limit.CORNERING * length > speed_limit
    return Violation("jump" if too_fast else "illegal_move", here_xy[0])
