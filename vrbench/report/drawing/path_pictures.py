"""A video's tracked path drawn beside the solution's, on its first frame."""

from typing import NamedTuple

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFont

Points = np.ndarray | torch.Tensor

SOLUTION_RGB = (86, 190, 255)
PLAYER_RGB = (255, 140, 26)
BOX_RGB = (240, 110, 220)
_INK_RGB = (18, 20, 28)
_TEXT_RGB = (235, 237, 242)
_DIMMING = 0.35
# Pillow draws jagged lines, so the paths are drawn this many times larger and then reduced.
_SUPERSAMPLING = 3


class _Trace(NamedTuple):
    label: str
    points_xy: Points
    rgb: tuple[int, int, int]
    width_px: float


def draw_paths(
    frame: np.ndarray | torch.Tensor, path_xy: Points, solution_xy: Points | None, box_xy: Points | None = None
) -> Image.Image:
    """Draw paths [T,2], in pixels, on an RGB frame uint8 [3,H,W]. A ring marks a path's start and a dot its end.

    The legend is a strip added below the frame, so it hides nothing and pixel positions stay as they were.
    """
    scene = Image.fromarray(torch.as_tensor(frame).permute(1, 2, 0).cpu().numpy())
    scene = Image.blend(scene, Image.new("RGB", scene.size, _INK_RGB), _DIMMING)
    unit_px = max(min(scene.size) / 170, 1.5)
    # The solution is wider and lies underneath, so both show where they agree.
    traces = [] if solution_xy is None else [_Trace("solution", solution_xy, SOLUTION_RGB, 2.6 * unit_px)]
    traces.append(_Trace("player", path_xy, PLAYER_RGB, unit_px))
    if box_xy is not None:
        traces.append(_Trace("box", box_xy, BOX_RGB, unit_px))

    layer = Image.new("RGBA", (scene.width * _SUPERSAMPLING, scene.height * _SUPERSAMPLING))
    for trace in traces:
        _draw_trace(ImageDraw.Draw(layer), trace, unit_px)
    layer = layer.reduce(_SUPERSAMPLING)
    scene.paste(layer, mask=layer)

    legend = _legend(traces, scene.width)
    picture = Image.new("RGB", (scene.width, scene.height + legend.height))
    picture.paste(scene)
    picture.paste(legend, (0, scene.height))
    return picture


def _draw_trace(draw: ImageDraw.ImageDraw, trace: _Trace, unit_px: float) -> None:
    points = [(x * _SUPERSAMPLING, y * _SUPERSAMPLING) for x, y in trace.points_xy.tolist()]
    width, unit = trace.width_px * _SUPERSAMPLING, unit_px * _SUPERSAMPLING
    for rgb, outline in ((_INK_RGB, 0.3 * unit), (trace.rgb, 0.0)):
        draw.line(points, fill=rgb, width=round(width + 2 * outline))
        for point in points:
            draw.circle(point, width / 2 + outline - 0.5, fill=rgb)
        for point in (points[0], points[-1]):
            draw.circle(point, width + 0.8 * unit + outline, fill=rgb)
    draw.circle(points[0], width + 0.1 * unit, fill=_INK_RGB)


def _legend(traces: list[_Trace], width_px: int) -> Image.Image:
    text_px = max(width_px // 36, 9)
    font = ImageFont.load_default(text_px)
    legend = Image.new("RGB", (width_px, 2 * text_px), _INK_RGB)
    draw = ImageDraw.Draw(legend)
    x = float(text_px)
    for trace in traces:
        draw.line([(x, text_px), (x + 1.5 * text_px, text_px)], fill=trace.rgb, width=max(text_px // 3, 2))
        draw.text((x + 2 * text_px, text_px), trace.label, fill=_TEXT_RGB, font=font, anchor="lm")
        x += 3.3 * text_px + font.getlength(trace.label)
    return legend
