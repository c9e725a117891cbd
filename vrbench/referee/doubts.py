"""Why a verdict may not be trusted."""

from collections.abc import Mapping

import torch
from torch import Tensor

from vrbench.kernels.evidence.plain import FLIPPED, PLAYER
from vrbench.referee import thresholds as limit
from vrbench.referee.appearance import AppearanceFaults, goal_stirred, lasting_from
from vrbench.referee.observations import Observations, previous
from vrbench.referee.words import REPORTED_ONLY

# A player that has grown may give these faults with its own body.
BODY_FAULTS = "player_duplicated", "scene_changed"


def doubts_about(
    observed: Observations, judged: Tensor, appearance: AppearanceFaults, onsets: Mapping[str, Tensor], failure: Tensor
) -> dict[str, Tensor]:
    """bool [B] for each kind, going by the `judged` frames [B, T]. `onsets` and `failure` are frames [B], or T."""
    count, shown = judged.shape[1], judged & observed.shown

    def share(of_frames: Tensor) -> Tensor:
        return (of_frames & judged).sum(1) / judged.sum(1)

    seen, unlikeness = observed.seen[:, :, 0] | observed.excused, observed.unlikeness[:, :, 0] * ~observed.excused
    # In grey, a failure may come of mistaking the player, and a pass may hide a goal that moved.
    strange = ~seen | (unlikeness > limit.MAX_GREY_UNLIKENESS)
    unknown, stirred, elsewhere = lasting_from(
        torch.stack([strange, goal_stirred(observed), _off_body(observed, appearance)]) & judged, shown
    )
    others = [onset for kind, onset in onsets.items() if kind not in (*BODY_FAULTS, *REPORTED_ONLY)]
    only_at_body = (torch.stack(others).amin(0) == count) & (elsewhere == count)
    mistaken = (unknown <= (failure + limit.FLICKER_FRAMES).clamp(max=count - 1)) | only_at_body
    # Boxes that are told apart by their cells have no colour to part them from the player or a target.
    mistaken |= observed.exists[:, 2:].any(1) & (failure < onsets["never_arrives"])
    unended = shown.flip(1).cumsum(1).flip(1) == 0
    fails_faded = (observed.faded & shown & (torch.arange(count, device=failure.device) == failure[:, None])).any(1)
    # A scene that differs from the outset has not changed.
    differs = (onsets["scene_changed"] == observed.opening) & (observed.opening < count)
    flipped = observed.at_first((observed.sightings[:, :, FLIPPED, :, 2] * appearance.flipped).amax(-1))
    slipped = differs & (flipped > 0) & (flipped < limit.PLAINLY_FLIPPED)
    return {
        "wrong_level": shown.any(1) & ((observed.opening == count) | (differs & ~slipped)),
        "poor_match": (share(shown & (observed.misfit > limit.MAX_MISFIT)) > limit.MAX_UNSEEN) | fails_faded | slipped,
        # An unlikeness of 1 is a mere hint, or a sighting that looks no more like the player than the bare floor does.
        "player_lost": ~observed.at_first(seen & (unlikeness < 1)) | (share(~seen & shown) > limit.MAX_UNSEEN),
        "faint_player": (observed.clarity < limit.MIN_CLARITY)
        | (observed.grey & (observed.contrast < limit.MIN_GREY_CONTRAST)),
        "grey": observed.grey & torch.where(failure < count, mistaken, stirred < count),
        # The player may have arrived after the picture went.
        "long_gap": (failure < count) & (failure == onsets["never_arrives"]) & (judged & unended).any(1),
        "overlay": _overlay_to_blame(observed, onsets["camera_moved"], failure),
        "too_few_frames": observed.hurried & (observed.speed_limit >= limit.PINNING_SPEED),
    }


def _overlay_to_blame(observed: Observations, camera_moved: Tensor, failure: Tensor) -> Tensor:
    """bool [B]: it fails with a mover hidden under an overlay, or after the camera seemed to move beside one."""
    frames = torch.arange(observed.seen.shape[1], device=failure.device)
    hidden = (observed.overlaid & ~observed.seen & observed.exists[:, None]).any(-1)
    by_then = frames <= failure[:, None] + limit.FLICKER_FRAMES
    # A dark band moves the edge of the outer wall, and the fit may follow it, out of the frame or into it.
    top, height = observed.camera[..., 1], observed.camera[..., 3]
    cut_off = torch.maximum(-top, top + height - 1) > limit.CAMERA_SHIFT
    dragged = (observed.overlays[:, :, 1].amax(-1) > 0) & (cut_off | (frames == camera_moved[:, None]))
    blamed = ((hidden | previous(hidden)) & (frames >= failure[:, None])) | dragged
    return (blamed & by_then).any(1) & (failure < len(frames))


def _off_body(observed: Observations, appearance: AppearanceFaults) -> Tensor:
    """bool [B, T]: a clone or a change shows where the player's own body couldn't."""
    apart = (observed.sightings[..., :2] - observed.xy[:, :, :1, None]).abs().amax(-1) > limit.BODY_REACH
    return ((appearance.clones & apart[:, :, PLAYER]) | (appearance.flipped & apart[:, :, FLIPPED])).any(-1)
