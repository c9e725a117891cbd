"""Finding a known level in other people's pictures."""

import json
from dataclasses import replace

import numpy as np
import pytest

from tests.support.foreign import find_board
from vrbench.errors import InputError
from vrbench.games.registry import game_class
from vrbench.models.foreign import GAMES, foreign_board
from vrbench.reading.board import crop_board, disagreements, likeliest_board, mismatch
from vrbench.video.pictures import read_picture
from vrbench.video.reader import first_frame


def cells_off(found, board):
    x, y, width, height = np.subtract(found, board.board)
    return np.abs(np.divide([x, y, x + width, y + height], np.tile(board.scenery.cell_xy, 2))).max()


def level_of(game, characters):
    return game_class(game).from_map(["".join(row) for row in characters])


def characters_of(board):
    return np.array([list(row) for row in board.map])


@pytest.mark.slow
@pytest.mark.parametrize("game", GAMES)
def test_a_board_is_found_in_any_style(game):
    boards = [foreign_board(seed, game) for seed in range(20)]
    errors = [cells_off(find_board(board.picture, board.level), board) for board in boards]
    assert max(errors) < 0.2 and np.median(errors) < 0.04


# Crosses repeat twice a cell; three traps fit in two places; a ring lies along an opening.
@pytest.mark.parametrize("seed", [222, 362, 530, 1013, 1033])
def test_a_board_that_misleads_is_found(seed):
    board = foreign_board(seed)
    assert cells_off(find_board(board.picture, board.level), board) < 0.2


@pytest.mark.slow
@pytest.mark.parametrize("game", GAMES)
def test_a_wrong_wall_is_named(game):
    board = foreign_board(7, game, shape=(9, 9))
    characters, wall = characters_of(board), "X" if game == "trapfield" else "#"
    between = np.indices(characters.shape).sum(axis=0)[1:-1, 1:-1] % 2 == 1
    gone, added = (tuple(np.argwhere(between & (characters[1:-1, 1:-1] == old))[0] + 1) for old in (wall, "."))
    characters[gone], characters[added] = ".", wall
    level = level_of(game, characters)
    assert find_board(board.picture, level) is None
    assert disagreements(board.picture, level) == sorted([gone, added])
    assert f"row {gone[0]}, column {gone[1]}" in mismatch(board.picture, level)
    assert cells_off(likeliest_board(board.picture, level), board) < 0.2
    assert mismatch(board.picture, board.level) is None


@pytest.mark.slow
@pytest.mark.parametrize("game", GAMES)
def test_another_map_is_told_apart(game):
    board = foreign_board(8, game, shape=(9, 9))
    assert find_board(board.picture, foreign_board(9, game, shape=(9, 9)).level) is None
    assert "rows and columns swapped" in mismatch(board.picture, level_of(game, characters_of(board).T))


@pytest.mark.parametrize("size", [(1, 1), (9, 300), (200, 200)])
@pytest.mark.parametrize("game", ["maze", "wallmaze"])
def test_a_picture_of_nothing_has_no_board(game, size):
    level, noise = foreign_board(1, game).level, np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8)
    assert find_board(noise, level) is None and find_board(np.zeros_like(noise), level) is None
    assert "nowhere" in mismatch(np.zeros_like(noise), level)


def test_a_speck_is_not_searched_at_its_own_scale():
    picture = np.zeros((600, 600, 3), np.uint8)
    picture[300:302, 300:302] = 255
    assert find_board(picture, foreign_board(1, "maze", shape=(31, 31)).level) is None


def test_solid_cells_may_stand_among_thin_walls():
    board = foreign_board(3, "wallmaze", shape=(8, 8), wobble=0)
    characters, picture = characters_of(board), board.picture.copy()
    row = next(row for row in range(8) if (characters[2 * row + 1, 1::2] == ".").all())
    characters[2 * row + 1, 3:12] = "#"
    x, y = (edges.round().astype(int) for edges in board.scenery.edges)
    picture[y[row] : y[row + 1], x[1] : x[6]] = board.style.wall
    assert cells_off(find_board(picture, level_of("wallmaze", characters)), board) < 0.2


def test_a_stated_board_is_taken_only_where_it_fits():
    board = foreign_board(4, "maze", surround="axes", cell_px=30, wobble=0)
    size, nudged = np.tile(board.picture.shape[1::-1], 2), np.round(board.board) + np.array([2, 0, 0, 0])

    def found(stated):
        return find_board(board.picture, replace(board.level, metadata={"board": stated}))

    assert found((nudged / size).tolist()) == tuple(nudged)
    for stated in [0, 0, 1, 1], [0, 0, 0, 0], "left":
        assert cells_off(found(stated), board) < 0.05


def test_an_outer_wall_that_is_cut_off_is_drawn_in_again():
    board = foreign_board(2, "maze", surround="cut", surface="flat", lines="none", bars=False, jpeg_quality=None)
    found = find_board(board.picture, board.level)
    alone = crop_board(board.picture, found)
    assert max(found[:2]) < 0 and alone.shape[1::-1] == found[2:]
    assert (alone[0] == board.style.wall).all()


def test_every_real_map_is_found_in_its_picture(shared):
    checked = 0
    for name, truth in json.loads((shared / "field/truth.json").read_text()).items():
        path = shared / "field" / name.replace("_answer", "")
        if path.with_suffix(".txt").exists():
            level = level_of(truth["game"], path.with_suffix(".txt").read_text().split())
            picture = read_picture(path) if path.suffix == ".png" else first_frame(path).permute(1, 2, 0).numpy()
            *_, width, height = find_board(picture, level)
            assert width == pytest.approx(height, rel=0.02) and height > 0.7 * len(picture), name
            checked += 1
    assert checked == 14


def test_a_generated_board_too_small_for_a_route_is_refused():
    with pytest.raises(InputError, match="no room for a route"):
        foreign_board(0, "wallmaze", shape=(2, 2))
