"""The CPU decoder, with no torch. It uses one thread, because many videos are read at once."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from itertools import chain, islice, repeat
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from vrbench.errors import VideoError
from vrbench.video import limits
from vrbench.video.colour import upright_format
from vrbench.video.container import checked_packets, open_video, reporting
from vrbench.video.frame_folder import folder_frames
from vrbench.video.gif import gif_timing
from vrbench.video.orientation import orientation_of
from vrbench.video.planes import clip_planes, frame_planes
from vrbench.video.webp import is_webp, webp_frames, webp_timing

DEFAULT_FPS = 24.0


class FrameDecoder:
    """Reads a file or a folder of frames. Opening decodes the first frame, whose tags set the format."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.fps, self.codec = DEFAULT_FPS, "a folder of pictures"
        self.codec_header: bytes | None = None
        with ExitStack() as stack:
            frames = self._alike(folder_frames(path) if path.is_dir() else self._open_file(stack))
            first = next(frames, None)
            if first is None:
                raise VideoError(f"{path}: it has no frames")
            limits.check_size(path, first.width, first.height)
            self._resources = stack.pop_all()
        self._frames: Iterator[av.VideoFrame] = chain([first], frames)
        self._reformatter = VideoReformatter()
        self.orientation = orientation_of(first)
        self.format = upright_format(first, self.orientation)
        self.pixel_format = first.format.name
        self.interlaced = first.interlaced_frame

    def fill(self, out: np.ndarray) -> int:
        """Put the next frames in `out` (contiguous uint8 [T, frame_bytes]) and return how many there were."""
        first, second, third = map(self.orientation.as_stored, clip_planes(out, self.format))
        planes_of = self._rgb_planes if self.format.matrix is None else frame_planes
        count = 0
        for frame in islice(self._frames, len(out)):
            first[count], second[count], third[count] = planes_of(frame)  # NumPy copies without the GIL.
            count += 1
        return count

    def next_rgb(self) -> np.ndarray:
        """The next frame, upright: uint8 [H, W, 3], in FFmpeg's own conversion."""
        pixels = np.empty((self.format.height, self.format.width, 3), np.uint8)
        self.orientation.as_stored(pixels.transpose(2, 0, 1))[:] = self._rgb_planes(next(self._frames))
        return pixels

    def skip(self, count: int) -> None:
        deque(islice(self._frames, count), maxlen=0)

    def close(self) -> None:
        self._frames = iter(())
        self._resources.close()

    def _rgb_planes(self, frame: av.VideoFrame) -> list[np.ndarray]:
        with reporting(self.path, f"its pixel format, {frame.format.name}, can't be converted"):
            rgb = self._reformatter.reformat(frame, format="rgb24", threads=1)
        return list(rgb.to_ndarray().transpose(2, 0, 1))

    def _open_file(self, stack: ExitStack) -> Iterator[av.VideoFrame]:
        if is_webp(self.path):
            self.codec = "webp"
            self.fps, repeats = webp_timing(self.path, DEFAULT_FPS)
            stored = stack.enter_context(closing(webp_frames(self.path, len(repeats))))
            return chain.from_iterable(map(repeat, stored, repeats))
        container, stream = stack.enter_context(open_video(self.path))
        self.fps = float(stream.average_rate or stream.guessed_rate or DEFAULT_FPS)
        self.codec, self.codec_header = stream.codec_context.codec.canonical_name, stream.codec_context.extradata
        frames = self._decode(container, stream)
        if container.format.name != "gif":
            return frames
        self.fps, repeats = gif_timing(self.path)
        return chain.from_iterable(map(repeat, frames, repeats))

    def _decode(self, container: InputContainer, stream: VideoStream) -> Iterator[av.VideoFrame]:
        codec = stream.codec_context
        codec.thread_count = 1
        # FFmpeg would otherwise paint over damage with pixels of earlier frames.
        codec.options = {"err_detect": "explode"}
        with reporting(self.path, "its picture data is damaged"):
            for packet in chain(checked_packets(self.path, container, stream), [None]):
                yield from codec.decode(packet)

    def _alike(self, frames: Iterator[av.VideoFrame]) -> Iterator[av.VideoFrame]:
        first_shape = None
        for count, frame in enumerate(frames):
            if frame.is_corrupt:
                raise VideoError(f"{self.path}: its picture data is damaged at frame {count}")
            shape = frame.width, frame.height, frame.format.name
            first_shape = first_shape or shape
            if shape != first_shape:
                change = "from {}x{} {} to {}x{} {}".format(*first_shape, *shape)
                raise VideoError(f"{self.path}: its size or pixel format changes at frame {count}, {change}")
            yield frame


def frames_at(path: Path, indices: Iterable[int]) -> Iterator[np.ndarray]:
    """uint8 [H, W, 3] for each of the rising indices, up to the video's end."""
    with closing(FrameDecoder(path)) as decoder, suppress(StopIteration):
        read = 0
        for index in indices:
            decoder.skip(index - read)
            read = index + 1
            yield decoder.next_rgb()


def spread_frames(path: Path, most: int, kept: Callable[[np.ndarray], np.ndarray]) -> list[np.ndarray]:
    """What is `kept` of evenly spaced frames [H, W, 3], the first and the last among them. It reads the video once."""
    frames, stride, count = list[np.ndarray](), 1, 0
    with closing(FrameDecoder(path)) as decoder, suppress(StopIteration):
        while True:
            last = decoder.next_rgb()
            if count % stride == 0:
                frames.append(kept(last))
            if len(frames) == most:
                frames, stride = frames[::2], 2 * stride
            limits.check_length(path, count := count + 1)
    return frames if (count - 1) % stride == 0 else [*frames, kept(last)]
