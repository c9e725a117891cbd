import json
import os
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path

import av
import psutil
import pytest
from PIL import Image

from vrbench import run
from vrbench.games.registry import game_class, game_names, game_params, load_game, play
from vrbench.generation.drawer import Drawer
from vrbench.generation.levels import TooFewLevels, generate_levels
from vrbench.generation.recipe import Recipe
from vrbench.levels.dataset import find_levels
from vrbench.records.store import only_writer
from vrbench.render.skins import find_skin, write_skin

STATES_ONLY = "job=generate", "video=false", "images=false"
MAZES = "game=maze", "difficulty=hard"
FOLDER = Path("out/maze/plain/hard")
YAML = """game_type: "maze"
skins_root: "my skins"
output_root: "made"
difficulties:
  easy: {maze_size: 7, count: 2}
  huge:
    maze_size: 21
    count: 1
generation:
  max_attempts: 50
  max_duplicate_retries: 100
  check_solvable: true
  generate_video: true
  fps: 24
  add_grid: false
parallel:
  max_workers: 4
"""


@pytest.fixture
def generate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HYDRA_FULL_ERROR", "0")

    def call(*arguments):
        """The error's line, if there is one."""
        monkeypatch.setattr(sys, "argv", ["vrbench", "workers=1", *STATES_ONLY, *arguments])
        try:
            run.main()
        except SystemExit as stop:
            return stop.code

    return call


def contents(root, pattern="*.*"):
    return {path.relative_to(root): path.read_bytes() for path in Path(root).rglob(pattern) if path.is_file()}


def fingerprints(root):
    return [load_game(path).fingerprint() for path in sorted(Path(root).rglob("states/*.json"))]


@pytest.mark.parametrize("game", game_names())
def test_every_game_is_written_as_the_library_yields_it(generate, game):
    assert not generate(f"game={game}", "difficulty=medium", "count=3", "seed=5", "out=out")
    assert fingerprints("out") == [play(level).fingerprint() for level in generate_levels(game, "medium", 3, seed=5)]
    assert set(fingerprints("out")).isdisjoint(
        play(level).fingerprint() for level in generate_levels(game, "medium", 3)
    )


@pytest.mark.slow
def test_worker_processes_draw_what_one_process_does():
    recipe = Recipe("maze", game_params("maze", "hard"))
    with Drawer(2) as drawer:
        chunks, found = drawer.chunks(recipe), []
        while not drawer._ready_workers():
            found.append(next(chunks))
        found += islice(chunks, 8)
    assert [number for numbers, _ in found for number in numbers] == list(range(found[-1][0].stop))
    numbers, draws = found[-1]
    assert draws and [draw[:2] for draw in draws] == [draw[:2] for draw in recipe.draw(numbers)]


def test_lengths_and_size():
    for level in generate_levels("maze", "easy", 20, size=13, min_length=20, max_length=22):
        assert level.grid.shape == (13, 13) and 20 <= play(level).solution.length <= 22


@pytest.mark.slow
def test_an_impossible_length_ends():
    with pytest.raises(TooFewLevels, match="widen min_length"):
        next(generate_levels("maze", "easy", 1, min_length=500))


@pytest.mark.slow
def test_pictures_and_videos_in_two_skins_are_added_to_the_same_levels(generate):
    spec = game_class("maze").skin_spec
    write_skin(spec, find_skin(spec, "plain"), Path("my (skins)/é"))
    assert not generate(*MAZES, "count=2", "out=out")
    media = "images=true", "video=true", "resolution=96x64", "frames=9"
    assert not generate(*MAZES, "count=2", "out=out", "skin=plain,my (skins)/é", *media)
    assert contents(FOLDER / "states") == contents("out/maze/é/hard/states")
    levels = find_levels(Path("out"))
    assert len(levels) == 4
    for files in levels:
        assert Image.open(files.image).size == (450, 450)
        with av.open(files.solutions[0]) as container:
            assert [(frame.width, frame.height) for frame in container.decode(video=0)] == [(96, 64)] * 9
    results = json.loads((FOLDER / "results.json").read_text())
    assert results["levels"][1]["files"] == {
        "state": "hard_0002.json",
        "image": "hard_0002.png",
        "video": "hard_0002.mp4",
    }
    assert json.loads(Path("out/maze/é/description.json").read_text())["visual_description"]["player"]
    assert "frames was 9 and is now 10" in generate(*MAZES, "count=2", "out=out", *media, "frames=10")


@pytest.mark.slow
def test_no_level_is_shared_between_splits_difficulties_or_runs(generate):
    small = "game=maze", "size=7", "preset=published", "out=out"
    assert not generate(*small, "difficulty=easy,medium", "count=15", "eval_count=10")
    assert not generate(*small, "difficulty=hard", "count=10", "split=eval", "seed=1")
    assert len(set(fingerprints("out"))) == 60
    assert len(find_levels(Path("out"), split="eval")) == 30


