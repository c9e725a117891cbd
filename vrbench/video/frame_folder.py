"""A folder of pictures, read as a video."""

import re
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from vrbench.errors import InputError, VideoError
from vrbench.levels.folders import PICTURE_SUFFIXES
from vrbench.video import limits
from vrbench.video.container import reporting, require_file
from vrbench.video.pictures import open_picture, read_picture


def frame_files(folder: Path) -> list[Path]:
    """The visible pictures in natural order: 2.png comes before 10.png."""
    with reporting(folder, "the folder can't be read"):
        files = [path for path in folder.iterdir() if path.name[0] != "." and path.suffix.lower() in PICTURE_SUFFIXES]
    if not files:
        raise VideoError(f"{folder}: it is a folder with no PNG, JPEG or WebP frames")
    limits.check_length(folder, len(files))
    return sorted(files, key=_natural_order)


def folder_frames(folder: Path) -> Iterator[av.VideoFrame]:
    for path in frame_files(folder):
        require_file(path)
        yield av.VideoFrame.from_ndarray(_upright_rgb(path), format="rgb24")


def _natural_order(path: Path) -> tuple[list[int | str], str]:
    parts = re.split(r"(\d+)", path.stem.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name


def _upright_rgb(path: Path) -> np.ndarray:
    name = f"{path}: this frame"
    try:
        with open_picture(path, name=name) as stored:
            limits.check_size(path, *stored.size)
        return read_picture(path, name=name)
    except InputError as error:
        raise VideoError(str(error)) from error
