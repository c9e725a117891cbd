"""Draw a route and its dead ends. Both layouts give a tree, so the route is the only solution."""

from functools import lru_cache
from itertools import pairwise
from random import Random
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, TypeAdapter, field_validator, model_validator

from vrbench.games.board_size import Size, sides_within, split_sides, width_and_height
from vrbench.games.game import Params
from vrbench.games.maze3d.camera import IMAGE_PX, Camera
from vrbench.games.maze3d.graph import CubeGraph
from vrbench.games.maze3d.structure import STEPS, Cube, Edge, Structure, cubes_of, is_climb, shifted
from vrbench.levels.level import Level

_Side = Annotated[int, Field(ge=6, le=24)]
_Moves = Annotated[int, Field(ge=2, le=100)]
_Tree = tuple[list[Cube], list[Edge]]

_FLOOR: TypeAdapter[Size] = TypeAdapter(Annotated[Size, sides_within(6, 24)])
_TRIES = 10
_TOP_POINTS = np.array([[0.5, 0.5, 1], [0.2, 0.2, 1], [0.2, 0.8, 1], [0.8, 0.2, 1], [0.8, 0.8, 1]])
_graph = lru_cache(maxsize=8)(CubeGraph)


class Maze3DParams(Params):
    """`grid_size=N` stands for [N, N, N - 1], and `XxY` for a floor of X by Y, as high as their mean less 1.

    `route_moves` is the varied layout's least and most moves.
    """

    grid_size: tuple[_Side, _Side, Annotated[int, Field(ge=4, le=24)]] = (8, 8, 7)
    layout: Literal["varied", "published"] = "varied"
    route_moves: tuple[_Moves, _Moves] | None = None
    qa_type: Literal["path_finding", "main_path", "sequence_finding", "height_comparison"] = "path_finding"
    max_attempts: int = Field(default=100, ge=1, le=10_000)

    @field_validator("grid_size", mode="before")
    @classmethod
    def _from_the_floor(cls, size: object) -> object:
        if isinstance(size, int):
            return size, size, size - 1
        sides = split_sides(size)
        if isinstance(sides, str) or (isinstance(sides, list | tuple) and len(sides) == 2):
            x, y = width_and_height(_FLOOR.validate_python(sides))
            return x, y, (x + y) // 2 - 1
        return sides

    @model_validator(mode="after")
    def _suits_the_layout(self) -> Self:
        if self.layout == "published" and (self.grid_size[0] % 2 or self.grid_size[1] % 2):
            raise ValueError("grid_size must be even in x and y in the published layout")
        if self.route_moves and (self.layout == "published" or self.route_moves[0] > self.route_moves[1]):
            raise ValueError("route_moves is [least, most], and only for the varied layout")
        return self

    @property
    def has_dead_ends(self) -> bool:
        return self.qa_type in ("path_finding", "main_path")


def generate(params: Maze3DParams, random: Random) -> Level | None:
    camera = Camera(params.grid_size)
    varied = params.layout == "varied"
    for _ in range(params.max_attempts):
        tree = _varied_tree(params, random) if varied else _published_tree(params, random)
        if tree is None:
            continue
        route, edges = tree
        structure = Structure.from_edges(params.grid_size, edges, route[0], route[-1])
        if varied and not _ends_are_in_sight(structure, camera):
            continue
        player, goal = camera.entity(structure.start), camera.entity(structure.goal)
        if all(0 <= pixel < IMAGE_PX for pixel in (*player.pixel_xy, *goal.pixel_xy)):
            cell_size = max(player.bbox.width, player.bbox.height)
            return Level("maze3d", player, goal, cell_size, IMAGE_PX, IMAGE_PX, metadata=structure.to_metadata(route))
    return None


def _varied_tree(params: Maze3DParams, random: Random) -> _Tree | None:
    """Any start and all six directions, with no two unrelated edges close together on screen."""
    graph = _graph(params.grid_size)
    side = (params.grid_size[0] + params.grid_size[1]) // 2
    least = side * 3 // 2 - 5  # 4, 7 and 10 on the three standard grids
    moves = random.randint(*(params.route_moves or (least, least + 2)))
    start = random.choice(graph.nodes)
    used, blocked = {start}, 0

    def grow(node: Cube, length: int) -> list[Cube]:
        nonlocal blocked
        walk = [node]
        for _ in range(length):
            free = [way for way in graph.exits[walk[-1]] if way[0] not in used and not blocked >> way[1] & 1]
            if not free:
                break
            reached, edge = random.choice(free)
            blocked |= graph.clashes(edge)
            used.add(reached)
            walk.append(reached)
        return walk

    route = grow(start, moves)
    edges = list(pairwise(route))
    if len(edges) < moves or not any(map(is_climb, edges)):
        return None
    wanted = side // 2 - 1 + random.randint(0, 1) if params.has_dead_ends else 0
    wanted = min(wanted, moves)
    for fork in random.sample(route[:-1], moves):
        if wanted and len(dead_end := grow(fork, random.randint(1, side // 3))) > 1:
            edges += pairwise(dead_end)
            wanted -= 1
    return None if wanted else (route, edges)


def _ends_are_in_sight(structure: Structure, camera: Camera) -> bool:
    """Whether the lines from the tops of the start and goal cubes to the eye miss every cube."""
    points = (np.array([structure.start, structure.goal])[:, None] + _TOP_POINTS).reshape(-1, 1, 3)
    corners = np.array(list(structure.cubes))
    rays = camera.eye - points  # positive on every axis
    enters, leaves = ((corners - points) / rays).max(axis=2), ((corners + 1 - points) / rays).min(axis=2)
    return not (leaves > np.maximum(enters, 0)).any()


def _published_tree(params: Maze3DParams, random: Random) -> _Tree | None:
    """From the near corner of the ground, only ever away from the eye or up."""
    size_x, size_y, size_z = params.grid_size

    def wander(node: Cube, length: int) -> list[Cube]:
        walk = [node]
        for _ in range(length):
            ahead = (shifted(walk[-1], STEPS[action]) for action in ("forward_right", "forward_left", "up"))
            if inside := [(x, y, z) for x, y, z in ahead if x >= 1 and y >= 1 and z < size_z]:
                walk.append(random.choice(inside))
        return walk

    route = wander((size_x - 1, size_y - 1, 0), random.randint(5, 7))
    edges, used = list(pairwise(route)), set(route)
    if not params.has_dead_ends:
        return route, edges
    last_cubes = [cube for edge in edges for cube in cubes_of(edge)[1:]][-3:]
    spare = [node for node in route if node not in last_cubes]
    random.shuffle(spare)
    forks = [spare.pop() for _ in range(min(random.randint(3, 4), len(spare)))]
    for fork in forks:
        for _ in range(_TRIES):
            dead_end = wander(fork, random.randint(1, 2))
            if len(dead_end) > 1 and used.isdisjoint(dead_end[1:]):
                break
            if spare:
                spare.insert(0, fork)
                fork = spare.pop()
        else:
            return None
        used.update(dead_end)
        edges += pairwise(dead_end)
    return route, edges
