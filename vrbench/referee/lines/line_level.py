"""A level made ready for judging lines. All of it is on the sheet: the board's part of the picture, perhaps shrunk."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from vrbench.errors import InputError
from vrbench.games.game import Points
from vrbench.games.line_answers import require_line_game
from vrbench.games.registry import play
from vrbench.levels.level import Entity, Level
from vrbench.reading.board import likeliest_board
from vrbench.referee.lines.alignment import Aligner
from vrbench.video.masks import Mask, at, depth, grown, linked, places, resized, spread, square, typical_width
from vrbench.video.pictures import Pixels

# A sheet is shrunk to this side, or farther, while a corridor keeps its width. It is never over the largest.
SHEET_PX, CORRIDOR_PX, WIDEST_CORRIDOR_PX, LARGEST_SHEET_PX = 448, 16, 48, 2048
NARROWEST_CORRIDOR_PX = 4
# In corridors: the margin kept round the board, how far an edge may wobble, and how deep a line may cut into a wall.
MARGIN, WOBBLE, GRAZE = 0.6, 0.07, 0.27
MARKER_LEVELS = 40
_COLOUR_BITS = 4


class Spans(NamedTuple):
    """The shortest ways across walls, each [N, 2], from the ground on one side to that on the other."""

    from_xy: NDArray[np.int64]
    middle_xy: NDArray[np.int64]
    to_xy: NDArray[np.int64]


class LineLevel:
    """`picture` is what the model was given, and `board` the level's (x, y, width, height) in it, if that is known.

    `unit` is a corridor's width in the sheet's pixels. Any thread may judge with it.
    """

    def __init__(self, level: Level, picture: Pixels, board: Sequence[float] | None = None) -> None:
        self.level, self.game = level, play(level)
        require_line_game(self.game)
        if level.boxes:
            raise InputError("answer=line can't judge a level with boxes: a line doesn't show them move")
        board = likeliest_board(picture, self.game) if board is None else board
        ground = self.game.ground()
        self.fault, unit = ground.fault, self._corridor_width(ground.walkable)
        self._lay_out(picture, np.array(board, float), unit)
        self.ground, self.inside = self._on_sheet(ground.walkable), self._on_sheet(np.ones((1, 1), bool))
        self.ground_depth, self.wobble = depth(self.ground), max(round(WOBBLE * self.unit), 1)
        start, goal = self._zone(level.player), self._zone(level.goal)
        # Cells that meet at a side or a corner would be joined with no ink.
        self.start, self.goal = start & ~spread(goal, self.ground, 2), goal & ~spread(start, self.ground, 2)
        self.markers = self.start | self.goal
        self._learn_colours()
        self._measure_walls()
        self.markers_xy = [xy[self.looks(at(self.picture, xy)) == 0] for xy in map(places, (self.start, self.goal))]

    def to_sheet(self, level_xy: np.ndarray) -> Points:
        return np.asarray(level_xy * self._scale + self._corner)

    def to_level(self, sheet_xy: np.ndarray) -> Points:
        return np.asarray((sheet_xy - self._corner) / self._scale)

    def looks(self, colours: Pixels) -> NDArray[np.int8]:
        """For colours [..., 3]: 1 for the ground's, -1 for the walls', and 0 for those of both or neither."""
        return np.asarray(self._looks.take(_colour_bins(colours)))

    @cached_property
    def reachable(self) -> Mask:
        return linked(self.ground, self.start)

    @cached_property
    def shortest_px(self) -> float:
        return self.length_px(self.game.route_xy())

    def length_px(self, level_xy: Points) -> float:
        """Of a way [points, 2], on the sheet."""
        return float(np.hypot(*np.diff(self.to_sheet(level_xy), axis=0).T).sum())

    def _corridor_width(self, walkable: Mask) -> float:
        """In the level's pixels."""
        if self.level.grid is not None:
            return self.level.cell_size
        return typical_width(depth(np.pad(walkable, 1)))

    def _lay_out(self, picture: Pixels, board: Points, unit: float) -> None:
        size_xy, level_xy = np.array(picture.shape[1::-1]), np.array([self.level.width, self.level.height])
        unit_xy = unit * board[2:] / level_xy
        first = np.floor(board[:2] - MARGIN * unit_xy).clip(0, size_xy).astype(int)
        last = np.ceil(board[:2] + board[2:] + MARGIN * unit_xy).clip(0, size_xy).astype(int)
        corridors = level_xy.max() / unit
        wanted = min(np.clip(SHEET_PX / corridors, CORRIDOR_PX, WIDEST_CORRIDOR_PX), LARGEST_SHEET_PX / corridors)
        sheet_xy = np.rint((last - first) * np.minimum(wanted / unit_xy, 1)).astype(int)
        shrink = sheet_xy / np.maximum(last - first, 1)
        self.unit = float((unit_xy * shrink).min())
        if self.unit < NARROWEST_CORRIDOR_PX:
            raise InputError(f"its corridors are under {NARROWEST_CORRIDOR_PX} px wide in its picture")
        part = picture[first[1] : last[1], first[0] : last[0]]
        self.picture = resized(part, sheet_xy)
        self._scale, self._corner = board[2:] / level_xy * shrink, (board[:2] - first) * shrink - 0.5
        self.aligner = Aligner(self.picture, picture, np.concatenate([first, last - first]), self.unit)

    def _on_sheet(self, mask: Mask) -> Mask:
        """A mask of the level's shape. A pixel that is partly outside it is outside, so thin walls stay closed."""
        first, last = np.rint(self.to_sheet(np.array([[0, 0], [self.level.width, self.level.height]])) + 0.5).astype(
            int
        )
        whole = resized(mask.view(np.uint8) * np.uint8(255), last - first) > 160
        (left, top), (right, bottom) = seen = np.clip([first, last], 0, self.picture.shape[1::-1])
        (x0, y0), (x1, y1) = seen - first
        on_sheet = np.zeros(self.picture.shape[:2], bool)
        on_sheet[top:bottom, left:right] = whole[y0:y1, x0:x1]
        return on_sheet

    def _zone(self, entity: Entity) -> Mask:
        """Where ink touches a marker, which may hide it or be of its colour: its cell, or else the marker itself."""
        zone = np.zeros_like(self.ground)
        corners = np.cumsum(np.reshape(entity.bbox, (2, 2)), axis=0)
        (left, top), (right, bottom) = np.rint(self.to_sheet(corners) + 0.5).clip(0).astype(int)
        box = zone[top:bottom, left:right]
        box[:] = True
        if self.level.grid is None and box.size:
            across, down = (np.linspace(-1, 1, side) for side in box.shape[::-1])
            ground_rgb = np.median(self.picture[::4, ::4][self.ground[::4, ::4]], axis=0)
            marked = np.abs(self.picture[top:bottom, left:right] - ground_rgb).max(2) > MARKER_LEVELS
            box[:] = marked | (np.hypot(across, down[:, None]) <= 1)
        candidates = places(zone & self.ground)
        if not len(candidates):
            raise InputError("its start or its goal is outside its picture")
        x, y = candidates[np.abs(candidates - self.to_sheet(np.array(entity.bbox.centre_xy))).sum(1).argmin()]
        centre = np.zeros_like(zone)
        centre[y, x] = True
        return spread(linked(zone & self.ground, centre), self.ground, 1)

    def _learn_colours(self) -> None:
        walls = ~self.ground & self.inside
        samples = [self.picture[::2, ::2][mask[::2, ::2]] for mask in (self.ground & ~self.markers, walls)]
        ground, wall = map(_colour_shares, samples)
        self._looks = ((ground > 1.2 * wall + 0.02).astype(np.int8) - (wall > 2 * ground + 0.02)).ravel()
        # The first axis runs from the walls' colour to the ground's, so that a blend of the two varies along it alone.
        ground_rgb, wall_rgb = (np.mean(colours, axis=0) if len(colours) else np.zeros(3) for colours in samples)
        axes = np.linalg.qr(np.column_stack([ground_rgb - wall_rgb + 1e-3, np.eye(3)[:, :2]]))[0].T / np.sqrt(3)
        self.colour_axes = np.column_stack([axes, 128 - axes.sum(1) * 128])
        self.turned = cv2.transform(self.picture, self.colour_axes)

    def bounds(self, turned: np.ndarray, radius: float) -> tuple[np.ndarray, np.ndarray]:
        """The least and the most of each colour axis near each pixel."""
        return cv2.erode(turned, square(radius)), cv2.dilate(turned, square(radius))

    def _measure_walls(self) -> None:
        walls = ~self.ground
        depths, nearest = cv2.distanceTransformWithLabels(
            walls.view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
        )
        self.wall_depth = depths
        # Each pixel's nearest ground, as an index into the flat sheet.
        self.nearest_ground = np.concatenate([[0], np.flatnonzero(self.ground)]).take(np.asarray(nearest, np.int32))
        width = walls.shape[1]
        middle_xy = places(walls & (depths <= self.unit) & (depths >= cv2.dilate(depths, square(1)) - 0.5))
        from_xy = np.stack(np.divmod(at(self.nearest_ground, middle_xy), width)[::-1], axis=1)
        onward = (middle_xy - from_xy) / np.abs(middle_xy - from_xy).max(1, keepdims=True)
        to_xy = np.stack(np.divmod(at(self.nearest_ground, middle_xy + onward), width)[::-1], axis=1)
        forth, back = to_xy - middle_xy, from_xy - middle_xy
        opposite = (forth * back).sum(1) < -0.5 * np.hypot(*forth.T) * np.hypot(*back.T)
        self.spans = Spans(from_xy[opposite], middle_xy[opposite], to_xy[opposite])
        hearts = np.zeros_like(walls)
        hearts[self.spans.middle_xy[:, 1], self.spans.middle_xy[:, 0]] = True
        deep = (depths > GRAZE * self.unit) & (depths < self.unit) & ~grown(~self.inside, GRAZE * self.unit)
        hearts = grown(hearts, 1) & walls | deep
        # The middles of the walls, where the picture shows them.
        self.hearts_xy = (xy := places(hearts))[self.looks(at(self.picture, xy)) < 0]
        self.by_wall = self.ground & grown(walls, 1)


def _colour_bins(colours: Pixels) -> NDArray[np.intp]:
    coarse = (colours >> (8 - _COLOUR_BITS)).astype(np.intp)
    return (coarse[..., 0] << 2 * _COLOUR_BITS) | (coarse[..., 1] << _COLOUR_BITS) | coarse[..., 2]


def _colour_shares(colours: Pixels) -> NDArray[np.float64]:
    """For each bin of colours, the share of these that are in it or beside it."""
    side = 1 << _COLOUR_BITS
    shares = np.pad(np.bincount(_colour_bins(colours), minlength=side**3).reshape((side,) * 3), 1)
    for _ in range(3):
        shares = np.moveaxis(shares[:-2] + shares[1:-1] + shares[2:], 0, 2)
    return shares / max(len(colours), 1)
