"""Lucas-Kanade in plain torch, on any device: the twin that the compiled forms are tested against."""

import torch
from torch import Tensor

from vrbench.kernels.frames import FrameBatch, gather_rgb, to_grey
from vrbench.kernels.lucas_kanade import settings as lk
from vrbench.kernels.lucas_kanade.pyramids import Pyramids, reflect


def fill_pyramids(pyramids: Pyramids, frames: FrameBatch, index: int) -> None:
    for level, (largest_width, largest_height) in enumerate(pyramids.largest_xy):
        y = torch.arange(largest_height, device=frames.device)
        x = torch.arange(largest_width, device=frames.device)
        if level == 0:
            image = to_grey(gather_rgb(frames, index, y.expand(len(frames), -1), x.expand(len(frames), -1)))
        else:
            corner_xy = pyramids.layout.new_full((len(frames), 1, 2), -2)
            finer = _read(pyramids, level - 1, corner_xy, 2 * largest_width + 3, 2 * largest_height + 3)[:, 0]
            image = _descale(_halve(_halve(finer, 1), 2), 8).to(torch.uint8)
        offset, width, height = pyramids.layout[:, level, :, None, None].unbind(1)
        inside = (y[:, None] < height) & (x < width)
        pyramids.data[torch.where(inside, offset + y[:, None] * width + x, -1)] = image


def cut_templates(pyramids: Pyramids, points_xy: Tensor, wanted: Tensor, templates: Tensor) -> None:
    span = torch.arange(lk.WINDOW_PX + 1, device=points_xy.device)
    for level in range(lk.LEVELS):
        size_xy = pyramids.layout[:, level, None, 1:, None]
        pixel_xy, weights = _bilinear(points_xy / 2**level - lk.HALF_WINDOW_PX)
        patch = _read(pyramids, level, pixel_xy - 1, lk.WINDOW_PX + 3, lk.WINDOW_PX + 3)
        span_xy = pixel_xy[..., None] + span
        usable = (size_xy > lk.WINDOW_PX) | (level == 0)
        in_x, in_y = ((span_xy >= 0) & (span_xy < size_xy) & usable).unbind(2)
        inside = in_y[..., None] & in_x[..., None, :]
        planes = [
            _blend(patch[..., 1:-1, 1:-1], weights, lk.GREY_SHIFT),
            _blend(_scharr_x(patch) * inside, weights, lk.WEIGHT_BITS),
            _blend(_scharr_x(patch.mT).mT * inside, weights, lk.WEIGHT_BITS),
        ]
        fresh = torch.stack(planes, dim=2).short()
        templates[:, :, level] = torch.where(wanted[..., None, None, None], fresh, templates[:, :, level])


def track_points(pyramids: Pyramids, points_xy: Tensor, wanted: Tensor, templates: Tensor) -> tuple[Tensor, Tensor]:
    moved_xy = points_xy / 2**lk.LEVELS
    for level in reversed(range(lk.LEVELS)):
        moved_xy, found = _refine(pyramids, level, 2 * moved_xy, wanted, templates[:, :, level].int())
    return moved_xy, found & _in_reach(pyramids, 0, moved_xy - lk.HALF_WINDOW_PX)


