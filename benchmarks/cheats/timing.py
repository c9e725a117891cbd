"""From polylines to frames."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from benchmarks.cheats.clip import HIDDEN, SHOWN, Clip, Places
from benchmarks.cheats.routes import Routes, lengths_of
from vrbench.render.motion import along_length


@dataclass(frozen=True)
class Pacer:
    """What a player is given. `limit` is the spec's speed limit for a video of this many frames."""

    routes: Routes
    frames: int
    limit: float
    random: Random

    def timed(self, *pieces: Places, gap: int = 0, cover: int = HIDDEN, wait: int = 0) -> Clip:
        """The pieces in turn at one pace, and then rest. Between two, it waits and is covered for `gap` frames."""
        lengths = [float(lengths_of(piece).sum()) for piece in pieces]
        spare = self.frames - len(pieces) - (gap + wait) * (len(pieces) - 1)
        slowest = max(sum(lengths), 1e-3) / spare
        pace = slowest * max(self.limit / slowest, 1) ** max(self.random.uniform(-0.5, 1), 0)
        parts, covers = [], []
        for piece, length in zip(pieces, lengths, strict=True):
            count = max(math.floor(length / pace + 1e-6), length > 0) + 1
            parts += [along_length(piece, count, lengths_of(piece)), piece[[-1] * (wait + gap)]]
            covers += [SHOWN] * (count + wait) + [cover] * gap
        xy = np.concatenate(parts[:-1])
        frames = np.minimum(np.arange(self.frames), len(xy) - 1)
        return Clip("", xy[frames], np.array(covers, np.int8)[frames])

    def paced(self, line: Places, speeds: Sequence[float] | Places) -> Clip:
        """Along a line with these steps [frames - 1], scaled up if they would not reach its end."""
        reached = np.concatenate([[0], lengths_of(line).cumsum()])
        gone = np.concatenate([[0], np.cumsum(speeds)])
        gone *= max(reached[-1] / max(gone[-1], 1e-9), 1)
        columns = [np.interp(gone, reached, column) for column in line.reshape(len(line), -1).T]
        return Clip.in_full_view("", np.stack(columns, 1).reshape(len(gone), -1, 2))

    def wave(self, count: int, period: float) -> Places:
        """[count]: smooth noise between -1 and 1."""
        knots = [self.random.uniform(-1, 1) for _ in range(math.ceil(count / period) + 1)]
        return np.interp(np.arange(count) / period, np.arange(len(knots)), knots)
