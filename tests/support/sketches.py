"""Boards and paths as text, turned into the notes of a perfect tracker and judged. Nothing is filmed."""

import math

import numpy as np
import torch

from tests.support.boards import trapfield
from tests.support.levels import typed_sokoban
from vrbench.games.filming import picture
from vrbench.games.registry import play
from vrbench.kernels.evidence.plain import BOX, PLAYER
from vrbench.kernels.watch.inputs import note_shapes
from vrbench.referee.prepared_level import PreparedLevel
from vrbench.referee.verdict import judge_videos
from vrbench.render.skins.lookup import find_skin

PACE = 0.25


class Sketch:
    """A trapfield (`P`, `G`, `x`, `.`) or, if it has a `@`, a Sokoban. A digit is a floor cell with a name.

    A place is such a character, or one with an offset in cells: ("1", right, down). `rules` makes another game of the
    level. Each method adds frames, and `box` moves the first box meanwhile.
    """

    def __init__(self, *rows, rules=None):
        self.names = {cell: (x + 0.5, y + 0.5) for y, row in enumerate(rows) for x, cell in enumerate(row)}
        floor = " " if "@" in self.names else "."
        rows = ["".join(floor if cell.isdigit() else cell for cell in row) for row in rows]
        game = typed_sokoban(*rows) if "@" in self.names else play(trapfield(*rows))
        self.game = rules(game.level) if rules else game
        self.prepared = PreparedLevel.of(self.game, picture(game, find_skin(game.skin_spec)))
        self.xy, self.seen = [self.game.centres(self.game.start) / self.prepared.unit_px], [True]

    def place(self, name):
        name, *offset = name if isinstance(name, tuple) else (name, 0, 0)
        return np.add(self.names[name], offset)

    def go(self, *places, box=None, pace=PACE, seen=True):
        """In straight lines. A place of None leaves the player where it is."""
        for place in places:
            here, there = self.xy[-1], self.xy[-1].copy()
            for mover, name in enumerate((place, box)):
                if name is not None:
                    there[mover] = self.place(name)
            frames = max(math.ceil(np.hypot(*(there - here).T).max() / pace - 1e-6), 1)
            self.xy += list(np.linspace(here, there, frames + 1)[1:])
            self.seen += [seen] * frames
        return self

    def hop(self, place, box=None):
        return self.go(place, box=box, pace=math.inf)

    def wait(self, frames, seen=True):
        return self.go(*[None] * frames, seen=seen)

    def notes(self):
        return notes_of(self.prepared, np.stack(self.xy), self.seen)

    def verdict(self, notes=None, fps=24):
        (judged,) = judge_videos(notes or self.notes(), [len(self.xy)], [self.prepared], [fps])
        return judged.verdict


def notes_of(prepared, xy, seen=True):
    """For movers at `xy` [T, M, 2], in units. The player is `seen` in all frames, or in those of bool [T]."""
    notes = {name: torch.zeros(1, len(xy), *shape) for name, shape in note_shapes(prepared.template.sightings).items()}
    notes["camera"][..., 2:], notes["grey"] = 1, torch.zeros(1, len(xy), 3)
    shares = torch.from_numpy(xy * prepared.unit_px / (prepared.level.width, prepared.level.height))
    found = torch.cat([shares, torch.ones_like(shares)], dim=-1).float()
    notes["sightings"][0, :, PLAYER, 0] = found[:, 0] * torch.tensor(seen).view(-1, 1)
    notes["sightings"][0, :, BOX, : xy.shape[1] - 1] = found[:, 1:]
    return notes


def kinds(faults):
    return [fault.kind for fault in faults]


def replays_to_a_win(game, moves):
    state = game.start
    for action in moves:
        state = game.step(state, action)
    return game.is_won(state)
