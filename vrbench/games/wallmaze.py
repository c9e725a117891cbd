"""The wall maze: thin walls stand between the cells, and the player steps to any neighbour that none shuts off."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from random import Random
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from vrbench.errors import InputError
from vrbench.games.board_size import Size, sides_within, width_and_height
from vrbench.games.game import Game, Ground
from vrbench.games.grid import (
    BLOCKED,
    FLOOR,
    GOAL,
    MAX_SIDE,
    PLAYER,
    WALLED_ASSETS,
    Cell,
    Grid,
    WalkingGame,
    cells_where,
    grid_prompt,
    least_image,
)
from vrbench.games.grid.planning import GridPlanning
from vrbench.games.grid.same_lengths import BoardParams, cells_at_distance, draw_level
from vrbench.games.grid.text_map import MapError, map_codes, map_rows, only_cell
from vrbench.games.maze import carve
from vrbench.games.planning import Planning
from vrbench.games.solution import Move, Solution
from vrbench.levels.level import Level
from vrbench.levels.state_file import read_metadata
from vrbench.records.documents import Fields
from vrbench.render.skin import Skin, SkinSpec

if TYPE_CHECKING:
    from vrbench.render.compose import Scene

Mask = NDArray[np.bool_]

MAX_CELLS = MAX_SIDE // 2
# In cells.
WALL_WIDTH, SPRITE_WIDTH = 1 / 8, 3 / 4
# Cells are halved, as far as the smallest, until the picture's side fits.
FITTING_SIDE_PX, SMALLEST_CELL_PX = 1024, 16


class WallmazeParams(BoardParams):
    """Sizes count cells."""

    grid_size: Annotated[Size, sides_within(3, MAX_CELLS)] = 6
    lengths_of: Annotated[Size, sides_within(3, MAX_CELLS)] | None = None


class _Metadata(Fields):
    walls: list[str]


class Wallmaze(WalkingGame):
    """`walls` is bool [2 rows + 1, 2 cols + 1]: cells at odd rows and columns, and the walls between them.

    The level's rectangle ends on the outer wall's centre line. An opening there is drawn, and leads nowhere.
    """

    name = "wallmaze"
    params_type = WallmazeParams
    skin_spec = SkinSpec(name, WALLED_ASSETS)
    max_side = MAX_CELLS
    map_characters, map_has_thin_walls = ".#PG", True
    sprite_width = SPRITE_WIDTH
    layers: ClassVar = {FLOOR: ("floor",), BLOCKED: ("wall",), PLAYER: ("floor",), GOAL: ("floor", "target")}

    def __init__(self, level: Level) -> None:
        super().__init__(level)
        rows, (height, width) = read_metadata(_Metadata, level.metadata).walls, 2 * np.array(self.grid.shape) + 1
        if len(rows) != height or any(len(row) != width or set(row) - set("#.") for row in rows):
            raise InputError(f"metadata.walls: must be {height} rows of {width} characters, each # or .")
        self.walls = _completed(map_codes(rows, ".#", self.name, MAX_SIDE) == BLOCKED, self.grid == BLOCKED)
        self._gaps = frozenset(cells_where(~self.walls))

    @classmethod
    def with_walls(cls, walls: Mask, player: Cell, goal: Cell) -> Level:
        """A cell that is itself True in `walls` is solid."""
        solid = walls[1::2, 1::2]
        grid = np.where(solid, BLOCKED, FLOOR).astype(np.uint8)
        grid[player], grid[goal] = PLAYER, GOAL
        return cls.level_of(grid, player, goal, walls=map_rows(_completed(walls, solid).view(np.uint8), ".#"))

    @classmethod
    def cell_size_for(cls, shape: tuple[int, ...]) -> int:
        side = cls.cell_px
        while side > SMALLEST_CELL_PX and side * max(shape) > FITTING_SIDE_PX:
            side //= 2
        return side

    @classmethod
    def from_map(cls, rows: Sequence[str]) -> Level:
        """A player or a goal in an opening of the outer wall stands for the cell inside it."""
        codes = map_codes(rows, cls.map_characters, cls.name, MAX_SIDE)
        height, width = codes.shape
        if min(height, width) < 3 or height * width % 2 == 0:
            raise InputError(f"the map is {width} by {height}, and a {cls.name} map has 2n+1 a side for n cells")
        player, goal = _marked_cell(codes, PLAYER, "player"), _marked_cell(codes, GOAL, "goal")
        if player == goal:
            raise InputError("the player and the goal are in the same cell")
        return cls.with_walls(codes == BLOCKED, player, goal)

    def to_map(self) -> list[str]:
        return map_rows(self._codes(), self.map_characters)

    def _codes(self) -> Grid:
        codes = self.walls.astype(np.uint8)
        codes[1::2, 1::2] = self.grid
        return codes

    @classmethod
    def generate(cls, params: WallmazeParams, random: Random) -> Level | None:
        return draw_level(cls, params.grid_size, params, random)

    @classmethod
    def draw_freely(cls, size: Size, params: WallmazeParams, random: Random) -> Level | None:
        """The route turns, and is at least as long as the mean of the board's sides."""
        walls, (width, height) = _carved(size, random), width_and_height(size)
        player, goal = (divmod(index, width) for index in random.sample(range(width * height), 2))
        level = cls.with_walls(walls, player, goal)
        game = cls(level)
        long_enough = game.solution.length >= max(params.min_moves, (width + height) // 2)
        return level if long_enough and not _is_straight(player, goal, game.solution.length) else None

    @classmethod
    def draw_with_length(cls, length: int, params: WallmazeParams, random: Random) -> Level | None:
        walls, (width, height) = _carved(params.grid_size, random), width_and_height(params.grid_size)
        player = random.randrange(height), random.randrange(width)
        ring = cells_at_distance(cells_where(~walls), (2 * player[0] + 1, 2 * player[1] + 1), 2 * length)
        goals = [goal for row, col in ring if not _is_straight(player, goal := (row // 2, col // 2), length)]
        return cls.with_walls(walls, player, random.choice(goals)) if goals else None

    def fingerprint(self) -> bytes:
        return least_image(self._codes())

    def moves(self, state: Cell) -> Iterator[Move[Cell]]:
        for move in super().moves(state):
            if (state[0] + move.state[0] + 1, state[1] + move.state[1] + 1) in self._gaps:
                yield move

    def solve(self) -> Solution[Cell]:
        return Game.solve(self)

    def ground(self) -> Ground:
        return Ground(~self._walls_in_pixels(self.level.width, self.level.height), self.fault)

    @property
    def thin_walls(self) -> Mask:
        return self.walls

    def goal_zone(self) -> Mask:
        return super().goal_zone() & self.ground().walkable

    def planning(self, published: bool = False) -> Planning[Any]:
        return WallmazePlanning(self, published)

    def draw(self, skin: Skin, size_xy: tuple[int, int] | None = None) -> Scene:
        scene = super().draw(skin, size_xy)
        solid = self.tiled(np.full_like(self.grid, BLOCKED), skin, scene.size_xy)
        np.copyto(scene.background.numpy(), solid, where=self._walls_in_pixels(*scene.size_xy))
        return scene

    def _walls_in_pixels(self, width: int, height: int) -> Mask:
        """[height, width]. A post stands only where a wall meets it."""
        shown, beside = self.walls.copy(), np.pad(self.walls, 1)
        shown[::2, ::2] = (beside[:-2, 1:-1] | beside[2:, 1:-1] | beside[1:-1, :-2] | beside[1:-1, 2:])[::2, ::2]
        rows, cols = self.grid.shape
        return shown.repeat(_band_widths(height, rows), axis=0).repeat(_band_widths(width, cols), axis=1)

    @classmethod
    def describe(cls, phrases: Mapping[str, str]) -> str:
        return grid_prompt(
            f"It is a maze of square cells of {phrases['floor']}, with thin walls of {phrases['wall']} between them. "
            f"The {phrases['player']} goes from cell to cell by the shortest route to the {phrases['goal']} "
            "and stops exactly on it. It never crosses a wall."
        )


class WallmazePlanning(GridPlanning):
    def obstacles(self) -> str:
        return "The thin lines between some tiles are walls. A move across a wall or off the board loses."

    def landmarks(self) -> dict[str, Sequence[float]]:
        game, places = self.game, super().landmarks()
        assert isinstance(game, Wallmaze)
        for row, col in cells_where(game.walls[2:-1:2, 1::2])[:1]:
            places["wall"] = (col + 0.5) * game.level.cell_size, (row + 1) * game.level.cell_size
        return places


def _completed(walls: Mask, solid: Mask) -> Mask:
    """With every post, and with walls round each solid cell, so that one maze has one form."""
    walls = walls.copy()
    walls[::2, ::2], walls[1::2, 1::2] = True, solid
    for sides in walls[:-1:2, 1::2], walls[2::2, 1::2], walls[1::2, :-1:2], walls[1::2, 2::2]:
        sides |= solid
    return walls


def _marked_cell(codes: Grid, code: int, what: str) -> Cell:
    place = only_cell(codes == code, what)
    row, col = np.clip(place, 1, np.array(codes.shape) - 2).tolist()
    if row * col % 2 == 0 or codes[row, col] == BLOCKED:
        raise MapError(f"the {what} is not in an open cell: cells are at odd rows and columns, from 0", place[0])
    return row // 2, col // 2


def _carved(size: Size, random: Random) -> Mask:
    width, height = width_and_height(size)
    first = 2 * random.randrange(height) + 1, 2 * random.randrange(width) + 1
    return np.asarray(carve((2 * width + 1, 2 * height + 1), first, random) == BLOCKED)


def _is_straight(player: Cell, goal: Cell, length: float) -> bool:
    return length in (abs(player[0] - goal[0]), abs(player[1] - goal[1]))


def _band_widths(length_px: int, cells: int) -> NDArray[np.int64]:
    """[2 cells + 1]: the pixels of each wall and cell along one side. The outer walls lie inside, whole."""
    wall_px = min(max(round(WALL_WIDTH * length_px / cells), 1), length_px // cells // 2)
    starts = (np.rint(np.arange(cells + 1) * length_px / cells).astype(np.int64) - wall_px // 2).clip(
        0, length_px - wall_px
    )
    return np.diff(np.stack([starts, starts + wall_px], axis=1).ravel())
