"""Draw the pictures and solution videos that a folder of states lacks."""

from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import torch

from vrbench.games.filming import fewest_frames, write_line_media, write_media
from vrbench.games.game import Game
from vrbench.games.registry import load_game
from vrbench.generation.plan import Media
from vrbench.levels.dataset import line_files
from vrbench.render.skin import Skin

_QUEUED = 1024

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")


def fill_in_media(folder: Path, names: Sequence[str], skin: Skin, media: Media, workers: int) -> Iterator[int]:
    """Yields once for each level that is done."""
    return on_threads(lambda name: fill_in_level(folder, name, skin, media), names, workers)


def fill_in_level(folder: Path, name: str, skin: Skin, media: Media) -> int:
    """Returns what `draw_level` does, or 0 if nothing was lacking."""
    image = media.images and not (folder / "images" / f"{name}.png").exists()
    video = media.video and not (folder / "videos" / f"{name}.mp4").exists()
    if not (image or video or any(lacking_lines(folder, name, media))):
        return 0
    return draw_level(load_game(folder / "states" / f"{name}.json"), skin, folder, name, media, video, image)


def lacking_lines(folder: Path, name: str, media: Media) -> tuple[bool, bool]:
    """Whether the line's image, and its video, are asked for and not there."""
    image, video = line_files(folder, name)
    return media.line and media.images and not image.exists(), media.line and media.video and not video.exists()


def draw_level(game: Game[Any], skin: Skin, folder: Path, name: str, media: Media, video: bool, image: bool) -> int:
    """Returns the frames that the route needs if its video has fewer, and otherwise 0."""
    write_media(game, skin, folder, name, media.look, video=video, image=image, device=media.device)
    line_image, line_video = lacking_lines(folder, name, media)
    write_line_media(game, skin, folder, name, media.look, video=line_video, image=line_image)
    if not (video and media.look.frames):
        return 0
    needed = fewest_frames(game, media.look)
    return needed if needed > media.look.frames else 0


def on_threads(
    draw: Callable[[_Task], _Result], tasks: Sequence[_Task], workers: int
) -> Generator[_Result, None, None]:
    """Threads will do: compositing and encoding release the GIL, and no worker has to import torch again."""
    torch_threads, left = torch.get_num_threads(), iter(tasks)
    pool = ThreadPoolExecutor(workers, "vrbench-draw")
    torch.set_num_threads(1)
    try:
        while queued := list(islice(left, _QUEUED)):
            yield from pool.map(draw, queued)
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(torch_threads)
