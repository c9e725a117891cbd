"""Pictures and videos of any game, in any skin and size. The bytes don't depend on the device."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vrbench.errors import InputError, require_range
from vrbench.games.game import Game, Points
from vrbench.records.files import write_atomically
from vrbench.render.compose import Scene, compose
from vrbench.render.film import i420_frames
from vrbench.render.skin import Skin
from vrbench.render.tiles import blend
from vrbench.video.encode import write_i420_video
from vrbench.video.limits import MAX_FRAMES, MAX_PICTURE_SIDE_PX, MAX_SIDE_PX

FPS = 24
_CHUNK_BYTES = 2**26

Size = tuple[int, int] | None
Device = torch.device | str


def picture(game: Game[Any], skin: Skin, size_xy: Size = None, device: Device = "cpu") -> Tensor:
    """The level at its start: uint8 [3, H, W]."""
    return _start_picture(game, _draw(game, skin, size_xy)).to(device)


def frames_of(
    game: Game[Any], skin: Skin, centres_xy: Points, size_xy: Size = None, device: Device = "cpu"
) -> Iterator[Tensor]:
    """The movers' centres in the level's pixels [T, movers, 2] -> chunks of uint8 [t, 3, H, W] on `device`."""
    scene = _draw(game, skin, size_xy).to(device)
    corners_xy = _corners(game, scene, centres_xy)
    chunk = max(_CHUNK_BYTES // scene.background.numel(), 1)
    for first in range(0, len(corners_xy), chunk):
        yield compose(scene, corners_xy[first : first + chunk])


def film(
    path: Path,
    game: Game[Any],
    skin: Skin,
    centres_xy: Points,
    size_xy: Size = None,
    device: Device = "cpu",
    fps: float = FPS,
) -> None:
    """Write the frames of `frames_of` as an H.264 MP4."""
    _film(path, game, _draw(game, skin, size_xy), centres_xy, device, fps)


def write_media(
    game: Game[Any],
    skin: Skin,
    folder: Path,
    name: str,
    *,
    size_xy: Size = None,
    frames: int | None = None,
    video: bool = True,
    image: bool = True,
    device: Device = "cpu",
) -> None:
    """images/<name>.png at the level's own size, and an optimal route in videos/<name>.mp4. Each is whole or absent."""
    scene = _draw(game, skin, None)
    if video:
        if frames is not None:
            require_range("frames", frames, 2, MAX_FRAMES)
        if not game.solution.solvable:
            raise InputError("the level has no solution to film")
        filmed = scene if size_xy in (None, scene.size_xy) else _draw(game, skin, size_xy)
        _film(folder / "videos" / f"{name}.mp4", game, filmed, game.motion(game.solution.states(), frames), device, FPS)
    if image:
        write_png(folder / "images" / f"{name}.png", _start_picture(game, scene))


def write_png(path: Path, image: Tensor) -> None:
    """`image` is uint8 [3, H, W]. OpenCV's defaults are the quick ones: one filter and run-length coding."""
    red, green, blue = image.cpu().numpy()
    with write_atomically(path) as partial:
        partial.write_bytes(cv2.imencode(".png", cv2.merge([blue, green, red]))[1].tobytes())


def _draw(game: Game[Any], skin: Skin, size_xy: Size) -> Scene:
    width, height = size_xy or (game.level.width, game.level.height)
    if max(width, height) > MAX_PICTURE_SIDE_PX:
        raise InputError(f"a picture of {width}x{height} is over the limit of {MAX_PICTURE_SIDE_PX} px a side")
    return game.draw(skin, size_xy)


def _corners(game: Game[Any], scene: Scene, centres_xy: Points) -> NDArray[np.int64]:
    return scene.corners(np.asarray(centres_xy) * scene.size_xy / (game.level.width, game.level.height))


def _start_picture(game: Game[Any], scene: Scene) -> Tensor:
    canvas = scene.background.clone(memory_format=torch.contiguous_format)
    corners_xy = _corners(game, scene, game.centres(game.start)).tolist()
    for layer in scene.layers:
        blend(canvas, scene.sprites[layer], *corners_xy[layer])
    return canvas


def _film(path: Path, game: Game[Any], scene: Scene, centres_xy: Points, device: Device, fps: float) -> None:
    if max(scene.size_xy) > MAX_SIDE_PX or len(centres_xy) > MAX_FRAMES:
        width, height = scene.size_xy
        raise InputError(
            f"{path}: {len(centres_xy):,} frames of {width}x{height} are over the limit of {MAX_FRAMES:,} frames"
            f" and {MAX_SIDE_PX} px a side; set resolution= and frames="
        )
    write_i420_video(path, i420_frames(scene.to(device), _corners(game, scene, centres_xy)), fps=fps)
