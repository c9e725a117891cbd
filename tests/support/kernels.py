"""Frames for kernel tests, and a check that a Triton kernel compiles for a real GPU."""

import os
import subprocess
import sys

import pytest
import torch
from torch.nn.functional import interpolate

from vrbench.kernels.frames import BT601, FrameBatch, FrameFormat, YuvMatrix

# Without a GPU, Triton's interpreter runs the kernels on CPU tensors.
TRITON_DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
BT709_FULL = YuvMatrix.from_weights(0.2126, 0.0722, full_range=True)
MIXED = [(FrameFormat(47, 38, BT601), 6), (FrameFormat(30, 44), 3), (FrameFormat(40, 33, BT709_FULL), 5)]


def random_batch(clips=MIXED, seed=0, device="cpu"):
    """Rows of the given (format, frame count), with values that change smoothly along each line."""
    generator = torch.Generator().manual_seed(seed)
    pixels = []
    for form, count in clips:
        coarse = torch.rand(1, count, form.frame_bytes // 5 + 2, generator=generator) * 300 - 20
        pixels.append(interpolate(coarse, size=form.frame_bytes, mode="linear")[0].clamp(0, 255).byte().to(device))
    return FrameBatch.pack(pixels, [form for form, _ in clips])


def assert_compiles_for_hopper(module, kernel, pointer_types, constants):
    """Arguments named `…_ptr` take `pointer_types` in order; the others are int32, or in `constants`."""
    pytest.importorskip("triton")
    script = f"""
import triton
from triton.backends.compiler import GPUTarget
from {module} import {kernel} as kernel
types, constants = iter({pointer_types!r}), {constants!r}
signature = {{
    name: "constexpr" if name in constants else "*" + next(types) if name.endswith("_ptr") else "i32"
    for name in kernel.arg_names
}}
source = triton.compiler.ASTSource(kernel, signature, constants)
assert triton.compile(source, target=GPUTarget("cuda", 90, 32), options={{"num_warps": 8}}).asm["cubin"]
"""
    environment = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
