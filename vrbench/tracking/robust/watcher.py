"""The robust tracker's pass over the frames. It keeps a few numbers of each, and no pixels."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor

from vrbench.kernels.evidence import weigh_evidence
from vrbench.kernels.evidence.plain import BOX, CHANGED, FLIPPED
from vrbench.kernels.frames import COUNT, FrameBatch
from vrbench.kernels.resample import resample
from vrbench.tracking.robust.camera import THUMBNAIL, Guide, Registrar
from vrbench.tracking.robust.colours import planes_to_ycc, recolour
from vrbench.tracking.robust.likeness import unlikeness
from vrbench.tracking.robust.peaks import find_peaks
from vrbench.tracking.robust.stage import Props, Stage, join
from vrbench.tracking.tracker import stack_rows

# Frames registered together, each from the camera before them. Every run but a video's last is a multiple of it.
BLOCK = 5
# View pixels worked on at once: what stays in a core's cache, and what fills a GPU.
VIEW_PIXELS = {"cpu": 1 << 19, "cuda": 1 << 26}

Notes = dict[str, Tensor]
NOTES = "camera", "misfit", "sightings", "unlikeness", "goal_changed"


class Watcher:
    """Rows join and leave between runs of frames. The notes on a frame are, each [B, length, ...]:

    camera [4]: the level's rectangle in the frame. misfit: the share of it that doesn't match the picture.
    sightings [4, K, 4]: of the player, boxes, the goal and flipped ground: x, y (in level widths and heights),
        strength (1 is as in the picture) and roundness.
    unlikeness [2, K]: of the first two kinds. goal_changed: the share of the goal that no longer shows.
    """

    def __init__(self, device: torch.device) -> None:
        self._device, self._registrar = device, Registrar(device)
        self._stages: list[Stage] = []
        self._camera, self._drift = torch.empty(0, 1, 4, device=device), torch.empty(0, 1, 3, 4, device=device)

    def add(self, first: FrameBatch, stages: Sequence[Stage]) -> Notes:
        to_ycc = planes_to_ycc(first).to(self._device)[:, None]
        width, height = first.host_size_xy.unbind(1)
        aspect = torch.tensor([stage.level.width / stage.level.height for stage in stages]) * height / width
        camera, drift, misfit = self._registrar.find(_thumbnails(first, to_ycc), aspect, *self._guides(stages))
        self._stages += stages
        self._camera, self._drift = torch.cat([self._camera, camera]), torch.cat([self._drift, drift])
        return self._sight(first, stages, camera, drift @ to_ycc) | {"camera": camera, "misfit": misfit}

    def observe(self, frames: FrameBatch) -> Notes:
        to_ycc = planes_to_ycc(frames).to(self._device)[:, None]
        thumbnails, guides, fits = _thumbnails(frames, to_ycc), self._guides(self._stages), []
        for start in range(0, frames.length, BLOCK):
            fit = self._registrar.follow(thumbnails[:, start : start + BLOCK], self._camera, self._drift, *guides)
            fits.append(fit)
            whole = frames.layout[:, COUNT, None, None] >= start + BLOCK
            self._camera = torch.where(whole, fit[0][:, -1:], self._camera)
            self._drift = torch.where(whole[..., None], fit[1][:, -1:], self._drift)
        camera, drift, misfit = (torch.cat(parts, dim=1) for parts in zip(*fits, strict=True))
        return self._sight(frames, self._stages, camera, drift @ to_ycc) | {"camera": camera, "misfit": misfit}

    def keep(self, rows: Tensor) -> None:
        self._stages = [self._stages[row] for row in rows.tolist()]
        self._camera, self._drift = self._camera[rows], self._drift[rows]

    def _guides(self, stages: Sequence[Stage]) -> tuple[Guide, Guide]:
        props = [stage.props for stage in stages]
        return join([one.coarse for one in props], self._device), join([one.fine for one in props], self._device)

    def _sight(self, frames: FrameBatch, stages: Sequence[Stage], camera: Tensor, to_ycc: Tensor) -> Notes:
        """Rows go in groups of one view size, so that a row's numbers never depend on its neighbours."""
        groups: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
        for row, stage in enumerate(stages):
            groups[stage.view_size, stage.sightings].append(row)
        found: defaultdict[str, list[Tensor]] = defaultdict(list)
        for (size, count), members in groups.items():
            rows, props = torch.tensor(members), join([stages[row].props for row in members], self._device)
            own, own_camera, own_ycc = frames.select(rows), camera[rows], to_ycc[rows]
            length = max(VIEW_PIXELS[self._device.type] // (len(rows) * size**2), 1)
            parts = [
                _sight(
                    own.part(at, at + length),
                    own_camera[:, at : at + length],
                    own_ycc[:, at : at + length],
                    props,
                    count,
                )
                for at in range(0, frames.length, length)
            ]
            for name in parts[0]:
                found[name].append(torch.cat([part[name] for part in parts], dim=1))
        order = torch.tensor([row for members in groups.values() for row in members]).argsort()
        return {name: stack_rows(parts)[order] for name, parts in found.items()}


def _thumbnails(frames: FrameBatch, to_ycc: Tensor) -> Tensor:
    whole = (torch.arange(4, device=frames.device) // 2).float()
    return recolour(to_ycc, resample(frames, whole.expand(len(frames), frames.length, 4), THUMBNAIL))


def _sight(frames: FrameBatch, camera: Tensor, to_ycc: Tensor, props: Props, count: int) -> Notes:
    size, marks = props.scenery.lean.shape[-1], props.marks
    planes = resample(frames, camera, size)
    corner_xy, extent_xy = camera.split(2, dim=-1)
    visible_xyxy = torch.cat([-corner_xy / extent_xy, (1 - corner_xy) / extent_xy], dim=-1) * size
    maps = weigh_evidence(planes, to_ycc, visible_xyxy, props.scenery)
    peaks = find_peaks(maps[:, :, : FLIPPED + 1], marks.blur, marks.width_xy, count)
    centre_xy = (peaks[..., :2] + marks.offset_xy[:, None, :, None]) / (size / 2)
    strength = peaks[..., 2:3] / marks.strength[:, None, :, None, None]
    return {
        "sightings": torch.cat([centre_xy, strength, peaks[..., 3:]], dim=-1),
        "unlikeness": unlikeness(planes, to_ycc, centre_xy[:, :, : BOX + 1], props.patches),
        "goal_changed": (maps[:, :, CHANGED] * marks.goal[:, None]).sum((-2, -1)),
    }
