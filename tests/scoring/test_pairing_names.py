"""Names as samplers write them, through the pairing of a whole run."""

import pytest

from tests.support.datasets import add_levels, touch
from vrbench import InputError, find_levels, pair_videos
from vrbench.jobs.config import Config
from vrbench.jobs.run_pairing import pair_run
from vrbench.levels.state_file import read_level, write_level
from vrbench.scoring.pairing import pairings as rules


@pytest.fixture(autouse=True)
def dataset(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("eval/maze/1", "eval/maze/ice", "eval/maze3d/1", "eval/sokoban/1", "train/maze/1"):
        add_levels(tmp_path / "ds" / folder / "easy", folder.split("/")[1], count=2)
    return tmp_path / "ds"


def run(root, *names, **settings):
    touch(root.parent / "v", *names)
    return pair_run(Config(**{"dataset": "ds", "videos": "v", **settings}))


def where(pairing):
    return pairing.level and f"{pairing.level.game}/{pairing.level.skin}/{pairing.level.name}"


@pytest.mark.parametrize(
    ("name", "sample", "model"),
    [
        ("easy_0001_seed42.mp4", 42, "wan"),
        ("maze_easy_0001_wan2.2_seed3.mp4", 3, "wan"),
        ("easy_0001_00001_.webp", 1, "wan"),
        ("easy_0001_wan2.2.mp4", None, "wan"),
        ("Medium model EASY-0001 (2).MOV", 2, "wan"),
        ("20250101_easy0001_seed_7_sample_2_832x480.mp4", 2, "wan"),
        ("easy_0001_seed18446744073709551615.mp4", None, "wan"),
        ("easy_0001_18446744073709551615.mp4", None, "wan"),
        ("easy_0001_step_500.mp4", None, "wan/step_500"),
        ("checkpoint-500/easy_0001.mp4", None, "wan/checkpoint-500"),
        ("easy_0001/seed3.mp4", 3, "wan"),
        ("easy_0001/4.mp4", 4, "wan"),
        ("easy_0001_seed5/0.png", 5, "wan"),
    ],
)
def test_a_name_anywhere(dataset, name, sample, model):
    found = run(dataset, f"wan/{name}", game="maze", skin="1").pairings[0]
    assert (where(found), found.sample, found.model) == ("maze/1/easy_0001", sample, model)


@pytest.mark.parametrize(
    ("name", "level"),
    [
        ("maze_1_easy_0002", "maze/1"),
        ("easy_0002_ice_1", "maze/ice"),
        ("maze3d_easy_0002", "maze3d/1"),
        ("3D-maze easy_0002", "maze3d/1"),
        ("easy_0002_sokoban_7", "sokoban/1"),
        ("maze/skin1_easy_0002", "maze/1"),
    ],
)
def test_labels_in_a_name_narrow_it(dataset, name, level):
    assert where(run(dataset, f"m/{name}.mp4").pairings[0]) == f"{level}/easy_0002"


@pytest.mark.parametrize(
    "name",
    [
        *("easy_00012", "easy_1", "uneasy_0001", "preview", "sokoban_easy_0001", "easy_0001_ice", "train_easy_0001"),
        *("pathfinder/easy_0001_x", "easy_0001_vs_easy_0002", "step_1000/00017", "easy_0001/preview"),
    ],
)
def test_a_stray_makes_no_model_and_is_told_what_would_help(dataset, name):
    (stray,) = run(dataset, f"m/{name}.mp4", dataset="ds/eval/maze/1").pairings
    assert stray.level is None and "manifest=" in stray.error and "pair=picture" in stray.error


def test_a_filter_settles_a_name_and_takes_no_other_games_video(dataset):
    names = "m/easy_0001.mp4", "m/maze_easy_0002.mp4", "other/maze3d/easy_0002.mp4"
    assert "several levels" in run(dataset, *names).pairings[0].error
    found = [(each.name, where(each)) for each in run(dataset, game="sokoban").pairings]
    assert found == [("m/easy_0001.mp4", "sokoban/1/easy_0001"), (None, "sokoban/1/easy_0002")]
    with pytest.raises(InputError, match="no levels here for game=mase; it has game=maze,maze3d,sokoban"):
        run(dataset, game="mase")


def test_each_video_counts_once_with_a_sample_of_its_own(dataset):
    endings = ".mp4", ".gif", ".webp", ".mov", "_1.mp4", "_a.mp4", "_b_seed1.gif"
    found = run(dataset, *(f"m/easy_0001{ending}" for ending in endings), game="sokoban").pairings[:-1]
    samples = {each.name.removeprefix("m/easy_0001"): each.sample for each in found if each.level}
    assert samples == {".mp4": None, "_1.mp4": 1, "_a.mp4": 2, "_b_seed1.gif": 3}
    assert [each.name for each in found if "copy of easy_0001.mp4" in (each.error or "")] == ["m/easy_0001.mov"]


def test_a_model_is_missing_on_every_chosen_level_and_the_user_is_told(dataset, monkeypatch):
    paired = run(dataset, "m/sokoban/easy_0001.mp4", "m/sokoban/easy_0002.mp4", "m/easy_0001.mp4")
    assert sum(each.video is None for each in paired.pairings) == 6
    assert "2 of the run's 8 levels" in paired.notes[0] and "game=sokoban chooses 2" in paired.notes[0]
    assert not run(dataset, game="sokoban").notes
    monkeypatch.setattr(rules, "MAX_MISSING", 5)
    with pytest.raises(InputError, match="skip over 5 levels"):
        run(dataset)


def test_names_that_may_be_of_two_models_get_a_note(dataset):
    assert not run(
        dataset, "m/easy_0001_wan_1.mp4", "m/easy_0001_wan_seed2.mp4", "m/easy_0002.mp4", game="sokoban"
    ).notes
    (note,) = run(dataset, "m/easy_0001_veo.mp4", game="sokoban").notes
    assert note.startswith("m/easy_0001_veo.mp4 and m/easy_0001_wan_1.mp4 count as samples of one model")


def test_one_file_chooses_its_level(dataset):
    paired = run(dataset, "m/sokoban/easy_0001.mp4", "m/sokoban/easy_0002.mp4", videos="v/m/sokoban/easy_0002.mp4")
    (one,) = paired.pairings
    assert (one.name, one.model, where(one)) == ("easy_0002.mp4", "m", "sokoban/1/easy_0002")
    assert paired.folder / one.name == one.video and "1 of the dataset's 8 levels" in paired.notes[0]


def test_an_earlier_runs_evidence_is_no_model(dataset):
    names = "m/easy_0001.mp4", "old/results.jsonl", "old/evidence/m/easy_0001.mp4.mp4"
    assert {each.model for each in run(dataset, *names, game="sokoban").pairings} == {"m"}


def test_paths_may_be_strings(dataset):
    touch(dataset.parent, "m/sokoban_easy_0001.mp4")
    assert [where(each) for each in pair_videos("m/sokoban_easy_0001.mp4", find_levels("ds"))] == [
        "sokoban/1/easy_0001"
    ]
    write_level(read_level("ds/eval/sokoban/1/easy/states/easy_0001.json"), "copy.json")
    assert read_level("copy.json").game == "sokoban"


def test_levels_past_9999_are_in_the_order_of_their_numbers(dataset):
    states, names = dataset / "eval/maze/1/easy/states", [f"easy_{n:04}" for n in (1, 2, 1001, 9999, 10000, 10001)]
    for name in names[2:]:
        write_level(read_level(states / "easy_0001.json"), states / f"{name}.json")
    assert [level.name for level in find_levels(states)] == names
    pairings = run(dataset, "m/easy_9999.mp4", "m/easy_10001.mp4", dataset="ds/eval/maze/1").pairings
    assert [each.level.name for each in pairings] == [names[index] for index in (3, 5, 0, 1, 2, 4)]
