"""Sokoban: push every box onto a target, in the fewest moves of the player."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from random import Random
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from vrbench.errors import InputError
from vrbench.games.board_size import Size, sides_within, width_and_height
from vrbench.games.grid import STEPS, WALLED_ASSETS, Cell, GridGame, cells_where, grid_prompt
from vrbench.games.grid.same_lengths import BoardParams, draw_level
from vrbench.games.grid.text_map import map_codes, only_cell
from vrbench.games.planning import Planning
from vrbench.games.sokoban.planning import SokobanPlanning
from vrbench.games.sokoban.search import MAX_STATES, Movers, MovesToWin, SokobanSolution, count_states
from vrbench.games.solution import Move, Solution, TooLargeError
from vrbench.levels.level import Level
from vrbench.render.skin import Asset, SkinSpec

SYMBOLS = {"empty": 0, "wall": 1, "box": 2, "target": 3, "box_on_target": 4, "player": 5, "player_on_target": 6}
EMPTY, WALL, BOX, TARGET, BOX_ON_TARGET, PLAYER, PLAYER_ON_TARGET = SYMBOLS.values()
MAX_BOARD = 32


class SokobanParams(BoardParams):
    """Sizes count the border."""

    board_size: Annotated[Size, sides_within(5, MAX_BOARD)] = 8
    lengths_of: Annotated[Size, sides_within(5, MAX_BOARD)] | None = None
    num_boxes: int = Field(default=1, ge=1, le=12)
    wall_density: float = Field(default=0.1, ge=0, lt=1)
    # Published configs set it. Levels are solvable either way.
    check_solvable: bool = True

    @model_validator(mode="after")
    def _boxes_fit(self) -> Self:
        for width, height in map(width_and_height, filter(None, (self.board_size, self.lengths_of))):
            inner_cells = (width - 2) * (height - 2)
            if 2 * self.num_boxes >= inner_cells:
                raise InputError(f"num_boxes: {self.num_boxes} boxes and targets don't fit in {inner_cells} cells")
            _require_searchable("num_boxes", inner_cells, self.num_boxes)
        return self


class Sokoban(GridGame[Movers]):
    name = "sokoban"
    why_no_line = "a line doesn't show which boxes are pushed, or when"
    params_type = SokobanParams
    skin_spec = SkinSpec(name, (*WALLED_ASSETS, Asset("box", "box", "box")))
    max_side = MAX_BOARD
    map_characters = ".#BG*P+"
    canvas_rgb = (0xE0, 0xC9, 0xA6)
    layers: ClassVar = {
        WALL: ("wall",),
        **dict.fromkeys((EMPTY, BOX, PLAYER), ("floor",)),
        **dict.fromkeys((TARGET, BOX_ON_TARGET, PLAYER_ON_TARGET), ("floor", "target")),
    }

    def __init__(self, level: Level) -> None:
        super().__init__(level)
        player = self.cell_of("player", level.player, PLAYER, PLAYER_ON_TARGET)
        self.cell_of("goal", level.goal, TARGET, BOX_ON_TARGET, PLAYER_ON_TARGET)
        boxes = [self.cell_of(f"boxes.{index}", box, BOX, BOX_ON_TARGET) for index, box in enumerate(level.boxes)]
        self.start = (player, *boxes)
        self.targets = frozenset(self._cells_of(TARGET, BOX_ON_TARGET, PLAYER_ON_TARGET))
        if not boxes or sorted(boxes) != self._cells_of(BOX, BOX_ON_TARGET):
            raise InputError("entities.boxes: must list each box of grid.data once, and at least one")
        if self._cells_of(PLAYER, PLAYER_ON_TARGET) != [player]:
            raise InputError("grid.data: has more than one player")
        if len(self.targets) < len(boxes):
            raise InputError(f"grid.data: has {len(boxes)} boxes and only {len(self.targets)} targets")

    @classmethod
    def generate(cls, params: SokobanParams, random: Random) -> Level | None:
        return draw_level(cls, params.board_size, params, random)

    @classmethod
    def draw_freely(cls, size: Size, params: SokobanParams, random: Random) -> Level | None:
        floor, count = _draw_floor(size, params.wall_density, random), params.num_boxes
        if len(floor) <= 2 * count:
            return None
        player, *others = random.sample(floor, 2 * count + 1)
        boxes, targets = sorted(others[:count]), sorted(others[count:])
        if not params.min_moves <= MovesToWin(floor, targets, count)((player, *boxes)) < math.inf:
            return None
        return cls._arranged(size, floor, targets, (player, *boxes))

    @classmethod
    def draw_with_length(cls, length: int, params: SokobanParams, random: Random) -> Level | None:
        floor, count = _draw_floor(params.board_size, params.wall_density, random), params.num_boxes
        if len(floor) <= 2 * count:
            return None
        targets = sorted(random.sample(floor, count))
        start = MovesToWin(floor, targets, count).draw_start(length, random)
        return cls._arranged(params.board_size, floor, targets, start) if start else None

    @classmethod
    def _arranged(cls, size: Size, floor: list[Cell], targets: list[Cell], start: Movers) -> Level:
        player, *boxes = start
        grid = np.full(width_and_height(size)[::-1], WALL, dtype=np.uint8)
        for code, cells in (EMPTY, floor), (BOX, boxes), (TARGET, targets), (PLAYER, [player]):
            grid[tuple(zip(*cells, strict=True))] = code
        return cls.level_of(grid, player, targets[0], boxes, symbols=dict(SYMBOLS))

    @classmethod
    def from_map(cls, rows: Sequence[str]) -> Level:
        grid = map_codes(rows, cls.map_characters, cls.name, cls.max_side)
        player = only_cell(np.isin(grid, (PLAYER, PLAYER_ON_TARGET)), "player")
        boxes = cells_where(np.isin(grid, (BOX, BOX_ON_TARGET)))
        targets = cells_where(np.isin(grid, (TARGET, BOX_ON_TARGET, PLAYER_ON_TARGET)))
        if not boxes:
            raise InputError("the map has no box")
        if len(targets) < len(boxes):
            raise InputError(f"the map has more boxes ({len(boxes)}) than goals ({len(targets)})")
        return cls.level_of(grid, player, targets[0], boxes, symbols=dict(SYMBOLS))

    def moves(self, state: Movers) -> Iterator[Move[Movers]]:
        (row, col), boxes = state[0], state[1:]
        for action, (down, right) in STEPS.items():
            ahead, beyond = (row + down, col + right), (row + 2 * down, col + 2 * right)
            if ahead in boxes:
                if beyond in self.open_cells and beyond not in boxes:
                    yield Move(action, (ahead, *(beyond if box == ahead else box for box in boxes)))
            elif ahead in self.open_cells:
                yield Move(action, (ahead, *boxes))

    def is_won(self, state: Movers) -> bool:
        return self.targets.issuperset(state[1:])

    def solve(self) -> Solution[Movers]:
        _require_searchable("entities.boxes", len(self.open_cells), len(self.level.boxes))
        return SokobanSolution(self.start, self.moves, MovesToWin(self.open_cells, self.targets, len(self.level.boxes)))

    def goal_zone(self) -> NDArray[np.bool_]:
        return self.in_pixels(np.isin(self.grid, (TARGET, BOX_ON_TARGET, PLAYER_ON_TARGET)))

    def planning(self, published: bool = False) -> Planning[Any]:
        return SokobanPlanning(self, published)

    @classmethod
    def describe(cls, phrases: Mapping[str, str]) -> str:
        return grid_prompt(
            f"It is a box-pushing puzzle on a floor of {phrases['floor']}, with walls of {phrases['wall']}. "
            f"In as few steps as it can, the {phrases['player']} pushes each {phrases['box']} onto a target: "
            f"{phrases['goal']}. It gets behind a box and pushes it straight ahead, walks round it to push another "
            "way, and never pulls. A box moves only while it is pushed, and nothing enters a wall. "
            "The clip ends when every box is on a target."
        )

    def _cells_of(self, *codes: int) -> list[Cell]:
        return cells_where((self.grid[..., None] == codes).any(axis=-1))


def _draw_floor(size: Size, wall_density: float, random: Random) -> list[Cell]:
    width, height = width_and_height(size)
    return [cell for cell in product(range(1, height - 1), range(1, width - 1)) if random.random() >= wall_density]


def _require_searchable(field: str, floor_cells: int, boxes: int) -> None:
    if (states := count_states(floor_cells, boxes)) > MAX_STATES:
        raise TooLargeError(
            f"{field}: {boxes} boxes on {floor_cells} cells make {states:.3g} states; "
            f"the exact solver takes at most {MAX_STATES:,}"
        )
