"""Players. Each painter takes a canvas and the character's main colour."""

from collections.abc import Callable

import numpy as np

from vrbench.render.skins.canvas import Canvas, X, Y, disc, oval, pair, polygon, slab, stroke, union, within
from vrbench.render.skins.colours import INK, NAMED, WHITE, darker, lighter

Painter = Callable[[Canvas, np.ndarray], None]


def _eyes(canvas: Canvas, x: float, y: float, radius: float = 0.1, *, whites: bool = False) -> None:
    if whites:
        canvas.flat(pair(disc(x, y, radius * 1.7)), WHITE)
    canvas.flat(pair(oval(x, y, radius, radius * 1.2)), INK)
    canvas.flat(union(*(disc(side - radius * 0.3, y - radius * 0.45, radius * 0.4) for side in (x, -x))), WHITE)


def _smile(canvas: Canvas, y: float, radius: float = 0.12) -> None:
    canvas.flat(within(abs(disc(0, y, radius)) - 0.028, y + radius * 0.35 - Y), INK)
    canvas.flat(pair(oval(radius + 0.34, y + 0.06, 0.11, 0.07)), NAMED["pink"], 0.7, blur=0.06)


def _body(canvas: Canvas, rgb: np.ndarray) -> None:
    canvas.solid(pair(oval(0.25, 0.8, 0.19, 0.11)), darker(rgb, 0.2))
    canvas.solid(union(oval(0, 0.5, 0.42, 0.33), pair(stroke(0.1, (0.3, 0.4), (0.52, 0.54)))), rgb)
    canvas.flat(oval(0, 0.58, 0.22, 0.18), lighter(rgb, 0.65))


def _pointed_ears(canvas: Canvas, rgb: np.ndarray, inside: np.ndarray) -> None:
    ears = pair(polygon((0.14, -0.5), (0.62, -0.87), (0.66, -0.2))) - 0.04
    canvas.solid(ears, rgb)
    canvas.flat(ears + 0.11, inside)


def fox(canvas: Canvas, rgb: np.ndarray) -> None:
    tail = union(stroke(0.15, (0.3, 0.66), (0.66, 0.6)), oval(0.72, 0.46, 0.18, 0.28))
    canvas.solid(tail, rgb)
    canvas.flat(within(tail, Y - 0.42), WHITE)
    _body(canvas, rgb)
    _pointed_ears(canvas, rgb, NAMED["dark brown"])
    head = union(oval(0, -0.14, 0.66, 0.5), polygon((-0.82, 0.04), (0, -0.5), (0.82, 0.04), (0, 0.38)))
    canvas.solid(head, rgb)
    canvas.flat(within(head, pair(oval(0.42, 0.24, 0.46, 0.26))), NAMED["cream"])
    _eyes(canvas, 0.29, -0.13)
    canvas.flat(oval(0, 0.16, 0.1, 0.075), INK)


def cat(canvas: Canvas, rgb: np.ndarray) -> None:
    canvas.solid(stroke(0.08, (0.3, 0.7), (0.68, 0.7), (0.8, 0.52), (0.78, 0.32)), rgb)
    _body(canvas, rgb)
    _pointed_ears(canvas, rgb, NAMED["pink"])
    canvas.solid(oval(0, -0.12, 0.72, 0.52), rgb)
    canvas.flat(union(*(stroke(0.035, (x, -0.58), (x, -0.42)) for x in (-0.16, 0, 0.16))), darker(rgb, 0.35))
    canvas.flat(pair(union(*(stroke(0.016, (0.5, y / 2), (0.86, y)) for y in (-0.04, 0.16)))), INK)
    _eyes(canvas, 0.3, -0.12)
    _smile(canvas, 0.08, 0.1)
    canvas.flat(oval(0, 0.03, 0.07, 0.05), NAMED["pink"])


def rabbit(canvas: Canvas, rgb: np.ndarray) -> None:
    _body(canvas, rgb)
    ears = pair(oval(0.28, -0.54, 0.18, 0.38))
    canvas.solid(ears, rgb)
    canvas.flat(ears + 0.095, NAMED["pink"])
    canvas.solid(oval(0, 0.04, 0.62, 0.44), rgb)
    _eyes(canvas, 0.26, 0)
    _smile(canvas, 0.18, 0.09)
    canvas.flat(oval(0, 0.12, 0.07, 0.05), NAMED["magenta"])


