"""A question's frames as one MP4, cached for all models."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from hashlib import sha256
from io import BytesIO
from pathlib import Path

import av
import numpy as np
from filelock import FileLock

from vrbench.errors import InputError
from vrbench.questions.question import Frame
from vrbench.records.files import cache_folder, write_atomically, write_json
from vrbench.video.pictures import read_image

FORMAT_VERSION = 2
_JPEG_MARK = b"\xff\xd8"
_LOSSLESS = ("libx264rgb", "rgb24", {"crf": "0", "preset": "fast"})
_LOSSY = ("libx264", "yuv420p", {"crf": "18", "preset": "medium"})


def clip_bytes(frames: Sequence[Frame], fps: float, *, lossy: bool) -> bytes:
    """A cached clip is used only if it matches its receipt's checksum."""
    encoding = _LOSSY if lossy else _LOSSLESS
    key = sha256(
        json.dumps([FORMAT_VERSION, [_identity(frame) for frame in frames], fps, encoding]).encode()
    ).hexdigest()
    path = cache_folder() / "clips" / f"{key}.mp4"
    receipt_path = path.with_suffix(".json")
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        with suppress(OSError, ValueError, KeyError):
            video = path.read_bytes()
            if sha256(video).hexdigest() == json.loads(receipt_path.read_bytes())["video_sha256"]:
                return video
        frame_hashes: list[str] = []
        pictures = _pictures(frames, frame_hashes)
        with write_atomically(path) as partial:
            size_xy = _encode(map(_padded_to_even, pictures) if lossy else pictures, partial, fps, *encoding)
        video = path.read_bytes()
        receipt = {"frame_sha256": frame_hashes, "size_xy": size_xy, "count": len(frames)}
        write_json(
            receipt_path, {"format_version": FORMAT_VERSION, "video_sha256": sha256(video).hexdigest()} | receipt
        )
        return video


def _identity(frame: Frame) -> object:
    """A local copy may bear its original's name and yet differ from it."""
    if frame.path is None:
        return frame.name
    status = frame.path.stat()
    return frame.name, str(frame.path), status.st_size, status.st_mtime_ns


def _pictures(frames: Sequence[Frame], hashes: list[str]) -> Iterator[np.ndarray]:
    """(height, width, 3), one at a time. The published protocol passes every frame through JPEG."""
    size_xy = None
    for frame in frames:
        data = frame.read()
        hashes.append(sha256(data).hexdigest())
        picture = read_image(data, name=frame.name)
        if not data.startswith(_JPEG_MARK):
            picture.save(jpeg := BytesIO(), "JPEG", quality=100, subsampling=0)
            picture = read_image(jpeg.getvalue())
        if picture.size != (size_xy := size_xy or picture.size):
            raise InputError(f"{frame.name}: a video's frames must share one size, not {size_xy} and {picture.size}")
        yield np.asarray(picture)


def _padded_to_even(pixels: np.ndarray) -> np.ndarray:
    return np.pad(pixels, ((0, pixels.shape[0] % 2), (0, pixels.shape[1] % 2), (0, 0)))


def _encode(
    pictures: Iterable[np.ndarray], path: Path, fps: float, codec: str, pixel_format: str, options: dict[str, str]
) -> tuple[int, int]:
    try:
        with av.open(str(path), "w", options={"movflags": "+faststart"}) as container:
            stream = container.add_stream(codec, rate=Fraction(fps).limit_denominator(1001), options=dict(options))
            assert isinstance(stream, av.VideoStream)
            stream.pix_fmt = pixel_format
            for index, pixels in enumerate(pictures):
                if not index:
                    stream.height, stream.width = pixels.shape[:2]
                container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
            container.mux(stream.encode())
            return stream.width, stream.height
    except av.FFmpegError as error:
        raise InputError(f"its frames can't be encoded with {codec}: {error.strerror}") from error
