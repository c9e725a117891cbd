"""The perspective view of published pictures: 20 degrees above the ground, from the corner of greatest x and y."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from vrbench.errors import InputError
from vrbench.games.game import Points
from vrbench.games.maze3d.structure import Cube, Structure
from vrbench.levels.level import Box, Entity, Level

IMAGE_PX = 740
BALL_OFFSET = np.array([0.5, 0.5, 1.35])

_CENTRE_XY = np.array([380.81, 359.19])
_FOCAL_PX = 4324.32
_EYE_DISTANCE = 10
_GRID_DIAGONAL = 1.905692
_BALL_PX_TIMES_SIDE = 384.9
_AGREEMENT_PX = 2

_SIN, _COS, _HALF = math.sin(math.radians(20)), math.cos(math.radians(20)), math.sqrt(0.5)
_RIGHT_DOWN = np.array([[-_HALF, _HALF, 0], [_HALF * _SIN, _HALF * _SIN, -_COS]])
_TO_EYE = np.array([_HALF * _COS, _HALF * _COS, _SIN])


@dataclass(frozen=True)
class Camera:
    """`zoom` scales about the centre of the view. `stretch_xy` then takes the 740 px picture to the level's size."""

    grid_size: Cube
    zoom: float = 1
    stretch_xy: tuple[float, float] = (1, 1)

    @classmethod
    def fitted(cls, structure: Structure, level: Level) -> Self:
        """The published view, zoomed if the level's player and goal boxes say that its picture was."""
        camera = cls(structure.grid_size, stretch_xy=(level.width / IMAGE_PX, level.height / IMAGE_PX))
        ends = [structure.start, structure.goal]
        stated = np.array([level.player.bbox.centre_xy, level.goal.bbox.centre_xy]) / camera.stretch_xy - _CENTRE_XY
        expected = camera.ball_xy(ends) / camera.stretch_xy - _CENTRE_XY
        if np.abs(stated - expected).max() <= _AGREEMENT_PX:
            return camera
        zoom = float((stated * expected).sum() / (expected**2).sum())
        if not 0.25 <= zoom <= 4 or np.abs(stated - zoom * expected).max() > camera.ball_px / 2:
            raise InputError("entities: the player's and goal's bbox are not on metadata.start_pos and goal_pos")
        return replace(camera, zoom=zoom)

    @property
    def _scale(self) -> float:
        return _GRID_DIAGONAL / math.hypot(*self.grid_size)

    @property
    def cube_px(self) -> float:
        """The length of a cube's edge held square to the eye in the middle of the grid, before stretching."""
        return self.zoom * self._scale * _FOCAL_PX / _EYE_DISTANCE

    @property
    def ball_px(self) -> float:
        """The ball's diameter at any depth, before stretching."""
        return _BALL_PX_TIMES_SIDE * 2 / (self.grid_size[0] + self.grid_size[1])

    @property
    def eye(self) -> Points:
        return np.divide(self.grid_size, 2) + _TO_EYE * _EYE_DISTANCE / self._scale

    def depth(self, points: ArrayLike) -> Points:
        """World [..., 3] -> [...], in cubes along the line of sight."""
        return np.asarray((self.eye - np.asarray(points)) @ _TO_EYE)

    def project(self, points: ArrayLike) -> Points:
        """World [..., 3] -> pixels [..., 2]."""
        across = (np.asarray(points) - self.eye) @ _RIGHT_DOWN.T
        return np.asarray(
            (_CENTRE_XY + self.zoom * _FOCAL_PX * across / self.depth(points)[..., None]) * self.stretch_xy
        )

    def ball_xy(self, cubes: ArrayLike) -> Points:
        """The centre of a ball that rests on each cube: [..., 3] -> [..., 2]."""
        return self.project(np.asarray(cubes) + BALL_OFFSET)

    def entity(self, cube: Cube) -> Entity:
        x, y = self.ball_xy(cube).tolist()
        radius = self.ball_px / 2
        left, top = math.ceil(x - radius), math.ceil(y - radius)
        return Entity(Box(left, top, math.floor(x + radius) - left, math.floor(y + radius) - top), (int(x), int(y)))
