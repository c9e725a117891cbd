from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vrbench.errors import InputError
from vrbench.games import maze


@given(st.sampled_from([5, 7, 11, 15, 31]), st.integers(0, 10**6))
def test_a_maze_is_a_walled_tree_with_a_far_goal_and_a_legal_solution(size, seed):
    level = maze.generate(size, seed)
    floor, route = maze.open_cells(level), maze.solve(level)
    assert (level.grid == maze.generate(size, seed).grid).all()
    assert all(0 < index < size - 1 for cell in floor for index in cell)
    assert len(floor) == 2 * (size // 2) ** 2 - 1
    assert sum(step in floor for cell in floor for step in maze.neighbours(cell)) == 2 * (len(floor) - 1)
    assert (level.grid[route[0]], level.grid[route[-1]]) == (maze.PLAYER, maze.GOAL)
    assert len(set(route)) == len(route)
    assert all(after in floor and after in maze.neighbours(before) for before, after in pairwise(route))
    distance = {cell: abs(cell[0] - route[0][0]) + abs(cell[1] - route[0][1]) for cell in floor}
    assert distance[route[-1]] == max(1, max(distance.values()) - 2)


def test_a_blocked_maze_has_no_solution():
    level = maze.generate(15, 0)
    grid = level.grid.copy()
    grid[maze.solve(level)[1]] = maze.WALL
    assert maze.solve(replace(level, grid=grid)) is None


@pytest.mark.parametrize("size", [3, 8, 257])
def test_bad_sizes_are_refused(size):
    with pytest.raises(InputError, match=f"not {size}"):
        maze.generate(size, 0)
