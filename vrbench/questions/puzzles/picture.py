"""A plan drawn over its level: the way it went, where it ended, and the move that was illegal."""

from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from vrbench.games.planning import Planning, PlanReplay

SIDE_PX = 512
_SUPERSAMPLE = 2
_CAPTION_PX = 72
_MAX_MOVES_DRAWN = 2000
_INK, _WHITE, _GREEN, _RED, _AMBER = "#14181f", "#ffffff", "#17b26a", "#f04438", "#f79009"
_FIRST_RGB, _LAST_RGB, _BOX = np.array([56, 189, 248]), np.array([124, 58, 237]), "#fde047"


def backdrop(level_picture: Image.Image) -> Image.Image:
    """Made once for all the plans of a level."""
    scale = SIDE_PX * _SUPERSAMPLE / max(level_picture.size)
    width, height = (max(1, round(side * scale)) for side in level_picture.size)
    canvas = Image.new("RGB", (width, height + _CAPTION_PX), _INK)
    canvas.paste(level_picture.resize((width, height), Image.Resampling.BILINEAR))
    return canvas


def draw_plan(level_backdrop: Image.Image, planning: Planning[Any], walk: PlanReplay) -> Image.Image:
    """The player's line turns from blue to violet. A box's line is yellow."""
    game, canvas = planning.game, level_backdrop.copy()
    pen = ImageDraw.Draw(canvas)
    size_xy = np.array([canvas.width, canvas.height - _CAPTION_PX])
    scale = size_xy / (game.level.width, game.level.height)
    width = float(np.clip(0.2 * game.level.cell_size * scale[0], 6, 16))
    traces = [game.trace(*move) * scale for move in pairwise(walk.states[-_MAX_MOVES_DRAWN:])]
    player_xy, *boxes_xy = game.centres(walk.states[-1]) * scale
    for mover, (x, y) in enumerate(boxes_xy, 1):
        pushes = [trace[:, mover] for trace in traces if np.ptp(trace[:, mover], axis=0).any()]
        _stroke(pen, pushes, [_BOX] * len(pushes), 0.6 * width)
        pen.rounded_rectangle((x - 2 * width, y - 2 * width, x + 2 * width, y + 2 * width), 6, None, _BOX, 6)
    colours = [tuple(rgb) for rgb in np.linspace(_FIRST_RGB, _LAST_RGB, len(traces)).astype(int).tolist()]
    _stroke(pen, [trace[:, 0] for trace in traces], colours, width)

    moves = len(walk.states) - 1
    made = f"{moves} move{'' if moves == 1 else 's'}"
    colour, caption = (_GREEN, f"Solved in {made}") if walk.won else (_AMBER, f"Not solved: ends after {made}")
    cross_xy = None
    if walk.illegal is not None:
        colour, caption = _RED, f"Illegal after {made}: {walk.illegal[:20]!a}"
        aim_xy = planning.aim(walk.states[-1], walk.illegal)
        cross_xy = player_xy if aim_xy is None else np.clip(aim_xy * scale, 2 * width, size_xy - 2 * width)
        for dot_xy in np.linspace(player_xy, cross_xy, int(np.hypot(*(cross_xy - player_xy)) / width / 1.3) + 1):
            pen.circle(dot_xy.tolist(), 0.45 * width, _RED, _WHITE, 1)
    pen.circle(player_xy.tolist(), 1.3 * width, colour, _WHITE, 4)
    if cross_xy is not None:
        arms = [cross_xy + 1.3 * width * np.array([[-1, -slope], [1, slope]]) for slope in (1, -1)]
        _stroke(pen, arms, [_RED, _RED], 0.7 * width)

    middle = canvas.height - _CAPTION_PX / 2
    pen.rectangle((0, canvas.height - _CAPTION_PX, canvas.width, canvas.height), _INK)
    pen.circle((36, middle), 13, colour)
    pen.text((64, middle), caption, _WHITE, _font(), anchor="lm")
    return canvas.reduce(_SUPERSAMPLE)


def _stroke(pen: ImageDraw.ImageDraw, lines_xy: list[Any], colours: list[Any], width: float) -> None:
    """Round-ended lines with a white edge, which shows on any skin."""
    for fills, across in ([_WHITE] * len(lines_xy), width + 6), (colours, width):
        for line_xy, fill in zip(lines_xy, fills, strict=True):
            points = line_xy[np.unique(np.linspace(0, len(line_xy) - 1, 7).astype(int))]
            pen.line(points.ravel().tolist(), fill, round(across))
            for point in points.tolist():
                pen.circle(point, across / 2 - 0.5, fill)


@cache
def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(34)
