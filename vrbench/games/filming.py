"""Pictures and videos of any game, in any skin and size. The bytes don't depend on the device."""

from __future__ import annotations

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import pad

from vrbench.errors import InputError
from vrbench.games.game import Game, Points
from vrbench.games.line_answers import INKS, ink_of, require_line_game
from vrbench.levels.dataset import line_files
from vrbench.records.files import write_atomically
from vrbench.render.compose import Scene, compose
from vrbench.render.film import i420_frames
from vrbench.render.look import FPS, NATURAL, Look
from vrbench.render.skin import Skin
from vrbench.render.tiles import blend
from vrbench.video.encode import write_i420_video, write_video
from vrbench.video.limits import MAX_FRAMES, MAX_PICTURE_SIDE_PX, MAX_SIDE_PX

_CHUNK_BYTES = 2**26
# Of the player's box.
_LINE_WIDTH = 0.2
_LEAST_LINE_PX = 2
_SUBPIXEL_BITS = 4

Size = tuple[int, int] | None
Device = torch.device | str


def picture(game: Game[Any], skin: Skin, size_xy: Size = None, device: Device = "cpu", fit: str = "stretch") -> Tensor:
    """The level at its start: uint8 [3, H, W]."""
    look = Look(size_xy, fit)
    return _start_picture(game, _draw(game, skin, look), look).to(device)


def frames_of(
    game: Game[Any], skin: Skin, centres_xy: Points, size_xy: Size = None, device: Device = "cpu", fit: str = "stretch"
) -> Iterator[Tensor]:
    """The movers' centres in the level's pixels [T, movers, 2] -> chunks of uint8 [t, 3, H, W] on `device`."""
    look = Look(size_xy, fit)
    scene = _draw(game, skin, look).to(device)
    corners_xy = _corners(game, scene, look, centres_xy)
    chunk = max(_CHUNK_BYTES // scene.background.numel(), 1)
    for first in range(0, len(corners_xy), chunk):
        yield compose(scene, corners_xy[first : first + chunk])


def solution_clip(game: Game[Any], skin: Skin, look: Look = NATURAL, device: Device = "cpu") -> Tensor:
    """An optimal route as uint8 [T, 3, H, W]: a solution video before it is encoded. Frame 0 is the level's picture."""
    centres_xy = solution_motion(game, look)
    scene = _draw(game, skin, look).to(device)
    return compose(scene, _corners(game, scene, look, centres_xy))


def solution_motion(game: Game[Any], look: Look) -> Points:
    """The movers in each frame of the solution video, in the level's pixels: [T, movers, 2]."""
    if not game.solution.solvable:
        raise InputError("the level has no solution to film")
    moving_xy = game.motion(game.solution.states(), look.moving_frames)
    return np.pad(moving_xy, ((0, look.hold), (0, 0), (0, 0)), mode="edge")


def fewest_frames(game: Game[Any], look: Look) -> int:
    """The least `frames` at which the solution video, with its hold, keeps to the speed that the referee allows."""
    length_px = np.hypot(*np.diff(game.route_xy(), axis=0).T).sum()
    return math.ceil(round(length_px / game.level.player.bbox.width / game.top_speed, 6)) + 1 + look.hold


def film(
    path: Path,
    game: Game[Any],
    skin: Skin,
    centres_xy: Points,
    size_xy: Size = None,
    device: Device = "cpu",
    fps: float = FPS,
    fit: str = "stretch",
) -> None:
    """Write the frames of `frames_of` as an H.264 MP4."""
    look = Look(size_xy, fit)
    require_within_limits(path, game, look, len(centres_xy))
    scene = _draw(game, skin, look)
    write_i420_video(path, i420_frames(scene.to(device), _corners(game, scene, look, centres_xy)), fps=fps)


def write_media(
    game: Game[Any],
    skin: Skin,
    folder: Path,
    name: str,
    look: Look = NATURAL,
    *,
    video: bool = True,
    image: bool = True,
    device: Device = "cpu",
) -> None:
    """images/<name>.png at the level's own size, and an optimal route in videos/<name>.mp4. Each is whole or absent."""
    own = _draw(game, skin, NATURAL) if image else None
    if video:
        path, centres_xy = folder / "videos" / f"{name}.mp4", solution_motion(game, look)
        require_within_limits(path, game, look, len(centres_xy))
        scene = own if own and own.size_xy == look.frame_xy(game.level) else _draw(game, skin, look)
        write_i420_video(path, i420_frames(scene.to(device), _corners(game, scene, look, centres_xy)), fps=look.fps)
    if own:
        write_png(folder / "images" / f"{name}.png", _start_picture(game, own, NATURAL))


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


def write_png(path: Path, image: Tensor) -> None:
    """`image` is uint8 [3, H, W]. OpenCV's defaults are the quick ones: one filter and run-length coding."""
    red, green, blue = image.cpu().numpy()
    with write_atomically(path) as partial:
        partial.write_bytes(cv2.imencode(".png", cv2.merge([blue, green, red]))[1].tobytes())


def _draw(game: Game[Any], skin: Skin, look: Look) -> Scene:
    (width, height), board = look.frame_xy(game.level), look.board(game.level)
    if max(width, height) > MAX_PICTURE_SIDE_PX:
        raise InputError(
            f"a picture of {width}x{height} is over the limit of {MAX_PICTURE_SIDE_PX} px a side; "
            "set images=false, and resolution= for the videos"
        )
    scene = game.draw(skin, look.size_xy and (board.width, board.height))
    bars = board.x, width - board.x - board.width, board.y, height - board.y - board.height
    return Scene(pad(scene.background, bars), scene.sprites) if any(bars) else scene


def _corners(game: Game[Any], scene: Scene, look: Look, centres_xy: Points) -> NDArray[np.int64]:
    x, y, width, height = look.board(game.level)
    on_board_xy = np.asarray(centres_xy) * (width, height) / (game.level.width, game.level.height)
    return scene.corners(on_board_xy) + np.array([x, y])


def _start_picture(game: Game[Any], scene: Scene, look: Look) -> Tensor:
    canvas = scene.background.clone(memory_format=torch.contiguous_format)
    corners_xy = _corners(game, scene, look, game.centres(game.start)).tolist()
    for layer in scene.layers:
        blend(canvas, scene.sprites[layer], *corners_xy[layer])
    return canvas


def require_within_limits(path: Path, game: Game[Any], look: Look, frames: int) -> None:
    width, height = look.frame_xy(game.level)
    if max(width, height) > MAX_SIDE_PX or frames > MAX_FRAMES:
        raise InputError(
            f"{path}: {frames:,} frames of {width}x{height} are over the limit of {MAX_FRAMES:,} frames"
            f" and {MAX_SIDE_PX} px a side; set resolution= and frames="
        )
