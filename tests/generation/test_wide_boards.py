import sys

import pytest
from PIL import Image

from tests.support.levels import drawn
from vrbench import Scorer, ScoreSettings, find_levels, pair_videos, run
from vrbench.errors import InputError
from vrbench.games.registry import game_params, load_game
from vrbench.generation.levels import generate_levels
from vrbench.scoring.settings import Hardware

WIDE = {
    "maze": ("15x9", (450, 270)),
    "trapfield": ("9x5", (576, 320)),
    "sokoban": ("12x7", (768, 448)),
    "pathfinder": ("832x480", (832, 480)),
    "maze3d": ("10x6", (740, 740)),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", WIDE)
def test_a_wide_board_is_drawn_asked_about_and_judged(name, tmp_path, monkeypatch):
    size, image_xy = WIDE[name]
    settings = f"game={name} size={size} preset=large difficulty=easy count=1 resolution=416x240 frames=49 workers=1"
    monkeypatch.setattr(sys, "argv", ["vrbench", "job=generate", *settings.split(), f"out={tmp_path}"])
    run.main()
    game, picture = load_game(next(tmp_path.rglob("states/*.json"))), Image.open(next(tmp_path.rglob("*.png")))
    assert picture.size == image_xy
    planning = game.planning()
    planning.check()
    assert planning.annotate(picture).size == image_xy
    assert game.is_won(planning.walk(planning.best_plan()).states[-1])
    with Scorer(ScoreSettings(), Hardware("cpu", workers=1, isolate=False)) as scorer:
        assert [each.result.solved for each in scorer.score(pair_videos(tmp_path, find_levels(tmp_path)))] == [True]


@pytest.mark.parametrize("preset", ["default", "published", "large"])
@pytest.mark.parametrize("name", ["maze", "trapfield", "sokoban"])
def test_the_width_comes_first(name, preset):
    for width, height in (13, 7), (7, 13):
        game = drawn(name, "medium", 0, preset=preset, size=(width, height))
        assert game.grid.shape == (height, width) and game.is_won(game.solution.states()[-1])


def test_a_maze_fills_its_board():
    grid = drawn("maze", "easy", 0, size="15x9").grid
    assert (grid[1::2, 1::2] != 1).all() and (grid[[0, -1]] == 1).all() and (grid[:, [0, -1]] == 1).all()
    assert (grid != 1).sum() == 2 * 7 * 4 - 1


@pytest.mark.parametrize("size_xy", [(1664, 960), (480, 832)])
def test_roads_spread_over_the_whole_image(size_xy):
    nodes = [xy for seed in range(8) for xy in drawn("pathfinder", "hard", seed, size=size_xy).nodes_xy / size_xy]
    for along in zip(*nodes, strict=True):
        assert 0 < min(along) < 0.2 and 0.8 < max(along) < 1


@pytest.mark.parametrize(("name", "side"), [("maze", 9), ("sokoban", 7), ("pathfinder", 512), ("maze3d", 8)])
def test_a_square_is_the_same_however_it_is_written(name, side):
    sizes = side, str(side), f"{side}x{side}", f"{side} X {side}", f"{side}×{side}", (side, side), [side, side]
    assert len({next(generate_levels(name, "easy", 1, size=size)).player for size in sizes}) == 1
    assert len({game_params(name, "easy", size=size).seed_text() for size in sizes}) == 1


@pytest.mark.parametrize(
    ("name", "size", "cause"),
    [
        ("maze", "15x8", "must be odd, not 8"),
        ("maze", "15x", "integer"),
        ("maze", "wide", "integer"),
        ("maze", "9x9x9", "WIDTHxHEIGHT"),
        ("trapfield", "9x4", "5"),
        ("sokoban", "33x9", "32"),
        ("pathfinder", "4096x128", "3 times"),
        ("maze3d", "30x6", "24"),
    ],
)
def test_a_bad_size_is_refused_with_its_cause(name, size, cause):
    with pytest.raises(InputError, match=f"{name}.*_size.*{cause}"):
        game_params(name, "easy", size=size)
