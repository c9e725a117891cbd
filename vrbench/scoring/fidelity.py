"""Mask fidelity (MF), gathered while a video is decoded for tracking."""

from collections.abc import Sequence

import torch
from torch import Tensor

from vrbench.kernels.fidelity import count_unchanged
from vrbench.kernels.frames import COUNT, FrameBatch, to_grey
from vrbench.levels.level import Box, Level
from vrbench.tracking.tracker import stack_rows

SAMPLE_STRIDE = 5


def video_box(box: Box, level: Level, width: int, height: int) -> Box:
    """A level's box in a video's pixels: scaled per axis, truncated, and clamped into the frame."""
    scale_x, scale_y = width / level.width, height / level.height
    x, y = min(max(int(box.x * scale_x), 0), width - 1), min(max(int(box.y * scale_y), 0), height - 1)
    return Box(
        x, y, max(min(int(box.width * scale_x), width - x), 1), max(min(int(box.height * scale_y), height - y), 1)
    )


class FidelityMeter:
    """Counts unchanged pixels in frames 5, 10, 15… Every run of frames but a video's last is a multiple of 5 long.

    The mask follows kept position number `int(frame / frames * (positions - 1))`. With a frame step of 1 that is the
    frame before. Otherwise it is one of the last two kept, so both are counted, and `mask_fidelity` picks.
    """

    def __init__(self, tolerance: int, frame_step: int, device: torch.device) -> None:
        self._tolerance, self._frame_step = tolerance, frame_step
        self._lags = [1] if frame_step == 1 else [1, 1 + frame_step]
        self._reference = torch.empty(0, 0, 0, dtype=torch.uint8, device=device)
        self._size_xy = torch.empty(0, 2, dtype=torch.int64)
        self._fixed_xywh = torch.empty(0, 2, 4, dtype=torch.int64, device=device)
        self._history_xy = torch.empty(0, self._lags[-1], 2, device=device)

    def add(self, first: FrameBatch, levels: Sequence[Level], start_xy: Tensor) -> Tensor:
        """Append rows whose players start at `start_xy` [R, 2]. Returns the first frames' counts, which are 0."""
        sizes = first.host_size_xy.tolist()
        fixed = [
            [video_box(entity.bbox, level, *size) for entity in (level.player, level.goal)]
            for level, size in zip(levels, sizes, strict=True)
        ]
        # A row at a time: gathering a whole batch of frames at once would take gigabytes of indices.
        self._reference = stack_rows([self._reference, *(to_grey(first.rgb(row)) for row in range(len(first)))])
        self._size_xy = torch.cat([self._size_xy, first.host_size_xy])
        self._fixed_xywh = torch.cat([self._fixed_xywh, torch.tensor(fixed).to(first.device, non_blocking=True)])
        self._history_xy = torch.cat([self._history_xy, start_xy[:, None].expand(-1, self._lags[-1], 2)])
        return first.layout.new_zeros(len(first), 1, len(self._lags), 2)

    def count(self, frames: FrameBatch, player_xy: Tensor) -> Tensor:
        """Given the last kept position at each frame [B, length, 2], the counts int64 [B, length, choices, 2]."""
        positions_xy = torch.cat([self._history_xy, player_xy], dim=1)
        memory = self._lags[-1]
        recent = frames.layout[:, COUNT, None] + torch.arange(memory, device=frames.device)
        self._history_xy = positions_xy.take_along_dim(recent[..., None], dim=1)
        counts = frames.layout.new_zeros(len(frames), frames.length, len(self._lags), 2)
        sampled = slice(SAMPLE_STRIDE - 1, frames.length, SAMPLE_STRIDE)
        # The published MF takes positions back from normalised ones, and the rounding can move its mask by a pixel.
        restored_xy = positions_xy.double() / frames.size_xy[:, None] * frames.size_xy[:, None]
        for choice, lag in enumerate(self._lags):
            masks = self._masks(restored_xy[:, memory - lag :][:, sampled])
            counts[:, sampled, choice] = count_unchanged(frames, self._reference, masks, SAMPLE_STRIDE, self._tolerance)
        return counts

    def _masks(self, centre_xy: Tensor) -> Tensor:
        """The start, the goal and the player at each centre [B, S, 2]: int64 [B, S, 3, 4] as x0, y0, x1, y1."""
        fixed = self._fixed_xywh[:, None].expand(-1, centre_xy.shape[1], -1, -1)
        size_xy = fixed[:, :, 0, 2:]
        moving = torch.cat([(centre_xy - size_xy / 2).long().clamp(min=0), size_xy], dim=-1)
        corner_xy, size_xy = torch.cat([fixed, moving[:, :, None]], dim=2).split(2, dim=-1)
        return torch.cat([corner_xy, corner_xy + size_xy], dim=-1)

    def keep(self, rows: Tensor) -> None:
        self._size_xy = self._size_xy[rows]
        width, height = self._size_xy.amax(0).tolist() if len(rows) else (0, 0)
        self._reference = self._reference[rows, :height, :width]
        self._fixed_xywh, self._history_xy = self._fixed_xywh[rows], self._history_xy[rows]

    def mask_fidelity(self, counts: Tensor) -> float:
        """MF from one video's counts [frames, choices, 2]."""
        frame = torch.arange(len(counts))[SAMPLE_STRIDE::SAMPLE_STRIDE]
        position = (frame.double() / len(counts) * ((len(counts) - 1) // self._frame_step)).long()
        choice = ((frame - 1) // self._frame_step - position).clamp(0, len(self._lags) - 1)
        unchanged, compared = counts[frame, choice].double().unbind(1)
        shares = (unchanged / compared)[compared > 0]
        return shares.mean().item() if len(shares) else 0.0
