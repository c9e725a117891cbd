"""Runs one of the published box trackers, and mask fidelity, over a batch of videos."""

from collections.abc import Sequence
from itertools import accumulate

import torch
from torch import Tensor

from vrbench.engine.observers.fidelity import FidelityMeter
from vrbench.engine.videos import TrackerInput, framed_levels
from vrbench.kernels.frames import COUNT, FrameBatch
from vrbench.levels.level import sprite_box, video_box
from vrbench.tracking.tracker import BoxTracker


class BoxObserver:
    """An Observer. A video's targets are its player and then its input's `boxes`. The notes on a frame are:

    player_xy, box_xy [2]: the last kept centre of its first and last target, in pixels. counts: see FidelityMeter.
    """

    def __init__(self, tracker: BoxTracker, frame_step: int, tolerance: int, device: torch.device) -> None:
        self._tracker, self._frame_step, self._device = tracker, frame_step, device
        self._fidelity = FidelityMeter(tolerance, frame_step, device)
        self._targets = _Targets([], device)
        self._held_xy = torch.empty(0, 1, 2, device=device)  # for each target
        self._next_frame = torch.empty(0, 1, dtype=torch.int64, device=device)  # for each target

    def add(self, first: FrameBatch, inputs: Sequence[TrackerInput]) -> dict[str, Tensor]:
        sizes_xy = first.host_size_xy.tolist()
        levels = framed_levels(inputs, sizes_xy)
        boxes = [
            video_box(sprite_box(entity.bbox, level), level, *size)
            for tracker_input, level, size in zip(inputs, levels, sizes_xy, strict=True)
            for entity in (level.player, *level.boxes[: tracker_input.boxes])
        ]
        targets = _Targets([1 + tracker_input.boxes for tracker_input in inputs], self._device)
        self._tracker.add(targets.frames(first), torch.tensor(boxes))
        start_xy = torch.tensor([[box.centre_xy] for box in boxes]).to(self._device, non_blocking=True)
        self._targets = _Targets(self._targets.counts + targets.counts, self._device)
        self._held_xy = torch.cat([self._held_xy, start_xy])
        self._next_frame = torch.cat([self._next_frame, self._next_frame.new_ones(len(boxes), 1)])
        notes = targets.by_video(start_xy)
        return notes | {"counts": self._fidelity.add(first, levels, notes["player_xy"])}

    def observe(self, frames: FrameBatch) -> dict[str, Tensor]:
        of_targets = self._targets.frames(frames)
        centres_xy, tracked = self._tracker.advance(of_targets)
        numbers, count = torch.arange(1, frames.length + 1, device=self._device), of_targets.layout[:, COUNT, None]
        usable = tracked & (numbers <= count)
        if self._frame_step > 1:
            usable &= (self._next_frame + numbers - 1) % self._frame_step == 0
            self._next_frame = self._next_frame + count
        last_usable = (numbers * usable).cummax(1).values
        held_xy = torch.cat([self._held_xy, centres_xy], dim=1).take_along_dim(last_usable[..., None], dim=1)
        self._held_xy = held_xy[:, -1:]
        notes = self._targets.by_video(held_xy)
        return notes | {"counts": self._fidelity.count(frames, notes["player_xy"])}

    def keep(self, rows: Tensor) -> None:
        staying = rows.tolist()
        kept = torch.tensor([target for row in staying for target in self._targets.of(row)], dtype=torch.int64)
        self._tracker.keep(kept)
        self._fidelity.keep(rows)
        self._targets = _Targets([self._targets.counts[row] for row in staying], self._device)
        kept = kept.to(self._device, non_blocking=True)
        self._held_xy, self._next_frame = self._held_xy[kept], self._next_frame[kept]


class _Targets:
    """Between the rows of videos and the rows of their targets, which are the same where each has one."""

    def __init__(self, counts: list[int], device: torch.device) -> None:
        self.counts, self._starts = counts, list(accumulate(counts, initial=0))
        self._same = self._starts[-1] == len(counts)
        if not self._same:
            self._videos = torch.tensor([row for row, count in enumerate(counts) for _ in range(count)])
            ends = [self._starts[:-1], [start - 1 for start in self._starts[1:]]]
            self._first_and_last = torch.tensor(ends).to(device, non_blocking=True)

    def of(self, row: int) -> range:
        return range(self._starts[row], self._starts[row + 1])

    def frames(self, of_videos: FrameBatch) -> FrameBatch:
        return of_videos if self._same else of_videos.select(self._videos)

    def by_video(self, positions_xy: Tensor) -> dict[str, Tensor]:
        player_xy, box_xy = (positions_xy, positions_xy) if self._same else positions_xy[self._first_and_last].unbind()
        return {"player_xy": player_xy, "box_xy": box_xy}
