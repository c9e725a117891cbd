import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from tests.support.played import score_played, write_played
from tests.support.verdicts import assert_alike
from tests.support.videos import read_rgb
from vrbench import find_levels
from vrbench.errors import InputError
from vrbench.games.registry import game_names, load_game
from vrbench.jobs import generate, score
from vrbench.jobs.config import Config
from vrbench.records.results import Fault, Verdict
from vrbench.records.run_folder import read_results, read_summary
from vrbench.report.drawing.annotation import GREEN, Annotator
from vrbench.scoring.pipeline.tasks import Replay
from vrbench.scoring.settings import SOLUTIONS
from vrbench.video.reader import PyAvReader


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    return write_played(tmp_path_factory.mktemp("played"))


@pytest.fixture(scope="module")
def alone(played):
    return score_played(played)


@pytest.fixture
def copy(played, tmp_path):
    return shutil.copytree(played, tmp_path / "copy")


def run(root, out, **settings):
    score.run(Config(dataset=f"{root}/dataset", videos=f"{root}/videos", out=str(out), workers=1, **settings))
    return read_results(out)


def assert_same_verdicts(scores, expected):
    for one, other in zip(scores, expected, strict=True):
        assert_alike(one.track.verdict, other.track.verdict, 1e-4)


def test_verdicts_are_written_and_read_back(played, alone, tmp_path, capsys):
    results = run(played, tmp_path, device="cpu")
    assert results == [scored.result for scored in alone]
    assert [result.solved for result in results] == [result.model == "perfect" for result in results]
    cheat, _, half, _, perfect, _ = results
    assert cheat.reached_goal and cheat.faults[0].kind == "through_wall"
    assert half.faults == [Fault("never_arrives", half.frames - 1)] and 0.3 < half.progress < 0.7
    assert (perfect.faults, perfect.progress, perfect.sr, perfect.em) == ([], 1, 1, 1)
    assert read_summary(tmp_path)["means"]["solved"] == pytest.approx(1 / 3)
    assert "Solved" in capsys.readouterr().out


def test_ncc_and_the_referee_share_one_decode_and_change_nothing(played, alone, monkeypatch):
    published = score_played(played, tracker="ncc", referee=False)
    opened, open_reader = Counter(), PyAvReader.__init__
    monkeypatch.setattr(PyAvReader, "__init__", lambda reader, path: opened.update([path]) or open_reader(reader, path))
    both = score_played(played, batch_size=4, isolate=False, tracker="ncc")
    assert opened == Counter(scored.pairing.video for scored in both)
    assert_same_verdicts(both, alone)
    no_verdict = dict.fromkeys(vars(both[0].track.verdict))
    assert [replace(scored.result, **no_verdict) for scored in both] == [scored.result for scored in published]


@pytest.mark.parametrize("tracker", ["robust", "ncc"])
def test_batch_size_changes_no_verdict(played, alone, tracker, monkeypatch, tmp_path):
    monkeypatch.setenv("VRBENCH_CACHE", str(tmp_path))  # so that solution videos share the batches
    assert_same_verdicts(score_played(played, batch_size=5, tracker=tracker), alone)


@pytest.mark.parametrize("cause", ["no picture", "can't be read as a picture"])
def test_a_level_without_a_good_picture_costs_only_its_videos(copy, cause):
    folder = copy / "dataset/maze/plain/easy"
    (folder / "images/easy_0001.png").write_text("not a picture")
    if cause == "no picture":
        for kind in ("images", "videos"):
            shutil.rmtree(folder / kind)
    results = run(copy, copy / "out")
    assert [result.status for result in results] == ["error", "ok"] * 3
    assert all(cause in result.error and result.solved is None for result in results[::2])


@pytest.mark.slow
def test_evidence_is_drawn_and_a_failure_to_draw_loses_nothing(copy, capsys):
    out = copy / "videos"
    (out / "evidence").mkdir()
    (out / "evidence/half").touch()
    cheat, half, perfect = run(copy, out, game="maze", evidence=True)
    assert half.status == "ok" and list(read_summary(out)["evidence_failures"]) == [half.video]
    assert "No evidence drawn (1)" in capsys.readouterr().out
    for result in (cheat, perfect):
        Image.open(out / f"evidence/{result.video}.png").verify()
        assert len(read_rgb(PyAvReader(out / f"evidence/{result.video}.mp4"))) == result.frames
    assert run(copy, out, game="maze") == [cheat, half, perfect]
    with pytest.raises(InputError, match="needs referee=true"):
        run(copy, out, evidence=True, referee=False)


def test_the_drawn_path_moves_with_the_camera():
    xy, camera = np.array([[[0.1, 0.3]], [[0.4, 0.3]]]), np.array([[0, 0, 1, 1], [0, 0, 2, 2]])
    annotator = Annotator(Verdict(True, True, False, [], 1, 1), Replay(xy, np.ones((2, 1), bool), camera), (200, 200))
    before, after = (annotator.panel(np.zeros((200, 200, 3), np.uint8), index, 1) for index in (0, 1))
    assert before.getpixel((50, 60)) == after.getpixel((100, 120)) == GREEN
    assert after.getpixel((50, 60)) == (0, 0, 0)


@pytest.fixture(scope="module")
def solutions(tmp_path_factory):
    out = tmp_path_factory.mktemp("solutions")
    games = ",".join(game_names())
    generate.run(Config(game=games, difficulty="medium", count=1, frames=49, resolution="320", out=str(out), workers=1))
    return out


@pytest.mark.slow
@pytest.mark.parametrize("against", SOLUTIONS)
def test_perfect_videos_match_exactly_whatever_they_are_set_against(solutions, tmp_path, against):
    folders = {"dataset": str(solutions), "videos": str(solutions), "out": str(tmp_path)}
    score.run(Config(**folders, solutions=against, threshold=0.01, workers=1, report=False))
    results = read_results(tmp_path)
    assert [(one.pr, one.em, one.solved) for one in results] == [(1, 1, True)] * len(game_names())
    for result, files in zip(results, find_levels(solutions), strict=True):
        assert result.moves == [move.action for move in load_game(files.state).solution.route()]


def test_a_run_on_the_wrong_levels_says_so_first(copy, capsys):
    for model in ("half", "cheat"):
        shutil.rmtree(copy / "videos" / model)
    videos = copy / "videos/perfect"
    shutil.copy(videos / "sokoban/plain/easy_0001.mp4", videos / "maze/plain")
    wrong, right = run(copy, copy / "out")
    assert wrong.unsure and not wrong.solved and "wrong_level" in wrong.doubts and right.doubts == []
    printed = " ".join(capsys.readouterr().out.split())
    assert printed.startswith("Warning: 1 of 2 videos of perfect don't begin with their level's picture")
    assert f"{wrong.video}: the first frames that show anything are not of this level" in printed
    assert read_summary(copy / "out")["doubts"]["wrong_level"] == 1
