import json
import shutil
from importlib import import_module

import numpy as np
import pytest
from PIL import Image

from vrbench import InputError, Reward, find_levels
from vrbench.games.datasets.prompts import level_prompt
from vrbench.games.registry import load_game
from vrbench.jobs import ask, export, render, score
from vrbench.jobs.config import Config
from vrbench.video.reader import PyAvReader, read_clip, to_rgb

MAZE = "#####\n#P..#\n###.#\n#G..#\n#####\n"
OTHER_MAZE = "#####\n#P..#\n#.###\n#..G#\n#####\n"
MAPS = {
    "star_1.txt": MAZE,
    "lake.json": '["SFF", "FHG"]',
    "walls_1.TXT": "+--+--+\n|S    |\n+--+  +\n| G   |\n+--+--+\n",
    "set.xsb": "; 3\n#####\n#@ .##\n#$   #\n#. $ #\n#    #\n######\n\n; 4\n#####\n#@$.#\n#####\n",
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def run(source, out, **settings):
    config = Config(job="import", source=str(source), out=str(out), device="cpu", workers=1, **settings)
    import_module("vrbench.jobs.import").run(config)
    return {level.name: level for level in find_levels(out)}


def stamps(folder):
    return {
        path: path.stat().st_mtime_ns for kind in ("states", "images", "videos") for path in folder.glob(f"**/{kind}/*")
    }


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def scored(dataset, videos, out):
    score.run(Config(dataset=str(dataset), videos=str(videos), out=str(out), device="cpu", isolate=False, report=False))
    return {row["level"]: (row["solved"], row["sr"]) for row in lines(out / "results.jsonl")}


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    root = tmp_path_factory.mktemp("imported")
    run(write(root / "maps", MAPS), root / "dataset")
    return root / "dataset"


def test_answers_named_after_the_maps_are_paired_and_judged(dataset, tmp_path):
    levels = find_levels(dataset)
    games = {"star_1": "maze", "lake": "trapfield", "walls_1": "wallmaze", "set_0003": "sokoban", "set_0004": "sokoban"}
    assert {level.name: level.game for level in levels} == games
    (tmp_path / "wan").mkdir()
    for level in levels:
        shutil.copy(level.solutions[0], tmp_path / "wan" / f"{level.name}_answer.mp4")
    assert scored(dataset, tmp_path / "wan", tmp_path / "run") == dict.fromkeys(games, (True, 1))


def test_imported_levels_are_drawn_again_asked_exported_and_rewarded(dataset, tmp_path):
    render.run(Config(job="render", dataset=str(dataset), out=str(tmp_path / "again"), skin="garden", video=False))
    assert [level.skin for level in find_levels(tmp_path / "again") if level.image] == ["garden"] * 5
    model, options = {"kind": "scripted", "name": "perfect"}, {"plan_pictures": False}
    ask.run(
        Config(job="ask", dataset=str(dataset), out=str(tmp_path / "ask"), model=model, options=options, report=False)
    )
    assert [mark["credit"] for mark in lines(tmp_path / "ask/perfect/marks.jsonl")] == [1] * 5
    export.run(Config(job="export", dataset=str(dataset), out=str(tmp_path / "tables"), merge=True))
    assert len((tmp_path / "tables/all/metadata.csv").read_text().splitlines()) == 1 + 5
    level = find_levels(dataset / "trapfield")[0]
    reader = PyAvReader(level.solutions[0])
    frames = to_rgb(read_clip(reader, 100), reader.format)
    _, verdicts = Reward()([frames, frames[:15]], level)
    assert [verdict.solved for verdict in verdicts] == [True, False]


@pytest.mark.slow
def test_a_picture_beside_a_map_is_kept_whole_and_an_answer_is_not_taken_for_it(dataset, tmp_path, capsys):
    maps = write(tmp_path / "maps", {"A.txt": MAZE, "b.txt": MAZE, "c.txt": MAZE})
    star = find_levels(dataset / "maze")[0]
    Image.fromarray(np.pad(Image.open(star.image), ((9, 30), (20, 5), (0, 0)))).save(maps / "a.JPG")
    shutil.copy(star.image, maps / "b_answer.png")
    for name in "A.mp4", "c.mp4":
        shutil.copy(star.solutions[0], maps / name)
    levels = run(maps, tmp_path / "out", video=False)
    assert {name: level.skin for name, level in levels.items()} == {"A": "original", "b": "plain", "c": "original"}
    assert levels["A"].image.read_bytes() == (maps / "a.JPG").read_bytes()
    assert np.abs(np.array(Image.open(levels["c"].image), int) - Image.open(star.image)).mean() < 3
    assert "It is a maze" in level_prompt(levels["A"])
    assert "Warning" not in capsys.readouterr().out
    shutil.copy(star.image, maps / "b.png")
    run(write(maps, {"c.txt": OTHER_MAZE}), tmp_path / "out", video=False, overwrite=True)
    said = capsys.readouterr().out
    assert "c.mp4 doesn't show the map" in said
    assert "b.json has this name too; score with skin=original" in said


def test_bad_maps_are_all_named_and_the_others_are_kept(tmp_path, capsys):
    files = {
        "good.txt": MAZE,
        "mixed.txt": f"{MAZE}\nP#G\n",
        "empty.txt": "",
        "torn.txt": MAZE,
        "torn.png": "no picture",
    }
    maps = write(tmp_path / "maps", files | {"README.txt": "Mazes", "truth.json": '{"moves": ["up"]}'})
    with pytest.raises(InputError, match="3 failed"):
        run(maps, tmp_path / "out", video=False)
    assert [level.name for level in find_levels(tmp_path / "out")] == ["good", "mixed_0001"]
    said = capsys.readouterr().out
    for cause in (
        "level mixed_0002, line 7: the level has no solution",
        "empty.txt: holds no",
        "torn.png can't",
        "over 2 files",
    ):
        assert cause in said


def test_a_rerun_changes_nothing_and_only_overwrite_replaces_a_level(tmp_path):
    maps = write(tmp_path, {"a.txt": MAZE})
    level = run(maps, maps / "out")["a"]
    before, video = stamps(maps), level.solutions[0].read_bytes()
    assert list(run(maps, maps / "out")) == ["a"]
    write(maps, {"a.txt": OTHER_MAZE})
    with pytest.raises(InputError, match=r"is another level.*overwrite=true"):
        run(maps, maps / "out")
    assert stamps(maps) == before
    run(maps, maps / "out", overwrite=True)
    assert load_game(level.state).to_map() == OTHER_MAZE.split()
    assert level.solutions[0].read_bytes() != video


def test_subfolders_are_difficulties_and_namesakes_never_replace_each_other(tmp_path):
    maps = write(tmp_path / "maps", {"easy/=my maze.txt": MAZE, "hard/=my maze.txt": OTHER_MAZE})
    run(maps, tmp_path / "out", images=False, video=False, split="train")
    found = [(level.split, level.difficulty, level.name) for level in find_levels(tmp_path / "out")]
    assert found == [("train", "easy", "my_maze"), ("train", "hard", "my_maze")]
    with pytest.raises(InputError, match="has a level of this name too"):
        run(maps, tmp_path / "one", images=False, video=False, difficulty="all", overwrite=True)


def test_a_level_too_large_to_solve_gets_a_picture_and_a_note(tmp_path, capsys):
    rows = ["#" * 12, "#@" + " " * 9 + "#", "#  $$$$$$  #", "#  ......  #", *["#" + " " * 10 + "#"] * 4, "#" * 12]
    level = run(write(tmp_path, {"big.xsb": "\n".join(rows)}) / "big.xsb", tmp_path / "out")["big"]
    assert level.image and not level.solutions
    assert "Too large to solve" in capsys.readouterr().out


def test_boxoban_imports_with_its_own_numbers(shared, tmp_path):
    levels = run(shared / "field/levels/boxoban.txt", tmp_path, images=False, video=False)
    assert list(levels) == [f"boxoban_{number:04}" for number in range(20)]
