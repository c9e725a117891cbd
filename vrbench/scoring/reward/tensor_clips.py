"""Clips that are already in memory, in any layout and dtype, read where they lie."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from vrbench.errors import InputError, require_range
from vrbench.kernels.clip_views import PIXEL_TYPES, ClipViews, ValueRange, to_bytes
from vrbench.kernels.watch.memory import BYTES_A_FRAME
from vrbench.video.limits import MAX_FRAMES, MAX_SIDE_PX
from vrbench.video.pictures import Pixels

AXES = "BTCHW"
MIN_SIDE_PX = 16
RUN_BYTES = {"cpu": 32 << 20, "cuda": 2 << 30}
# With its views and maps, a run takes a few times its own size.
RUNS_OF_FREE_MEMORY = 8
# Video decoders overshoot a little, so a range is wrong only if this share of values is this many spans outside it.
MAX_OUTSIDE_SHARE, OVERSHOOT = 0.01, 0.25


class TensorClips:
    """Holds views of the caller's tensors. `device` is theirs, and `work_device` is where the kernels run."""

    def __init__(
        self,
        frames: Tensor | Sequence[Tensor],
        layout: str,
        lengths: Tensor | Sequence[int] | None,
        value_range: ValueRange,
    ) -> None:
        if sorted(layout.upper()) not in (sorted(AXES), sorted(AXES[1:])):
            raise InputError(f"layout={layout} must have each of the letters {AXES} once; a list needs no B")
        if isinstance(frames, Tensor):
            self._stacks = [_arrange(frames, layout.upper(), "frames")]
        else:
            axes = layout.upper().replace("B", "")
            self._stacks = [_arrange(clip, axes, f"frames[{index}]") for index, clip in enumerate(frames)]
        self._clips = [clip for stack in self._stacks for clip in stack]
        devices = {clip.device for clip in self._clips}
        if len(devices) != 1:
            raise InputError("frames has clips on several devices" if devices else "frames has no clips")
        (self.device,) = devices
        self.work_device = self.device if self.device.type in RUN_BYTES else torch.device("cpu")
        self.lengths = _lengths(lengths, [len(clip) for clip in self._clips])
        self._value_range = value_range
        check_range([stack[:, 0] for stack in self._stacks], value_range, "frames")

    def __len__(self) -> int:
        return len(self._clips)

    def first_frame(self, row: int) -> Tensor:
        """uint8 [3, H, W]."""
        return to_bytes(self._clips[row][0], self._value_range)

    def frames_at(self, row: int, indices: Iterable[int]) -> Iterator[Pixels]:
        """Each [H, W, 3], on the host."""
        for index in indices:
            yield to_bytes(self._clips[row][index], self._value_range).permute(1, 2, 0).contiguous().cpu().numpy()

    def runs(self) -> Iterator[ClipViews]:
        """The first frames alone, then the rest, in runs on the work device. Pixels are copied only if they must be."""
        longest, step = max(self.lengths), self._run_frames()
        whole = ClipViews.of_clips(self._clips, self.lengths, self._value_range) if self._readable else None
        for start, stop in pairwise([0, *range(1, longest, step), longest]):
            if whole:
                yield whole.part(start, stop)
            else:
                parts = [
                    clip[start : min(stop, length)] for clip, length in zip(self._clips, self.lengths, strict=True)
                ]
                parts = [to_bytes(part, self._value_range).to(self.work_device) for part in parts]
                yield ClipViews.of_clips(parts, [len(part) for part in parts], (0, 255))

    @property
    def _readable(self) -> bool:
        """Whether the kernels can read the caller's own tensors."""
        types = {stack.dtype for stack in self._stacks}
        return self.device == self.work_device and len(types) == 1 and types <= set(PIXEL_TYPES)

    def _run_frames(self) -> int:
        size = RUN_BYTES[self.work_device.type]
        if self.work_device.type == "cuda":
            unused = torch.cuda.memory_reserved(self.device) - torch.cuda.memory_allocated(self.device)
            size = min(size, (torch.cuda.mem_get_info(self.device)[0] + unused) // RUNS_OF_FREE_MEMORY)
        elif self._readable:
            return MAX_FRAMES  # The CPU holds one frame of each clip, however long the run.
        # A small frame takes less room than the tracker's thumbnail of it.
        return max(size // sum(max(clip.shape[1:].numel(), BYTES_A_FRAME) for clip in self._clips), 1)


def as_tensors(given: Any) -> Any:
    """A NumPy array, or those in a sequence, as tensors. Pixels are copied only where torch can't share them."""
    if isinstance(given, list | tuple):
        return [as_tensors(one) for one in given]
    if not isinstance(given, np.ndarray):
        return given
    if given.dtype not in (np.uint8, np.float16, np.float32, np.float64):
        raise InputError(f"an array of pixels must be uint8 or floating point, not {given.dtype}")
    shareable = given.flags.writeable and all(step >= 0 and not step % given.itemsize for step in given.strides)
    return torch.from_numpy(given if shareable else given.copy())


def check_pixels(pixels: object, axes: str, name: str) -> None:
    if not isinstance(pixels, Tensor):
        raise InputError(f"{name} must be a torch tensor or a NumPy array, not {type(pixels).__name__}")
    if pixels.dtype != torch.uint8 and not pixels.is_floating_point():
        raise InputError(f"{name} must be uint8 or floating point, not {pixels.dtype}")
    shape, sizes = list(pixels.shape), dict(zip(axes, pixels.shape, strict=False))
    if len(shape) != len(axes) or sizes["C"] != 3:
        raise InputError(f"{name} has shape {shape}, which is not {axes} with C = 3")
    if not all(MIN_SIDE_PX <= sizes[side] <= MAX_SIDE_PX for side in "HW"):
        raise InputError(f"{name} has shape {shape} as {axes}, but H and W must be {MIN_SIDE_PX} to {MAX_SIDE_PX}")


def check_range(images: Sequence[Tensor], value_range: ValueRange, name: str) -> None:
    """Refuse floats that are plainly on another scale. Waits for the device once."""
    low, high = value_range
    if not 0 < high - low < math.inf:
        raise InputError(f"value_range={value_range} must be (black, white), with black the lower")
    floats = [image for image in images if image.is_floating_point()]
    distances = ((image.float() - (low + high) / 2).abs_().nan_to_num_(0, posinf=0) for image in floats)
    outside = sum((distance > (0.5 + OVERSHOOT) * (high - low)).sum() for distance in distances)
    if outside > MAX_OUTSIDE_SHARE * sum(image.numel() for image in floats):
        raise InputError(f"{name} has values far outside value_range={value_range}; is it (-1, 1) or (0, 255)?")


def _arrange(frames: Tensor, axes: str, name: str) -> Tensor:
    """A view [B, T, 3, H, W]."""
    check_pixels(frames, axes, name)
    stack, axes = (frames, axes) if "B" in axes else (frames[None], "B" + axes)
    stack = stack.detach().permute(*map(axes.index, AXES))
    require_range(f"the length of {name}: T", stack.shape[1], 1, MAX_FRAMES)
    return stack


def _lengths(given: Tensor | Sequence[int] | None, held: list[int]) -> list[int]:
    if given is None:
        return held
    lengths = torch.as_tensor(given)
    if lengths.shape != (len(held),) or lengths.is_floating_point():
        raise InputError(f"lengths must be {len(held)} whole numbers, one for each clip")
    for row, (length, most) in enumerate(zip(lengths.tolist(), held, strict=True)):
        require_range(f"lengths[{row}]", length, 1, most)
    return lengths.tolist()
