import pytest

from tests.support.datasets import add_levels, touch
from vrbench.errors import InputError
from vrbench.levels.dataset import find_levels


@pytest.mark.parametrize("depth", range(6))
def test_any_depth_gives_the_same_level(tmp_path, depth):
    parts = ("eval", "irregular_maze", "2", "hard", "states")
    folder = add_levels(tmp_path.joinpath(*parts[:4]), "pathfinder")
    touch(folder, "images/hard_0001.PNG", "videos/hard_0001.MP4", "states/._hard_0001.json", "results.json")
    (level,) = find_levels(tmp_path.joinpath(*parts[:depth]))
    assert (level.split, level.game_folder, level.skin, level.difficulty) == parts[:4]
    assert (level.game, level.name) == ("pathfinder", "hard_0001")
    assert (level.image, level.solutions) == (folder / "images/hard_0001.PNG", (folder / "videos/hard_0001.MP4",))


def test_split_chooses(tmp_path):
    add_levels(tmp_path / "train/maze/1/hard", count=2)
    add_levels(tmp_path / "eval/maze/1/hard")
    assert [level.split for level in find_levels(tmp_path)] == ["eval"]
    assert find_levels(tmp_path, split="train") == find_levels(tmp_path / "train")
    with pytest.raises(InputError, match="no eval split, only train"):
        find_levels(tmp_path / "train", split="eval")


def test_numbered_solutions_replace_the_plain_one(tmp_path):
    folder = add_levels(tmp_path / "1/easy", count=2)
    touch(folder / "videos", "easy_0001.mp4", "easy_0001_10.mp4", "easy_0001_2.mp4")
    first, second = find_levels(tmp_path)
    assert [video.stem for video in first.solutions] == ["easy_0001_2", "easy_0001_10"]
    assert (second.solutions, second.image, second.split) == ((), None, None)


def test_broken_states_are_still_found(tmp_path):
    (add_levels(tmp_path / "1/easy", count=2) / "states/easy_0001.json").write_text("{")
    touch(tmp_path, "1/hard/states/hard_0001.json")
    assert [level.game for level in find_levels(tmp_path)] == ["maze", "maze", "unknown"]


def test_links_are_followed_but_not_in_circles(tmp_path):
    add_levels(tmp_path / "store/1/easy")
    root = touch(tmp_path / "dataset", "README.md")
    (root / "maze").symlink_to(tmp_path / "store")
    (root / "up").symlink_to(tmp_path)
    (root / "self").symlink_to(root / "self")
    (tmp_path / "store/back").symlink_to(root)
    assert [level.folder for level in find_levels(root)] == [root / "maze/1/easy"]


@pytest.mark.parametrize(("name", "cause"), [(".", "no levels here"), ("gone", "No such file")])
def test_no_dataset(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        find_levels(tmp_path / name)
