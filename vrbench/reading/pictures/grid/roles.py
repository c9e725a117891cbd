"""Which of a board's marks are the player, the goal, boxes and targets. The answer's motion tells only this."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vrbench.errors import InputError
from vrbench.games.grid import STEPS, Cell, cells_where
from vrbench.reading.pictures.grid.lattice import Floats, Sampler, apart
from vrbench.reading.pictures.grid.sketch import Sketch
from vrbench.video.pictures import Pixels

SAMPLES, INSET, SAMPLED_CELL_PX, MOST_FRAMES = 5, 0.14, 14, 64
# Grey levels by which a part of a cell must change.
CHANGE = 32
# Marks are of one kind where they differ by less than this share of their difference from the floor.
SAME_KIND = 0.5


@dataclass
class Roles:
    player: Cell
    goals: list[Cell]
    boxes: list[Cell] = field(default_factory=list)
    ends_known: bool = True
    doubts: dict[str, list[Cell]] = field(default_factory=dict)


class Motion:
    """The cells' looks in the picture, and in each frame of the answer."""

    def __init__(self, sketch: Sketch, picture: Pixels, frames: Pixels | None) -> None:
        self.sketch = sketch
        stride = max(int(sketch.lattice.pitch // (2 * SAMPLED_CELL_PX)), 1)
        lattice = sketch.lattice.scaled(np.full(2, 1 / stride))
        chosen = picture[None][:0] if frames is None else frames[:: -(-len(frames) // MOST_FRAMES) or 1]
        looks = np.stack(
            [Sampler(one[::stride, ::stride]).looks(lattice, SAMPLES, INSET) for one in (picture, *chosen)]
        )
        self.looks = looks.reshape(*looks.shape[:3], -1, 3)
        self.plain = ~sketch.blocked[1::2, 1::2] if sketch.game == "wallmaze" else ~sketch.blocked
        for cell in sketch.marks:
            self.plain[cell] = False
        self.floor = np.median(self.looks[0][self.plain], axis=0)
        # A video is compared with its own first frame, which may be tinted or blurred beside the picture.
        change = apart(self.looks, self.looks[int(len(looks) > 2)]).max(axis=-1)
        change[0] = 0
        self.changed = change > CHANGE + 2 * np.median(change, axis=(1, 2), keepdims=True)

    def first_change(self, cell: Cell) -> float:
        return _first(self.changed[:, cell[0], cell[1]])

    def bare(self, cell: Cell) -> Floats:
        """[frames]: whether the mark has gone and left floor."""
        off = _spread(self.looks[:, cell[0], cell[1]] - self.floor)
        return off < 0.35 * off[0]

    def first_bare(self, cell: Cell) -> float:
        return _first(self.bare(cell))

    def movers(self) -> int:
        return sum(bool(self.bare(cell).any()) for cell in self.sketch.marks)

    def unlike(self, cell: Cell, other: Cell, frame: int = 0) -> float:
        """The difference of `cell` in this frame from `other` in the picture, against their difference from floor."""
        one, two = self.looks[frame][cell] - self.floor, self.looks[0][other] - self.floor
        # A small marker is drawn a pixel off as often as not, which its mean colour does not show.
        by_colour = np.linalg.norm((one - two).mean(axis=0)) / 3**0.5
        return float((0.6 * _spread(one - two) + by_colour) / max(_spread(one), _spread(two), 1))

    def setting_out(self, cells: list[Cell]) -> Cell | None:
        """The one of two cells at which the motion begins, if that is clear."""
        stirred = self.changed & self.plain
        frame = _first(stirred.any(axis=(1, 2)))
        if frame < np.inf:
            where = stirred[int(frame)]
            by_floor = [self.sketch.distances(cell)[where].min() for cell in cells]
            direct = [np.abs(np.argwhere(where) - cell).sum(axis=1).min() for cell in cells]
            # By the corridors, unless the answer takes no notice of them.
            for steps in by_floor, direct:
                if min(steps) < max(steps) and (min(steps) <= 3 or 3 * min(steps) < max(steps) < np.inf):
                    return cells[int(np.argmin(steps))]
        first = _earliest(cells, self.first_change)
        return first if first and self.first_change(first) <= frame else None


def walking_roles(motion: Motion, start: Cell | None, goal: Cell | None) -> Roles:
    marks = [cell for cell in motion.sketch.marks if cell not in (start, goal)]
    if start is not None and goal is not None:
        return Roles(start, [goal])
    if not marks and start is None and goal is None:
        raise InputError("neither the start nor the goal is marked: give start=[ROW,COLUMN] and goal=[ROW,COLUMN]")
    if len(marks) < 2:
        if goal is None and (start is None or not marks):
            raise InputError("the goal is not marked: give goal=[ROW,COLUMN], counting from 0, or the level's map")
        if not marks:
            raise InputError("the start is not marked: give start=[ROW,COLUMN], counting from 0, or the level's map")
        return Roles(start or marks[0], [goal or marks[0]])
    first, second = sorted(marks[:2])
    mover = _earliest([first, second], motion.first_bare) or motion.setting_out([first, second])
    player, other = (second, first) if mover == second else (first, second)
    roles = Roles(start or player, [goal or other], ends_known=mover is not None)
    if mover is None and (start or goal):
        roles.doubts["either of two marks may be the " + ("goal" if start else "start")] = [first, second]
    if marks[2:]:
        roles.doubts["there are more marks than a start and a goal"] = marks[2:]
    return roles


def sokoban_roles(motion: Motion, start: Cell | None) -> Roles:
    marks, doubts = motion.sketch.marks, {}
    if len({*marks, *filter(None, [start])}) < 3:
        raise InputError("a player, a box and a target can't all be seen: give the level's map")
    kinds = _kinds(motion, marks)
    lone = [kind[0] for kind in kinds if len(kind) == 1] or marks
    soonest = min(map(motion.first_change, marks))
    early = [cell for cell in marks if motion.first_change(cell) <= soonest + 1]
    player = start or _earliest(early, motion.first_bare) or _earliest(marks, motion.first_change)
    player = player or _earliest(lone, motion.first_bare) or _earliest(lone, motion.first_change)
    if player is None:
        player = lone[0]
        if len(lone) > 1:
            doubts["no motion shows which mark is the player"] = lone
    others = [cell for cell in marks if cell != player]

    # A box that is pushed leaves floor or covers a target, and a target does neither.
    pushed = [cell for cell in others if motion.bare(cell).any()]
    halves = _halves(motion, others)
    if halves is None or motion.unlike(halves[0][0], halves[1][0]) < SAME_KIND / 2:
        return _with_covered_targets(motion, player, _kinds(motion, others), pushed, doubts)
    evidence = [
        sum(
            (cell in pushed) - _covered(motion, cell, other, player) - 0.1 * _walked_over(motion, cell) for cell in half
        )
        for half, other in (halves, halves[::-1])
    ]
    if evidence[0] == evidence[1]:
        evidence = [_size(motion, half) - 1000 * _cornered(motion.sketch, half) for half in halves]
        if _cornered(motion.sketch, halves[0]) == _cornered(motion.sketch, halves[1]):
            doubts["no box moves, so boxes and targets may be the other way round"] = others
    boxes, targets = halves if evidence[0] > evidence[1] else halves[::-1]
    if set(pushed) & set(targets):
        doubts["what was taken for a target moves"] = [cell for cell in targets if cell in pushed]
    return Roles(player, targets, boxes, doubts=doubts)


def _halves(motion: Motion, cells: list[Cell]) -> tuple[list[Cell], list[Cell]] | None:
    """Two kinds of mark, as many of one as of the other, if that is what these are."""
    if len(cells) % 2:
        return None
    one, other = max(combinations(cells, 2), key=lambda pair: motion.unlike(*pair))
    ranked = sorted(cells, key=lambda cell: motion.unlike(cell, one) - motion.unlike(cell, other))
    halves = ranked[: len(cells) // 2], ranked[len(cells) // 2 :]
    inside = max((motion.unlike(*pair) for half in halves for pair in combinations(half, 2)), default=0)
    return halves if inside < 0.8 * min(motion.unlike(a, b) for a in halves[0] for b in halves[1]) else None


def _with_covered_targets(
    motion: Motion, player: Cell, kinds: list[list[Cell]], pushed: list[Cell], doubts: dict[str, list[Cell]]
) -> Roles:
    """Boxes and targets don't pair off, so a box or the player must stand on a target."""
    kinds = sorted(kinds, key=lambda kind: (any(cell in pushed for cell in kind), len(kind)), reverse=True)
    if len(kinds) < 2 or not pushed:
        raise InputError("its marks are not a start and a goal, or a player with boxes and as many targets")
    boxes, targets, *rest = kinds
    for cell in player, *boxes:
        uncovered = any(motion.unlike(cell, targets[0], frame) < SAME_KIND for frame in range(1, len(motion.looks)))
        if uncovered and not motion.bare(cell).any():
            targets = [*targets, cell]
    both = [cell for kind in rest for cell in kind]
    if len(targets) != len(boxes):
        raise InputError(f"{len(boxes)} boxes and {len(targets)} targets can be seen: give the level's map")
    if both:
        doubts["a mark of a third kind was taken for a box on a target"] = both
    return Roles(player, targets + both, boxes + both, doubts=doubts)


def _kinds(motion: Motion, cells: list[Cell]) -> list[list[Cell]]:
    kinds: list[list[Cell]] = []
    for cell in cells:
        nearest = min(kinds, key=lambda kind: motion.unlike(cell, kind[0]), default=None)
        if nearest is not None and motion.unlike(cell, nearest[0]) < SAME_KIND:
            nearest.append(cell)
        else:
            kinds.append([cell])
    return kinds


def _covered(motion: Motion, cell: Cell, by: list[Cell], player: Cell) -> bool:
    """Whether the cell ends up holding one of those marks, going by its look and by one of them having moved."""
    moved = motion.changed[-1][cell] and any(motion.changed[-1][other] for other in by) and not motion.bare(cell)[-1]
    return bool(moved and motion.unlike(cell, by[0], -1) < motion.unlike(cell, player, -1))


def _walked_over(motion: Motion, cell: Cell) -> bool:
    changed = motion.changed[:, cell[0], cell[1]]
    return bool(changed.any() and not changed[-1])


def _size(motion: Motion, cells: list[Cell]) -> float:
    off = apart(motion.looks[0][cells[0]], motion.floor)
    return float((off > off.max() / 2).mean())


def _cornered(sketch: Sketch, cells: list[Cell]) -> bool:
    """Whether a box on one of these could never be pushed."""
    floor = set(cells_where(~sketch.blocked))
    beside = [[(row + down, col + right) in floor for down, right in STEPS.values()] for row, col in cells]
    return any(not ((up and down) or (left and right)) for up, down, left, right in beside)


def _earliest(cells: list[Cell], time: Callable[[Cell], float]) -> Cell | None:
    """None for a tie, or where it never happens."""
    times = [time(cell) for cell in cells]
    return cells[times.index(min(times))] if times.count(min(times)) == 1 and min(times) < np.inf else None


def _first(happens: NDArray[Any]) -> float:
    return float(happens.argmax()) if happens.any() else np.inf


def _spread(differences: Floats) -> Floats:
    return np.sqrt((differences**2).mean(axis=(-2, -1)))
