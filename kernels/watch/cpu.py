"""The pass on the CPU: every step keeps its last result, and hands on which of its blocks have changed."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from vrbench.kernels.camera.cpu import (
    ACROSS,
    DRIFT,
    MISFIT,
    POSE_SIZE,
    UNFITTED,
    VELOCITY,
    WEIGHT,
    Fitter,
    refit,
    search,
)
from vrbench.kernels.camera.plain import REFIT_SHARE
from vrbench.kernels.cell_blobs.cpu import Cells, find_cell_blobs
from vrbench.kernels.clip_views import LINES, ClipViews
from vrbench.kernels.contrast.cpu import contrast, mark_inside
from vrbench.kernels.contrast.plain import DEVIATION
from vrbench.kernels.evidence.cpu import KINDS, Evidence, show, weigh
from vrbench.kernels.evidence.plain import BOX, FLIPPED, OTHER
from vrbench.kernels.filter_cpu import BAND
from vrbench.kernels.floats_cpu import ALL, LANES, Masks, aligned_zeros, splat
from vrbench.kernels.frame_format import COUNT
from vrbench.kernels.hold.cpu import HeldPlane, Source, renew_tiles
from vrbench.kernels.likeness.cpu import Looks, unlikeness
from vrbench.kernels.overlay.cpu import Signs, tile_unlikeness, update_lettering
from vrbench.kernels.peaks.cpu import Blobs, update_peaks
from vrbench.kernels.pixels_cpu import Floats, Ints, cpu_kernel, cpu_step
from vrbench.kernels.resample.cpu import Sampler, aim, mark_stale, refresh
from vrbench.kernels.vectors_cpu import (
    lane_max,
    lane_sum,
    load,
    maximum,
    minimum,
)
from vrbench.kernels.watch.inputs import (
    BLANK,
    FLAT,
    MEASURED_EVERY,
    STIRRED,
    THUMBNAIL,
    Notes,
    Spread,
    Start,
    count_tiles,
    note_shapes,
)


class _Camera(NamedTuple):
    """Up to the pose and the part of the view that shows. `first` is the first frame's camera, `inside` its mask."""

    held: tuple[HeldPlane, ...]
    samplers: tuple[Sampler, ...]
    thumbnail: Floats
    coarse: Fitter
    fine: Fitter
    to_ycc: Floats
    tiles: int
    guesses: Floats
    pose: Floats
    trial: Floats
    first: Floats
    visible_xyxy: Floats
    inside: Floats
    wanted_contrast: Floats
    fading: Floats
    frames: Ints


class _View(NamedTuple):
    """From there to the sightings. `to_ycc` includes the drift."""

    samplers: tuple[Sampler, ...]
    planes: Floats
    to_ycc: Floats
    shown_xyxy: Ints
    stale: Masks
    evidence: Evidence
    blobs: Blobs
    looks: Looks
    signs: Signs
    strength: Floats
    offset_xy: Floats
    goal: Floats
    cells: Cells


class CpuWatch:
    """`spread` maps a function over rows, in threads if it likes. `skips=False` computes every block of every frame."""

    def __init__(self, spread: Spread = map, *, skips: bool = True) -> None:
        self._spread, self._skips = spread, skips
        self._rows: list[tuple[_Camera, _View]] = []

    def add(self, first: ClipViews, starts: Sequence[Start]) -> Notes:
        rows = [(_new_camera(first, row, start), _new_view(first, row, start)) for row, start in enumerate(starts)]
        notes = self._run(rows, first, is_first=True)
        for (camera, _), start in zip(rows, starts, strict=True):
            if start.fixed:
                camera.coarse.guide[ACROSS:WEIGHT] = camera.fine.guide[ACROSS:WEIGHT] = 0
        self._rows += rows
        return notes

    def observe(self, clips: ClipViews) -> Notes:
        return self._run(self._rows, clips, is_first=False)

    def keep(self, rows: Sequence[int]) -> None:
        self._rows = [self._rows[row] for row in rows]

    def _run(self, rows: Sequence[tuple[_Camera, _View]], clips: ClipViews, *, is_first: bool) -> Notes:
        shapes = note_shapes(max(len(view.blobs.picks_xy) for _, view in rows))
        notes = {name: np.zeros((len(rows), clips.length, *shape), np.float32) for name, shape in shapes.items()}
        work = partial(self._run_row, rows, clips, is_first, list(notes.values()))
        list(self._spread(work, clips.layout[:, COUNT].nonzero()[0].tolist()))
        return {name: torch.from_numpy(values) for name, values in notes.items()}

    def _run_row(
        self, rows: Sequence[tuple[_Camera, _View]], clips: ClipViews, is_first: bool, notes: list[Floats], row: int
    ) -> None:
        count = clips.layout[row, COUNT]
        _watch(Source.of(clips, row), count, is_first, self._skips, *rows[row], *(note[row] for note in notes))
        notes[0][row, count:] = notes[0][row, count - 1]


