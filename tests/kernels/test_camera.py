import pytest
import torch

from tests.support.robust_inputs import CAMERAS, camera_inputs, filmed
from vrbench.kernels.camera import find_camera, follow_camera, plain
from vrbench.kernels.watch.inputs import join
from vrbench.tracking.robust.camera import first_guesses


@pytest.mark.slow
def test_it_follows_a_quickening_zoom_and_undoes_the_drift(device):
    pose = follow_camera(*camera_inputs(device))
    torch.testing.assert_close(pose.camera[0].cpu(), CAMERAS, atol=3e-3, rtol=0)
    assert torch.equal(pose.camera[1, 4], pose.camera[1, 2])
    grey = pose.drift[0, -1].cpu() @ torch.tensor([130.0, 130, 130, 1])
    torch.testing.assert_close(grey, torch.full((3,), 120.0), atol=1, rtol=0)


def test_kernel_equals_twin(device):
    inputs = camera_inputs(device)
    poses = zip(follow_camera(*inputs), plain.follow_camera(*inputs), (1e-4, 1e-4, 0.05, 1e-3, 1e-6), strict=True)
    for ours, twin, tolerance in poses:
        torch.testing.assert_close(ours, twin, atol=tolerance, rtol=0)


def test_a_still_camera_keeps_its_pose_exactly_and_is_fitted_only_when_due(device):
    thumbnails, to_ycc, counts, renewed, last, *guides = camera_inputs(device)
    noise = torch.randn(2, 12, *thumbnails.shape[2:], generator=torch.Generator().manual_seed(0)).to(device)
    inputs = thumbnails[:, :1] + noise, to_ycc, counts * 0 + 12, renewed.new_full((2, 12), 0.07), last, *guides
    for pose in follow_camera(*inputs), plain.follow_camera(*inputs):
        assert torch.equal(pose.camera[:, 1], last.camera[:, 0])
        torch.testing.assert_close(pose.camera[0, 2].cpu(), CAMERAS[0], atol=2e-3, rtol=0)
        assert torch.equal(pose.camera[:, 6], pose.camera[:, 11]) and torch.equal(pose.drift[:, 6], pose.drift[:, 11])
        assert (pose.misfit[:, 6:].diff() != 0).sum(1).max() <= 2


def test_a_frame_that_shows_nothing_leaves_the_pose_and_the_next_is_fitted(device):
    thumbnails, to_ycc, counts, renewed, *rest = camera_inputs(device)
    thumbnails[:, 1], renewed[:, 1], renewed[:, 2] = 255, -1, 0
    for follow in follow_camera, plain.follow_camera:
        pose = follow(thumbnails, to_ycc, counts, renewed, *rest)
        assert torch.equal(pose.camera[:, 1], pose.camera[:, 0]) and torch.equal(pose.drift[:, 1], pose.drift[:, 0])
        torch.testing.assert_close(pose.camera[0, 2].cpu(), CAMERAS[2], atol=3e-3, rtol=0)


def test_a_padded_first_frame_is_found(device):
    padded = torch.tensor([[0.22, 0.01, 0.55, 0.98]])
    frames, guides = filmed(padded, 0)
    given = frames[None], torch.eye(4)[None, :3], torch.from_numpy(first_guesses(9 / 16))[None]
    inputs = *(part.to(device) for part in given), *(join([guide], device) for guide in guides)
    pose, twin = find_camera(*inputs), plain.find_camera(*inputs)
    torch.testing.assert_close(pose.camera[0].cpu(), padded, atol=3e-3, rtol=0)
    torch.testing.assert_close(pose.camera, twin.camera, atol=1e-4, rtol=0)
    torch.testing.assert_close(pose.drift, twin.drift, atol=0.05, rtol=0)
