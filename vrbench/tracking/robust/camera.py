"""Registration: where the level lies in each frame, and how its colours have drifted.

A camera is float32 [..., 4]: the level's rectangle (x, y, width, height) in frame widths and heights. It is fitted to
the level's picture by robust Gauss-Newton steps on thumbnails, so that what moves or is redrawn has little say.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from vrbench.tracking.robust.colours import recolour

THUMBNAIL = 96
COARSE, FINE = 24, 48
BLUR = 0.7  # in samples
# Residuals past this many levels lose their weight.
COARSE_OUTLIER, FINE_OUTLIER = 40.0, 20.0
ZOOM_RANGE = 0.1, 10.0
FIRST_ZOOMS = 1.0, 0.88, 1.14, 1.3, 0.76


class Guide(NamedTuple):
    """A level's picture at one resolution of P samples, to register frames against.

    colours: [B, 3, P]. weight: [B, P]. slopes: [B, 3·P, 4], of the colours by shift and by scale about the centre.
    curvature: [B, P, 16], the products of those slopes.
    """

    colours: Tensor
    weight: Tensor
    slopes: Tensor
    curvature: Tensor

    @classmethod
    def of(cls, thumbnail: Tensor, ignored: Tensor, size: int) -> "Guide":
        """From one YCbCr thumbnail [3, S, S], and a map [S, S] that is 1 on what will move."""
        whole = torch.tensor([[[0.0, 0.0, 1.0, 1.0]]])
        sampled = _sample(torch.cat([thumbnail, ignored[None]])[None, None], whole, size)[0][0, 0].view(4, size, size)
        colours, weight = sampled[:3], (1 - 4 * sampled[3]).clamp(min=0)
        # The outermost samples mix with whatever pads the level.
        weight[[0, -1]], weight[:, [0, -1]] = 0, 0
        down, across = torch.gradient(colours, spacing=1 / size, dim=(1, 2))
        offsets = (torch.arange(size) + 0.5) / size - 0.5
        slopes = torch.stack([across, down, across * offsets, down * offsets[:, None]], dim=-1).flatten(1, 2)
        curvature = torch.einsum("cpi,cpj->pij", slopes, slopes).flatten(1)
        return cls(colours.flatten(1)[None], weight.flatten()[None], slopes.flatten(0, 1)[None], curvature[None])


def _sample(thumbnails: Tensor, camera: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """Thumbnails [B, T or 1, C, S, S] seen through cameras [B, T, 4]: [B, T, C, size²], and what is in frame."""
    side = thumbnails.shape[-1]
    step = camera[..., 2:, None] * (side / size)
    centres = camera[..., :2, None] * side + step * (torch.arange(size, device=camera.device) + 0.5)
    gaps = torch.arange(side, device=camera.device) + 0.5 - centres.clamp(0.5, side - 0.5)[..., None]
    weights = (gaps / (BLUR * step).clamp(min=0.6)[..., None]).square_().mul_(-0.5).clamp_(min=-20).exp_()
    by_column, by_line = (weights / weights.sum(-1, keepdim=True)).unbind(2)
    shown_x, shown_y = (torch.minimum(centres, side - centres) / step - 0.5).clamp(0, 1).unbind(2)
    narrowed = (thumbnails.flatten(2, 3) @ by_column.mT).unflatten(2, (-1, side))
    return (by_line[:, :, None] @ narrowed).flatten(3), (shown_y[..., None] * shown_x[..., None, :]).flatten(2)


class _Fit(NamedTuple):
    seen: Tensor  # [B, T, 3, P]
    residual: Tensor  # [B, T, 3, P]
    shown: Tensor  # [B, T, P]
    trust: Tensor  # [B, T, P], `shown` less the outliers

    @property
    def misfit(self) -> Tensor:
        """[B, T]: 0 where all that is shown matches the level, 1 where nothing does."""
        return 1 - self.trust.sum(-1) / self.shown.sum(-1).clamp(min=1)


def _compare(thumbnails: Tensor, camera: Tensor, drift: Tensor, guide: Guide, outlier: float) -> _Fit:
    seen, shown = _sample(thumbnails, camera, round(guide.weight.shape[1] ** 0.5))
    residual = recolour(drift, seen[..., None])[..., 0] - guide.colours[:, None]
    shown = shown * guide.weight[:, None]
    return _Fit(seen, residual, shown, shown / (1 + residual.square().sum(2) / outlier**2).square())


def _step(camera: Tensor, fit: _Fit, guide: Guide, stiffness: Tensor) -> Tensor:
    curvature = (fit.trust @ guide.curvature).unflatten(-1, (4, 4))
    pull = (fit.residual * fit.trust[:, :, None]).flatten(2) @ guide.slopes
    # Where little matches, the camera would rather stay than chase a redrawn scene.
    damping = curvature.diagonal(dim1=-2, dim2=-1).mean(-1) * (0.01 + fit.misfit.square()) + 1
    change = -torch.linalg.solve_ex(curvature + damping[..., None, None] * stiffness, pull).result.clamp(-0.1, 0.1)
    extent = (camera[..., 2:] * (1 + change[..., 2:])).clamp(*ZOOM_RANGE)
    centre = camera[..., :2] + camera[..., 2:] * (0.5 + change[..., :2])
    return torch.cat([centre - extent / 2, extent], dim=-1)


def _fit_drift(fit: _Fit, guide: Guide, caution: Tensor) -> Tensor:
    """[B, T, 3, 4]: the affine map that takes the frame's colours to the level's, held close to a plain shift."""
    weight = fit.trust[:, :, None] / fit.trust.sum(-1)[..., None, None].clamp(min=1)
    wanted = guide.colours[:, None]
    seen_mean, wanted_mean = (fit.seen * weight).sum(-1, keepdim=True), (wanted * weight).sum(-1, keepdim=True)
    centred = fit.seen - seen_mean
    weighted = centred * weight
    linear = torch.linalg.solve_ex(weighted @ centred.mT + caution, weighted @ (wanted - wanted_mean).mT + caution)
    return torch.cat([linear.result.mT, wanted_mean - linear.result.mT @ seen_mean], dim=-1)


class Registrar:
    """Holds the constants of a fit on one device."""

    def __init__(self, device: torch.device) -> None:
        self._free = torch.diag(torch.tensor([1.0, 1.0, 0.2, 0.2])).to(device)
        # A camera zooms both axes alike.
        stretch = torch.tensor([0.0, 0.0, 1.0, -1.0])
        self._rigid = self._free + 30 * torch.outer(stretch, stretch).to(device)
        self._caution = torch.diag(torch.tensor([20.0, 20.0, 20.0]).square()).to(device)
        self._no_drift = torch.eye(4)[:3].to(device)

    def find(self, thumbnails: Tensor, aspect: Tensor, coarse: Guide, fine: Guide) -> tuple[Tensor, Tensor, Tensor]:
        """Register first frames [B, 1, 3, S, S] from scratch. `aspect` [B] is the level's over the frame's.

        Returns cameras [B, 1, 4], drifts [B, 1, 3, 4] and misfits [B, 1].
        """
        camera = _first_guesses(aspect).to(thumbnails.device)
        drift = self._no_drift.expand(*camera.shape[:2], 3, 4)
        for guide, outlier, steps in (
            (coarse, 2 * COARSE_OUTLIER, 5),
            (fine, COARSE_OUTLIER, 3),
            (fine, FINE_OUTLIER, 2),
        ):
            for _ in range(steps):
                fit = _compare(thumbnails, camera, drift, guide, outlier)
                camera = _step(camera, fit, guide, self._free)
            drift = _fit_drift(fit, guide, self._caution)
        fit = _compare(thumbnails, camera, drift, fine, FINE_OUTLIER)
        # Edges count most, or a guess that shows only a flat part of the level would match best.
        detail = fine.curvature[:, None, :, 0] + fine.curvature[:, None, :, 5]
        best = (fit.trust * (detail + detail.mean(-1, keepdim=True)).sqrt()).sum(-1).argmax(1)
        rows = torch.arange(len(best), device=best.device)
        return camera[rows, best, None], drift[rows, best, None], fit.misfit[rows, best, None]

    def follow(
        self, thumbnails: Tensor, camera: Tensor, drift: Tensor, coarse: Guide, fine: Guide
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Register a few frames [B, T, 3, S, S], each from the last known camera [B, 1, 4] and drift [B, 1, 3, 4]."""
        camera = camera.expand(-1, thumbnails.shape[1], 4)
        for guide, outlier, steps in ((coarse, COARSE_OUTLIER, 3), (fine, FINE_OUTLIER, 2)):
            for _ in range(steps):
                fit = _compare(thumbnails, camera, drift, guide, outlier)
                camera = _step(camera, fit, guide, self._rigid)
            drift = _fit_drift(fit, guide, self._caution)
        return camera, drift, fit.misfit


def _first_guesses(aspect: Tensor) -> Tensor:
    """[B, N, 4]: stretched, cropped, and padded (in the middle at several zooms, or on one side)."""
    shape = torch.stack([aspect, torch.ones_like(aspect)], dim=1)
    padded, cropped = shape / shape.amax(1, keepdim=True), shape / shape.amin(1, keepdim=True)
    extents = torch.stack(
        [torch.ones_like(shape), cropped, *(padded * zoom for zoom in FIRST_ZOOMS), padded, padded], dim=1
    )
    places = torch.tensor([0.5] * (extents.shape[1] - 2) + [0.0, 1.0])[:, None]
    return torch.cat([(1 - extents) * places, extents], dim=-1)
