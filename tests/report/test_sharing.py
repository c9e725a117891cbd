"""A site that is sent elsewhere, and a run that has moved."""

# ruff: noqa: F811

import json
import re
import shutil
import threading
import zlib
from base64 import b64decode
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.support.browser import browser, open_site, page  # noqa: F401
from tests.support.scored_runs import video_run
from vrbench.errors import InputError
from vrbench.jobs import report
from vrbench.jobs.config import Config
from vrbench.jobs.run_pairing import pair_run
from vrbench.records.results import VideoResult
from vrbench.records.resume import Resumption
from vrbench.records.run_folder import PATHS_FILE, ResultsWriter, write_summary
from vrbench.report.locations import dataset_folder, videos_folder
from vrbench.report.runs import load_runs
from vrbench.report.site.build import build_site
from vrbench.report.site.private_paths import PrivatePaths
from vrbench.report.site.videos import bundle
from vrbench.video.encode import write_i420_video

RELEASED = Path(__file__).parents[1] / "released/0.1.0"
FRAMES, GREY_STEP, SIDE = 12, 20, 63
NAMES = ("plain.mp4", "a #1.gif", "frames", "moving.webp", "broken.mp4", "drawn.png")
ENTRIES = """async () => { const index = await vrbench.videoIndex();
    return Promise.all(index.level.map((_, id) => vrbench.entryOf(index, id))); }"""
GREY_AT = """async ([url, seconds]) => {
    const video = Object.assign(document.createElement("video"), { src: url, preload: "auto", muted: true });
    await new Promise((done, fail) => Object.assign(video, { onloadeddata: done, onerror: fail }));
    // A seek can end before its frame is presented, while the first is still the one that is drawn.
    await new Promise((done, fail) => {
        const check = (_, frame) => (frame?.mediaTime > 0 ? done() : video.requestVideoFrameCallback(check));
        check();
        video.currentTime = seconds;
        setTimeout(() => fail(new Error("the video did not seek")), 20000);
    });
    const pen = document.createElement("canvas").getContext("2d");
    pen.drawImage(video, 0, 0);
    return pen.getImageData(30, 30, 1, 1).data[0]; }"""


def write_mp4(path, first_grey=0):
    frames = np.full((FRAMES, 96, 64), 128, np.uint8)
    frames[:, :64] = 16 + (first_grey + GREY_STEP * np.arange(FRAMES)[:, None, None]) * 219 / 255
    write_i420_video(path, frames, fps=25)


@pytest.fixture
def run(tmp_path):
    """Frame n of every video has the grey 20 n. All is under folders whose names must not be published."""
    videos, out = tmp_path / "ada lovelace/secret/outputs", tmp_path / "desk/run"
    (videos / "frames").mkdir(parents=True)
    write_mp4(videos / "plain.mp4")
    first, *rest = pictures = [Image.new("RGB", (SIDE, SIDE), (GREY_STEP * n,) * 3) for n in range(FRAMES)]
    for name in ("a #1.gif", "moving.webp"):
        first.save(videos / name, save_all=True, append_images=rest, duration=40, lossless=True)
    for number, picture in enumerate(pictures):
        picture.save(videos / f"frames/{number}.png")
    first.save(videos / "drawn.png")
    (videos / "broken.mp4").write_text("changed since it was scored")
    facts = {"solved": True, "faults": [], "frames": FRAMES, "fps": 25.0, "width": SIDE, "height": SIDE}
    results = [VideoResult(name, "a", level=name, key=name.encode().hex(), **facts) for name in NAMES]
    results += [
        VideoResult("cut.mp4", "a", level="cut", status="error", error=f"{videos}/cut.mp4: it is cut short"),
        VideoResult("stray.mp4", "a", status="error", error=f"no level in {tmp_path}/secret/levels is like it"),
    ]
    return video_run(out, results, videos=str(videos))


