"""What games on a square grid share: checks of the level, geometry, timing and drawing."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from vrbench.errors import InputError
from vrbench.games.game import Game, Ground, Params, Points, State
from vrbench.games.grid.cells import BLOCKED, GOAL, PLAYER, STEPS, Cell, Grid, cells_where, least_image
from vrbench.games.grid.planning import GridPlanning
from vrbench.games.grid.text_map import map_codes, map_rows, only_cell
from vrbench.games.planning import Planning
from vrbench.games.solution import Distances, Move, Solution
from vrbench.levels.level import Box, Entity, Level
from vrbench.render.motion import FRAMES_PER_STEP, along_length
from vrbench.render.skin import Asset, Skin

if TYPE_CHECKING:
    from vrbench.render.compose import Scene

MAX_SIDE = 255
WALLED_ASSETS = (
    Asset("floor", "floor", "floor"),
    Asset("wall", "wall", "wall"),
    Asset("player", "player", "player"),
    Asset("target", "goal", "goal"),
)


class GridParams(Params):
    min_moves: int = Field(default=3, ge=1)
    # Published configs set it. How often to draw is up to the caller of `generate`.
    max_attempts: int = Field(default=50, ge=1)


class GridGame(Game[State]):
    """A state is the player's cell, or a tuple of the movers' cells; a game whose states hold more overrides `cells`.

    No mover enters a cell of code BLOCKED.
    `layers` gives each cell code its assets, lowest first, which are drawn over `canvas_rgb`.
    The movers, and the assets above the lowest, are drawn `sprite_width` of a cell wide.
    `map_characters` has each code's character, in the order of the codes.
    """

    cell_px: ClassVar[int] = 64
    max_side: ClassVar[int] = MAX_SIDE
    canvas_rgb: ClassVar[tuple[int, int, int]] = (255, 255, 255)
    sprite_width: ClassVar[float] = 1
    fault: ClassVar[str] = "through_wall"
    layers: ClassVar[Mapping[int, tuple[str, ...]]]

    def __init__(self, level: Level) -> None:
        super().__init__(level)
        if level.grid is None:
            raise InputError(f"grid: a {self.name} level needs one")
        rows, cols = level.grid.shape
        if max(rows, cols) > self.max_side:
            raise InputError(f"grid: a {self.name} level may have at most {self.max_side} cells a side")
        if unknown := set(level.grid.tobytes()) - self.layers.keys():
            raise InputError(f"grid.data: {min(unknown)} is not a cell code of {self.name}: its `layers` lack it")
        if (level.width, level.height) != (cols * level.cell_size, rows * level.cell_size):
            raise InputError(f"render: the image is not {cols} by {rows} cells of {level.cell_size} px")
        self.grid = level.grid
        self.open_cells = frozenset(cells_where(self.grid != BLOCKED))

    @classmethod
    def cell_size_for(cls, shape: tuple[int, ...]) -> int:
        """In a new level with a grid of this shape."""
        return cls.cell_px

    @classmethod
    def level_of(cls, grid: Grid, player: Cell, goal: Cell, boxes: Sequence[Cell] = (), **metadata: Any) -> Level:
        side = cls.cell_size_for(grid.shape)

        def entity(cell: Cell) -> Entity:
            x, y = cell[1] * side, cell[0] * side
            return Entity(Box(x, y, side, side), (x + side // 2, y + side // 2), cell)

        height, width = (count * side for count in grid.shape)
        movable = tuple(map(entity, boxes))
        metadata |= {"sprite_width": cls.sprite_width} if cls.sprite_width < 1 else {}
        return Level(cls.name, entity(player), entity(goal), side, width, height, movable, grid, metadata)

    def to_map(self) -> list[str]:
        writable = self.grid.max() < len(self.map_characters)
        return map_rows(self.grid, self.map_characters) if writable else super().to_map()

    def cell_of(self, field: str, entity: Entity, *codes: int) -> Cell:
        """The entity's cell, which must hold one of `codes`."""
        cell = entity.row_col
        if cell is None:
            raise InputError(f"entities.{field}.grid_pos: a {self.name} level needs it")
        if cell not in self.open_cells or self.grid[cell] not in codes:
            wanted = " or ".join(map(str, codes))
            raise InputError(f"entities.{field}.grid_pos: grid.data does not have {wanted} at {cell}")
        return cell

    def fingerprint(self) -> bytes:
        return least_image(self.grid)

    def cells(self, state: State) -> Any:
        """The player's cell in this state, or a tuple of the movers' cells."""
        return state

    def centres(self, state: State) -> Points:
        cells, side = self.cells(state), self.level.cell_size
        movers = [cells] if isinstance(cells[0], int | np.number) else cells
        return np.array([((col + 0.5) * side, (row + 0.5) * side) for row, col in movers])

    def motion(self, states: Sequence[State], frames: int | None = None) -> Points:
        """A move takes time for each cell that it covers, so that a long one is no quicker than a step."""
        stops = np.stack([self.centres(state) for state in states])
        steps = np.maximum(np.abs(np.diff(stops, axis=0)).max((1, 2)) / self.level.cell_size, 1)
        return along_length(stops, FRAMES_PER_STEP * round(steps.sum()) + 1 if frames is None else frames, steps)

    def ground(self) -> Ground:
        return Ground(self.in_pixels(self.grid != BLOCKED), self.fault)

    def goal_zone(self) -> NDArray[np.bool_]:
        return self.in_pixels(self.grid == GOAL)

    def in_pixels(self, cells: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return cells.repeat(self.level.cell_size, axis=1).repeat(self.level.cell_size, axis=0)

    def planning(self, published: bool = False) -> Planning[Any]:
        return GridPlanning(self, published)

    def draw(self, skin: Skin, size_xy: tuple[int, int] | None = None) -> Scene:
        import torch

        from vrbench.render.compose import Scene
        from vrbench.render.tiles import fit_image

        width, height = size_xy or (self.level.width, self.level.height)
        rows, cols = self.grid.shape
        if width < cols or height < rows:
            raise InputError(f"{width}x{height} px is too small for a grid of {cols} by {rows} cells")
        movers, cell_xy = ["player"] + ["box"] * len(self.level.boxes), (round(width / cols), round(height / rows))
        sprites = tuple(fit_image(skin.images[mover], *cell_xy, self.sprite_width) for mover in movers)
        return Scene(torch.from_numpy(self.tiled(self.grid, skin, (width, height))), sprites)

    def tiled(self, grid: Grid, skin: Skin, size_xy: tuple[int, int]) -> Grid:
        """uint8 [3, height, width]: the layers of each cell's code."""
        from vrbench.render.tiles import layered

        def tile(code: int, tile_width: int, tile_height: int) -> Grid:
            images = [skin.images[asset] for asset in self.layers[code]]
            return layered(self.canvas_rgb, images, tile_width, tile_height, self.sprite_width)

        # Stretched cells differ by a pixel, so that they cover the picture without seams.
        (width, height), (rows, cols) = size_xy, grid.shape
        picture = np.empty((3, height, width), dtype=np.uint8)
        tiles: dict[tuple[int, int, int], Grid] = {}
        across = [right - left for left, right in _spans(width, cols)]
        for codes, (top, bottom) in zip(grid.tolist(), _spans(height, rows), strict=True):
            kinds = [(code, tile_width, bottom - top) for code, tile_width in zip(codes, across, strict=True)]
            tiles |= {kind: tile(*kind) for kind in set(kinds) - tiles.keys()}
            np.concatenate([tiles[kind] for kind in kinds], axis=2, out=picture[:, top:bottom])
        return picture


class WalkingGame(GridGame[Cell]):
    """The player steps from cell to cell until it stands on the goal."""

    def __init__(self, level: Level) -> None:
        super().__init__(level)
        self.start = self.cell_of("player", level.player, PLAYER)
        self.goal = self.cell_of("goal", level.goal, GOAL)
        if level.boxes:
            raise InputError(f"entities.boxes: a {self.name} level has none")
        codes = self.grid.tobytes()
        if codes.count(PLAYER) != 1 or codes.count(GOAL) != 1:
            raise InputError(f"grid.data: a {self.name} level has one player ({PLAYER}) and one goal ({GOAL})")

    @classmethod
    def from_map(cls, rows: Sequence[str]) -> Level:
        if not cls.map_characters:
            return super().from_map(rows)
        grid = map_codes(rows, cls.map_characters, cls.name, cls.max_side)
        return cls.level_of(grid, only_cell(grid == PLAYER, "player"), only_cell(grid == GOAL, "goal"))

    def moves(self, state: Cell) -> Iterator[Move[Cell]]:
        for action, (down, right) in STEPS.items():
            if (cell := (state[0] + down, state[1] + right)) in self.open_cells:
                yield Move(action, cell)

    def is_won(self, state: Cell) -> bool:
        return state == self.goal

    def solve(self) -> Solution[Cell]:
        """Breadth first from the goal, which holds because every step can be taken back."""
        distances = {self.goal: 0}
        unseen = set(self.open_cells) - {self.goal}
        queue = [self.goal]
        for here in queue:
            row, col = here
            for cell in (row - 1, col), (row + 1, col), (row, col - 1), (row, col + 1):
                if cell in unseen:
                    unseen.remove(cell)
                    distances[cell] = distances[here] + 1
                    queue.append(cell)
        return Solution(self.start, self.moves, Distances(distances))


def grid_prompt(task: str) -> str:
    """A game's own sentences, inside what every grid game asks of the camera."""
    return (
        f"Animate this picture of a flat board seen from above. {task} "
        "Movement is smooth, at one steady speed, and only up, down, left or right. "
        "The rest of the board stays as it is. "
        "The camera is fixed and shows the whole board throughout: no zoom, no pan, no cuts and no visual glitches."
    )


def _spans(length_px: int, count: int) -> Iterator[tuple[int, int]]:
    return pairwise(round(index * length_px / count) for index in range(count + 1))
