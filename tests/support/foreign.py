"""Boards that someone else drew."""

import numpy as np

from vrbench.models.foreign.board import HELD_FRAMES
from vrbench.reading.board import likeliest_board, mismatch


def find_board(picture, level):
    """None if the picture doesn't show the level's walls."""
    return None if mismatch(picture, level) else likeliest_board(picture, level)


def line_clip(board, frames=24):
    """The line grows, and then stays."""
    growing = [board.line(share=share) for share in np.linspace(0, 1, max(frames - 2 * HELD_FRAMES, 2))]
    return np.stack(growing + growing[-1:] * (frames - len(growing)))
