"""The referee's findings drawn on a video's frames: a banner, the path, a mark for each fault, and a timeline."""

from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from vrbench.records.results import Fault, Verdict
from vrbench.referee.words import REPORTED_ONLY
from vrbench.scoring.pipeline.tasks import Replay
from vrbench.tracking.robust.tilt import moved

Rgb = tuple[int, int, int]
Pixels = NDArray[np.uint8]

INK, PAPER, MUTED, RAIL = (18, 20, 28), (240, 242, 246), (150, 157, 172), (58, 63, 78)
GREEN, RED, AMBER, VIOLET = (52, 211, 133), (255, 92, 92), (255, 193, 69), (196, 150, 255)
BANNER_PX, TIMELINE_PX, MARGIN_PX = 84, 36, 14
_SUBPIXEL_BITS, _SUPERSAMPLING = 4, 3


class Annotator:
    """Draws on frames of `size_xy`, whatever the video's own size."""

    def __init__(self, verdict: Verdict, replay: Replay, size_xy: tuple[int, int]) -> None:
        self._verdict, self._replay, self._size_xy = verdict, replay, size_xy
        self.last = len(replay.xy) - 1
        self.turning_point = next((one.frame for one in verdict.faults if one.kind not in REPORTED_ONLY), self.last)

    def panel(self, frame: Pixels, index: int, until: int) -> Image.Image:
        """Frame `index` (uint8 [H, W, 3]) with all that happened up to frame `until`, above a timeline."""
        width, height = self._size_xy
        xy = self._in_pixels(self._replay.xy[: until + 1], index)
        canvas = cv2.convertScaleAbs(frame, alpha=0.82)
        for box_xy in xy[:, 1:].swapaxes(0, 1):
            stroke(canvas, box_xy, VIOLET)
        stroke(canvas, xy[: self.turning_point + 1, 0], GREEN)
        if self.turning_point <= until and self.turning_point < self.last:
            stroke(canvas, xy[max(self.turning_point - 1, 0) :, 0], RED)
        ring(canvas, xy[0, 0], 4, PAPER)
        ring(canvas, xy[-1, 0], 11, PAPER if self._replay.seen[until, 0] else MUTED)
        away = {kind: self._in_pixels(np.array(at_xy), index) for kind, at_xy in self._replay.fault_xy.items()}
        marks = [
            (fault, away.get(fault.kind, _place(fault, xy))) for fault in self._verdict.faults if fault.frame <= until
        ]
        for fault, at_xy in marks:
            ring(canvas, at_xy, 16, _colour(fault))
        panel = Image.new("RGB", (width, height + TIMELINE_PX), INK)
        panel.paste(Image.fromarray(canvas))
        self._label(panel, marks)
        self._timeline(panel, index)
        return panel

    def _in_pixels(self, level_xy: np.ndarray, index: int) -> np.ndarray:
        corner_xy, extent_xy = self._replay.camera[index].reshape(2, 2)
        upright_xy = corner_xy + extent_xy * level_xy
        frame_xy = upright_xy if self._replay.tilt is None else moved(self._replay.tilt[index], upright_xy)
        return np.nan_to_num(frame_xy.clip(-4, 5) * self._size_xy)

    def _label(self, panel: Image.Image, marks: list[tuple[Fault, np.ndarray]]) -> None:
        """Each name goes beside its ring, on the nearest line that no earlier name has taken."""
        (width, height), taken = self._size_xy, set[int]()
        for fault, (x, y) in marks:
            label = chip(f"{fault.kind.replace('_', ' ')} · {fault.frame}", _colour(fault), 13)
            pitch = label.height + 2
            line = min(range(max(height // pitch, 1)), key=lambda at: (at in taken, abs((at + 0.5) * pitch - y)))
            taken.add(line)
            left = x + 22 if x + 22 + label.width < width else x - 22 - label.width
            panel.paste(label, (int(np.clip(left, 0, width - label.width)), line * pitch), label)

    def _timeline(self, panel: Image.Image, index: int) -> None:
        draw, y = ImageDraw.Draw(panel), panel.height - TIMELINE_PX // 2
        draw.text((panel.width - MARGIN_PX, y), f"frame {index}", MUTED, _font(13), "rm")

        def x(frame: int) -> float:
            return MARGIN_PX + (panel.width - 2 * MARGIN_PX - 84) * frame / max(self.last, 1)

        for until, rgb in ((self.last, RAIL), (index, RED), (min(index, self.turning_point), GREEN)):
            draw.rectangle((x(0), y - 2, x(until), y + 1), rgb)
        for fault in self._verdict.faults:
            draw.rectangle((x(fault.frame) - 1, y - 8, x(fault.frame) + 1, y + 7), _colour(fault))
        draw.rectangle((x(index) - 1, y - 5, x(index) + 1, y + 4), PAPER)


def banner(verdict: Verdict, name: str, width: int) -> Image.Image:
    strip = Image.new("RGB", (width, BANNER_PX), INK)
    chips = [chip("SOLVED", GREEN, 16) if verdict.solved else chip("NOT SOLVED", RED, 16)]
    x = MARGIN_PX
    for each in chips + [chip("UNSURE", AMBER, 16)] * verdict.unsure:
        strip.paste(each, (x, 9), each)
        x += each.width + 8
    figures = f"progress {verdict.progress:.0%}"
    if verdict.efficiency is not None:
        figures += f"    efficiency {verdict.efficiency:.0%}"
    draw = ImageDraw.Draw(strip)
    draw.text((x + 4, 22), figures, PAPER, _font(15), "lm")
    draw.text((MARGIN_PX, 70), _fitted(f"It {verdict.reason}.", width), PAPER, _font(13), "lm")
    name = ascii(name)[1:-1]
    while _font(13).getlength(name) > width - 2 * MARGIN_PX:
        name = "..." + name[4:]
    draw.text((MARGIN_PX, 50), name, MUTED, _font(13), "lm")
    return strip


def _fitted(text: str, width: int) -> str:
    while len(text) > 4 and _font(13).getlength(text) > width - 2 * MARGIN_PX:
        text = text[:-4] + "..."
    return text


def _place(fault: Fault, xy: np.ndarray) -> np.ndarray:
    """Where the player was; for a box's fault, where the box was that had just moved most."""
    if fault.kind != "box_moved_unpushed":
        return xy[fault.frame, 0]
    boxes_xy = xy[fault.frame, 1:]
    return boxes_xy[np.abs(boxes_xy - xy[max(fault.frame - 3, 0), 1:]).sum(1).argmax()]


def _colour(fault: Fault) -> Rgb:
    return AMBER if fault.kind in REPORTED_ONLY else RED


def _fixed_point(xy: np.ndarray) -> NDArray[np.int32]:
    return ((xy - 0.5) * 2**_SUBPIXEL_BITS).round().astype(np.int32)


def stroke(canvas: np.ndarray, xy: np.ndarray, rgb: Rgb) -> None:
    for colour, width in ((INK, 5), (rgb, 2)):
        cv2.polylines(canvas, [_fixed_point(xy)], False, colour, width, cv2.LINE_AA, _SUBPIXEL_BITS)


def ring(canvas: np.ndarray, xy: np.ndarray, radius: int, rgb: Rgb) -> None:
    for colour, width in ((INK, 4), (rgb, 2)):
        cv2.circle(
            canvas, _fixed_point(xy).tolist(), radius << _SUBPIXEL_BITS, colour, width, cv2.LINE_AA, _SUBPIXEL_BITS
        )


@lru_cache
def _font(size_px: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size_px)


@lru_cache(maxsize=256)
def chip(text: str, rgb: Rgb, size_px: int) -> Image.Image:
    size = size_px * _SUPERSAMPLING
    font = _font(size)
    chip = Image.new("RGBA", (round(font.getlength(text) + 1.3 * size), round(1.65 * size)))
    draw = ImageDraw.Draw(chip)
    draw.rounded_rectangle((0, 0, chip.width - 1, chip.height - 1), size // 2, rgb, INK, _SUPERSAMPLING)
    draw.text((chip.width / 2, chip.height / 2), text, INK, font, "mm", stroke_width=1)
    return chip.reduce(_SUPERSAMPLING)
