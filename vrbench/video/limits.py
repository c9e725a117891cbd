"""The largest video and picture that are read. Real model videos are about 1,000 px a side and 200 frames."""

from pathlib import Path

from vrbench.errors import VideoError

MAX_SIDE_PX = 4096
MAX_PICTURE_SIDE_PX = 8192
MAX_FRAMES = 20_000
MAX_FILE_GIB = 8


def check_bytes(path: Path, size: int) -> None:
    if size > MAX_FILE_GIB << 30:
        raise VideoError(f"{path}: the file is over the limit of {MAX_FILE_GIB} GiB")


def check_size(path: Path, width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE_PX:
        raise VideoError(f"{path}: {width}x{height} is over the limit of {MAX_SIDE_PX} px a side")


def check_length(path: Path, frame_count: int) -> None:
    if frame_count > MAX_FRAMES:
        raise VideoError(f"{path}: it is over the limit of {MAX_FRAMES:,} frames")
