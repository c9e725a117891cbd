"""A level's pattern of walls, held against a picture. It assumes only that walls and floor look different.

Walls along only one or two lines can place a board half a cell off, and a level of about 4x4 cells may be found in
another's picture.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from vrbench.games.grid import BLOCKED, FLOOR, Cell, GridGame, cells_where
from vrbench.reading.pictures.grid.cell_views import CellViews, Floats, View
from vrbench.video.margins import Edges
from vrbench.video.masks import components

Mask = NDArray[np.bool_]

# Samples a cell while searching, and while measuring. A large board is measured with half as many.
COARSE, FINE, MOST_FINE_SAMPLES = 4, 16, 320
# Levels of colour that are no difference.
FLAT = 1.0
# Between floor at 0 and wall at 1: a thin wall below the first is missing, and an opening above the second is shut.
FAINTEST_WALL, STRONGEST_GRID_LINE = 0.25, 0.6
# A cell is of the other kind when it is this much nearer to that. Otherwise it is a third thing, such as a marker.
NEARER = 0.6
FEW_WALLS = 6
# In cells: an alignment moves an edge no more than the first, and is the last if it moves none by the second.
MOST_SHIFT, SETTLED, MOST_ALIGNMENTS = 0.45, 0.1, 5


class WallComparison(NamedTuple):
    """`wrong` lists places of the map that the picture has the other way. `clear` is the share that plainly agree."""

    wrong: list[Cell]
    clear: float


@dataclass(frozen=True, eq=False)
class WallPattern:
    """Masks in the shape of the level's map, which is 2n+1 a side if `thin`.

    A place is neither `wall` nor `floor` where pictures differ on what to draw. `marked` ones may be under a marker.
    """

    wall: Mask
    floor: Mask
    marked: Mask
    thin: bool

    @classmethod
    def of(cls, game: GridGame[Any]) -> Self:
        blocked, marked = game.grid == BLOCKED, (game.grid != BLOCKED) & (game.grid != FLOOR)
        if (walls := game.thin_walls) is not None:
            between, markers = np.zeros_like(walls), np.zeros_like(walls)
            between[1::2, 2:-1:2] = between[2:-1:2, 1::2] = True
            markers[1::2, 1::2] = marked
            # The sides of a solid cell are no lines.
            between &= ~_grown(np.pad(np.kron(blocked, [[1, 0], [0, 0]]), (1, 0)))
            return cls(walls & between, ~walls & between, _grown(markers), thin=True)
        # What lies beyond the walls of a room may be drawn as wall, floor or nothing.
        _, areas = components(~blocked)
        rim = np.concatenate([areas[0], areas[-1], areas[:, 0], areas[:, -1]])
        floor = ~blocked if np.isin(areas[marked], rim).any() else ~blocked & ~np.isin(areas, rim)
        return cls(blocked & _grown(floor), floor, marked, thin=False)

    @property
    def cells_xy(self) -> Floats:
        return np.array(self.wall.shape[::-1], float) // (1 + self.thin)

    @property
    def overhang(self) -> int:
        """How many cells of each side a picture may cut off: an outer wall of blocks."""
        return int(not self.thin and not (self.floor[[0, -1]].any() and self.floor[:, [0, -1]].any()))

    @property
    def is_telling(self) -> bool:
        return bool(self.wall.any() and self.floor.any())

    @property
    def is_plain(self) -> bool:
        """Whether it has so few inner walls that something else, such as a frame, may fit it too."""
        inner = self.wall[1:-1, 1:-1] if self.overhang else self.wall
        return int(inner.sum()) < FEW_WALLS

    def search(self, views: CellViews, pitch_xy: Floats) -> tuple[float, Edges]:
        """The place for cells of this size at which the pattern explains most of the colours, and that share."""
        spare = self.overhang + 0.5
        corner, cells = -spare * pitch_xy, np.ceil(np.maximum(views.size_xy / pitch_xy, self.cells_xy) + 2 * spare)
        fine = views.view(corner, pitch_xy, cells, 2 * COARSE)
        # Each is the mean of a square of half a cell, centred on its top left corner.
        probes = cv2.blur(cv2.resize(fine, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), (2, 2))
        planes = cv2.split(probes - probes[len(probes) // 2, probes.shape[1] // 2])
        wall, floor = map(self._template, self._unmarked())
        walls, floors = wall.sum(), floor.sum()
        sums = [np.stack([cv2.matchTemplate(plane, kind, cv2.TM_CCORR) for plane in planes]) for kind in (wall, floor)]
        squares = cv2.matchTemplate(np.square(planes).sum(axis=0), wall + floor, cv2.TM_CCORR)
        between = np.square(sums[0] / walls - sums[1] / floors).sum(axis=0) * walls * floors / (walls + floors)
        total = squares - np.square(sums[0] + sums[1]).sum(axis=0) / (walls + floors)
        explained = between / (np.maximum(total, between) + FLAT * (walls + floors))
        _, most, _, at_xy = cv2.minMaxLoc(explained)
        corner = corner + np.array(at_xy) / COARSE * pitch_xy
        place = np.r_[corner, corner + self.cells_xy * pitch_xy]
        # What is past the picture's edge agrees too easily.
        shown = np.diff(place.reshape(2, 2).clip(0, views.size_xy), axis=0) / (self.cells_xy * pitch_xy)
        return most * float(shown.prod()), place

    def aligned(self, views: CellViews, place: Edges) -> Edges:
        """From a place that is within half a cell, the one that best fits the edges of the walls."""
        for _ in range(MOST_ALIGNMENTS):
            view, pitch = self._view(views, place)
            wallness = view @ self._towards_wall(view)
            across = self._shifts(wallness, self.wall, self.floor, self.marked)
            down = self._shifts(wallness.T, self.wall.T, self.floor.T, self.marked.T)
            shifts = np.c_[across, down].clip(-MOST_SHIFT, MOST_SHIFT)
            place = place + (shifts * pitch).ravel()
            if np.abs(shifts).max() < SETTLED:
                break
        return place

    def compare(self, views: CellViews, place: Edges) -> WallComparison:
        view, pitch = self._view(views, place)
        step = pitch / (1 + self.thin)
        x, y = (place[i] + (np.arange(self.wall.shape[1 - i]) + 0.5 * (not self.thin)) * step[i] for i in (0, 1))
        shown = np.outer((y > 0) & (y < views.size_xy[1]), (x > 0) & (x < views.size_xy[0]))
        wall, floor = (kind & shown for kind in self._unmarked())
        needed = shown[1:-1, 1:-1] if self.overhang or self.thin else shown
        if not (wall.any() and floor.any() and needed.all()):
            return WallComparison([], 0)
        wrong, clear = (self._compare_lines if self.thin else self._compare_blocks)(view, wall, floor)
        rim = np.pad(np.zeros(np.subtract(shown.shape, 2).clip(0), bool), 1, constant_values=True)[: len(y), : len(x)]
        if self.overhang and (wall & ~rim).any() and clear[rim & wall].sum() < 0.1 * (rim & wall).sum():
            # The outer wall isn't drawn, or is a mere frame.
            shown, wall = shown & ~rim, wall & ~rim
        return WallComparison(cells_where(wrong & shown), float(min(clear[wall].mean(), clear[floor].mean())))

    def markers_seen(self, views: CellViews, place: Edges) -> float:
        """The share of the marked cells that look unlike all the bare floor. With thin walls, 1."""
        if self.thin or not (bare := self.floor & ~self.marked).any():
            return 1
        (view, _), samples, (rows, cols) = self._view(views, place), self._samples, self.wall.shape
        inner = view[samples // 2 : -samples // 2, samples // 2 : -samples // 2]
        cells = inner.reshape(rows, samples, cols, samples, 3).swapaxes(1, 2)[:, :, 2:-2, 2:-2]
        unlike = np.square(cells - np.median(cells[bare], axis=0)).mean(axis=(2, 3, 4))
        return float((unlike[self.marked] > 2 * unlike[bare].max() + FLAT).mean())

    def _compare_blocks(self, view: View, wall: Mask, floor: Mask) -> tuple[Mask, Mask]:
        colours = self._probes(view)
        wall_colour, floor_colour = np.median(colours[wall], axis=0), np.median(colours[floor], axis=0)
        to_wall, to_floor = (np.linalg.norm(colours - colour, axis=2) + FLAT for colour in (wall_colour, floor_colour))
        is_wall, is_floor = to_wall < NEARER * to_floor, to_floor < NEARER * to_wall
        return (wall & is_floor) | (floor & is_wall), (wall & is_wall) | (floor & is_floor)

    def _compare_lines(self, view: View, wall: Mask, floor: Mask) -> tuple[Mask, Mask]:
        wallness = view @ self._towards_wall(view)
        some, sure = heights = np.zeros((2, *wall.shape), np.float32)
        heights[:, 1::2, ::2] = _ridges(wallness, self._samples)
        heights[:, ::2, 1::2] = _ridges(wallness.T, self._samples).swapaxes(1, 2)
        low, high = np.median(sure[floor]), np.median(sure[wall])
        span = max(high - low, 4 * FLAT)
        missing, shut = some < low + FAINTEST_WALL * span, sure > low + STRONGEST_GRID_LINE * span
        return (self.wall & missing) | (self.floor & shut), np.where(wall, sure > low + FAINTEST_WALL * span, ~shut)

    def _shifts(self, wallness: View, wall: Mask, floor: Mask, marked: Mask) -> Floats:
        """How many cells to the right the board's left and right edges truly are."""
        samples = self._samples
        rows, lines = len(wallness) // samples - 1, wallness.shape[1] // samples
        strips = _middles(wallness, samples, samples // 4).mean(axis=1).reshape(rows, lines, samples)
        if self.thin:
            weights = np.stack([wall[1::2, ::2] * np.where(marked[1::2, ::2], 0.1, 1)] * 2)
        else:
            bare = floor & ~marked
            weights = np.pad([bare[:, :-1] & wall[:, 1:], wall[:, :-1] & bare[:, 1:]], ((0, 0), (0, 0), (1, 1))) * 1.0
        # For each line of the grid, where wall begins and where it ends.
        counts = weights.sum(axis=1)
        begins, ends = np.einsum("srl,rlt->slt", weights, strips) / counts.clip(1e-9)[..., None]
        # Only the first rise from the floor counts, and not the wall's own texture.
        rises = np.maximum.accumulate(begins, axis=1), np.maximum.accumulate(ends[:, ::-1], axis=1)[:, ::-1]
        slopes = np.square(np.diff(rises))
        mass = slopes.sum(axis=2)
        offsets = slopes @ (np.arange(1, samples) / samples - 0.5) / mass.clip(1e-9)
        trust = np.sqrt(np.minimum(counts, 4) * mass / mass.max().clip(1e-9)).ravel()
        # A wall is wider or narrower than its place by the same amount on both sides: the third unknown.
        along = np.tile(np.linspace(0, 1, lines), 2)
        terms = np.stack([1 - along, along, np.repeat([1, -1], lines)], axis=1) * trust[:, None]
        # Where the walls leave it open, a room's walls fill their cells, and any other board keeps its size.
        size, filling = (0.005, 0.1) if self.overhang else (0.01, 0.005)
        priors = np.array([[size, -size, 0], [0.005, 0.005, 0], [0, 0, filling]])
        return np.linalg.lstsq(np.r_[terms, priors], np.r_[offsets.ravel() * trust, 0, 0, 0], rcond=None)[0][:2]

    @property
    def _samples(self) -> int:
        return FINE if self.thin or self.cells_xy.max() * FINE <= MOST_FINE_SAMPLES else FINE // 2

    def _view(self, views: CellViews, place: Edges) -> tuple[View, Floats]:
        """With half a cell all round, and the cells' size."""
        pitch = (place[2:] - place[:2]) / self.cells_xy
        return views.view(place[:2] - pitch / 2, pitch, self.cells_xy + 1, self._samples), pitch

    def _probes(self, view: View) -> View:
        """The mean colour of a square of half a cell about each place of the map."""
        quarter = self._samples // 4
        inner = view[quarter:-quarter, quarter:-quarter]
        size = (2 * self.cells_xy + 1).astype(int).tolist()
        halves = np.asarray(cv2.resize(inner, size, interpolation=cv2.INTER_AREA), np.float32)
        return halves if self.thin else halves[1::2, 1::2]

    def _towards_wall(self, view: View) -> View:
        """The unit vector from the floor's colour to the wall's."""
        colours, (wall, floor) = self._probes(view), self._unmarked()
        difference = np.median(colours[wall], axis=0) - np.median(colours[floor], axis=0)
        return np.asarray(difference / max(float(np.linalg.norm(difference)), 1e-6), np.float32)

    def _unmarked(self) -> tuple[Mask, Mask]:
        """Wall and floor clear of the markers, if that leaves any."""
        wall, floor = (kind & ~self.marked if (kind & ~self.marked).any() else kind for kind in (self.wall, self.floor))
        return wall, floor

    def _template(self, places: Mask) -> View:
        template = np.zeros((self.cells_xy[::-1] * COARSE + 1).astype(int), np.float32)
        first, step = (0, COARSE // 2) if self.thin else (COARSE // 2, COARSE)
        template[first::step, first::step] = places
        return template


def _grown(mask: Mask) -> Mask:
    return np.asarray(cv2.dilate(mask.astype(np.uint8), np.ones((3, 3), np.uint8)), bool)


def _middles(wallness: View, samples: int, trim: int) -> View:
    """[rows, samples - 2 trim, width]: the middle of each row of cells."""
    return wallness[samples // 2 : -samples // 2].reshape(-1, samples, wallness.shape[1])[:, trim:-trim]


def _ridges(wallness: View, samples: int) -> View:
    """[2, rows, cols + 1]: how far each upright wall's place stands above either side, and above both all along it.

    A marker beside it changes one side only, and seldom runs the whole length.
    """
    middles = _middles(wallness, samples, samples // 8)
    stretches = middles.reshape(len(middles), 4, -1, middles.shape[2]).mean(axis=2)
    # Across the wall first, so that each reduction runs over whole arrays.
    across = np.ascontiguousarray(stretches.reshape(len(middles), 4, -1, samples).transpose(3, 1, 0, 2))
    left, right = np.minimum.accumulate(across), np.minimum.accumulate(across[::-1])[::-1]
    near = slice(samples * 5 // 16, samples * 11 // 16)
    some, sure = ((across - side(left, right))[near].max(axis=0) for side in (np.minimum, np.maximum))
    return np.stack([some.max(axis=0), sure.min(axis=0)])