def bear(canvas: Canvas, rgb: np.ndarray) -> None:
    _body(canvas, rgb)
    canvas.solid(pair(disc(0.5, -0.62, 0.24)), rgb)
    canvas.flat(pair(disc(0.5, -0.62, 0.12)), lighter(rgb, 0.55))
    canvas.solid(oval(0, -0.18, 0.68, 0.56), rgb)
    canvas.flat(oval(0, 0.07, 0.27, 0.22), NAMED["cream"])
    _eyes(canvas, 0.3, -0.24, 0.09)
    _smile(canvas, 0.07, 0.1)
    canvas.flat(oval(0, -0.02, 0.1, 0.07), INK)


def frog(canvas: Canvas, rgb: np.ndarray) -> None:
    canvas.solid(pair(union(oval(0.56, 0.5, 0.26, 0.28), oval(0.64, 0.76, 0.26, 0.1))), darker(rgb, 0.15))
    _body(canvas, rgb)
    canvas.solid(union(oval(0, -0.08, 0.78, 0.46), pair(disc(0.4, -0.52, 0.3))), rgb)
    _eyes(canvas, 0.4, -0.52, 0.115, whites=True)
    _smile(canvas, -0.14, 0.24)


def penguin(canvas: Canvas, rgb: np.ndarray) -> None:
    canvas.solid(pair(oval(0.28, 0.8, 0.22, 0.11)), NAMED["orange"])
    canvas.solid(pair(stroke(0.13, (0.5, 0.04), (0.76, 0.42))), darker(rgb, 0.15))
    canvas.solid(union(oval(0, 0.24, 0.63, 0.55), disc(0, -0.3, 0.57)), rgb)
    canvas.flat(union(oval(0, 0.38, 0.33, 0.33), pair(disc(0.19, -0.28, 0.23))), WHITE)
    _eyes(canvas, 0.2, -0.3, 0.085)
    canvas.solid(polygon((-0.13, -0.11), (0.13, -0.11), (0, 0.05)) - 0.02, NAMED["golden"], outline=0.025)


def owl(canvas: Canvas, rgb: np.ndarray) -> None:
    canvas.solid(pair(oval(0.24, 0.82, 0.16, 0.09)), NAMED["golden"])
    canvas.solid(union(oval(0, 0.06, 0.7, 0.74), pair(polygon((0.1, -0.6), (0.66, -0.86), (0.6, -0.2)))), rgb)
    canvas.flat(oval(0, 0.44, 0.36, 0.3), lighter(rgb, 0.55))
    canvas.solid(pair(oval(0.63, 0.3, 0.17, 0.36)), darker(rgb, 0.2), outline=0.035)
    _eyes(canvas, 0.28, -0.22, 0.145, whites=True)
    canvas.solid(polygon((-0.1, -0.02), (0.1, -0.02), (0, 0.2)), NAMED["golden"], outline=0.025)


def robot(canvas: Canvas, rgb: np.ndarray) -> None:
    limbs = pair(union(slab(0.24, 0.78, 0.15, 0.12), stroke(0.09, (0.4, 0.4), (0.62, 0.58))))
    canvas.solid(union(limbs, slab(0, -0.2, 0.8, 0.16), slab(0, -0.66, 0.04, 0.14, 0.02)), NAMED["light gray"])
    canvas.solid(disc(0, -0.81, 0.11), NAMED["red"])
    canvas.solid(slab(0, 0.48, 0.42, 0.25, 0.12), rgb)
    canvas.solid(disc(0, 0.51, 0.09), NAMED["yellow"], outline=0.03)
    canvas.solid(slab(0, -0.18, 0.66, 0.43, 0.22), rgb)
    canvas.flat(slab(0, -0.18, 0.45, 0.22, 0.16), INK)
    canvas.flat(pair(oval(0.21, -0.18, 0.09, 0.125)), lighter(NAMED["cyan"], 0.4))


def ghost(canvas: Canvas, rgb: np.ndarray) -> None:
    sheet = within(slab(0, 0.4, 0.66, 1.26, 0.66), Y - 0.74 - 0.1 * np.cos(X * 12))
    canvas.solid(union(sheet, pair(stroke(0.12, (0.5, 0.2), (0.78, 0.02)))), rgb, depth=0.3)
    _eyes(canvas, 0.26, -0.2, 0.125)
    canvas.flat(oval(0, 0.16, 0.1, 0.13), INK)


