import random
import wave

import av
import pytest

from tests.support.videos import encode, moving_square, overwrite, packet_spans, read_all
from vrbench.errors import VideoError
from vrbench.video import limits
from vrbench.video.reader import PyAvReader


def assert_refused(open_reader, path, cause):
    with pytest.raises(VideoError, match=cause) as raised:
        read_all(open_reader(path))
    assert str(path) in str(raised.value)


@pytest.mark.parametrize(("content", "cause"), [(b"", "empty"), (b"<html>404</html>", "not a video")])
def test_files_that_are_not_videos(decoders, video, content, cause):
    video.write_bytes(content)
    assert_refused(decoders.open, video, cause)


def test_a_missing_file(tmp_path):
    assert_refused(PyAvReader, tmp_path / "absent.mp4", "no such file")


def test_a_playlist_does_not_open_other_files(video):
    playlist = video.with_name("list.mp4")
    playlist.write_text(f"ffconcat version 1.0\nfile {video.name}\n")
    assert_refused(PyAvReader, playlist, "not a video")


def test_sound_alone(tmp_path):
    with wave.open(str(tmp_path / "sound.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000))
    with av.open(str(tmp_path / "sound.wav")) as source, av.open(str(tmp_path / "sound.mp4"), "w") as target:
        stream = target.add_stream("aac", 8000)
        for frame in [*source.decode(audio=0), None]:
            target.mux(stream.encode(frame))
    assert_refused(PyAvReader, tmp_path / "sound.mp4", "no video stream")


@pytest.mark.parametrize("extra_bytes", [0, 5])
def test_a_download_cut_short(decoders, video, extra_bytes):
    video.write_bytes(video.read_bytes()[: packet_spans(video)[30][0] + extra_bytes])
    assert_refused(decoders.open, video, "cut short")


@pytest.mark.parametrize(("name", "codec"), [("a.mkv", "libx264"), ("a.avi", "mpeg4"), ("a.mp4", "libx264")])
def test_other_files_cut_short(decoders, tmp_path, name, codec):
    path = encode(tmp_path / name, moving_square(60), codec)
    path.write_bytes(path.read_bytes()[: packet_spans(path)[30][0]])
    assert_refused(decoders.open, path, "cut (short|off)")


def test_a_header_that_overstates_its_frames(decoders, video):
    overwrite(video, video.read_bytes().index(b"stts") + 12, (80).to_bytes(4, "big"))
    assert_refused(decoders.open, video, "lists 80 frames, it has 40")


def test_a_destroyed_packet(decoders, video):
    offset, size = packet_spans(video)[25]
    overwrite(video, offset, b"\xff" * size)
    assert_refused(decoders.open, video, "damaged")


@pytest.mark.parametrize("seed", range(4))
def test_damage_inside_a_packet(video, seed):
    offset, size = packet_spans(video)[0]
    overwrite(video, offset + size - 80, random.Random(seed).randbytes(16))
    assert_refused(PyAvReader, video, "damaged")


def test_a_change_of_size(decoders, tmp_path):
    parts = [encode(tmp_path / f"{width}.ts", moving_square(20, width), first_pts=width) for width in (96, 128)]
    joined = tmp_path / "joined.mp4"
    with av.open(str(parts[0])) as first, av.open(str(parts[1])) as second, av.open(str(joined), "w") as target:
        stream = target.add_stream_from_template(first.streams.video[0])
        for packet in [*first.demux(), *second.demux()]:
            if packet.size:
                packet.stream = stream
                target.mux(packet)
    assert_refused(decoders.open, joined, "changes at frame 20, from 96x64 yuv420p to 128x64")


def test_too_wide(tmp_path):
    assert_refused(PyAvReader, encode(tmp_path / "wide.mp4", moving_square(1, 4098, 32)), "limit of 4096 px")


@pytest.mark.parametrize("name", ["counted.mp4", "uncounted.mkv"])
def test_too_long(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "MAX_FRAMES", 19)
    assert_refused(PyAvReader, encode(tmp_path / name, moving_square(20)), "limit of 19 frames")
