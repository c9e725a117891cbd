import pytest
import torch

from tests.support.kernels import TRITON_DEVICE, random_batch
from vrbench.kernels.clip_views import PIXEL_TYPES, ClipViews
from vrbench.kernels.frame_format import FRAME_BYTES
from vrbench.kernels.hold import cpu, plain


def held_by(form, clips):
    """In two runs, so that the last held frame is carried over."""
    last = [torch.zeros(size, dtype=torch.uint8, device=clips.device) for size in clips.layout[:, FRAME_BYTES]]
    runs = form.hold_still(clips.part(0, 2), last, True), form.hold_still(clips.part(2, clips.length), last, False)
    return [part.cpu() for frames, renewed in runs for part in (frames.data, renewed)] + [one.cpu() for one in last]


@pytest.fixture(params=["numba", "triton"])
def kernel(request):
    if request.param == "numba":
        return cpu, "cpu"
    pytest.importorskip("triton")
    from vrbench.kernels.hold import triton

    return triton, TRITON_DEVICE


def test_a_tile_is_held_until_a_pixel_has_strayed_too_far():
    clip = torch.full((4, 3, 16, 32), 100, dtype=torch.uint8)
    clip[1:, 0, 0, 0] = torch.tensor([102, 103, 104], dtype=torch.uint8)
    clip[1:, 0, 5] = 99
    frames, renewed = plain.hold_still(ClipViews.of_clips([clip], [4], (0, 1)), [clip[0].flatten() * 0], True)
    assert renewed.tolist() == [[6, 0, 0, 1]]
    assert torch.equal(frames.rgb(0)[2], clip[0])
    assert frames.rgb(0)[3, 0, 5].tolist() == [99] * 16 + [100] * 16


@pytest.mark.slow
def test_kernel_equals_twin_on_mixed_formats(kernel):
    form, device = kernel
    frames = random_batch(device=device)
    noise = torch.randint(-1000, 1000, frames.data.shape, generator=torch.Generator().manual_seed(0))
    frames.data.copy_(100 + noise % 3 + 9 * (noise > 995))
    clips = ClipViews.of_batch(frames)
    ours, twins = held_by(form, clips), held_by(plain, clips)
    assert 0 < twins[3].sum() < twins[1][:, 0].sum() * 3
    assert all(map(torch.equal, ours, twins))


@pytest.mark.slow
@pytest.mark.parametrize("dtype", PIXEL_TYPES, ids=str)
@pytest.mark.parametrize(("width", "order"), [(32, (0, 1, 2, 3)), (70, (0, 1, 2, 3)), (21, (2, 3, 0, 1))])
def test_kernel_equals_twin_on_a_callers_tensors(kernel, dtype, width, order):
    form, device = kernel
    generator, clips = torch.Generator().manual_seed(width), []
    for _ in range(2):
        clip = torch.rand(1, 3, 18, width, generator=generator).repeat(4, 1, 1, 1) * 2.2 - 1.1
        clip[2:, 1, 17, -1] += 0.3
        clip[1, 0, 0, :3] = torch.tensor([torch.nan, torch.inf, -torch.inf])
        clip = clip.nan_to_num(0).clamp(-1, 1) * 127 + 128 if dtype == torch.uint8 else clip
        stored = clip.to(device, dtype).permute(order).contiguous()
        clips.append(stored.permute(*map(order.index, range(4))))
    views = ClipViews.of_clips([clips[0], clips[1][1:]], [4, 2], (-1, 1))
    assert all(map(torch.equal, held_by(form, views), held_by(plain, views)))
