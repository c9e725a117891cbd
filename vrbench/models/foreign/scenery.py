"""All of a picture that never moves: the cells, the walls, and whatever surrounds them."""

from dataclasses import dataclass
from random import Random

import cv2
import numpy as np
from numpy.typing import NDArray

from vrbench.models.foreign.layouts import Layout
from vrbench.models.foreign.marks import Colour, stamp
from vrbench.models.foreign.style import BLACK, WHITE, Style, luma
from vrbench.video.pictures import Pixels

TITLES = ("Maze", "Level 12", "Find the way", "step 0", "Puzzle #407 (hard)")


@dataclass(frozen=True, eq=False)
class Background:
    """`edges` are the x of each column's edges and the y of each row's, wobble included."""

    pixels: Pixels
    edges: tuple[NDArray[np.float64], NDArray[np.float64]]

    @property
    def board(self) -> tuple[float, float, float, float]:
        x, y = self.edges
        return float(x[0]), float(y[0]), float(x[-1] - x[0]), float(y[-1] - y[0])

    @property
    def cell_xy(self) -> NDArray[np.float64]:
        return np.array([np.diff(edges).mean() for edges in self.edges])

    def centres_xy(self, cells: NDArray[np.float64] | NDArray[np.int64]) -> NDArray[np.float64]:
        """[..., 2] of (row, column), which may be between cells."""
        along = zip((cells[..., 1], cells[..., 0]), self.edges, strict=True)
        return np.stack([np.interp(at + 0.5, np.arange(len(edges)), edges) for at, edges in along], axis=-1)


