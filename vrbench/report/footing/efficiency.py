"""One measure of a route for every kind of answer: an optimal route's cost over that of the moves that won.

The referee's own `efficiency` also counts wobble and stray ink, and a plan's `step` the words after the win. Neither
has a counterpart in the other kinds.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from vrbench.errors import InputError
from vrbench.levels.state_file import state_digest
from vrbench.records.answers import Mark
from vrbench.records.results import VideoResult
from vrbench.report.level_contents import stored_digest
from vrbench.report.outcomes import Outcomes
from vrbench.report.run_levels import RunLevels

if TYPE_CHECKING:
    from vrbench.games.game import Game


class Replays:
    """Each level is solved once."""

    def __init__(self, levels: RunLevels) -> None:
        self._levels, self._digest = levels, cache(state_digest)
        self._least: dict[str, float | None] = {}

    def digest(self, table: Outcomes, row: int) -> str:
        """Of the level as it is now. Raises InputError or OSError."""
        return self._digest(self._levels.of_row(table, row).state)

    def efficiency(self, rows: Outcomes) -> np.ndarray:
        """[rows]. NaN unless it is solved, its level is at hand as it was judged, and its moves win there."""
        from vrbench.games.registry import load_game

        solved: dict[Path, list[int]] = defaultdict(list)
        for row in np.flatnonzero(rows.success == 1).tolist():
            with suppress(InputError, OSError):
                if stored_digest(rows.record[row]) in (None, self.digest(rows, row)):
                    solved[self._levels.of_row(rows, row).state].append(row)
        found = np.full(len(rows), np.nan)
        for state, its in solved.items():
            with suppress(InputError):
                game = load_game(state)
                if (digest := self._digest(state)) not in self._least:
                    self._least[digest] = game.quick_solution.length if game.quick_solution else None
                for row in its:
                    least, cost = self._least[digest], _cost_of_win(game, _actions(game, rows.record[row]))
                    if least is not None and cost is not None:
                        found[row] = min(least / cost, 1.0) if cost else 1.0
        return found


def _actions(game: "Game[Any]", record: VideoResult | Mark) -> Sequence[str]:
    """A plan's words need not be the game's actions: Pathfinder's name crossings."""
    return game.planning().walk(record.parsed or []).actions if isinstance(record, Mark) else record.moves or []


def _cost_of_win(game: "Game[Any]", actions: Sequence[str]) -> float | None:
    state, cost = game.start, 0.0
    for action in actions:
        if game.is_won(state):
            break
        if (move := next((move for move in game.moves(state) if move.action == action), None)) is None:
            return None
        state, cost = move.state, cost + move.cost
    return cost if game.is_won(state) else None
