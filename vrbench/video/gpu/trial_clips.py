"""Clips that a GPU decoder must read correctly before it is trusted with a run."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch import Tensor

from vrbench.kernels.frames import to_rgb
from vrbench.video.encode import write_video
from vrbench.video.reader import PyAvReader, VideoReader, read_clip

FRAMES, HEIGHT, WIDTH = 24, 144, 176


@contextmanager
def trial_clips() -> Iterator[list[Path]]:
    """Two H.264 files with one codec header. They differ, so that a frame left over from the first can't pass."""
    with TemporaryDirectory() as folder:
        paths = [Path(folder, "first.mp4"), Path(folder, "second.mp4")]
        for path, speed in zip(paths, (1, -2), strict=True):
            write_video(path, [_drifting_waves(speed)], preset="medium")
        yield paths


def trial_failure(open_video: Callable[[Path], VideoReader], path: Path, *, max_mean_error: float = 0) -> str | None:
    """How the decoder's reading of a trial clip differs from PyAV's, if it does. The error is in RGB levels."""
    with closing(PyAvReader(path)) as cpu, closing(open_video(path)) as reader:
        expected, clip = read_clip(cpu, FRAMES), read_clip(reader, FRAMES + 1).cpu()
    if reader.fallback_reason:
        return reader.fallback_reason
    if len(clip) != FRAMES:
        return f"it gave {len(clip)} frames of {FRAMES}"
    if max_mean_error:
        errors = (to_rgb(clip, reader.format).float() - to_rgb(expected, cpu.format)).abs().mean((1, 2, 3))
        right = bool(errors.max() <= max_mean_error)
    else:
        right = torch.equal(clip, expected)
    return None if right else "its frames were wrong"


def _drifting_waves(speed: int) -> Tensor:
    """uint8 [FRAMES, 3, HEIGHT, WIDTH]. Smooth motion makes x264 use B frames, which need several decode surfaces."""
    shift = speed * torch.arange(FRAMES)[:, None, None, None]
    x, y, phase = torch.arange(WIDTH) + shift, torch.arange(HEIGHT)[:, None] - shift, torch.arange(3)[:, None, None]
    return (128 + 50 * (x / 7 + phase).sin() + 50 * (y / 9 - phase).cos()).to(torch.uint8)
