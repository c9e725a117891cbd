import torch
from torch.nn.functional import interpolate

from tests.support.robust_inputs import peaks_inputs
from vrbench.kernels.evidence.plain import FLIPPED, PLAYER
from vrbench.kernels.peaks import find_peaks, plain


def test_a_disc_is_found_within_a_tenth_of_a_sample_and_outranks_a_trail():
    x = torch.arange(48 * 8)[None] / 8 + 1 / 16
    y = x.T
    drawn = ((x - 10.3).hypot(y - 30.8) < 3) | ((y - 12).abs() < 1.5)
    maps = interpolate(drawn[None, None].float(), 48, mode="area").expand(1, 1, 5, 48, 48)
    peaks = plain.find_peaks(maps, torch.full((1, 5, 2), 6.0), 4)[0, 0]
    torch.testing.assert_close(peaks[PLAYER, 0, :2], torch.tensor([10.3, 30.8]), atol=0.1, rtol=0)
    assert peaks[PLAYER, 0, 3] > 0.8
    assert peaks[PLAYER, 3, 2] < 0.6 * peaks[PLAYER, 0, 2]
    assert peaks[PLAYER, 3, 3] < 0.1
    assert peaks[FLIPPED, 0, 2] > peaks[PLAYER, 0, 2]


def test_kernel_equals_twin(device):
    inputs = peaks_inputs(device)
    torch.testing.assert_close(find_peaks(*inputs), plain.find_peaks(*inputs), atol=1e-3, rtol=0)
