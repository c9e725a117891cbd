"""Every edge that a grid has room for, and which of them would be mistaken for each other on screen."""

from itertools import product

import numpy as np

from vrbench.games.maze3d.camera import IMAGE_PX, Camera
from vrbench.games.maze3d.structure import CLIMB_CELLS, STEPS, WALK_CELLS, Cube, is_climb, shifted

# On screen, in cubes. Walks on different floors need more room, as the upper one's cubes hang over the lower.
CLEARANCE = 0.6
FLOOR_CLEARANCE = 1.2
_SAMPLES_PER_EDGE = 13


class CubeGraph:
    """`exits[node]` lists (neighbour, edge number). Nodes whose cube or ball would leave the picture are left out."""

    def __init__(self, grid_size: Cube) -> None:
        camera = Camera(grid_size)
        size_x, size_y, size_z = grid_size
        places = product(range(1, size_x, WALK_CELLS), range(1, size_y, WALK_CELLS), range(0, size_z, CLIMB_CELLS))
        outline = np.array(list(product((0, 1), (0, 1), (0, 1.75))))
        self.exits: dict[Cube, list[tuple[Cube, int]]] = {
            node: [] for node in places if np.abs(camera.project(outline + node) / IMAGE_PX - 0.5).max() <= 0.5
        }
        pairs = ((node, shifted(node, step)) for node in self.exits for step in STEPS.values())
        edges = [(node, other) for node, other in pairs if node < other and other in self.exits]
        for number, (node, other) in enumerate(edges):
            self.exits[node].append((other, number))
            self.exits[other].append((node, number))
        self.nodes = list(self.exits)
        self._ends = np.array(edges).reshape(-1, 2, 3)
        self._climbs = np.array([is_climb(edge) for edge in edges])
        ends = camera.ball_xy(self._ends) @ np.array([1, 1j]) / camera.cube_px
        self._samples = np.linspace(ends[:, 0], ends[:, 1], _SAMPLES_PER_EDGE, axis=1)
        self._clashes: dict[int, int] = {}

    def clashes(self, edge: int) -> int:
        """A bit for each edge that shares no node with this one and yet comes too close to it on screen."""
        if edge not in self._clashes:
            gaps = np.abs(self._samples[:, :, None] - self._samples[edge]).min(axis=(1, 2))
            joined = (self._ends[:, :, None] == self._ends[edge]).all(axis=3).any(axis=(1, 2))
            overhangs = ~self._climbs & ~self._climbs[edge] & (self._ends[:, 0, 2] != self._ends[edge, 0, 2])
            close = ~joined & (gaps < np.where(overhangs, FLOOR_CLEARANCE, CLEARANCE))
            self._clashes[edge] = int.from_bytes(np.packbits(close, bitorder="little").tobytes(), "little")
        return self._clashes[edge]
