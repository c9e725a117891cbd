"""A maze drawn with `+--+` and `|`, as a map of 2n+1 characters a side."""

from collections.abc import Sequence
from itertools import pairwise

from vrbench.errors import InputError
from vrbench.games.grid.text_map import MapError

_ENDS = {"P": "SP@", "G": "GE"}
_TRAIL = ".*"
DRAWING_CHARACTERS = f"+-| {_TRAIL}{''.join(_ENDS.values())}"

_Cell = tuple[int, int]


def lattice_of(written: Sequence[str]) -> list[tuple[int, str]]:
    """Each row comes with the index of the one that it was drawn in. The outer wall is closed."""
    width = max(map(len, written))
    text = [row.ljust(width) for row in written]
    posts = [(y, x) for y, row in enumerate(text) for x, character in enumerate(row) if character == "+"]
    ys, xs = _spans({y for y, _ in posts}, len(text)), _spans({x for _, x in posts}, width)
    lattice = [["."] * len(xs) for _ in ys]
    ends: dict[str, _Cell] = {}
    for row, rows in enumerate(ys):
        for col, cols in enumerate(xs):
            drawn = "".join(text[y][cols.start : cols.stop] for y in rows)
            stroke = ("+-|", "-", "|", "")[2 * (row % 2) + col % 2]
            if set(drawn) & set("+-|") - set(stroke) or 0 < sum(map(drawn.count, stroke)) < len(drawn):
                raise MapError(f"the wall at column {cols.start + 1} doesn't run from one + to the next", rows.start)
            if stroke == "+-|" or (stroke and stroke in drawn):
                lattice[row][col] = "#"
            for end in (end for end, marks in _ENDS.items() if set(marks) & set(drawn)):
                cell = _inward((row, col), lattice)
                if not cell[0] % 2 == cell[1] % 2 == 1:
                    raise MapError(f"the mark at column {cols.start + 1} lies between cells", rows.start)
                if ends.setdefault(end, cell) != cell:
                    raise MapError(f"the map has a second {'player' if end == 'P' else 'goal'}", rows.start)
    doors = [cell for cell in _close(lattice) if cell not in ends.values()]
    if unmarked := [end for end in _ENDS if end not in ends]:
        if len(doors) != len(unmarked):
            raise InputError(
                "mark the start with S and the goal with G, or leave an opening in the outer wall for each"
            )
        ends |= dict(zip(unmarked, doors, strict=True))
    for end, (row, col) in ends.items():
        lattice[row][col] = end
    return [(rows.start, "".join(row)) for rows, row in zip(ys, lattice, strict=True)]


def _spans(posts: set[int], length: int) -> list[range]:
    """Along one axis: a line of posts, what lies between it and the next, and so on. A line may have no post."""
    pitch = min((after - before for before, after in pairwise(sorted(posts))), default=0)
    if pitch < 2 or any(place % pitch for place in (*posts, length - 1)):
        raise InputError("a line drawing needs a + at its four corners, and the others evenly spaced between them")
    starts = sorted({*range(0, length, pitch), *range(1, length + 1, pitch)})
    return [range(*span) for span in pairwise(starts)]


def _inward(place: _Cell, lattice: list[list[str]]) -> _Cell:
    return min(max(place[0], 1), len(lattice) - 2), min(max(place[1], 1), len(lattice[0]) - 2)


def _close(lattice: list[list[str]]) -> list[_Cell]:
    """Returns the cells behind the outer wall's openings, in reading order."""
    doors = []
    for row, characters in enumerate(lattice):
        for col, character in enumerate(characters):
            if character == "." and (cell := _inward((row, col), lattice)) != (row, col):
                characters[col] = "#"
                doors.append(cell)
    return list(dict.fromkeys(doors))
