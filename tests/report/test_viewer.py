import re
import shutil
from datetime import UTC, datetime

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.report.test_site import FAULT_FRAME, FRAMES, HAS_SOUGHT, HOSTILE, frame_on_screen, write_timed
from tests.support.browser import browser, open_site, page  # noqa: F401
from vrbench.records.corrections import Correction, write_corrections
from vrbench.records.results import Fault, VideoResult
from vrbench.records.run_folder import ResultsWriter, write_summary
from vrbench.report.site.build import build_site

# ruff: noqa: F811
CLIPS = ((FRAMES, 24), (16, 8), (6, 12))  # The frames and rate of each model in turn.
LEVELS, KEY = 5, "0" * 32
ARE_STILL = "[...document.querySelectorAll('.viewer video')].every(v => v.paused && !v.seeking && v.readyState > 1)"


def site_with(folder, samples, levels=1, answer="video"):
    """`samples` are each model's. Frame n has the grey 10 n, and the player goes right and then jumps."""
    with ResultsWriter(folder / "run") as writer:
        for place, (model, count) in enumerate(samples.items()):
            frames, fps = CLIPS[place % len(CLIPS)]
            if not (clip := folder / f"{frames}.mp4").exists():
                write_timed(clip, np.arange(frames) * 1000 / fps)
            for level, sample in np.ndindex(levels, count):
                video = shutil.copy(clip, folder / f"{place}_{level}_{sample}.mp4")
                result = VideoResult(video.name, model, None, "maze", "1", "easy", f"easy_{level}", sample)
                result.solved, result.reached_goal, result.unsure, result.pr = False, True, level == 3, 0.5
                result.faults = [Fault("jump", min(FAULT_FRAME, frames - 1))]
                result.key = KEY
                result.moves, result.move_frames = ["right", "right"], [2, 4]
                result.frames, result.width, result.height, result.fps = frames, 64, 64, float(fps)
                writer.add(result, np.stack([8 + 2.0 * np.arange(frames), np.full(frames, 16.0)], 1), None, None)
    write_summary(folder / "run", {"config": {"videos": str(folder), "answer": answer}})
    return build_site([folder / "run"], folder / "report")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return site_with(tmp_path_factory.mktemp("viewer"), {HOSTILE: 3, "slow": 3, "too short": 1}, LEVELS)


def open_first(page, site, **settings):
    page.set_viewport_size({"width": 1280, "height": 800})
    query = page.evaluate("settings => String(new URLSearchParams(settings))", settings)
    open_site(page, site, at=f"#Videos?{query}&open=first")


def expect_frame(page, frame):
    expect(page.locator(".transport output")).to_have_text(f"{frame} / {FRAMES - 1}")
    page.wait_for_function(HAS_SOUGHT)
    assert frame_on_screen(page) == frame


@pytest.mark.slow
def test_a_copied_address_and_its_embed_reopen_the_same_frame(page, site):
    open_first(page, site, model=HOSTILE)
    page.keyboard.press("n")
    expect(page.locator(".position")).to_have_text("2 of 15")
    page.get_by_role("button", name="Move 2, right").click()
    expect_frame(page, 4)
    for key in ("Shift+ArrowRight", "ArrowRight", "o", "z"):
        page.keyboard.press(key)
    page.wait_for_url(re.compile(f"frame={FAULT_FRAME + 1}"))
    for address in (page.url, page.locator(".viewer .embed-link").evaluate("link => link.href")):
        page.goto("about:blank")
        page.goto(address)
        expect_frame(page, FAULT_FRAME + 1)
        expect(page.locator(".viewer h2")).to_have_text("maze · 1 · easy_0 · sample 1")
        expect(page.locator(".position")).to_have_text("2 of 15")
        expect(page.locator(".viewer canvas")).to_be_hidden()
        screen, video = (page.locator(f".viewer {part}").bounding_box() for part in (".screen", "video"))
        assert video["height"] == pytest.approx(2 * screen["height"], abs=1)
    assert "embed.html?embed=videos" in page.url
    page.keyboard.press("o")
    page.keyboard.press("Escape")
    page.wait_for_url(re.compile(r"embed=videos&model=[^&]*$"))


