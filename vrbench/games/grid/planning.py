"""The grid games as questions."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from vrbench.games.game import Points
from vrbench.games.grid.cells import BLOCKED, FLOOR, STEPS, Cell, Grid, cells_where
from vrbench.games.planning import Planning, Rules

MOVES_TEXT = (
    "A move takes the player one tile up, down, left or right as seen in the picture, never diagonally. "
    "Write one word for every tile moved."
)


class GridRules(Rules, Protocol):
    grid: Grid
    open_cells: frozenset[Cell]


class GridPlanning(Planning[GridRules]):
    @cached_property
    def words(self) -> tuple[str, ...]:
        return tuple(STEPS)

    def rules(self) -> str:
        return (
            "The board is a grid of square tiles, seen from above. Take the player to the goal in as few moves as "
            f"you can. {MOVES_TEXT} {self.obstacles()}"
        )

    def obstacles(self) -> str:
        roles = {asset.kind: asset.phrase for asset in self.game.skin_spec.assets}
        return f"A move onto a {roles.get('hazard') or 'wall'} or off the board loses."

    def landmarks(self) -> dict[str, Sequence[float]]:
        places, side = super().landmarks(), self.game.level.cell_size
        for role, code in ("floor", FLOOR), ("wall", BLOCKED), ("hazard", BLOCKED):
            for row, col in cells_where(self.game.grid == code)[:1]:
                places[role] = [(col + 0.5) * side, (row + 0.5) * side]
        return places

    def aim(self, state: Any, word: str) -> Points | None:
        if word not in STEPS:
            return None
        return self.game.centres(state)[0] + np.array(STEPS[word][::-1]) * self.game.level.cell_size
