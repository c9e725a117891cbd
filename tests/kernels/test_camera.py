import torch

from tests.support.robust_inputs import CAMERAS, camera_inputs, filmed
from vrbench.kernels.camera import follow_camera, plain
from vrbench.tracking.robust.camera import find_camera


def test_it_follows_a_quickening_zoom_and_undoes_the_drift(device):
    pose = follow_camera(*camera_inputs(device))
    torch.testing.assert_close(pose.camera[0].cpu(), CAMERAS, atol=3e-3, rtol=0)
    assert torch.equal(pose.camera[1, 4], pose.camera[1, 2])
    grey = pose.drift[0, -1].cpu() @ torch.tensor([130.0, 130, 130, 1])
    torch.testing.assert_close(grey, torch.full((3,), 120.0), atol=1, rtol=0)


def test_kernel_equals_twin(device):
    inputs = camera_inputs(device)
    poses = zip(follow_camera(*inputs), plain.follow_camera(*inputs), (1e-4, 1e-4, 0.05, 1e-3), strict=True)
    for ours, twin, tolerance in poses:
        torch.testing.assert_close(ours, twin, atol=tolerance, rtol=0)


def test_a_padded_first_frame_is_found():
    padded = torch.tensor([[0.22, 0.01, 0.55, 0.98]])
    frames, guides = filmed(padded, 0)
    pose = find_camera(frames[None], torch.tensor([9 / 16]), *guides)
    torch.testing.assert_close(pose.camera[0], padded, atol=3e-3, rtol=0)
