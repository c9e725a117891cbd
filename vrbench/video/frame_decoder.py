"""The CPU decoder, with no torch. It uses one thread, because many videos are read at once."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from itertools import chain, islice, repeat
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from vrbench.errors import VideoError
from vrbench.kernels.frame_format import FrameFormat, YuvMatrix
from vrbench.levels.folders import is_still
from vrbench.video import limits
from vrbench.video.animations import gif_timing, is_webp, webp_frames, webp_timing
from vrbench.video.container import checked_packets, open_video, reporting
from vrbench.video.frame_folder import folder_frames
from vrbench.video.pictures import Pixels, read_picture

PLANAR_420 = ("yuv420p", "yuvj420p")
FULL_RANGE = 2
# The red and blue weights of luma, by the matrix codes of ITU-T H.273. Other codes, and none, mean BT.601.
BT601_WEIGHTS = (0.299, 0.114)
LUMA_WEIGHTS = {1: (0.2126, 0.0722), 4: (0.30, 0.11), 7: (0.212, 0.087), 9: (0.2627, 0.0593), 10: (0.2627, 0.0593)}

DEFAULT_FPS = 24.0


class Orientation(NamedTuple):
    """A stored frame is mirrored top to bottom if `mirrored`, and then turned anticlockwise."""

    mirrored: bool
    quarter_turns: int

    def as_stored(self, upright: np.ndarray) -> np.ndarray:
        """A view of planes [..., H, W] such that stored planes copied into it stand upright."""
        turned_back = np.rot90(upright, -self.quarter_turns, (-2, -1))
        return np.flip(turned_back, -2) if self.mirrored else turned_back


UPRIGHT = Orientation(mirrored=False, quarter_turns=0)


def orientation_of(frame: av.VideoFrame) -> Orientation:
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return UPRIGHT
    a, b, _, c, d, *_ = memoryview(bytes(matrix)).cast("i")
    # A matrix with no area has no angle, and players ignore it. The angle of any other is that of its x axis.
    area = a * d - b * c
    return Orientation(area < 0, round(frame.rotation / 90) % 4) if area else UPRIGHT


def upright_format(frame: av.VideoFrame, orientation: Orientation) -> FrameFormat:
    """8-bit 4:2:0 stays YUV, with the matrix that its tags name. Anything else becomes RGB."""
    width, height = (frame.height, frame.width) if orientation.quarter_turns % 2 else (frame.width, frame.height)
    # Turning or mirroring an odd size would move the half-covered chroma samples to the wrong edge.
    if frame.format.name not in PLANAR_420 or (orientation != UPRIGHT and (width % 2 or height % 2)):
        return FrameFormat(width, height)
    full_range = frame.color_range == FULL_RANGE or frame.format.name == "yuvj420p"
    weights = LUMA_WEIGHTS.get(frame.colorspace, BT601_WEIGHTS)
    return FrameFormat(width, height, YuvMatrix.from_weights(*weights, full_range=full_range))


def clip_planes(clip: np.ndarray, form: FrameFormat) -> list[np.ndarray]:
    """uint8 [T, frame_bytes] as three views [T, rows, columns]."""
    count, width, height = len(clip), form.width, form.height
    rows, columns = (height, width) if form.matrix is None else ((height + 1) // 2, (width + 1) // 2)
    others = clip[:, width * height :].reshape(count, 2, rows, columns)
    return [clip[:, : width * height].reshape(count, height, width), others[:, 0], others[:, 1]]


def frame_planes(frame: av.VideoFrame) -> list[np.ndarray]:
    """An 8-bit planar frame as views [rows, columns] that skip the padding after each row."""
    return [np.ndarray((p.height, p.width), np.uint8, p, 0, (p.line_size, 1)) for p in frame.planes]  # type: ignore[arg-type]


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


def read_first_frame(path: Path) -> Pixels:
    """Of a video or a folder of frames. A picture is its own."""
    if is_still(path):
        return read_picture(path)
    with closing(FrameDecoder(path)) as video:
        return video.next_rgb()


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
