"""Registering a first frame from scratch, and the guides that frames are registered against."""

import torch
from torch import Tensor

from vrbench.kernels.camera.plain import COARSE_OUTLIER, FINE_OUTLIER, Guide, Pose, compare, fit_drift, sample, step

THUMBNAIL = 96
COARSE, FINE = 24, 48
FLAT = 4.0
FIRST_ZOOMS = 1.0, 0.88, 1.14, 1.3, 0.76


def make_guide(thumbnail: Tensor, ignored: Tensor, size: int) -> Guide:
    """From one YCbCr thumbnail [3, S, S], and a map [S, S] that is 1 on what will move."""
    whole = torch.tensor([[[0.0, 0.0, 1.0, 1.0]]])
    sampled = sample(torch.cat([thumbnail, ignored[None]])[None, None], whole, size)[0].view(4, size, size)
    colours, weight = sampled[:3], (1 - 4 * sampled[3]).clamp(min=0)
    # The outermost samples mix with whatever pads the level.
    weight[[0, -1]], weight[:, [0, -1]] = 0, 0
    down, across = torch.gradient(colours, spacing=1 / size, dim=(1, 2))
    return Guide(*(part.flatten(-2)[None] for part in (colours, across, down, weight)))


def find_camera(ycc: Tensor, aspect: Tensor, coarse: Guide, fine: Guide) -> Pose:
    """The pose [B, 1, ...] at thumbnails [B, 1, 3, S, S]. `aspect` [B] is the level's over the frame's."""
    camera = _first_guesses(aspect).to(ycc.device, non_blocking=True)
    drift = torch.eye(4, device=ycc.device)[:3].expand(*camera.shape[:2], 3, 4)
    for guide, outlier, steps in (coarse, 2 * COARSE_OUTLIER, 5), (fine, COARSE_OUTLIER, 3), (fine, FINE_OUTLIER, 2):
        for _ in range(steps):
            fit = compare(ycc, camera, drift, guide, outlier)
            camera = step(camera, fit, guide, aspect_stiffness=0)[0]
        drift = fit_drift(fit, guide)
    fit = compare(ycc, camera, drift, fine, FINE_OUTLIER)
    # Edges count most, or a guess that shows only a flat part of the level would match best.
    detail = (fine.across.square() + fine.down.square()).sum(1, keepdim=True)
    best = (fit.trust * (detail + detail.mean(-1, keepdim=True)).sqrt()).sum(-1).argmax(1)
    rows = torch.arange(len(best), device=best.device)
    return Pose(*(part[rows, best, None] for part in (camera, torch.zeros_like(camera), drift, fit.misfit)))


def _first_guesses(aspect: Tensor) -> Tensor:
    """[B, N, 4]: stretched, cropped, and padded (in the middle at several zooms, or on one side)."""
    shape = torch.stack([aspect, torch.ones_like(aspect)], dim=1)
    padded, cropped = shape / shape.amax(1, keepdim=True), shape / shape.amin(1, keepdim=True)
    zoomed = (padded * zoom for zoom in FIRST_ZOOMS)
    extents = torch.stack([torch.ones_like(shape), cropped, *zoomed, padded, padded], dim=1)
    places = torch.tensor([0.5] * (extents.shape[1] - 2) + [0.0, 1.0])[:, None]
    return torch.cat([(1 - extents) * places, extents], dim=-1)


def between_bars(thumbnails: Tensor, first_camera: Tensor) -> Tensor:
    """The part of each frame [B, T, 3, S, S] that is not padding: x0, y0, x1, y1 [B, T, 4] from 0 to 1.

    A bar is flat, and lies beside where the level began [B, 1, 4]. A camera may zoom into it, or behind it.
    """
    side, luma = thumbnails.shape[-1], thumbnails[:, :, 0]
    busy = torch.stack([luma.amax(axis) - luma.amin(axis) for axis in (-2, -1)], dim=2) > FLAT
    # The first busy line may be partly bar.
    start_xy, end_xy = (((ends.cumsum(-1) == 0).sum(-1) + 1) / side for ends in (busy, busy.flip(-1)))
    corner_xy, extent_xy = first_camera.split(2, dim=-1)
    return torch.cat([start_xy.minimum(corner_xy), (1 - end_xy).maximum(corner_xy + extent_xy)], dim=-1).clamp(0, 1)