@contextmanager
def served(folder):
    """As `python -m http.server` does, with no Range."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def published(site):
    """The names and bytes of all its files, and what is deflated in them."""
    files = [path for path in site.rglob("*") if path.is_file() and path.name != "plotly.min.js"]
    text = b"\n".join(bytes(path.relative_to(site)) + path.read_bytes() for path in files)
    return text + b"\n".join(zlib.decompress(b64decode(each)) for each in re.findall(rb'"(eJ[\w+/=]{16,})"', text))


def entries(page, index):
    open_site(page, index)
    return {entry.get("video"): entry for entry in page.evaluate(ENTRIES)}


@pytest.mark.slow
def test_a_bundled_site_plays_and_seeks_after_a_move_and_on_a_plain_server(browser, run, tmp_path, capsys):
    report.report_on(run, Config(bundle_videos=True))
    assert "1 of 6 scored videos were not bundled" in capsys.readouterr().out
    shutil.move(run / "report", tmp_path / "sent")
    shutil.rmtree(tmp_path / "ada lovelace")
    with served(tmp_path / "sent") as address, browser.new_page() as page:
        page.goto(f"{address}/index.html#Videos")
        page.wait_for_selector("body[data-ready]")
        found = {entry["video"]: entry for entry in page.evaluate(ENTRIES)}
        for name in NAMES[:4]:
            greys = [page.evaluate(GREY_AT, [found[name]["url"], (frame + 0.5) / 25]) for frame in (3, FRAMES - 1)]
            assert [round(grey / GREY_STEP) for grey in greys] == [3, FRAMES - 1], name
        assert found["broken.mp4"]["absent"].startswith("This video could not be bundled: broken.mp4: it is not")
        assert page.request.get(f"{address}/{found['drawn.png']['image']}").ok
        page.locator(".card:has(video)").first.click()
        page.locator(".viewer video").first.evaluate("video => video.play()")
        page.wait_for_function("document.querySelector('.viewer video').ended")


def test_a_rebuild_keeps_its_bundle_and_converts_only_what_changed(run, tmp_path, monkeypatch):
    site, converted, convert = tmp_path / "site", [], bundle.FrameDecoder
    monkeypatch.setattr(bundle, "FrameDecoder", lambda path: converted.append(path.name) or convert(path))
    build_site([run], site, bundle_videos=True)
    assert sorted(converted) == sorted(NAMES[1:4])
    results = run / "results.jsonl"
    results.write_text(results.read_text().replace(b"frames".hex(), "0" * 12))
    build_site([run], site)
    assert converted[3:] == ["frames"]
    shutil.rmtree(tmp_path / "ada lovelace")
    build_site([run], site)
    assert len(list((site / "media").iterdir())) == 5
    build_site([run], site, bundle_videos=False)
    assert not list((site / "media").iterdir())


@pytest.mark.parametrize("sharing", [{}, {"bundle_videos": True}, {"videos_url": "https://example.org/v"}])
def test_no_local_path_is_published(run, tmp_path, sharing):
    build_site([run], tmp_path / "site", **sharing)
    text = published(tmp_path / "site")
    assert b"cut.mp4: it is cut short" in text and b"no level in levels is like it" in text
    assert not [name for name in ("lovelace", "secret", "desk/", *tmp_path.parts[2:]) if name.encode() in text]


@pytest.mark.slow
def test_linked_videos_play_from_disk(page, run):
    url = entries(page, build_site([run], run / "report"))["plain.mp4"]["url"]
    play = "url => new Promise((onloadeddata) => Object.assign(new Audio(url), { onloadeddata })).then(() => true)"
    assert url == "linked/0/plain.mp4" and page.evaluate(play, url)


def test_messages_keep_their_urls_and_relative_names():
    kept = "see https://example.org/a/b/c, 3/4 of maze/1/easy_0001.mp4"
    text = PrivatePaths().from_message(rf"{kept}: '/home/ada/x.mp4', C:\Users\ada\y.mp4 and ../../ada/z.mp4")
    assert text == f"{kept}: 'x.mp4', y.mp4 and z.mp4"


@pytest.mark.slow
def test_a_base_url_is_remembered_and_tells_runs_apart(page, run, tmp_path):
    site = tmp_path / "site"
    shutil.rmtree(tmp_path / "ada lovelace")
    build_site([run], site, videos_url="https://example.org/v")
    assert entries(page, build_site([run], site))["a #1.gif"]["url"] == "https://example.org/v/a%20%231.gif"
    other = video_run(tmp_path / "other", [VideoResult("b.mp4", "b", level="b", solved=True)], videos="elsewhere")
    assert entries(page, build_site([run, other], site))["b.mp4"]["url"] == "https://example.org/v/other/b.mp4"


@pytest.mark.parametrize(
    "url", ["file:///videos", "javascript:1", "https://a:token@example.org", "https://a.org?token"]
)
def test_a_base_url_that_would_not_work_or_would_leak_is_refused(tmp_path, url):
    with pytest.raises(InputError, match="videos_url") as refusal:
        build_site([tmp_path], tmp_path / "site", videos_url=url)
    assert "token" not in str(refusal.value)


@pytest.fixture(params=["0.1.0", "today"])
def lab(request, tmp_path):
    """A run, its videos and its dataset, none of them where the run has them down."""
    for name in ("scored", "videos", "dataset"):
        shutil.copytree(RELEASED / name, tmp_path / "old" / name)
    if request.param == "today":
        paired = pair_run(Config(dataset=str(tmp_path / "old/dataset"), videos=str(tmp_path / "old/videos")))
        (tmp_path / "old/scored/sources.json").write_text(json.dumps({"format_version": 1} | paired.sources))
    return (tmp_path / "old").rename(tmp_path / "lab")


def located(folder):
    (run,) = load_runs([folder])
    return videos_folder(run), dataset_folder(run)


def test_a_moved_run_finds_its_folders(lab):
    assert located(lab / "scored") == (lab / "videos", lab / "dataset")
    (lab / "videos").rename(lab / "scored/videos")
    assert located(lab / "scored") == (lab / "scored/videos", lab / "dataset")


@pytest.mark.slow
def test_namesakes_are_not_taken_and_the_loss_is_told_until_it_is_mended(page, lab, capsys):
    shutil.copytree(lab / "videos", lab / "kept/here")
    for video in (lab / "videos").rglob("*.mp4"):
        video.write_bytes(video.read_bytes() + b"\0" * 8)
    config = partial(Config, job="report", runs=[str(lab / "scored")], out=str(lab / "site"))
    report.run(config())
    notice = r"scored: (\d) of \1 scored videos were not found.*videos=DIR"
    assert re.search(notice, capsys.readouterr().out)
    assert not any("url" in entry for entry in entries(page, lab / "site/index.html").values())
    assert re.search(notice, page.locator(".site-notice").inner_text())
    with pytest.raises(InputError, match="does not hold the videos"):
        report.run(config(videos=str(lab / "videos")))
    report.run(config(videos=str(lab / "kept/here")))
    assert "not found" not in capsys.readouterr().out
    assert located(lab / "scored")[0] == lab / "kept/here"


def test_a_moved_question_run_bundles_its_own_pictures_and_counts_the_lost(tmp_path):
    run, told = shutil.copytree(RELEASED / "asked", tmp_path / "asked"), []
    summary, marks = (json.loads((run / "summary.json").read_text()), run / "perfect/marks.jsonl")
    summary["settings"]["dataset"] = "/home/ada/asked/levels"
    (run / "summary.json").write_text(json.dumps(summary))
    frames = {"frames": ["/home/ada/asked/levels/a.png", "/home/ada/b.png"], "picture": None}
    marks.write_text("".join(json.dumps(json.loads(line) | frames) + "\n" for line in marks.read_text().splitlines()))
    (run / "levels").mkdir()
    Image.new("RGB", (8, 8)).save(run / "levels/a.png")
    build_site([run], tmp_path / "site", bundle_videos=True, tell=told.append)
    assert [path.read_bytes() for path in (tmp_path / "site/media").iterdir()] == [(run / "levels/a.png").read_bytes()]
    assert told[0].startswith("1 of the questions' 2 pictures") and b"/ada" not in published(tmp_path / "site")


def test_a_bundle_among_the_videos_is_not_scored(lab):
    config = Config(dataset=str(lab / "dataset"), videos=str(lab / "videos"))
    before = pair_run(config).pairings
    build_site([lab / "scored"], lab / "videos/site", bundle_videos=True)
    assert list((lab / "videos/site/media").iterdir()) and pair_run(config).pairings == before


def test_other_landmarks_are_no_other_run(tmp_path):
    Resumption(tmp_path, {}, {"videos": "v", "landmarks": 1}).begin()
    video_run(tmp_path, [VideoResult("gone.mp4", "a", key="k")])
    assert not Resumption(tmp_path, {"new.mp4": "n"}, {"videos": "v", "landmarks": 2}).reusable


@pytest.mark.slow
def test_paths_come_back_within_a_thousandth_of_the_picture(page, tmp_path):
    rng, facts = np.random.default_rng(0), {"width": 1280, "height": 720, "solved": True, "move_frames": [4, 9, 30]}
    tracks = [[rng.normal(0, spread, (40, width)).cumsum(0) for width in (2, 2, 4)] for spread in (2, 900, 1, 5)]
    with ResultsWriter(tmp_path / "run") as writer:
        for number, track in enumerate(tracks):
            writer.add(VideoResult(f"{number}], [.mp4", "a", level="one", **facts), *track)
    write_summary(tmp_path / "run", {})
    lines = (tmp_path / "run" / PATHS_FILE).read_text().splitlines()
    (tmp_path / "run" / PATHS_FILE).write_text("\n".join([*lines[:2], lines[2][:-50], lines[3]]))
    found = list(entries(page, build_site([tmp_path / "run"], tmp_path / "site")).values())
    assert found[2]["paths"] is None and found[0]["move_frames"] == [4, 9, 30]
    for number in (0, 1, 3):
        for name, stored in zip(("path_xy", "box_xy", "camera_xywh"), tracks[number], strict=True):
            assert np.abs(found[number]["paths"][name] - stored).max() <= 1280 / 1024 + 0.01
    names = """async () => { const index = await vrbench.videoIndex();
        return [...index.level.map((_, id) => vrbench.videoName(index, id)), "a/one/1", "a/one/0~9", null]
            .map((name) => vrbench.findVideo(index, name)); }"""
    assert page.evaluate(names) == [0, 1, 2, 3, -1, -1, -1]
