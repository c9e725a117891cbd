"""A limit on the routes' length, for each game, that follows the trainer's success."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from vrbench.errors import InputError, require_range
from vrbench.generation.recipe import MAX_LENGTH
from vrbench.training.shared_table import SharedTable

# A game's row. The last three are of the window that is being filled.
_LIMIT, _REPORTS, _TRIED, _SOLVED, _LONGEST = range(5)


@dataclass(frozen=True)
class Curriculum:
    """After each `window` samples of a game, its longest route gains or loses a move, by the share that was solved.

    It begins at `start` moves, or else at the shortest routes that the game has.
    """

    start: int | None = None
    window: int = 128
    harder_at: float = 0.7
    easier_at: float = 0.2

    def __post_init__(self) -> None:
        if self.start is not None:
            require_range("start", self.start, 1, MAX_LENGTH)
        require_range("window", self.window, 1, 10**9)
        if not 0 <= self.easier_at < self.harder_at <= 1:
            raise InputError(f"easier_at={self.easier_at} must be below harder_at={self.harder_at}, within 0 to 1")


class RouteLimits:
    """Where a curriculum stands. The trainer's process writes, and workers read. `shortest` is by game."""

    def __init__(self, rules: Curriculum, shortest: Mapping[str, int]) -> None:
        self._rules, self._shortest = rules, dict(shortest)
        self._table = SharedTable(len(shortest), _LONGEST + 1)
        self._table.cells[:, _LIMIT] = [max(least, rules.start or 0) for least in shortest.values()]

    def now(self) -> dict[str, int]:
        return dict(zip(self._shortest, self._table.cells[:, _LIMIT].tolist(), strict=True))

    def report(self, game: str, outcomes: Iterable[tuple[int, float]]) -> None:
        """Each sample's route length, and whether it was solved."""
        row, rules = self._table.cells[list(self._shortest).index(game)], self._rules
        limit, reports, tried, solved, longest = row.tolist()
        for length, success in outcomes:
            reports += 1
            if length > limit:  # It was drawn before the limit fell.
                continue
            tried, solved, longest = tried + 1, solved + int(success), max(longest, length)
            if tried >= rules.window:
                # Only a limit that was met rises, so neither prefetched problems nor a small board let it run ahead.
                if solved / tried >= rules.harder_at and longest == limit:
                    limit += 1
                elif solved / tried <= rules.easier_at:
                    limit = max(min(limit - 1, longest), self._shortest[game])
                tried = solved = longest = 0
        row[:] = limit, reports, tried, solved, longest

    def state(self) -> dict[str, list[int]]:
        return dict(zip(self._shortest, self._table.cells.tolist(), strict=True))

    def load(self, state: Mapping[str, Sequence[int]], *, only_if_later: bool) -> None:
        """Games that the state lacks stay as they are."""
        for row, (game, shortest) in zip(self._table.cells, self._shortest.items(), strict=True):
            if game in state and not (only_if_later and state[game][_REPORTS] <= row[_REPORTS]):
                row[:] = max(state[game][_LIMIT], shortest), *state[game][_REPORTS:]
