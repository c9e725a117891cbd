"""The evidence maps on CUDA: one launch, which looks up only the pixels that changed and writes only the means."""

import triton
import triton.language as tl
from torch import Tensor

from vrbench.kernels.evidence import plain
from vrbench.kernels.evidence.plain import Scenery
from vrbench.kernels.maths_triton import clamp, load_colour, load_four, load_matrix, recolour

PLAYER, BOX, GOAL, FLIPPED, OTHER = map(tl.constexpr, (plain.PLAYER, plain.BOX, plain.GOAL, plain.FLIPPED, plain.OTHER))
BINS, BIN_WIDTH, NOISE, RAMP = map(tl.constexpr, (plain.BINS, plain.BIN_WIDTH, plain.NOISE, plain.RAMP))
CHROMA_WEIGHT_SQUARED = tl.constexpr(plain.CHROMA_WEIGHT**2)
SAMPLES, WARPS = 256, 8


def weigh_evidence(planes: Tensor, to_ycc: Tensor, visible_xyxy: Tensor, scenery: Scenery) -> Tensor:
    rows, length, _, size, _ = planes.shape
    maps = planes.new_empty(rows, length, plain.OTHER + 1, size // 2, size // 2)
    programs = rows * length * triton.cdiv((size // 2) ** 2, SAMPLES)
    still = (part.contiguous() for part in scenery)
    evidence_kernel[(programs,)](
        planes, to_ycc, visible_xyxy, *still, maps, length, size, SAMPLES=SAMPLES, num_warps=WARPS
    )
    return maps


@triton.jit
def _bin(value: tl.tensor) -> tl.tensor:
    return clamp(value * (1 / BIN_WIDTH), 0.0, BINS - 1.0).to(tl.int32)


@triton.jit(do_not_specialize=["length", "size"])
def evidence_kernel(
    planes_ptr: tl.tensor,
    to_ycc_ptr: tl.tensor,
    visible_ptr: tl.tensor,
    low_ptr: tl.tensor,
    high_ptr: tl.tensor,
    lean_ptr: tl.tensor,
    table_ptr: tl.tensor,
    maps_ptr: tl.tensor,
    length: tl.int32,
    size: tl.int32,
    SAMPLES: tl.constexpr,
) -> None:
    half, area = size // 2, size * size
    blocks = tl.cdiv(half * half, SAMPLES)
    slot = (tl.program_id(0) // blocks).to(tl.int64)
    sample = tl.program_id(0) % blocks * SAMPLES + tl.arange(0, SAMPLES)
    row, wanted = slot // length, sample < half * half
    to_ycc = load_matrix(to_ycc_ptr + 12 * slot)
    left, top, right, bottom = load_four(visible_ptr + 4 * slot)
    player = tl.zeros((SAMPLES,), tl.float32)
    box, goal, flipped, changed = player, player, player, player
    for corner in tl.static_range(4):
        x, y = sample % half * 2 + corner % 2, sample // half * 2 + corner // 2
        at = y * size + x
        visible = wanted & (x + 0.5 >= left) & (x + 0.5 <= right) & (y + 0.5 >= top) & (y + 0.5 <= bottom)
        ycc = recolour(to_ycc, load_colour(planes_ptr + 3 * slot * area + at, area, visible))
        low = load_colour(low_ptr + 3 * row * area + at, area, visible)
        high = load_colour(high_ptr + 3 * row * area + at, area, visible)
        square = tl.zeros_like(player)
        for channel in tl.static_range(3):
            outside = ycc[channel] - clamp(ycc[channel], low[channel], high[channel])
            square += outside * outside * (CHROMA_WEIGHT_SQUARED if channel > 0 else 1.0)
        share = tl.where(visible, clamp((tl.sqrt(square) - NOISE) / RAMP, 0.0, 1.0) / 4, 0.0)
        entry_ptr = table_ptr + 4 * (((row * BINS + _bin(ycc[0])) * BINS + _bin(ycc[1])) * BINS + _bin(ycc[2]))
        counts = share > 0
        player += share * tl.load(entry_ptr + PLAYER, counts, other=0.0)
        box += share * tl.load(entry_ptr + BOX, counts, other=0.0)
        goal += share * tl.load(entry_ptr + GOAL, counts, other=0.0)
        lean = tl.load(lean_ptr + row * area + at, counts, other=0.0)
        flipped += share * tl.maximum(-lean * tl.load(entry_ptr + FLIPPED, counts, other=0.0), 0.0)
        changed += share
    maps = player, box, goal, flipped, changed - box - goal
    for kind in tl.static_range(OTHER + 1):
        tl.store(maps_ptr + (slot * (OTHER + 1) + kind) * half * half + sample, maps[kind], wanted)
