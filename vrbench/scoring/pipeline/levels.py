"""What scoring needs of a level, made once for all of its videos: its state, its prepared form and its routes."""

from __future__ import annotations

import threading
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from vrbench.engine.videos import TrackerInput
from vrbench.errors import InputError
from vrbench.games.game import Game
from vrbench.games.registry import play
from vrbench.games.solution import TooLargeError
from vrbench.levels.level import Level
from vrbench.levels.state_file import read_level
from vrbench.records.memory_cache import KeyLocks, MemoryCache, file_stamp
from vrbench.scoring.optimal_route import OptimalRoutes
from vrbench.scoring.pipeline.tasks import VideoTask

if TYPE_CHECKING:
    from vrbench.referee.cache import PreparedLevelCache
    from vrbench.referee.prepared_level import PreparedLevel

STATES_KEPT = 64


class ScoringLevels:
    """Any thread may use it. A task with a prepared level takes its level and game from there."""

    def __init__(self) -> None:
        self._states = MemoryCache[_State](STATES_KEPT)
        self._routes: WeakKeyDictionary[Game, OptimalRoutes | str | None] = WeakKeyDictionary()
        self._starting, self._solving = threading.Lock(), KeyLocks()

    def prepared(self, task: VideoTask) -> PreparedLevel | None:
        if task.files is None:
            return None
        with self._starting:
            prepared_levels = self._prepared_levels
        return prepared_levels.of_files(task.files)

    @cached_property
    def _prepared_levels(self) -> PreparedLevelCache:
        from vrbench.referee.cache import PreparedLevelCache

        return PreparedLevelCache(on_disk=True)

    def level(self, task: VideoTask, prepared: PreparedLevel | None) -> Level:
        if prepared:
            return prepared.level
        return self._state(task.level).level if isinstance(task.level, Path) else task.level

    def tracker_input(self, task: VideoTask) -> TrackerInput:
        prepared = self.prepared(task)
        level = self.level(task, prepared)
        # As published, a box tracker follows the first box alone, and none in a solution video.
        boxes = 0 if task.resize_to else len(level.boxes[:1])
        return TrackerInput(level, boxes, prepared.template if prepared else None, task.padded_to())

    def routes(self, state: Path, prepared: PreparedLevel | None) -> OptimalRoutes | str | None:
        """None where they are out of reach. An error is returned as its message, so that it is kept too."""
        with self._solving[state]:
            try:
                game = prepared.game if prepared else self._state(state).game
            except InputError as error:
                return _refusal(state, error)
            if game not in self._routes:
                try:
                    self._routes[game] = OptimalRoutes(game)
                except TooLargeError:
                    self._routes[game] = None
                except InputError as error:
                    self._routes[game] = _refusal(state, error)
            return self._routes[game]

    def _state(self, path: Path) -> _State:
        return self._states.get((path, file_stamp(path)), lambda: _State(path))


class _State:
    def __init__(self, path: Path) -> None:
        self.level = read_level(path)

    @cached_property
    def game(self) -> Game:
        return play(self.level)


def _refusal(state: Path, error: InputError) -> str:
    return f"{state}: {str(error).removeprefix(f'{state}: ')}"
