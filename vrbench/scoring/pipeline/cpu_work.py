"""The steps of scoring that are not the engine's: preparing a level, concluding a video, and measuring paths."""

from __future__ import annotations

import copyreg
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from vrbench.engine.engine import video_error
from vrbench.engine.observers.fidelity import SAMPLE_STRIDE
from vrbench.engine.stages import timed
from vrbench.engine.videos import Notes, TrackerInput
from vrbench.levels.padding import view_of
from vrbench.records.results import Verdict
from vrbench.scoring.metrics import pad_paths, path_metrics
from vrbench.scoring.optimal_route import OptimalRoutes
from vrbench.scoring.pipeline.levels import ScoringLevels
from vrbench.scoring.pipeline.tasks import PathComparison, PathXY, Replay, Track, VideoTask
from vrbench.scoring.settings import ScoreSettings
from vrbench.video.frame_decoder import frames_at

if TYPE_CHECKING:
    from vrbench.referee.prepared_level import PreparedLevel

Step = tuple[Any, ...]  # the name of a method of CpuWork, and its arguments


class CpuWork:
    """A Service that works in the caller's thread."""

    capacity = 8

    def __init__(self, settings: ScoreSettings) -> None:
        self._settings, self.levels = settings, ScoringLevels()

    def submit(self, step: Step) -> Future[Any]:
        name, about, *arguments = step
        outcome: Future[Any] = Future()
        try:
            with torch.inference_mode():
                outcome.set_result(getattr(self, name)(about, *arguments))
        except Exception as error:  # Whatever a level or the referee raises, it must cost only this video.
            outcome.set_exception(video_error(about.path, error) if isinstance(about, VideoTask) else error)
        return outcome

    def close(self) -> None:
        pass

    def prepare(self, task: VideoTask) -> TrackerInput:
        with timed("preparing levels"):
            return self.levels.tracker_input(task)

    def conclude(self, task: VideoTask, notes: Notes) -> Track:
        with timed("concluding"):
            return conclude(task, notes, self.levels, self._settings)

    def measure(self, comparisons: Sequence[PathComparison]) -> list[dict[str, Any]]:
        """For each, the fields of PathMetrics. `best` counts among its own solutions.

        One with no solution is set against itself, so only its `sr` and `gen_length` mean anything.
        """
        with timed("metrics"):
            solutions_xy = [one.solutions_xy or [one.path_xy] for one in comparisons]
            owners = [index for index, own in enumerate(solutions_xy) for _ in own]
            metrics = path_metrics(
                _padded([one.path_xy for one in comparisons]),
                _padded([one.subject_xy for one in comparisons]),
                torch.tensor([one.goal_xyxy for one in comparisons], dtype=torch.float64),
                _padded([path_xy for own in solutions_xy for path_xy in own]),
                torch.tensor(owners),
                threshold=self._settings.threshold,
                num_samples=self._settings.num_samples,
            )
            columns = {name: values.tolist() for name, values in vars(metrics).items()}
        columns["best"] = [best - owners.index(index) for index, best in enumerate(columns["best"])]
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def start_cpu_work(settings: ScoreSettings, _on_step: Callable[[], None]) -> tuple[CpuWork, None]:
    """In a worker process."""
    torch.set_num_threads(1)
    # Tensors go as arrays. Torch's own way takes far longer to load.
    copyreg.pickle(torch.Tensor, lambda tensor: (_tensor, (tensor.numpy(),)))
    return CpuWork(settings), None


def _padded(paths_xy: Sequence[np.ndarray]) -> torch.Tensor:
    tensors = [torch.from_numpy(path_xy) for path_xy in paths_xy]
    return tensors[0][None] if len(tensors) == 1 else pad_paths(tensors)


def _tensor(array: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(array)


def conclude(task: VideoTask, notes: Notes, levels: ScoringLevels, settings: ScoreSettings) -> Track:
    prepared, facts, step = levels.prepared(task), notes.facts, settings.frame_step
    level = levels.level(task, prepared)
    verdict, replay, move_path_xy = _review(task, notes, prepared) if prepared else (None, None, None)
    if settings.tracker == "robust":
        assert replay
        x, y, width, height = (replay.camera[0].astype(float) * ((facts.width, facts.height) * 2)).tolist()
        kept_xy = replay.xy[::step].astype(float) * (width, height) + (x, y)
        box_xy = kept_xy[:, 1] if level.boxes else None
        mf = mask_fidelity(notes.by_name["counts"], 1)
        track = Track(facts, (x, y, width, height), kept_xy[:, 0], box_xy, mf, move_path_xy=move_path_xy)
    else:
        path_xy, last_xy = (notes.by_name[name][::step].astype(float) for name in ("player_xy", "box_xy"))
        box_xy = last_xy if level.boxes and not task.resize_to else None
        mf = mask_fidelity(notes.by_name["counts"], step)
        track = Track(facts, view_of(level, task.padded_to(), facts.width, facts.height), path_xy, box_xy, mf)
    route = None
    if task.fits_route:
        assert isinstance(task.level, Path)
        routes = levels.routes(task.level, prepared)
        route = routes.best_fit(track.measured_xy, settings.threshold) if isinstance(routes, OptimalRoutes) else routes
    x, y, width, height = level.goal.bbox
    goal_xyxy = x / level.width, y / level.height, (x + width) / level.width, (y + height) / level.height
    verdict, replay = (verdict, replay) if settings.referee else (None, None)
    return replace(track, verdict=verdict, replay=replay, game=level.game, goal_xyxy=goal_xyxy, route=route)


def mask_fidelity(counts: np.ndarray, frame_step: int) -> float:
    """From one video's counts [frames, choices, 2], which `FidelityMeter` describes."""
    frames, choices, _ = counts.shape
    frame = np.arange(SAMPLE_STRIDE, frames, SAMPLE_STRIDE)
    position = (frame / frames * ((frames - 1) // frame_step)).astype(np.int64)
    unchanged, compared = counts[frame, ((frame - 1) // frame_step - position).clip(0, choices - 1)].T
    shares = unchanged[compared > 0] / compared[compared > 0]
    return torch.from_numpy(shares).mean().item() if len(shares) else 0.0  # NumPy sums in another order.


def _review(task: VideoTask, notes: Notes, prepared: PreparedLevel) -> tuple[Verdict, Replay, PathXY]:
    from vrbench.referee.verdict import judge_videos
    from vrbench.scoring.pipeline.second_look import second_look
    from vrbench.tracking.robust.watcher import NOTES

    watched = {name: torch.from_numpy(notes.by_name[name][None]) for name in NOTES}
    (judged,) = judge_videos(watched, [notes.facts.frames], [prepared], [notes.facts.fps])
    judged = second_look(judged, notes.by_name["misfit"], prepared, partial(frames_at, task.path), notes.facts.fps)
    return (
        judged.verdict,
        Replay(judged.xy, judged.seen, judged.camera, judged.fault_xy, judged.tilt),
        judged.move_path_xy,
    )
