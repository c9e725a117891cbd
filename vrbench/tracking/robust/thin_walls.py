"""Thin walls that go or come. They may be too fine for the watcher's view, so they are read from the frames themselves.

Each edge between two cells is cut across in a few places. A cut's ridge is its middle's mean luma less its flanks',
which neither blur nor a slip of the camera alters. A mover, a trail or an overlay changes a flank, and a wall doesn't.
Lengths are in cells.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vrbench.kernels.clip_views import ClipViews, to_bytes
from vrbench.kernels.evidence.plain import FLIPPED
from vrbench.kernels.overlay.plain import UNTILED
from vrbench.kernels.watch.inputs import Notes
from vrbench.levels.level import Level
from vrbench.tracking.robust.colours import planes_to_ycc

CUTS = 0.28, 0.5, 0.72
# How far a cut's middle, and the whole cut, reach to each side of the edge.
MIDDLE_REACH, CUT_REACH = 0.15, 0.25
# Levels of luma: a wall's ridge over an opening's, under which walls are not watched.
FAINTEST_WALL = 4.0
# A flank may change by this share of that ridge, and in any case by this many levels.
FLANK_SHARE, FLANK_NOISE = 0.5, 8.0
# A frame's contrast is that of its stronger walls, within these factors of the picture's.
STRONGER, LEAST_GAIN, MOST_GAIN = 0.75, 0.5, 1.5
SAMPLES_AT_ONCE = 1 << 20


class ThinWalls(NamedTuple):
    """The E edges between cells, first the upright ones. Ridges [E, cuts] and flanks [E, cuts, 2] are the picture's.

    xy: [E, 2], in level sizes. walled: int64, the indices of the edges with a wall. `contrast` is what one adds to a
    ridge, and `change` [E, cuts] what each would gain if its wall went or came: NaN if too little to see.
    """

    shape: tuple[int, int]
    contrast: float
    xy: Tensor
    walled: Tensor
    change: Tensor
    ridges: Tensor
    flanks: Tensor

    def to(self, device: torch.device) -> "ThinWalls":
        return ThinWalls(*self[:2], *(part.to(device, non_blocking=True) for part in self[2:]))


def walled_edges(level: Level, ground_bits: NDArray[np.uint8]) -> NDArray[np.bool_] | None:
    """bool [E], from the ground [height, width] with its bits packed. None unless a wall parts two open cells."""
    cell = level.cell_size
    if level.grid is None or (level.grid.shape[0] * cell, level.grid.shape[1] * cell) != (level.height, level.width):
        return None
    y, x = (np.arange(1, 2 * count) * cell // 2 for count in level.grid.shape)
    walls = ground_bits[y[:, None], x // 8] & (128 >> x % 8) == 0
    solid, walled = walls[::2, ::2], np.concatenate([walls[::2, 1::2].ravel(), walls[1::2, ::2].T.ravel()])
    by_solid = np.concatenate([(one[:, 1:] | one[:, :-1]).ravel() for one in (solid, solid.T)])
    return walled if (walled & ~by_solid).any() else None


def find_thin_walls(level: Level, ground_bits: NDArray[np.uint8], luma: Tensor) -> ThinWalls | None:
    """`luma` is the level's picture, uint8 [H, W] of any size."""
    if (edges := walled_edges(level, ground_bits)) is None or edges.all():
        return None
    assert level.grid is not None
    (rows, columns), walled = level.grid.shape, torch.from_numpy(edges)
    ridges, flanks = (
        part[0] for part in _measure([(luma[None], 1.0)], torch.tensor([[0.0, 0, 1, 1]]), (rows, columns))
    )
    upright, flat = (
        torch.cartesian_prod(torch.arange(along) + 0.5, torch.arange(1.0, across)).view(-1, 2)
        for along, across in ((rows, columns), (columns, rows))
    )
    cells_xy, is_upright = torch.cat([upright.flip(1), flat]), torch.arange(len(walled)) < len(upright)
    # The player may cover the edges of its own cell.
    covered = (cells_xy - torch.tensor(level.player.bbox.centre_xy) / level.cell_size).norm(dim=1) < 0.6
    wall, opening = (_usual(ridges, kind, ~covered, is_upright) for kind in (walled, ~walled))
    if abs(contrast := float((wall - opening).median())) < FAINTEST_WALL:
        return None
    ridges[covered] = wall.where(walled[:, None], opening)[covered]
    flanks[covered] = _usual(flanks, torch.ones_like(walled), ~covered, is_upright)[covered]
    change = (opening - wall).where(walled[:, None], wall - opening)
    change[change.abs() < FAINTEST_WALL] = torch.nan
    xy = cells_xy / torch.tensor([columns, rows])
    return ThinWalls((rows, columns), contrast, xy, walled.nonzero()[:, 0], change, ridges, flanks)


def _usual(values: Tensor, kind: Tensor, bare: Tensor, is_upright: Tensor) -> Tensor:
    """For each edge, the median of values [E, ...] over a kind of edges: the bare ones that lie its way, if any."""
    usual = torch.empty_like(values)
    for way in is_upright, ~is_upright:
        usual[way] = values[next(one for one in (kind & bare & way, kind & bare, kind) if one.any())].median(0).values
    return usual


