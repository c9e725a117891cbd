"""Make pathfinder levels: the edges of a Voronoi diagram, slightly bent."""

import math
from itertools import pairwise
from random import Random
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field, field_validator

from vrbench.games.board_size import Size, sides_within, width_and_height
from vrbench.games.game import Params
from vrbench.games.pathfinder.layout import Links, Places, scatter, untangle, voronoi_links
from vrbench.games.pathfinder.roads import Point, Road, RoadMap
from vrbench.games.solution import Move, Solution, distances_to_goal
from vrbench.levels.level import Box, Entity, Level

_FULL_SIDE_PX = 1024
_MAX_ASPECT = 3
_MIN_SEEDS = 5
_MAX_BEND = 0.04


class _Grade(NamedTuple):
    road_width_px: int
    seed_spacing_px: float
    min_route_nodes: int
    stray_share: float


_GRADES = {
    "easy": _Grade(60, 307.2, 4, 0.15),
    "medium": _Grade(50, 204.8, 6, 0.2),
    "hard": _Grade(36, 153.6, 7, 0.25),
}


class PathfinderParams(Params):
    """An `image_size` of more area than 1024 by 1024 holds more roads. With less, the roads shrink with the image.

    `clear_junctions` merges junctions that look like one, and drops roads that would touch without a junction.
    `stored_route` is what `solution_path` holds; the solver goes by length either way.
    """

    difficulty: Literal["easy", "medium", "hard"] = "medium"
    image_size: Annotated[Size, sides_within(128, 4096)] = _FULL_SIDE_PX
    clear_junctions: bool = True
    stored_route: Literal["shortest", "fewest_roads"] = "shortest"
    max_attempts: int = Field(default=50, ge=1, le=10_000)

    @field_validator("image_size")
    @classmethod
    def _has_room_for_roads(cls, size: Size) -> Size:
        short, long = sorted(width_and_height(size))
        if long > _MAX_ASPECT * short:
            raise ValueError(f"one side may be at most {_MAX_ASPECT} times the other")
        return size


def generate_level(params: PathfinderParams, random: Random) -> Level | None:
    rng = np.random.default_rng(random.getrandbits(128))
    return next(filter(None, (_attempt(params, rng) for _ in range(params.max_attempts))), None)


def _attempt(params: PathfinderParams, rng: np.random.Generator) -> Level | None:
    grade, size_xy = _GRADES[params.difficulty], width_and_height(params.image_size)
    scale = min(1, math.sqrt(math.prod(size_xy)) / _FULL_SIDE_PX)
    width = round(grade.road_width_px * scale)
    seeds = scatter(size_xy, grade.seed_spacing_px * scale, rng)
    if len(seeds) < _MIN_SEEDS:
        return None
    places, links = voronoi_links(seeds, size_xy, width)
    if len(places) < grade.min_route_nodes + 2:
        return None
    if params.clear_junctions:
        places, links = untangle(places, links, width)
    routes = _fewest_link_routes(links, len(places), int(rng.integers(len(places))))
    farthest = max(routes.values(), key=len)
    if len(farthest) < grade.min_route_nodes:
        return None
    reached = np.isin(links[:, 0], list(routes))
    strays = rng.permutation(links[~reached])
    links = np.concatenate([links[reached], strays[: int(grade.stray_share * len(strays))]])
    road_map = RoadMap(_bend(places, links, rng))
    route = [road_map.node_at[place.real, place.imag] for place in places[farthest]]
    if params.stored_route == "shortest":
        route = _shortest_route(road_map, route[0], route[-1])
    return _level(road_map, route, width, size_xy)


def _fewest_link_routes(links: Links, junctions: int, start: int) -> dict[int, list[int]]:
    """A route to each junction that `start` leads to, in breadth-first order."""
    neighbours: list[list[int]] = [[] for _ in range(junctions)]
    for first, last in links.tolist():
        neighbours[first].append(last)
        neighbours[last].append(first)
    routes, queue = {start: [start]}, [start]
    for junction in queue:
        for neighbour in neighbours[junction]:
            if neighbour not in routes:
                routes[neighbour] = [*routes[junction], neighbour]
                queue.append(neighbour)
    return routes


def _bend(places: Places, links: Links, rng: np.random.Generator) -> list[Road]:
    first, last = places[links.T]
    middle = (first + last) / 2 + 1j * (last - first) * rng.uniform(-_MAX_BEND, _MAX_BEND, len(links))
    return [[(place.real, place.imag) for place in road] for road in np.stack([first, middle, last], 1).tolist()]


def _shortest_route(road_map: RoadMap, start: int, goal: int) -> list[int]:
    def moves(node: int) -> list[Move[int]]:
        return [Move("", neighbour, road_map.lengths[road]) for neighbour, road in road_map.exits[node].items()]

    return Solution(start, moves, distances_to_goal(start, moves, lambda node: node == goal).__getitem__).states()


def _level(road_map: RoadMap, route: list[int], width: int, size_xy: tuple[int, int]) -> Level:
    def entity(point: Point) -> Entity:
        x, y = map(int, point)
        return Entity(Box(x - width // 2, y - width // 2, width, width), (x, y))

    path = [road_map.points[node] for node in route]
    metadata = {
        "segments": [[list(point) for point in road] for road in road_map.roads],
        "start_point": list(path[0]),
        "end_point": list(path[-1]),
        "solution_segments": [road_map.exits[node][neighbour] for node, neighbour in pairwise(route)],
        "solution_path": [list(point) for point in path],
        "road_width": width,
    }
    return Level("pathfinder", entity(path[0]), entity(path[-1]), width, *size_xy, metadata=metadata)
