"""Each custom kernel beside its plain torch twin, on the frames of a reward call: 64 clips of 512×512×193.

python -m benchmarks.kernels [--kernels camera peaks] [--device cpu --quick]

CUDA runs the Triton forms and the CPU the Numba ones. Twins get the first few frames only, so compare the rates.
A time is the median of five calls, with their range.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from statistics import median
from types import ModuleType

import torch
from torch import Tensor
from torch.nn.functional import interpolate

from benchmarks.common import describe_machine
from vrbench.kernels import camera, evidence, fidelity, hold, lucas_kanade, ncc, peaks, resample
from vrbench.kernels.camera import plain as plain_camera
from vrbench.kernels.clip_views import ClipViews
from vrbench.kernels.devices import resolve_device
from vrbench.kernels.evidence import plain as plain_evidence
from vrbench.kernels.fidelity import plain as plain_fidelity
from vrbench.kernels.frames import BT601, FrameBatch, FrameFormat
from vrbench.kernels.hold import plain as plain_hold
from vrbench.kernels.lucas_kanade import plain as plain_flow
from vrbench.kernels.lucas_kanade.pyramids import Pyramids
from vrbench.kernels.lucas_kanade.settings import TEMPLATE_SHAPE
from vrbench.kernels.ncc import plain as plain_ncc
from vrbench.kernels.peaks import plain as plain_peaks
from vrbench.kernels.resample import plain as plain_resample
from vrbench.kernels.watch.inputs import THUMBNAIL, join
from vrbench.tracking.robust.camera import COARSE, FINE, first_guesses, make_guide
from vrbench.tracking.robust.template import SIGHTINGS

FIDELITY_STRIDE, FLOW_POINTS, REPEATS = 5, 9, 5
CLIP_BYTES = 1 << 30
Work = Callable[[], object]


@dataclass(frozen=True)
class Sizes:
    rows: int = 64
    frames: int = 193
    twin_frames: int = 20
    side_px: int = 512
    view_px: int = 128
    template_px: int = 34
    margin_px: int = 50


QUICK = Sizes(rows=2, frames=6, twin_frames=5, side_px=64, view_px=32, template_px=8, margin_px=6)


def standard_clips_that_fit(device: torch.device) -> int:
    """Up to a full batch. A clip in bfloat16 and its copies as bytes take 0.5 GB, and the work on them some more."""
    if device.type != "cuda":
        return Sizes.rows
    return max(min(torch.cuda.get_device_properties(device).total_memory // CLIP_BYTES, Sizes.rows), 1)


def clips(sizes: Sizes, device: torch.device) -> FrameBatch:
    """A still board in YUV, crossed by a bright square. Each row has its own copy, so no cache holds them all."""
    side, box = sizes.side_px, sizes.template_px
    board = torch.rand(1, 1, 24, 16, generator=torch.Generator().manual_seed(0)) * 160 + 40
    clip = interpolate(board, (side * 3 // 2, side))[0].byte().repeat(sizes.frames, 1, 1)
    for index, frame in enumerate(clip):
        frame[box + 2 : 2 * box - 2, box + 2 + index : 2 * box - 2 + index] = 235
    return FrameBatch.pack([clip.to(device)] * sizes.rows, [FrameFormat(side, side, BT601)] * sizes.rows)


def _each_frame(frames: FrameBatch, values: list | float) -> Tensor:
    value = torch.tensor(values, device=frames.device)
    return value.expand(len(frames), frames.length, *value.shape).contiguous()


def _views(frames: FrameBatch, size: int) -> Tensor:
    return resample.resample(frames, _each_frame(frames, [0.0, 0, 1, 1]), size)


def _ncc(form: ModuleType, frames: FrameBatch, sizes: Sizes) -> Work:
    boxes = torch.full((len(frames), 4), sizes.template_px)
    templates = ncc.Templates.cut(frames, boxes)
    return partial(form.follow_templates, frames, templates, boxes[:, :2].to(frames.device), sizes.margin_px)


def _fidelity(form: ModuleType, frames: FrameBatch, sizes: Sizes) -> Work:
    reference = _views(frames.part(0, 1), sizes.side_px)[:, 0, 0].byte()
    masks = _each_frame(frames, [[8, 8, 42, 42]] * 3)[:, : frames.length // FIDELITY_STRIDE].contiguous()
    return partial(form.count_unchanged, frames, reference, masks, FIDELITY_STRIDE, 5)


def _flow(form: ModuleType, frames: FrameBatch, sizes: Sizes) -> Work:
    shares = torch.rand(len(frames), FLOW_POINTS, 2, generator=torch.Generator().manual_seed(0))
    points_xy, pyramids = ((shares + 1) * sizes.template_px).to(frames.device), Pyramids.empty_like(frames)
    wanted = torch.ones_like(points_xy[..., 0], dtype=torch.bool)
    templates = points_xy.new_zeros(*wanted.shape, *TEMPLATE_SHAPE, dtype=torch.int16)

    def follow() -> list[tuple[Tensor, Tensor]]:
        steps = []
        for index in range(frames.length):
            form.fill_pyramids(pyramids, frames, index)
            moved_xy, found = form.track_points(pyramids, points_xy, wanted, templates)
            form.cut_templates(pyramids, points_xy, wanted, templates)
            steps.append((moved_xy.where(found[..., None], 0), found))
        return steps

    return follow


def _hold(form: ModuleType, frames: FrameBatch, sizes: Sizes) -> Work:
    """On bfloat16 RGB, as a trainer has it."""
    clip = frames.rgb(0).bfloat16() / 255
    views = ClipViews.of_clips([clip.clone() for _ in range(len(frames))], [len(clip)] * len(frames), (0, 1))
    last = [torch.zeros(clip[0].numel(), dtype=torch.uint8, device=frames.device) for _ in range(len(frames))]

    def renew() -> tuple[Tensor, Tensor]:
        held, renewed = form.hold_still(views, last, first=True)
        return held.data.view(len(frames), frames.length, -1), renewed

    return renew


def _resample(form: ModuleType, frames: FrameBatch, sizes: Sizes) -> Work:
    return partial(form.resample, frames, _each_frame(frames, [0.01, 0.01, 0.98, 0.98]), sizes.view_px)


def _camera(form: ModuleType, frames: FrameBatch, sizes: Sizes) -> partial[object]:
    thumbnails, first = _views(frames, THUMBNAIL), frames.part(0, 1)
    still, same = thumbnails[0, 0].cpu(), _each_frame(first, torch.eye(4)[:3].tolist())
    guides = (make_guide(still, torch.zeros_like(still[0]), size) for size in (COARSE, FINE))
    whole = _each_frame(first, [0.0, 0, 1, 1])
    last = plain_camera.Pose(whole, torch.zeros_like(whole), same, *(whole.new_zeros(len(frames), 1) for _ in range(2)))
    coarse, fine = (join([guide] * len(frames), frames.device) for guide in guides)
    return partial(
        form.follow_camera, thumbnails, same[:, 0], frames.present.sum(1), _each_frame(frames, 1.0), last, coarse, fine
    )


def _search(form: ModuleType, frames: FrameBatch, sizes: Sizes) -> Work:
    """Each row has a zoom of its own, so a graph that kept the inputs that it was recorded with would be found out."""
    first = frames.part(0, 1)
    _, to_ycc, *_, coarse, fine = _camera(form, first, sizes).args
    windows = torch.tensor([[[0.01 * row] * 2 + [1 - 0.03 * row] * 2] for row in range(len(frames))])
    thumbnails = resample.resample(first, windows.to(frames.device), THUMBNAIL)
    guesses = _each_frame(first, first_guesses(1)[:1].tolist())[:, 0]
    return partial(form.find_camera, thumbnails, to_ycc, guesses, coarse, fine)


def _evidence(form: ModuleType, frames: FrameBatch, sizes: Sizes) -> Work:
    planes = _views(frames, sizes.view_px)
    still, table = planes[:, 0].contiguous(), planes.new_full((len(frames), plain_evidence.BINS**3, 4), 0.3)
    scenery = plain_evidence.Scenery(still, still, -torch.ones_like(still[:, 0]), table)
    visible = _each_frame(frames, [0.0, 0, sizes.view_px, sizes.view_px])
    return partial(form.weigh_evidence, planes, _each_frame(frames, torch.eye(4)[:3].tolist()), visible, scenery)


def _peaks(form: ModuleType, frames: FrameBatch, sizes: Sizes) -> Work:
    maps = _evidence(evidence, frames, sizes)()
    return partial(form.find_peaks, maps, torch.full((len(frames), 5, 2), 4.0, device=frames.device), SIGHTINGS)


# How to prepare a call, the kernel's package, and its twin.
KERNELS = {
    "ncc": (_ncc, ncc, plain_ncc),
    "fidelity": (_fidelity, fidelity, plain_fidelity),
    "lucas_kanade": (_flow, lucas_kanade, plain_flow),
    "hold": (_hold, hold, plain_hold),
    "resample": (_resample, resample, plain_resample),
    "camera": (_camera, camera, plain_camera),
    "evidence": (_evidence, evidence, plain_evidence),
    "peaks": (_peaks, peaks, plain_peaks),
}
# On CUDA the search is a graph.
CHECKED = KERNELS | {"camera_search": (_search, camera, plain_camera)}


def timings_s(work: Work, device: torch.device, repeats: int = REPEATS) -> list[float]:
    """Of a few calls, after one that compiles."""
    times = []
    for _ in range(repeats + 1):
        started = time.perf_counter()
        work()
        if device.type == "cuda":
            torch.cuda.synchronize(device)
        times.append(time.perf_counter() - started)
    return times[1:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kernels", nargs="+", choices=list(KERNELS), default=list(KERNELS))
    parser.add_argument("--device", default="auto")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to check that it runs")
    arguments = parser.parse_args()
    device = resolve_device(arguments.device)
    sizes = QUICK if arguments.quick else Sizes(rows=standard_clips_that_fit(device))
    print(f"{describe_machine()}; on {device}, {sizes}")
    frames = clips(sizes, device)
    for name in arguments.kernels:
        prepare, kernel, twin = KERNELS[name]
        times = timings_s(prepare(kernel, frames, sizes), device)
        twin_seconds = median(timings_s(prepare(twin, frames.part(0, sizes.twin_frames), sizes), device))
        rate, twin_rate = sizes.rows * sizes.frames / median(times), sizes.rows * sizes.twin_frames / twin_seconds
        took = f"{median(times) * 1e3:.2f} ms ({min(times) * 1e3:.2f} to {max(times) * 1e3:.2f})"
        print(f"{name}: {took}, {rate:,.0f} frames/s, {rate / twin_rate:.2f}× its twin", flush=True)


if __name__ == "__main__":
    main()
