"""How a board looks. Every draw is one that a person can read: what must differ does, and cells can be counted."""

import colorsys
import math
from dataclasses import dataclass
from random import Random

from vrbench.models.foreign.layouts import Layout
from vrbench.models.foreign.marks import Colour, Marker

WHITE, BLACK = (255, 255, 255), (0, 0, 0)
MIN_CELL_PX = 11
# Distances in RGB.
WALL_CONTRAST, MARK_CONTRAST = 130, 110
PLAYERS = ("disc", "disc", "disc", "square", "cell", "triangle", "star", "diamond", "outlined", "figure", "face")
GOALS = ("disc", "disc", "square", "cell", "star", "flag", "flag", "ring", "cross", "bullseye", "gift", "diamond")
TARGETS = ("ring", "cross", "disc", "diamond", "cell", "bullseye")


@dataclass(frozen=True)
class Style:
    """Lengths are in cells unless named otherwise.

    surface: flat, checked, noisy, bevelled or bricks. lines: none, faint (a grid), or gaps (between tiles).
    surround: none, margin, merged (a margin in the wall's colour), cut (the outer wall is cut off) or axes.
    `wobble` is the range over which the cells' edges stray. `trap` is None where a trap fills its cell.
    The last three are never drawn at random: a start marker that stays and hides the player at first, a trophy in the
    goal's place on arrival, and no marker on the goal.
    """

    floor: Colour
    wall: Colour
    margin: Colour
    ink: Colour
    surface: str
    lines: str
    wall_width: float
    surround: str
    title: bool
    frame: bool
    bars: bool
    cell_px: float
    stretch: float
    wobble: float
    blur_px: float
    jpeg_quality: int | None
    player: Marker
    goal: Marker
    box: Marker
    trap: Marker | None
    start: Marker
    ink_width: float
    hidden_player: bool = False
    trophy: bool = False
    unmarked_goal: bool = False


def draw_style(layout: Layout, random: Random) -> Style:
    floor, wall = _theme(random)
    taken = [floor, wall]
    sokoban, field = layout.game == "sokoban", layout.game == "trapfield"
    least_px = MIN_CELL_PX + 3 * (sokoban or layout.thin)
    cell_px = min(max(random.choice((224, 256, 336, 384, 480, 512, 640)) / max(layout.shape), least_px), 96)
    cell_px *= random.uniform(1, 1.08)
    wall_width = max(random.choice((0.03, 0.05, 0.07, 0.1, 0.14, 0.2, 0.25)), 1.5 / cell_px)
    room = 1 - wall_width if layout.thin else 1

    def mark(shape: str, least: float = 0.45, colour: Colour | None = None) -> Marker:
        taken.append(colour or _apart(taken, random))
        size = 1 if shape == "cell" else random.uniform(max(least, 7 / cell_px), 0.9)
        return Marker(shape, (taken[-1], _apart([floor, taken[-1]], random), _apart([floor], random)), size * room)

    player = mark(random.choice([shape for shape in PLAYERS if not sokoban or shape not in ("square", "cell")]))
    shapes = TARGETS if sokoban else GOALS
    if not sokoban and player.shape != "cell" and random.random() < 0.12:
        goal = mark(random.choice(("flag", "ring", "cross")), colour=player.colours[0])
    else:
        goal = mark(random.choice(shapes), 0.35 if sokoban else 0.45)
    surround = random.choice(("none", "none", "margin", "margin", "merged", "cut", "axes", "axes"))
    if (field and surround in ("merged", "cut")) or (sokoban and surround == "cut"):
        surround = "margin"
    margin = wall if surround == "merged" else random.choice((WHITE, WHITE, floor, BLACK, _colour(random, 0.2, 0.1, 1)))
    counted = not layout.corridors or random.random() < 0.45
    return Style(
        floor=floor,
        wall=wall,
        margin=margin,
        ink=_apart(taken, random),
        surface=random.choice(("flat",) * 5 + ("checked", "noisy") + ("bevelled", "bricks") * (not layout.thin)),
        lines=random.choice(("faint", "faint" if layout.thin else "gaps")) if counted else "none",
        wall_width=wall_width,
        surround=surround,
        title=surround in ("margin", "axes") and random.random() < 0.35,
        frame=surround == "margin" and random.random() < 0.3,
        bars=random.random() < 0.15,
        cell_px=cell_px,
        stretch=random.uniform(1, 1.25) ** random.choice((1, -1)) if random.random() < 0.2 else 1,
        wobble=random.uniform(0.05, 0.25) if random.random() < (0.4 if cell_px < 20 else 0.08) else 0,
        blur_px=random.uniform(0.4, 0.7 if cell_px < 24 else 1.1) if random.random() < 0.35 else 0,
        jpeg_quality=random.randint(55, 95) if random.random() < 0.5 else None,
        player=player,
        goal=goal,
        box=mark(random.choice(("square", "crate", "crate")), 0.6),
        trap=mark(shape, 0.7, wall) if field and (shape := random.choice(("", "", "hole", "disc", "cross"))) else None,
        start=mark("disc", 0.9),
        ink_width=min(max(random.uniform(0.08, 0.35), 2 / cell_px), room / 2.5),
    )


def _theme(random: Random) -> tuple[Colour, Colour]:
    """Floor and wall."""
    kind = random.random()
    while True:
        light, dark = _colour(random, 0.35, 0.8, 1), _colour(random, 0.8, 0.05, 0.6)
        floor, wall = (
            (WHITE, BLACK) if kind < 0.25
            else (light, dark) if kind < 0.55
            else (BLACK, WHITE) if kind < 0.6
            else (_colour(random, 0.6, 0.03, 0.3), _colour(random, 0.6, 0.5, 1)) if kind < 0.8
            else (_colour(random, 0.8, 0.2, 1), _colour(random, 0.9, 0.1, 1))
        )  # fmt: skip
        # Compression keeps little of a thin line's hue, so it differs in brightness too.
        if math.dist(floor, wall) >= WALL_CONTRAST and abs(luma(floor) - luma(wall)) >= 45:
            return floor, wall


def luma(colour: Colour) -> float:
    return 0.299 * colour[0] + 0.587 * colour[1] + 0.114 * colour[2]


def _colour(random: Random, saturation: float, darkest: float, lightest: float) -> Colour:
    return _rgb(random.random(), random.uniform(0, saturation), random.uniform(darkest, lightest))


def _apart(others: list[Colour], random: Random) -> Colour:
    """A strong colour unlike the others, or the least like them of many."""
    best, most = BLACK, 0.0
    for _ in range(200):
        colour = _rgb(random.random(), random.uniform(0.6, 1), random.uniform(0.55, 1))
        if (distance := min(math.dist(colour, other) for other in others)) > most:
            best, most = colour, distance
        if most >= MARK_CONTRAST:
            break
    return best


def _rgb(hue: float, saturation: float, value: float) -> Colour:
    red, green, blue = (round(255 * share) for share in colorsys.hsv_to_rgb(hue, saturation, value))
    return red, green, blue