def draw_scenery(layout: Layout, style: Style, random: Random) -> Background:
    rng = np.random.default_rng(random.getrandbits(32))
    counts, tile_px = np.array(layout.shape[::-1]), round(style.cell_px)
    cell_xy = style.cell_px * np.maximum((style.stretch, 1 / style.stretch), 1)
    before, after = _margins(layout, style, cell_xy, rng)
    size = 2 * np.round((before + counts * cell_xy + after) / 2).astype(int)
    edges = [np.linspace(before[axis], size[axis] - after[axis], counts[axis] + 1) for axis in (0, 1)]
    sources = []
    for along, length, cell in zip(edges, size, cell_xy, strict=True):
        along[1:-1] += rng.uniform(-0.4, 0.4, len(along) - 2) * style.wobble * cell
        # The tiles are drawn with a spare cell all round.
        knots = np.r_[along[0] - cell, along, along[-1] + cell]
        sources.append(np.interp(np.arange(length) + 0.5, knots, np.arange(len(knots)) * tile_px) - 0.5)
    source_xy = np.meshgrid(*(source.astype(np.float32) for source in sources))
    if style.wobble:
        for source in source_xy:
            bends = rng.uniform(-0.1, 0.1, layout.shape).astype(np.float32) * style.wobble * tile_px
            source += cv2.resize(bends, size.tolist())
    tiles = _tiles(layout, style, tile_px, rng)
    pixels: Pixels = np.asarray(
        cv2.remap(tiles, source_xy[0], source_xy[1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), np.uint8
    )
    _label(pixels, edges, style, random)
    if style.bars:
        bars = [0, 0]
        bars[int(random.random() < 0.25)] = round(size.max() * random.uniform(0.08, 0.37))
        pixels = np.asarray(cv2.copyMakeBorder(pixels, bars[1], bars[1], bars[0], bars[0], cv2.BORDER_CONSTANT))
        edges = [along + bar for along, bar in zip(edges, bars, strict=True)]
    scenery = Background(pixels, (edges[0], edges[1]))
    if style.trap:
        for centre in scenery.centres_xy(np.argwhere(layout.blocked)):
            stamp(pixels, style.trap, centre, scenery.cell_xy)
    return scenery


def _margins(
    layout: Layout, style: Style, cell_xy: NDArray[np.float64], rng: np.random.Generator
) -> NDArray[np.float64]:
    """Pixels left and above, then right and below. They are negative where the board is cut."""
    wall = np.tile(cell_xy, (2, 1)) * (style.wall_width / 2 if layout.thin else 0)
    if style.surround == "none":
        return wall
    if style.surround == "cut":
        return -wall * rng.integers(2) if layout.thin else -np.tile(cell_xy, (2, 1)) * rng.uniform(0.3, 0.85)
    side = style.cell_px * max(layout.shape)
    margins = wall + 6 + side * rng.uniform(0.01, 0.16, (2, 2) if rng.random() < 0.5 else 1)
    if style.surround == "axes":
        margins += [(40, 0), (0, 38)]
    margins[0, 1] += 26 * style.title
    margins[:, 0] += side * rng.uniform(0.1, 0.45) * (rng.random() < 0.25 and not style.bars)
    return margins + 8 * style.frame


def _tiles(layout: Layout, style: Style, side: int, rng: np.random.Generator) -> Pixels:
    rows, cols = layout.shape
    solid = np.zeros(layout.shape, bool) if layout.thin or style.trap else layout.blocked
    kinds = 2 * solid + np.add.outer(np.arange(rows), np.arange(cols)) % 2
    looks = np.stack([_tile(style, side, wall, odd, rng) for wall in (False, True) for odd in (False, True)])
    board = looks[kinds].swapaxes(1, 2).reshape(rows * side, cols * side, 3)
    canvas = np.asarray(cv2.copyMakeBorder(board, side, side, side, side, cv2.BORDER_CONSTANT, value=style.margin))
    if layout.thin:
        width = max(round(style.wall_width * side), 2)
        for row, col in np.argwhere(layout.blocked).tolist():
            if (row + col) % 2:
                top, left = ((at // 2 + 1) * side - width // 2 for at in (row, col))
                canvas[top : top + width + row % 2 * side, left : left + width + col % 2 * side] = style.wall
        # A line of odd width is centred on a pixel, half a pixel past the cells' edge.
        if width % 2:
            canvas = np.asarray(cv2.blur(canvas, (2, 2), anchor=(0, 0)))
    return canvas


def _tile(style: Style, side: int, wall: bool, odd: bool, rng: np.random.Generator) -> Pixels:
    colour = style.wall if wall else style.floor
    contrast = np.subtract(style.wall, style.floor)
    tile = np.full((side, side, 3), colour, np.float64)
    shade, rim = -1 if luma(colour) > 128 else 1, max(side // 10, 1)
    if style.surface == "checked" and odd and not wall:
        tile += 14 * shade
    elif style.surface == "noisy":
        tile += cv2.resize(rng.normal(0, 8, (6, 6)), (side, side))[..., None] + rng.normal(0, 3, (side, side, 1))
    elif style.surface == "bevelled" and wall:
        tile[:rim] += 30
        tile[rim:, :rim] += 30
        tile[-rim:] -= 30
        tile[:-rim, -rim:] -= 30
    elif style.surface == "bricks" and wall:
        y, x = np.indices((side, side))
        course = y * 3 // side
        tile[(y * 3 % side < 3 * max(side // 24, 1)) | ((x + course * side // 2) % side < max(side // 24, 1))] += (
            36 * shade
        )
    if style.lines != "none":
        # Half of a line lies in each of the cells that it parts.
        half = max(side * 0.04, 0.6) if style.lines == "gaps" else max(side * 0.015, 0.5)
        cover = (half - np.minimum(np.arange(side), np.arange(side)[::-1])).clip(0, 1)
        line = style.floor + contrast * max(0.15, 36 / np.abs(contrast).max())
        if style.lines == "gaps" or not wall:
            tile += np.maximum.outer(cover, cover)[..., None] * (line - tile)
    return np.asarray(tile.clip(0, 255).round(), np.uint8)


def _label(pixels: Pixels, edges: list[NDArray[np.float64]], style: Style, random: Random) -> None:
    pen: Colour = BLACK if luma(style.margin) > 128 else WHITE
    (left, right), (top, bottom) = (np.round(along[[0, -1]]).astype(int).tolist() for along in edges)
    clear = round(style.wall_width * style.cell_px / 2) + 2

    def write(text: str, x: float, y: float, scale: float) -> None:
        (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
        corner = round(x - width / 2), round(y + height / 2)
        cv2.putText(pixels, text, corner, cv2.FONT_HERSHEY_SIMPLEX, scale, pen, 1, cv2.LINE_AA)

    if style.title:
        write(random.choice(TITLES), (left + right) / 2, top - clear - 19, 0.55)
    if style.frame:
        gap = clear + random.randint(2, 7)
        cv2.rectangle(pixels, (left - gap, top - gap), (right + gap, bottom + gap), pen, random.randint(1, 3))
    if style.surround == "axes":
        cv2.rectangle(pixels, (left - 1, top - 1), (right, bottom), pen, 1)
        every = max(random.choice((1, 1, 2, 5)), int(np.ceil(20 / style.cell_px)))
        xs, ys = (np.round((along[1:] + along[:-1]) / 2).astype(int).tolist() for along in edges)
        for index in range(0, len(xs), every):
            cv2.line(pixels, (xs[index], bottom), (xs[index], bottom + clear + 2), pen)
            write(str(index), xs[index], bottom + clear + 11, 0.38)
        for index in range(0, len(ys), every):
            cv2.line(pixels, (left - clear - 3, ys[index]), (left - 1, ys[index]), pen)
            write(str(index), left - clear - 12, ys[index], 0.38)
        write("col", (left + right) / 2, bottom + clear + 26, 0.42)
        write("y", left - clear - 30, (top + bottom) / 2, 0.42)
