import shutil
from fractions import Fraction
from io import BytesIO

import av
import numpy as np
import pytest
import torch
from PIL import Image
from playwright.sync_api import expect

from tests.support.browser import browser, open_site, page  # noqa: F401
from tests.support.scored_runs import leaderboard_of
from vrbench.errors import InputError
from vrbench.jobs.config import Config
from vrbench.jobs.report import report_on
from vrbench.records.results import Fault, VideoResult
from vrbench.records.run_folder import ResultsWriter, write_summary
from vrbench.referee.words import REPORTED_ONLY
from vrbench.report.runs import load_runs
from vrbench.report.site.build import build_site
from vrbench.report.site.videos import playback
from vrbench.video.encode import write_video

# ruff: noqa: F811
HOSTILE = "<img src=x onerror=alert(1)> \"'\\ #?%20 &amp; é"
FRAMES, FAULT_FRAME = 24, 13
GREY_STEP = 10
HAS_SOUGHT = "(v => v.currentTime && !v.seeking && v.readyState > 1)(document.querySelector('.viewer video'))"
IS_DRAWN = """([x, y]) => { const canvas = document.querySelector('.viewer canvas'), scale = canvas.width / 64;
    return canvas.getContext('2d').getImageData(x * scale, y * scale, 1, 1).data[3] > 0; }"""


