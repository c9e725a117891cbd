"""Videos, lines and plans in one table, on the levels that they share."""

import csv
import subprocess
import sys

import pytest

from benchmarks.drawn_routes import draw_routes
from tests.report.test_paper_table import HOSTILE, compiled
from tests.support.boards import save, trapfield
from tests.support.browser import browser, open_site, page  # noqa: F401
from tests.support.scored_runs import leaderboard_of, puzzle_run, video, video_run
from vrbench.errors import InputError
from vrbench.jobs import compare, paper
from vrbench.jobs.config import Config
from vrbench.levels.state_file import state_digest
from vrbench.report.footing.table import chosen_table
from vrbench.report.outcomes import outcomes
from vrbench.report.paper.footing_table import latex_footing
from vrbench.report.run_levels import RunLevels
from vrbench.report.runs import load_runs
from vrbench.report.site.build import build_site

DIRECT, ROUND = ["right"] * 2, ["down", "right", "right", "up"]


def footing(*folders, **options):
    runs = load_runs(folders)
    return chosen_table(outcomes(runs), runs, RunLevels(runs), options)


def column(found, key):
    return {row["model"]: row[key] for row in found["models"]}


def judged(model, verdicts, **fields):
    """None is a missing video."""
    return [
        video(model, level, won, **({"status": "missing"} if won is None else {"moves": DIRECT} | fields))
        for level, won in enumerate(verdicts)
    ]


def dataset(folder, count, top="P.G"):
    """Levels that differ only in rows that no route needs."""
    boards = [trapfield(top, "...", *["xxx"] * level) for level in range(count)]
    states = [save(board, folder / "maze/plain/easy", f"easy_{at:04d}") for at, board in enumerate(boards)]
    return str(folder), list(map(state_digest, states))


@pytest.fixture(scope="module")
def three_kinds(tmp_path_factory):
    root = tmp_path_factory.mktemp("footing")
    return [
        video_run(root / "v", judged("film", [True, None, False, True, True, True])),
        video_run(root / "l", judged("ink", [True] * 5), answer="line"),
        puzzle_run(root / "q", {"words": [1, 1, 0, None, 1, 1]}),
    ]


def test_an_outage_is_no_loss_and_a_missing_video_is(three_kinds):
    found = footing(*three_kinds, base="film")
    assert column(found, "mean") == {"ink": 1, "words": 0.75, "film": 0.5}
    assert column(found, "kind") == {"ink": "line", "words": "vlm", "film": "video"}
    assert found["notes"][0] == "Left out, of 6 levels: 2 (1 not given to ink; 1 unanswered by words)."
    assert found["notes"][1].startswith("Matched by name alone: 4 of the levels")
    assert found["notes"][2] == "Missing answers, which count as unsolved: 1 of film."
    pair = next(pair for pair in found["pairs"] if (pair["a"], pair["b"]) == ("words", found["base"]))
    assert (pair["mean"], pair["clusters"]) == (0.25, 4) and pair["low"] < 0 < pair["high"]
    assert footing(*three_kinds, models=["film", "words"])["levels"] == 5
    for options in ({"base": "nobody"}, {"models": "film,nobody"}, {"bsae": "film"}):
        with pytest.raises(InputError, match="options"):
            footing(*three_kinds, **options)


def test_runs_with_no_replayed_moves_are_left_out_with_the_reason(three_kinds, tmp_path):
    found = footing(
        *three_kinds,
        video_run(tmp_path / "old", [video("old", 0, True)]),
        video_run(tmp_path / "tracked", [video("tracked", 0, None, sr=1.0)]),
        puzzle_run(tmp_path / "p", {"published": [1]}, protocol_name="paper"),
        puzzle_run(tmp_path / "s", {"silent": [None]}),
    )
    causes = {"old": "0.1.0", "tracked": "referee=true", "published": "protocol=paper", "silent": "nothing"}
    assert found["levels"] == 4 and found["left_out"].keys() == causes.keys()
    assert all(cause in found["left_out"][name] for name, cause in causes.items())


