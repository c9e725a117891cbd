import json

import numpy as np
import pytest

from tests.support.browser import browser, open_site, page  # noqa: F401
from tests.support.checkpoints import checkpoint
from tests.support.scored_runs import leaderboard_of, video_run
from vrbench.report.checkpoints import ChangedLevel, Curve
from vrbench.report.outcomes import outcomes
from vrbench.report.runs import load_runs
from vrbench.report.site.build import build_site
from vrbench.report.statistics import paired
from vrbench.report.trainings import find_trainings

LORA = {500: "00 00 11 01 11 00", 1000: "11 01 00 11 11 00", 2000: "11 1e - - - -"}


def curves(*folders):
    runs = load_runs(folders)
    return list(map(Curve, find_trainings(runs, outcomes(runs))))


def steps(*folders):
    return {curve.training.name: [point.step for point in curve.points] for curve in curves(*folders)}


def lora(out, *others):
    rows = [row for step in (1000, 2000, 500) for row in checkpoint(f"lora/step_{step}", LORA[step])]
    return video_run(out, [*rows, *others])


def test_several_training_runs_in_one_folder_with_no_step_stored(tmp_path):
    models = "a/checkpoint-1000", "a/checkpoint-500", "b_epoch3_ema", "b_epoch10_ema", "baseline"
    run = video_run(tmp_path, [row for model in models for row in checkpoint(model, "1 0")])
    assert steps(run) == {"a": [500, 1000], "b_ema": [3, 10]}
    assert [curve.training.unit for curve in curves(run)] == ["step", "epoch"]


@pytest.mark.parametrize(
    ("out", "videos", "model", "names"),
    [
        ("{t}{s}", "/x/{t}/step_{s}", "step_{s}", ["a", "b"]),
        ("{t}{s}", "/x/{t}/checkpoints/{s}/maze", "{s}", ["a", "b"]),
        ("{t}{s}", "/x/{t}/step_{s}/samples", "samples", ["a", "b"]),
        ("{t}{s}", "/x/{t}/step_{s}", "wan", ["wan (a)", "wan (b)"]),
        ("{t}/step_{s}", "/x/videos", "wan", ["wan (a)", "wan (b)"]),
    ],
)
def test_a_scored_run_for_each_checkpoint(tmp_path, out, videos, model, names):
    folders = []
    for place in ({"t": name, "s": step} for name in "ab" for step in (1000, 500)):
        rows = checkpoint(model.format(**place), "1 0")
        folders.append(video_run(tmp_path / out.format(**place), rows, videos=videos.format(**place)))
    assert steps(*folders) == {name: [500, 1000] for name in names}


def test_points_are_the_leaderboards_and_say_what_they_lack(tmp_path):
    (curve,) = curves(lora(tmp_path))
    board = {row["model"]: row for row in leaderboard_of(load_runs([tmp_path]))["models"]}
    for point in curve.points:
        assert point.score[:3] == tuple(board[point.model][key] for key in ("mean", "low", "high"))
    assert [point.incomplete for point in curve.points] == [False, False, True]
    first, _, last = curve.points
    assert first.faults["through_wall"].mean == pytest.approx(7 / 12)
    assert (last.score.mean, last.of_judged, last.coverage.fraction, last.unreadable) == (0.25, 1, "2/6", 1)


def test_a_majority_fixes_or_breaks_a_level_and_an_absent_video_does_neither(tmp_path):
    (curve,) = curves(lora(tmp_path))
    fixed, broken, compared, difference = curve.changes(0, 1)
    assert fixed == [ChangedLevel("maze/plain/easy_0001", 0, 2, 2, 2), ChangedLevel("maze/plain/easy_0004", 1, 2, 2, 2)]
    assert (broken, compared) == ([ChangedLevel("maze/plain/easy_0003", 2, 2, 0, 2)], 6)
    assert difference == paired([1, 0.5, 0, 1, 1, 0], range(6), [0, 0, 1, 0.5, 1, 0], range(6))
    assert curve.changes(1, 2)[:3] == ([ChangedLevel("maze/plain/easy_0002", 1, 2, 1, 1)], [], 2)


@pytest.mark.slow
def test_the_page_keeps_its_choice_and_links_to_the_videos(tmp_path, page):  # noqa: F811
    other = [row for step in (1, 2) for row in checkpoint(f"z<b>/ckpt{step}", "1 1 1 0 0 0")]
    index = build_site([lora(tmp_path / "run", *other)], tmp_path / "site")
    page.set_viewport_size({"width": 375, "height": 700})
    open_site(page, index, at="#Training")
    assert "lora is incomplete at step 2,000 (2 of 6 levels covered" in page.inner_text("#training .warning")
    assert page.locator(".curve-table tbody th").all_inner_texts() == ["500", "1,000", "2,000\nincomplete"]
    assert "z<b>" in page.locator("#training .legendtext").all_text_contents()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    page.get_by_label("From", exact=True).select_option(label="Step 500")
    page.get_by_label("To", exact=True).select_option(label="Step 1,000")
    open_site(page, index, at="#" + page.url.partition("#")[2])
    assert page.locator(".fixed tbody th").all_inner_texts() == ["maze/plain/easy_0001", "maze/plain/easy_0004"]
    assert "+16.7 points" in page.inner_text(".change")
    page.locator(".broken").get_by_role("link", name="0 of 2").click()
    page.wait_for_selector("#videos .card")
    cards = page.locator("#videos .card").all_inner_texts()
    assert len(cards) == 2 and all("easy_0003" in card and "lora/step_1000" in card for card in cards)


def test_the_page_compares_any_two_checkpoints_as_the_exports_do(tmp_path, page):  # noqa: F811
    random, rows = np.random.default_rng(0), []
    for step, count in enumerate((40, 39, 12, 1)):
        for skin in ("plain", "ice"):
            words = ("".join(random.choice([*"0011e"], random.integers(1, 4))) for _ in range(count - 1))
            rows += checkpoint(f"step_{step}", " ".join(["1", *words]), skin=skin)
    for number, row in enumerate(rows):
        row.video = f"{number}.mp4"
    (curve,) = curves(video_run(tmp_path / "run", rows))
    open_site(page, build_site([tmp_path / "run"], tmp_path / "site"), embed="training-changes")
    for pair in [(0, 1), (2, 0), (1, 2), (0, 3)]:
        shown = page.evaluate(
            f"vrbench.load('training/0').then(t => vrbench.checkpointChanges(t, ...{json.dumps(pair)}))"
        )
        fixed, broken, compared, difference = curve.changes(*pair)
        assert [one["name"] for one in shown["fixed"] + shown["broken"]] == [one.level for one in fixed + broken]
        assert (shown["compared"], list(shown["difference"].values())) == (compared, pytest.approx(difference[:4]))


def test_the_levels_of_another_run_do_not_pull_a_curve_down(tmp_path):
    run, other = lora(tmp_path / "run"), video_run(tmp_path / "other", checkpoint("wan", "1 1 1 1 1 1 1 1 1"))
    (alone,), (beside,) = curves(run), curves(run, other)
    assert beside.points == alone.points and beside.tallies.names == alone.tallies.names