def frame_on_screen(page):
    """A page on disk may not read a video's pixels, so the screen is read."""
    screen = Image.open(BytesIO(page.locator(".viewer .screen").screenshot())).convert("RGB")
    return round(screen.getpixel((screen.width // 2, screen.height * 3 // 4))[0] / GREY_STEP)


def write_run(folder, wins, *, levels=12, samples=1):
    """Frame n of every video has the grey 10 n. The player goes right, and the camera pans 20 px down."""
    clip = folder / "clip.mp4"
    folder.mkdir(parents=True, exist_ok=True)
    write_video(clip, [(torch.arange(FRAMES) * GREY_STEP).byte()[:, None, None, None].expand(-1, 3, 64, 64)])
    path_xy = np.stack([8 + 2.0 * np.arange(FRAMES), np.full(FRAMES, 16.0)], 1)
    camera_xywh = np.array([[0, 20.0 * (frame > 0), 64, 64] for frame in range(FRAMES)])
    with ResultsWriter(folder / "run") as writer:
        for model, won in wins.items():
            for level, sample in np.ndindex(1 if model == "lucky" else levels, samples):
                game, name, solved = ("maze", "sokoban")[level % 2], f"easy_{level:04d}", level < won
                video = folder / "videos" / model / game / f"{name}_{sample}.mp4"
                video.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(clip, video)
                result = VideoResult(f"{model}/{game}/{video.name}", model, None, game, "1", "easy", name, sample)
                result.solved, result.reached_goal, result.unsure = solved, True, False
                result.faults = [] if solved else [Fault(("through_wall", "jump")[level % 2], FAULT_FRAME)]
                result.frames, result.width, result.height, result.fps = FRAMES, 64, 64, 24.0
                writer.add(result, path_xy, None, camera_xywh)
    config = {"videos": str(folder / "videos")}
    write_summary(folder / "run", {"tracker": "robust", "protocol": "vrbench", "config": config})
    return folder / "run"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site") / "a #1 ?é%"
    return build_site([write_run(folder, {HOSTILE: 1, "good": 11, "lucky": 1}, samples=2)], folder / "report")


@pytest.mark.slow
def test_the_first_screen_names_the_leader_and_not_a_lucky_model(page, site):
    open_site(page, site)
    expect(page.locator("h1")).to_have_text(
        f"good leads, solving 92% of 12 levels. Its lead over {HOSTILE} is significant."
    )
    expect(page.locator(".board tr", has_text="lucky").locator(".score, .covered")).to_have_text(["8%", "1 of 12"])
    expect(page.locator(".method")).to_contain_text("Tracker: robust, protocol: vrbench")
    assert page.evaluate("typeof Plotly") == "undefined"


def test_a_narrow_lead_is_not_called_significant(page, tmp_path):
    open_site(page, build_site([write_run(tmp_path, {"a": 7, "b": 6})], tmp_path / "report"))
    expect(page.locator("h1")).to_contain_text("Its lead over b is not significant")


@pytest.mark.slow
def test_filters_and_pages(page, site):
    open_site(page, site, at="#Videos")
    shown = page.locator(".pager output")
    expect(shown).to_have_text("1–12 of 61 videos")
    page.get_by_label("Model").select_option(HOSTILE)
    page.get_by_role("button", name="Next").click()
    expect(shown).to_have_text("13–24 of 24 videos")
    page.get_by_label("Fault").select_option("through_wall")
    expect(shown).to_have_text("1–10 of 10 videos")
    page.get_by_label("Game").select_option("sokoban")
    expect(shown).to_have_text("No videos match")
    page.get_by_label("Fault").select_option("")
    page.get_by_label("Verdict").select_option("cheated")
    page.reload()
    expect(shown).to_have_text("1–12 of 12 videos")


@pytest.mark.slow
def test_a_fault_leads_to_its_frame_with_the_path_under_the_camera(page, site):
    open_site(page, site)
    page.locator("#faults tr", has_text="Through wall").get_by_role("link").click()
    page.locator(".card").first.click()
    page.locator(".viewer .fault").click()
    page.wait_for_function(HAS_SOUGHT)
    expect(page.locator(".transport output")).to_have_text(f"{FAULT_FRAME} / {FRAMES - 1}")
    assert frame_on_screen(page) == FAULT_FRAME
    assert [page.evaluate(IS_DRAWN, xy) for xy in ([20, 36], [20, 16], [44, 36])] == [True, False, False]


@pytest.mark.slow
def test_models_play_side_by_side(page, site):
    open_site(page, site, at="#Videos")
    page.locator(".card").first.click()
    page.get_by_role("button", name="Side by side").click()
    expect(page.locator(".several .caption b")).to_have_text(["good", HOSTILE, "lucky"])
    page.get_by_role("button", name="Play", exact=True).click()
    expect(page.locator(".tiles output")).to_have_text([f"{FRAMES - 1} / {FRAMES - 1}"] * 3)


@pytest.mark.slow
def test_comparisons_give_their_numbers_and_keep_the_model(page, site):
    open_site(page, site, at="#Comparisons")
    page.get_by_label("Model").select_option(HOSTILE)
    page.reload()
    board = leaderboard_of(load_runs([site.parent.parent / "run"]))
    pair = next(pair for pair in board["pairs"] if (pair["a"], pair["b"]) == ("good", HOSTILE))
    interval = f"{-100 * pair['high']:.0f} to {-100 * pair['low']:.0f}".replace("-", "\N{MINUS SIGN}")
    cells = page.locator("#pairs tr", has_text="good").locator("td")
    assert pair["p_value"] < 0.001
    expect(cells).to_have_text(["\N{MINUS SIGN}83", interval, "p < 0.001", "12"])
    good = board["models"][0]  # Its two samples always agree, so a second attempt adds nothing.
    shown = f"92%{100 * good['low']:.0f}\N{EN DASH}{100 * good['high']:.0f}%"
    expect(page.locator("#pass-at-k tr", has_text="good").locator("td")).to_have_text([shown] * 2)
    page.locator("#pairs .embed-link").click()
    expect(page.locator(".embedded select")).to_have_value(HOSTILE)


@pytest.mark.slow
@pytest.mark.parametrize("panel", ["leaderboard", "endings", "faults", "matrix", "videos", "pairs", "pass-at-k"])
def test_every_panel_embeds_and_keeps_names_as_text(page, site, panel):
    open_site(page, site, embed=panel)
    expect(page.locator(".panel")).to_have_count(1)
    expect(
        page.locator(".panel svg.main-svg" if panel in ("pairs", "pass-at-k") else ".panel").filter(has_text=HOSTILE)
    ).to_have_count(1)
    expect(page.locator("img, nav")).to_have_count(0)


def test_the_pages_and_the_referee_agree_on_harmless_faults(page, site):
    open_site(page, site)
    kinds = [*REPORTED_ONLY, "jump", "never_arrives"]
    assert set(page.evaluate("kinds => kinds.filter(vrbench.terms.isHarmless)", kinds)) == REPORTED_ONLY


@pytest.mark.slow
def test_lost_and_unplayable_videos_say_so(page, tmp_path):
    run = write_run(tmp_path, {"a": 1}, levels=2)
    (tmp_path / "videos/a/maze/easy_0000_0.mp4").unlink()
    (tmp_path / "videos/a/sokoban/easy_0001_0.mp4").write_text("not a video")
    open_site(page, build_site([run], tmp_path / "report"), at="#Videos")
    expect(page.locator(".absent")).to_contain_text(["is gone", "can't play"])


def write_timed(path, starts_ms, codec="libx264", first_grey=0):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 24, width=64, height=64)
        stream.codec_context.time_base = Fraction(1, 1000)
        for index, start in enumerate(starts_ms):
            frame = av.VideoFrame.from_ndarray(np.full((64, 64, 3), first_grey + index * GREY_STEP, np.uint8))
            frame.pts, frame.time_base = int(start), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))


