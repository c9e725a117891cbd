"""The robust tracker's Triton kernels against their twins, on the GPU or else in Triton's interpreter."""

import pytest
import torch

from tests.support.kernels import MIXED, TRITON_DEVICE, kernel_form, random_batch
from tests.support.robust_inputs import camera_inputs, evidence_inputs, peaks_inputs
from vrbench.kernels.camera import plain as camera
from vrbench.kernels.evidence import plain as evidence
from vrbench.kernels.frames import BT601, FrameFormat
from vrbench.kernels.peaks import plain as peaks
from vrbench.kernels.resample import plain as resample


@pytest.mark.slow
@pytest.mark.parametrize("size", [9, 40])
def test_resample_inside_and_past_the_frame(size):
    frames = random_batch([*MIXED, (FrameFormat(3, 1, BT601), 2)], device=TRITON_DEVICE).part(1, 4)
    shares = torch.rand(len(frames), frames.length, 4, generator=torch.Generator().manual_seed(size))
    windows = (shares * torch.tensor([1.0, 1, 2, 2]) + torch.tensor([-0.5, -0.5, 0.1, 0.1])).to(TRITON_DEVICE)
    ours = kernel_form("resample").resample(frames, windows, size)
    torch.testing.assert_close(ours, resample.resample(frames, windows, size), atol=0.02, rtol=0)


@pytest.mark.slow
def test_camera_on_a_zoom_a_blank_frame_and_past_a_rows_end():
    thumbnails, to_ycc, counts, renewed, *rest = camera_inputs(TRITON_DEVICE)
    renewed[0, 0], renewed[1, 0] = 0.1, -1
    to_ycc[1, 0] = torch.tensor([0.9, 0.1, 0.05, -4])
    inputs = thumbnails[:, :3].contiguous(), to_ycc, (counts - 2).clamp(min=2), renewed[:, :3].contiguous(), *rest
    ours, twins = kernel_form("camera").follow_camera(*inputs), camera.follow_camera(*inputs)
    for part, twin, tolerance in zip(ours, twins, (1e-4, 1e-4, 0.05, 1e-3, 1e-6), strict=True):
        torch.testing.assert_close(part, twin, atol=tolerance, rtol=0)


def test_evidence(monkeypatch):
    monkeypatch.setattr(kernel_form("evidence"), "SAMPLES", 32)
    planes, to_ycc, *rest = evidence_inputs(TRITON_DEVICE)
    inputs = planes, to_ycc.contiguous(), *rest
    ours = kernel_form("evidence").weigh_evidence(*inputs)
    torch.testing.assert_close(ours, evidence.weigh_evidence(*inputs), atol=1e-5, rtol=0)


def test_peaks_on_small_and_empty_maps():
    maps, width_xy, count = peaks_inputs(TRITON_DEVICE)
    inputs = maps[:, :2].contiguous(), width_xy, count
    torch.testing.assert_close(kernel_form("peaks").find_peaks(*inputs), peaks.find_peaks(*inputs), atol=1e-3, rtol=0)


def test_peaks_across_tiles_with_blurs_as_wide_as_the_map():
    maps = torch.rand(1, 1, 5, 48, 48, generator=torch.Generator().manual_seed(0)).sub(0.9).clamp(min=0) * 10
    width_xy = torch.tensor([[[3.0, 4], [1, 9], [30, 5], [6, 6], [4, 26]]])
    inputs = maps.to(TRITON_DEVICE), width_xy.to(TRITON_DEVICE), 4
    torch.testing.assert_close(kernel_form("peaks").find_peaks(*inputs), peaks.find_peaks(*inputs), atol=1e-3, rtol=0)
