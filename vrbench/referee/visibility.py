"""What a video's frames can be trusted to show: its gaps, its first frame of the level, and what overlays cover.

A gap is a frame whose contrasts have all faded together, as in a flash or a fade, or whose colour has. One that keeps
its contrast is judged however badly it matches, so that noise or a redrawn scene hides nothing.
An overlay is a watermark or a subtitle. Its places are in level sizes, and other lengths are in units.
"""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import max_pool1d

from vrbench.kernels.camera.plain import edge_shift
from vrbench.kernels.evidence.plain import BOX, FLIPPED, GOAL, PLAYER
from vrbench.kernels.overlay.plain import LINES, UNTILED
from vrbench.kernels.watch.inputs import BLANK
from vrbench.referee import thresholds as limit
from vrbench.tracking.robust.paths import CLEAR_SIGHTING, WEAK, Movers, neighbours


class Visibility(NamedTuple):
    """shown, faded: bool [B, T]. A frame may be both, where the video has none clearer to go by.

    camera: [B, T, 4], which keeps its place through a gap. opening: see `find_opening`.
    grey: [B, 3], the watcher's note of that name if any of the frames shown were compared in grey, and else zeros.
    """

    shown: Tensor
    faded: Tensor
    camera: Tensor
    opening: Tensor
    grey: Tensor


def first_frame(frames: Tensor) -> Tensor:
    """bool [..., T] to int64 [...], T where there is none."""
    return (frames.cumsum(-1) == 0).sum(-1)


def what_shows(notes: Mapping[str, Tensor], sightings: Tensor, present: Tensor, movers: Movers) -> Visibility:
    """sightings: [B, T, 5, K, 4], in units. present: bool [B, T]."""
    (deviation, luma, chroma), grey = (1 - notes["fading"]).unbind(-1), notes["grey"][..., 0] > 0
    # Walls that are wiped away lower the deviation too, but the sprites that stay keep up the range.
    strength = deviation.maximum(chroma.where(~grey, luma))
    shown, count = _clear(strength, chroma, grey, present), present.shape[1]
    opening = find_opening(notes, sightings, shown, movers)
    # A video of another level is judged from its start, for what that is worth.
    shown = shown & (torch.arange(count, device=shown.device) >= opening.where(opening < count, 0)[:, None])
    shown = shown & ~_framed_apart(notes["camera"], shown)

    before, after = neighbours(shown)
    nearest = before.where(shown.cumsum(1) > 0, after.clamp(max=count - 1) * shown.any(1, keepdim=True))
    camera = notes["camera"].take_along_dim(nearest[..., None], dim=1)
    return Visibility(shown, strength < limit.FADED, camera, opening, (notes["grey"] * shown[..., None]).amax(1))


def _clear(strength: Tensor, chroma: Tensor, grey: Tensor, present: Tensor) -> Tensor:
    """bool [B, T], from shares of the picture's contrast and colour, and the frames that were compared in `grey`."""
    lit = present & (strength > 1 - BLANK)
    dim, pale = (
        share < least * _median(share, lit).clamp(max=1)
        for share, least in ((strength, limit.DIM), (chroma.where(~grey, 1.0), limit.PALE))
    )
    greys = (grey & lit).sum(1, keepdim=True)
    # Colour also goes with a sprite that vanishes, so it is missed only at the opening, or on the way to or from grey.
    opening = (lit & ~pale & ~grey).cumsum(1) == 0
    brief = (opening & (greys < limit.BRIEFLY_GREY * lit.sum(1, keepdim=True))) | (greys <= limit.FLICKER_FRAMES)
    clear = lit & ~dim & ~(pale & (opening | (greys > 0))) & ~(grey & brief)
    # No later frame will tell where the player got to, so what is left of the picture has to.
    ending = clear.flip(1).cumsum(1).flip(1) == 0
    return clear | (lit & ending)


