import os

import numpy as np
import pytest
from PIL import ExifTags, Image, PngImagePlugin

from vrbench.errors import InputError
from vrbench.games.maze import Maze
from vrbench.levels.folders import is_video_file
from vrbench.render.skins.folder import read_skin, write_skin
from vrbench.render.skins.lookup import find_skin
from vrbench.video.frame_decoder import FrameDecoder
from vrbench.video.pictures import is_ordinary, read_picture

RGB = np.kron(np.random.default_rng(0).integers(0, 256, (2, 3, 3), np.uint8), np.ones((16, 16, 1), np.uint8))
IMAGE = Image.fromarray(RGB)
GREY = np.asarray(IMAGE.convert("L"))


@pytest.mark.parametrize(
    ("name", "image", "options", "expected"),
    [
        ("a.png", IMAGE.convert("RGBA"), {}, RGB),
        ("a.png", IMAGE.quantize(8), {"transparency": bytes([0, 128])}, RGB),
        ("a.png", IMAGE.convert("LA"), {}, GREY[..., None]),
        ("a.png", Image.fromarray(GREY.astype(np.uint16) * 257), {}, GREY[..., None]),
        ("a.png", Image.fromarray(GREY.astype(np.uint16) * 257), {"transparency": 0}, GREY[..., None]),
        ("a.jpg", IMAGE.convert("CMYK"), {"quality": 100}, RGB),
        ("a.webp", IMAGE, {"lossless": True}, RGB),
    ],
)
def test_every_mode_gives_the_same_pixels(tmp_path, name, image, options, expected):
    image.save(path := tmp_path / name, **options)
    for source in (path, path.read_bytes()):
        pixels = read_picture(source)
        assert (pixels.dtype, pixels.shape) == (np.uint8, RGB.shape)
        assert np.abs(pixels.astype(int) - expected).max() <= 2
    assert read_picture(path, "RGBA").shape == (*RGB.shape[:2], 4)


@pytest.mark.parametrize("suffix", [".png", ".webp"])
def test_a_picture_is_turned_as_its_exif_says(tmp_path, suffix):
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    IMAGE.rotate(90, expand=True).save(path := tmp_path / f"a{suffix}", exif=exif, lossless=True)
    np.testing.assert_array_equal(read_picture(path), RGB)
    assert not is_ordinary(path)


@pytest.mark.parametrize("size", [(12_000, 8), (12_000, 12_000), (14_000, 14_000)])
def test_a_huge_picture_is_refused_before_its_pixels_are_read(tmp_path, monkeypatch, recwarn, size):
    Image.new("1", size).save(tmp_path / "huge.png", compress_level=1)
    monkeypatch.setattr(PngImagePlugin.PngImageFile, "load", lambda _: pytest.fail("it was decoded"))
    with pytest.raises(InputError, match=r"huge\.png.*limit of 8192 px"):
        read_picture(tmp_path / "huge.png")


def test_what_is_no_picture_is_named_with_the_cause(tmp_path):
    IMAGE.save(tmp_path / "cut.png")
    os.truncate(tmp_path / "cut.png", 70)
    os.mkfifo(tmp_path / "pipe.png")
    (tmp_path / "page.png").write_text("<html>")
    for name, cause in {"cut": "truncated", "pipe": "regular file", "page": "not a PNG", "gone": "No such"}.items():
        with pytest.raises(InputError, match=f"{name}.png can't be read as a picture: .*{cause}"):
            read_picture(tmp_path / f"{name}.png")


def test_a_skin_may_have_16_bit_and_webp_tiles(tmp_path):
    write_skin(Maze.skin_spec, find_skin(Maze.skin_spec), tmp_path)
    Image.fromarray(np.full((32, 32), 100 * 257, np.uint16)).save(tmp_path / "wall.png")
    (tmp_path / "floor.png").unlink()
    Image.new("RGB", (32, 32), (1, 2, 3)).save(tmp_path / "floor.webp", lossless=True)
    images = read_skin(Maze.skin_spec, tmp_path).images
    assert [images[name].getpixel((5, 5)) for name in ("wall", "floor")] == [(100, 100, 100, 255), (1, 2, 3, 255)]


@pytest.mark.parametrize(("frame_ms", "fps", "levels"), [(50, 20, [0, 0, 0, 90, 200, 200]), (0, 24, [0, 90, 200])])
def test_an_animated_webp_keeps_its_rate_and_its_pauses(tmp_path, frame_ms, fps, levels):
    first, *rest = (Image.new("RGB", (32, 16), (level,) * 3) for level in levels)
    first.save(path := tmp_path / "a.WEBP", save_all=True, append_images=rest, duration=frame_ms, lossless=True)
    first.save(tmp_path / "still.webp")
    assert is_video_file(path) and not is_video_file(tmp_path / "still.webp")
    video = FrameDecoder(path)
    clip = np.empty((10, video.format.frame_bytes), np.uint8)
    assert (video.fps, clip[: video.fill(clip), 0].tolist()) == (fps, levels)
    video.close()
