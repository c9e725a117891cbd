"""From the watcher's notes to verdicts: the one way in, for scoring runs and for the reward."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from vrbench.referee.appearance import appearance_faults
from vrbench.referee.degrees import conduct_of, read_signs
from vrbench.referee.doubts import doubts_about
from vrbench.referee.movement import arrived, movement_faults, name_break, never_moved
from vrbench.referee.observations import Observations, first_frame, reconstruct
from vrbench.referee.prepared_level import GOAL_ZONE, PreparedLevel
from vrbench.referee.reading import Steps, measure_steps, read_moves
from vrbench.referee.ruling import Findings, Ruling, rule_on
from vrbench.referee.words import REPORTED_ONLY


def judge(
    notes: Mapping[str, Tensor],
    lengths: Sequence[int],
    prepared_levels: Sequence[PreparedLevel],
    fps: Sequence[float] | None = None,
    *,
    by_degrees: bool = False,
) -> list[Ruling]:
    """Notes are each [B, T, ...], of which `lengths` frames count. A video is judged up to its first arrival.

    With `by_degrees`, each ruling has its `conduct`.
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
    looks = appearance_faults(observed, windows, in_goal & (frames >= arrival[:, None]))
    short = torch.stack([last.where(arrival == count, count), torch.full_like(last, count)])
    onsets |= {kind: onset.minimum(onsets.get(kind, onset)) for kind, onset in looks.onsets.items()}
    onsets |= {"no_motion": short.where(never_moved(observed), count), "never_arrives": short}
    failure = torch.stack([onset[0] for kind, onset in onsets.items() if kind not in REPORTED_ONLY]).amin(0)
    failure = failure.minimum(broken.where(broken <= end, count))
    doubts = doubts_about(observed, windows[0], looks, {kind: onset[0] for kind, onset in onsets.items()}, failure)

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
        _by_row(looks.places_xy),
        strict=True,
    )
    rulings, signs = [], read_signs(notes, observed, steps, moving, looks) if by_degrees else None
    for row, (onset, doubted, places_xy) in enumerate(by_row):
        reading, (own_end, speed_limit, own_nearest) = readings[row], numbers[row]
        own = row, slice(lengths[row]), slice(1 + len(prepared_levels[row].level.boxes))
        own_steps = Steps(*(part[own[:2]] for part in host_steps))
        broke = None
        if reading.broken is not None:
            broke = name_break(prepared_levels[row], reading, xy[own], own_steps, unpushed[row], speed_limit)
        before, after = ({kind: pair[side] for kind, pair in onset.items() if pair[side] < count} for side in (0, 1))
        found = Findings(
            prepared=prepared_levels[row],
            reading=reading,
            broke=broke,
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
        ruling = rule_on(found)
        rulings.append(ruling._replace(conduct=conduct_of(ruling.verdict, found, signs, row)) if signs else ruling)
    return rulings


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
