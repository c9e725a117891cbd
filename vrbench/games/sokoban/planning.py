"""Sokoban as a question."""

from functools import cached_property

from vrbench.errors import InputError
from vrbench.games.grid import STEPS, Cell
from vrbench.games.grid.planning import MOVES_TEXT, GridPlanning

_PUBLISHED_ORDER = ("right", "down", "left", "up")


class SokobanPlanning(GridPlanning):
    key = "actions"

    def rules(self) -> str:
        # The published task doesn't ask for the shortest plan.
        return (
            "The board is a grid of square tiles, seen from above. Give all the player's moves until every box stands "
            f"on a goal{'' if self.published else ', in as few moves as you can'}. {MOVES_TEXT} "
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
