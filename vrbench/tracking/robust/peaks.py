"""From evidence maps to a few sightings in each frame."""

import torch
from torch import Tensor

# The maps are blurred by this share of a sprite's width, and a sighting hides others within this share.
BLUR, REACH = 0.3, 0.9


def blur_matrices(width_xy: Tensor, size: int) -> Tensor:
    """For things `width_xy` [M, 2] samples wide: [M, 2, size, size], across then down."""
    gaps = torch.arange(size)[:, None] - torch.arange(size)
    sigma = (BLUR * width_xy).clamp(min=0.8)[..., None, None]
    weights = (-0.5 * (gaps / sigma).square()).exp() / (sigma * (2 * torch.pi) ** 0.5)
    return weights * (weights > 1e-4)


def find_peaks(maps: Tensor, blur: Tensor, width_xy: Tensor, count: int) -> Tensor:
    """The `count` strongest blobs in maps [B, T, M, S, S], given `blur` [B, M, 2, S, S] and `width_xy` [B, M, 2].

    Returns [B, T, M, count, 4]: x and y in samples, strength, and roundness (0 on a ridge or a slope, 1 on a disc).
    """
    size = maps.shape[-1]
    blurred = blur[:, None, :, 1] @ maps @ blur[:, None, :, 0]
    samples = torch.arange(size, device=maps.device)
    reach_xy = (REACH * width_xy).clamp(min=2)[:, None, :, :, None]
    left, found = blurred.clone(), []
    for _ in range(count):
        y = left.amax(-1).argmax(-1)
        strength, x = left.take_along_dim(y[..., None, None], -2)[..., 0, :].max(-1)
        found.append((x, y, strength))
        near_x, near_y = ((samples - torch.stack([x, y], dim=-1)[..., None]).abs() <= reach_xy).float().unbind(-2)
        left.addcmul_(near_y[..., None], near_x[..., None, :], value=-2)
    x, y, strength = (torch.stack(parts, dim=-1) for parts in zip(*found, strict=True))
    steps = torch.arange(-1, 2, device=maps.device)
    lines, columns = (y[..., None] + steps).clamp(0, size - 1), (x[..., None] + steps).clamp(0, size - 1)
    around = blurred.flatten(-2).take_along_dim((lines[..., None] * size + columns[..., None, :]).flatten(-3), -1)
    (a, up, b), (west, centre, east), (c, down, d) = (
        line.unbind(-1) for line in around.unflatten(-1, (-1, 3, 3)).unbind(-2)
    )
    bend_x, bend_y = (2 * centre - west - east).clamp(min=1e-6), (2 * centre - up - down).clamp(min=1e-6)
    shift_x, shift_y = ((east - west) / (2 * bend_x)).clamp(-0.6, 0.6), ((down - up) / (2 * bend_y)).clamp(-0.6, 0.6)
    strength = strength.clamp(min=0) + (shift_x * (east - west) + shift_y * (down - up)) / 4
    skew = (((bend_x - bend_y) / 2).square() + ((a + d - b - c) / 4).square()).sqrt()
    summit = torch.maximum(torch.maximum(west, east), torch.maximum(up, down)) <= centre
    roundness = ((bend_x + bend_y - 2 * skew) / (bend_x + bend_y + 2 * skew)).clamp(min=0) * summit
    return torch.stack([x + 0.5 + shift_x, y + 0.5 + shift_y, strength, roundness], dim=-1)