@pytest.mark.slow
def test_back_closes_the_video_and_the_focus_is_never_lost(page, site):
    open_site(page, site)
    link = page.get_by_role("link", name="Videos", exact=True)
    link.press("Enter")
    shown, onward = page.locator(".pager output"), page.locator(".pager").get_by_role("button", name="Next")
    expect(shown).to_have_text("1–12 of 35 videos")
    expect(link).to_be_focused()
    onward.press("Enter")
    expect(shown).to_have_text("13–24 of 35 videos")
    expect(onward).to_be_focused()
    page.reload()
    expect(shown).to_have_text("13–24 of 35 videos")

    page.locator(".card").last.press("Enter")
    expect(page.locator(".position")).to_have_text("24 of 35")
    page.keyboard.press("n")
    expect(page.locator(".position")).to_have_text("25 of 35")
    page.go_back()
    expect(page.locator(".viewer")).to_have_count(0)
    expect(shown).to_have_text("25–35 of 35 videos")
    expect(page.locator(".card").first).to_be_focused()
    page.go_forward()
    expect(page.locator(".position")).to_have_text("25 of 35")
    page.keyboard.press("Escape")
    expect(page.locator(".card").first).to_be_focused()

    page.locator(".pager").get_by_role("button", name="Previous").press("Enter")
    expect(shown).to_have_text("13–24 of 35 videos")
    onward.press("Enter")
    expect(page.locator(".pager")).to_be_focused()
    page.go_back()
    expect(page.locator("#leaderboard")).to_be_visible()


@pytest.mark.slow
def test_an_address_that_names_nothing_says_so(page, site):
    open_site(page, site, at="#Videos?level=maze/1/easy_2&page=9&open=<b>gone/0&frame=x")
    expect(page.locator(".notice")).to_have_text("This report has no video named <b>gone/0.")
    expect(page.locator(".pager output")).to_have_text("1–7 of 7 videos")
    page.get_by_label("Level").select_option("")
    expect(page.locator(".pager output")).to_have_text("1–12 of 35 videos")
    page.evaluate("location.hash = '#Videos?verdict=unsure&open=first&frame=999&zoom=x&centre=_'")
    expect(page.locator(".position")).to_have_text("1 of 7")
    expect(page.locator(".transport output")).to_have_text(re.compile(r"^(\d+) / \1$"))


@pytest.mark.slow
def test_a_part_gets_its_keys_but_not_while_the_user_types(page, site):
    open_site(page, site, at="#Videos")
    page.evaluate("""() => { window.seen = []; vrbench.viewerParts.push((entry, viewer) => {
        viewer.onKey('1', () => { seen.push(viewer.position); viewer.next(); });
        return vrbench.el('input', {id: 'mine'}); }); }""")
    page.locator(".card").first.click()
    page.locator("#mine").press_sequentially("1n s")
    expect(page.locator("#mine")).to_have_value("1n s")
    page.locator(".viewer h2").click()
    page.keyboard.press("1")
    expect(page.locator(".position")).to_have_text("2 of 35")
    assert page.evaluate("seen") == [1]


