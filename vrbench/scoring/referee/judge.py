"""From a Play to verdicts."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from vrbench.kernels.evidence.plain import FLIPPED, GOAL, PLAYER
from vrbench.records.results import Fault, Verdict
from vrbench.scoring.referee import rules
from vrbench.scoring.referee.court import Court
from vrbench.scoring.referee.play import Play

REPORTED_ONLY = frozenset({"camera_moved", "player_morphed"})
GROUND_FAULT = "ground"
MIN_CLARITY, MAX_FIRST_MISFIT, MAX_MISFIT, MAX_UNSEEN = 0.05, 0.35, 0.5, 0.25


def _first(frames: Tensor) -> Tensor:
    """bool [B, T] to int64 [B], T where there is none."""
    return (frames.cumsum(1) == 0).sum(1)


def judge(play: Play, courts: Sequence[Court]) -> list[Verdict]:
    """Each video is judged up to its first arrival."""
    length = play.present.shape[1]
    frames = torch.arange(length, device=play.present.device)
    arrival, last = _first(rules.arrived(play)), play.present.sum(1) - 1
    end = torch.minimum(arrival, last)
    judged = frames <= end[:, None]
    jumps, goal_moved = rules.jumped(play), rules.lasting(rules.moved_goals(play).any(-1) & judged)
    at_end = (frames == last[:, None]) & (arrival == length)[:, None]
    broken = {
        GROUND_FAULT: rules.left_ground(play, jumps),
        "jump": jumps,
        "player_duplicated": rules.lasting(rules.clones(play).any(-1) & judged),
        "player_vanished": rules.lasting(rules.vanished(play) & judged),
        "box_moved_unpushed": rules.box_unpushed(play),
        "wrong_object_moved": goal_moved,
        "scene_changed": rules.lasting((rules.flipped_ground(play).any(-1) | rules.boxes_changed(play)) & judged),
        "camera_moved": rules.lasting(rules.camera_moved(play) & judged),
        "player_morphed": rules.lasting(rules.morphed(play) & judged),
        "no_motion": at_end & rules.never_moved(play)[:, None],
        "never_arrives": at_end,
    }
    onsets = torch.stack([_first(broken_at & judged) for broken_at in broken.values()], dim=1)

    def share(of_frames: Tensor) -> Tensor:
        return (of_frames & judged).sum(1) / (end + 1)

    # An unlikeness of 1 is a mere hint, or a sighting that looks no more like the player than the bare floor does.
    missed_at_first = ~(play.seen[:, 0, 0] & (play.unlikeness[:, 0, 0] < 1))
    lost = missed_at_first | (share(~play.seen[:, :, 0]) > MAX_UNSEEN)
    unsure = (play.misfit[:, 0] > MAX_FIRST_MISFIT) | (share(play.misfit > MAX_MISFIT) > MAX_UNSEEN) | lost
    path_xy = play.steady_xy[:, :, 0]
    travelled = (path_xy.diff(dim=1).norm(dim=-1) * judged[:, 1:]).sum(1)
    rows = zip(
        courts, onsets.tolist(), end.tolist(), unsure.tolist(), travelled.tolist(), play.xy.cpu().numpy(), strict=True
    )
    return [
        _verdict(court, {kind: at for kind, at in zip(broken, onset, strict=True) if at < length}, *rest)
        for court, onset, *rest in rows
    ]


def fault_places(play: Play) -> dict[str, Tensor]:
    """For the faults that happen away from the player, where each frame shows them: [B, T, 2]."""
    found = {
        "player_duplicated": (PLAYER, rules.clones(play)),
        "wrong_object_moved": (GOAL, rules.moved_goals(play)),
        "scene_changed": (FLIPPED, rules.flipped_ground(play)),
    }
    places = {}
    for fault, (kind, at_fault) in found.items():
        xy = play.sightings[:, :, kind, :, :2].take_along_dim(at_fault.byte().argmax(-1)[..., None, None], dim=2)
        places[fault] = xy[:, :, 0].where(at_fault.any(-1, keepdim=True), play.xy[:, :, 0])
    return places


def _verdict(court: Court, onsets: dict[str, int], end: int, unsure: bool, travelled: float, xy: np.ndarray) -> Verdict:
    faults = [Fault(court.ground_fault if kind == GROUND_FAULT else kind, frame) for kind, frame in onsets.items()]
    faults.sort(key=lambda fault: fault.frame)
    failing = [fault for fault in faults if fault.kind not in REPORTED_ONLY]
    game, centres_px = court.game, xy[:, : 1 + len(court.level.boxes)].astype(np.float64) * court.unit_px
    if failing:
        honest = failing[0].frame + (failing[0].kind in ("no_motion", "never_arrives"))
        closest = game.remaining(centres_px[: max(honest, 1)])[:honest].min(initial=game.solution.length)
        progress, efficiency = 1 - float(closest) / game.solution.length if game.solution.length else 0.0, None
    else:
        # Arrival comes short of the goal's centre, where the shortest route ends.
        subjects_px = centres_px[end, -1:] if len(court.level.boxes) < 2 else np.empty((0, 2))
        short = np.linalg.norm(subjects_px - court.level.goal.bbox.centre_xy, axis=1).sum() / court.unit_px
        progress, efficiency = 1.0, min(court.shortest / max(travelled + float(short), 1e-9), 1.0)
    unsure = unsure or court.stage.clarity < MIN_CLARITY
    return Verdict(not failing, "never_arrives" not in onsets, unsure, faults, progress, efficiency)
