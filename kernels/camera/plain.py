"""Registration in plain torch."""

from typing import NamedTuple

import torch
from torch import Tensor

from vrbench.kernels.products import matmul, recolour

# A sample is a Gaussian this many samples wide (and at least MIN_BLUR pixels), cut off at BLUR_REACH of those.
BLUR, MIN_BLUR, BLUR_REACH = 0.7, 0.6, 3.0
# Residuals past this many levels lose their weight.
COARSE_OUTLIER, FINE_OUTLIER = 40.0, 20.0
# A resolution's steps end with the first that is smaller than this share of the level.
COARSE_SETTLED, FINE_SETTLED, MAX_STEPS, MAX_CHANGE = 2e-3, 4e-4, 4, 0.1
MIN_EXTENT, MAX_EXTENT = 0.1, 10.0
MOMENTUM, MAX_MOMENTUM_MISFIT = 0.8, 0.5
# Damping: its floor, its share on scale, and its extra on a change of aspect.
DAMPING, SCALE_STIFFNESS, ASPECT_STIFFNESS = 0.01, 0.2, 1.0
# The drift stays close to a plain shift along any colour axis where the scene varies by less than this many levels.
DRIFT_CAUTION = 20.0
# A still camera is fitted again once this share of the level has been renewed, added up over the frames since.
REFIT_SHARE = 0.2
# A fit is let go unless it moves an edge by this share of the level, or a colour by this many levels.
# The colours are those within COLOUR_SPREAD of mid-grey.
LEAST_SHIFT, LEAST_DRIFT, COLOUR_SPREAD = 1e-3, 1.5, 48.0
# A first frame's passes: whether each takes the fine guide, its outlier and its steps.
SEARCH = (False, 2 * COARSE_OUTLIER, 5), (True, COARSE_OUTLIER, 3), (True, FINE_OUTLIER, 2)


class Guide(NamedTuple):
    """A level's picture in N×N = P samples.

    colours, across, down: [B, 3, P], in YCbCr, and its slopes by level widths and heights. weight: [B, P].
    """

    colours: Tensor
    across: Tensor
    down: Tensor
    weight: Tensor

    @property
    def size(self) -> int:
        return round(self.weight.shape[1] ** 0.5)


class Pose(NamedTuple):
    """camera, velocity: [B, T, 4]. drift: [B, T, 3, 4]. misfit: [B, T], the share of the level that doesn't match.

    unfitted: [B, T], the share renewed since the last fit, or 1 while the pose is on the move.
    """

    camera: Tensor
    velocity: Tensor
    drift: Tensor
    misfit: Tensor
    unfitted: Tensor


class Fit(NamedTuple):
    """seen, residual: [B, T, 3, P]. shown: [B, T, P]. trust: the same, less the outliers."""

    seen: Tensor
    residual: Tensor
    shown: Tensor
    trust: Tensor

    @property
    def misfit(self) -> Tensor:
        return 1 - self.trust.sum(-1) / self.shown.sum(-1).clamp(min=1)


