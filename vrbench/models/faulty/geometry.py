"""A level's geometry and routes, as scenarios need them. Positions are in the level's pixels."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from random import Random
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from vrbench.games.game import Game, Points
from vrbench.games.grid.wall_crossings import crossings
from vrbench.render.motion import along_length
from vrbench.render.skin import Skin

# A fault is committed beyond doubt: this deep, this far and for this long.
TRESPASS_BOXES = 0.45
JUMP_CELLS = 2.5
FAULT_FRAMES = 10
SHORT_OF_GOAL_BOXES = 0.45

_TOP_SPEED_BOXES = 0.66
# A thin wall that is crossed this near its middle is crossed beyond doubt. Elsewhere, it counts as this deep.
_MID_WALL_CELLS, _DOUBTFUL_BOXES = 0.15, 0.2


class UnfitLevelError(Exception):
    """The level can't host the scenario."""


def require(condition: object) -> None:
    if not condition:
        raise UnfitLevelError


class Geometry:
    """A path is [frames, movers, 2]. `box_px` is the player's width, and `speed_px` how far it walks in a frame."""

    def __init__(self, game: Game[Any], skin: Skin, random: Random, frame_xy: tuple[int, int] | None = None) -> None:
        self.game, self.level, self.skin, self.random = game, game.level, skin, random
        self.size_xy, self.frame_xy = (self.level.width, self.level.height), frame_xy
        self.box_px = float(self.level.player.bbox.width)
        self.cell_px = max(self.box_px, self.level.cell_size)
        self.states = game.solution.states()
        require(len(self.states) > 1)
        self.speed_px = min(self.length_px(self.states) / random.randint(40, 70), _TOP_SPEED_BOXES * self.box_px)
        self.route = self.walk(self.states)

    def length_px(self, states: Sequence[Any]) -> float:
        line = self.game.motion(states, 16 * (len(states) - 1) + 1)[:, 0]
        return float(np.linalg.norm(np.diff(line, axis=0), axis=1).sum())

    def walk(self, states: Sequence[Any], speed_px: float | None = None) -> Points:
        if len(states) == 1:
            return self.game.centres(states[0])[None]
        return self.game.motion(states, math.ceil(self.length_px(states) / (speed_px or self.speed_px)) + 1)

    def glide(self, *stops: Points, least_frames: int = 2) -> Points:
        """In straight lines through stops [movers, 2], at a walking pace."""
        lengths_px = np.linalg.norm(np.diff(stops, axis=0), axis=2).max(1)
        speed_px = max(self.speed_px, 0.15 * self.box_px)
        return along_length(np.stack(stops), max(math.ceil(lengths_px.sum() / speed_px) + 1, least_frames), lengths_px)

    def shuffled(self, count: int) -> list[int]:
        return self.random.sample(range(count), count)

    def subjects(self, path: Points) -> Points:
        """The movers that have to arrive."""
        return path[:, 1:] if self.level.boxes else path

    @cached_property
    def ground_fault(self) -> str:
        return self.game.ground().fault

    @cached_property
    def off_ground_px(self) -> NDArray[np.float32]:
        return _distance_to(self.game.ground().walkable)

    @cached_property
    def off_goal_px(self) -> NDArray[np.float32]:
        return _distance_to(self.game.goal_zone())

    def depth_boxes(self, points_xy: Points) -> NDArray[np.float32]:
        """How far off the ground points [..., 2] are."""
        return _sample(self.off_ground_px, points_xy) / self.box_px

    def trespass_boxes(self, path_xy: Points) -> NDArray[np.float32]:
        """The same along a path [T, 2]. One that has crossed a thin wall is as deep as it is into the next cell."""
        depths, cells_xy = self.depth_boxes(path_xy), path_xy / self.cell_px
        if (walls := self.game.thin_walls) is None:
            return depths
        for frame, entered_xy in zip(*crossings(walls, cells_xy), strict=True):
            depths[frame] = max(depths[frame], _DOUBTFUL_BOXES)
            before_xy, after_xy = cells_xy[frame - 1] - entered_xy, cells_xy[frame:] - entered_xy
            axis = np.abs(before_xy).argmax()
            if max(abs(before_xy[1 - axis]), abs(after_xy[0, 1 - axis])) <= _MID_WALL_CELLS:
                inside = np.logical_and.accumulate(np.abs(after_xy).max(1) <= 0.5)
                beyond = (0.5 - np.sign(before_xy[axis]) * after_xy[:, axis]) * inside
                depths[frame:] = np.maximum(depths[frame:], beyond)
        return depths

    def to_go_px(self, path: Points) -> NDArray[np.float32]:
        """How far each frame is from arriving, as the crow flies."""
        return _sample(self.off_goal_px, self.subjects(path)).max(1)

    def arrival(self, path: Points) -> int | None:
        arrived = self.to_go_px(path) == 0
        return int(arrived.argmax()) if arrived.any() else None

    def clearly_short(self, path: Points) -> int:
        """How many of the first frames no one could take for an arrival."""
        near = self.to_go_px(path) < SHORT_OF_GOAL_BOXES * max(self.box_px, self.level.goal.bbox.width)
        return int(near.argmax()) if near.any() else len(path)

    def in_picture(self, points_xy: Points) -> NDArray[np.bool_]:
        """Whether a sprite at each of [..., 2] is whole."""
        margin_px = self.box_px / 2 - 1
        return np.all((points_xy >= margin_px) & (points_xy <= np.array(self.size_xy) - margin_px), axis=-1)

    def keeps_off_boxes(self, path: Points) -> bool:
        return bool((np.abs(path[:, 1:] - path[:, :1]).max(2) >= 0.95 * self.box_px).all())

    def moment(self, spare_frames: int = FAULT_FRAMES + 4) -> int:
        """A frame of the route that leaves this many before the goal comes near."""
        last = self.clearly_short(self.route) - spare_frames
        require(last >= 2)
        return self.random.randint(max(last // 4, 2), last)

    def leaps(self, path: Points, least_px: float) -> list[tuple[int, int]]:
        """Pairs of frames short of the goal, in random order, between which the player alone moves this far."""
        path = path[: self.clearly_short(path)]
        apart_px = np.linalg.norm(path[:, None] - path, axis=3)
        fits = np.triu((apart_px[..., 0] >= least_px) & (apart_px[..., 1:] < 1e-6).all(2))
        pairs = [(first, last) for first, last in np.argwhere(fits).tolist()]
        self.random.shuffle(pairs)
        return pairs

    def with_excursion(self, plan: Callable[[Points], Points | None], stay_frames: int) -> Points:
        """The route, left once for the place that `plan` gives for the movers, and taken up again where it was left."""
        for index in self.shuffled(len(self.states) - 1):
            here = self.game.centres(self.states[index])
            if (there := plan(here)) is None:
                continue
            out = self.glide(here, there, least_frames=FAULT_FRAMES + 2)
            before = np.concatenate([self.walk(self.states[: index + 1]), out])
            if self.clearly_short(before) == len(before) and self.keeps_off_boxes(out):
                return np.concatenate([before, hold(there, stay_frames), out[::-1], self.walk(self.states[index:])])
        raise UnfitLevelError

    def part_way(self, share: float) -> Points:
        """The route up to this share of its frames, and in any case clearly short of the goal."""
        path = self.route[: min(round(share * len(self.route)), self.clearly_short(self.route))]
        require(len(path) and np.linalg.norm(path[:, 0] - path[0, 0], axis=1).max() >= 0.95 * self.box_px)
        return path


def hold(movers_xy: Points, frames: int) -> Points:
    return np.repeat(movers_xy[None], frames, axis=0)


def paused(path: Points, frame: int, frames: int) -> Points:
    return np.concatenate([path[:frame], hold(path[frame], frames), path[frame:]])


def _distance_to(mask: NDArray[np.bool_]) -> NDArray[np.float32]:
    return np.asarray(cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5), np.float32)


def _sample(field: NDArray[np.float32], points_xy: Points) -> NDArray[np.float32]:
    pixels_xy = np.clip(points_xy.astype(int), 0, np.array(field.shape[::-1]) - 1)
    return field[pixels_xy[..., 1], pixels_xy[..., 0]]