def _median(values: Tensor, counted: Tensor) -> Tensor:
    """[B, 1], of each row's counted values: the greater of the middle two."""
    return values.where(counted, torch.inf).sort(1).values.gather(1, counted.sum(1, keepdim=True) // 2)


def _framed_apart(camera: Tensor, shown: Tensor) -> Tensor:
    """bool [B, T]: the first frame shown, if the camera leaps from it to the next."""
    first = shown & (shown.cumsum(1) == 1) & (shown.roll(-1, 1) & (shown.sum(1, keepdim=True) > 1))
    return first & (edge_shift(camera, camera.roll(-1, 1)) > limit.CAMERA_SHIFT / 2)


def find_opening(notes: Mapping[str, Tensor], sightings: Tensor, shown: Tensor, movers: Movers) -> Tensor:
    """int64 [B]: the first frame that is of the level, or T. A flicker of something else may come before it.

    Two levels of one game and skin may differ in a few cells, so the goal and the movers count as much as the scene.
    A thing is out of place only if it shows somewhere else: a subtitle may hide it where it belongs.
    sightings: [B, T, 5, K, 4], in units. shown: bool [B, T].
    """
    early = shown & (shown.cumsum(1) <= limit.FLICKER_FRAMES + 1)
    same_scene = early & ~_other_scene(notes, sightings, shown & (shown.cumsum(1) == 1), movers)
    # Until the scene shows, the movers may be on their way.
    reach = limit.OUT_OF_PLACE + limit.SPEED_SLACK * movers.top_speed * first_frame(same_scene)
    player, boxes = (
        _out_of_place(sightings[:, :, kind], movers.start_xy[:, own], movers.exists[:, own], reach)
        for kind, own in ((PLAYER, slice(1)), (BOX, slice(1, None)))
    )
    return first_frame(same_scene & ~player & ~boxes)


def _other_scene(notes: Mapping[str, Tensor], sightings: Tensor, first: Tensor, movers: Movers) -> Tensor:
    """bool [B, T]. `first` is true in the first frame shown."""
    # As noted, with no overlay excused: another level's tiles may pass for lettering.
    flipped = (notes["sightings"][:, :, FLIPPED, :, 2] > CLEAR_SIGHTING).any(-1)
    goals = sightings[:, :, GOAL]
    elsewhere = (goals[..., :2] - movers.goal_xy[:, None, None]).norm(dim=-1) > limit.OUT_OF_PLACE
    shows_elsewhere = (elsewhere & (goals[..., 2] > CLEAR_SIGHTING) & (goals[..., 3] > limit.ROUND)).any(-1)
    # The picture doesn't show how the goal looks if a mover starts on it.
    goal_gone = (notes["goal_changed"] > limit.GOAL_GONE) & ~movers.on_target.any(1, keepdim=True)
    to_start = (sightings[:, :, PLAYER, :, :2] - movers.start_xy[:, :1, None]).norm(dim=-1)
    player_gone = ~((to_start < limit.OUT_OF_PLACE) & (sightings[:, :, PLAYER, :, 2] > WEAK)).any(-1)
    most_misfit = torch.where(goal_gone & player_gone, limit.MAX_DESERTED_MISFIT, limit.MAX_FLIPPED_MISFIT)
    misfit = notes["misfit"]
    other = (misfit > most_misfit.where(flipped, limit.MAX_FIRST_MISFIT)) | (goal_gone & shows_elsewhere)
    # The camera makes the best of another level too, so a later frame must match far better to prove the first odd.
    no_better = misfit > limit.REDEEMING_MISFIT * (misfit * first).sum(1, keepdim=True)
    return other | ((other & first).any(1, keepdim=True) & flipped & no_better)


def _out_of_place(sightings: Tensor, start_xy: Tensor, exists: Tensor, reach: Tensor) -> Tensor:
    """bool [B, T]: of sightings [B, T, K, 4], a start [B, M, 2] has none near it, and a clear one is at no start."""
    apart = (sightings[..., None, :2] - start_xy[:, None, None]).norm(dim=-1)
    near, strength = (apart < reach[:, None, None, None]) & exists[:, None, None], sightings[..., 2]
    missing = exists[:, None] & ~(near & (strength[..., None] > WEAK)).any(2)
    stray = (strength > CLEAR_SIGHTING) & (sightings[..., 3] > limit.ROUND) & ~near.any(-1)
    return missing.any(-1) & stray.any(-1)


def overlay_spans(lettering: Tensor, width: Tensor) -> Tensor:
    """[B, T, 2, LINES]: minus the left, and the right, of what lettering, its logo or its band may cover on a line.

    `width` [B] is each level's, in units.
    """
    strokes, left, right = lettering.unbind(-1)
    lettered = (strokes >= limit.LEAST_STROKES) & ((right - left) * width[:, None, None] > limit.SHORTEST_LETTERING)
    # Noise has strokes too, and so has a texture that has slipped. Neither may excuse what it hides.
    lettered &= lettered.sum(-1, keepdim=True) <= limit.MOST_OVERLAID * LINES
    spans = torch.stack([-left, right], dim=2).where(lettered[:, :, None], -1.0)
    reach = round(limit.OVERLAY_REACH * LINES)
    return max_pool1d(spans.flatten(0, 1), 2 * reach + 1, 1, reach).view_as(spans) + limit.OVERLAY_REACH


def under_overlay(spans: Tensor, xy: Tensor) -> Tensor:
    """bool [B, T, N], for places [B, T, N, 2]."""
    x, y = xy.unbind(-1)
    lines = (y * LINES).long().clamp(0, LINES - 1)
    return (-x < spans[:, :, 0].gather(2, lines)) & (x < spans[:, :, 1].gather(2, lines))


def without_overlays(notes: Mapping[str, Tensor], spans: Tensor) -> Tensor:
    """The sightings [B, T, 5, K, 4], with zeros for those that an overlay explains.

    Under lettering a sighting must clearly look like its sprite, or like one of the level's tiles. A changed cell
    must be roughly like a tile wherever it is, since a logo or a band may have no lettering. No overlay explains a
    picture that has changed all over.
    """
    sightings, untiled = notes["sightings"], notes["tile_unlikeness"]
    explained = under_overlay(spans, sightings[..., :2].flatten(2, 3)).view(sightings.shape[:-1])
    weak = sightings[:, :, : BOX + 1, :, 2] < limit.FADING
    explained[:, :, : BOX + 1] &= weak | (notes["unlikeness"] > limit.OVERLAID_UNLIKENESS)
    explained[:, :, FLIPPED] &= (untiled == UNTILED) | (untiled > limit.OVERLAID_TILE_UNLIKENESS)
    explained[:, :, FLIPPED] |= untiled > limit.MAX_TILE_UNLIKENESS
    explained[:, :, FLIPPED] &= notes["misfit"][..., None] < limit.MOST_OVERLAID
    return sightings * ~explained[..., None]
