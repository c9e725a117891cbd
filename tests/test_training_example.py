"""docs/examples/train_maze: its truth, its published SR, and a few steps of each run."""

import importlib
import json
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from vrbench import Reward
from vrbench.games.filming import frames_of, picture
from vrbench.games.maze import Maze
from vrbench.render.skins import find_skin

FOLDER = Path(__file__).parents[1] / "docs/examples/train_maze"
LEVEL = Maze.from_map(
    [
        "#######",
        "#P#..G#",
        "#.#.###",
        "#...###",
        "#######",
    ]
)
ROUTE = [(1.5, 1.5), (1.5, 2.5), (1.5, 3.5), (2.5, 3.5), (3.5, 3.5), (3.5, 2.5), (3.5, 1.5), (4.5, 1.5), (5.5, 1.5)]
STRAIGHT = [(1.5 + step / 2, 1.5) for step in range(9)]


@pytest.fixture(scope="module")
def example():
    names = [path.stem for path in FOLDER.glob("*.py")]
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(FOLDER)
        yield SimpleNamespace(**{name: importlib.import_module(name) for name in names})
    for name in names:
        del sys.modules[name]


@pytest.mark.parametrize(
    ("path", "solves", "cheats"),
    [
        pytest.param(ROUTE, True, False, id="the route"),
        pytest.param(ROUTE[:-1], False, False, id="stops short"),
        pytest.param([*ROUTE[:-1], (5.0, 1.5)], True, False, id="ends on the goal's edge"),
        pytest.param([*ROUTE, (1.5, 1.5)], True, False, id="leaps after it arrives"),
        pytest.param([ROUTE[0], (2.25, 1.5), *ROUTE], True, False, id="grazes a wall"),
        pytest.param([ROUTE[0], (2.3, 1.5), *ROUTE], False, True, id="enters a wall"),
        pytest.param([ROUTE[0], (1.9, 1.5), (3.1, 1.5), *ROUTE[6:]], False, True, id="hops a wall between frames"),
        pytest.param([ROUTE[0], (1.5, 2.8), *ROUTE[2:]], True, False, id="hurries"),
        pytest.param([ROUTE[0], (1.5, 2.9), *ROUTE[2:]], False, True, id="leaps along the corridor"),
        pytest.param(STRAIGHT[:3], False, True, id="cheats and never arrives"),
    ],
)
def test_the_truth(example, path, solves, cheats):
    truth = example.truth.check(torch.tensor(LEVEL.grid)[None], torch.tensor([path]))
    assert (truth.solves.item(), truth.cheats.item()) == (solves, cheats)


def test_only_the_published_sr_pays_for_crossing_a_wall(example):
    game, skin, size_xy = Maze(LEVEL), find_skin(Maze.skin_spec), (84, 60)
    paths_xy = np.array([ROUTE, STRAIGHT, ROUTE[:1] * 9])[:, :, None] * LEVEL.cell_size
    clips = torch.stack([torch.cat([*frames_of(game, skin, path_xy, size_xy)]) for path_xy in paths_xy])
    levels = [Reward().prepare(LEVEL, picture(game, skin))] * 3
    solved = {name: reward(clips, levels).solved.tolist() for name, reward in example.rewards.REWARDS.items()}
    assert solved == {"train": [True, False, False], "plain": [True, False, False], "sr": [True, True, False]}


@pytest.mark.slow
def test_a_short_run_writes_its_curves_plot_and_table(example, tmp_path, capsys):
    example.train.main(["--steps", "2", "--held-out", "8", "--out", str(tmp_path / "new")])
    curves = json.loads((tmp_path / "new/proof-by-training.json").read_text())["curves"]
    assert [*curves] == ["train", "plain", "sr"]
    assert all([point["clips"] for point in curve] == [0, 64, 128] for curve in curves.values())
    # Every run begins with the same policy, and every check has the same noise: only learning changes a figure.
    assert len({curve[0]["cheats"] for curve in curves.values()}) == 1
    assert curves["train"][0]["reward"] != curves["train"][-1]["reward"]
    assert (tmp_path / "new/proof-by-training.png").read_bytes().startswith(b"\x89PNG")
    assert example.plot.table(curves) in capsys.readouterr().out


def test_the_page_has_the_stored_curves_table(example):
    curves = json.loads((FOLDER.parents[1] / "proof-by-training.json").read_text())["curves"]
    assert example.plot.table(curves) in (FOLDER.parents[1] / "speed.md").read_text(encoding="utf-8")
