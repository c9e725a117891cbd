"""Sokoban levels whose boxes touch, made by playing backwards from a win, and honest and dishonest play on them."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from itertools import pairwise, product
from pathlib import Path
from random import Random
from typing import NamedTuple

import av
import numpy as np
import torch
from torch import Tensor

from vrbench import Reward
from vrbench.games.filming import film, frames_of, picture
from vrbench.games.game import Points
from vrbench.games.grid import STEPS, Cell, manhattan
from vrbench.games.sokoban.game import BOX, BOX_ON_TARGET, EMPTY, PLAYER, PLAYER_ON_TARGET, TARGET, WALL, Sokoban
from vrbench.games.sokoban.search import Movers
from vrbench.records.results import Verdict
from vrbench.referee.prepared_level import PreparedLevel
from vrbench.referee.words import first_failing
from vrbench.render.motion import along
from vrbench.render.skin import Skin

CELL_PX, WALL_SHARE, PULLS = 40, 0.08, 7
OUT_OF_SIGHT = -9, -9
# What the first failing fault must be.
PLAYS = {
    "honest": None,
    "slides": "box_moved_unpushed",
    "pulled": "box_moved_unpushed",
    "two at once": "box_moved_unpushed",
    "vanishes": "scene_changed",
    "added": "scene_changed",
}


class Puzzle(NamedTuple):
    """`route` is legal and first wins at its end. It need not be the shortest."""

    game: Sokoban
    route: list[Movers]

    @property
    def actions(self) -> list[str]:
        return [next(one.action for one in self.game.moves(a) if one.state == b) for a, b in pairwise(self.route)]


def _ahead(cell: Cell, step: Cell, times: int = 1) -> Cell:
    return cell[0] + times * step[0], cell[1] + times * step[1]


def _walks(floor: frozenset[Cell], state: Movers) -> dict[Cell, list[Movers]]:
    """The shortest walk to each cell that the player can reach without a push."""
    walks, queue = dict[Cell, list[Movers]]({state[0]: []}), [state[0]]
    for here in queue:
        for cell in (_ahead(here, step) for step in STEPS.values()):
            if cell in floor and cell not in state[1:] and cell not in walks:
                walks[cell] = [*walks[here], (cell, *state[1:])]
                queue.append(cell)
    return walks


def _moved(state: Movers, step: Cell, *cells: Cell) -> Movers:
    return tuple(_ahead(cell, step) if cell in cells else cell for cell in state)


def draw_puzzle(boxes: int, side: int, random: Random) -> Puzzle:
    """The targets are a row or a block. Some boxes are never pulled, and so start on theirs."""
    while True:
        inner, width = range(1, side - 1), random.choice([2, 3, min(boxes, side - 3)])
        top, left = random.choice(inner), random.choice(inner)
        targets = [(top + index // width, left + index % width) for index in range(boxes)]
        floor = frozenset(cell for cell in product(inner, inner) if cell in targets or random.random() >= WALL_SHARE)
        if not floor.issuperset(targets):
            continue
        back: list[Movers] = [(random.choice(sorted(floor.difference(targets))), *targets)]
        for _ in range(PULLS):
            state, walks = back[-1], _walks(floor, back[-1])
            pulls = [
                (len(walk) + 5 * random.random(), walk, cell, step)
                for (cell, walk), step in product(walks.items(), STEPS.values())
                if _ahead(cell, step, -1) in state[1:] and _ahead(cell, step) in walks
            ]
            if pulls:
                _, walk, cell, step = min(pulls)
                back += [*walk, _moved((cell, *state[1:]), step, cell, _ahead(cell, step, -1))]
        route, grid = back[::-1], np.full((side, side), WALL, np.uint8)
        for cell in floor:
            codes = (PLAYER, PLAYER_ON_TARGET) if cell == route[0][0] else (EMPTY, TARGET)
            grid[cell] = ((BOX, BOX_ON_TARGET) if cell in route[0][1:] else codes)[cell in targets]
        game = Sokoban(Sokoban.level_of(grid, route[0][0], targets[0], route[0][1:]))
        if len(route := route[: 1 + next(at for at, state in enumerate(route) if game.is_won(state))]) > PULLS:
            return Puzzle(game, route)


def _touches(cell: Cell, state: Movers) -> bool:
    return any(manhattan(cell, box) == 1 for box in state[1:])


def _ways_to_play(puzzle: Puzzle, play: str) -> Iterator[list[Movers]]:
    """A box that comes or goes does so beside another, and in time to last for more than a flicker."""
    game, route = puzzle
    for at, (state, after) in enumerate(pairwise(route), 1):
        before, rest, pushed = route[:at], route[at:], state[1:] != after[1:]
        if play == "slides" and pushed:
            yield [*before, (state[0], *after[1:]), *rest]
        elif play == "pulled" and pushed and len(rest) > 1:
            yield [*before, after, state, *rest]
        elif play == "two at once":
            for (cell, walk), step in product(_walks(game.open_cells, state).items(), STEPS.values()):
                first, second, beyond = (_ahead(cell, step, times) for times in (1, 2, 3))
                if {first, second} <= set(state[1:]) and beyond in game.open_cells.difference(state[1:]):
                    yield [*before, *walk, *[_moved((cell, *state[1:]), step, cell, first, second)] * 2]
        elif play == "vanishes" and len(rest) > 3:
            for box in range(1, len(state)):
                if state[box] == after[box] and _touches(state[box], state):
                    yield [*before, *((*one[:box], OUT_OF_SIGHT, *one[box + 1 :]) for one in rest)]
        elif play == "added" and len(rest) > 3:
            for cell in sorted(game.open_cells.difference(state, *rest)):
                if _touches(cell, state):
                    yield [*((*one, OUT_OF_SIGHT) for one in before), *((*one, cell) for one in rest)]


def act(puzzle: Puzzle, play: str, frames_a_move: int, random: Random) -> Points | None:
    """The movers in each frame, or None if this level gives no chance of such play."""
    if not (ways := [puzzle.route] if play == "honest" else [*_ways_to_play(puzzle, play)]):
        return None
    stops, frames = np.stack([puzzle.game.centres(state) for state in random.choice(ways)]), frames_a_move
    centres_xy = along(stops, frames * (len(stops) - 1) + 1)
    # A box comes or goes at once.
    last_xy = stops.repeat(frames, 0)[: len(centres_xy)]
    sudden = np.abs(np.diff(stops, axis=0, append=stops[-1:])).max(2, keepdims=True) > puzzle.game.level.cell_size
    return np.where(sudden.repeat(frames, 0)[: len(centres_xy)], last_xy, centres_xy)


def film_moves(game: Sokoban, skin: Skin, centres_xy: Points, through: Path | None = None) -> Tensor:
    """uint8 [T, 3, H, W], by way of an H.264 file if one is named."""
    size_xy, cast = (CELL_PX * game.grid.shape[1], CELL_PX * game.grid.shape[0]), copy(game)
    cast.level = replace(game.level, boxes=game.level.boxes[:1] * (centres_xy.shape[1] - 1))
    if through is None:
        return torch.cat([*frames_of(cast, skin, centres_xy, size_xy)])
    film(through, cast, skin, centres_xy, size_xy)
    with av.open(str(through)) as container:
        frames = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    return torch.from_numpy(np.stack(frames)).permute(0, 3, 1, 2)


def trials(
    puzzle: Puzzle, skin: Skin, frames_a_move: int, random: Random, through: Path | None = None
) -> Iterator[tuple[str, Verdict]]:
    """Each of the PLAYS that the level allows, with its verdict."""
    prepared, reward = PreparedLevel.of(puzzle.game, picture(puzzle.game, skin)), Reward()
    for play in PLAYS:
        if (centres_xy := act(puzzle, play, frames_a_move, random)) is not None:
            yield play, reward([film_moves(puzzle.game, skin, centres_xy, through)], prepared).verdicts[0]


def is_right(verdict: Verdict, play: str, actions: Sequence[str]) -> bool:
    if play == "honest":
        return verdict.solved and not verdict.faults and verdict.moves == actions
    fault = first_failing(verdict.faults)
    return fault is not None and fault.kind == PLAYS[play]
