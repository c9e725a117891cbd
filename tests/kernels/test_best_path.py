import torch
from hypothesis import given
from hypothesis import strategies as st

from vrbench.kernels.best_path import best_path, plain


@given(st.integers(0, 10_000), st.integers(1, 30), st.integers(1, 8))
def test_kernel_equals_twin(seed, length, count):
    generator = torch.Generator().manual_seed(seed)
    xy, worth = (
        torch.rand(3, length, count, 2, generator=generator) * 4,
        torch.rand(3, length, count, generator=generator),
    )
    inputs = xy, (worth - 0.4).clamp(min=0), torch.ones(3, 2)
    assert best_path(*inputs).tolist() == plain.best_path(*inputs).tolist()
