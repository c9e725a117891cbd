"""Through Scorer: every form of a video gets the clean one's verdict, and every broken one is an error row."""

import os
import unicodedata
from fractions import Fraction
from functools import partial
from random import Random

import av
import numpy as np
import pytest
import torch
from PIL import Image

from tests.support.levels import drawn
from tests.support.played import score_played
from tests.support.videos import encode, moving_square, overwrite, packet_spans, read_rgb
from vrbench import ScoreSettings, find_levels, pair_videos
from vrbench.errors import VideoError
from vrbench.games.filming import frames_of, picture, write_png
from vrbench.jobs.score import save_picture
from vrbench.kernels.frames import to_grey
from vrbench.levels.state_file import write_level
from vrbench.models.scripted import perfect, wall_crossing
from vrbench.render.skins.lookup import find_skin
from vrbench.report.drawing.evidence import EvidenceWriter
from vrbench.scoring.row_keys import keys_of, read_contents
from vrbench.video import limits
from vrbench.video.encode import write_video
from vrbench.video.reader import PyAvReader

SIZE = 144, 128
LEVEL, PLACE = "début_0001", "maze/forêt"
FAST = {"preset": "ultrafast"}
VP9 = {"codec": "libvpx-vp9", "options": {"crf": "20", "deadline": "realtime", "cpu-used": "8"}}
h264 = partial(encode, options=FAST)


def pictures(clip):
    return [Image.fromarray(rgb) for rgb in clip.permute(0, 2, 3, 1).numpy()]


def greyed(clip):
    return to_grey(clip)[:, None].expand_as(clip)


def as_gif(path, clip, frame_ms=40):
    first, *rest = (image.quantize(64, Image.Quantize.FASTOCTREE) for image in pictures(clip))
    first.save(path, save_all=True, append_images=rest, duration=frame_ms)
    return path


def as_frames(path, clip, suffix=".png"):
    path.mkdir()
    for index, image in enumerate(pictures(clip)):
        image.save(path / f"frame {index}{suffix}", method=0)
    (path / f"._frame 0{suffix}").write_bytes(b"\0\5\26\7")
    return path


def remuxed(path, clip, before=(), after=(), uneven=False):
    """With sound or cover art before or after the video stream, or with frames of uneven length."""
    plain = h264(path.with_name(".plain.mp4"), clip)
    with av.open(str(plain)) as source, av.open(str(path), "w") as target:
        writers = [add(target) for add in before]
        stream = target.add_stream_from_template(source.streams.video[0])
        writers += [add(target) for add in after]
        for index, packet in enumerate(packet for packet in source.demux() if packet.size):
            packet.stream = stream
            if uneven:
                packet.time_base, packet.duration = Fraction(1, 1000), 20
                packet.pts = packet.dts = 60 * index + 35 * (index % 2) + 500 * (index // 20)
            target.mux(packet)
        for write in writers:
            write()


def sound(target):
    stream = target.add_stream("aac", 8000, layout="mono")
    silence = av.AudioFrame.from_ndarray(np.zeros((1, 80_000), np.float32), "fltp", "mono")
    silence.sample_rate, silence.pts = 8000, 0
    return lambda: target.mux([*stream.encode(silence), *stream.encode(None)])


def cover(target):
    stream = target.add_stream("png", width=32, height=32, pix_fmt="rgb24")
    stream.disposition = av.stream.Disposition.attached_pic
    art = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8), format="rgb24")
    return lambda: target.mux([*stream.encode(art), *stream.encode(None)])


FORMS = {
    "capitals": (".MP4", h264),
    "mov": (".mov", h264),
    **{suffix: (f".{suffix}", h264) for suffix in ("m4v", "avi", "ts", "flv")},
    "ogv": (".ogv", partial(encode, codec="libvpx", options={"deadline": "realtime", "b": "2M"})),
    "vp9": (".webm", partial(encode, **VP9)),
    "gif": (".gif", as_gif),
    "png frames": ("", as_frames),
    "jpeg frames": ("_3", partial(as_frames, suffix=".JPG")),
    "animated webp": (".webp", as_gif),
    "webp frames": (".mp4", partial(as_frames, suffix=".webp")),
    "h265": (".mp4", partial(encode, codec="libx265", options=FAST | {"x265-params": "log-level=none"})),
    "av1": (".mp4", partial(encode, codec="libsvtav1", options={"preset": "11"})),
    "10-bit": (".mp4", partial(h264, pixel_format="yuv420p10le")),
    "444": (".mp4", partial(h264, pixel_format="yuv444p")),
    "grey pixel format": (".mp4", partial(h264, pixel_format="gray")),
    "grey content": (".mp4", lambda path, clip: h264(path, greyed(clip))),
    "grey frames": ("", lambda path, clip: as_frames(path, greyed(clip))),
    "full range": (".mp4", partial(h264, options={"color_range": "pc"}, convert={"dst_color_range": "JPEG"})),
    "bt709": (".mp4", partial(h264, options={"colorspace": "bt709"}, convert={"dst_colorspace": "ITU709"})),
    "odd size": (".webm", lambda path, clip: encode(path, torch.nn.functional.interpolate(clip, (131, 147)), **VP9)),
    "rotated": (".mov", lambda path, clip: h264(path, clip.rot90(-1, (2, 3)), rotation=90)),
    "mirrored": (".mp4", lambda path, clip: h264(path, clip.flip(3), mirrored=True)),
    "variable rate": (".mp4", partial(remuxed, uneven=True)),
    "variable rate mkv": (".mkv", partial(remuxed, uneven=True)),
    "sound": (".mkv", partial(remuxed, after=[sound])),
    "sound first, and a cover": (".mp4", partial(remuxed, before=[sound, cover])),
}