def site_of(folder, *names, **fields):
    """Of videos that are in `folder`. The player goes right, and the camera pans 20 px down."""
    facts = {"solved": False, "faults": [Fault("jump", FAULT_FRAME)], "frames": FRAMES, "fps": 24.0} | fields
    path_xy = np.stack([8 + 2.0 * np.arange(FRAMES), np.full(FRAMES, 16.0)], 1)
    camera_xywh = np.array([[0, 20.0 * (frame > 0), 64, 64] for frame in range(FRAMES)])
    with ResultsWriter(folder / "run") as writer:
        for name in names:
            writer.add(VideoResult(name, "a", level=name, width=64, height=64, **facts), path_xy, None, camera_xywh)
    write_summary(folder / "run", {"config": {"videos": str(folder)}})
    return build_site([folder / "run"], folder / "report")


@pytest.mark.slow
@pytest.mark.parametrize(("name", "first_ms"), [("uneven.mp4", 0), ("late.mp4", 500), ("late.mkv", 500)])
def test_the_path_keeps_in_step_with_a_rate_that_varies(page, tmp_path, name, first_ms):
    write_timed(tmp_path / name, first_ms + np.cumsum([0] + [42] * 10 + [150] * 13))
    open_site(page, site_of(tmp_path, name), at="#Videos")
    page.locator(".card").click()
    page.locator(".viewer .fault").click()
    page.wait_for_function(HAS_SOUGHT)
    assert frame_on_screen(page) == FAULT_FRAME
    expect(page.locator(".transport output")).to_have_text(f"{FAULT_FRAME} / {FRAMES - 1}")
    page.locator(".viewer video").evaluate("(video, ms) => { video.currentTime = ms / 1000; }", first_ms + 1640)
    expect(page.locator(".transport output")).to_have_text(f"18 / {FRAMES - 1}")
    assert frame_on_screen(page) == 18


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "form"),
    [("frames", "a folder of frames"), ("a.gif", "a GIF"), ("a.mp4", "mpeg4 in .mp4")],
)
def test_what_cannot_be_played_shows_its_path_on_its_first_frame(page, tmp_path, name, form):
    pictures = [Image.new("RGB", (64, 64), (grey * GREY_STEP,) * 3) for grey in (9, 10)]
    if name == "frames":
        (tmp_path / name).mkdir()
        for number, picture in enumerate(pictures, 9):
            picture.save(tmp_path / name / f"{number}.png")
    elif name == "a.gif":
        pictures[0].save(tmp_path / name, save_all=True, append_images=pictures[1:], duration=40)
    else:
        write_timed(tmp_path / name, [0, 42], "mpeg4", first_grey=9 * GREY_STEP)
    open_site(page, site_of(tmp_path, name), at="#Videos")
    page.locator(".card").click()
    expect(page.locator(".absent")).to_have_text([f"This browser can't play {form}, so this is its first frame."] * 2)
    expect(page.get_by_role("button", name="Play", exact=True)).to_be_disabled()
    page.wait_for_function("document.querySelector('.viewer img').naturalWidth")
    assert frame_on_screen(page) == 9 and page.evaluate(IS_DRAWN, [44, 16])
    page.locator(".viewer .fault").click()
    assert [page.evaluate(IS_DRAWN, xy) for xy in ([20, 16], [44, 16])] == [True, False]


