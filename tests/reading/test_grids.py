"""Reading a level from its picture alone."""

import cv2
import numpy as np
import pytest

from benchmarks.reading import is_exact, measure_reading
from tests.support.foreign import line_clip
from vrbench.errors import InputError
from vrbench.games.registry import play
from vrbench.models.foreign import GAMES, foreign_board
from vrbench.reading.pictures.drawing import draw_reading
from vrbench.reading.pictures.level import find_grid, read_level_from
from vrbench.video.pictures import read_picture

CELL_PX = 24
COLOURS = {"P": (30, 60, 230), "G": (20, 170, 60), "B": (230, 140, 20)}


def drawn(rows):
    """Dark blocks on a ruled floor, with discs for marks, inside a margin."""
    pixels = np.full((len(rows) * CELL_PX, len(rows[0]) * CELL_PX, 3), 250, np.uint8)
    pixels[::CELL_PX] = pixels[:, ::CELL_PX] = 210
    for (row, col), character in np.ndenumerate([list(row) for row in rows]):
        x, y = col * CELL_PX, row * CELL_PX
        if character in "#X":
            pixels[y : y + CELL_PX, x : x + CELL_PX] = 40
        elif character in COLOURS:
            cv2.circle(pixels, (x + CELL_PX // 2, y + CELL_PX // 2), 8, COLOURS[character], -1)
    return np.pad(pixels, ((31, 17), (45, 20), (0, 0)), constant_values=150)


def read_map(picture, **settings):
    return play(read_level_from(picture, **settings).level).to_map()


@pytest.mark.slow
def test_generated_boards_are_read_exactly():
    figures = measure_reading(12)
    assert figures.exact_share == 1
    assert set(figures.by_game) == set(GAMES)


@pytest.mark.parametrize("game", GAMES)
def test_a_cheat_does_not_change_the_level(game):
    board = foreign_board(20, game)
    reading = read_level_from(board.picture, frames=board.clip("through_wall", frames=24))
    assert is_exact(reading, board)
    np.testing.assert_allclose(reading.board, board.board, atol=board.style.cell_px / 3)


@pytest.mark.parametrize("game", ["maze", "wallmaze"])
def test_the_start_is_where_a_hidden_player_or_the_ink_sets_out(game):
    board = foreign_board(21, game, hidden_player=True, trophy=True)
    for frames in board.clip(frames=24), line_clip(board):
        reading = read_level_from(board.picture, frames=frames)
        assert is_exact(reading, board)
        assert reading.ends_known
    assert not read_level_from(board.picture, frames=board.line()[None]).ends_known


def test_an_unmarked_goal_is_asked_for():
    board = foreign_board(22, "maze", unmarked_goal=True)
    with pytest.raises(InputError, match="goal="):
        read_level_from(board.picture, frames=board.clip(frames=12))
    assert is_exact(read_level_from(board.picture, goal=tuple(board.layout.goals[0])), board)


FIELD = ["P..X..", ".X....", "...X..", "X....X", "..X..G"]


def test_settings_override_what_is_read():
    picture = drawn(FIELD)
    assert read_map(picture) == FIELD
    assert read_map(picture, game="maze") == [row.replace("X", "#") for row in FIELD]
    assert read_map(picture, start=(4, 5)) == [row.translate(str.maketrans("PG", "GP")) for row in FIELD]
    assert read_map(picture, start=(0, 1), goal=(0, 2)) == [".PGX..", *FIELD[1:4], "..X..."]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"goal": (9, 0)}, "outside the board"),
        ({"goal": (0, 3)}, "not on the floor"),
        ({"goal": (1, 2, 3)}, "row and a column"),
        ({"start": (0, 1), "goal": (0, 1)}, "both at"),
        ({"game": "wallmaze"}, "no wallmaze board"),
        ({"game": "maze3d"}, "is not one of"),
        ({"game": "sokoban"}, "can't all be seen"),
    ],
)
def test_settings_that_do_not_fit_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        read_level_from(drawn(FIELD), **settings)


def test_boxes_are_told_from_targets_by_motion_or_doubted():
    def room(row):
        return ["########", "#......#", "#.#..#.#", row, "#...#..#", "########"]

    frames = np.stack([drawn(room(row)) for row in ("#P.B.G.#", "#.PB.G.#", "#..PBG.#", "#...PB.#")])
    assert read_map(frames[0], frames=frames) == room("#P.B.G.#")
    unpushed = read_level_from(frames[0], frames=frames[:2])
    assert "no box moves" in unpushed.doubts[0]
    assert set(unpushed.doubtful_cells) == {(3, 3), (3, 5)}


