"""What both forms of the pass are given, and what they give."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import pad

from vrbench.kernels.camera.plain import Guide
from vrbench.kernels.clip_views import LINES, ClipViews
from vrbench.kernels.evidence.plain import BOX, OTHER, Scenery
from vrbench.kernels.hold.plain import TILE
from vrbench.kernels.likeness.plain import Patches
from vrbench.kernels.overlay import plain as overlay

THUMBNAIL = 96
# A line of a thumbnail that varies by no more than this many levels may be part of a bar.
FLAT = 4.0
# A frame that has lost more than this share of the picture's luma deviation is not fitted: it would mislead the camera.
BLANK = 0.7
# Contrast is measured again in a frame that renews this share of the level, and otherwise once in so many frames.
STIRRED, MEASURED_EVERY = 0.05, 4
_ALIGNMENT = 16

Notes = dict[str, Tensor]
Spread = Callable[[Callable[[int], None], Iterable[int]], Iterable[None]]
_Rows = TypeVar("_Rows", bound=tuple)


class Marks(NamedTuple):
    """For the five evidence maps, in their S×S samples.

    width_xy: [B, 5, 2]. strength: [B, 5], of the thing as the picture shows it.
    offset_xy: [B, 5, 2], from its blob's peak to its centre. goal: [B, S, S], the goal's shape, summing to 1.
    cells: [B, 2, C, S], the `cell_shares` where boxes are found by cell. Otherwise C is 0.
    """

    width_xy: Tensor
    strength: Tensor
    offset_xy: Tensor
    goal: Tensor
    cells: Tensor


class TemplateTensors(NamedTuple):
    """What is looked for, in a batch of levels of one view size."""

    coarse: Guide
    fine: Guide
    scenery: Scenery
    marks: Marks
    patches: Patches
    tiles: overlay.Tiles


class Packed(NamedTuple):
    """One level's TemplateTensors in one float32 tensor, so that it is stored, sent and uploaded in one piece."""

    values: Tensor
    shapes: list[list[int]]

    @classmethod
    def of(cls, tensors: TemplateTensors) -> "Packed":
        parts = [tensor for part in tensors for tensor in part]
        values = torch.cat([pad(tensor.flatten(), (0, -tensor.numel() % _ALIGNMENT)) for tensor in parts])
        return cls(values, [list(tensor.shape) for tensor in parts])

    def unpack(self, device: torch.device) -> TemplateTensors:
        values = self.values.pin_memory() if device.type == "cuda" else self.values
        values, parts, start = values.to(device, non_blocking=True), [], 0
        for shape in self.shapes:
            parts.append(values[start : start + (size := math.prod(shape))].view(shape))
            start += size + -size % _ALIGNMENT
        kinds: list[Any] = list(TemplateTensors.__annotations__.values())
        return TemplateTensors(*(kind(*(parts.pop(0) for _ in kind._fields)) for kind in kinds))


class Start(NamedTuple):
    """One video. `tensors` has one row, on the frames' device. `sightings` is how many to keep of each kind.

    to_ycc: [3, 4], from its planes to YCbCr. guesses: [N, 4], cameras to search from. One that is `fixed` stays there.
    contrast: [3], the picture's.
    """

    tensors: TemplateTensors
    sightings: int
    to_ycc: NDArray[np.float32]
    guesses: NDArray[np.float32]
    fixed: bool
    contrast: NDArray[np.float32]


class Watch(Protocol):
    def add(self, first: ClipViews, starts: Sequence[Start]) -> Notes: ...

    def observe(self, clips: ClipViews) -> Notes: ...

    def keep(self, rows: Sequence[int]) -> None: ...


def note_shapes(sightings: int) -> dict[str, tuple[int, ...]]:
    return {
        "camera": (4,),
        "misfit": (),
        "sightings": (OTHER + 1, sightings, 4),
        "unlikeness": (BOX + 1, sightings),
        "goal_changed": (),
        "fading": (3,),
        "lettering": (overlay.LINES, 3),
        "tile_unlikeness": (sightings,),
    }


def count_tiles(clips: ClipViews) -> NDArray[np.int64]:
    """[B]: in a frame's three planes."""
    return (-(-clips.planes[..., LINES:] // TILE)).prod(2).sum(1)


def join(parts: Sequence[_Rows], device: torch.device) -> _Rows:
    """Concatenate nested tuples of tensors along their batch axis."""
    fields: list[Any] = [
        join(same, device) if isinstance(same[0], tuple) else _joined(same).to(device).contiguous()
        for same in zip(*parts, strict=True)
    ]
    return type(parts[0])(*fields)


def select(batch: _Rows, rows: Tensor) -> _Rows:
    """Some rows of a nested tuple of tensors."""
    return type(batch)(
        *(select(part, rows) if isinstance(part, tuple) else part.index_select(0, rows) for part in batch)
    )


def _joined(parts: Sequence[Tensor]) -> Tensor:
    return torch.cat(list(parts)) if len(parts) > 1 else parts[0]
