"""A level's best route drawn as a line: a picture of it, and a video in which it grows."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vrbench.errors import InputError
from vrbench.games.filming import picture, require_within_limits, solution_motion, write_png
from vrbench.games.game import Game
from vrbench.games.line_answers import INKS, ink_of, require_line_game
from vrbench.levels.dataset import line_files
from vrbench.render.look import NATURAL, Look
from vrbench.render.skin import Skin
from vrbench.video.encode import write_video

# Of the player's box.
_LINE_WIDTH = 0.2
_LEAST_LINE_PX = 2
_SUBPIXEL_BITS = 4


def write_line_media(
    game: Game[Any], skin: Skin, folder: Path, name: str, look: Look = NATURAL, *, video: bool, image: bool
) -> None:
    """The picture is at the level's own size, and the video as long as the solution video. Each is whole or absent."""
    image_path, video_path = line_files(folder, name)
    if video:
        shares = line_shares(game, look)
        require_within_limits(video_path, game, look, len(shares))
        write_video(video_path, (frame[None] for frame in line_frames(game, skin, shares, look)), fps=look.fps)
    if image:
        write_png(image_path, next(line_frames(game, skin, np.ones(1))))


def line_shares(game: Game[Any], look: Look) -> NDArray[np.float64]:
    """How much of the route each frame of the line's video shows."""
    frames = len(solution_motion(game, look))
    return np.minimum(np.arange(frames) / (frames - 1 - look.hold), 1)


def line_frames(game: Game[Any], skin: Skin, shares: NDArray[np.float64], look: Look = NATURAL) -> Iterator[Tensor]:
    """The level's picture with each of these rising shares of the route drawn: uint8 [3, H, W]."""
    require_line_game(game)
    if not game.solution.solvable:
        raise InputError("the level has no solution to draw")
    level, board = game.level, look.board(game.level)
    scale = np.divide(board[2:], (level.width, level.height))
    route_xy = game.route_xy() * scale + board[:2] - 0.5
    lengths = np.append(0, np.hypot(*np.diff(route_xy, axis=0).T).cumsum())
    width_px = max(round(_LINE_WIDTH * level.player.bbox.width * scale.min()), _LEAST_LINE_PX)
    clean, ink = picture(game, skin, look.size_xy, fit=look.fit), INKS[ink_of(game.skin_spec, skin)]
    pixels = np.ascontiguousarray(clean.permute(1, 2, 0).numpy())
    for length in shares * lengths[-1]:
        tip_xy = [np.interp(length, lengths, column) for column in route_xy.T]
        points = np.rint(np.vstack([route_xy[lengths < length], tip_xy]) * 2**_SUBPIXEL_BITS).astype(np.int32)
        # Neither torchvision's lines nor kornia's have soft edges or round joins.
        drawn = cv2.polylines(pixels.copy(), [points], False, ink, width_px, cv2.LINE_AA, _SUBPIXEL_BITS)
        yield torch.from_numpy(drawn).permute(2, 0, 1) if length else clean