def slime(canvas: Canvas, rgb: np.ndarray) -> None:
    blob = union(oval(0, 0.26, 0.86, 0.56), polygon((-0.7, 0.04), (0, -0.7), (0.7, 0.04), (0, 0.5)) - 0.08)
    canvas.solid(blob, rgb, depth=0.3)
    canvas.flat(stroke(0.055, (-0.42, -0.14), (-0.18, -0.4)), WHITE, 0.8)
    _eyes(canvas, 0.28, 0.16, 0.115)
    _smile(canvas, 0.34)


def octopus(canvas: Canvas, rgb: np.ndarray) -> None:
    arms = (stroke(0.12, (0.4, 0.2), (0.62, 0.5), (0.8, 0.38)), stroke(0.125, (0.18, 0.3), (0.2, 0.7), (0.4, 0.78)))
    canvas.solid(pair(union(*arms)), darker(rgb, 0.1))
    canvas.solid(oval(0, -0.2, 0.7, 0.64), rgb, depth=0.3)
    canvas.flat(union(disc(-0.3, -0.56, 0.1), disc(-0.08, -0.66, 0.055)), WHITE, 0.6)
    _eyes(canvas, 0.28, -0.1, 0.11)
    _smile(canvas, 0.1)


def fish(canvas: Canvas, rgb: np.ndarray) -> None:
    tail = polygon((-0.4, 0), (-0.86, -0.44), (-0.76, 0), (-0.86, 0.44)) - 0.05
    canvas.solid(union(tail, oval(0.04, 0, 0.3, 0.78)), darker(rgb, 0.15))
    body = oval(0.18, 0, 0.72, 0.56)
    canvas.solid(body, rgb)
    canvas.flat(within(body, abs(disc(0.9, 0, 0.9)) - 0.08), WHITE)
    canvas.flat(disc(0.5, -0.12, 0.18), WHITE)
    canvas.flat(disc(0.53, -0.12, 0.11), INK)
    canvas.flat(stroke(0.025, (0.62, 0.2), (0.8, 0.2)), INK)


def astronaut(canvas: Canvas, rgb: np.ndarray) -> None:
    canvas.solid(slab(0, 0.36, 0.54, 0.24, 0.1), NAMED["gray"])
    _body(canvas, rgb)
    canvas.solid(union(disc(0, -0.28, 0.62), slab(0, -0.26, 0.72, 0.15)), rgb)
    canvas.solid(slab(0, -0.26, 0.43, 0.29, 0.27), NAMED["navy"], outline=0.035)
    canvas.flat(stroke(0.045, (-0.28, -0.26), (-0.2, -0.39), (-0.04, -0.42)), NAMED["pale blue"])


def knight(canvas: Canvas, rgb: np.ndarray) -> None:
    canvas.solid(stroke(0.06, (0.76, 0.5), (0.76, -0.4)), WHITE, outline=0.04)
    canvas.solid(stroke(0.05, (0.62, 0.36), (0.9, 0.36)), NAMED["golden"], outline=0.04)
    _body(canvas, rgb)
    canvas.solid(oval(0, -0.72, 0.17, 0.2), NAMED["golden"])
    canvas.solid(slab(0, -0.16, 0.56, 0.48, 0.38), rgb)
    canvas.flat(union(slab(0, -0.18, 0.42, 0.12, 0.1), slab(0, 0, 0.07, 0.2)), INK)
    canvas.flat(pair(disc(0.21, -0.18, 0.065)), WHITE)
    canvas.solid(polygon((-0.8, 0.28), (-0.34, 0.28), (-0.34, 0.6), (-0.57, 0.82), (-0.8, 0.6)), rgb)


def wizard(canvas: Canvas, rgb: np.ndarray) -> None:
    canvas.solid(polygon((-0.3, 0.1), (0.3, 0.1), (0.6, 0.82), (-0.6, 0.82)) - 0.07, rgb)
    canvas.solid(polygon((-0.34, 0.12), (0.34, 0.12), (0, 0.62)) - 0.04, WHITE, outline=0.03)
    canvas.solid(oval(0, -0.02, 0.4, 0.26), lighter(NAMED["tan"], 0.45), outline=0.03)
    canvas.solid(union(polygon((-0.44, -0.3), (0.14, -0.9), (0.44, -0.3)) - 0.03, oval(0, -0.27, 0.76, 0.14)), rgb)
    canvas.flat(disc(0.06, -0.52, 0.08), NAMED["yellow"])
    _eyes(canvas, 0.17, 0.04, 0.065)


CHARACTERS: dict[str, Painter] = {
    painter.__name__: painter
    for painter in (
        fox, cat, rabbit, bear, frog, penguin, owl, robot, ghost, slime, octopus, fish, astronaut, knight, wizard
    )
}  # fmt: skip
