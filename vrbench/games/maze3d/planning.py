"""The 3D maze as a question."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Protocol

from vrbench.errors import InputError
from vrbench.games.game import Points
from vrbench.games.maze3d.structure import STEPS, Cube, Structure, shifted
from vrbench.games.planning import Planning, PlanReplay, Rules


class Maze3DRules(Rules, Protocol):
    structure: Structure


class Maze3DPlanning(Planning[Maze3DRules]):
    @cached_property
    def words(self) -> tuple[str, ...]:
        return tuple(STEPS)

    def rules(self) -> str:
        return (
            "Rows of cubes form walkways, and ladders join the floors. Take the ball from the start cube to the goal "
            "cube in as few moves as you can. Directions are fixed to the picture, whichever way the ball last went:\n"
            "- forward_left: 2 cubes along a walkway, towards the upper left\n"
            "- forward_right: 2 cubes, towards the upper right\n"
            "- backward_left: 2 cubes, towards the lower left\n"
            "- backward_right: 2 cubes, towards the lower right\n"
            "- up, down: one floor, which is 3 cubes high, by a ladder at the ball's cube\n"
            "A move across empty space, or a climb with no ladder, loses."
        )

    def walk(self, words: Sequence[Any]) -> PlanReplay:
        return self._replay(words, self._published_step if self.published else self.game.step)

    def _published_step(self, cube: Cube, word: str) -> Cube | None:
        """The published replay knows one ladder at each cube, so it can't go down between two."""
        return None if word == "down" and cube in self.game.structure.ladders else self.game.step(cube, word)

    def aim(self, state: Cube, word: str) -> Points | None:
        return self.game.centres(shifted(state, STEPS[word]))[0] if word in STEPS else None

    def published_plan(self) -> list[str] | None:
        if not self.published:
            return None
        words = {step: word for word, step in STEPS.items()}
        try:
            edges = [(edge["start"], edge["end"]) for edge in self.game.level.metadata["path"]]
            return [words[end[0] - start[0], end[1] - start[1], end[2] - start[2]] for start, end in edges]
        except (LookupError, TypeError) as error:
            raise InputError("metadata.path: protocol=paper needs it, as a list of moves") from error

    def published_accepts(self, items: Sequence[Any]) -> bool:
        return all(item in self.words for item in items)
