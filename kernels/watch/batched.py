"""The pass as a sequence of batched kernels. It never waits for the device.

What doesn't change in a video is joined when its row arrives, and stays joined until a row leaves.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from vrbench.kernels.camera import find_camera, follow_camera
from vrbench.kernels.camera.plain import Guide, Pose
from vrbench.kernels.cell_blobs.plain import find_cell_blobs
from vrbench.kernels.clip_views import ClipViews
from vrbench.kernels.contrast.plain import DEVIATION, contrast
from vrbench.kernels.evidence import weigh_evidence
from vrbench.kernels.evidence.plain import BOX, FLIPPED, OTHER, Scenery
from vrbench.kernels.frame_format import COUNT, FRAME_BYTES
from vrbench.kernels.frames import FrameBatch
from vrbench.kernels.hold import hold_still
from vrbench.kernels.likeness.plain import Patches, unlikeness
from vrbench.kernels.overlay.plain import Tiles, find_lettering, tile_unlikeness
from vrbench.kernels.peaks import find_peaks
from vrbench.kernels.products import matmul
from vrbench.kernels.resample import resample
from vrbench.kernels.watch.inputs import (
    BLANK,
    FLAT,
    MEASURED_EVERY,
    STIRRED,
    THUMBNAIL,
    Marks,
    Notes,
    Start,
    count_tiles,
    join,
    note_shapes,
    select,
)
from vrbench.kernels.watch.memory import VIEW_PIXELS


class _Cameras(NamedTuple):
    """to_ycc: [B, 4, 4]. first: [B, 1, 4]. tile_share: [B, 1], of the level. contrast: [B, 1, 3], the picture's."""

    coarse: Guide
    fine: Guide
    to_ycc: Tensor
    first: Tensor
    tile_share: Tensor
    contrast: Tensor

    def fading(self, thumbnails: Tensor) -> Tensor:
        return 1 - contrast(thumbnails, self.to_ycc, self.first) / self.contrast


class _Measured(NamedTuple):
    """fading: [B, 1, 3], as last measured. frames: int64 [B, 1], so far."""

    fading: Tensor
    frames: Tensor


class _Sought(NamedTuple):
    scenery: Scenery
    marks: Marks
    patches: Patches
    tiles: Tiles


class _Group(NamedTuple):
    """Rows of one view size, sightings and cells, so that a row's numbers never depend on its neighbours."""

    rows: list[int]
    sought: _Sought


_Groups = dict[tuple[int, int, int], _Group]


