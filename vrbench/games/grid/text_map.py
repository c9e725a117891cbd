"""Our text maps, a character a cell, to a game's cell codes and back."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from vrbench.errors import InputError

MEANINGS = {
    "#": "wall",
    ".": "floor",
    "X": "trap",
    "P": "player",
    "G": "goal",
    "B": "box",
    "+": "player on a goal",
    "*": "box on a goal",
}


class MapError(InputError):
    """A fault in one row of a map, counted from 0. Whoever read the map from a file adds the line."""

    def __init__(self, cause: str, row: int = 0) -> None:
        super().__init__(cause)
        self.row = row


def map_codes(rows: Sequence[str], characters: str, game: str, max_side: int) -> NDArray[np.uint8]:
    """[rows, cols]: each character's place in `characters`."""
    if not rows or not rows[0]:
        raise InputError("the map is empty")
    if max(len(rows), width := max(map(len, rows))) > max_side:
        raise InputError(f"the map is {width} by {len(rows)}, and a {game} map may be at most {max_side} a side")
    for index, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise MapError(f"this row has {len(row)} cells, and the first has {len(rows[0])}", index)
        if strays := row.lstrip(characters):
            raise MapError(f"a {game} level has no {MEANINGS.get(strays[0], repr(strays[0]))}", index)
    codes = "".join(rows).translate({ord(character): code for code, character in enumerate(characters)})
    return np.array(bytearray(codes, "ascii"), dtype=np.uint8).reshape(len(rows), width)


def map_rows(codes: NDArray[np.uint8], characters: str) -> list[str]:
    return ["".join(row) for row in np.array(list(characters))[codes].tolist()]


def only_cell(mask: NDArray[np.bool_], what: str) -> tuple[int, int]:
    """The row and column of a map's one player or goal."""
    cells = np.argwhere(mask).tolist()
    if not cells:
        raise InputError(f"the map has no {what}")
    if len(cells) > 1:
        raise MapError(f"the map has a second {what}", cells[1][0])
    return cells[0][0], cells[0][1]
