"""Which frames show nothing.

A gap is a frame whose contrasts have all faded together, as in a flash or a fade, or whose colour has. One that keeps
its contrast is judged however badly it matches, so that noise or a redrawn scene hides nothing.
"""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor

from vrbench.kernels.camera.plain import edge_shift
from vrbench.kernels.watch.inputs import BLANK
from vrbench.referee import thresholds as limit
from vrbench.referee.opening import find_opening
from vrbench.tracking.robust.linking import neighbours
from vrbench.tracking.robust.paths import Movers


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