def note_changed_walls(notes: Notes, views: ClipViews, row: int, walls: ThinWalls) -> None:
    """Replace a row's sightings of flipped ground with the edges that have most nearly lost or gained a wall."""
    gains = planes_to_ycc(views.layout[row].tolist())[0, :3].tolist()
    # Of YUV planes, this leaves the first.
    planes = [(views.plane(row, channel), gain) for channel, gain in enumerate(gains) if abs(gain) > 0.1]
    count, sightings = len(planes[0][0]), notes["sightings"][row, :, FLIPPED]
    step = max(SAMPLES_AT_ONCE // (len(CUTS) * max(walls.shape) * max(planes[0][0].shape[1:])), 1)
    for start in range(0, count, step):
        run = slice(start, min(start + step, count))
        parts = [(plane[run], gain) for plane, gain in planes]
        changed = _changed(*_measure(parts, notes["camera"][row, run], walls.shape, views.value_range), walls)
        strength, edge = changed.topk(min(sightings.shape[1], changed.shape[1]))
        sightings[run] = 0
        sightings[run, : edge.shape[1], :3] = torch.cat([walls.xy[edge], strength[..., None]], dim=-1)
    notes["tile_unlikeness"][row, :count] = UNTILED


def _changed(ridges: Tensor, flanks: Tensor, walls: ThinWalls) -> Tensor:
    """[T, E], from 0 to 1, which all of an edge's cuts that are in the open reach. Most must be."""
    shares = ((ridges - walls.ridges)[:, walls.walled].median(-1).values / walls.contrast + 1).nan_to_num(0)
    gain = shares.sort(1).values[:, int(STRONGER * shares.shape[1])].clamp(LEAST_GAIN, MOST_GAIN)
    changed = (ridges / gain[:, None, None] - walls.ridges) / walls.change
    shifts = flanks - walls.flanks
    shifts = shifts - shifts.flatten(1).nanmedian(1).values[:, None, None, None]
    in_the_open = (shifts.abs() < max(FLANK_SHARE * abs(walls.contrast), FLANK_NOISE)).all(-1)
    in_the_open &= changed.isfinite()
    # A new wall may be bolder than the others, but one that has gone leaves no more than an opening.
    changed[:, walls.walled] = 1 - (1 - changed[:, walls.walled]).abs()
    return changed.where(in_the_open, 1.0).amin(-1).clamp(0, 1) * (2 * in_the_open.sum(-1) > len(CUTS))


def _measure(
    planes: Sequence[tuple[Tensor, float]],
    camera: Tensor,
    shape: tuple[int, int],
    value_range: tuple[float, float] = (0, 255),
) -> tuple[Tensor, Tensor]:
    """Ridges [T, E, cuts] and flanks [T, E, cuts, 2] of a weighted sum of planes [T, H, W]. NaN is out of the frame."""
    count, device, parts = len(camera), camera.device, []
    places = torch.linspace(CUTS[0], CUTS[-1], len(CUTS), device=device)
    reach = torch.linspace(MIDDLE_REACH, CUT_REACH, 2, device=device)
    offsets, frames = torch.cat([-reach.flip(0), reach]), torch.arange(count, device=device)[:, None]
    for axis, (lines, cells) in enumerate((shape, shape[::-1])):
        along = (torch.arange(lines, device=device)[:, None] + places).flatten() / lines
        across = (torch.arange(1, cells, device=device)[:, None] + offsets).flatten() / cells
        along, across = (
            camera[:, side, None] + camera[:, 2 + side, None] * shares
            for side, shares in ((1 - axis, along), (axis, across))
        )
        turned = [(plane.transpose(1, 2) if axis else plane, gain) for plane, gain in planes]
        _, height, width = turned[0][0].shape
        rows, luma = (along * height).long().clamp(0, height - 1), camera.new_zeros(*along.shape, 1 + width)
        for plane, gain in turned:
            luma[..., 1:].add_(to_bytes(plane[frames, rows], value_range), alpha=gain)
        # A running sum gives the exact mean between any two places, so no line falls between samples.
        sums, x = luma.cumsum_(2), (across * width).clamp(0, width)[:, None].expand(-1, along.shape[1], -1)
        sums = sums.gather(2, x.long()).lerp(sums.gather(2, x.ceil().long()), x.frac())
        sums += _hidden(along)[:, :, None] + _hidden(across)[:, None]
        sums, x = (part.reshape(count, lines, len(CUTS), cells - 1, len(offsets)) for part in (sums, x))
        parts.append((sums.diff() / x.diff()).transpose(2, 3).flatten(1, 2))
    means = torch.cat(parts, dim=1)
    return means[..., 1] - (means[..., 0] + means[..., 2]) / 2, means[..., ::2]


def _hidden(shares: Tensor) -> Tensor:
    return torch.where((shares < 0) | (shares > 1), torch.nan, 0.0)