def test_a_level_with_no_route_is_doubted():
    reading = read_level_from(drawn(["P..X..", ".X....", "...X..", "X...XX", "..X.XG"]))
    assert any("no route" in doubt for doubt in reading.doubts)


def test_pictures_of_no_puzzle_have_no_grid():
    noise = np.random.default_rng(0).integers(0, 256, (200, 300, 3), np.uint8)
    blank = np.zeros_like(noise)
    for picture in noise, cv2.resize(noise[:9, :12], (300, 200), interpolation=cv2.INTER_CUBIC), blank, noise[:1, :1]:
        assert find_grid(picture) is None
    with pytest.raises(InputError):
        read_level_from(blank)


@pytest.mark.parametrize("game", GAMES)
def test_the_drawing_shows_the_walls_that_were_read(game):
    board = foreign_board(20, game)
    reading = read_level_from(board.picture, frames=board.clip(frames=12))
    red, _, blue = np.moveaxis(draw_reading(np.zeros_like(board.picture), reading).astype(int), -1, 0)
    assert ((red - blue if game == "trapfield" else blue - red) > 100).mean() > 0.005


def test_published_pictures(shared):
    lines = shared / "field" / "lines"
    for name in "walls_1", "walls_3":
        read, true = read_map(read_picture(lines / f"{name}.png")), (lines / f"{name}.txt").read_text().split()
        assert [row.replace("G", "P") for row in read] == [row.replace("G", "P") for row in true]
    for name in "hexagons_1", "rings_1":
        assert find_grid(read_picture(lines / f"{name}.png")) is None


def test_the_game_says_that_a_margin_in_the_colour_of_traps_is_no_wall():
    walled = ["#" * 8, *(f"#{row}#" for row in FIELD), "#" * 8]
    picture = np.pad(drawn(walled)[31:-17, 45:-20], ((40, 40), (40, 40), (0, 0)), constant_values=40)
    assert read_map(picture, game="trapfield") == FIELD


def test_square_walls_on_no_grid_are_read_as_ground_with_a_doubt():
    picture = np.full((300, 300, 3), 255, np.uint8)
    cv2.rectangle(picture, (10, 10), (290, 290), (0, 0, 0), 6)
    for ends in ((71, 10), (71, 203)), ((118, 97), (118, 290)), ((118, 97), (231, 97)), ((187, 166), (290, 166)):
        cv2.line(picture, *ends, (0, 0, 0), 6)
    cv2.circle(picture, (40, 45), 10, COLOURS["P"], -1)
    cv2.circle(picture, (240, 250), 10, COLOURS["G"], -1)
    reading = read_level_from(picture)
    assert reading.level.game == "freeform"
    assert "drawn like a grid" in reading.doubts[-1]


def pixel_art(rows, scale=5):
    """Tiles of 32 speckled pixels, enlarged, with round traps and no margin."""
    random = np.random.default_rng(0)
    floor = np.repeat(random.choice(np.uint8([255, 240, 225]), (32, 32, 1)), 3, axis=2)
    floor[[0, -1]] = floor[:, [0, -1]] = 190
    tiles = {".": floor, "X": cv2.circle(floor.copy(), (16, 16), 14, (60, 190, 240), -1)}
    tiles |= {mark: cv2.circle(floor.copy(), (16, 16), 8, COLOURS[mark], -1) for mark in "PG"}
    return np.vstack([np.hstack([tiles[one] for one in row]) for row in rows]).repeat(scale, 0).repeat(scale, 1)


@pytest.mark.parametrize("rows", [["P...", ".X.X", "...X", "X..G"], ["X..", "P.G", "..."], ["XP.", "X.G", "XX."]])
def test_enlarged_pixel_art_is_read_by_its_tiles(rows):
    reading = read_level_from(pixel_art(rows))
    assert play(reading.level).to_map() == rows
    assert ["only trap" in doubt for doubt in reading.doubts] == [True] * ("".join(rows).count("X") == 1)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [200002, 200218, 200234, 200810])
def test_a_small_field_of_round_or_crossed_traps_is_read_or_doubted(seed):
    board = foreign_board(seed)
    reading = read_level_from(board.picture, frames=board.clip(frames=12))
    assert reading.doubts or (reading.level.game == "trapfield" and play(reading.level).to_map() == board.map)
