import struct
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import torch

from tests.support.videos import encode, moving_square, overwrite, read_all, read_rgb
from vrbench.kernels.frames import BT601
from vrbench.video.reader import PyAvReader, first_frame
from vrbench.video.resized import ResizedReader

KINDS = {
    "untagged.mp4": {},
    "bt709.mp4": {"options": {"colorspace": "bt709"}, "convert": {"dst_colorspace": "ITU709"}},
    "bt2020.mp4": {"options": {"colorspace": "bt2020nc"}, "convert": {"dst_colorspace": 9}},
    "full.mp4": {"options": {"color_range": "pc"}, "convert": {"dst_color_range": "JPEG"}},
    "444.mp4": {"pixel_format": "yuv444p"},
    "10bit.mp4": {"pixel_format": "yuv420p10le"},
    "hevc.mp4": {"codec": "libx265", "options": {"x265-params": "log-level=none"}},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"crf": "10"}},
    "h264.mkv": {},
    "mpeg4.avi": {"codec": "mpeg4", "options": {"qmin": "1", "qmax": "1"}},
    "a name: é%d.mp4": {},
}


def mean_error(actual, expected):
    assert actual.shape == expected.shape
    return (actual.float() - expected).abs().mean()


@pytest.mark.slow
@pytest.mark.parametrize("name", KINDS)
def test_every_kind_of_file_gives_its_colours_back(decoders, tmp_path, name):
    clip = moving_square()
    reader = decoders.open(encode(tmp_path / name, clip, **KINDS[name]))
    assert reader.fps == pytest.approx(24)
    assert mean_error(read_rgb(reader), clip) < 3


@pytest.mark.parametrize("chunk", [1, 8, 40, 64])
def test_decoders_agree_whatever_the_chunk(decoders, video, chunk):
    reader, cpu = decoders.open(video), PyAvReader(video)
    expected = read_all(cpu) if reader.format.matrix else read_rgb(cpu).flatten(1)
    assert mean_error(read_all(reader, chunk), expected) <= (0 if reader.format.matrix else 1)
    assert (len(expected), cpu.format.matrix) == (40, BT601)
    assert (reader.decoder, reader.fallback_reason) == (decoders.name, None)


def test_threads_share_the_decoders(decoders, tmp_path):
    paths = [encode(tmp_path / f"{n}.mp4", moving_square(10 + n, 96 + 2 * (n % 2))) for n in range(4)]
    alone = [read_all(decoders.open(path)) for path in paths]
    with ThreadPoolExecutor(4) as pool:
        together = pool.map(lambda path: read_all(decoders.open(path)), paths * 3)
    assert all(torch.equal(*pair) for pair in zip(together, alone * 3, strict=True))


@pytest.mark.slow
@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_rotation_tags_turn_frames_as_opencv_does(decoders, tmp_path, degrees):
    path = encode(tmp_path / "turned.mp4", moving_square(), rotation=degrees)
    capture = cv2.VideoCapture(str(path))
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    expected = torch.from_numpy(capture.read()[1]).permute(2, 0, 1).flip(0)
    reader = decoders.open(path)
    assert mean_error(read_rgb(reader)[0], expected) < 1.5
    assert decoders.name == "pyav" or "rotation" in reader.fallback_reason


def with_display_matrix(path, a, b, c, d):
    """The track header's matrix, which shows the stored pixel (x, y) at (a x + c y, b x + d y)."""
    overwrite(path, path.read_bytes().index(b"tkhd") + 44, struct.pack(">5i", *(n << 16 for n in (a, b, 0, c, d))))
    return path


MATRICES = {
    "left to right": ((-1, 0, 0, 1), lambda clip: clip.flip(3)),
    "top to bottom": ((1, 0, 0, -1), lambda clip: clip.flip(2)),
    "on the diagonal": ((0, 1, 1, 0), lambda clip: clip.mT),
    "on the other diagonal": ((0, -1, -1, 0), lambda clip: clip.mT.flip(2, 3)),
    "all zero": ((0, 0, 0, 0), lambda clip: clip),
}


@pytest.mark.slow
@pytest.mark.parametrize(("matrix", "shown"), MATRICES.values(), ids=MATRICES)
@pytest.mark.parametrize(("codec", "size"), [("libx264", (96, 64)), ("libvpx-vp9", (95, 63))])
def test_mirroring_tags_are_applied(decoders, tmp_path, matrix, shown, codec, size):
    clip = moving_square(3, *size)
    path = with_display_matrix(encode(tmp_path / "mirrored.mp4", clip, codec, options={"crf": "10"}), *matrix)
    assert mean_error(read_rgb(decoders.open(path)), shown(clip)) < 3


def test_an_edit_list_hides_frames_and_is_not_damage(decoders, tmp_path):
    clip = moving_square(40)
    path = encode(tmp_path / "trimmed.mp4", clip, options={"g": "8"}, first_pts=-19)
    assert mean_error(read_rgb(decoders.open(path)), clip[19:]) < 3


@pytest.mark.slow
@pytest.mark.parametrize("size", [(96, 64), (48, 32), (131, 77), (50, 90)])
@pytest.mark.parametrize("name", ["bt709.mp4", "444.mp4", "vp9.webm"])
def test_resizing_equals_opencv_on_our_colours(tmp_path, name, size):
    clip = moving_square(9, 95, 63) if name == "vp9.webm" else moving_square(9)
    path = encode(tmp_path / name, clip, **KINDS[name])
    whole = read_rgb(PyAvReader(path))
    expected = np.stack([cv2.resize(frame, size) for frame in whole.permute(0, 2, 3, 1).numpy()])
    assert np.array_equal(read_rgb(ResizedReader(path, *size)).permute(0, 2, 3, 1), expected)
    assert torch.equal(first_frame(path), whole[0])


@pytest.mark.slow
def test_real_model_videos_decode_alike(decoders, shared):
    path = min((shared / "real" / "outputs" / "wan-r1").rglob("*.mp4"))
    reader, cpu = decoders.open(path), PyAvReader(path)
    frames, expected = read_all(reader), read_all(cpu)
    assert (len(frames), reader.fallback_reason) == (len(expected), None)
    assert reader.format.matrix is None or torch.equal(frames, expected)
