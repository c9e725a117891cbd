"""A level made ready for judging: what the tracker looks for, its ground and goal, and its moves."""

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vrbench.errors import InputError
from vrbench.games.game import Game, Points
from vrbench.games.registry import play
from vrbench.levels.folders import VIDEO_SUFFIXES
from vrbench.levels.level import Level
from vrbench.levels.padding import centred
from vrbench.reading.board import Board, crop_board, likeliest_board, shows_level
from vrbench.referee import thresholds as limit
from vrbench.referee.graph import MoveGraph
from vrbench.tracking.robust.camera import WHOLE
from vrbench.tracking.robust.template import LevelTemplate, build_template
from vrbench.video import pictures
from vrbench.video.margins import shrunk
from vrbench.video.reader import first_frame

FIELD_SIZE = 256
# A picture that is larger than this and than its level is shrunk while it is still bytes.
LARGE_PICTURE_PX = 2048
GOALS_KEPT = 96
GROUND, GOAL_ZONE = range(2)
# Points of the graph of moves that are made beforehand, and that are kept from one video to the next.
READY_POINTS, KEPT_POINTS = 6_000, 200_000


@dataclass(frozen=True, eq=False)
class PreparedLevel:
    """Lengths are in units, the width of the player's box, which is a cell on a grid.

    fields: float32 [2, FIELD_SIZE, FIELD_SIZE], how far a point is outside the ground and outside the goal (negative
    inside). The player may be `reach` from a move, and a winning move may have `finish` to go at an arrival.
    `shortest` is the length of the player's way on an optimal route, and `least_cost` that route's cost: None if the
    level is too large to solve. If its picture is not `of_level`, no video that begins like it is.
    """

    game: Game
    template: LevelTemplate
    fields: Tensor
    ground_fault: str
    reach: float
    finish: float
    shortest: float | None
    least_cost: float | None
    of_level: bool = True
    _copies: dict[torch.device, Tensor] = field(default_factory=dict)
    _graph: list[MoveGraph] = field(default_factory=list)
    _reading: threading.Lock = field(default_factory=threading.Lock)

    @classmethod
    def of(cls, source: Level | Game, picture: Tensor) -> "PreparedLevel":
        """`picture` is uint8 [3, H, W] of any size: the image that the model was given, padded or not."""
        game = source if isinstance(source, Game) else play(source)
        return cls.of_board(game, *_board(picture, game))

    @classmethod
    def of_board(cls, game: Game, alone: Tensor, board: Board, picture_xy: tuple[int, int]) -> "PreparedLevel":
        """From a picture of the level `alone`, and its place in the one that the model was given."""
        level, ground, unit_px = game.level, game.ground(), game.level.player.bbox.width
        route_px, least_cost = _solve(game)
        shortest = None if least_cost is None else float(np.hypot(*np.diff(route_px, axis=0).T).sum() / unit_px)
        masks = ground.walkable, game.goal_zone()
        fields = (
            np.stack([_outside(masks[0]), _outside_goal(np.packbits(masks[1]).tobytes(), masks[1].shape)]) / unit_px
        )
        x, y = (route_px / (level.width, level.height) * FIELD_SIZE).astype(int).clip(0, FIELD_SIZE - 1).T
        reach = limit.REACH_ON_GRID if level.grid is not None else limit.GRAZE - float(np.median(fields[GROUND, y, x]))
        # A player may come in at a corner of the goal's zone, and a box only straight.
        finish = limit.FINISH_SLACK - (1 if level.boxes else limit.FINISH_FACTOR) * min(
            float(fields[GOAL_ZONE].min()), 0
        )
        template = build_template(level, alone, torch.from_numpy(masks[0]), torch.from_numpy(masks[1]))
        template = _placed(template, board, picture_xy)
        rules = ground.fault, reach, finish, shortest, least_cost
        return cls(game, template, torch.from_numpy(fields), *rules)

    def padded_to(self, size_xy: tuple[int, int]) -> "PreparedLevel":
        """For a model that was given the level centred among bars. A picture with margins of its own already says."""
        if tuple(self.template.board[:4].tolist()) != WHOLE[:4]:
            return self
        return replace(self, template=_placed(self.template, centred(self.level, size_xy), size_xy))

    def checked_against(self, picture: Tensor) -> "PreparedLevel":
        """For a picture that the model drew itself, in which it may have left out the walls, or everything."""
        return self if shows_level(_interleaved(picture), self.game) else replace(self, of_level=False)

    def __reduce__(self) -> tuple[type["PreparedLevel"], tuple[Any, ...]]:
        """Without its lock and its copies on devices. The graph is a copy, since another thread may explore on."""
        with self._reading:
            graph = list(map(copy, self._graph))
        return PreparedLevel, (*(value for name, value in vars(self).items() if not name.startswith("_")), {}, graph)

    @contextmanager
    def moves(self) -> Iterator[MoveGraph]:
        """The level's graph of moves, for one thread at a time. Its videos share it, and no reading depends on that."""
        with self._reading:
            if not self._graph or self._graph[0].size > KEPT_POINTS:
                self._graph[:] = [MoveGraph(self.game, partial(_cost_left, self.game, self.least_cost))]
            yield self._graph[0]

    def make_ready(self) -> None:
        """Explore the first moves now, and not while a video waits."""
        with self.moves() as graph:
            graph.explore_nearest(READY_POINTS)

    def describe_place(self, xy: Sequence[float] | NDArray[np.float32]) -> str:
        """For a place in units. Rows and columns count from 0, as in a state file."""
        x_px, y_px = (float(value) * self.unit_px for value in xy)
        if self.level.grid is None:
            return f"x {x_px:.0f}, y {y_px:.0f}"
        row, column = (np.array([y_px, x_px]) // self.level.cell_size).clip(0, np.array(self.level.grid.shape) - 1)
        return f"row {row:.0f}, column {column:.0f}"

    def fields_on(self, device: torch.device) -> Tensor:
        """Copied to each device once."""
        if device not in self._copies:
            self._copies[device] = self.fields.to(device)
        return self._copies[device]

    @property
    def level(self) -> Level:
        return self.game.level

    @property
    def unit_px(self) -> int:
        return self.level.player.bbox.width

    @property
    def top_speed(self) -> float:
        return self.game.top_speed


def read_picture(path: Path) -> Tensor:
    """uint8 [3, H, W]."""
    if path.suffix.lower() in VIDEO_SUFFIXES:
        return first_frame(path)
    return torch.from_numpy(pictures.read_picture(path)).permute(2, 0, 1).contiguous()


def _interleaved(picture: Tensor) -> NDArray[np.uint8]:
    return np.asarray(cv2.merge(list(picture.cpu().contiguous().numpy())), np.uint8)


def _board(picture: Tensor, game: Game) -> tuple[Tensor, Board, tuple[int, int]]:
    """The level's part of the picture, its place there, and the picture's size."""
    pixels = _interleaved(picture)
    found, (height, width) = likeliest_board(pixels, game), pixels.shape[:2]
    alone = shrunk(crop_board(pixels, found), max(LARGE_PICTURE_PX, game.level.width, game.level.height))
    return torch.from_numpy(alone).permute(2, 0, 1), found, (width, height)


def _cost_left(game: Game, least_cost: float | None, state: Any) -> float:
    # A state that is farther from a win than the start is no progress, so how much farther is not worth a search.
    return math.inf if least_cost is None else game.solution.distance_within(state, least_cost)


def _placed(template: LevelTemplate, board: Sequence[float], picture_xy: tuple[int, int]) -> LevelTemplate:
    shares = [*np.divide(board, picture_xy * 2), picture_xy[0] / picture_xy[1]]
    return replace(template, board=torch.tensor(shares, dtype=torch.float32))


def _solve(game: Game) -> tuple[Points, float | None]:
    """The player's way on an optimal route [points, 2], and its cost. Of a level that is too large, only the start."""
    start_xy = game.centres(game.start)[:1]
    if (solution := game.quick_solution) is None:
        return start_xy, None
    if not solution.solvable:
        raise InputError(f"this {game.level.game} level can't be solved")
    return game.route_xy(), float(solution.length)


def _outside(mask: NDArray[np.bool_]) -> NDArray[np.float32]:
    """The signed distance to the mask's edge, in its pixels. Past the picture's border is outside."""
    inside = cv2.copyMakeBorder(mask.astype(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=0)
    signed, to_outside = (cv2.distanceTransform(side, cv2.DIST_L2, 5) for side in (1 - inside, inside))
    np.subtract(signed, to_outside, out=signed)  # One of the two is 0.
    signed += np.subtract(inside, np.float32(0.5), out=to_outside)
    return np.asarray(cv2.resize(signed[1:-1, 1:-1], (FIELD_SIZE, FIELD_SIZE), interpolation=cv2.INTER_LINEAR))


@lru_cache(maxsize=GOALS_KEPT)
def _outside_goal(bits: bytes, shape: tuple[int, int]) -> NDArray[np.float32]:
    """Levels of one size have their goals in the same few places."""
    return _outside(np.unpackbits(np.frombuffer(bits, np.uint8), count=math.prod(shape)).view(np.bool_).reshape(shape))
