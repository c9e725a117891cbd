import json

import numpy as np
import pytest
from PIL import Image

import vrbench
from tests.support.sketches import kinds
from vrbench.jobs import judge
from vrbench.jobs.config import Config
from vrbench.models.foreign import foreign_board, write_clip
from vrbench.records.run_folder import read_results

PLAIN = {"hidden_player": False, "trophy": False, "unmarked_goal": False}
BOARD = foreign_board(3, "wallmaze", shape=(5, 5), **PLAIN)


def run(file, **settings):
    settings = {key: value if isinstance(value, list | bool) else str(value) for key, value in settings.items()}
    judge.run(Config(job="judge", file=str(file), **{"isolate": False, "workers": 1, "report": False} | settings))


def save_map(path, rows):
    path.write_text("\n".join(rows))
    return path


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("answers")
    write_clip(folder / "right.mp4", BOARD.clip())
    write_clip(folder / "cheat.mp4", BOARD.clip("through_wall"))
    Image.fromarray(BOARD.picture).save(folder / "maze.png")
    Image.fromarray(BOARD.line()).save(folder / "drawn.png")
    save_map(folder / "maze.txt", BOARD.map)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("with_map", [True, False])
def test_a_video_or_an_image_gets_its_verdict(files, with_map):
    given = {"level": str(files / "maze.txt"), "game": "wallmaze"} if with_map else {}
    right, cheat = (vrbench.judge(str(files / name), **given) for name in ("right.mp4", "cheat.mp4"))
    drawn = vrbench.judge(files / "drawn.png", picture=files / "maze.png", **given)
    assert right.solved and not right.unsure and len(right.moves) == len(drawn.moves) == BOARD.moves and drawn.solved
    assert not cheat.solved and "through_wall" in kinds(cheat.faults)


@pytest.mark.slow
def test_what_was_read_is_saved_and_can_be_mended(files, tmp_path, capsys):
    run(files / "right.mp4", out=tmp_path)
    assert f"Solved: it won in {BOARD.moves} moves" in capsys.readouterr().out
    (row,) = read_results(tmp_path)
    assert (row.video, row.game, row.solved) == ("right.mp4", "wallmaze", True)
    assert json.loads((tmp_path / "summary.json").read_text())["counts"]["scored"] == 1
    assert (tmp_path / "evidence/right.mp4.png").is_file() and (tmp_path / "reading.png").is_file()
    read = tmp_path / "level.txt"
    assert read.read_text().split() == BOARD.map

    swapped = save_map(read, [line.translate(str.maketrans("PG", "GP")) for line in BOARD.map]).read_text()
    run(files / "right.mp4", level=read, game="wallmaze", out=tmp_path)
    assert not read_results(tmp_path)[0].solved
    run(files / "right.mp4", out=tmp_path)
    assert read.read_text() == swapped and (tmp_path / "level-2.txt").read_text().split() == BOARD.map


def test_a_map_that_differs_from_the_picture_makes_the_verdict_unsure(files, tmp_path, capsys):
    rows = np.array([list(line) for line in BOARD.map])
    row, column = next(
        (row, 2 * column + 2) for row in range(1, 11, 2) for column in np.flatnonzero(rows[row, 2:-1:2] == "#")
    )
    rows[row, column] = "."
    run(files / "right.mp4", level=save_map(tmp_path / "map.txt", map("".join, rows)), game="wallmaze")
    said = capsys.readouterr().out
    assert "but unsure" in said and f"differs from the map at row {row}, column {column}" in said


def test_an_unmarked_goal_is_asked_for(tmp_path):
    board = foreign_board(1, "maze", shape=(7, 7), **PLAIN | {"unmarked_goal": True})
    file = write_clip(tmp_path / "clip.mp4", board.clip())
    with pytest.raises(vrbench.InputError, match=r"clip\.mp4: the goal is not marked: give goal="):
        vrbench.judge(file)
    assert vrbench.judge(file, goal=board.level.goal.row_col).solved


def test_a_level_of_ours_is_judged_by_its_own_picture(tmp_path):
    from vrbench.jobs import generate

    generate.run(Config(job="generate", game="maze", difficulty="easy", count=2, out=str(tmp_path), workers=1))
    folder = tmp_path / "maze/plain/easy"
    assert vrbench.judge(folder / "videos/easy_0001.mp4", folder / "states/easy_0001.json").solved
    other = vrbench.judge(folder / "videos/easy_0002.mp4", folder / "states/easy_0001.json")
    assert not other.solved and other.doubts == ["wrong_level"]


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("absent.mp4", {}, "absent.mp4: no such file"),
        ("drawn.png", {}, "give that picture as picture=FILE"),
        ("drawn.png", {"answer": "motion"}, "a still image shows no motion"),
        ("right.mp4", {"level": "maze.txt", "goal": (1, 1)}, "a map has its own"),
        ("right.mp4", {"goal": (1,)}, r"must be \[ROW,COLUMN\]"),
        ("right.mp4", {"level": "maze.png"}, "give it as picture="),
        ("maze.txt", {}, "maze.txt"),
    ],
)
def test_what_cannot_be_judged_names_its_cause(files, monkeypatch, name, settings, cause):
    monkeypatch.chdir(files)
    with pytest.raises(vrbench.InputError, match=cause):
        vrbench.judge(name, **settings)


def test_noise_is_no_puzzle(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (4, 128, 128, 3), np.uint8)
    with pytest.raises(vrbench.InputError, match=r"noise\.mp4"):
        vrbench.judge(write_clip(tmp_path / "noise.mp4", noise))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["star_1", "icon_2", "sokoban_1"])
def test_published_clips_are_solved_with_no_map(shared, name):
    truth = json.loads((shared / "field/truth.json").read_text())[f"clips/{name}.mp4"]
    verdict = vrbench.judge(shared / f"field/clips/{name}.mp4")
    assert verdict.solved and not verdict.unsure and verdict.moves == truth["moves"]


def test_the_picture_says_whether_a_map_is_of_thin_walls(files, tmp_path):
    assert len(vrbench.judge(files / "drawn.png", files / "maze.txt").moves) == BOARD.moves
    blocks = foreign_board(3, "maze", **PLAIN)
    Image.fromarray(blocks.picture).save(tmp_path / "maze.png")
    Image.fromarray(blocks.line()).save(tmp_path / "drawn.png")
    assert len(vrbench.judge(tmp_path / "drawn.png", save_map(tmp_path / "maze.txt", blocks.map)).moves) == blocks.moves
