"""Wrong answers, made from a right one whose level and moves are known."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import cv2
import numpy as np

from vrbench.games.game import Game
from vrbench.games.grid import STEPS
from vrbench.reading.board import likeliest_board
from vrbench.video.pictures import Pixels

CHANGED_LEVELS, TRESPASS_FRAMES = 40, 8


@dataclass(frozen=True, eq=False)
class RightAnswer:
    """`frames` [T, H, W, 3] are at the picture's size. A drawn line is one frame."""

    game: Game[Any]
    picture: Pixels
    frames: Pixels
    moves: Sequence[str]
    move_frames: Sequence[int]

    def wrong_clips(self) -> dict[str, Pixels]:
        first, last = self._middle
        begins, ends = self.move_frames[first - 1], self.move_frames[last - 1]
        return {
            "cut short": self.frames[: self.move_frames[len(self.moves) * 3 // 5]],
            "spliced": np.concatenate([self.frames[:begins], self.frames[ends:]]),
            "through a wall": self._trespass(),
        }

    def wrong_lines(self) -> dict[str, Pixels]:
        (answer,), route_xy = self.frames, self._route_xy.round().astype(np.int32)
        inked = cv2.absdiff(answer, self.picture).max(axis=2) > CHANGED_LEVELS
        ink, width = np.median(answer[inked], axis=0).tolist(), max(round(self._cell_px / 4), 2)

        def erased(first: int, last: int) -> Pixels:
            mask = np.zeros(inked.shape, np.uint8)
            cv2.polylines(mask, [route_xy[first:last]], False, (1,), round(0.9 * self._cell_px))
            return np.where(mask[..., None], self.picture, answer)

        first, last = self._middle
        shortcut = cv2.line(erased(first + 1, last), route_xy[first].tolist(), route_xy[last].tolist(), ink, width)
        cut_short = erased(len(route_xy) * 3 // 5, len(route_xy))
        return {"cut short": cut_short, "spliced": erased(first, last), "through a wall": np.asarray(shortcut)}

    @cached_property
    def _states(self) -> list[Any]:
        return list(accumulate(self.moves, self.game.step, initial=self.game.start))

    @cached_property
    def _board(self) -> np.ndarray:
        return np.array(likeliest_board(self.picture, self.game))

    @property
    def _cell_px(self) -> float:
        return float(self._board[2] * self.game.level.cell_size / self.game.level.width)

    @cached_property
    def _route_xy(self) -> np.ndarray:
        """The player's place in each state, in the picture's pixels."""
        level, places_xy = self.game.level, np.array([self.game.centres(state)[0] for state in self._states])
        return self._board[:2] + places_xy / (level.width, level.height) * self._board[2:]

    @property
    def _middle(self) -> tuple[int, int]:
        return max(len(self.moves) // 5, 1), len(self.moves) * 4 // 5 + 1

    def _trespass(self) -> Pixels:
        """The player steps past a wall within the board and back, and then goes on to win."""
        x, y, width, height = self._board
        for index in range(2, len(self.moves)):
            for action, (down, right) in STEPS.items():
                here_xy, step_xy = self._route_xy[index], np.array([right, down]) * self._cell_px
                inside = (np.abs(here_xy + step_xy - (x + width / 2, y + height / 2)) < (width / 2, height / 2)).all()
                if inside and self.game.step(self._states[index], action) is None and not self._is_box(index, step_xy):
                    at = self.move_frames[index - 1]
                    shares = 1 - np.abs(np.linspace(-1, 1, 2 * TRESPASS_FRAMES + 1))
                    detour = [self._shifted(at, here_xy, share * step_xy) for share in shares]
                    return np.concatenate([self.frames[:at], detour, self.frames[at:]])
        raise ValueError("the route passes no wall")

    def _is_box(self, index: int, step_xy: np.ndarray) -> bool:
        player_xy, *boxes_xy = self.game.centres(self._states[index]) / self.game.level.cell_size
        return any(np.allclose(box_xy, player_xy + step_xy / self._cell_px) for box_xy in boxes_xy)

    def _shifted(self, at: int, player_xy: np.ndarray, by_xy: np.ndarray) -> Pixels:
        frame, (height, width) = self.frames[at], self.picture.shape[:2]
        across, down = (
            np.abs(np.arange(side) - centre) < 0.7 * self._cell_px
            for side, centre in zip((width, height), player_xy, strict=True)
        )
        near = across & down[:, None]
        player = near & (cv2.absdiff(frame, self.picture).max(axis=2) > CHANGED_LEVELS)
        shift = by_xy[::-1].round().astype(int)
        bare = np.where(near[..., None], self.picture, frame)
        return np.where(np.roll(player, shift, (0, 1))[..., None], np.roll(frame, shift, (0, 1)), bare)
