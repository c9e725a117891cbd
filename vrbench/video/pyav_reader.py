"""The CPU decoder. It uses one thread, because many videos are read at once."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
import torch
from av.video.reformatter import VideoReformatter
from torch import Tensor

from vrbench.errors import VideoError
from vrbench.kernels.frames import to_rgb
from vrbench.video import limits
from vrbench.video.colour import quarter_turns, upright_format
from vrbench.video.container import checked_packets, open_video, reporting
from vrbench.video.planes import clip_planes, frame_planes
from vrbench.video.reader import VideoReader

DEFAULT_FPS = 24.0


class PyAvReader:
    """A VideoReader. Opening decodes the first frame, whose tags set the format."""

    decoder = "pyav"
    device = torch.device("cpu")

    def __init__(self, path: Path, fallback_reason: str | None = None) -> None:
        self.path, self.fallback_reason = path, fallback_reason
        with ExitStack() as stack:
            self._container, self._stream = stack.enter_context(open_video(path))
            frames = self._decode()
            first = next(frames, None)
            if first is None:
                raise VideoError(f"{path}: it has no frames")
            limits.check_size(path, first.width, first.height)
            self._resources = stack.pop_all()
        self._frames: Iterator[av.VideoFrame] = chain([first], frames)
        self._reformatter = VideoReformatter()
        self.format = upright_format(first)
        self.fps = float(self._stream.average_rate or self._stream.guessed_rate or DEFAULT_FPS)
        self.codec = self._stream.codec_context.codec.canonical_name
        self.codec_header = self._stream.codec_context.extradata
        self.pixel_format = first.format.name
        self.quarter_turns = quarter_turns(first)
        self.interlaced = first.interlaced_frame

    def read_into(self, out: Tensor) -> int:
        # Views turned the other way stand each frame upright as it is copied.
        targets = [np.rot90(plane, -self.quarter_turns, (1, 2)) for plane in clip_planes(out.numpy(), self.format)]
        first, second, third = targets
        planes_of = self._rgb_planes if self.format.matrix is None else frame_planes
        count = 0
        for frame in islice(self._frames, len(out)):
            first[count], second[count], third[count] = planes_of(frame)  # NumPy copies without the GIL.
            count += 1
        return count

    def close(self) -> None:
        self._frames = iter(())
        self._resources.close()

    def _rgb_planes(self, frame: av.VideoFrame) -> list[np.ndarray]:
        with reporting(self.path, f"its pixel format, {frame.format.name}, can't be converted"):
            rgb = self._reformatter.reformat(frame, format="rgb24", threads=1)
        return list(rgb.to_ndarray().transpose(2, 0, 1))

    def _decode(self) -> Iterator[av.VideoFrame]:
        codec = self._stream.codec_context
        codec.thread_count = 1
        # FFmpeg would otherwise paint over damage with pixels of earlier frames.
        codec.options = {"err_detect": "explode"}
        count, first_shape = 0, None
        with reporting(self.path, "its picture data is damaged"):
            for packet in chain(checked_packets(self.path, self._container, self._stream), [None]):
                for frame in codec.decode(packet):
                    if frame.is_corrupt:
                        raise VideoError(f"{self.path}: its picture data is damaged at frame {count}")
                    shape = frame.width, frame.height, frame.format.name
                    first_shape = first_shape or shape
                    if shape != first_shape:
                        change = "from {}x{} {} to {}x{} {}".format(*first_shape, *shape)
                        raise VideoError(f"{self.path}: its size or pixel format changes at frame {count}, {change}")
                    count += 1
                    yield frame


def first_frame(path: Path) -> Tensor:
    """uint8 [3, H, W]."""
    with closing(PyAvReader(path)) as reader:
        return to_rgb(read_clip(reader, 1), reader.format)[0]


def read_clip(reader: VideoReader, count: int) -> Tensor:
    """The next `count` frames, or all that are left: uint8 [T, frame_bytes]."""
    clip = torch.empty(count, reader.format.frame_bytes, dtype=torch.uint8, device=reader.device)
    return clip[: reader.read_into(clip)]
