"""Write seeded hard mazes and the scripted players' videos of them."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from random import Random

import torch
from PIL import Image
from torch import Tensor

from vrbench.errors import InputError
from vrbench.games import maze
from vrbench.levels.state_file import write_level
from vrbench.models.scripted import PLAYERS
from vrbench.render.compose import Scene, compose
from vrbench.render.motion import FRAMES_PER_STEP, slide
from vrbench.render.plain import plain_scene
from vrbench.video.encode import write_video

MAX_LEVELS = 9999
MAX_CLIP_FRAMES = 193
_CHUNK_FRAMES = 16
_MARKER = ".scripted-demo"


def make_demo(out: Path, *, count: int, seed: int, workers: int) -> tuple[Path, Path]:
    """Returns the dataset's folder and the videos' folder. Level n depends only on n and the seed."""
    if not 1 <= count <= MAX_LEVELS:
        raise InputError(f"count must be from 1 to {MAX_LEVELS}, not {count}")
    dataset, videos = out / "dataset", out / "videos"
    level_folder = dataset / "maze/plain/hard"
    player_folders = {player: videos / player / "maze/plain" for player in PLAYERS}
    write = partial(_write_one, seed=seed, level_folder=level_folder, player_folders=player_folders)
    try:
        _claim(out, [*(level_folder / kind for kind in ("states", "images", "videos")), *player_folders.values()])
        # Threads will do: compositing and encoding release the GIL, and no worker has to import torch again.
        with ThreadPoolExecutor(max(1, workers)) as pool:
            list(pool.map(write, (f"hard_{number:04}" for number in range(1, count + 1))))
    except OSError as error:
        raise InputError(f"{error.filename or out}: {error.strerror}") from error
    return dataset, videos


def _claim(out: Path, folders: list[Path]) -> None:
    """Clears an earlier demo's levels, which would be scored with the new ones, and nobody else's."""
    earlier = [path for folder in folders for path in folder.glob("hard_[0-9][0-9][0-9][0-9].*")]
    if earlier and not (out / _MARKER).exists():
        raise InputError(f"{earlier[0]}: the demo would overwrite this file; choose another out folder")
    for path in earlier:
        path.unlink()
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)
    (out / _MARKER).touch()


def _write_one(name: str, *, seed: int, level_folder: Path, player_folders: dict[str, Path]) -> None:
    level = maze.generate(maze.SIZES["hard"], f"{seed}/{name}")
    floor, solution = maze.open_cells(level), maze.solve(level)
    assert solution is not None
    scene = plain_scene(torch.from_numpy(level.grid == maze.WALL), level.goal.bbox, level.cell_size)
    corners_xy = slide(solution, level.cell_size)
    first_frame = compose(scene, corners_xy[:1, None])[0]
    write_level(level, level_folder / "states" / f"{name}.json")
    Image.fromarray(first_frame.permute(1, 2, 0).numpy()).save(level_folder / "images" / f"{name}.png")
    _film(level_folder / "videos" / f"{name}.mp4", scene, corners_xy)
    for player, folder in player_folders.items():
        route = PLAYERS[player](floor, solution, Random(f"{seed}/{name}/{player}"))
        # A whole number of frames a step puts a frame on every turn, so that re-timing cuts no corners.
        frames_per_step = min(FRAMES_PER_STEP, (MAX_CLIP_FRAMES - 1) // (len(route) - 1))
        _film(folder / f"{name}.mp4", scene, slide(route, level.cell_size, frames_per_step))


def _film(path: Path, scene: Scene, corners_xy: Tensor) -> None:
    chunks = (compose(scene, chunk[:, None]) for chunk in corners_xy.split(_CHUNK_FRAMES))
    write_video(path, chunks, fps=24, preset="ultrafast")
