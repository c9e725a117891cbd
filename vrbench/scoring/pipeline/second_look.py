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
from vrbench.referee.verdict import Ruling, judge
from vrbench.referee.words import AT_THE_END, first_failing
from vrbench.tracking.robust import tilt
from vrbench.tracking.robust.start_marker import learn_player
from vrbench.tracking.robust.watcher import NOTES, Watcher
from vrbench.video.margins import shrunk
from vrbench.video.pictures import Pixels

# The frames [H, W, 3] at these rising indices.
Footage = Callable[[Sequence[int]], Iterator[Pixels]]

RUN_FRAMES, PROBED_FRAMES, SAMPLED_FRAMES, SAMPLED_PIXELS = 16, 3, 48, 12 << 20
FITTED_EVERY = 4
# A share of the level: a video that fails with no more mismatch than this, over its first frame's, isn't tilted.
TILTED_MISFIT = 0.05
# Level sizes by which a corner must be off the upright rectangle.
LEAST_TILT = 0.008
# The most of the mismatch that may be left with the tilt undone.
LEFT_UNEXPLAINED = 0.6


def second_look(
    ruling: Ruling, misfit: np.ndarray, prepared: PreparedLevel, footage: Footage, fps: float | None
) -> Ruling:
    """`ruling` and `misfit` [T] are the first look's. Returns the ruling that stands."""
    verdict = ruling.verdict
    if verdict.solved:
        return ruling
    tilted = _is_tilted(ruling, misfit, prepared, footage)
    marked = None if "wrong_level" in verdict.doubts else _with_start_marker(ruling, prepared, footage)
    if not (tilted or marked):
        return ruling
    prepared, count = marked or prepared, len(misfit)
    # The watcher looks at no more pixels than these.
    side_px = round(2 * prepared.template.view_size / ruling.camera[:, 2:].min(axis=1).max())
    frames = (shrunk(frame, side_px) for frame in footage(range(count)))
    found: list[tilt.Homography] = []
    runs = _upright_runs(frames, prepared, ruling.camera[0], found) if tilted else map(_planes, _runs(frames))
    by_degrees = ruling.conduct is not None
    fault = first_failing(verdict.faults)
    # A fault that is still there with the tilt undone ends the second look, since the first then stands.
    due = fault.frame + RUN_FRAMES // 2 if fault and not marked else count
    parts, watched = [], 0
    for part in _watch(runs, prepared):
        parts.append(part)
        if (watched := watched + part["misfit"].shape[1]) > due or watched == count:
            notes = {name: torch.cat([part[name] for part in parts], dim=1) for name in NOTES}
            (again,) = judge(notes, [watched], [prepared], [fps] if fps else None, by_degrees=by_degrees)
            if not marked and _tilt_is_no_excuse(verdict, again.verdict, ended=watched == count):
                return ruling
            due = count
    return _with_tilt(again, found) if tilted else again


def _tilt_is_no_excuse(first: Verdict, second: Verdict, *, ended: bool) -> bool:
    """On a sparse board the fit may follow a stray player or a dragged goal, which then seems to be progress."""
    before, after = first_failing(first.faults), first_failing(second.faults)
    if after and after.kind in AT_THE_END and not ended:
        return False
    return bool(
        before and after and (after.frame <= before.frame + limit.FLICKER_FRAMES or before.kind == "wrong_object_moved")
    )


def _is_tilted(ruling: Ruling, misfit: np.ndarray, prepared: PreparedLevel, footage: Footage) -> bool:
    """Only up to where it fails, since a fault that came before any tilt stands."""
    fault = first_failing(ruling.verdict.faults)
    frame = min((fault.frame if fault else 0) + limit.FLICKER_FRAMES, len(misfit) - 1)
    mismatched = misfit[: frame + 1] >= TILTED_MISFIT + (misfit[0] if fault else 0)
    if prepared.template.bare or not mismatched[-1]:
        return False
    # A fit to thin walls doesn't reach far, so it is led there from where the mismatch began.
    indices = np.unique(np.linspace(mismatched.argmax(), frame, PROBED_FRAMES).round().astype(int)).tolist()
    finder, found = tilt.LevelFinder(prepared.template), None
    for index, pixels in zip(indices, footage(indices), strict=True):
        guess = tilt.of_rectangle(ruling.camera[index]) if found is None else found
        if (found := finder.fit(pixels, guess)) is None:
            return False
    assert found is not None
    # A patch that is redrawn drags the fit too, which then explains little more than the rectangle did.
    tilted, level = (finder.unexplained(pixels, one) for one in (found, tilt.of_rectangle(ruling.camera[frame])))
    return tilt.tilt_size(found) > LEAST_TILT and tilted < LEFT_UNEXPLAINED * level


def _with_start_marker(ruling: Ruling, prepared: PreparedLevel, footage: Footage) -> PreparedLevel | None:
    """We draw no start markers, so on a level of ours whatever stays at the start is the player."""
    level, count = prepared.level, len(ruling.camera)
    if not level.is_foreign or level.boxes:
        return None
    most = min(SAMPLED_FRAMES, max(SAMPLED_PIXELS // (level.width * level.height), 8))
    indices = np.unique(np.linspace(0, count - 1, most).round().astype(int)).tolist()
    size_xy = level.width, level.height
    boards = torch.cat(
        [
            tilt.warp(_planes([frame]), tilt.of_rectangle(ruling.camera[index])[None], size_xy)
            for index, frame in zip(indices, footage(indices), strict=True)
        ]
    )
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


def _with_tilt(ruling: Ruling, found: Sequence[tilt.Homography]) -> Ruling:
    verdict = ruling.verdict
    shifted = [frame for frame, one in enumerate(found) if tilt.tilt_size(one) > limit.CAMERA_SHIFT]
    reported = any(fault.kind == "camera_moved" for fault in (*verdict.faults, *verdict.after_arrival))
    if shifted and not reported and "wrong_level" not in verdict.doubts:
        arrived = verdict.solved and verdict.move_frames and shifted[0] > verdict.move_frames[-1]
        field = "after_arrival" if arrived else "faults"
        faults = sorted([*getattr(verdict, field), Fault("camera_moved", shifted[0])], key=lambda fault: fault.frame)
        verdict = replace(verdict, after_arrival=faults) if arrived else replace(verdict, faults=faults)
    return ruling._replace(verdict=verdict, tilt=np.stack([tilt.tilt_of(one) for one in found]))


def _runs(frames: Iterable[Pixels]) -> Iterator[list[Pixels]]:
    """The first frame alone, as the watcher takes it."""
    frames, count = iter(frames), 1
    while run := list(islice(frames, count)):
        yield run
        count = RUN_FRAMES


def _planes(run: Sequence[Pixels]) -> Tensor:
    return torch.from_numpy(np.stack(run)).permute(0, 3, 1, 2).contiguous()


def _watch(runs: Iterator[Tensor], prepared: PreparedLevel) -> Iterator[dict[str, Tensor]]:
    watcher, views = Watcher(torch.device("cpu")), (ClipViews.of_clips([run], [len(run)], (0, 255)) for run in runs)
    yield watcher.add(next(views), [prepared.template])
    yield from map(watcher.observe, views)
