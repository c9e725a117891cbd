"""The truth that comes with a foreign board is true by our games' own rules."""

import av
import numpy as np
import pytest

from tests.support.foreign import line_clip
from vrbench.games.registry import play
from vrbench.models.foreign import FAULTS, GAMES, foreign_board, write_clip

PLAIN = {"blur_px": 0, "jpeg_quality": None}


def is_legal(game, route):
    state = game.start
    for movers in route[1:]:
        onward = [move.state for move in game.moves(state)]
        state = next((s for s in onward if np.array_equal(np.reshape(s, (-1, 2))[0], movers[0])), None)
        if state is None:
            return False
    return game.is_won(state)


@pytest.mark.parametrize("seed", range(40))
def test_the_route_wins_and_the_shortcut_breaks_the_rules(seed):
    board = foreign_board(seed)
    game = play(board.level)
    assert board.game == board.level.game == GAMES[seed % 4]
    assert is_legal(game, board.layout.route) and not is_legal(game, board.layout.shortcut())
    assert board.game == "sokoban" or game.solution.length == board.moves


def test_a_seed_gives_the_same_board():
    assert np.array_equal(foreign_board(5).picture, foreign_board(5).picture)
    assert foreign_board(5).map != foreign_board(9).map


@pytest.mark.parametrize("game", ["maze", "trapfield", "sokoban"])
def test_walls_are_drawn_where_the_board_says(game):
    board = foreign_board(1, game, surface="flat", surround="axes", trap=None, wobble=0, **PLAIN)
    (x, y, width, height), (rows, cols) = board.board, board.layout.shape
    across, down = x + (np.arange(cols) + 0.5) * width / cols, y + (np.arange(rows) + 0.5) * height / rows
    centres = board.picture[down.astype(int)[:, None], across.astype(int)]
    assert np.array_equal((centres == board.style.wall).all(axis=2), board.layout.blocked)


def test_a_line_reaches_the_goal_unless_it_is_cut_short():
    board = foreign_board(2, "wallmaze", **PLAIN)
    x, y = board.scenery.centres_xy(board.layout.route[:, 0]).astype(int).T
    inked = {fault: (board.line(fault)[y, x] == board.style.ink).all(axis=1) for fault in (None, *FAULTS)}
    assert inked[None].all() and np.array_equal(line_clip(board)[-1], board.line())
    assert inked["cut_short"][0] and not inked["cut_short"][-1]
    assert inked["spliced"][[0, -1]].all() and not inked["spliced"].all()


def test_a_clip_opens_on_the_picture_and_can_be_saved(tmp_path):
    board = foreign_board(3, "maze", shape=(7, 7), cell_px=16, hidden_player=True, trophy=True)
    clip = board.clip(frames=6)
    assert np.array_equal(clip[0], board.picture) and not np.array_equal(clip[-1], board.picture)
    with av.open(write_clip(tmp_path / "clip.mp4", clip)) as video:
        assert [frame.to_ndarray(format="rgb24").shape for frame in video.decode(video=0)] == [clip[0].shape] * 6
