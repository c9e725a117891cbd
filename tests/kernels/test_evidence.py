import torch

from tests.support.robust_inputs import evidence_inputs
from vrbench.kernels.evidence import plain, weigh_evidence
from vrbench.kernels.evidence.plain import BINS, FLIPPED, OTHER, PLAYER, Scenery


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
    inputs = evidence_inputs(device)
    torch.testing.assert_close(weigh_evidence(*inputs), plain.weigh_evidence(*inputs), atol=1e-5, rtol=0)
