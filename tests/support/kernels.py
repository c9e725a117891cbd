"""Frames for kernel tests, and the kernels' compiled forms."""

from importlib import import_module

import pytest
import torch
from torch.nn.functional import interpolate

from vrbench.kernels.frames import BT601, FrameBatch, FrameFormat, YuvMatrix

# Without a GPU, Triton's interpreter runs the kernels on CPU tensors.
TRITON_DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
BT709_FULL = YuvMatrix.from_weights(0.2126, 0.0722, full_range=True)
MIXED = [(FrameFormat(47, 38, BT601), 6), (FrameFormat(30, 44), 3), (FrameFormat(40, 33, BT709_FULL), 5)]


def kernel_form(kernel, form="triton"):
    """Skips where Triton is absent. A form that fails to import for any other reason fails the test."""
    if form == "triton":
        pytest.importorskip("triton")
    return import_module(f"vrbench.kernels.{kernel}.{form}")


def rgb_batch(clips):
    """Of clips, each uint8 [T, 3, H, W] of its own length and size."""
    return FrameBatch.pack(clips, [FrameFormat(clip.shape[-1], clip.shape[-2]) for clip in clips])


def random_batch(clips=MIXED, seed=0, device="cpu"):
    """Rows of the given (format, frame count), with values that change smoothly along each line."""
    generator = torch.Generator().manual_seed(seed)
    pixels = []
    for form, count in clips:
        coarse = torch.rand(1, count, form.frame_bytes // 5 + 2, generator=generator) * 300 - 20
        pixels.append(interpolate(coarse, size=form.frame_bytes, mode="linear")[0].clamp(0, 255).byte().to(device))
    return FrameBatch.pack(pixels, [form for form, _ in clips])
