"""Pathfinder's rules. A state is a node's number, an action its label, and a cost the road's length in pixels."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain, count, pairwise, product
from random import Random
from string import ascii_uppercase
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import Field

from vrbench.errors import InputError
from vrbench.games.game import Game, Ground, Points
from vrbench.games.pathfinder.generator import PathfinderParams, generate_level
from vrbench.games.pathfinder.planning import PathfinderPlanning
from vrbench.games.pathfinder.roads import UNDER_ICON_PX, Point, RoadMap, curve, step_lengths, top_speed
from vrbench.games.planning import Planning
from vrbench.games.solution import Move
from vrbench.levels.level import Entity, Level
from vrbench.levels.state_file import read_metadata
from vrbench.records.documents import Fields
from vrbench.render.motion import along_length
from vrbench.render.skin import Asset, Skin, SkinSpec

if TYPE_CHECKING:
    from vrbench.render.compose import Scene

MAX_ROADS = 5000
MAX_CONTROL_POINTS = 64
MAX_ROAD_WIDTH_PX = 256
MAX_TOTAL_LENGTH_PX = 500_000

_MIN_FRAMES = 48
_FRAMES_PER_PX = 0.24
_PUBLISHED_STEPS = 400
_STEPS_PER_STRETCH = 16
_LEAST_STRETCH_PX = 0.01

_Coordinate = Annotated[float, Field(ge=-65536, le=65536, allow_inf_nan=False)]
_Point = tuple[_Coordinate, _Coordinate]
_Road = Annotated[list[_Point], Field(min_length=2, max_length=MAX_CONTROL_POINTS, fail_fast=True)]


class _Metadata(Fields):
    segments: list[_Road] = Field(min_length=1, max_length=MAX_ROADS, fail_fast=True)
    start_point: _Point
    end_point: _Point
    road_width: int = Field(ge=1, le=MAX_ROAD_WIDTH_PX)


class Pathfinder(Game[int]):
    """`nodes_xy` is [nodes, 2], indexed by state. The stored solution is not read: the solver finds its own."""

    name = "pathfinder"
    params_type = PathfinderParams
    skin_spec = SkinSpec(
        name, (Asset("road", "road", "road"), Asset("start", "player", "start"), Asset("end", "goal", "end"))
    )

    def __init__(self, level: Level) -> None:
        super().__init__(level)
        metadata = read_metadata(_Metadata, level.metadata)
        if level.boxes:
            raise InputError("entities.boxes: pathfinder has no boxes")
        if sum(map(top_speed, metadata.segments)) > MAX_TOTAL_LENGTH_PX:
            raise InputError(
                f"metadata.segments: the control points may span at most {MAX_TOTAL_LENGTH_PX:,} px in all"
            )
        self.road_width = metadata.road_width
        self.road_map = RoadMap(metadata.segments)
        self.nodes_xy: Points = np.array(self.road_map.points)
        self.start = self._node_under(level.player, metadata.start_point, "start_point")
        self.goal = self._node_under(level.goal, metadata.end_point, "end_point")
        if self.start == self.goal:
            raise InputError("metadata.end_point: is the same as start_point")

    def _node_under(self, entity: Entity, point: Point, field: str) -> int:
        if point not in self.road_map.node_at:
            raise InputError(f"metadata.{field}: {list(point)} is not the end of any road")
        if math.dist(point, entity.pixel_xy) > max(UNDER_ICON_PX, self.road_width):
            raise InputError(f"metadata.{field}: {list(point)} is far from its pixel_pos, {list(entity.pixel_xy)}")
        return self.road_map.node_at[point]

    @classmethod
    def generate(cls, params: PathfinderParams, random: Random) -> Level | None:
        return generate_level(params, random)

    @cached_property
    def labels(self) -> dict[int, str]:
        """The action that leads to each node: "start", "goal", and A to Z, AA, AB... from left to right.

        Published labels skip nodes hidden under the two icons, so those get the last letters.
        """

        def is_hidden(node: int) -> bool:
            icons = self.level.player, self.level.goal
            return any(math.dist(self.road_map.points[node], icon.pixel_xy) < UNDER_ICON_PX for icon in icons)

        ends = {self.start: "start", self.goal: "goal"}
        others = sorted((node for node in range(len(self.nodes_xy)) if node not in ends), key=is_hidden)
        letters = chain.from_iterable(product(ascii_uppercase, repeat=length) for length in count(1))
        return ends | dict(zip(others, map("".join, letters), strict=False))

    def fingerprint(self) -> bytes:
        """Of the roads as seen from the start, facing the goal. That leaves only the mirror image to compare."""
        start, goal = (complex(*self.road_map.points[node]) for node in (self.start, self.goal))
        roads = self.road_map.roads
        seen = (np.array([complex(*point) for road in roads for point in road]) - start) / (goal - start)
        seen *= abs(goal - start)
        bounds = list(pairwise(np.cumsum([0, *map(len, roads)]).tolist()))
        views = []
        for view in (seen, seen.conj()):
            # The odd offset keeps round coordinates away from the steps, where float error would decide.
            points = np.floor(view.view(np.float64).reshape(-1, 2) * 8 + 1 / math.e).astype(int).tolist()
            views.append(sorted(min(points[first:last], points[first:last][::-1]) for first, last in bounds))
        return hashlib.sha256(repr((round(abs(goal - start) + 1 / math.e), min(views))).encode()).digest()

    def moves(self, state: int) -> list[Move[int]]:
        exits = sorted(self.road_map.exits[state].items())
        return [Move(self.labels[node], node, self.road_map.lengths[road]) for node, road in exits]

    def is_won(self, state: int) -> bool:
        return state == self.goal

    def centres(self, state: int) -> Points:
        return self.nodes_xy[[state]]

    def trace(self, state: int, next_state: int) -> Points:
        return curve(self.road_map.road(state, next_state))[:, None]

    def motion(self, states: Sequence[int], frames: int | None = None) -> Points:
        """Published videos time each road by its staircase of whole pixels, so diagonal roads take longer."""
        if len(states) == 1:
            return np.stack([self.centres(states[0])] * (frames or _MIN_FRAMES))
        roads = [curve(self.road_map.road(*move), _PUBLISHED_STEPS)[1:] for move in pairwise(states)]
        line = np.concatenate([self.centres(states[0]), *roads])
        # Whole stretches are timed, as single steps of the staircase would make the player jitter.
        staircases_px = step_lengths(np.trunc(line)).reshape(-1, _STEPS_PER_STRETCH).sum(1)
        line = line[::_STEPS_PER_STRETCH]
        frames = frames or max(_MIN_FRAMES, int(_FRAMES_PER_PX * staircases_px.sum()))
        return along_length(line[:, None], frames, np.maximum(staircases_px, _LEAST_STRETCH_PX))

    def ground(self) -> Ground:
        from vrbench.games.pathfinder.drawing import road_cover

        level_xy = self.level.width, self.level.height
        return Ground(road_cover(self.road_map.roads, self.road_width, level_xy, level_xy).numpy() >= 0.5, "off_path")

    def planning(self, published: bool = False) -> Planning[Any]:
        return PathfinderPlanning(self, published)

    def draw(self, skin: Skin, size_xy: tuple[int, int] | None = None) -> Scene:
        from vrbench.games.pathfinder.drawing import draw_scene

        level_xy = self.level.width, self.level.height
        goal_xy = self.nodes_xy[self.goal]
        return draw_scene(self.road_map.roads, self.road_width, goal_xy, skin, level_xy, size_xy or level_xy)

    @classmethod
    def describe(cls, phrases: Mapping[str, str]) -> str:
        start, end, road = phrases["start"], phrases["end"], phrases["road"]
        return (
            f"Animate this picture of a 2D network of roads ({road}), seen from above. The {start} slides along "
            f"the shortest route to the {end}, and stops exactly on it. It moves smoothly at a constant speed "
            "and never enters the black area. Nothing else moves, and the roads keep their shape. "
            "The camera is fixed and shows the whole network, with no zoom, pan or visual artefacts."
        )
