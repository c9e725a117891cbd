import numpy as np
import pytest
import torch
from numba import njit

from vrbench.kernels.cell_blobs import cpu, plain


@njit
def _run(evidence, cells, blobs):
    cpu.find_cell_blobs(evidence, cells, blobs)


def on_cpu(evidence, shares, count):
    _run(evidence.numpy(), cpu.Cells.of(shares.numpy()), blobs := np.ones((count, 4), np.float32))
    return torch.from_numpy(blobs)


@pytest.mark.slow
def test_squares_that_touch_are_told_apart_while_one_slides_along_them():
    evidence = torch.zeros(40, 40)
    evidence[5:15, 5:20] = 1
    evidence[15:20, 7:12] = 1
    blobs = on_cpu(evidence, plain.cell_shares(8, 8, 40), 8)
    block = [[x, y] for x in (7.5, 12.5, 17.5) for y in (7.5, 12.5)]
    assert sorted(blobs[:7, :2].round(decimals=3).tolist()) == sorted([*block, [9.5, 17.5]])
    assert blobs[:, 2].tolist() == pytest.approx([1] * 7 + [0], abs=1e-5)


@pytest.mark.parametrize(("columns", "rows", "size", "count"), [(8, 8, 48, 8), (13, 5, 64, 6), (2, 1, 48, 4)])
def test_kernel_equals_twin(columns, rows, size, count, device):
    noise = torch.rand(2, 6, size, size, generator=torch.Generator().manual_seed(size))
    maps, shares = noise[0] * (noise[1] > 0.96), plain.cell_shares(columns, rows, size)
    twins = plain.find_cell_blobs(maps[None].to(device), shares[None].to(device), count)[0].cpu()
    ours = torch.stack([on_cpu(evidence, shares, count) for evidence in maps])
    torch.testing.assert_close(ours, twins, atol=1e-4, rtol=0)
