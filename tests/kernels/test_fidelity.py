import pytest
import torch

from tests.support.kernels import TRITON_DEVICE, kernel_form, random_batch, rgb_batch
from vrbench.kernels.fidelity import plain


def test_overlapping_masks_count_once_and_the_tolerance_is_inclusive():
    clip = torch.full((2, 3, 4, 6), 100, dtype=torch.uint8)
    clip[1, :, 3, :2], clip[1, :, 3, 2:5], clip[1, :, 0, 0] = 105, 106, 0
    masks = torch.tensor([[[[0, 0, 2, 2], [1, 1, 3, 2]]]])
    counts = plain.count_unchanged(rgb_batch([clip]), clip[:1, 0], masks, 2, 5)
    assert counts.tolist() == [[[24 - 5 - 3, 24 - 5]]]


@pytest.mark.parametrize(("name", "device"), [("cpu", "cpu"), ("triton", TRITON_DEVICE)])
def test_kernel_equals_twin(name, device):
    kernel = kernel_form("fidelity", name)
    generator = torch.Generator().manual_seed(0)
    reference = torch.randint(256, (3, 44, 47), generator=generator, dtype=torch.uint8).to(device)
    corners = torch.randint(-5, 45, (3, 3, 3, 2), generator=generator)
    arguments = random_batch(device=device), reference, torch.cat([corners, corners + 14], -1).to(device), 2, 60
    assert kernel.count_unchanged(*arguments).tolist() == plain.count_unchanged(*arguments).tolist()
