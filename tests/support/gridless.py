"""Seeded hexagonal, circular and freehand mazes with known truth, drawn as other people draw them."""

import colorsys
import math
from dataclasses import dataclass
from io import BytesIO
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw
from scipy.sparse import coo_array
from scipy.sparse.csgraph import minimum_spanning_tree, shortest_path
from scipy.spatial import Voronoi

from vrbench.games.game import Points
from vrbench.render.motion import along_length
from vrbench.video.pictures import Pixels

SHAPES = ("hexagons", "rings", "freehand")
_SUPERSAMPLE = 2

Colour = tuple[int, int, int]


class _Border(NamedTuple):
    """Between two cells, or with `other` -1, to the outside. `line` is [points, 2]."""

    cell: int
    other: int
    line: Points


@dataclass(frozen=True, eq=False)
class GridlessMaze:
    """In the picture's pixels. `route_xy` [points, 2] leads from the start to the goal, and `cheat_xy` through a wall.

    `backdrop` is the picture without the start's mark. `walls` are polylines.
    """

    shape: str
    backdrop: Pixels
    route_xy: Points
    cheat_xy: Points
    walls: list[Points]
    mark_px: float
    start_colour: Colour
    quality: int | None

    @property
    def picture(self) -> Pixels:
        return self.with_player(self.route_xy[0])

    def with_player(self, xy: Points) -> Pixels:
        image = Image.fromarray(self.backdrop)
        ImageDraw.Draw(image).circle(xy.tolist(), self.mark_px / 2, self.start_colour)
        if self.quality:
            image.save(saved := BytesIO(), "JPEG", quality=self.quality)
            return np.array(Image.open(saved))
        return np.array(image)

    def clip(self, way_xy: Points, frames: int) -> Pixels:
        """[frames, H, W, 3] of the player going that way."""
        return np.stack([self.with_player(xy) for xy in along_length(way_xy, frames)])

    def with_line(self, way_xy: Points, colour: Colour = (225, 30, 30)) -> Pixels:
        image = Image.fromarray(self.picture)
        ImageDraw.Draw(image).line(way_xy.ravel().tolist(), colour, max(round(self.mark_px / 3), 2), "curve")
        return np.array(image)


def gridless_maze(seed: int, shape: str | None = None) -> GridlessMaze:
    random = np.random.default_rng(seed)
    shape = shape or SHAPES[seed % len(SHAPES)]
    reach = int(random.integers(2, 6))
    centres, borders = _rings(reach) if shape == "rings" else _cells(reach, shape == "freehand", random)
    inner = [border for border in borders if border.other >= 0]
    doors = {frozenset(border[:2]): border for border in inner if _length(border.line) > 0.5}
    pairs = np.array([border[:2] for border in doors.values()]).T
    tree = minimum_spanning_tree(coo_array((random.uniform(1, 2, len(doors)), pairs), shape=(len(centres),) * 2))
    steps, before = shortest_path(tree, directed=False, unweighted=True, return_predecessors=True)
    opened = {frozenset(pair) for pair in np.transpose(tree.nonzero()).tolist()}
    start = int(random.choice(np.flatnonzero(np.isfinite(steps).mean(1) > 0.5)))
    goal = int(np.nan_to_num(steps[start], posinf=0).argmax())

    def cells_of(first: int, last: int) -> list[int]:
        return [first] if first == last else [first, *cells_of(int(before[last, first]), last)]

    def way(cells: list[int]) -> Points:
        points = [centres[cells[0]]]
        for cell, other in pairwise(cells):
            door = along_length(doors[frozenset((cell, other))].line, 3)[1]
            points += [*_leg(centres[cell], door, shape), *_leg(centres[other], door, shape)[-2::-1], centres[other]]
        return np.array(points)

    shut = [pair for key, one in doors.items() if key not in opened for pair in (one[:2], one[1::-1])]
    near, far = min(shut, key=lambda pair: steps[start, pair[0]] + steps[pair[1], goal])
    walls = [border for border in borders if frozenset(border[:2]) not in opened]
    # Entrances, which make the outside a way round for a careless reader.
    for end in (start, goal) if random.random() < 0.4 else ():
        outer = [wall for wall in walls if wall.other < 0]
        door = min(outer, key=lambda wall: math.dist(wall.line.mean(0), centres[end]))
        walls = [wall for wall in walls if wall is not door]
    ways = way(cells_of(start, goal)), way(cells_of(start, near) + cells_of(far, goal))
    return _drawn(shape, [wall.line for wall in walls], borders, ways, random)


def _length(line: Points) -> float:
    return float(np.hypot(*np.diff(line, axis=0).T).sum())


def _leg(centre: Points, door: Points, shape: str) -> Points:
    """From a cell's centre, which is left out, to a door. In a ring it follows the ring."""
    here, there = complex(*centre), complex(*door)
    if shape != "rings" or not here:
        return door[None]
    arc = here * np.exp(1j * np.linspace(0, np.angle(there / here), 5)[1:])
    return np.append(arc, there).view(np.float64).reshape(-1, 2)


