"""Roll the ball along cubes and up or down ladders, from the start cube to the goal cube."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from hashlib import blake2b
from random import Random
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image, ImageDraw

from vrbench.errors import InputError
from vrbench.games.game import Game, Ground, Points
from vrbench.games.maze3d.camera import BALL_OFFSET, IMAGE_PX, Camera
from vrbench.games.maze3d.generator import Maze3DParams, generate
from vrbench.games.maze3d.planning import Maze3DPlanning
from vrbench.games.maze3d.structure import CLIMB_CELLS, Cube, Structure, cubes_of, is_climb
from vrbench.games.planning import Planning
from vrbench.games.solution import Move
from vrbench.levels.level import Level
from vrbench.render.skin import Asset, Skin, SkinSpec

if TYPE_CHECKING:
    from vrbench.render.compose import Scene

FRAMES_PER_CUBE = 12
MIN_FRAMES = 10
GROUND_MARGIN_CUBES = 0.1

# Where the ball's centre can be, from where it rests: over a cube's top, and from the far rail to just past its track.
_OVER_TOP = np.array([[-0.5, -0.5, 0], [0.5, -0.5, 0], [0.5, 0.5, 0], [-0.5, 0.5, 0]])
_ON_LADDER = np.array([[0, -0.5, 0], [0, 0.2, 0], [0, 0.2, CLIMB_CELLS], [0, -0.5, CLIMB_CELLS]])


class Maze3D(Game[Cube]):
    """The state is the cube under the ball."""

    name = "maze3d"
    why_no_line = "its walkways overlap on screen, so a line doesn't show which one it is on"
    params_type = Maze3DParams
    skin_spec = SkinSpec(
        name,
        (
            Asset("start_pos", "start", "start_cube"),
            Asset("goal_pos", "goal", "goal_cube"),
            Asset("default_cube", "floor", "default_cube"),
            Asset("ball", "player", "ball"),
            Asset("ball_edge", "outline", None),
        ),
        colours_only=True,
    )

    def __init__(self, level: Level) -> None:
        super().__init__(level)
        if level.boxes:
            raise InputError("entities.boxes: a maze3d level has none")
        self.structure = Structure.from_metadata(level.metadata)
        self.camera = Camera.fitted(self.structure, level)
        self.start = self.structure.start

    @classmethod
    def generate(cls, params: Maze3DParams, random: Random) -> Level | None:
        return generate(params, random)

    @classmethod
    def draw_with_length(cls, length: int, params: Maze3DParams, random: Random) -> Level | None:
        if params.layout != "varied" or length < 2:
            return None
        return generate(params.model_copy(update={"route_moves": (length, length)}), random)

    def fingerprint(self) -> bytes:
        return blake2b(repr(self.structure.canonical()).encode(), digest_size=16).digest()

    def moves(self, state: Cube) -> Iterable[Move[Cube]]:
        return list(self.structure.moves(state))

    def is_won(self, state: Cube) -> bool:
        return state == self.structure.goal

    def centres(self, state: Cube) -> Points:
        return self.camera.ball_xy([state])

    def motion(self, states: Sequence[Cube], frames: int | None = None) -> Points:
        """The speed is constant in the world, and so varies a little on screen."""
        stops = np.array(states)
        reached = np.concatenate([[0], np.linalg.norm(np.diff(stops, axis=0), axis=1).cumsum()])
        travelled = np.linspace(0, reached[-1], frames or max(MIN_FRAMES, int(FRAMES_PER_CUBE * reached[-1])))
        return self.camera.ball_xy(np.stack([np.interp(travelled, reached, axis) for axis in stops.T], 1))[:, None]

    def ground(self) -> Ground:
        edges = self.structure.edges()
        tops = {self.start, *(cube for edge in edges for cube in cubes_of(edge))}
        areas = [_OVER_TOP + cube for cube in tops] + [_ON_LADDER + edge[0] for edge in edges if is_climb(edge)]
        margin_px = GROUND_MARGIN_CUBES * self.camera.cube_px * min(self.camera.stretch_xy)
        mask = Image.new("1", (self.level.width, self.level.height))
        pen = ImageDraw.Draw(mask)
        for area in self.camera.project(np.array(areas) + BALL_OFFSET).tolist():
            corners = [(x, y) for x, y in area]
            pen.polygon(corners, fill=1)
            pen.line(corners + corners[:2], fill=1, width=2 * round(margin_px) + 1, joint="curve")
        return Ground(np.asarray(mask.convert("L")) > 0, "off_path")

    def planning(self, published: bool = False) -> Planning[Any]:
        return Maze3DPlanning(self, published)

    def draw(self, skin: Skin, size_xy: tuple[int, int] | None = None) -> Scene:
        from vrbench.games.maze3d.drawing import draw_scene

        width, height = size_xy or (self.level.width, self.level.height)
        camera = replace(self.camera, stretch_xy=(width / IMAGE_PX, height / IMAGE_PX))
        return draw_scene(self.structure, camera, skin.colours, (width, height))

    @classmethod
    def describe(cls, phrases: Mapping[str, str]) -> str:
        ball, start, goal, cube = (phrases[key] for key in ("ball", "start_cube", "goal_cube", "default_cube"))
        return (
            "Animate this picture of a 3D maze, whose walkways are rows of see-through cubes joined by ladders.\n"
            f"The {ball} begins on top of the {start}. It takes the shortest way to the {goal}, "
            "and comes to rest on top of it.\n"
            f"It rolls from one {cube} to the next and changes floors only by a ladder. It never crosses a gap.\n"
            "It moves smoothly, at one speed. Nothing else moves, and every cube keeps its place and colour.\n"
            "The camera holds the same raised view of the whole maze, with no zoom, pan or cut."
        )