@pytest.mark.slow
def test_side_by_side_names_samples_and_keeps_one_clock(page, site):
    open_first(page, site, model=HOSTILE, side=1)
    page.keyboard.press("n")
    page.keyboard.press("n")
    expect(page.locator(".position")).to_have_text("3 of 15")
    expect(page.locator(".viewer h2")).to_have_text("maze · 1 · easy_0")
    expect(page.locator(".tiles .sample")).to_have_text(["sample 2", "sample 2", "sample 0"])
    frames, times = page.locator(".tiles output"), "videos => videos.map(video => video.currentTime)"
    page.get_by_label("Time").fill("0.6")
    page.wait_for_url(re.compile(r"time=0\.6"))
    page.reload()
    expect(frames).to_have_text(["14 / 23", "4 / 15", "5 / 5"])
    page.wait_for_function(ARE_STILL)
    seconds = np.array(page.locator(".tiles video").evaluate_all(times))
    assert (seconds * [fps for _, fps in CLIPS]).astype(int).tolist() == [14, 4, 5]

    page.evaluate("""() => {
        const [slider, button] = ['input', 'button'].map(tag => document.querySelector(`.transport ${tag}`));
        const pauseLater = () => (slider.value > 0.7 ? button.click() : requestAnimationFrame(pauseLater));
        button.click(); pauseLater(); }""")
    expect(page.locator(".transport button")).to_have_text("Play")
    page.wait_for_function(ARE_STILL)
    now, seconds = float(page.get_by_label("Time").input_value()), page.locator(".tiles video").evaluate_all(times)
    assert now > 0.7
    assert seconds == [pytest.approx(min(now, (count - 1) / fps), abs=0.6 / fps) for count, fps in CLIPS]
    page.keyboard.press("Space")
    expect(frames).to_have_text(["23 / 23", "15 / 15", "5 / 5"])


@pytest.mark.slow
@pytest.mark.parametrize("models", [2, 5, 12])
def test_side_by_side_fits_a_laptop(page, tmp_path, models):
    open_first(page, site_with(tmp_path, {f"a-model-with-a-long-name-{each}": 1 for each in range(models)}), side=1)
    boxes = "parts => parts.map(part => part.getBoundingClientRect().toJSON())"
    screens = page.locator(".tiles .screen").evaluate_all(boxes)
    assert len(screens) == models and all(min(box["width"], box["height"]) > 180 for box in screens)
    controls = page.locator(".transport").bounding_box()
    assert controls["y"] + controls["height"] <= 800
    for box in page.locator(".tiles article > *").evaluate_all(boxes):
        assert min(box["top"], box["left"]) >= 0 and box["right"] <= 1280 and box["bottom"] <= controls["y"]


@pytest.mark.slow
def test_on_a_phone_the_picture_stays_in_view_and_metrics_are_explained(page, site):
    open_first(page, site, model=HOSTILE)
    page.set_viewport_size({"width": 390, "height": 700})
    page.get_by_text("What these mean").press("Enter")
    expect(page.get_by_text("The share of the solution's path")).to_be_visible()
    page.locator(".viewer .fault").click()
    expect(page.locator(".viewer .screen")).to_be_in_viewport(ratio=1)
    expect_frame(page, FAULT_FRAME)
    for name in ("Videos", "Leaderboard", "Comparisons"):
        page.evaluate("name => { location.hash = name; }", name)
        page.wait_for_selector(f"body[data-ready={name}]:not(:has(.viewer))")
        assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_drawn_lines_are_called_answers(page, tmp_path):
    open_site(page, site_with(tmp_path, {"a": 1}, answer="line"))
    for panel in ("leaderboard", "endings", "faults", "matrix"):
        expect(page.locator(f"#{panel}")).not_to_contain_text("video", ignore_case=True)
    page.get_by_role("link", name="Answers", exact=True).click()
    expect(page.locator(".pager output")).to_have_text("1–1 of 1 answer")


@pytest.mark.slow
def test_a_persons_corrections_are_marked_and_can_be_listed(page, tmp_path):
    site_with(tmp_path, {"a": 3})
    decisions = {"0_0_0.mp4": True, "0_0_1.mp4": False}
    made = [Correction(video=name, key=KEY, solved=solved, at=datetime.now(UTC)) for name, solved in decisions.items()]
    write_corrections(tmp_path / "run", made)
    open_site(page, build_site([tmp_path / "run"], tmp_path / "report"))
    page.get_by_role("link", name="A person reviewed 2 and corrected 1").click()
    expect(page.locator(".card:has(.reviewed) .badge")).to_have_text(["Solved", "Arrived by cheating"])
    expect(page.locator(".card")).to_have_count(2)
