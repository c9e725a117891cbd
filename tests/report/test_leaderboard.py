import json

import pytest

from tests.support.scored_runs import leaderboard_of, puzzle_run, video, video_run
from vrbench.errors import InputError
from vrbench.report.runs import load_runs


def board(*folders):
    return json.loads(json.dumps(leaderboard_of(load_runs(folders)), allow_nan=False))


def test_unscored_videos_are_unsolved_and_unanswered_questions_are_left_out(tmp_path):
    results = [video("v", 0, True), video("v", 1, True), video("v", 2, None, status="missing")]
    videos = video_run(tmp_path / "v", [*results, video("v", 3, None, status="error")])
    found = board(videos, puzzle_run(tmp_path / "q", {"q": [1, None, 1, 1], "silent": [None]}))
    model, vlm = found["models"]
    assert (vlm["mean"], vlm["count"], vlm["partial"], vlm["unanswered"]) == (1, 3, True, 1)
    assert (model["mean"], model["missing"], model["unreadable"], model["partial"]) == (0.5, 1, 1, False)
    assert [(p["a"], p["b"], p["mean"], p["clusters"]) for p in found["pairs"]] == [("v", "q", -2 / 3, 3)]
    assert found["unanswered"] == ["silent"]


def test_skins_are_one_cluster_and_pairs_use_shared_skins(tmp_path):
    results = [video("a", level, skin == "plain", skin=skin) for level in range(4) for skin in ("plain", "ice")]
    plain = video_run(tmp_path / "b", [video("b", level, True) for level in range(4)])
    found = board(video_run(tmp_path / "a", results), plain)
    assert [(row["covered"], row["levels"], row["clusters"]) for row in found["models"]] == [(8, 8, 4), (4, 8, 4)]
    assert found["pairs"][0]["mean"] == 0


def test_a_level_short_of_samples_stands_on_those_it_has(tmp_path):
    results = [video("a", level, sample == 0, sample=sample) for level in range(2) for sample in range(2)]
    results += [video("a", 2, True), video("a", 3, None, status="missing")]
    assert board(video_run(tmp_path, results))["models"][0]["pass_at"] == {"1": 0.5, "2": 0.75}


@pytest.mark.parametrize(
    ("level", "tracker", "names"),
    [(1, "ncc", ["m"]), (0, "ncc", ["m (a/run)", "m (b/run)"]), (1, "csrt", ["m (a/run)", "m (b/run)"])],
)
def test_namesakes_join_only_as_parts_of_one_run(tmp_path, level, tracker, names):
    first = video_run(tmp_path / "a/run", [video("m", 0, True)], tracker="ncc")
    second = video_run(tmp_path / "b/run", [video("m", level, True)], tracker=tracker)
    assert [row["model"] for row in board(first, second, first)["models"]] == names


def test_a_folder_that_is_no_run_is_named(tmp_path):
    for folders, cause in (([], "no runs"), ([tmp_path], "no summary.json"), ([tmp_path / "x"], "no such folder")):
        with pytest.raises(InputError, match=cause):
            load_runs(folders)