def test_levels_are_matched_by_content_and_routes_measured_alike(tmp_path):
    (ours, digests), (other, _) = dataset(tmp_path / "ours", 2), dataset(tmp_path / "other", 2, "PG.")
    place = {"game": "trapfield"}
    # The split and the name differ, and the referee's own efficiency counts wobble.
    filmed = [
        video("film", 7 + at, True, moves=ROUND, efficiency=0.1, content=f"0-{digest}", split="train", **place)
        for at, digest in enumerate(digests)
    ]
    runs = [
        video_run(tmp_path / "renamed", filmed),
        video_run(tmp_path / "a", judged("a", [True, True], moves=ROUND, efficiency=0.1, **place), dataset=ours),
        video_run(tmp_path / "b", judged("b", [True, False], **place), dataset=ours, answer="line"),
        video_run(tmp_path / "c", judged("c", [True, True], **place), dataset=other),
        video_run(tmp_path / "d", judged("d", [True, True], skin="ice", **place), dataset=ours),
    ]
    found = footing(*runs)
    assert found["levels"] == 2 and found["left_out"].keys() == {"c", "d"}
    assert column(found, "efficiency") == {"a": 0.5, "b": 1, "film": None}
    assert not any("name alone" in note for note in found["notes"])


def test_namesakes_of_two_datasets_are_not_paired_on_the_leaderboard(tmp_path):
    runs = [video_run(tmp_path / name, [video(name, 0, True, content=f"0-{name}")]) for name in "ab"]
    board = leaderboard_of(load_runs(runs))
    assert not board["pairs"] and column(board, "levels") == {"a": 2, "b": 2}


@pytest.mark.slow
def test_real_lines_and_plans_meet_on_published_levels(shared, tmp_path):
    def vrbench(*words):
        subprocess.run([sys.executable, "-m", "vrbench.run", *words, "report=false"], check=True, capture_output=True)

    levels, chosen = shared / "real/dataset", ("game=pathfinder", f"dataset={shared / 'real/dataset'}")
    draw_routes(levels, tmp_path / "drawn")
    vrbench(*chosen, f"videos={tmp_path / 'drawn'}", "answer=line", f"out={tmp_path / 'l'}")
    vrbench(*chosen, "job=ask", "model=perfect", f"out={tmp_path / 'q'}")
    found = footing(tmp_path / "l", tmp_path / "q")
    assert (found["levels"], found["notes"]) == (2, [])
    assert column(found, "efficiency") == pytest.approx({"perfect": 1, "scripted-lines": 1})


def test_it_is_printed_exported_and_typeset(three_kinds, tmp_path, capsys):
    config = Config(runs=list(map(str, three_kinds)), out=str(tmp_path), options={"base": "film"})
    compare.run(config)
    assert "words vlm 0.75 [0.30, 0.95] - +0.25" in " ".join(capsys.readouterr().out.split())
    with (tmp_path / "footing.csv").open() as file:
        assert [row["difference"] for row in csv.DictReader(file)] == ["0.5", "0.25", ""]
    paper.run(config)
    assert "Line-drawing models" in (tmp_path / "footing.tex").read_text()
    hostile = video_run(tmp_path / "h", [row for name in HOSTILE for row in judged(name, [True] * 5)])
    assert "Overfull" not in compiled(tmp_path, latex_footing(footing(*three_kinds, hostile)))


@pytest.mark.slow
def test_the_panel_keeps_its_settings_in_the_address(three_kinds, tmp_path, page):  # noqa: F811
    open_site(page, index := build_site(three_kinds, tmp_path))
    page.get_by_text("Compare them on the levels that they share").click()
    page.get_by_text("3 models on 4 shared levels.").wait_for()
    page.get_by_label("Models").select_option("without:ink")
    page.get_by_label("Difference from").select_option("film")
    open_site(page, index, at="#" + page.url.partition("#")[2])
    assert "2 models on 5 shared levels." in page.inner_text("#footing")
    assert "+20" in page.locator("#footing tbody tr", has_text="words").inner_text()


@pytest.mark.slow
def test_a_model_with_unanswered_questions_never_leads(tmp_path, page):  # noqa: F811
    run = puzzle_run(tmp_path / "q", {"gaps": [1] * 20 + [None] * 10, "whole": [1] * 15 + [0] * 15})
    board = leaderboard_of(load_runs([run]))
    assert (column(board, "rank"), column(board, "unanswered")["gaps"]) == ({"whole": 1, "gaps": None}, 10)
    open_site(page, build_site([run], tmp_path / "site"))
    assert page.inner_text("#leaderboard .headline").startswith("whole is the only ranked model")
    assert page.locator("#leaderboard thead th").last.text_content() == "Unanswered"
    assert page.locator("#leaderboard tr.unranked td").last.inner_text() == "10"
    assert column(footing(run), "mean") == {"gaps": 1, "whole": 0.75}
