"""Levels that can't be solved in time are still judged, and what they lack moves no mean."""

import json
from dataclasses import replace

import pytest
from rich.console import Console

from tests.support.levels import typed_sokoban
from tests.support.scored_runs import video_run
from vrbench import Reward, Scorer, ScoreSettings, find_levels, pair_videos
from vrbench.errors import InputError
from vrbench.games.filming import film, frames_of, picture, write_png
from vrbench.games.registry import load_solution
from vrbench.jobs.score import save_picture
from vrbench.levels.state_file import write_level
from vrbench.questions.puzzles.puzzle import Puzzle
from vrbench.records.results import VideoResult
from vrbench.render.skins.lookup import find_skin
from vrbench.report.outcomes import outcomes
from vrbench.report.published import evaluation_results
from vrbench.report.runs import load_runs
from vrbench.report.studies import BEST_OF_K, scaling
from vrbench.report.tables import print_results, summarise
from vrbench.scoring.settings import Hardware

LARGE = (
    "@ $ .   ",
    "        ",
    "  ***   ",
    "  **    ",
    "        ",
    "        ",
)
SMALL = ("@ $ .", "     ", " ### ")
SIZE_XY = 192, 144


def three_right(game):
    states = [game.start]
    for _ in range(3):
        states.append(game.step(states[-1], "right"))
    return game.motion(states, 13)


def write_dataset(root, rows, with_solution):
    game, folder = typed_sokoban(*rows), root / "dataset/sokoban/plain/easy"
    skin = find_skin(game.skin_spec)
    (folder / "states").mkdir(parents=True)
    write_level(game.level, folder / "states/easy_0001.json")
    write_png(folder / "images/easy_0001.png", picture(game, skin))
    for videos in [root / "videos/model/sokoban/plain", *[folder / "videos"] * with_solution]:
        film(videos / "easy_0001.mp4", game, skin, three_right(game), SIZE_XY)
    return find_levels(root / "dataset")


@pytest.mark.parametrize("with_solution", [False, True])
@pytest.mark.parametrize("rows", [LARGE, SMALL], ids=["too many states", "too many optimal moves"])
def test_a_video_is_scored_without_the_solver(tmp_path, monkeypatch, rows, with_solution):
    monkeypatch.setattr("vrbench.scoring.optimal_route.MAX_MOVES", 1)
    levels = write_dataset(tmp_path, rows, with_solution)
    with Scorer(ScoreSettings(), Hardware("cpu", workers=1, isolate=False)) as scorer:
        (scored,) = scorer.score(pair_videos(tmp_path / "videos", levels))
    result = scored.result
    assert (result.status, result.solved, result.moves, result.sr) == ("ok", True, ["right"] * 3, 1)
    assert result.mf > 0.9
    assert result.efficiency == (None if rows is LARGE else 1)
    expected = (1, 1, "easy_0001.mp4", 1) if with_solution else (None, None, None, 0)
    assert (result.pr, result.em, result.best_solution, result.solutions) == expected
    save_picture(scored, tmp_path / "paths.png")
    assert (tmp_path / "paths.png").exists()


def test_the_reward_gives_approximate_progress():
    game = typed_sokoban(*LARGE)
    skin = find_skin(game.skin_spec)
    (clip,) = frames_of(game, skin, three_right(game), SIZE_XY)
    whole, part, walk = Reward()([clip, clip[:9], clip[:5]], game.level, pictures=picture(game, skin)).verdicts
    assert (whole.solved, whole.progress, whole.efficiency) == (True, 1, None)
    assert (part.solved, part.moves) == (False, ["right"] * 2)
    assert walk.progress < 0.05 < 0.5 < part.progress < 1


def test_what_needs_a_solution_names_the_file(tmp_path):
    (files,) = write_dataset(tmp_path, LARGE, with_solution=False)
    for attempt in lambda: load_solution(files.state), lambda: Puzzle.read(files, {}, published=False):
        with pytest.raises(InputError, match=r"easy_0001.json: .*6 boxes on 48 cells .* the exact solver"):
            attempt()


def test_best_of_k_leaves_such_levels_out(tmp_path):
    measured = VideoResult("a.mp4", "model", game="sokoban", level="a", pr=0.5, sr=1.0, solutions=1)
    lacking = replace(measured, video="b.mp4", level="b", pr=None, solutions=0)
    for results, expected in ([measured, lacking], [0.5, 0.5]), ([lacking], []):
        samples = [replace(one, video=f"{sample}{one.video}", sample=sample) for one in results for sample in range(2)]
        rows = scaling(outcomes(load_runs([video_run(tmp_path / str(len(results)), samples)])))
        assert [row["mean"] for row in rows if row["metric"] == BEST_OF_K] == expected


def test_means_leave_such_videos_out_and_say_so():
    measured = VideoResult("a.mp4", "model", game="maze", level="a", pr=0.5, sr=0.0, em=0.0, mf=1.0, solutions=1)
    lacking = replace(measured, video="b.mp4", game="sokoban", pr=None, sr=1.0, em=None, solutions=0)
    summary = summarise([measured, lacking], unscored_as_zero=True)
    assert (summary["means"]["pr"], summary["means"]["sr"], summary["without_solution"]) == (0.5, 0.5, 1)
    assert [row.get("without_solution") for row in summary["by_game"]] == [None, 1]
    missing = VideoResult(None, "model", game="sokoban", level="b", status="missing")
    assert summarise([lacking, missing], unscored_as_zero=True)["means"]["pr"] is None

    console = Console(record=True, width=120)
    print_results(console, [measured, lacking], tracker="robust", protocol="vrbench", unscored_as_zero=True)
    assert "no solution video (1):\n  b.mp4" in console.export_text()

    both, alone = (
        json.loads(json.dumps(evaluation_results("easy", results, {})))["summary"]
        for results in ([measured, lacking], [lacking])
    )
    assert (both["successful"], both["avg_pr"], both["without_solution"], alone["avg_pr"]) == (2, 0.5, 1, None)
