"""One rule for what a mean is over, in every output."""

import csv
import io
import random
import re
import shutil
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from statistics import mean

import pytest
from playwright.sync_api import expect
from rich.console import Console

from tests.support.browser import browser, open_site, page  # noqa: F401
from tests.support.filmed import add_level
from tests.support.scored_runs import leaderboard_of, puzzle_run, video, video_run
from vrbench.errors import InputError
from vrbench.jobs import compare, score
from vrbench.jobs.config import Config
from vrbench.records.results import VideoResult
from vrbench.records.run_folder import read_summary
from vrbench.report import studies
from vrbench.report.outcomes import outcomes
from vrbench.report.runs import load_runs
from vrbench.report.site.build import build_site
from vrbench.report.tables import UNPAIRED_TITLE, print_results, summarise

# ruff: noqa: F811
MODELS, LEVELS = "abc", 8
SEEDS = range(12)


def on(level):
    return {"difficulty": "easy" if level < LEVELS // 2 else "hard"}


def random_rows(seed):
    """Uneven samples, unreadable videos, and skipped levels that have a row or, as in 0.1.0, have none."""
    draw, rows = random.Random(seed), []
    for model in MODELS:
        skill = draw.random()
        for level in range(LEVELS):
            samples = draw.randint(level in (0, LEVELS - 1), 4)
            if not samples and (model == "a" or draw.random() < 0.5):
                rows.append(replace(video(model, level, None, status="missing", **on(level)), video=None))
            for sample in range(samples):
                solved = None if level and draw.random() < 0.1 else draw.random() < skill
                status = "error" if solved is None else "ok"
                rows.append(video(model, level, solved, sample=sample, status=status, **on(level)))
    return rows


def strays(count):
    models = [*MODELS, "previews"]
    return [VideoResult(f"x{n}.mp4", models[n % 4], status="error", error="fits no level") for n in range(count)]


def exact(rows, model):
    """The mean and the levels covered, by the rule's plain words."""
    levels = [[r for r in rows if r.model == model and r.level == f"easy_{n:04d}"] for n in range(LEVELS)]
    scores = [Fraction(sum(bool(r.solved) for r in level), len(level) or 1) for level in levels]
    return float(mean(scores)), sum(any(r.status == "ok" for r in level) for level in levels)


def printed(rows, protocol="vrbench"):
    console = Console(file=io.StringIO(), width=100)
    print_results(console, rows, tracker="robust", protocol=protocol, unscored_as_zero=True, stored_in="out/all.jsonl")
    return " ".join(console.file.getvalue().split())


def board(*folders):
    return {row["model"]: row for row in leaderboard_of(load_runs(folders))["models"]}


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_unpaired_videos_change_no_figure(tmp_path, seed):
    rows = random_rows(seed)
    mixed = list(rows)
    for stray in strays(5):
        mixed.insert(random.Random(seed).randrange(len(mixed)), stray)
    for rule in ({"unscored_as_zero": True}, {"unscored_as_zero": False, "protocol": "paper"}):
        assert summarise(mixed, **rule) == summarise(rows, **rule) | {"unpaired": 5}
    assert printed(mixed).startswith(f"{printed(rows)} {UNPAIRED_TITLE} (5)")
    clean, dirty = (load_runs([video_run(tmp_path / name / "run", its)]) for name, its in (("a", rows), ("b", mixed)))
    assert leaderboard_of(dirty) == leaderboard_of(clean)
    for study in (studies.scaling, lambda table: studies.generalisation(table, "difficulty")):
        assert study(outcomes(dirty)) == study(outcomes(clean))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_terminal_the_summary_and_the_exports_agree(tmp_path, capsys, seed):
    rows = random_rows(seed) + strays(2)
    run, text = video_run(tmp_path / "run", rows), printed(rows)
    compare.run(Config(runs=[str(run)], out=str(tmp_path), formats="csv"))
    compared, scaling = " ".join(capsys.readouterr().out.split()), studies.scaling(outcomes(load_runs([run])))
    with (tmp_path / "leaderboard.csv").open(newline="") as file:
        exported = {row["model"]: row for row in csv.DictReader(file)}
    summaries = summarise(rows, unscored_as_zero=True)["by_model"]
    assert [summary["model"] for summary in summaries] == sorted(exported) == list(MODELS)
    for model, summary in zip(MODELS, summaries, strict=True):
        row, solved, (expected, covered) = exported[model], summary["means"]["solved"], exact(rows, model)
        assert solved == pytest.approx(expected)
        assert float(row["mean"]) == float(row["mean_solved"]) == float(row["pass_at_1"]) == solved
        assert float(row["mean_pr"]) == summary["means"]["pr"]
        curve = [at["mean"] for at in scaling if (at["model"], at["metric"]) == (model, studies.PASS_AT_K)]
        assert curve[0] == solved and curve == pytest.approx(sorted(curve))
        assert {key: int(row[key]) for key in summary["coverage"]} == summary["coverage"]
        assert (int(row["covered"]), int(row["levels"])) == (covered, LEVELS)
        figures = f"{solved:.3f} [{float(row['low']):.3f}, {float(row['high']):.3f}]"
        assert f"{model} {figures} over {LEVELS} levels, {covered}/{LEVELS} covered" in text
        assert f"{model} {row['rank']} solved {figures} {covered}/{LEVELS}" in compared


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("apart", [False, True])
def test_dropping_levels_never_raises_a_rank(tmp_path, seed, apart):
    def ranked(rows):
        runs = [[row for row in rows if row.model == model] for model in MODELS] if apart else [rows]
        return board(*(video_run(tmp_path / str(number), its) for number, its in enumerate(runs)))

    rows = random_rows(seed)
    before = ranked(rows)
    for model in MODELS:
        failed = {row.level for row in rows if row.model == model and not row.solved} - {"easy_0000"}
        after = ranked([row for row in rows if row.model != model or row.level not in failed])
        assert after[model]["rank"] >= before[model]["rank"]
        assert len({row["levels"] for row in after.values()}) == 1


@pytest.mark.parametrize("seed", SEEDS)
def test_solutions_score_one_however_many_each_level_has(tmp_path, seed):
    draw = random.Random(seed)
    rows = [video("m", level, True, sample=n) for level in range(LEVELS) for n in range(draw.randint(1, 7))]
    row = board(video_run(tmp_path, rows))["m"]
    assert {row["mean"], *row["pass_at"].values(), summarise(rows, unscored_as_zero=True)["means"]["solved"]} == {1}


def test_more_samples_of_a_level_weigh_more_only_as_published():
    rows = [*(video("m", 0, True, sample=n) for n in range(3)), video("m", 1, False)]
    rows.append(video("m", 2, None, status="missing"))
    for protocol, as_zero, expected in ("vrbench", True, 1 / 3), ("vrbench", False, 1 / 2), ("paper", False, 3 / 4):
        assert summarise(rows, unscored_as_zero=as_zero, protocol=protocol)["means"]["sr"] == expected
    assert "m 1 to 3 samples a level" in printed(rows) and "Uneven" not in printed(rows[2:])
    assert "Each video weighs the same" in printed(rows, "batch_evaluate")


def test_the_parts_of_a_models_run_fill_each_others_gaps(tmp_path):
    parts = [[video("m", n, True), video("m", 1 - n, None, status="missing")] for n in range(2)]
    (row,) = board(*(video_run(tmp_path / str(n), part) for n, part in enumerate(parts))).values()
    assert (row["mean"], row["covered"], row["missing"]) == (1, 2, 0)


def test_a_vlm_is_ranked_only_on_every_level(tmp_path):
    found = board(puzzle_run(tmp_path, {"whole": [1, 0, 0], "cut": [1, None, None]}))
    assert [(name, row["rank"], row["covered"]) for name, row in found.items()] == [("whole", 1, 3), ("cut", None, 1)]


def test_a_run_of_the_first_release_is_ranked_on_its_levels(tmp_path):
    stored = shutil.copytree(Path(__file__).parents[1] / "released/0.1.0/scored", tmp_path / "stored")
    found = leaderboard_of(load_runs([stored]))
    assert [(row["mean"], row["covered"], row["levels"]) for row in found["models"]] == [(0.25, 1, 2)]
    assert "summary.json of stored may have other means" in found["notes"][0]


def test_a_run_that_paired_nothing_has_no_score(tmp_path, capsys):
    add_level(tmp_path)
    (tmp_path / "videos").mkdir()
    for number in range(23):
        (tmp_path / f"videos/clip{number}x.mp4").write_text("never opened")
    folders = {key: str(tmp_path / key) for key in ("dataset", "videos", "out")}
    with pytest.raises(InputError, match="there is no score"):
        score.run(Config(**folders, workers=1, isolate=False, report=False, tracker="ncc", referee=False))
    text, summary = capsys.readouterr().out, read_summary(tmp_path / "out")
    assert not re.search(r"\d\.\d{3}\b", text) and f"and 3 more; all are in {tmp_path}/out/results.jsonl" in text
    assert (set(summary["means"].values()), summary["by_model"], summary["unpaired"]) == ({None}, [], 23)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_the_site_shows_the_same_figures(page, tmp_path, seed):
    rows = random_rows(seed)
    open_site(page, build_site([video_run(tmp_path / "run", rows + strays(3))], tmp_path / "site"))
    scores = {model: exact(rows, model) for model in MODELS}
    for model, (solved, covered) in scores.items():
        line = page.locator(".board tr", has=page.locator("th[scope=row]", has_text=re.compile(f"^{model}")))
        rank = 1 + sum(other > solved for other, _ in scores.values())
        shown = [str(rank), f"{int(100 * solved + 0.5)}%", f"{covered} of {LEVELS}"]
        expect(line.locator(".rank, .score, .covered")).to_have_text(shown)
        expect(line.locator(".uneven")).to_contain_text("samples a level")
    cells = summarise(rows, unscored_as_zero=True)["by_model_game_difficulty"]
    for cell in cells:
        link = page.locator(f"#matrix a[href$='model={cell['model']}&game=maze&difficulty={cell['difficulty']}']")
        expect(link).to_have_text(re.compile(f"^{int(100 * cell['means']['solved'] + 0.5)}%"))
    expect(page.locator("#unpaired summary")).to_have_text("3 videos, counted in no score")


@pytest.mark.slow
def test_the_site_does_not_let_a_run_of_easy_levels_lead(page, tmp_path):
    easy = video_run(tmp_path / "easy", [video("easy only", level, True) for level in range(LEVELS // 2)])
    whole = video_run(tmp_path / "whole", [video("whole", level, level > 1, **on(level)) for level in range(LEVELS)])
    site = build_site([easy, whole], tmp_path / "site")
    open_site(page, site)
    expect(page.locator("h1")).to_contain_text("whole leads, solving 75% of 8 levels")
    expect(page.locator(".board .score, .board .covered")).to_have_text(["75%", "8 of 8", "50%", "4 of 8"])
    expect(page.locator(".scope")).to_contain_text("not chosen for easy only count as unsolved")
    page.locator("#endings a.missing").click()
    expect(page.locator(".card .badge")).to_have_text(["Missing"] * 4)


@pytest.mark.slow
def test_the_site_of_a_run_that_paired_nothing_only_lists_its_videos(page, tmp_path):
    open_site(page, build_site([video_run(tmp_path / "run", strays(2))], tmp_path / "site"))
    expect(page.locator(".panel")).to_have_count(1)
    expect(page.locator(".panel li")).to_have_text(["x0.mp4: fits no level", "x1.mp4: fits no level"])
    expect(page.locator(".panel summary")).to_contain_text("There is no score")
