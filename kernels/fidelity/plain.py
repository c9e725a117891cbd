"""Mask fidelity's count in plain torch."""

import torch
from torch import Tensor

from vrbench.kernels.frames import FrameBatch, crop_rgb, to_grey


def count_unchanged(frames: FrameBatch, reference: Tensor, masks_xyxy: Tensor, stride: int, tolerance: int) -> Tensor:
    height, width = reference.shape[1:]
    y, x = torch.arange(height, device=frames.device)[:, None], torch.arange(width, device=frames.device)
    inside = (x < frames.size_xy[:, 0, None, None]) & (y < frames.size_xy[:, 1, None, None])
    counts = masks_xyxy.new_zeros(*masks_xyxy.shape[:2], 2)
    for sample, masks in enumerate(masks_xyxy.unbind(1)):
        index = (sample + 1) * stride - 1
        left, top, right, bottom = masks[..., None, None].unbind(2)
        masked = ((x >= left) & (x < right) & (y >= top) & (y < bottom)).any(1)
        compared = inside & ~masked & frames.present[:, index, None, None]
        grey = to_grey(crop_rgb(frames, index, torch.zeros_like(frames.size_xy), width, height))
        unchanged = compared & ((grey.int() - reference).abs() <= tolerance)
        counts[:, sample] = torch.stack([unchanged.sum((1, 2)), compared.sum((1, 2))], dim=1)
    return counts
