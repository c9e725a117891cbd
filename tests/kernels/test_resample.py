import cv2
import pytest
import torch

from tests.support.kernels import random_batch
from vrbench.kernels.frames import FrameFormat
from vrbench.kernels.resample import plain, resample


def test_a_whole_frame_is_opencvs_area_resize():
    frames = random_batch([(FrameFormat(50, 37), 1)])
    ours = plain.resample(frames, torch.tensor([[[0.0, 0.0, 1.0, 1.0]]]), 16)[0, 0]
    theirs = cv2.resize(frames.rgb(0)[0].permute(1, 2, 0).float().numpy(), (16, 16), interpolation=cv2.INTER_AREA)
    torch.testing.assert_close(ours, torch.from_numpy(theirs).permute(2, 0, 1), atol=0.01, rtol=0)


@pytest.mark.parametrize("size", [7, 24, 64])
def test_kernel_equals_twin_inside_and_past_the_frame(size, device):
    frames = random_batch(device=device)
    shares = torch.rand(len(frames), frames.length, 4, generator=torch.Generator().manual_seed(size))
    windows = (shares * torch.tensor([1.0, 1.0, 2.0, 2.0]) + torch.tensor([-0.5, -0.5, 0.1, 0.1])).to(device)
    torch.testing.assert_close(
        resample(frames, windows, size), plain.resample(frames, windows, size), atol=0.02, rtol=0
    )
