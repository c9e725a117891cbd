"""What a training reward needs to know of an answer, beyond its verdict."""

from typing import NamedTuple


class Conduct(NamedTuple):
    """`progress` is the share of the `route` that was closed before any cheat began, and `travel` how far from its
    start the player had been by then. Lengths are in units.

    From 0 to 1: `fault`, by how large and how lasting the faults are, and the board's `damage`, both up to a win;
    and the `ending`, which is both of them after a win. A win is `hidden` if the player was out of sight for
    more than a flicker on the way, which may have covered anything.
    """

    progress: float
    route: float
    travel: float
    cheated: bool
    fault: float
    damage: float
    ending: float = 0.0
    fell_apart: bool = False
    won: bool = False
    hidden: bool = False