@pytest.fixture(scope="module")
def filmed():
    game = drawn("maze", "easy", 1)
    skin = find_skin(game.skin_spec)
    ways = perfect(game, Random(0)), wall_crossing(game, Random(0))
    return game, picture(game, skin), [torch.cat(list(frames_of(game, skin, way[::2], SIZE))) for way in ways]


def add_level(root, game, image):
    folder = root / "dataset" / PLACE / "easy"
    (folder / "states").mkdir(parents=True)
    write_level(game.level, folder / f"states/{LEVEL}.json")
    write_png(folder / f"images/{LEVEL}.png", image)


def video_path(root, model, ending):
    """With spaces, accents as macOS stores them, and its `._` file."""
    path = root / unicodedata.normalize("NFD", f"videos/modèle {model}/{PLACE}/{LEVEL}{ending}")
    path.parent.mkdir(parents=True)
    path.with_name(f"._{path.name}").write_bytes(b"\0\5\26\7")
    return path


@pytest.fixture
def root(tmp_path, filmed):
    add_level(tmp_path, *filmed[:2])
    return tmp_path


def stored_keys(root):
    return keys_of(read_contents(pair_videos(root / "videos", find_levels(root / "dataset")), 1), ScoreSettings())


@pytest.mark.slow
@pytest.mark.parametrize(("ending", "write"), [(".mp4", h264), *FORMS.values()], ids=["clean", *FORMS])
def test_every_form_gets_the_clean_verdict(root, filmed, ending, write):
    for model, clip in enumerate(filmed[2]):
        write(video_path(root, model, ending), clip)
    results = [scored.result for scored in score_played(root)]
    assert [result.error for result in results] == [None, None]
    verdicts = [(result.solved, result.unsure, [fault.kind for fault in result.faults]) for result in results]
    assert verdicts == [(True, False, []), (False, False, ["through_wall"])]


