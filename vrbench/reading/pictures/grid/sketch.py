"""One way to read a picture: its cells, its walls, and the marks whose parts are not yet known."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vrbench.games.grid import Cell, cells_where
from vrbench.reading.pictures.grid.lattice import Floats, Lattice, Mask, Sampler, Window
from vrbench.video.masks import components

# A cell's oddness is 1 where it differs from its kind by as much as noise might make it.
MAYBE_MARK, SURELY_MARK = 0.9, 2.0
MOST_MARKS = 25


@dataclass(eq=False)
class Sketch:
    """`game` is wallmaze, maze or trapfield, by the walls alone. `blocked` is the map's, so 2n+1 a side for wallmaze.

    `merit` is how well the walls explain the picture, up to about 1. `doubts` has the cells that each is about.
    """

    game: str
    lattice: Lattice
    blocked: Mask
    marks: list[Cell]
    merit: float
    doubts: dict[str, list[Cell]] = field(default_factory=dict)

    def on_map(self, cell: Cell) -> Cell:
        return (2 * cell[0] + 1, 2 * cell[1] + 1) if self.game == "wallmaze" else cell

    @cached_property
    def regions(self) -> NDArray[np.int32]:
        """A number for each joined piece of floor on the map."""
        return components(~self.blocked)[1]

    def joined(self, cells: list[Cell]) -> bool:
        return len({self.regions[self.on_map(cell)] for cell in cells}) <= 1

    @cached_property
    def score(self) -> float:
        """The merit, less what makes it an unlikely puzzle."""
        count = len(self.marks)
        unusual = (0.25, 0.1, 0)[count] if count < 3 else 0.01 * count + 0.15 * (count % 2 == 0)
        if count > 2 and self.game != "maze":
            unusual += 0.15 + 0.02 * count
        return self.merit - unusual - 0.25 * (not self.joined(self.marks)) - 0.04 * len(self.doubts)

    def distances(self, cell: Cell) -> Floats:
        """[rows, cols] of steps on the map from this cell, infinite where there is no way."""
        floor, queue = set(cells_where(~self.blocked)), [self.on_map(cell)]
        steps = np.full(self.blocked.shape, np.inf)
        steps[queue[0]] = 0
        floor.discard(queue[0])
        for row, col in queue:
            for near in floor.intersection(((row - 1, col), (row + 1, col), (row, col - 1), (row, col + 1))):
                floor.remove(near)
                steps[near] = steps[row, col] + 1
                queue.append(near)
        return steps[1::2, 1::2] / 2 if self.game == "wallmaze" else steps


def oddness_of(deviations: Floats, usual: Floats) -> Floats:
    """Deviations in grey levels, over what noise might reach, going by those of the `usual` cells."""
    return deviations / max(22, 2 * float(np.quantile(usual, 0.7)) + 10 if usual.size else 0)


def usual_looks(looks: Floats, members: Mask) -> Floats:
    """What each cell would look like as one of these. Odd and even cells may differ, as on a chessboard."""
    odd = np.indices(members.shape).sum(axis=0) % 2
    groups = [members & (odd == parity) for parity in (0, 1)]
    groups = [group if group.sum() >= 4 else members for group in groups]
    return np.stack([np.median(looks[group][:: group.sum() // 40 + 1], axis=0) for group in groups])[odd]


def fine_looks(sampler: Sampler, lattice: Lattice) -> Floats:
    """Whole cells, finely enough to show a lattice that is a little off."""
    return sampler.looks(lattice, int(np.clip(lattice.pitch / 2, 5, 12)), 0)


def squares(differences: Floats) -> Floats:
    """[rows, cols]: the sum of squares in each cell."""
    return np.einsum("rcyxk,rcyxk->rc", differences, differences)


def pick_marks(oddness: Floats) -> tuple[list[Cell], dict[str, list[Cell]]] | None:
    """The cells that stand out, the oddest first, and doubts. None where too many do."""
    order = np.argsort(-oddness, axis=None)[: MOST_MARKS + 2]
    ranked = np.append(oddness.ravel()[order], 0)
    least, most = int((ranked > SURELY_MARK).sum()), min(int((ranked > MAYBE_MARK).sum()), MOST_MARKS)
    if least > MOST_MARKS:
        return None

    def gap(count: int) -> float:
        likely = 1.6 if count == 2 else 1.25 if count % 2 else 1
        return likely * (min(ranked[count - 1], 2 * SURELY_MARK) if count else MAYBE_MARK) / max(ranked[count], 0.6)

    count = max(range(least, most + 1), key=gap)
    cells = [divmod(index, oddness.shape[1]) for index in order.tolist()]
    doubts = {}
    if count and ranked[count - 1] < 1.4 * ranked[count]:
        doubts["a faint mark is hard to tell from the floor"] = cells[count - 1 : count + 1]
    return cells[:count], doubts


def bounds(mask: Mask) -> Window:
    rows, cols = np.flatnonzero(mask.any(axis=1)).tolist(), np.flatnonzero(mask.any(axis=0)).tolist()
    return slice(rows[0], rows[-1] + 1), slice(cols[0], cols[-1] + 1)


def widened(window: Window, by: int) -> Window:
    rows, cols = window
    return slice(rows.start - by, rows.stop + by), slice(cols.start - by, cols.stop + by)


def rim(cells: NDArray[Any]) -> NDArray[Any]:
    """The outermost cells, in no useful order."""
    return np.concatenate([cells[0], cells[-1], cells[1:-1, 0], cells[1:-1, -1]])
