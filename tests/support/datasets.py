"""Small datasets and folders of empty videos, for tests of finding and pairing."""

import numpy as np

from vrbench.levels.level import Box, Entity, Level
from vrbench.levels.state_file import write_level


def corridor(game="maze"):
    player, goal = (Entity(Box(30 * col, 0, 30, 30), (30 * col + 15, 15), (0, col)) for col in (0, 2))
    return Level(game, player, goal, 30, 90, 30, grid=np.array([[2, 0, 3]], dtype=np.uint8))


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def add_levels(folder, game="maze", count=1):
    """Writes folder/states/<folder's name>_0001.json and so on."""
    (folder / "states").mkdir(parents=True)
    for number in range(1, count + 1):
        write_level(corridor(game), folder / "states" / f"{folder.name}_{number:04}.json")
    return folder