def _cells(reach: int, freehand: bool, random: Generator) -> tuple[Points, list[_Border]]:
    """Cells about 1 wide: a honeycomb, or one that is shaken and has wavering walls."""
    q, r = np.mgrid[-reach - 2 : reach + 3, -reach - 2 : reach + 3].reshape(2, -1)
    centres = np.stack([q * math.sqrt(3) / 2, r + q / 2], 1)
    if freehand:
        centres += random.uniform(-0.12, 0.12, centres.shape)
    inside = np.abs([q, r, q + r]).max(0) <= reach
    number, diagram = np.where(inside, inside.cumsum() - 1, -1), Voronoi(centres)
    borders = []
    for cells, corners in zip(number[diagram.ridge_points].tolist(), diagram.ridge_vertices, strict=True):
        if max(cells) >= 0:
            line = np.linspace(diagram.vertices[corners[0]], diagram.vertices[corners[1]], 5)
            line[1:-1] += random.normal(0, 0.02 * freehand, (3, 2))
            borders.append(_Border(max(cells), min(cells), line))
    return centres[inside], borders


def _rings(count: int) -> tuple[Points, list[_Border]]:
    def polar(radius: float | Points, turns: float | Points) -> Points:
        return np.atleast_1d(radius * np.exp(2j * np.pi * turns)).view(np.float64).reshape(-1, 2)

    centres, borders, first_within, within = [np.zeros(2)], [], 0, 1
    for ring in range(1, count + 1):
        cells, first = 6 * 2 ** int(math.log2(ring)), len(centres)
        for place in range(cells):
            arc, cell = np.linspace(place, place + 1, 7) / cells, first + place
            centres.append(polar(ring + 0.25, arc[3])[0])
            borders.append(_Border(cell, first_within + place * within // cells, polar(ring - 0.25, arc)))
            borders.append(_Border(cell, first + (place + 1) % cells, polar(ring + np.array([-0.25, 0.75]), arc[-1])))
            if ring == count:
                borders.append(_Border(cell, -1, polar(ring + 0.75, arc)))
        first_within, within = first, cells
    return np.array(centres), borders


def _colour(random: Generator, hue: float, saturation: tuple[float, float], value: tuple[float, float]) -> Colour:
    red, green, blue = colorsys.hsv_to_rgb(hue % 1, random.uniform(*saturation), random.uniform(*value))
    return round(255 * red), round(255 * green), round(255 * blue)


def _drawn(
    shape: str, walls: list[Points], borders: list[_Border], ways: tuple[Points, Points], random: Generator
) -> GridlessMaze:
    radius = max(np.abs(border.line).max() for border in borders)
    cell_px = random.uniform(26, 320 / radius if radius > 4 else 70)
    size = (2 * (radius + 0.3) * cell_px * random.uniform(1, 1.5, 2)).astype(int) // 2 * 2
    middle = size / 2 + random.uniform(-0.5, 0.5, 2) * (size / 2 - (radius + 0.3) * cell_px)
    hue, dark = random.random(), random.random() < 0.35
    light_colour, dark_colour = _colour(random, hue, (0, 0.15), (0.85, 1)), _colour(random, hue, (0, 0.6), (0, 0.3))
    floor, wall = (dark_colour, light_colour) if dark else (light_colour, dark_colour)
    start_colour = _colour(random, hue := random.random(), (0.7, 1), (0.75, 1))
    goal_colour = start_colour if random.random() < 0.3 else _colour(random, hue + 0.4, (0.7, 1), (0.75, 1))
    page = [floor, floor, wall, (128, 128, 128)][random.integers(4)]
    image = Image.new("RGB", (size * _SUPERSAMPLE).tolist(), page)
    pen, mark_px = ImageDraw.Draw(image), cell_px * random.uniform(0.35, 0.6)

    def placed(points: Points) -> Points:
        return points * cell_px + middle

    def fine(points: Points) -> list[float]:
        return (placed(points) * _SUPERSAMPLE).ravel().tolist()

    for border in borders:
        pen.polygon(fine(np.vstack([border.line, (0, 0)])), floor)
    if page == floor and random.random() < 0.5:
        pen.rectangle((0, 0, image.width - 1, image.height - 1), outline=wall, width=2 * _SUPERSAMPLE)
    wall_px = round(max(cell_px * random.uniform(0.03, 0.16), 1.5) * _SUPERSAMPLE)
    for line in walls:
        pen.line(fine(line), wall, wall_px, "curve")
        for end in line[[0, -1]]:
            pen.circle(fine(end), wall_px / 2, wall)
    corners = int(random.choice([4, 5, 32]))
    pen.regular_polygon((*fine(ways[0][-1]), mark_px / 2 * _SUPERSAMPLE), corners, fill=goal_colour)
    backdrop, quality = np.array(image.reduce(_SUPERSAMPLE)), [None, 90, 70][random.integers(3)]
    route_xy, cheat_xy = map(placed, ways)
    return GridlessMaze(shape, backdrop, route_xy, cheat_xy, [*map(placed, walls)], mark_px, start_colour, quality)
