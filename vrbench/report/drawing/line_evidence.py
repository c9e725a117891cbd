"""The picture of a verdict on a drawn line."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from vrbench.records.files import write_atomically
from vrbench.referee.lines import last_steady_frame
from vrbench.report.drawing.annotation import BANNER_PX, GREEN, INK, MARGIN_PX, PAPER, RED, banner, chip, ring, stroke
from vrbench.scoring.pipeline.tasks import Track

WIDTH_PX, MAX_HEIGHT_PX, DIMMED = 560, 1000, 0.55


def write_line_evidence(answer: Path, name: str, track: Track, folder: Path) -> None:
    """<name>.png: the answer as it came, beside the route that was read from it and a ring at each fault."""
    assert track.verdict and track.line
    pixels = last_steady_frame(answer).pixels
    zoom = min(WIDTH_PX / pixels.shape[1], MAX_HEIGHT_PX / pixels.shape[0])
    width, height = (max(round(side * zoom), 1) for side in pixels.shape[1::-1])
    shown = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
    canvas, route_xy = cv2.convertScaleAbs(shown, alpha=DIMMED), track.path_xy * zoom
    stroke(canvas, route_xy, GREEN)
    ring(canvas, route_xy[0], 4, PAPER)
    faults = {kind: np.multiply(xy, zoom) for kind, xy in track.line.fault_xy.items()}
    for xy in faults.values():
        ring(canvas, xy, 16, RED)
    marked = Image.fromarray(canvas)
    for kind, (x, y) in faults.items():
        label = chip(kind.replace("_", " "), RED, 13)
        left = x + 22 if x + 22 + label.width < width else x - 22 - label.width
        marked.paste(label, (int(max(left, 0)), int(np.clip(y - label.height / 2, 0, height - label.height))), label)
    picture = Image.new("RGB", (2 * WIDTH_PX + MARGIN_PX, BANNER_PX + height), INK)
    picture.paste(banner(track.verdict, name, picture.width))
    for column, panel in enumerate((Image.fromarray(shown), marked)):
        picture.paste(panel, (column * (WIDTH_PX + MARGIN_PX) + (WIDTH_PX - width) // 2, BANNER_PX))
    with write_atomically(folder / f"{name}.png") as partial:
        picture.save(partial, compress_level=3)
