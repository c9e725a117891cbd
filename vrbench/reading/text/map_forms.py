"""The forms that people write maps in: which one a map has, and its rows in our characters."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from vrbench.errors import InputError
from vrbench.games.grid.text_map import MEANINGS, MapError
from vrbench.reading.text.line_drawing import DRAWING_CHARACTERS, lattice_of

# Of text: a line drawing takes about four characters a cell.
MAX_MAP_SIDE = 1024

_GROUP = re.compile(r"(\d*)\(([^()]*)\)")
_RUN = re.compile(r"(\d+)(\D)")

# Each row in our characters, with the index of the row that it was written in.
Rows = list[tuple[int, str]]


class MapForm(NamedTuple):
    """A map of this form has one of `needs`, if there are any. Its game takes `implies`, whether or not it has them."""

    name: str
    characters: str
    convert: Callable[[Sequence[str]], Rows]
    needs: str = ""
    implies: str = ""
    thin_walls: bool = False


def _translated(theirs: str = "", ours: str = "") -> Callable[[Sequence[str]], Rows]:
    return lambda rows: [(index, row.translate(str.maketrans(theirs, ours))) for index, row in enumerate(rows)]


def _from_xsb(written: Sequence[str]) -> Rows:
    """What lies outside the walls becomes wall."""
    from scipy.ndimage import label

    numbered = [
        (index, row) for index, text in enumerate(written) for row in _expanded(text, index).rstrip("|").split("|")
    ]
    sources, rows = zip(*numbered, strict=True)
    require_within_limit(rows)
    width = max(map(len, rows))
    cells = np.array([list(row.ljust(width).translate(str.maketrans(" -_.@$", "...GPB"))) for row in rows])
    rooms, _ = label(np.pad(cells != "#", 1, constant_values=True))
    outside = rooms[1:-1, 1:-1] == rooms[0, 0]
    if not (loose := np.argwhere(outside & np.isin(cells, ("P", "+")))).size:
        cells[outside & (cells == ".")] = "#"
    elif set(rows[0]) - set(" -_") == {"#"}:
        raise MapError("the wall round this player is not closed", sources[loose[0, 0]])
    return [(index, "".join(row)) for index, row in zip(sources, cells.tolist(), strict=True)]


def _expanded(text: str, row: int) -> str:
    """`3#` is `###`, and `2(#-)` is `#-#-`."""
    room = 4 * MAX_MAP_SIDE

    def repeated(run: re.Match[str]) -> str:
        nonlocal room
        count = int(run[1][:9] or 1)
        if (room := room - count * max(len(run[2]), 1)) < 0:
            raise MapError(f"its run lengths make more than {4 * MAX_MAP_SIDE:,} cells", row)
        return run[2] * count

    while _GROUP.search(text):
        text = _GROUP.sub(repeated, text)
    text = _RUN.sub(repeated, text)
    if re.search(r"[\d()]", text):
        raise MapError("a run length has nothing to repeat, or a bracket has no partner", row)
    return text


FORMS = {
    form.name: form
    for form in (
        MapForm("vrbench", "".join(MEANINGS), _translated()),
        MapForm("xsb", "# @+$*.-_|()0123456789", _from_xsb, needs="#$", implies="B"),
        MapForm("frozenlake", "SFHG", _translated("SFH", "P.X"), implies="X"),
        MapForm("drawing", DRAWING_CHARACTERS, lattice_of, needs="-|", thin_walls=True),
        MapForm("maze-dataset", "# SEX", _translated(" SEX", ".PG."), needs="#"),
    )
}


def form_of(rows: Sequence[str], map_format: str | None = None) -> MapForm:
    """Rows are in upper case. Where no form fits, the error is about the one that most of their characters have."""
    text = "".join(rows)
    used = set(text)
    if map_format:
        forms = [FORMS[map_format]]
    else:
        forms = [form for form in FORMS.values() if not form.needs or used & set(form.needs)]
    fitting = [form for form in forms if used <= set(form.characters)]
    if len(fitting) > 1:
        names = " and ".join(form.name for form in fitting)
        choices = " or ".join(f"map_format={form.name}" for form in fitting)
        unmarked = "" if used & set("PS@+") else ", and it marks no player"
        raise InputError(f"its characters fit the forms {names}{unmarked}; choose with {choices}")
    if fitting:
        return fitting[0]
    nearest = max(forms, key=lambda form: sum(map(text.count, form.characters)))
    index, rest = next((at, rest) for at, row in enumerate(rows) if (rest := row.lstrip(nearest.characters)))
    if rest[0] == "\t":
        raise MapError("a tab could stand for any number of cells; write spaces", index)
    column = len(rows[index]) - len(rest) + 1
    raise MapError(
        f"{rest[0]!r} in column {column} is not of the form {nearest.name}, which has {nearest.characters!r}", index
    )


def require_within_limit(rows: Sequence[str]) -> None:
    if max(len(rows), *map(len, rows)) > MAX_MAP_SIDE:
        raise InputError(f"a map may have at most {MAX_MAP_SIDE:,} rows, of {MAX_MAP_SIDE:,} characters")
