"""Opening a video file and reading its packets, with the checks for damage that every decoder shares.

A cut can't be seen in a file that states no length, such as MPEG-TS. H.264 has no checksums, so no decoder sees damage
that still parses.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from vrbench.errors import VideoError
from vrbench.levels.folders import UNREAD_SUFFIXES
from vrbench.video import limits

# FFmpeg picks a format by content, and some formats are playlists that would open other files or URLs.
SELF_CONTAINED = {"protocol_whitelist": "file", "format_whitelist": "mov,matroska,avi,gif,mpegts,flv,ogg"}
# Muxers differ on whether the last frame and an audio encoder's padding count towards the duration.
DURATION_SLACK_S = 0.25


@contextmanager
def reporting(path: Path, cause: str) -> Iterator[None]:
    """Turn a failure of FFmpeg or of the file system into a VideoError."""
    try:
        yield
    except (av.FFmpegError, OSError) as error:
        raise VideoError(f"{path}: {cause} ({error.strerror})") from error


def require_file(path: Path) -> None:
    """Checked without opening it: opening a pipe waits for ever."""
    with reporting(path, "the file can't be opened"):
        if not path.exists():
            raise VideoError(f"{path}: {'it is a link to nothing' if path.is_symlink() else 'there is no such file'}")
        if not path.is_file():
            raise VideoError(f"{path}: it is not a regular file")
        size = path.stat().st_size
    if not size:
        raise VideoError(f"{path}: the file is empty")
    limits.check_bytes(path, size)


@contextmanager
def open_video(path: Path, **options: str) -> Iterator[tuple[InputContainer, VideoStream]]:
    """The container and its first video stream, whose header is within the limits."""
    require_file(path)
    if path.suffix.lower() in UNREAD_SUFFIXES:
        raise VideoError(f"{path}: {path.suffix} videos are not read; convert it to MP4, or to a folder of frames")
    with reporting(path, "it is not a video, or its header is damaged or cut off"):
        container = av.open(f"file:{path}", "r", container_options=SELF_CONTAINED | options, metadata_errors="replace")
    with container:
        streams = [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]
        if not streams:
            raise VideoError(f"{path}: it has no video stream")
        stream = streams[0]
        if stream.codec_context is None:
            raise VideoError(f"{path}: its video codec is unknown")
        limits.check_size(path, stream.codec_context.width, stream.codec_context.height)
        limits.check_length(path, stream.frames)
        yield container, stream


def checked_packets(path: Path, container: InputContainer, stream: VideoStream) -> Iterator[av.Packet]:
    """The stream's packets, one a frame. Raises VideoError if one is incomplete or some are missing."""
    count = 0
    with reporting(path, "the file is damaged or cut short"):
        if not stream.frames:
            _check_uncounted_length(path)
        for packet in container.demux(stream):
            if packet.is_corrupt:
                raise VideoError(f"{path}: the file is cut short or damaged after {count} frames")
            if packet.size:
                count += 1
                limits.check_length(path, count)
                yield packet
        if "mp4" not in container.format.name:
            _check_duration(path)
        elif count < stream.frames:
            _check_stored_frames(path)


def _check_uncounted_length(path: Path) -> None:
    # Counting packets is far quicker than decoding up to the limit.
    with open_video(path) as (container, stream):
        for count, _ in enumerate((packet for packet in container.demux(stream) if packet.size), start=1):
            limits.check_length(path, count)


def _check_stored_frames(path: Path) -> None:
    # An edit list may skip stored frames, so count again without it.
    with open_video(path, ignore_editlist="1") as (container, stream):
        stored = sum(packet.size > 0 for packet in container.demux(stream))
        if stored < stream.frames:
            raise VideoError(f"{path}: the file is cut short: its header lists {stream.frames} frames, it has {stored}")


def _check_duration(path: Path) -> None:
    with open_video(path) as (container, stream):
        # FFmpeg scales an AVI's duration down to the bytes that are there, but keeps its frame count.
        counted_s = float(stream.frames / stream.average_rate) if stream.average_rate else 0
        listed_s = counted_s if container.format.name == "avi" else (container.duration or 0) / av.time_base
        ends = (((p.pts or p.dts or 0) + (p.duration or 0)) * p.time_base for p in container.demux() if p.size)
        stored_s = float(max(ends, default=0))
        frame_s = float(1 / (stream.average_rate or 1))
        if stored_s + frame_s + DURATION_SLACK_S < listed_s:
            raise VideoError(
                f"{path}: the file is cut short: its header lists {listed_s:.1f} s, it has {stored_s:.1f} s"
            )
