"""Levels on a board of any size, with the route lengths of another size.

A level of the other size is drawn only for its length. The player and the goal are then placed that far apart.
"""

from collections.abc import Collection
from random import Random
from typing import Any, Protocol

from vrbench.games.board_size import Size
from vrbench.games.game import Game
from vrbench.games.grid.cells import Cell
from vrbench.games.grid.game import GridParams
from vrbench.levels.level import Level

# Boards tried for one length. With few, the lengths that are hard to place would come out too rarely.
_TRIES = 100


class BoardParams(GridParams):
    """With `lengths_of`, routes are as long as on a board of that size."""

    lengths_of: Size | None = None

    def seed_text(self) -> str:
        return self.model_dump_json(exclude={"lengths_of"} if self.lengths_of is None else None)


class BoardGame(Protocol):
    """A game's class, with its two ways to draw. Either may reject its draw."""

    def __call__(self, level: Level) -> Game[Any]: ...

    def draw_freely(self, size: Size, params: Any, random: Random) -> Level | None: ...

    def draw_with_length(self, length: int, params: Any, random: Random) -> Level | None: ...


def draw_level(game: BoardGame, size: Size, params: BoardParams, random: Random) -> Level | None:
    """`size` is the board's, as `params` has it."""
    if params.lengths_of is None or params.lengths_of == size:
        return game.draw_freely(size, params, random)
    if (model := game.draw_freely(params.lengths_of, params, random)) is None:
        return None
    length = int(game(model).solution.length)
    return next(filter(None, (game.draw_with_length(length, params, random) for _ in range(_TRIES))), None)


def cells_at_distance(floor: Collection[Cell], start: Cell, steps: int) -> list[Cell]:
    """The cells whose shortest walk from `start` has exactly so many steps, in order."""
    unseen, ring = set(floor) - {start}, {start}
    for _ in range(steps):
        ring = unseen & {
            cell for row, col in ring for cell in ((row - 1, col), (row + 1, col), (row, col - 1), (row, col + 1))
        }
        unseen -= ring
    return sorted(ring)