def _new_camera(first: ClipViews, row: int, start: Start) -> _Camera:
    held = tuple(HeldPlane.new(*shape) for shape in first.planes[row, :, LINES:].tolist())
    samplers, thumbnail = Sampler.for_planes(first, row, THUMBNAIL), aligned_zeros((3, THUMBNAIL, THUMBNAIL))
    coarse, fine = (Fitter.of(guide, 0, THUMBNAIL) for guide in start.tensors[:2])
    pose, trial, camera, visible_xyxy = (np.zeros(size, np.float32) for size in (POSE_SIZE, POSE_SIZE, 4, 4))
    given = start.to_ycc, int(count_tiles(first)[row]), start.guesses
    inside, fading, frames = aligned_zeros((2, THUMBNAIL)), np.zeros(3, np.float32), np.zeros(1, np.int64)
    return _Camera(
        held, samplers, thumbnail, coarse, fine, *given, pose, trial, camera, visible_xyxy,
        inside=inside, wanted_contrast=start.contrast, fading=fading, frames=frames,
    )  # fmt: skip


def _new_view(first: ClipViews, row: int, start: Start) -> _View:
    tensors, size = start.tensors, start.tensors.scenery.lean.shape[-1]
    width_xy, strength, offset_xy, goal, cells = (part.numpy()[0] for part in tensors.marks)
    view = Sampler.for_planes(first, row, size), aligned_zeros((3, size, size)), np.zeros((3, 4), np.float32)
    steps = (
        Evidence.of(tensors.scenery, 0),
        Blobs.of(width_xy, size // 2, start.sightings),
        Looks.of(tensors.patches, 0),
    )
    marks = Signs.of(tensors.tiles, 0, size), strength, offset_xy, goal, Cells.of(cells)
    shown_xyxy, stale = np.zeros(4, np.int64), np.zeros(size // BAND, np.int64)
    parts = *view, shown_xyxy, stale, *steps, *marks
    return _View(*parts)


@cpu_step
def _flat_lines(luma: Floats, backwards: bool) -> int:
    for count in range(len(luma)):
        y = len(luma) - 1 - count if backwards else count
        low = high = load(luma, (y, 0), LANES)
        for x in range(LANES, len(luma), LANES):
            low, high = minimum(low, load(luma, (y, x), LANES)), maximum(high, load(luma, (y, x), LANES))
        if lane_max(high) + lane_max(0 - low) > FLAT:
            return count
    return len(luma)


@cpu_step
def _flat_columns(luma: Floats, backwards: bool) -> int:
    for count in range(len(luma)):
        x = np.uint64(len(luma) - 1 - count if backwards else count)
        low = high = luma[0, x]
        for y in range(len(luma)):
            low, high = min(low, luma[y, x]), max(high, luma[y, x])
        if high - low > FLAT:
            return count
    return len(luma)


@cpu_step
def _find_bars(camera: _Camera, size: int, skips: bool) -> None:
    """Set what lies between them, in a view's pixels."""
    luma, first, pose = camera.thumbnail[0], camera.first, camera.pose
    for side in range(4):
        axis, far = side & 1, side >= 2
        edge = first[axis] + first[2 + axis] * far
        # A bar ends where the level began, so it matters only if the level has moved out past there, into the frame.
        beyond = (edge - pose[axis]) / pose[2 + axis] * size
        if not skips or ((beyond < size - 0.5 and edge < 1) if far else (beyond > 0.5 and edge > 0)):
            refresh(camera.samplers[0], camera.held[0].pixels, luma)
            bar = ((_flat_lines(luma, far) if axis else _flat_columns(luma, far)) + 1) / THUMBNAIL
            edge = max(1 - bar, edge) if far else min(bar, edge)
        camera.visible_xyxy[side] = (min(max(edge, 0.0), 1.0) - pose[axis]) / pose[2 + axis] * size


@cpu_step
def _register(source: Source, index: int, is_first: bool, skips: bool, camera: _Camera) -> bool:
    """Hold the frame and bring the pose up to it. Returns whether that was replaced."""
    pose, first, renewed = camera.pose, camera.first, 0
    first[2], first[3] = (1, 1) if is_first else (first[2], first[3])
    for channel in range(3):
        renewed += renew_tiles(source, channel, index, is_first, camera.held[channel])
    share = np.float32(renewed / (camera.tiles * min(first[2], 1) * min(first[3], 1)))
    pose[UNFITTED] += share
    due = pose[UNFITTED] >= np.float32(REFIT_SHARE)
    measured = share >= np.float32(STIRRED) or camera.frames[0] % MEASURED_EVERY == 1
    camera.frames[0] += 1
    for channel in range(3):
        sampler, held = camera.samplers[channel], camera.held[channel]
        if is_first:
            aim(sampler, first)
        for band in range(0 if skips else len(sampler.stale)):
            sampler.stale[band] = ALL
        mark_stale(sampler, held.renewed)
        if due or measured:
            refresh(sampler, held.pixels, camera.thumbnail[channel])
    if is_first:
        search(camera.thumbnail, camera.to_ycc, camera.guesses, camera.coarse, camera.fine, pose, camera.trial)
        for i in range(4):
            first[i] = pose[i]
        mark_inside(first, camera.inside)
    if measured:
        contrast(camera.thumbnail, camera.to_ycc, camera.inside, camera.fading)
        for i in range(3):
            camera.fading[i] = 1 - camera.fading[i] / camera.wanted_contrast[i]
    if is_first or camera.fading[DEVIATION] > np.float32(BLANK):
        pose[UNFITTED] = 1
        return is_first
    if due:
        refit(camera.thumbnail, camera.to_ycc, camera.coarse, camera.fine, pose, camera.trial)
    return due and pose[UNFITTED] > 0


@cpu_step
def _update_view(camera: _Camera, moved: bool, skips: bool, view: _View) -> None:
    pose, stale = camera.pose, view.stale
    for row in range(3 if moved else 0):
        for column in range(4):
            total = float(pose[DRIFT + 4 * row + 3]) if column == 3 else 0.0
            for inner in range(3):
                total += float(pose[DRIFT + 4 * row + inner]) * camera.to_ycc[inner, column]
            view.to_ycc[row, column] = total
    _find_bars(camera, view.planes.shape[1], skips)
    everywhere = show(camera.visible_xyxy, view.planes.shape[1], view.shown_xyxy)
    for band in range(len(stale)):
        stale[band] = ALL if everywhere else 0
    for channel in range(3):
        sampler, held = view.samplers[channel], camera.held[channel]
        if moved or not skips:
            aim(sampler, pose[:VELOCITY])
        else:
            mark_stale(sampler, held.renewed)
        for band in range(len(stale)):
            stale[band] |= sampler.stale[band]
        refresh(sampler, held.pixels, view.planes[channel])
    weigh(view.planes, view.to_ycc, view.shown_xyxy, stale, view.evidence)
    update_lettering(view.planes, view.to_ycc, view.shown_xyxy, stale, view.evidence, view.signs)
    for kind in range(0 if skips else KINDS):
        for line in range(view.evidence.altered.shape[1]):
            view.evidence.altered[kind, line] = ALL
    update_peaks(view.evidence.maps, view.evidence.altered, view.blobs)
    if len(view.cells.parts):
        find_cell_blobs(view.evidence.maps[BOX], view.cells, view.blobs.peaks[BOX])


@cpu_kernel
def _watch(
    source: Source,
    count: int,
    is_first: bool,
    skips: bool,
    camera: _Camera,
    view: _View,
    cameras: Floats,
    misfits: Floats,
    sightings: Floats,
    unlike: Floats,
    goal_changed: Floats,
    fading: Floats,
    lettering: Floats,
    untiled: Floats,
) -> None:
    maps, peaks = view.evidence.maps, view.blobs.peaks
    half = maps.shape[1]
    for index in range(count):
        _update_view(camera, _register(source, index, is_first, skips, camera), skips, view)
        for i in range(4):
            cameras[index, i] = camera.pose[i]
        for i in range(3):
            fading[index, i] = camera.fading[i]
        misfits[index] = camera.pose[MISFIT]
        for kind in range(KINDS):
            for pick in range(peaks.shape[1]):
                peak, sighting = peaks[kind, pick], sightings[index, kind, pick]
                for axis in range(2):
                    sighting[axis] = (peak[axis] + view.offset_xy[kind, axis]) / half
                sighting[2], sighting[3] = peak[2] / view.strength[kind], peak[3]
                if kind <= BOX:
                    unlike[index, kind, pick] = unlikeness(view.planes, view.to_ycc, kind, sighting, view.looks)
                elif kind == FLIPPED:
                    untiled[index, pick] = tile_unlikeness(view.planes, view.to_ycc, sighting, view.looks, view.signs)
        for line in range(lettering.shape[1]):
            for i in range(3):
                lettering[index, line, i] = view.signs.lettering[line, i]
        covered = splat(0)
        for y in range(half):
            for x in range(0, half, LANES):
                covered += load(maps, (OTHER, y, x), LANES) * load(view.goal, (y, x), LANES)
        goal_changed[index] = lane_sum(covered)
