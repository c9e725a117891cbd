"""Goals, boxes and hazards, by the noun that names each."""

import numpy as np

from vrbench.render.skins.canvas import Canvas, X, Y, disc, oval, pair, polygon, slab, star, stroke, union, within
from vrbench.render.skins.characters import Painter
from vrbench.render.skins.colours import INK, NAMED, WHITE, darker, lighter

_ANGLE, _REACH = np.arctan2(Y, X), np.hypot(X, Y)


def _flag(canvas: Canvas, rgb: np.ndarray) -> None:
    canvas.solid(oval(-0.42, 0.76, 0.38, 0.14), NAMED["light gray"])
    cloth = within(abs(Y + 0.26 - 0.07 * np.sin(X * 5.5)) - 0.45, abs(X - 0.16) - 0.64)
    canvas.solid(cloth, rgb, depth=0.12)
    canvas.flat(cloth, darker(rgb, 0.6), (0.22 * np.cos(X * 5.5)).clip(0))
    canvas.solid(union(stroke(0.055, (-0.5, 0.72), (-0.5, -0.76)), disc(-0.5, -0.8, 0.11)), NAMED["cream"])


def _star(canvas: Canvas, rgb: np.ndarray) -> None:
    shape = star(5, 0.86, 0.42, 0.07) - 0.07
    canvas.solid(shape, rgb, depth=0.7, relief=0.55)


def _gem(canvas: Canvas, rgb: np.ndarray) -> None:
    canvas.solid(polygon((-0.48, -0.66), (0.48, -0.66), (0.86, -0.18), (0, 0.84), (-0.86, -0.18)), rgb, relief=0.2)
    canvas.flat(pair(polygon((0.48, -0.66), (0.86, -0.18), (0.34, -0.18))), WHITE, 0.35)
    canvas.flat(polygon((0, -0.66), (0.34, -0.18), (-0.34, -0.18)), WHITE, 0.6)
    canvas.flat(polygon((0.34, -0.18), (0.86, -0.18), (0, 0.84)), INK, 0.3)
    canvas.flat(polygon((-0.34, -0.18), (0.34, -0.18), (0, 0.84)), WHITE, 0.2)


def _portal(canvas: Canvas, rgb: np.ndarray) -> None:
    canvas.solid(disc(0, 0, 0.88), rgb)
    canvas.flat(disc(0, 0, 0.68), darker(rgb, 0.5))
    canvas.flat(disc(0, 0, 0.68), lighter(rgb, 0.3), (0.4 + 1.5 * np.sin(3 * _ANGLE + 11 * _REACH)).clip(0, 1))
    canvas.flat(disc(0, 0, 0.17), WHITE, blur=0.3)


def _chest(canvas: Canvas, rgb: np.ndarray) -> None:
    chest = union(slab(0, -0.1, 0.82, 0.56, 0.36), slab(0, 0.3, 0.82, 0.38))
    canvas.solid(chest, rgb)
    canvas.solid(within(chest, abs(abs(X) - 0.52) - 0.08), NAMED["cream"], outline=0.025, depth=0.06)
    canvas.flat(within(chest, abs(Y + 0.06) - 0.035), darker(rgb, 0.8))
    canvas.solid(slab(0, 0.02, 0.17, 0.21), NAMED["cream"], outline=0.035, depth=0.06)
    canvas.flat(union(disc(0, -0.02, 0.06), slab(0, 0.07, 0.03, 0.07, 0.02)), INK)


def _pad(canvas: Canvas, rgb: np.ndarray) -> None:
    canvas.solid(disc(0, 0, 0.88), rgb, depth=0.1)
    canvas.flat(union(abs(disc(0, 0, 0.56)) - 0.075, disc(0, 0, 0.2)), WHITE)


def _crate(canvas: Canvas, rgb: np.ndarray) -> None:
    frame, panel = slab(0, 0, 0.84, 0.84), slab(0, 0, 0.6, 0.6, 0.01)
    canvas.solid(frame, rgb, depth=0.1)
    canvas.flat(panel, darker(rgb, 0.22))
    canvas.flat(within(panel, union(abs(X % 0.3 - 0.15) - 0.016, abs(panel) - 0.03)), darker(rgb, 0.6))
    canvas.solid(within(panel, pair(stroke(0.11, (-0.7, 0.7), (0.7, -0.7)))), rgb, outline=0.025, depth=0.06)
    canvas.flat(pair(union(disc(0.72, 0.72, 0.045), disc(0.72, -0.72, 0.045))), darker(rgb, 0.7))


