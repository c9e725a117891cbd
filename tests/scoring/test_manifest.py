import json
from pathlib import Path

import pytest

from tests.support.datasets import add_levels, touch
from vrbench import InputError
from vrbench.jobs.config import Config
from vrbench.jobs.run_pairing import pair_run

CLEAN = """video,level,model,step,sample
step_1000/00017.mp4,maze/1/easy_0001,wan,1000,3
step_2000/00017.mp4,maze/1/easy_0001,wan,2000,
"""
ROWS = [
    {"video": "step_1000/00017.mp4", "level": "maze/1/easy_0001", "model": "wan", "step": 1000, "sample": 3},
    {"Video": "step_2000/00017.mp4", "level": "maze_easy_0001", "model": "wan", "step": 2000.0, "sample": None},
]
EXPECTED = [
    ("step_1000/00017.mp4", "wan/step_1000", 1000, 3, "maze/easy_0001"),
    ("step_2000/00017.mp4", "wan/step_2000", 2000, None, "maze/easy_0001"),
]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("eval/maze", "eval/sokoban", "train/maze"):
        easy = add_levels(tmp_path / "ds" / folder / "1/easy", folder.split("/")[1], count=2)
        for number in (1, 2):
            touch(easy, f"images/easy_000{number}.png")
            (easy / f"images/easy_000{number}.png").write_text(f"{folder} {number}")
    touch(tmp_path, "log/step_1000/00017.mp4", "log/step_2000/00017.mp4")


def paired(text, manifest="log/m.csv", **settings):
    Path(manifest).write_bytes(text if isinstance(text, bytes) else text.encode())
    return [each for each in pair_run(Config(dataset="ds", manifest=manifest, **settings)).pairings if each.video]


def facts(pairings):
    return [(p.name, p.model, p.step, p.sample, p.level and f"{p.level.game}/{p.level.name}") for p in pairings]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n,,,,\r\n"),
        "My videos\n" + CLEAN.replace(",", "; ").replace("video;", "VIDEO ;"),
        CLEAN.replace(",", "\t").replace("/", "\\"),
        CLEAN + CLEAN,
        CLEAN.replace(",1000,", ",,").replace(",2000,", ",2000.0,"),
        "\n".join(map(json.dumps, ROWS)).replace("null", "NaN"),
        "\ufeff" + "\r\n\r\n".join(map(json.dumps, ROWS)),
    ],
)
def test_a_manifest_as_people_save_it(text):
    assert facts(paired(text)) == EXPECTED


def test_videos_are_found_from_the_folder_the_manifest_or_here(tmp_path):
    assert facts(paired(CLEAN, "m.csv", videos="log")) == EXPECTED
    for prefix in ("log/", f"{tmp_path}/log/", "../log/"):
        assert facts(paired(CLEAN.replace("step_", f"{prefix}step_"), "ds/m.csv")) == EXPECTED


@pytest.mark.parametrize(
    ("columns", "cells", "level"),
    [
        ("image", "ds/eval/sokoban/1/easy/images/easy_0002.png", "sokoban/easy_0002"),
        ("input_image", "eval/sokoban/1/easy/images/easy_0002.png", "sokoban/easy_0002"),
        ("image", "/another/machine/eval/sokoban/1/easy/images/easy_0002.png", "sokoban/easy_0002"),
        ("image", "easy_0001.png", "sokoban/easy_0002"),
        ("level,image", "easy_0002,easy_0001.png", "sokoban/easy_0002"),
        ("level", "../ds/eval/maze/1/easy/states/easy_0002.json", "maze/easy_0002"),
        ("level,game", "EASY_0002,Regular_Maze", "maze/easy_0002"),
        ("image", "ds/train/maze/1/easy/images/easy_0002.png", None),
        ("level", "easy_0002", None),
        ("level", "trapfield/easy_0002", None),
    ],
)
def test_ways_to_name_a_level(columns, cells, level):
    Path("log/easy_0001.png").write_text("eval/sokoban 2")
    (one,) = paired(f"video,{columns}\nstep_1000/00017.mp4,{cells}\n")
    assert facts([one]) == [("step_1000/00017.mp4", "step_1000", 1000, None, level)]
    assert level or ("m.csv, line 2" in one.error and "pair=picture" in one.error)


def test_a_video_without_a_row_is_listed():
    *_, unlisted = paired(CLEAN.rpartition("step_2000")[0], videos="log")
    assert (unlisted.name, unlisted.level) == ("step_2000/00017.mp4", None) and "not in m.csv" in unlisted.error


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "needs a header"),
        ("video,level\n", "no rows"),
        ("video,prompt\na.mp4,go\n", "line 2: needs video, and level or image"),
        (CLEAN.replace(",1000,", ",1.000,"), "line 2: step is '1.000'"),
        (CLEAN.replace("wan", "wan,2"), "line 2: more cells"),
        (CLEAN.replace("step_2000", "step_1000"), "line 3: .* otherwise on line 2"),
        (CLEAN.replace("00017", "gone"), "none of its videos exists"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (json.dumps(ROWS), "JSON Lines"),
        (json.dumps(ROWS[0]) + "\n{", "line 2: not a JSON"),
    ],
)
def test_a_bad_manifest_is_refused_with_its_cause(text, words):
    with pytest.raises(InputError, match=f"m.csv.*{words}"):
        paired(text)


def test_a_namesake_elsewhere_never_stands_in_for_an_absent_video(tmp_path):
    touch(tmp_path, "other/step_1000/00017.mp4", "step_2000/00017.mp4", "empty/notes.txt")
    for settings in ({"videos": "other"}, {"manifest": "other/m.csv"}):
        found = [each.video for each in paired(CLEAN, **settings)]
        assert found == [tmp_path / f"other/step_{step}/00017.mp4" for step in (1000, 2000)]
    with pytest.raises(InputError, match="none of its videos exists"):
        paired(CLEAN, videos="empty")
