import torch
from torch.nn.functional import affine_grid, grid_sample, interpolate

from vrbench.kernels.camera import follow_camera, plain
from vrbench.kernels.camera.plain import Pose
from vrbench.tracking.robust.camera import COARSE, FINE, THUMBNAIL, find_camera, make_guide
from vrbench.tracking.robust.stage import join

CAMERAS = torch.tensor([[-0.004 * t * t, 0.003 * t * t, 1 + 0.005 * t * t, 1 + 0.005 * t * t] for t in range(1, 6)])


def filmed(cameras, seed):
    """Thumbnails [T, 3, S, S] of a random board through the cameras, and the board's guides."""
    board = torch.rand(1, 3, 9, 9, generator=torch.Generator().manual_seed(seed)) * 160 + 40
    picture = interpolate(board, 4 * THUMBNAIL, mode="nearest-exact")
    corner, extent = cameras.split(2, dim=1)
    theta = torch.cat([torch.diag_embed(1 / extent), ((1 - 2 * corner) / extent - 1)[..., None]], dim=2)
    grid = affine_grid(theta, [len(cameras), *picture.shape[1:]], align_corners=False)
    frames = grid_sample(picture.expand(len(cameras), -1, -1, -1), grid, align_corners=False)
    still = interpolate(picture, THUMBNAIL, mode="area")[0]
    guides = [make_guide(still, torch.zeros_like(still[0]), size) for size in (COARSE, FINE)]
    return interpolate(frames, THUMBNAIL, mode="area"), guides


def random_inputs(device="cpu"):
    """Two rows, the second shorter, whose colours are 10 levels too bright."""
    clips, guides = zip(*(filmed(CAMERAS, seed) for seed in range(2)), strict=True)
    same = torch.eye(4)[:3].repeat(2, 1, 1)
    last = Pose(torch.tensor([0.0, 0, 1, 1]).repeat(2, 1, 1), torch.zeros(2, 1, 4), same[:, None], torch.zeros(2, 1))
    tensors = (part.to(device) for part in (torch.stack(clips) + 10, same, torch.tensor([5, 3])))
    return *tensors, join([last], device), *(join(pair, device) for pair in zip(*guides, strict=True))


def test_it_follows_a_quickening_zoom_and_undoes_the_drift(device):
    pose = follow_camera(*random_inputs(device))
    torch.testing.assert_close(pose.camera[0].cpu(), CAMERAS, atol=3e-3, rtol=0)
    assert torch.equal(pose.camera[1, 4], pose.camera[1, 2])
    grey = pose.drift[0, -1].cpu() @ torch.tensor([130.0, 130, 130, 1])
    torch.testing.assert_close(grey, torch.full((3,), 120.0), atol=1, rtol=0)


def test_kernel_equals_twin(device):
    inputs = random_inputs(device)
    poses = zip(follow_camera(*inputs), plain.follow_camera(*inputs), (1e-4, 1e-4, 0.05, 1e-3), strict=True)
    for ours, twin, tolerance in poses:
        torch.testing.assert_close(ours, twin, atol=tolerance, rtol=0)


def test_a_padded_first_frame_is_found():
    padded = torch.tensor([[0.22, 0.01, 0.55, 0.98]])
    frames, guides = filmed(padded, 0)
    pose = find_camera(frames[None], torch.tensor([9 / 16]), *guides)
    torch.testing.assert_close(pose.camera[0], padded, atol=3e-3, rtol=0)
