"""The videos that NVDEC and decord are trusted with: upright, progressive, 8-bit 4:2:0 H.264 or HEVC of one size."""

import re
from collections.abc import Generator, Iterable, Iterator

import av
from av.bitstream import BitStreamFilterContext

from vrbench.video.container import checked_packets, open_video
from vrbench.video.frame_decoder import UPRIGHT
from vrbench.video.reader import PyAvReader

# A start code, the header byte of a sequence parameter set, and its bytes up to the next start code.
SEQUENCE_HEADERS = {
    "h264": re.compile(rb"\0\0\x01[\x27\x47\x67](.*?)\0\0[\0\x01]", re.DOTALL),
    "hevc": re.compile(rb"\0\0\x01\x42(.*?)\0\0[\0\x01]", re.DOTALL),
}


class UnsuitableError(Exception):
    """This video should go to the CPU reader. The message says why."""


def require_plain(video: PyAvReader) -> None:
    if video.codec not in SEQUENCE_HEADERS:
        raise UnsuitableError(f"its codec is {video.codec}")
    if video.orientation != UPRIGHT:
        raise UnsuitableError("it has a rotation or mirroring tag")
    if video.format.matrix is None:
        raise UnsuitableError(f"its pixel format is {video.pixel_format}")
    if video.interlaced:
        raise UnsuitableError("it is interlaced")


def plain_packets(video: PyAvReader, most_frames: int) -> Generator[tuple[av.Packet, int], None, None]:
    """Checked packets with start codes (Annex B), each with the number of frames that it should give."""
    headers: set[bytes] = set()
    # No decoder is allowed, or FFmpeg would decode frames only to learn their format.
    with open_video(video.path, codec_whitelist="none") as (container, stream):
        annex_b = BitStreamFilterContext(f"{video.codec}_mp4toannexb", stream)
        for group in _grouped(checked_packets(video.path, container, stream), most_frames):
            # Units carry their own lengths or start codes, so joined packets are one valid packet.
            (packet,) = annex_b.filter(group[0] if len(group) == 1 else av.Packet(b"".join(map(bytes, group))))
            if packet.is_keyframe:
                headers.update(SEQUENCE_HEADERS[video.codec].findall(bytes(packet)))
                # Both decoders would scale frames of a new size to the old one without a word.
                if len(headers) > 1:
                    raise UnsuitableError("its sequence header changes")
            yield packet, len(group)


def _grouped(packets: Iterable[av.Packet], most: int) -> Iterator[list[av.Packet]]:
    """A key frame stays alone, since joining would lose its flag and any new header that comes beside its data."""
    group: list[av.Packet] = []
    for packet in packets:
        if packet.is_discard:
            raise UnsuitableError("an edit list hides some of its frames")
        if packet.is_keyframe and group:
            yield group
            group = []
        group.append(packet)
        if packet.is_keyframe or len(group) == most:
            yield group
            group = []
    if group:
        yield group
