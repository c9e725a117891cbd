"""Levels for tests: drawn from a seed, or typed as text."""

from random import Random

import numpy as np

from vrbench.games import registry
from vrbench.games.grid import cells_where
from vrbench.games.sokoban.game import Sokoban


def drawn(name, difficulty, seed, **settings):
    """The game on the first level that this seed gives."""
    params, random = registry.game_params(name, difficulty, **settings), Random(seed)
    for _ in range(5000):
        if level := registry.game_class(name).generate(params, random):
            return registry.play(level)
    raise AssertionError(f"{name} rejected every draw")


def typed_sokoban(*rows):
    """In the usual notation: # wall, $ box, . target, * box on target, @ player, + player on target."""
    grid = np.array([[" #$.*@+".index(symbol) for symbol in row] for row in rows], dtype=np.uint8)
    players, targets, boxes = (cells_where(np.isin(grid, codes)) for codes in ((5, 6), (3, 4, 6), (2, 4)))
    return Sokoban(Sokoban.level_of(grid, players[0], targets[0], boxes))