def test_too_few_levels_are_kept_and_said(generate):
    error = generate(*MAZES, "size=5", "preset=published", "count=500", "out=out")
    made = fingerprints("out")
    assert f"kept {len(made)} of 500: too few distinct levels" in error
    assert len(set(made)) == len(made) == json.loads((FOLDER / "results.json").read_text())["generated"]


@pytest.mark.slow
def test_ctrl_c_does_not_reach_workers_that_are_starting():
    others = set(psutil.Process().children())
    with Drawer(2) as drawer:
        chunks = drawer.chunks(Recipe("maze", game_params("maze", "hard")))
        while len(workers := set(psutil.Process().children()) - others) < 2:
            next(chunks)
        # A terminal signals its foreground group.
        while any(os.getpgid(worker.pid) != worker.pid for worker in workers):
            next(chunks)
    assert not any(worker.is_running() for worker in workers)


@pytest.mark.slow
def test_a_killed_run_leaves_no_worker_and_resumes_to_the_same_files(generate):
    command = [sys.executable, "-m", "vrbench.run", *STATES_ONLY, *MAZES, "workers=2", "count=900000", "out=out"]
    with psutil.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            while len(workers := process.children()) < 2:
                assert process.poll() is None
                time.sleep(0.02)
        finally:
            process.kill()
    while any(worker.is_running() and worker.status() != psutil.STATUS_ZOMBIE for worker in workers):
        time.sleep(0.05)
    ledger = Path("out/.generated/all/maze/hard.draws")
    count = f"count={len(ledger.read_text().splitlines()) + 5}"
    ledger.write_text(ledger.read_text() + "12")
    (FOLDER / "states/hard_0001.json").unlink(missing_ok=True)
    assert not generate(*MAZES, count, "out=out")
    assert not generate(*MAZES, count, "out=whole")
    assert contents("out", "[!.]*.*") == contents("whole", "[!.]*.*")


@pytest.mark.slow
def test_states_alone_need_no_torch(tmp_path):
    script = "import sys; from vrbench import run; run.main(); assert 'torch' not in sys.modules"
    games = f"game={','.join(game_names())}"
    subprocess.run([sys.executable, "-c", script, *STATES_ONLY, games, "count=1", f"out={tmp_path}"], check=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("argument", "words"),
    [
        ("seed=1", "seed was 0 and is now 1"),
        ("+params.maze_size=9", "params.maze_size was 15 and is now 9"),
        ("min_length=20", "min_length was None"),
        ("eval_count=1", "without eval_count"),
        ("+params.colour=red", "colour"),
        ("size=8", "maze_size"),
        ("game=mase", "sokoban"),
        ("count=0", "count=0"),
        ("resolution=big", "WIDTHxHEIGHT"),
        ("skin=plain,nowhere", "nowhere"),
    ],
)
def test_other_settings_and_mistakes_change_nothing(generate, argument, words):
    generate(*MAZES, "count=2", "out=out")
    before = contents("out")
    assert words in generate(*MAZES, "count=3", "out=out", argument)
    assert contents("out") == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("earlier", "theirs"), [(0, "results.json"), (0, "images/hard_0001.jpg"), (1, "states/hard_0002.json")]
)
def test_the_users_files_are_not_overwritten(generate, earlier, theirs):
    generate(*MAZES, f"count={earlier}", "out=out")
    (FOLDER / theirs).parent.mkdir(parents=True, exist_ok=True)
    (FOLDER / theirs).write_text("mine")
    assert theirs in generate(*MAZES, "count=3", "out=out")
    assert (FOLDER / theirs).read_text() == "mine"


def test_one_run_at_a_time(generate):
    with only_writer(Path("out")):
        assert "another run" in generate(*MAZES, "out=out")


@pytest.fixture
def published(generate):
    spec = game_class("maze").skin_spec
    for name in "12":
        write_skin(spec, find_skin(spec, "plain"), Path("my skins", name))
    Path("my skins/empty").mkdir()

    def call(text):
        Path("config.yaml").write_text(text, encoding="utf-8-sig", newline="\r\n")
        return generate("config_file=config.yaml")

    return call


def test_a_published_config(published, capsys):
    assert not published(YAML)
    assert "empty" in capsys.readouterr().out
    assert fingerprints("made/1") == fingerprints("made/2")
    wanted = generate_levels("maze", "easy", 2, preset="published")
    assert fingerprints("made/1/easy") == [play(level).fingerprint() for level in wanted]
    assert load_game(Path("made/2/huge/states/huge_0001.json")).level.grid.shape == (21, 21)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "field"),
    [
        ('"maze"', "chess", "game_type"),
        ("my skins", "nowhere", "skins_root"),
        ("count: 1", "count: many", "difficulties.huge.count"),
        ("maze_size: 21", "maze_size: 20", "maze_size"),
        ("maze_size: 21", "maze_sise: 21", "maze_sise"),
        ("huge", "../huge", "difficulties"),
        ("count: 2}", "count: 2", "line"),
    ],
)
def test_a_bad_config_names_the_file_and_field(published, old, new, field):
    error = published(YAML.replace(old, new))
    assert "config.yaml" in error and field in error
    assert not Path("made").exists()
