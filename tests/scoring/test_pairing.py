import json

import pytest

from tests.support.datasets import add_levels, touch
from vrbench.levels.dataset import find_levels
from vrbench.scoring.pairing import pair_published, pair_videos


@pytest.fixture
def dataset(tmp_path):
    for folder in ("eval/maze/1", "eval/maze/neon", "train/maze/1"):
        add_levels(tmp_path / "data" / folder / "hard")
    add_levels(tmp_path / "data/eval/irregular_maze/1/hard", "pathfinder")
    return tmp_path / "data"


@pytest.mark.parametrize("kind", ["real", "sample"])
def test_shared_videos_pair_with_the_level_their_path_names(shared, kind):
    pairings = pair_videos(shared / kind / "outputs", find_levels(shared / kind / "dataset"))
    names = [f"{p.model}/{p.level.game}/{p.level.skin}/{p.level.name}.mp4" for p in pairings]
    assert names == [p.name for p in pairings]
    assert set(names) == set(json.loads((shared / kind / "truth.json").read_bytes()))


@pytest.mark.parametrize(
    ("path", "game", "skin", "sample"),
    [
        ("Wan/maze/1/hard_0001.mp4", "maze", "1", None),
        ("Wan/Maze/Neon/HARD/Hard_0001_12.MOV", "maze", "neon", 12),
        ("Wan/eval/pathfinder/1/hard/hard_0001_0.webm", "pathfinder", "1", 0),
        ("Wan/irregular_maze/1/hard/videos/hard_0001.gif", "pathfinder", "1", None),
        ("Wan/pathfinder/hard/hard_0001.mkv", "pathfinder", "1", None),
        ("Wan/neon/hard/hard_0001.mp4", "maze", "neon", None),
    ],
)
def test_layouts_from_every_depth(dataset, tmp_path, path, game, skin, sample):
    root, parts = touch(tmp_path / "out", path), path.split("/")
    for depth in range(len(parts)):
        (pairing,) = pair_videos(root.joinpath(*parts[:depth]), find_levels(dataset))
        assert (pairing.model, pairing.name, pairing.sample) == ("Wan", "/".join(parts[depth:]), sample)
        assert (pairing.level.game, pairing.level.skin) == (game, skin)


@pytest.mark.parametrize("folder", ["sokoban/1", "3d_maze/1", "maze/2", "maze/neon", "neon", "train/maze/1", "easy"])
def test_a_namesake_from_elsewhere_is_never_paired(dataset, tmp_path, folder):
    root, parts = touch(tmp_path / "out", f"m/{folder}/hard_0001.mp4"), ["m", *folder.split("/")]
    for depth in range(len(parts) + 1):
        (pairing,) = pair_videos(root.joinpath(*parts[:depth]), find_levels(dataset / "eval/maze/1"))
        assert pairing.level is None
        assert f"say {folder}, and the dataset has only eval/maze/1/hard/hard_0001" in pairing.error


@pytest.mark.parametrize("root", ["maze/outputs", "train/outputs", "sokoban/easy/runs/outputs"])
def test_folders_above_the_videos_may_have_any_name(dataset, tmp_path, root):
    videos, levels = touch(tmp_path / root, "hard_0001.mp4", "._hard_0001.mp4"), find_levels(dataset / "eval/maze/1")
    assert [(p.model, p.level) for p in pair_videos(videos, levels)] == [("outputs", levels[0])]
    assert pair_videos(videos, levels, default_model="mine")[0].model == "mine"


def test_several_levels_or_none_is_an_error_that_says_so(dataset, tmp_path):
    several, none = pair_videos(touch(tmp_path / "out", "hard_0001.mp4", "intro.mp4"), find_levels(dataset))
    assert all(name in several.error for name in ("maze/1/hard", "maze/neon/hard", "pathfinder/1/hard"))
    assert "none named intro" in none.error


def test_missing_only_in_folders_that_the_model_answered(tmp_path):
    for difficulty in ("easy", "hard"):
        add_levels(tmp_path / "maze/1" / difficulty, count=2)
    videos = touch(tmp_path / "out", "a/hard_0001_0.mp4", "a/hard_0001_1.mp4", "b/step-9/easy_0002.mp4")
    missing = [(p.model, p.level.name) for p in pair_videos(videos, find_levels(tmp_path)) if p.video is None]
    assert missing == [("a", "hard_0002"), ("b/step-9", "easy_0001")]


def test_published_pairing_gives_samples_all_their_solutions(tmp_path):
    touch(add_levels(tmp_path / "1/hard", count=2), "videos/hard_0001_0.mp4", "videos/hard_0001_1.mp4")
    output = touch(tmp_path / "out", "any/where/hard_0001_1.mp4", "hard_0009.mp4", "easy_0001.mp4")
    unknown, sample = pair_published(tmp_path / "1", output, "hard")
    assert (sample.level.name, sample.sample, len(sample.level.solutions)) == ("hard_0001", 1, 2)
    assert "none named hard_0009" in unknown.error
    assert [p.level for p in pair_published(tmp_path / "1", output, "easy")] == [None]
