"""Writing H.264 MP4s: yuv420p, BT.601, limited range. The same frames and settings give the same bytes."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from vrbench.errors import InputError
from vrbench.records.files import DRAFT_FOLDER, naming
from vrbench.video.frame_decoder import frame_planes

if TYPE_CHECKING:  # A report encodes videos in the process that scores, which must not load torch.
    from torch import Tensor

DEFAULT_PRESET = "veryfast"
COLOUR_TAGS = {"colorspace": "smpte170m", "color_range": "tv"}


def write_video(
    path: Path,
    chunks: Iterable["Tensor"],
    *,
    fps: float = 24,
    preset: str = DEFAULT_PRESET,
    crf: int = 23,
    threads: int = 1,
) -> None:
    """`chunks` are uint8 RGB [T, 3, H, W] on any device. H.264 has no odd 4:2:0 sizes, so an odd edge is repeated."""
    reformatter = VideoReformatter()
    frames = (
        reformatter.reformat(_even_frame(rgb), format="yuv420p", interpolation="AREA", threads=1)
        for chunk in chunks
        for rgb in chunk.cpu().numpy()
    )
    _encode(path, frames, fps, preset, crf, threads)


def write_i420_video(
    path: Path, frames: Iterable[np.ndarray], *, fps: float = 24, preset: str = DEFAULT_PRESET, crf: int = 23
) -> None:
    """From uint8 [H * 3 / 2, W] of even size, with no copy. A frame may be overwritten once the next is asked for."""
    _encode(path, (av.VideoFrame.from_numpy_buffer(frame, "yuv420p") for frame in frames), fps, preset, crf, 1)


def _even_frame(rgb: np.ndarray) -> av.VideoFrame:
    red, green, blue = rgb
    height, width = red.shape
    frame = av.VideoFrame(width + width % 2, height + height % 2, "gbrp")
    for target, plane in zip(frame_planes(frame), (green, blue, red), strict=True):
        target[:height, :width] = plane
        target[height:, :width] = plane[-1]
        target[:, width:] = target[:, width - 1 : width]
    return frame


def _encode(path: Path, frames: Iterator[av.VideoFrame], fps: float, preset: str, crf: int, threads: int) -> None:
    first = next(frames, None)
    if first is None:
        raise InputError(f"{path}: there are no frames to write")
    path.parent.mkdir(parents=True, exist_ok=True)
    with naming(path), TemporaryDirectory(dir=path.parent, prefix=DRAFT_FOLDER) as folder:
        draft = Path(folder, "draft")
        with av.open(f"file:{draft}", "w", format="mp4", container_options={"movflags": "+faststart"}) as container:
            # cpu-independent keeps x264 from choosing its arithmetic by the processor.
            options = {"preset": preset, "crf": str(crf), "x264-params": "cpu-independent=1", **COLOUR_TAGS}
            stream = container.add_stream("libx264", Fraction(fps).limit_denominator(1001), options)
            assert isinstance(stream, av.VideoStream)
            stream.width, stream.height, stream.pix_fmt = first.width, first.height, "yuv420p"
            stream.codec_context.thread_count = threads
            for index, frame in enumerate(chain([first], frames)):
                if (frame.width, frame.height) != (first.width, first.height):
                    raise InputError(f"{path}: frame {index} is not the size of the first")
                frame.pts = index
                container.mux(stream.encode(frame))
            container.mux(stream.encode(None))
        draft.replace(path)
