"""The robust tracker's Triton kernels against their twins, on the GPU or else in Triton's interpreter."""

import os
import subprocess
import sys

import pytest
import torch

from tests.support.kernels import MIXED, TRITON_DEVICE, random_batch
from tests.support.robust_inputs import camera_inputs, evidence_inputs, peaks_inputs
from vrbench.kernels.camera import plain as camera
from vrbench.kernels.evidence import plain as evidence
from vrbench.kernels.frames import BT601, FrameFormat
from vrbench.kernels.peaks import plain as peaks
from vrbench.kernels.resample import plain as resample


def kernel(name):
    return pytest.importorskip(f"vrbench.kernels.{name}.triton")


@pytest.mark.parametrize("size", [9, 40])
def test_resample_inside_and_past_the_frame(size):
    frames = random_batch([*MIXED, (FrameFormat(3, 1, BT601), 2)], device=TRITON_DEVICE).part(1, 4)
    shares = torch.rand(len(frames), frames.length, 4, generator=torch.Generator().manual_seed(size))
    windows = (shares * torch.tensor([1.0, 1, 2, 2]) + torch.tensor([-0.5, -0.5, 0.1, 0.1])).to(TRITON_DEVICE)
    ours = kernel("resample").resample(frames, windows, size)
    torch.testing.assert_close(ours, resample.resample(frames, windows, size), atol=0.02, rtol=0)


def test_camera_on_a_zoom_and_past_a_rows_end():
    thumbnails, to_ycc, counts, *rest = camera_inputs(TRITON_DEVICE)
    to_ycc[1, 0] = torch.tensor([0.9, 0.1, 0.05, -4])
    inputs = thumbnails[:, :3].contiguous(), to_ycc, counts - 2, *rest
    ours, twins = kernel("camera").follow_camera(*inputs), camera.follow_camera(*inputs)
    for part, twin, tolerance in zip(ours, twins, (1e-4, 1e-4, 0.05, 1e-3), strict=True):
        torch.testing.assert_close(part, twin, atol=tolerance, rtol=0)


def test_evidence(monkeypatch):
    monkeypatch.setattr(kernel("evidence"), "SAMPLES", 32)
    planes, to_ycc, *rest = evidence_inputs(TRITON_DEVICE)
    inputs = planes, to_ycc.contiguous(), *rest
    ours = kernel("evidence").weigh_evidence(*inputs)
    torch.testing.assert_close(ours, evidence.weigh_evidence(*inputs), atol=1e-5, rtol=0)


def test_peaks_on_small_and_empty_maps():
    maps, width_xy, count = peaks_inputs(TRITON_DEVICE)
    inputs = maps[:, :2].contiguous(), width_xy, count
    torch.testing.assert_close(kernel("peaks").find_peaks(*inputs), peaks.find_peaks(*inputs), atol=1e-3, rtol=0)


def test_peaks_across_tiles_with_blurs_as_wide_as_the_map():
    maps = torch.rand(1, 1, 5, 48, 48, generator=torch.Generator().manual_seed(0)).sub(0.9).clamp(min=0) * 10
    width_xy = torch.tensor([[[3.0, 4], [1, 9], [30, 5], [6, 6], [4, 26]]])
    inputs = maps.to(TRITON_DEVICE), width_xy.to(TRITON_DEVICE), 4
    torch.testing.assert_close(kernel("peaks").find_peaks(*inputs), peaks.find_peaks(*inputs), atol=1e-3, rtol=0)


COMPILE = """
import triton
from triton.backends.compiler import GPUTarget
from vrbench.kernels.camera import triton as camera
from vrbench.kernels.evidence import triton as evidence
from vrbench.kernels.peaks import triton as peaks
from vrbench.kernels.resample import triton as resample
from vrbench.tracking.robust.camera import COARSE, FINE, THUMBNAIL

POINTERS = {"data_ptr": "*u8", "layout_ptr": "*i64", "counts_ptr": "*i64"}
for kernel, options, constants in [
    (resample.resample_kernel, {"num_warps": resample.WARPS}, {"SAMPLES": resample.SAMPLES}),
    (evidence.evidence_kernel, {"num_warps": evidence.WARPS}, {"SAMPLES": evidence.SAMPLES}),
    (peaks.response_kernel, peaks.RESPONSE_LAUNCH, {"TILE": peaks.TILE}),
    (peaks.pick_kernel, {"num_warps": peaks.PICK_WARPS}, {"TILE": peaks.TILE}),
    (camera.camera_kernel, camera.LAUNCH, camera.sizes(THUMBNAIL, COARSE, FINE)),
]:
    signature = {
        name: "constexpr" if name in constants else POINTERS.get(name, "*fp32") if name.endswith("_ptr") else "i32"
        for name in kernel.arg_names
    }
    aligned = {(at,): [["tt.divisibility", 16]] for at, name in enumerate(signature) if name.endswith("_ptr")}
    source = triton.compiler.ASTSource(kernel, signature, constants, aligned)
    built = triton.compile(source, target=GPUTarget("cuda", 90, 32), options=options)
    assert built.asm["cubin"] and built.metadata.shared <= 99 * 1024, (kernel, built.metadata.shared)
"""


def test_they_compile_for_hopper_within_a_small_cards_shared_memory():
    pytest.importorskip("triton")
    environment = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    done = subprocess.run([sys.executable, "-c", COMPILE], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