def test_a_jump_among_few_frames_a_second_is_unsure(root, filmed):
    solved, cheat = filmed[2]
    leap = torch.cat([solved[:6], solved[len(solved) // 2 :]])
    for model, (clip, frame_ms) in enumerate([(leap, 40), (leap, 100), (cheat, 100)]):
        as_gif(video_path(root, model, ".gif"), clip, frame_ms)
    verdicts = [([fault.kind for fault in each.result.faults], each.result.unsure) for each in score_played(root)]
    assert verdicts == [(["jump"], False), (["jump"], True), (["through_wall"], False)]


def test_a_player_that_grey_hides_is_unsure(tmp_path, filmed):
    game, image, (solved, _) = filmed
    floor = to_grey(image)[torch.from_numpy(game.ground().walkable)].median()

    def hidden(clip):
        """The colours stay, but all that has one is as bright as the floor."""
        tint = (clip.float() - greyed(clip)) / 6
        coloured = tint.abs().amax(1, keepdim=True) > 2
        return (torch.where(coloured, floor, greyed(clip)) * 0.6 + 50 + tint).round().byte()

    add_level(tmp_path, game, hidden(image[None])[0])
    h264(video_path(tmp_path, 0, ".mp4"), greyed(hidden(solved)))
    assert score_played(tmp_path)[0].result.unsure


def test_a_gif_gets_its_merged_frames_back(tmp_path):
    clip = moving_square(5)[[0, 0, 0, 1, 2, 3, 3, 4, 4, 4, 4, 4, 4]]
    frames = read_rgb(PyAvReader(as_gif(tmp_path / "held.gif", clip)))
    assert len(packet_spans(tmp_path / "held.gif")) == 5
    assert frames.unique_consecutive(dim=0, return_counts=True)[1].tolist() == [3, 1, 1, 2, 6]


def test_frames_are_read_in_natural_order_by_every_decoder(decoders, tmp_path):
    clip = moving_square(12)
    assert torch.equal(read_rgb(decoders.open(as_frames(tmp_path / "frames", clip))), clip)


def test_frames_are_drawn_and_keyed_by_their_content(root, filmed):
    folder = as_frames(video_path(root, 0, ""), filmed[2][0][:4])
    (scored,) = score_played(root)
    save_picture(scored, root / "picture.png")
    with EvidenceWriter(root / "evidence", 1) as evidence:
        evidence.add(scored)
    assert Image.open(root / "picture.png").size >= SIZE
    assert len(read_rgb(PyAvReader(root / f"evidence/{scored.result.video}.mp4"))) == 4
    before = stored_keys(root)
    (folder / "notes.txt").touch()
    assert stored_keys(root) == before
    (folder / "frame 0.png").rename(folder / "frame 10.png")
    assert stored_keys(root).keys() == before.keys() and stored_keys(root) != before


def test_which_folders_are_videos(root):
    assert pair_videos(root / "dataset", find_levels(root / "dataset")) == []
    beside, holder = f"a/{LEVEL}", f"b/{LEVEL}"
    files = [f"{beside}.mp4", f"{beside}/0.png", f"{holder}/0.png", f"{holder}/{LEVEL}.mp4", "a/plots_2/loss.png"]
    files += [f"{beside}.webp", "a/logo.webp"]
    for name in [*files, "c/début_0009/0.png"]:
        (root / "videos" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "videos" / name).touch()
    pairings = pair_videos(root / "videos", find_levels(root / "dataset"))
    found = [(pairing.name, bool(pairing.error)) for pairing in pairings]
    assert found == [(f"{beside}.mp4", False), (f"{holder}/{LEVEL}.mp4", False), ("c/début_0009", True)]


def cut(write):
    def make(path, clip):
        write(path, clip)
        os.truncate(path, packet_spans(path)[len(clip) // 2][0])

    return make


def overstated(path, clip):
    write_video(path, [clip])
    overwrite(path, path.read_bytes().index(b"stts") + 12, (900).to_bytes(4, "big"))


def sound_alone(path, _):
    with av.open(str(path), "w") as target:
        sound(target)()


def huge(path, clip):
    os.truncate(h264(path, clip), (limits.MAX_FILE_GIB << 30) + 1)


def one_frame(spoil):
    return lambda path, clip: spoil(as_frames(path, clip[:4]) / "frame 2.png")


BROKEN = {
    "empty": (".mp4", lambda path, _: path.touch(), "is empty"),
    "cut mp4": (".mp4", cut(lambda path, clip: write_video(path, [clip])), "cut short"),
    "cut mp4, header last": (".mp4", cut(h264), "cut off"),
    "cut webm": (".webm", cut(partial(encode, **VP9)), "cut short"),
    "cut gif": (".gif", cut(as_gif), "cut short"),
    "a web page": (".mp4", lambda path, _: path.write_text("<html>404</html>"), "not a video"),
    "cut webp": (".webp", lambda path, clip: os.truncate(as_gif(path, clip[:3]), 300), "cut short"),
    "animated png": (".apng", lambda path, clip: as_gif(path, clip[:3]), "convert it to MP4"),
    "sound alone": (".mp4", sound_alone, "no video stream"),
    "overstated": (".mp4", overstated, "lists 900 frames"),
    "a pipe": (".mp4", lambda path, _: os.mkfifo(path), "not a regular file"),
    "a dangling link": (".mp4", lambda path, _: path.symlink_to("gone.mp4"), "link to nothing"),
    "an empty folder": (".mp4", lambda path, _: path.mkdir(), "no PNG, JPEG or WebP frames"),
    "huge": (".mp4", huge, "limit of 8 GiB"),
    "a cut frame": ("", one_frame(lambda path: os.truncate(path, 200)), "frame 2.png: this frame"),
    "a piped frame": ("", one_frame(lambda path: path.unlink() or os.mkfifo(path)), "not a regular file"),
    "a smaller frame": ("", one_frame(Image.new("RGB", (64, 64)).save), "changes at frame 2"),
    "a wide frame": ("", one_frame(Image.new("RGB", (5000, 8)).save), "limit of 4096 px"),
}


@pytest.mark.parametrize(("ending", "write", "cause"), BROKEN.values(), ids=BROKEN)
def test_a_broken_video_is_one_error_row(root, filmed, ending, write, cause):
    clip = filmed[2][0][:30]
    write(video_path(root, 0, ending), clip)
    h264(video_path(root, 1, ".mp4"), clip[:3])
    assert len(stored_keys(root)) == 2
    broken, whole = (scored.result for scored in score_played(root, tracker="ncc", referee=False))
    assert (broken.status, broken.pr, whole.status) == ("error", None, "ok")
    assert cause in broken.error


def test_a_long_video_is_refused_before_any_frame_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FRAMES", 19)
    clip = moving_square(20)
    animations = (as_gif(tmp_path / name, clip) for name in ("a.gif", "a.webp"))
    for path in (h264(tmp_path / "a.mkv", clip), *animations, as_frames(tmp_path / "a", clip)):
        with pytest.raises(VideoError, match="limit of 19 frames"):
            PyAvReader(path)
