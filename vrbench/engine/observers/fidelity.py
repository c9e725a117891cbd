"""The counts behind mask fidelity (MF), gathered while a video is decoded for tracking."""

from collections.abc import Sequence

import torch
from torch import Tensor

from vrbench.kernels.fidelity import count_unchanged
from vrbench.kernels.frames import COUNT, FrameBatch
from vrbench.kernels.grey import first_in_grey
from vrbench.levels.level import Level, video_box
from vrbench.tracking.tracker import stack_rows

SAMPLE_STRIDE = 5


class FidelityMeter:
    """Counts unchanged pixels in frames 5, 10, 15… Every run of frames but a video's last is a multiple of 5 long.

    The mask follows kept position number `int(frame / frames * (positions - 1))`. With a frame step of 1 that is the
    frame before. Otherwise it is one of the last two kept, so both are counted, and whoever knows the length picks.
    """

    def __init__(self, tolerance: int, frame_step: int, device: torch.device) -> None:
        self._tolerance, self._device = tolerance, device
        self._lags = [1] if frame_step == 1 else [1, 1 + frame_step]
        self._recent = torch.arange(self._lags[-1], device=device)[:, None]
        self._reference = torch.empty(0, 0, 0, dtype=torch.uint8, device=device)
        self._sizes: list[list[int]] = []
        # As x0, y0, x1, y1: the start, the goal, and the player's box at the origin.
        self._boxes_xyxy = torch.empty(0, 1, 3, 4, dtype=torch.int64, device=device)
        self._history_xy = torch.empty(0, self._lags[-1], 2, device=device)

    def add(self, first: FrameBatch, levels: Sequence[Level], start_xy: Tensor) -> Tensor:
        """Append rows whose players start at `start_xy` [R, 1, 2]. Returns the first frames' counts, which are 0."""
        sizes, boxes = first.host_size_xy.tolist(), []
        for level, size in zip(levels, sizes, strict=True):
            start, goal = (video_box(entity.bbox, level, *size) for entity in (level.player, level.goal))
            corners = [(x, y, x + width, y + height) for x, y, width, height in (start, goal, (0, 0, *start[2:]))]
            boxes.append([corners])
        grey = first_in_grey(first)
        self._reference = stack_rows([self._reference, grey]) if self._sizes else grey
        self._sizes += sizes
        self._boxes_xyxy = torch.cat([self._boxes_xyxy, torch.tensor(boxes).to(self._device, non_blocking=True)])
        self._history_xy = torch.cat([self._history_xy, start_xy.expand(-1, self._lags[-1], 2)])
        return first.layout.new_zeros(len(sizes), 1, len(self._lags), 2)

    def count(self, frames: FrameBatch, player_xy: Tensor) -> Tensor:
        """Given the last kept position at each frame [B, length, 2], the counts int64 [B, length, choices, 2]."""
        positions_xy, memory = torch.cat([self._history_xy, player_xy], dim=1), self._lags[-1]
        self._history_xy = positions_xy.take_along_dim(frames.layout[:, COUNT, None, None] + self._recent, dim=1)
        counts = frames.layout.new_zeros(len(self._sizes), frames.length, len(self._lags), 2)
        size_xy, first = frames.size_xy[:, None], SAMPLE_STRIDE - 1
        for choice, lag in enumerate(self._lags):
            centre_xy = positions_xy[:, memory - lag + first : memory - lag + frames.length : SAMPLE_STRIDE]
            # The published MF takes positions back from normalised ones, and the rounding can move its mask by a pixel.
            masks = self._masks(centre_xy.double() / size_xy * size_xy)
            counted = count_unchanged(frames, self._reference, masks, SAMPLE_STRIDE, self._tolerance)
            counts[:, first::SAMPLE_STRIDE, choice] = counted
        return counts

    def _masks(self, centre_xy: Tensor) -> Tensor:
        """The start, the goal and the player at each centre [B, S, 2]: int64 [B, S, 3, 4] as x0, y0, x1, y1."""
        masks = self._boxes_xyxy.expand(-1, centre_xy.shape[1], 3, 4).clone(memory_format=torch.contiguous_format)
        corner_xy = centre_xy.sub(self._boxes_xyxy[:, :, 2, 2:], alpha=0.5).long().clamp_(min=0)
        masks[:, :, 2].unflatten(2, (2, 2)).add_(corner_xy[:, :, None])
        return masks

    def keep(self, rows: Tensor) -> None:
        self._sizes = [self._sizes[row] for row in rows.tolist()]
        width, height = (max((size[axis] for size in self._sizes), default=0) for axis in (0, 1))
        rows = rows.to(self._device, non_blocking=True)
        self._reference = self._reference[:, :height, :width].index_select(0, rows)
        self._boxes_xyxy, self._history_xy = self._boxes_xyxy[rows], self._history_xy[rows]
