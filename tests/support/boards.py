"""Grid levels written as text, and their state files."""

import numpy as np

from vrbench.levels.level import Box, Entity, Level
from vrbench.levels.state_file import write_level

CELL_PX = 32


def trapfield(*rows):
    """`.` is floor, `x` a trap, `P` the player and `G` the goal."""
    grid = np.array([[".xPG".index(cell) for cell in row] for row in rows], dtype=np.uint8)

    def entity(code):
        row, col = np.argwhere(grid == code)[0].tolist()
        x, y = col * CELL_PX, row * CELL_PX
        return Entity(Box(x, y, CELL_PX, CELL_PX), (x + CELL_PX // 2, y + CELL_PX // 2), (row, col))

    height, width = grid.shape
    return Level("trapfield", entity(2), entity(3), CELL_PX, width * CELL_PX, height * CELL_PX, grid=grid)


def save(level, folder, name="easy_0001"):
    state = folder / "states" / f"{name}.json"
    state.parent.mkdir(parents=True, exist_ok=True)
    write_level(level, state)
    return state
