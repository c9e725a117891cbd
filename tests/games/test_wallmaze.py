from dataclasses import replace

import numpy as np
import pytest

from tests.support.levels import drawn
from vrbench.errors import InputError
from vrbench.games.registry import default_games, game_names, load_game
from vrbench.games.wallmaze import Wallmaze
from vrbench.levels.state_file import write_level
from vrbench.render.skins import find_skin


def typed(*rows):
    return Wallmaze(Wallmaze.from_map(rows))


def actions(game):
    return [move.action for move in game.solution.route()]


def test_a_move_is_one_cell_and_never_crosses_a_wall():
    game = typed("#####", "#P#G#", "#.#.#", "#...#", "#####")
    assert (game.grid.shape, actions(game)) == ((2, 2), ["down", "right", "up"])
    assert game.step(game.start, "right") is None


def test_loops_give_several_routes_and_a_door_leads_nowhere():
    game = typed("#.###", "#P..#", "#.#.#", "#..G.", "#####")
    assert (game.solution.length, game.solution.count_routes()) == (2, 2)
    assert game.step(game.start, "up") is None
    assert game.to_map() == ["#.###", "#P..#", "#.#.#", "#..G.", "#####"]


def test_ends_in_the_outer_wall_stand_for_the_cells_inside():
    assert typed("#P###", "#...G", "#####").to_map() == ["#.###", "#P.G.", "#####"]


def test_a_solid_cell_is_walled_in():
    game = typed("#######", "#P.#.G#", "#.....#", "#.....#", "#######")
    assert actions(game) == ["down", "right", "right", "up"]
    assert game.to_map() == ["#######", "#P###G#", "#.###.#", "#.....#", "#######"]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (["####", "#PG#", "####"], "2n\\+1"),
        (["#####", "#.PG#", "#####"], "player is not in an open cell"),
        (["#####", "#P.P#", "#####"], "second player"),
        (["#####", "#P..#", "#####"], "no goal"),
        (["#G###", "#P..#", "#####"], "same cell"),
        (["#####", "#PXG#", "#####"], "no trap"),
    ],
)
def test_a_bad_map_names_its_cause(rows, cause):
    with pytest.raises(InputError, match=cause):
        Wallmaze.from_map(rows)


@pytest.mark.parametrize("walls", [None, ["#####"], ["#####", "#.x.#", "#####"], [1, 2, 3]])
def test_bad_walls_in_a_state_name_the_field(walls):
    level = Wallmaze.from_map(["#####", "#P.G#", "#####"])
    with pytest.raises(InputError, match=r"metadata\.walls"):
        Wallmaze(replace(level, metadata={"walls": walls}))


@pytest.mark.parametrize("size", [3, "9x4", 127])
def test_a_level_is_a_tree_and_survives_its_map_and_its_state_file(size, tmp_path):
    game = drawn("wallmaze", "easy", 0, size=size)
    assert sum(len(list(game.moves(cell))) for cell in game.open_cells) == 2 * (game.grid.size - 1)
    assert len(set(actions(game))) > 1 and max(game.level.width, game.level.height) < 2048
    write_level(game.level, tmp_path / "level.json")
    assert load_game(tmp_path / "level.json").to_map() == typed(*game.to_map()).to_map() == game.to_map()


@pytest.mark.parametrize("size_xy", [None, (333, 171)])
def test_the_picture_shows_a_wall_exactly_where_there_is_one(size_xy):
    game = drawn("wallmaze", "easy", 1, size="7x5")
    dark = game.draw(find_skin(game.skin_spec), size_xy).background.numpy().max(0) < 100
    y, x = (
        np.linspace(0, side - 1, count).round().astype(int)
        for side, count in zip(dark.shape, game.walls.shape, strict=True)
    )
    is_edge = np.indices(game.walls.shape).sum(0) % 2 == 1
    assert (dark[y[:, None], x] == game.walls)[is_edge].all()


def test_jobs_that_name_no_game_keep_the_first_five():
    assert default_games() == ["maze", "maze3d", "pathfinder", "sokoban", "trapfield"]
    assert "wallmaze" in game_names()
