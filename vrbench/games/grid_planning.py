"""The grid games as questions."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from vrbench.errors import InputError
from vrbench.games.game import Points
from vrbench.games.grid import BLOCKED, FLOOR, STEPS, Cell, GridGame, cells_where
from vrbench.games.planning import Planning

_MOVES = (
    "A move takes the player one tile up, down, left or right as seen in the picture, never diagonally. "
    "Write one word for every tile moved."
)
_PUBLISHED_ORDER = ("right", "down", "left", "up")


class GridPlanning(Planning[GridGame[Any]]):
    @cached_property
    def words(self) -> tuple[str, ...]:
        return tuple(STEPS)

    def rules(self) -> str:
        return (
            "The board is a grid of square tiles, seen from above. Take the player to the goal in as few moves as "
            f"you can. {_MOVES} {self.obstacles()}"
        )

    def obstacles(self) -> str:
        roles = {asset.kind: asset.phrase for asset in self.game.skin_spec.assets}
        return f"A move onto a {roles.get('hazard') or 'wall'} or off the board loses."

    def landmarks(self) -> dict[str, Sequence[float]]:
        places = super().landmarks()
        for role, code in ("floor", FLOOR), ("wall", BLOCKED), ("hazard", BLOCKED):
            for cell in cells_where(self.game.grid == code)[:1]:
                places[role] = self.game.centres(cell)[0].tolist()
        return places

    def aim(self, state: Any, word: str) -> Points | None:
        if word not in STEPS:
            return None
        return self.game.centres(state)[0] + np.array(STEPS[word][::-1]) * self.game.level.cell_size


class SokobanPlanning(GridPlanning):
    key = "actions"

    def rules(self) -> str:
        # The published task doesn't ask for the shortest plan.
        return (
            "The board is a grid of square tiles, seen from above. Give all the player's moves until every box stands "
            f"on a goal{'' if self.published else ', in as few moves as you can'}. {_MOVES} "
            "Walking into a box pushes it one tile further, if that tile holds no wall or box. A box can't be pulled. "
            "Walking into a wall, or pushing a box that can't move, loses."
        )

    def published_plan(self) -> list[str] | None:
        return self._fewest_pushes if self.published else None

    @cached_property
    def _fewest_pushes(self) -> list[str]:
        """Breadth first, one push an edge. The first way found to a state is kept."""
        game = self.game
        if len(game.start) != 2:
            raise InputError("entities.boxes: protocol=paper has reference plans for one box only")
        plans: dict[tuple[Cell, Cell], list[str]] = {game.start: []}
        queue = [game.start]
        for state in queue:
            if game.is_won(state):
                return plans[state]
            player, box = state
            walks = self._walks(player, box)
            for word in _PUBLISHED_ORDER:
                behind, beyond = _beside(box, word, -1), _beside(box, word)
                if behind in walks and beyond in game.open_cells and (box, beyond) not in plans:
                    plans[box, beyond] = [*plans[state], *walks[behind], word]
                    queue.append((box, beyond))
        raise InputError("the level has no solution")

    def _walks(self, player: Cell, box: Cell) -> dict[Cell, list[str]]:
        walks: dict[Cell, list[str]] = {player: []}
        queue = [player]
        for here in queue:
            for word in _PUBLISHED_ORDER:
                if (cell := _beside(here, word)) in self.game.open_cells and cell != box and cell not in walks:
                    walks[cell] = [*walks[here], word]
                    queue.append(cell)
        return walks


def _beside(cell: Cell, word: str, steps: int = 1) -> Cell:
    down, right = STEPS[word]
    return cell[0] + steps * down, cell[1] + steps * right
