"""What reading a picture gives."""

from dataclasses import dataclass, field

from vrbench.levels.level import Level


@dataclass(frozen=True, eq=False)
class LevelReading:
    """`board` is the level's rectangle in the picture: x, y, width and height in pixels.

    `doubts` says in words what may be misread, and `doubtful_cells` where, as (row, column).
    `ends_known` is False where start and goal may be the other way round.
    """

    level: Level
    board: tuple[float, float, float, float]
    doubts: list[str] = field(default_factory=list)
    ends_known: bool = True
    doubtful_cells: tuple[tuple[int, int], ...] = ()