def _cargo_box(canvas: Canvas, rgb: np.ndarray) -> None:
    shell = slab(0, 0, 0.84, 0.84, 0.16)
    canvas.solid(shell, rgb, depth=0.14)
    canvas.solid(within(shell, 0.56 - abs(X), 0.56 - abs(Y)), NAMED["light gray"], outline=0.03, depth=0.08)
    canvas.solid(union(*(slab(0, y, 0.42, 0.065) for y in (-0.3, 0, 0.3))), darker(rgb, 0.4), outline=0, relief=-0.4)


def _gift_box(canvas: Canvas, rgb: np.ndarray) -> None:
    wrap = slab(0, 0, 0.82, 0.82, 0.1)
    canvas.solid(wrap, rgb, depth=0.14)
    canvas.flat(within(wrap, union(abs(X), abs(Y)) - 0.11), NAMED["cream"])
    canvas.solid(pair(polygon((0, 0), (0.4, -0.24), (0.4, 0.24))) - 0.05, NAMED["cream"], outline=0.03, depth=0.1)
    canvas.solid(disc(0, 0, 0.12), NAMED["cream"], outline=0.03)


def _spike_pit(canvas: Canvas, rgb: np.ndarray) -> None:
    canvas.solid(slab(0, 0, 0.9, 0.9, 0.14), rgb, depth=0.08)
    canvas.flat(slab(0, 0, 0.76, 0.76, 0.08), darker(rgb, 0.75))
    for y in (-0.06, 0.66):
        spikes = (polygon((x - 0.2, y), (x, y - 0.62), (x + 0.2, y)) for x in (-0.48, 0, 0.48))
        canvas.solid(union(*spikes), lighter(rgb, 0.55), outline=0.025, depth=0.4, relief=0.8)


def _fire(canvas: Canvas, rgb: np.ndarray) -> None:
    tips = (-0.66, -0.44), (-0.32, -0.14), (0.02, -0.88), (0.34, -0.2), (0.64, -0.54)
    tongues = polygon((-0.64, 0.3), *tips, (0.66, 0.3))
    canvas.solid(union(tongues - 0.03, oval(0, 0.3, 0.7, 0.6)), rgb)
    for size, heat in ((0.46, NAMED["orange"]), (0.27, NAMED["yellow"])):
        y, half = 0.8 - size, 0.9 * size
        canvas.flat(
            union(disc(0, y, size), polygon((-half, y - 0.4 * size), (0, y - 1.8 * size), (half, y - 0.4 * size))), heat
        )


def _mine(canvas: Canvas, rgb: np.ndarray) -> None:
    canvas.solid(star(10, 0.92, 0.5), lighter(rgb, 0.25), outline=0.04)
    canvas.solid(disc(0, 0, 0.58), rgb, depth=0.4)
    canvas.flat(union(oval(0, -0.07, 0.32, 0.28), slab(0, 0.2, 0.18, 0.14)), WHITE)
    canvas.flat(pair(union(disc(0.135, -0.05, 0.09), slab(0.06, 0.28, 0.015, 0.07, 0.01))), INK)


def _saw_blade(canvas: Canvas, rgb: np.ndarray) -> None:
    canvas.solid(_REACH - 0.68 - 0.22 * (_ANGLE * 5 / np.pi % 1), rgb)
    canvas.flat(abs(disc(0, 0, 0.47)) - 0.025, darker(rgb, 0.45))
    canvas.solid(disc(0, 0, 0.22), NAMED["light gray"])
    canvas.flat(disc(0, 0, 0.08), INK)


GOALS: dict[str, Painter] = {
    "flag": _flag, "star": _star, "gem": _gem, "portal": _portal, "treasure chest": _chest, "target pad": _pad
}  # fmt: skip
BOXES: dict[str, Painter] = {"crate": _crate, "cargo box": _cargo_box, "gift box": _gift_box}
HAZARDS: dict[str, Painter] = {"spike pit": _spike_pit, "fire": _fire, "spiked mine": _mine, "saw blade": _saw_blade}
