"""A foreign board, and right and wrong answers to it."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from random import Random
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from vrbench.errors import require_choice
from vrbench.games.registry import game_class
from vrbench.levels.level import Level
from vrbench.models.foreign.layouts import GAMES, Cell, Layout, draw_layout
from vrbench.models.foreign.marks import Marker, stamp
from vrbench.models.foreign.scenery import Background, draw_scenery
from vrbench.models.foreign.style import Style, draw_style
from vrbench.video.pictures import Pixels

FAULTS = ("cut_short", "spliced", "through_wall")
TROPHY = Marker("trophy", ((250, 200, 30), (120, 70, 20), (0, 0, 0)), 0.8)
HELD_FRAMES = 4


@dataclass(frozen=True, eq=False)
class ForeignBoard:
    """Pictures are uint8 [H, W, 3] and clips [T, H, W, 3], of even size. An answer with no `fault` is a solution."""

    layout: Layout
    style: Style
    scenery: Background

    @property
    def game(self) -> str:
        return self.layout.game

    @property
    def map(self) -> list[str]:
        return self.layout.to_map()

    @cached_property
    def level(self) -> Level:
        return game_class(self.game).from_map(self.map)

    @property
    def board(self) -> tuple[float, float, float, float]:
        """x, y, width and height. With thin walls, between the centre lines of the outer wall."""
        return self.scenery.board

    @property
    def moves(self) -> int:
        """Of the answers' route, which is a shortest one except in Sokoban."""
        return len(self.layout.route) - 1

    @cached_property
    def picture(self) -> Pixels:
        return self._worn(self._frame(self.layout.route[0]))

    def clip(self, fault: str | None = None, *, frames_a_move: int = 4, frames: int | None = None) -> Pixels:
        """The movers follow the route. `frames` keeps only so many, spread over the clip."""
        places = np.concatenate([_between(part, frames_a_move) for part in self._parts(fault)])
        places = np.concatenate([places[:1], places, places[-1:].repeat(HELD_FRAMES, axis=0)])
        if frames is not None and frames < len(places):
            places = places[np.linspace(0, len(places) - 1, frames).round().astype(int)]
        return np.stack([self._worn(self._frame(movers)) for movers in places])

    def line(self, fault: str | None = None, *, share: float = 1) -> Pixels:
        """The picture with the player's route drawn on it, or the first `share` of that."""
        pixels, cell_px = self._frame(self.layout.route[0]), self.scenery.cell_xy.min()
        parts = [self.scenery.centres_xy(_between(part, 4)[:, 0]) for part in self._parts(fault)]
        left = round(share * sum(map(len, parts)))
        for part in parts:
            if len(points := part[: max(left, 0)]) > 1:
                sixteenths = np.round((points - 0.5) * 16).astype(np.int32)
                width = max(round(self.style.ink_width * cell_px) - 1, 2)
                cv2.polylines(pixels, [sixteenths], False, self.style.ink, width, cv2.LINE_AA, 4)
            left -= len(part)
        return self._worn(pixels)

    def _parts(self, fault: str | None) -> list[NDArray[np.int64]]:
        """The stretches of route that an answer shows."""
        route = self.layout.route
        if fault is None:
            return [route]
        require_choice("fault", fault, FAULTS)
        if fault == "cut_short":
            return [route[: len(route) * 3 // 5]]
        if fault == "through_wall":
            return [self.layout.shortcut()]
        # The two ends of the splice are as far apart as the middle of the route allows.
        middle = route[1:-1, 0][len(route) // 8 : len(route) - 2 - len(route) // 8]
        apart = np.abs(middle[:, None] - middle).sum(axis=2)
        first, last = sorted(1 + len(route) // 8 + np.array(np.unravel_index(apart.argmax(), apart.shape)))
        return [route[: first + 1], route[last:]]

    def _frame(self, movers: NDArray[Any]) -> Pixels:
        style, layout = self.style, self.layout
        arrived = style.trophy and len(movers) == 1 and np.abs(movers - layout.goals).max() < 0.3
        marks = [] if style.unmarked_goal or arrived else [(style.goal, cell) for cell in layout.goals]
        marks += [(style.box, cell) for cell in movers[1:]]
        if arrived:
            marks.append((TROPHY, layout.goals[0]))
        elif not (style.hidden_player and (movers[0] == layout.route[0, 0]).all()):
            size = min(style.player.size, 0.7 * style.start.size) if style.hidden_player else style.player.size
            marks.append((replace(style.player, size=size), movers[0]))
        if style.hidden_player:
            marks.append((style.start, layout.route[0, 0]))
        pixels = self.scenery.pixels.copy()
        for mark, cell in marks:
            stamp(pixels, mark, self.scenery.centres_xy(cell), self.scenery.cell_xy)
        return pixels

    def _worn(self, pixels: Pixels) -> Pixels:
        if self.style.blur_px:
            pixels = np.asarray(cv2.GaussianBlur(pixels, (0, 0), self.style.blur_px))
        if self.style.jpeg_quality:
            quality = cv2.IMWRITE_JPEG_QUALITY, self.style.jpeg_quality
            _, jpeg = cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), quality)
            pixels = np.asarray(cv2.cvtColor(np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR)), cv2.COLOR_BGR2RGB))
        return pixels


def foreign_board(seed: int, game: str | None = None, *, shape: Cell | None = None, **style: Any) -> ForeignBoard:
    """With no `game`, seeds take the games in turn. `shape` is rows and columns, and `style` sets fields of Style."""
    game = game or GAMES[seed % len(GAMES)]
    require_choice("game", game, GAMES)
    random = Random(f"{game} {seed}")
    layout = draw_layout(game, random, shape)
    look = replace(draw_style(layout, random), **style)
    return ForeignBoard(layout, look, draw_scenery(layout, look, random))


def write_clip(path: Path, frames: Pixels, fps: float = 24) -> Path:
    """As an MP4."""
    import torch

    from vrbench.video.encode import write_video

    write_video(path, [torch.from_numpy(frames).permute(0, 3, 1, 2)], fps=fps)
    return path


def _between(route: NDArray[np.int64], steps: int) -> NDArray[np.float64]:
    """[moves * steps + 1, movers, 2]."""
    shares = np.arange(steps)[:, None, None] / steps
    places = route[:-1, None] + shares * np.diff(route, axis=0)[:, None]
    return np.concatenate([places.reshape(-1, *route.shape[1:]), route[-1:]])