class BatchedWatch:
    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._held: list[Tensor] = []
        self._groups: _Groups = {}
        # Each has one item for all rows, or none before the first.
        self._cameras: list[_Cameras] = []
        self._poses: list[Pose] = []
        self._measured: list[_Measured] = []

    def add(self, first: ClipViews, starts: Sequence[Start]) -> Notes:
        device = self._device
        held = [torch.empty(size, dtype=torch.uint8, device=device) for size in first.layout[:, FRAME_BYTES].tolist()]
        frames = hold_still(first, held, first=True)[0]
        thumbnails, coarse = _thumbnails(frames), join([start.tensors.coarse for start in starts], device)
        fine = join([start.tensors.fine for start in starts], device)
        to_ycc = self._upload([np.vstack([start.to_ycc, (0, 0, 0, 1)]) for start in starts])
        pose = find_camera(thumbnails, to_ycc[:, :3], self._upload([start.guesses for start in starts]), coarse, fine)
        if any(start.fixed for start in starts):
            # With no slopes to go by, the camera stays where it began.
            follows = self._upload([[[not start.fixed]] for start in starts])
            coarse, fine = (
                one._replace(across=one.across * follows, down=one.down * follows) for one in (coarse, fine)
            )
        tile_share = 1 / (self._upload(count_tiles(first))[:, None] * pose.camera[..., 2:].clamp(max=1).prod(-1))
        wanted = self._upload([[start.contrast] for start in starts])
        cameras, groups = _Cameras(coarse, fine, to_ycc, pose.camera, tile_share, wanted), self._grouped(starts)
        notes = self._sight(frames, thumbnails, pose, cameras, groups) | {"fading": cameras.fading(thumbnails)}

        for key, (rows, sought) in groups.items():
            rows = [len(self._held) + row for row in rows]
            if old := self._groups.get(key):
                rows, sought = old.rows + rows, join([old.sought, sought], device)
            self._groups[key] = _Group(rows, sought)
        self._cameras, self._poses = [join([*self._cameras, cameras], device)], [join([*self._poses, pose], device)]
        measured = _Measured(notes["fading"], torch.ones(len(starts), 1, dtype=torch.int64, device=device))
        self._measured = [join([*self._measured, measured], device)]
        self._held += held
        return notes

    def observe(self, clips: ClipViews) -> Notes:
        (cameras,), (frames, renewed) = self._cameras, hold_still(clips, self._held, first=False)
        thumbnails, renewed = _thumbnails(frames), renewed * cameras.tile_share
        fading = self._as_measured(cameras.fading(thumbnails), renewed, frames.layout[:, COUNT, None])
        renewed.masked_fill_(fading[..., DEVIATION] > BLANK, -1)
        counts, guides = frames.layout[:, COUNT], (cameras.coarse, cameras.fine)
        pose = follow_camera(thumbnails, cameras.to_ycc[:, :3], counts, renewed, self._poses[0], *guides)
        self._poses = [Pose(*(part[:, -1:] for part in pose))]
        return self._sight(frames, thumbnails, pose, cameras, self._groups) | {"fading": fading}

    def keep(self, rows: Sequence[int]) -> None:
        index, places = self._index(rows), {row: place for place, row in enumerate(rows)}
        self._cameras, self._poses = (
            [select(one, index) for one in self._cameras],
            [select(one, index) for one in self._poses],
        )
        self._measured = [select(one, index) for one in self._measured]
        self._held, groups, self._groups = [self._held[row] for row in rows], self._groups, {}
        for key, (members, sought) in groups.items():
            if staying := [place for place, row in enumerate(members) if row in places]:
                sought = select(sought, self._index(staying)) if len(staying) < len(members) else sought
                self._groups[key] = _Group([places[members[place]] for place in staying], sought)

    def _as_measured(self, fading: Tensor, renewed: Tensor, counts: Tensor) -> Tensor:
        """Where the CPU doesn't measure a frame, the last that it does stands for it."""
        (last,), index = self._measured, torch.arange(1, fading.shape[1] + 1, device=self._device)
        measured = ((renewed >= STIRRED) | ((last.frames + index - 1) % MEASURED_EVERY == 1)) & (index <= counts)
        source = (index * measured).cummax(1).values[..., None].expand_as(fading)
        fading = torch.cat([last.fading, fading], dim=1).gather(1, source)
        self._measured = [_Measured(fading[:, -1:].clone(), last.frames + counts)]
        return fading

    def _upload(self, values: object) -> Tensor:
        return torch.from_numpy(np.array(values, np.float32)).to(self._device, non_blocking=True)

    def _index(self, rows: Sequence[int]) -> Tensor:
        # Indexing with rows that are on the host would wait for the device.
        return torch.from_numpy(np.array(rows, np.int64)).to(self._device, non_blocking=True)

    def _grouped(self, starts: Sequence[Start]) -> _Groups:
        members: defaultdict[tuple[int, int, int], list[int]] = defaultdict(list)
        for row, start in enumerate(starts):
            members[start.tensors.scenery.lean.shape[-1], start.sightings, start.tensors.marks.cells.shape[2]].append(
                row
            )
        return {
            key: _Group(rows, join([_Sought(*starts[row].tensors[2:]) for row in rows], self._device))
            for key, rows in members.items()
        }

    def _sight(self, frames: FrameBatch, thumbnails: Tensor, pose: Pose, cameras: _Cameras, groups: _Groups) -> Notes:
        most, counts = max(count for _, count, _ in groups), frames.host_layout[:, COUNT].tolist()
        seen = {"camera": pose.camera, "misfit": pose.misfit}
        shapes = {name: shape for name, shape in note_shapes(most).items() if name not in (*seen, "fading")}
        notes = {name: pose.camera.new_zeros(len(frames), frames.length, *shape) for name, shape in shapes.items()}
        corner_xy, extent_xy = (part.repeat(1, 1, 2) for part in pose.camera.split(2, dim=-1))
        visible = (_between_bars(thumbnails, cameras.first) - corner_xy) / extent_xy * frames.present[..., None]
        by_frame = pose.camera, matmul(pose.drift, cameras.to_ycc[:, None]), visible
        for (size, count, _), (members, sought) in groups.items():
            own, rows = frames.select(torch.tensor(members)), self._index(members)
            length, step = max(counts[row] for row in members), max(VIEW_PIXELS // (len(members) * size**2), 1)
            for start in range(0, length, step):
                run = slice(start, min(start + step, length))
                inputs = (part[:, run].index_select(0, rows) for part in by_frame)
                for name, values in _look(own.part(run.start, run.stop), sought, count, *inputs).items():
                    note = notes[name][(slice(None), slice(None), *map(slice, values.shape[2:]))]
                    note[:, run].index_copy_(0, rows, values)
        return notes | seen


def _thumbnails(frames: FrameBatch) -> Tensor:
    whole = pad(torch.ones(len(frames), frames.length, 2, device=frames.device), (2, 0))
    return resample(frames, whole, THUMBNAIL)


def _between_bars(thumbnails: Tensor, first_camera: Tensor) -> Tensor:
    """The part of each frame [B, T, 3, S, S] that is not padding: x0, y0, x1, y1 [B, T, 4] from 0 to 1.

    A bar is flat, and lies beside where the level began [B, 1, 4]. A camera may zoom into it, or behind it.
    """
    side, luma = thumbnails.shape[-1], thumbnails[:, :, 0]
    busy = torch.stack([luma.amax(axis) - luma.amin(axis) for axis in (-2, -1)], dim=2) > FLAT
    # The first busy line may be partly bar.
    start_xy, end_xy = (((ends.cumsum(-1) == 0).sum(-1) + 1) / side for ends in (busy, busy.flip(-1)))
    corner_xy, extent_xy = first_camera.split(2, dim=-1)
    return torch.cat([start_xy.minimum(corner_xy), (1 - end_xy).maximum(corner_xy + extent_xy)], dim=-1).clamp(0, 1)


def _look(frames: FrameBatch, sought: _Sought, count: int, camera: Tensor, to_ycc: Tensor, visible: Tensor) -> Notes:
    size, marks = sought.scenery.lean.shape[-1], sought.marks
    planes = resample(frames, camera, size)
    maps = weigh_evidence(planes, to_ycc, visible * size, sought.scenery)
    peaks = find_peaks(maps, marks.width_xy, count)
    if marks.cells.shape[2]:
        peaks[:, :, BOX] = find_cell_blobs(maps[:, :, BOX], marks.cells, count)
    centre_xy = (peaks[..., :2] + marks.offset_xy[:, None, :, None]) / (size / 2)
    sightings = torch.cat([centre_xy, peaks[..., 2:3] / marks.strength[:, None, :, None, None], peaks[..., 3:]], dim=-1)
    return {
        "sightings": sightings,
        "unlikeness": unlikeness(planes, to_ycc, sightings[:, :, : BOX + 1], sought.patches),
        "goal_changed": (maps[:, :, OTHER] * marks.goal[:, None]).sum((-2, -1)),
        "lettering": find_lettering(planes, to_ycc, visible * size, sought.scenery),
        "tile_unlikeness": tile_unlikeness(
            planes, to_ycc, sightings[:, :, FLIPPED], sought.patches.scene, sought.tiles
        ),
    }
