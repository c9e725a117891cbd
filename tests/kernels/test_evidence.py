import torch

from vrbench.kernels.evidence import plain, weigh_evidence
from vrbench.kernels.evidence.plain import BINS, FLIPPED, OTHER, PLAYER, Scenery


def random_inputs(device="cpu"):
    """Whole numbers and halves, so that no colour lies on the edge of a bin by rounding."""
    generator = torch.Generator().manual_seed(0)

    def rand(*shape):
        return torch.rand(*shape, generator=generator).to(device)

    low = (rand(2, 3, 18, 18) * 200).floor()
    planes = low[:, None] + (rand(2, 3, 3, 18, 18) * 40 - 15).floor()
    to_ycc = torch.tensor([[1, 0, 0, 0.5], [0, 1, 0, -2.5], [0, 0, 1, 3.5]], device=device).expand(2, 3, 3, 4)
    visible = rand(2, 3, 4) * 6 + torch.tensor([-2, -2, 14, 14], device=device)
    return planes, to_ycc, visible, Scenery(low, low + 8, rand(2, 18, 18) * 2 - 1, rand(2, BINS**3, 4) * 2 - 1)


def test_only_visible_pixels_that_changed_are_evidence():
    still = torch.full((1, 3, 4, 4), 100.0)
    planes = still[:, None].clone()
    planes[0, 0, 0, 0, 0] = planes[0, 0, 0, 3, 3] = 200
    planes[0, 0, 0, 0, 2] = 104
    table = torch.tensor([0.8, 0.0, 0.0, -1.0]).expand(1, BINS**3, 4)
    scenery = Scenery(still, still, torch.ones(1, 4, 4), table)
    maps = plain.weigh_evidence(planes, torch.eye(4)[None, None, :3], torch.tensor([[[0.0, 0, 4, 3]]]), scenery)[0, 0]
    assert maps[OTHER].tolist() == maps[FLIPPED].tolist() == [[0.25, 0], [0, 0]]
    torch.testing.assert_close(maps[PLAYER], 0.8 * maps[OTHER])


def test_kernel_equals_twin(device):
    inputs = random_inputs(device)
    torch.testing.assert_close(weigh_evidence(*inputs), plain.weigh_evidence(*inputs), atol=1e-5, rtol=0)