def sample(thumbnails: Tensor, camera: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """Thumbnails [B, T or 1, C, S, S] seen through cameras [B, T, 4]: [B, T, C, size²], and what is in frame."""
    side = thumbnails.shape[-1]
    step = camera[..., 2:, None] * (side / size)
    centres = camera[..., :2, None] * side + step * (torch.arange(size, device=camera.device) + 0.5)
    gaps = torch.arange(side, device=camera.device) + 0.5 - centres.clamp(0.5, side - 0.5)[..., None]
    # A smooth bump that is close to a Gaussian, and needs no exponential.
    weights = (1 - (gaps / (BLUR_REACH * (BLUR * step).clamp(min=MIN_BLUR))[..., None]).square()).clamp(min=0) ** 3
    by_column, by_line = (weights / weights.sum(-1, keepdim=True)).unbind(2)
    shown_x, shown_y = (torch.minimum(centres, side - centres) / step - 0.5).clamp(0, 1).unbind(2)
    narrowed = matmul(thumbnails.flatten(2, 3), by_column.mT).unflatten(2, (-1, side))
    return matmul(by_line[:, :, None], narrowed).flatten(3), (shown_y[..., None] * shown_x[..., None, :]).flatten(2)


def compare(ycc: Tensor, camera: Tensor, drift: Tensor, guide: Guide, outlier: float) -> Fit:
    seen, shown = sample(ycc, camera, guide.size)
    residual = recolour(drift, seen) - guide.colours[:, None]
    shown = shown * guide.weight[:, None]
    return Fit(seen, residual, shown, shown / (1 + residual.square().sum(2) / outlier**2).square())


def step(camera: Tensor, fit: Fit, guide: Guide, aspect_stiffness: float) -> tuple[Tensor, Tensor]:
    """The next cameras [B, T, 4], and the size of the step [B, T]."""
    offsets = (torch.arange(guide.size, device=camera.device) + 0.5) / guide.size - 0.5
    x, y = offsets.repeat(guide.size), offsets[:, None].repeat(1, guide.size).flatten()
    slopes = torch.stack([guide.across, guide.down, guide.across * x, guide.down * y], dim=-1)
    curvature = matmul(fit.trust, (slopes[..., None] * slopes[..., None, :]).sum(1).flatten(2)).unflatten(-1, (4, 4))
    pull = matmul((fit.residual * fit.trust[:, :, None]).flatten(2), slopes.flatten(1, 2))
    axes = torch.eye(4, device=camera.device)
    aspect = axes[2] - axes[3]
    stiffness = axes * (axes[0] + axes[1] + SCALE_STIFFNESS * aspect.abs()) + aspect_stiffness * aspect.outer(aspect)
    # Where little matches, the camera would rather stay than chase a redrawn scene.
    damping = curvature.diagonal(dim1=-2, dim2=-1).mean(-1) * (DAMPING + fit.misfit.square()) + 1
    change = -_solve(curvature + damping[..., None, None] * stiffness, pull[..., None])[..., 0]
    change = change.clamp(-MAX_CHANGE, MAX_CHANGE)
    extent = (camera[..., 2:] * (1 + change[..., 2:])).clamp(MIN_EXTENT, MAX_EXTENT)
    centre = camera[..., :2] + camera[..., 2:] * (0.5 + change[..., :2])
    return torch.cat([centre - extent / 2, extent], dim=-1), change.abs().amax(-1)


def fit_drift(fit: Fit, guide: Guide) -> Tensor:
    """[B, T, 3, 4]."""
    weight = fit.trust[:, :, None] / fit.trust.sum(-1)[..., None, None].clamp(min=1e-6)
    wanted = guide.colours[:, None]
    seen_mean, wanted_mean = (fit.seen * weight).sum(-1, keepdim=True), (wanted * weight).sum(-1, keepdim=True)
    centred = fit.seen - seen_mean
    weighted, caution = centred * weight, torch.eye(3, device=weight.device) * DRIFT_CAUTION**2
    linear = _solve(matmul(weighted, centred.mT) + caution, matmul(weighted, (wanted - wanted_mean).mT) + caution).mT
    return torch.cat([linear, wanted_mean - matmul(linear, seen_mean)], dim=-1)


def _solve(matrix: Tensor, right: Tensor) -> Tensor:
    """Gauss-Jordan on positive definite matrices [..., N, N]. Unlike torch's solvers, it is sure to fit in a graph."""
    system = torch.cat([matrix, right], dim=-1).double()
    for pivot in range(matrix.shape[-1]):
        line = system[..., pivot, :] / system[..., pivot, pivot, None]
        system = system - system[..., pivot, None] * line[..., None, :]
        system[..., pivot, :] = line
    return system[..., matrix.shape[-1] :].float()


def _where(rows: Tensor, new: Tensor, old: Tensor) -> Tensor:
    return torch.where(rows.view(-1, *[1] * (new.dim() - 1)), new, old)


def find_camera(thumbnails: Tensor, to_ycc: Tensor, guesses: Tensor, coarse: Guide, fine: Guide) -> Pose:
    ycc, camera = recolour(to_ycc[:, None], thumbnails.flatten(3)).view_as(thumbnails), guesses
    drift = torch.eye(4, device=ycc.device)[:3].expand(*camera.shape[:2], 3, 4)
    for is_fine, outlier, steps in SEARCH:
        guide = fine if is_fine else coarse
        for _ in range(steps):
            fit = compare(ycc, camera, drift, guide, outlier)
            camera = step(camera, fit, guide, aspect_stiffness=0)[0]
        drift = fit_drift(fit, guide)
    fit = compare(ycc, camera, drift, fine, FINE_OUTLIER)
    best = (fit.trust * detail(fine)[:, None]).sum(-1).argmax(1)
    rows = torch.arange(len(best), device=best.device)
    camera, drift, misfit = (part[rows, best, None] for part in (camera, drift, fit.misfit))
    return Pose(camera, torch.zeros_like(camera), drift, misfit, torch.ones_like(misfit))


def detail(guide: Guide) -> Tensor:
    """[B, P]. Edges count most, or a guess that shows only a flat part of the level would match best."""
    edges = (guide.across.square() + guide.down.square()).sum(1)
    return (edges + edges.mean(-1, keepdim=True)).sqrt()


def edge_shift(camera: Tensor, other: Tensor) -> Tensor:
    """[...]: the farthest that an edge of the level moves between cameras [..., 4], in the first one's level sizes."""
    return ((other - camera).unflatten(-1, (2, 2)).cumsum(-2) / camera[..., None, 2:]).abs().amax((-2, -1))


def _has_moved(camera: Tensor, drift: Tensor, last: Pose) -> Tensor:
    """bool [B, 1]."""
    linear, offset = (drift - last.drift).split(3, dim=-1)
    levels = (128 * linear.sum(-1) + offset[..., 0]).abs() + COLOUR_SPREAD * linear.abs().sum(-1)
    return (edge_shift(last.camera, camera) > LEAST_SHIFT) | (levels.amax(-1) > LEAST_DRIFT)


def follow_camera(
    thumbnails: Tensor, to_ycc: Tensor, counts: Tensor, renewed: Tensor, last: Pose, coarse: Guide, fine: Guide
) -> Pose:
    ycc = recolour(to_ycc[:, None], thumbnails.flatten(3)).view_as(thumbnails)
    poses = []
    for index, frame in enumerate(ycc.split(1, dim=1)):
        share = renewed[:, index, None] * (counts > index)[:, None]
        unfitted = (last.unfitted + share).where(share >= 0, 1.0)
        due = (counts > index) & ((share >= 0) & (unfitted >= REFIT_SHARE))[:, 0]
        camera = last.camera + MOMENTUM * last.velocity * (last.misfit < MAX_MOMENTUM_MISFIT)[..., None]
        camera[..., 2:].clamp_(MIN_EXTENT, MAX_EXTENT)
        drift, misfit = last.drift, last.misfit
        for guide, outlier, settled in (coarse, COARSE_OUTLIER, COARSE_SETTLED), (fine, FINE_OUTLIER, FINE_SETTLED):
            moving = due
            for _ in range(MAX_STEPS):
                if not moving.any():  # On a GPU this wait costs far less than a step's launches.
                    break
                fit = compare(frame, camera, drift, guide, outlier)
                moved, size = step(camera, fit, guide, ASPECT_STIFFNESS)
                camera, drift = _where(moving, moved, camera), _where(moving, fit_drift(fit, guide), drift)
                misfit, moving = _where(moving, fit.misfit, misfit), moving & (size[:, 0] >= settled)
        taken = _has_moved(camera, drift, last)
        camera, drift = _where(taken, camera, last.camera), _where(taken, drift, last.drift)
        new = Pose(camera, camera - last.camera, drift, misfit, taken.float())
        last = Pose(*(_where(due, part, old) for part, old in zip(new, last._replace(unfitted=unfitted), strict=True)))
        poses.append(last)
    return Pose(*(torch.cat(parts, dim=1) for parts in zip(*poses, strict=True)))
