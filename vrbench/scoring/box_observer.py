"""Runs one of the published box trackers, and mask fidelity, over a batch of clips."""

from collections.abc import Sequence

import torch
from torch import Tensor

from vrbench.kernels.frames import COUNT, FrameBatch
from vrbench.levels.level import Entity
from vrbench.scoring.clips import Clip, Ended, Track, VideoFacts
from vrbench.scoring.fidelity import FidelityMeter, video_box
from vrbench.scoring.settings import ScoreSettings
from vrbench.tracking.csrt import CsrtTracker
from vrbench.tracking.ncc import NccTracker
from vrbench.tracking.optical_flow import FlowTracker
from vrbench.tracking.tracker import BoxTracker


def _make_tracker(settings: ScoreSettings) -> BoxTracker:
    if settings.tracker == "ncc":
        return NccTracker(settings.search_margin)
    return CsrtTracker() if settings.tracker == "csrt" else FlowTracker()


class BoxObserver:
    """An Observer. A clip has one target, its player, or two where there is a box to push as well."""

    def __init__(self, settings: ScoreSettings, device: torch.device) -> None:
        self._frame_step = settings.frame_step
        self._tracker = _make_tracker(settings)
        self._fidelity = FidelityMeter(settings.fidelity_pixel_threshold, settings.frame_step, device)
        self._targets = torch.empty(0, dtype=torch.int64)  # for each clip
        self._held_xy = torch.empty(0, 2, device=device)  # for each target
        self._next_frame = torch.empty(0, dtype=torch.int64, device=device)  # for each target

    def add(self, first: FrameBatch, clips: Sequence[Clip]) -> dict[str, Tensor]:
        boxes = [
            [video_box(entity.bbox, clip.level, *size) for entity in (clip.level.player, *_tracked_boxes(clip))]
            for clip, size in zip(clips, first.host_size_xy.tolist(), strict=True)
        ]
        targets = torch.tensor([len(of_clip) for of_clip in boxes])
        boxes_xywh = torch.tensor([box for of_clip in boxes for box in of_clip])
        self._tracker.add(first.select(torch.repeat_interleave(targets)), boxes_xywh)
        start_xy = (boxes_xywh[:, :2] + boxes_xywh[:, 2:] / 2).to(first.device)
        self._targets = torch.cat([self._targets, targets])
        self._held_xy = torch.cat([self._held_xy, start_xy])
        self._next_frame = torch.cat([self._next_frame, self._next_frame.new_ones(len(start_xy))])
        notes = _by_clip(start_xy[:, None], targets)
        return notes | {"counts": self._fidelity.add(first, [clip.level for clip in clips], notes["player_xy"][:, 0])}

    def observe(self, frames: FrameBatch) -> dict[str, Tensor]:
        of_targets = frames.select(torch.repeat_interleave(self._targets))
        centres_xy, tracked = self._tracker.advance(of_targets)
        steps = torch.arange(frames.length, device=frames.device)
        usable = tracked & of_targets.present & ((self._next_frame[:, None] + steps) % self._frame_step == 0)
        last_usable = ((steps + 1) * usable).cummax(1).values
        held_xy = torch.cat([self._held_xy[:, None], centres_xy], dim=1).take_along_dim(last_usable[..., None], dim=1)
        self._held_xy, self._next_frame = held_xy[:, -1], self._next_frame + of_targets.layout[:, COUNT]
        notes = _by_clip(held_xy, self._targets)
        return notes | {"counts": self._fidelity.count(frames, notes["player_xy"])}

    def keep(self, rows: Tensor) -> None:
        kept = torch.isin(torch.repeat_interleave(self._targets), rows).nonzero()[:, 0]
        self._tracker.keep(kept)
        self._fidelity.keep(rows)
        self._targets, self._held_xy, self._next_frame = (
            self._targets[rows],
            self._held_xy[kept],
            self._next_frame[kept],
        )

    def conclude(self, ended: Sequence[Ended]) -> list[Track]:
        return [self._track(*one) for one in ended]

    def _track(self, clip: Clip, facts: VideoFacts, notes: dict[str, Tensor]) -> Track:
        path_xy, box_xy = (notes[name][:: self._frame_step].double().numpy() for name in ("player_xy", "box_xy"))
        mf = self._fidelity.mask_fidelity(notes["counts"])
        return Track(facts, (0, 0, facts.width, facts.height), path_xy, box_xy if _tracked_boxes(clip) else None, mf)


def _tracked_boxes(clip: Clip) -> tuple[Entity, ...]:
    return () if clip.resize_to else clip.level.boxes[:1]


def _by_clip(positions_xy: Tensor, targets: Tensor) -> dict[str, Tensor]:
    """Each clip's first target is its player. Its last is its box, or the player again."""
    ends = targets.cumsum(0)
    return {"player_xy": positions_xy[ends - targets], "box_xy": positions_xy[ends - 1]}
