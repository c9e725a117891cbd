"""From the engine's notes on a video to its Track: paths, mask fidelity, a verdict, and the route it follows."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch

from vrbench.engine.observers.fidelity import SAMPLE_STRIDE
from vrbench.engine.videos import Notes
from vrbench.levels.padding import view_of
from vrbench.records.results import Verdict
from vrbench.scoring.optimal_route import OptimalRoutes
from vrbench.scoring.pipeline.clips import Clip, PathXY, Replay, Track
from vrbench.scoring.pipeline.levels import ScoringLevels
from vrbench.scoring.settings import ScoreSettings
from vrbench.video.frame_decoder import frames_at

if TYPE_CHECKING:
    from vrbench.referee.prepared_level import PreparedLevel


def conclude(clip: Clip, notes: Notes, levels: ScoringLevels, settings: ScoreSettings) -> Track:
    prepared, facts, step = levels.prepared(clip), notes.facts, settings.frame_step
    level = levels.level(clip, prepared)
    verdict, replay, way_xy = _review(clip, notes, prepared) if prepared else (None, None, None)
    if settings.tracker == "robust":
        assert replay
        x, y, width, height = (replay.camera[0].astype(float) * ((facts.width, facts.height) * 2)).tolist()
        kept_xy = replay.xy[::step].astype(float) * (width, height) + (x, y)
        box_xy = kept_xy[:, 1] if level.boxes else None
        mf = mask_fidelity(notes.by_name["counts"], 1)
        track = Track(facts, (x, y, width, height), kept_xy[:, 0], box_xy, mf, way_xy=way_xy)
    else:
        path_xy, last_xy = (notes.by_name[name][::step].astype(float) for name in ("player_xy", "box_xy"))
        box_xy = last_xy if level.boxes and not clip.resize_to else None
        mf = mask_fidelity(notes.by_name["counts"], step)
        track = Track(facts, view_of(level, clip.padded_to(), facts.width, facts.height), path_xy, box_xy, mf)
    route = None
    if clip.fits_route:
        assert isinstance(clip.level, Path)
        routes = levels.routes(clip.level, prepared)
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


def _review(clip: Clip, notes: Notes, prepared: PreparedLevel) -> tuple[Verdict, Replay, PathXY]:
    from vrbench.referee.verdict import judge
    from vrbench.scoring.pipeline.second_look import second_look
    from vrbench.tracking.robust.watcher import NOTES

    watched = {name: torch.from_numpy(notes.by_name[name][None]) for name in NOTES}
    (ruling,) = judge(watched, [notes.facts.frames], [prepared], [notes.facts.fps])
    ruling = second_look(ruling, notes.by_name["misfit"], prepared, partial(frames_at, clip.path), notes.facts.fps)
    return ruling.verdict, Replay(ruling.xy, ruling.seen, ruling.camera, ruling.fault_xy, ruling.tilt), ruling.way_xy
