"""Watching a failed video again, where the watcher's first look can't have been right.

It follows no rotation or tilt, and takes what the picture shows at the start for the player. Few videos need either
mended, so the others don't pay for it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from vrbench.kernels.clip_views import ClipViews
from vrbench.records.results import Fault, Verdict
from vrbench.referee import thresholds as limit
from vrbench.referee.prepared_level import PreparedLevel
from vrbench.referee.verdict import JudgedVideo, judge_videos
from vrbench.referee.words import AT_THE_END, first_failing
from vrbench.tracking.robust import tilt
from vrbench.tracking.robust.start_marker import learn_player
from vrbench.tracking.robust.watcher import NOTES, Watcher
from vrbench.video.margins import shrunk
from vrbench.video.pictures import Pixels

# The frames [H, W, 3] at these rising indices.
FramesAt = Callable[[Sequence[int]], Iterator[Pixels]]

RUN_FRAMES, PROBED_FRAMES, SAMPLED_FRAMES, SAMPLED_PIXELS = 16, 3, 48, 12 << 20
FITTED_EVERY = 4
# A share of the level: a video that fails with no more mismatch than this, over its first frame's, isn't tilted.
TILTED_MISFIT = 0.05
# Level sizes by which a corner must be off the upright rectangle.
LEAST_TILT = 0.008
# The most of the mismatch that may be left with the tilt undone.
LEFT_UNEXPLAINED = 0.6


def second_look(
    first: JudgedVideo, misfit: np.ndarray, prepared: PreparedLevel, frames_at: FramesAt, fps: float | None
) -> JudgedVideo:
    """`first` and `misfit` [T] are the first look's. Returns the result that stands."""
    if first.verdict.solved:
        return first
    tilted = _is_tilted(first, misfit, prepared, frames_at)
    relearnt = None if "wrong_level" in first.verdict.doubts else _with_start_marker(first, prepared, frames_at)
    if not (tilted or relearnt):
        return first
    prepared, count = relearnt or prepared, len(misfit)
    # The watcher looks at no more pixels than these.
    side_px = round(2 * prepared.template.view_size / first.camera[:, 2:].min(axis=1).max())
    frames = (shrunk(frame, side_px) for frame in frames_at(range(count)))
    tilts: list[tilt.Homography] = []
    runs = _upright_runs(frames, prepared, first.camera[0], tilts) if tilted else map(_planes, _runs(frames))

    # Where only a tilt could excuse the fault, judging once just past it may save watching the rest.
    fault = None if relearnt else first_failing(first.verdict.faults)
    for notes in _watch(runs, prepared, count, pause_after=fault.frame + RUN_FRAMES // 2 if fault else count):
        watched = notes["misfit"].shape[1]
        (second,) = judge_videos(notes, [watched], [prepared], [fps] if fps else None, graded=first.grades is not None)
        if not relearnt and _tilt_is_no_excuse(first.verdict, second.verdict, ended=watched == count):
            return first
    return _with_tilt(second, tilts) if tilted else second


def _tilt_is_no_excuse(first: Verdict, second: Verdict, *, ended: bool) -> bool:
    """On a sparse board the fit may follow a stray player or a dragged goal, which then seems to be progress."""
    before, after = first_failing(first.faults), first_failing(second.faults)
    if after and after.kind in AT_THE_END and not ended:
        return False
    return bool(
        before and after and (after.frame <= before.frame + limit.FLICKER_FRAMES or before.kind == "wrong_object_moved")
    )


def _is_tilted(judged: JudgedVideo, misfit: np.ndarray, prepared: PreparedLevel, frames_at: FramesAt) -> bool:
    """Only up to where it fails, since a fault that came before any tilt stands."""
    fault = first_failing(judged.verdict.faults)
    frame = min((fault.frame if fault else 0) + limit.FLICKER_FRAMES, len(misfit) - 1)
    mismatched = misfit[: frame + 1] >= TILTED_MISFIT + (misfit[0] if fault else 0)
    if prepared.template.bare or not mismatched[-1]:
        return False
    # A fit to thin walls doesn't reach far, so it is led there from where the mismatch began.
    indices = np.unique(np.linspace(mismatched.argmax(), frame, PROBED_FRAMES).round().astype(int)).tolist()
    finder, found = tilt.LevelFinder(prepared.template), None
    for index, pixels in zip(indices, frames_at(indices), strict=True):
        guess = tilt.of_rectangle(judged.camera[index]) if found is None else found
        if (found := finder.fit(pixels, guess)) is None:
            return False
    assert found is not None
    # A patch that is redrawn drags the fit too, which then explains little more than the rectangle did.
    tilted, level = (finder.unexplained(pixels, one) for one in (found, tilt.of_rectangle(judged.camera[frame])))
    return tilt.tilt_size(found) > LEAST_TILT and tilted < LEFT_UNEXPLAINED * level


def _with_start_marker(judged: JudgedVideo, prepared: PreparedLevel, frames_at: FramesAt) -> PreparedLevel | None:
    """We draw no start markers, so on a level of ours whatever stays at the start is the player."""
    level, count = prepared.level, len(judged.camera)
    if not level.is_foreign or level.boxes:
        return None
    most = min(SAMPLED_FRAMES, max(SAMPLED_PIXELS // (level.width * level.height), 8))
    indices = np.unique(np.linspace(0, count - 1, most).round().astype(int)).tolist()
    frames, size_xy = zip(frames_at(indices), judged.camera[indices], strict=True), (level.width, level.height)
    boards = torch.cat([tilt.cut_out(_planes([frame]), board_xywh, size_xy) for frame, board_xywh in frames])
    learnt = learn_player(boards, level)
    return learnt and replace(prepared, template=prepared.template.from_picture(boards[0], learnt))


def _upright_runs(
    frames: Iterable[Pixels], prepared: PreparedLevel, first_xywh: np.ndarray, found: list[tilt.Homography]
) -> Iterator[Tensor]:
    """Adds each frame's homography to `found`. Between fits it moves evenly, and one that fails keeps the last."""
    finder, last = tilt.LevelFinder(prepared.template), tilt.of_rectangle(first_xywh)
    for run in _runs(frames):
        for start in range(0, len(run), FITTED_EVERY):
            part = run[start : start + FITTED_EVERY]
            fitted = finder.fit(part[-1], last)
            ends = last, last if fitted is None else fitted / fitted[2, 2]
            found.extend(np.linspace(*ends, len(part) + 1)[1:])
            last = ends[1]
        yield _planes([tilt.upright(frame, one) for frame, one in zip(run, found[-len(run) :], strict=True)])


def _with_tilt(judged: JudgedVideo, found: Sequence[tilt.Homography]) -> JudgedVideo:
    verdict = judged.verdict
    shifted = [frame for frame, one in enumerate(found) if tilt.tilt_size(one) > limit.CAMERA_SHIFT]
    reported = any(fault.kind == "camera_moved" for fault in (*verdict.faults, *verdict.after_arrival))
    if shifted and not reported and "wrong_level" not in verdict.doubts:
        arrived = verdict.solved and verdict.move_frames and shifted[0] > verdict.move_frames[-1]
        field = "after_arrival" if arrived else "faults"
        faults = sorted([*getattr(verdict, field), Fault("camera_moved", shifted[0])], key=lambda fault: fault.frame)
        verdict = replace(verdict, after_arrival=faults) if arrived else replace(verdict, faults=faults)
    return judged._replace(verdict=verdict, tilt=np.stack([tilt.tilt_of(one) for one in found]))


def _runs(frames: Iterable[Pixels]) -> Iterator[list[Pixels]]:
    """The first frame alone, as the watcher takes it."""
    frames, count = iter(frames), 1
    while run := list(islice(frames, count)):
        yield run
        count = RUN_FRAMES


def _planes(run: Sequence[Pixels]) -> Tensor:
    return torch.from_numpy(np.stack(run)).permute(0, 3, 1, 2).contiguous()


def _watch(
    runs: Iterator[Tensor], prepared: PreparedLevel, count: int, pause_after: int
) -> Iterator[dict[str, Tensor]]:
    """The notes on all frames so far: once when more than `pause_after` have been watched, and once at the end."""
    watcher, parts, watched = Watcher(torch.device("cpu")), list[dict[str, Tensor]](), 0
    for run in runs:
        views = ClipViews.of_clips([run], [len(run)], (0, 255))
        parts.append(watcher.observe(views) if parts else watcher.add(views, [prepared.template]))
        watched += len(run)
        if watched > pause_after or watched == count:
            pause_after = count
            yield {name: torch.cat([part[name] for part in parts], dim=1) for name in NOTES}
