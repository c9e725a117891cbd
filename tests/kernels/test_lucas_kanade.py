from importlib import import_module

import cv2
import pytest
import torch

from tests.support.kernels import rgb_batch
from tests.support.textured import OPENCV_FLOW, sliding_texture
from vrbench.kernels.frames import BT601, FrameBatch, FrameFormat, YuvMatrix, to_grey
from vrbench.kernels.lucas_kanade import plain
from vrbench.kernels.lucas_kanade.pyramids import Pyramids
from vrbench.kernels.lucas_kanade.settings import TEMPLATE_SHAPE

# Three levels in use, then two, then one.
SIZES = [(97, 70), (45, 64), (23, 12)]


@pytest.fixture(params=["plain", "cpu", "triton"])
def backend(request):
    """A module and the device for its tensors. With no GPU, Triton's interpreter runs on the CPU."""
    if request.param == "triton":
        pytest.importorskip("triton")
    on_gpu = request.param != "cpu" and torch.cuda.is_available()
    return import_module(f"vrbench.kernels.lucas_kanade.{request.param}"), "cuda" if on_gpu else "cpu"


def pairs_and_points(count, step_xy):
    """Two frames of each size, the first pair with a flat corner; points all over them and beyond their edges."""
    clips = [sliding_texture(seed, *size, 2, step_xy) for seed, size in enumerate(SIZES)]
    clips[0][..., :24, :24] = 90
    shares = torch.rand(len(SIZES), count, 2, generator=torch.Generator().manual_seed(0))
    return clips, shares * (torch.tensor(SIZES)[:, None] + 20) - 10


def follow(kernels, device, clips, points_xy, wanted):
    frames = rgb_batch([clip.to(device) for clip in clips])
    pyramids, points_xy, wanted = Pyramids.empty_like(frames), points_xy.to(device), wanted.to(device)
    templates = torch.full((*wanted.shape, *TEMPLATE_SHAPE), 7, dtype=torch.int16, device=device)
    kernels.fill_pyramids(pyramids, frames, 0)
    kernels.cut_templates(pyramids, points_xy, wanted, templates)
    kernels.fill_pyramids(pyramids, frames, 1)
    moved_xy, found = kernels.track_points(pyramids, points_xy, wanted, templates)
    assert (templates[~wanted] == 7).all()
    return moved_xy.cpu(), found.cpu()


def test_pyramids_are_opencvs_for_any_size_and_format(backend):
    kernels, device = backend
    full_range = YuvMatrix.from_weights(0.2126, 0.0722, full_range=True)
    forms = [FrameFormat(37, 31, BT601), FrameFormat(20, 9), FrameFormat(16, 18, full_range), FrameFormat(2, 1, BT601)]
    random = torch.Generator().manual_seed(0)
    clips = [torch.randint(256, (2, form.frame_bytes), generator=random).byte().to(device) for form in forms]
    frames = FrameBatch.pack([*clips, clips[0][:1]], [*forms, forms[0]])
    pyramids = Pyramids.empty_like(frames)
    kernels.fill_pyramids(pyramids, frames, 1)
    for row in range(len(forms)):
        expected = to_grey(frames.rgb(row))[1].cpu().numpy()
        for offset, width, height in pyramids.layout[row].tolist():
            assert pyramids.data[offset : offset + width * height].view(height, width).tolist() == expected.tolist()
            expected = cv2.pyrDown(expected)


@pytest.mark.parametrize("backend", ["plain", "cpu"], indirect=True)
@pytest.mark.parametrize("step_xy", [(0, 0), (0.4, -1.3), (-4.6, 3.2)])
def test_shifts_and_flags_are_opencvs(backend, step_xy):
    clips, points_xy = pairs_and_points(150, step_xy)
    moved_xy, found = follow(*backend, clips, points_xy, torch.ones(points_xy.shape[:2], dtype=torch.bool))
    for row, clip in enumerate(clips):
        expected, status, _ = cv2.calcOpticalFlowPyrLK(
            *to_grey(clip).numpy(), points_xy[row].numpy(), None, **OPENCV_FLOW
        )
        assert found[row].tolist() == status[:, 0].astype(bool).tolist()
        assert 30 < found[row].sum() < 150
        assert (moved_xy[row] - torch.from_numpy(expected))[found[row]].abs().max() < 0.1


@pytest.mark.slow
@pytest.mark.parametrize(("backend", "count"), [("cpu", 200), ("triton", 5)], indirect=["backend"])
def test_compiled_forms_equal_the_twin_bit_for_bit(backend, count):
    clips, points_xy = pairs_and_points(200 if backend[1] == "cuda" else count, (-2.6, 1.2))
    wanted = torch.ones(points_xy.shape[:2], dtype=torch.bool)
    wanted[:, 1] = False
    expected_xy, expected = follow(plain, "cpu", clips, points_xy, wanted)
    moved_xy, found = follow(*backend, clips, points_xy, wanted)
    assert expected.any()
    assert not expected[wanted].all()
    assert torch.equal(found, expected)
    assert torch.equal(moved_xy[found], expected_xy[found])