@pytest.fixture
def opened(monkeypatch):
    """The names of the files that FFmpeg is given."""
    names, real_open = [], av.open

    def noting_open(file, mode="r", **options):
        names.extend([file.rpartition("/")[2]] * (mode == "r"))
        return real_open(file, mode, **options)

    monkeypatch.setattr(av, "open", noting_open)
    return names


def test_a_video_whose_row_is_an_error_is_never_opened(tmp_path, opened):
    write_timed(tmp_path / "a.mp4", [0, 42], "mpeg4")
    site_of(tmp_path, "a.mp4", status="error", error="it crashed the decoder")
    assert not opened
    site_of(tmp_path, "a.mp4")
    assert set(opened) == {"a.mp4"}


@pytest.mark.parametrize(("first_ms", "looked_at"), [([0, 42], "ab"), ([0, 90], "abcd")])
def test_videos_are_looked_at_until_enough_were_ordinary(tmp_path, opened, monkeypatch, first_ms, looked_at):
    monkeypatch.setattr(playback, "ENOUGH_ORDINARY", 2)
    for name in "abcd":
        write_timed(tmp_path / f"{name}.mp4", first_ms if name == "a" else [0, 42])
    site_of(tmp_path, *(f"{name}.mp4" for name in "abcd"))
    assert opened == [f"{name}.mp4" for name in looked_at]


def test_a_rebuild_removes_only_its_own_stale_files(tmp_path):
    out = tmp_path / "report"
    build_site([write_run(tmp_path / "large", {"a": 1}, samples=5)], out)
    assert (out / "data/videos/1.js").exists()
    (out / "data/videos/mine.js").write_text("mine")
    build_site([write_run(tmp_path / "small", {"a": 1})], out)
    assert sorted(path.name for path in (out / "data/videos").iterdir()) == ["0.js", "mine.js"]


def test_a_page_of_the_users_is_kept_and_the_run_still_succeeds(tmp_path, capsys):
    run = write_run(tmp_path, {"a": 1})
    report_on(run, Config(report=False))
    (run / "report").mkdir()
    (run / "report/index.html").write_text("mine")
    with pytest.raises(InputError, match="would overwrite"):
        build_site([run], run / "report")
    report_on(run, Config())
    assert "could not be built" in capsys.readouterr().out
    assert [path.read_text() for path in (run / "report").iterdir()] == ["mine"]
    (run / "report/index.html").unlink()
    report_on(run, Config())
    assert capsys.readouterr().out == f"Report: {run / 'report/index.html'}\n"


@pytest.mark.slow
def test_the_viewer_gives_the_reason_the_doubts_and_what_came_after_the_arrival(page, tmp_path):
    write_timed(tmp_path / "a.mp4", np.arange(FRAMES) * 1000 / 24)
    verdict = {"solved": True, "unsure": True, "faults": [], "doubts": ["faint_player"], "reason": f"won {HOSTILE}"}
    open_site(page, site_of(tmp_path, "a.mp4", after_arrival=[Fault("jump", FAULT_FRAME)], **verdict), at="#Videos")
    page.locator(".card").first.click()
    expect(page.locator(".viewer .reason")).to_have_text(f"It won {HOSTILE}.")
    expect(page.locator(".viewer .warning")).to_have_text(
        "Unsure: the player barely stands out in the level's picture."
    )
    page.locator(".viewer .fault:not(.breaks)", has_text="After the arrival").click()
    expect(page.locator(".transport output")).to_have_text(f"{FAULT_FRAME} / {FRAMES - 1}")


@pytest.mark.slow
@pytest.mark.parametrize(("doubt", "warnings"), [("wrong_level", 1), ("grey", 0)])
def test_videos_of_other_levels_are_named_above_the_leaderboard(page, tmp_path, doubt, warnings):
    write_timed(tmp_path / "a.mp4", np.arange(FRAMES) * 1000 / 24)
    open_site(page, site_of(tmp_path, "a.mp4", unsure=True, doubts=[doubt]))
    expect(page.locator("#leaderboard .warning + h1")).to_have_count(warnings)
    expect(page.get_by_role("alert")).to_contain_text(["1 of 1 videos of a don't begin with"] * warnings)