def _refine(pyramids: Pyramids, level: int, point_xy: Tensor, wanted: Tensor, window: Tensor) -> tuple[Tensor, Tensor]:
    """Newton steps at one level. A point that has stopped is masked out, so the host never waits to see."""
    grey, grad_x, grad_y = window.unbind(2)
    xx, xy, yy = _dot(grad_x, grad_x), _dot(grad_x, grad_y), _dot(grad_y, grad_y)
    determinant = xx * yy - xy * xy
    eigenvalue = (xx + yy - ((xx - yy) * (xx - yy) + 4 * xy * xy).sqrt()) / (2 * lk.WINDOW_PX**2)
    found = moving = wanted & (eigenvalue >= lk.MIN_EIGENVALUE) & (determinant >= lk.MIN_DETERMINANT)
    corner_xy = point_xy - lk.HALF_WINDOW_PX
    last_xy = torch.full_like(point_xy, torch.inf)
    for _ in range(lk.MAX_STEPS):
        escaped = moving & ~_in_reach(pyramids, level, corner_xy)
        found, moving = found & ~escaped, moving & ~escaped
        pixel_xy, weights = _bilinear(corner_xy * moving[..., None])
        error = _blend(_read(pyramids, level, pixel_xy, lk.WINDOW_PX + 1, lk.WINDOW_PX + 1), weights, lk.GREY_SHIFT)
        error_x, error_y = _dot(error - grey, grad_x), _dot(error - grey, grad_y)
        step_xy = torch.stack([xy * error_y - yy * error_x, xy * error_x - xx * error_y], dim=-1)
        step_xy = torch.where(moving[..., None], step_xy * determinant.reciprocal()[..., None], 0)
        corner_xy = corner_xy + step_xy
        settled = (step_xy * step_xy).sum(-1) <= lk.MIN_STEP_SQUARED
        swings = ~settled & ((step_xy + last_xy).abs() < lk.SWING_PX).all(-1)
        reached_xy = corner_xy + lk.HALF_WINDOW_PX - step_xy * 0.5 * swings[..., None]
        point_xy = torch.where(moving[..., None], reached_xy, point_xy)
        moving, last_xy = moving & ~settled & ~swings, step_xy
    return point_xy, found


def _in_reach(pyramids: Pyramids, level: int, corner_xy: Tensor) -> Tensor:
    return ((corner_xy >= -lk.WINDOW_PX) & (corner_xy < pyramids.layout[:, level, None, 1:])).all(-1)


def _read(pyramids: Pyramids, level: int, corner_xy: Tensor, columns: int, rows: int) -> Tensor:
    """int32 [B, P, rows, columns] from `corner_xy` (int64 [B, P, 2]), mirrored at the edges."""
    offset, width, height = pyramids.layout[:, level, :, None, None].unbind(1)
    x = reflect(corner_xy[..., :1] + torch.arange(columns, device=corner_xy.device), width)
    y = reflect(corner_xy[..., 1:] + torch.arange(rows, device=corner_xy.device), height)
    return pyramids.data[(offset + y * width)[..., None] + x[..., None, :]].int()


def _bilinear(corner_xy: Tensor) -> tuple[Tensor, Tensor]:
    """The pixel under each corner, and the fixed-point weights (int32 [4, B, P]) of it and its neighbours."""
    pixel_xy = corner_xy.floor()
    right, down = (corner_xy - pixel_xy).unbind(-1)
    shares = torch.stack([(1 - right) * (1 - down), right * (1 - down), (1 - right) * down])
    weights = (shares * 2**lk.WEIGHT_BITS).round().int()
    return pixel_xy.long(), torch.cat([weights, 2**lk.WEIGHT_BITS - weights.sum(0, keepdim=True, dtype=torch.int32)])


def _blend(patch: Tensor, weights: Tensor, shift: int) -> Tensor:
    shifted = torch.stack([patch[..., :-1, :-1], patch[..., :-1, 1:], patch[..., 1:, :-1], patch[..., 1:, 1:]])
    return _descale((shifted * weights[..., None, None]).sum(0, dtype=torch.int32), shift)


def _scharr_x(patch: Tensor) -> Tensor:
    across = patch[..., 2:] - patch[..., :-2]
    return 3 * (across[..., :-2, :] + across[..., 2:, :]) + 10 * across[..., 1:-1, :]


def _halve(image: Tensor, axis: int) -> Tensor:
    first, second, middle, fourth, fifth = image.unfold(axis, 5, 2).unbind(-1)
    return first + fifth + 4 * (second + fourth) + 6 * middle


def _descale(value: Tensor, shift: int) -> Tensor:
    return (value + (1 << shift - 1)) >> shift


def _dot(first: Tensor, second: Tensor) -> Tensor:
    return (first * second).sum((-2, -1)).float() * lk.SUM_SCALE
