"""Seamless grounds and bevelled walls, by the noun that names each."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from vrbench.render.skins.canvas import Canvas, X, Y, disc, lit, oval, pair, slab, stroke, union, within, wrapped
from vrbench.render.skins.colours import NAMED, WHITE, darker, lighter

Surface = Callable[[np.ndarray, Generator], Canvas]
_TILE = slab(0, 0, 1, 1, 0)


def _waves(rng: Generator, most: int = 3) -> np.ndarray:
    """Smooth noise of about unit spread. Whole numbers of periods make it seamless."""
    periods, phases = rng.integers(-most, most + 1, (8, 2)).tolist(), rng.uniform(0, 7, 8).tolist()
    return np.sum([np.sin(np.pi * (u * X + v * Y) + p) for (u, v), p in zip(periods, phases, strict=True)], 0) / 2


def _mottled(rgb: np.ndarray, rng: Generator) -> Canvas:
    canvas = Canvas(rgb)
    canvas.flat(_waves(rng), lighter(rgb, 0.07), blur=2)
    return canvas


def _scatter(shape: np.ndarray, count: int, rng: Generator) -> np.ndarray:
    return union(*(wrapped(shape, rng) for _ in range(count)))


def _cells(rng: Generator, across: int) -> np.ndarray:
    """Seamless Voronoi cells: 0 on their borders and negative inside."""
    seeds = (np.mgrid[:across, :across].reshape(2, -1).T + rng.uniform(0.15, 0.85, (across**2, 2))) * 2 / across
    reach = np.sort([np.hypot((X - x) % 2 - 1, (Y - y) % 2 - 1) for x, y in seeds.tolist()], 0)
    return (reach[0] - reach[1]) / 2


def _grass(rgb: np.ndarray, rng: Generator) -> Canvas:
    canvas = _mottled(rgb, rng)
    tuft = union(pair(stroke(0.02, (0.04, 0), (0.1, -0.1))), stroke(0.02, (0, 0), (0, -0.15)))
    canvas.flat(_scatter(tuft, 6, rng), NAMED["green"], 0.45)
    canvas.flat(_scatter(disc(0, 0, 0.035), 3, rng), NAMED["cream"], 0.8)
    return canvas


def _sand(rgb: np.ndarray, rng: Generator) -> Canvas:
    canvas = _mottled(rgb, rng)
    canvas.flat(np.sin(3 * np.pi * Y + np.sin(np.pi * X) + 0.5 * _waves(rng, 1)) + 0.8, NAMED["tan"], 0.3, blur=0.6)
    canvas.flat(_scatter(oval(0, 0, 0.035, 0.025), 7, rng), darker(rgb, 0.2))
    return canvas


def _snow(rgb: np.ndarray, rng: Generator) -> Canvas:
    canvas = _mottled(rgb, rng)
    canvas.flat(_waves(rng, 2) + 0.6, NAMED["light blue"], 0.16, blur=1.5)
    canvas.flat(_scatter(union(oval(0, 0, 0.1, 0.022), oval(0, 0, 0.022, 0.1)), 4, rng), np.ones(3))
    return canvas


def _flagstones(rgb: np.ndarray, rng: Generator) -> Canvas:
    canvas = Canvas(darker(rgb, 0.17))
    stones = _cells(rng, 3) + 0.02
    canvas.solid(stones, rgb, outline=0, depth=0.08, relief=0.12)
    canvas.flat(within(stones, _waves(rng)), darker(rgb, 0.3), 0.1, blur=0.1)
    return canvas


def _plating(rgb: np.ndarray, rng: Generator) -> Canvas:
    canvas = _mottled(rgb, rng)
    canvas.flat(-0.025 - _TILE, darker(rgb, 0.25))
    canvas.flat(abs(slab(0, 0, 0.62, 0.62, 0.14)) - 0.012, darker(rgb, 0.12))
    canvas.solid(pair(union(disc(0.79, 0.79, 0.05), disc(0.79, -0.79, 0.05))), darker(rgb, 0.15), outline=0)
    return canvas


def _circuit(rgb: np.ndarray, rng: Generator) -> Canvas:
    canvas = Canvas(rgb)
    trace = stroke(0.02, (-0.45, -0.15), (-0.1, -0.15), (0.2, 0.15), (0.45, 0.15))
    trace = union(trace, abs(union(disc(-0.52, -0.15, 0.06), disc(0.52, 0.15, 0.06))) - 0.02)
    both = union(np.roll(trace, 48, 0), np.roll(trace[::-1], (-48, 96), (0, 1)))
    canvas.flat(wrapped(both, rng), lighter(rgb, 0.2))
    return canvas


def _checks(rgb: np.ndarray, rng: Generator) -> Canvas:
    canvas = Canvas(rgb)
    canvas.flat(np.sign(X * Y), WHITE, rng.uniform(0.4, 0.6))
    return canvas


def _planks(rgb: np.ndarray, rng: Generator) -> Canvas:
    canvas = Canvas(darker(rgb, 0.25))
    for y in (-0.75, -0.25, 0.25, 0.75):
        plank = np.roll(slab(0, y, 0.985, 0.235, 0.02), rng.integers(len(X)), 1)
        canvas.flat(plank, lighter(rgb, rng.uniform(0, 0.14)))
    canvas.flat(np.sin(12 * np.pi * Y + _waves(rng, 1)) + 0.7, darker(rgb, 0.4), 0.12, blur=0.5)
    return canvas


def _bevel(canvas: Canvas, rgb: np.ndarray) -> Canvas:
    light = lit(_TILE + 0.03, 0.2)
    canvas.flat(_TILE - 1, lighter(rgb, 0.6), 0.5 * light.clip(0))
    canvas.flat(_TILE - 1, darker(rgb, 0.9), 0.7 * (-light).clip(0))
    canvas.flat(-0.025 - _TILE, darker(rgb, 0.55))
    return canvas


def _bricks(rgb: np.ndarray, rng: Generator) -> Canvas:
    canvas = Canvas(darker(rgb, 0.55))
    for row, y in enumerate((-2 / 3, 0, 2 / 3)):
        for shift in (-48, 48) if row % 2 == 0 else (0, 96):
            brick = np.roll(slab(0, y, 0.465, 0.3, 0.08), shift, 1)
            canvas.solid(brick, darker(lighter(rgb, 0.07), rng.uniform(0, 0.2)), outline=0, depth=0.11)
    canvas.flat(_scatter(oval(0, 0, 0.05, 0.025), 8, rng), darker(rgb, 0.6), 0.3)
    return canvas


def _mossy_bricks(rgb: np.ndarray, rng: Generator) -> Canvas:
    canvas = _bricks(rgb, rng)
    moss = (1 - _waves(rng, 2) + 0.35 * _waves(rng, 9)) / 8
    canvas.solid(moss, darker(NAMED["green"], 0.25), outline=0, depth=0.06, relief=0.3)
    return canvas


def _hedge(rgb: np.ndarray, rng: Generator) -> Canvas:
    canvas = Canvas(darker(rgb, 0.3))
    for layer in range(5):
        leaves = _scatter(oval(0, 0, 0.2, 0.15), 11, rng)
        canvas.solid(leaves, rgb + (NAMED["green"] - rgb) * layer * 0.11, outline=0, depth=0.16, relief=0.25)
    return _bevel(canvas, rgb)


def _rock(rgb: np.ndarray, rng: Generator) -> Canvas:
    canvas = Canvas(darker(rgb, 0.55))
    canvas.solid(_cells(rng, 3) + 0.025, rgb, outline=0, depth=0.2)
    return _bevel(canvas, rgb)


def _glowing_rock(rgb: np.ndarray, rng: Generator) -> Canvas:
    canvas = Canvas(NAMED["orange"])
    stones = _cells(rng, 3) + 0.018
    canvas.solid(stones, rgb, outline=0, depth=0.22, relief=0.25)
    canvas.flat(-stones - 0.02, NAMED["red"], 0.45, blur=0.1)
    return _bevel(canvas, rgb)


def _ice(rgb: np.ndarray, rng: Generator) -> Canvas:
    canvas = _mottled(rgb, rng)
    canvas.flat(slab(0, 0, 0.76, 0.76, 0.1), WHITE, (0.14 - 0.12 * (X + Y)).clip(0))
    canvas.flat(union(stroke(0.05, (-0.56, -0.1), (-0.1, -0.56)), stroke(0.025, (-0.5, 0.2), (0.2, -0.5))), WHITE, 0.5)
    return _bevel(canvas, rgb)


def _panel(rgb: np.ndarray, rng: Generator) -> Canvas:
    canvas = Canvas(rgb)
    canvas.solid(slab(0, 0, 0.64, 0.64, 0.14), darker(rgb, 0.15), outline=0.025, depth=0.08, relief=-0.3)
    canvas.flat(union(*(slab(0, y, 0.4, 0.045, 0.04) for y in (-0.32, -0.1, 0.12))), darker(rgb, 0.6))
    canvas.flat(disc(rng.choice([-0.34, 0.34]), 0.4, 0.065), NAMED["cyan"])
    return _bevel(canvas, rgb)


def _chocolate(rgb: np.ndarray, rng: Generator) -> Canvas:
    canvas = Canvas(darker(rgb, 0.35))
    half = rng.uniform(0.44, 0.47)
    canvas.solid(pair(union(slab(0.5, 0.5, half, half), slab(0.5, -0.5, half, half))), rgb, outline=0, depth=0.18)
    return canvas


GROUNDS: dict[str, Surface] = {
    "grass": _grass, "sand": _sand, "snow": _snow, "flagstone": _flagstones, "metal": _plating,
    "circuit board": _circuit, "checkered": _checks, "plank": _planks,
}  # fmt: skip
WALLS: dict[str, Surface] = {
    "brick wall": _bricks, "mossy brick wall": _mossy_bricks, "hedge": _hedge, "rock wall": _rock,
    "rock wall with glowing cracks": _glowing_rock, "ice block": _ice, "metal block": _panel,
    "chocolate block": _chocolate,
}  # fmt: skip
