from dataclasses import replace
from io import BytesIO
from itertools import pairwise

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy.ndimage import label

from vrbench.errors import InputError
from vrbench.games.freeform.game import freeform_level
from vrbench.games.freeform.ground_picture import ground_picture, level_of_ground_picture
from vrbench.games.registry import difficulties, game_names, load_game, play
from vrbench.levels.level import Box
from vrbench.levels.state_file import write_level
from vrbench.render.motion import along_length


def hairpin(board=None):
    """The goal is just behind a wall of one pixel, which the start's mark overlaps."""
    ground = np.ones((120, 160), bool)
    ground[:90, 80] = False
    return freeform_level(ground, Box(62, 10, 20, 20), Box(84, 10, 20, 20), board)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(20))
def test_moves_join_exactly_what_the_ground_joins(seed):
    random = np.random.default_rng(seed)
    pen = ImageDraw.Draw(image := Image.new("1", (90, 70), 1))
    for line in random.integers(-10, 100, (5, 4)).tolist():
        pen.line(line, 0)
    ground = np.array(image)
    parts, corner = label(ground)[0], np.argwhere(ground[:30, :30])
    (top, left), (y, x) = random.choice(corner), random.choice(np.argwhere(ground[40:, 40:])) + 40
    game = play(freeform_level(ground, Box(int(left) - 6, int(top) - 6, 12, 12), Box(int(x) - 6, int(y) - 6, 12, 12)))
    assert game.solution.solvable == (parts[top, left] == parts[y, x])
    for state in range(len(game.graph.xy)):
        moves = game.moves(state)
        assert len({move.action for move in moves}) == len(moves)
        for move in moves:
            x, y = along_length(game.trace(state, move.state)[:, 0], 60).astype(int).T
            assert len(set(parts[y, x])) == 1 and ground[y, x].all()


def test_the_route_goes_round_a_hairline_and_keeps_clear_of_it(tmp_path):
    write_level(hairpin(), tmp_path / "level.json")
    game = load_game(tmp_path / "level.json")
    state = game.start
    for move in game.solution.route():
        state = game.step(state, move.action)
    route = game.route_xy()
    assert game.is_won(state) and route[:, 1].max() > 95
    assert all(np.hypot(*(after - before)) < 25 for before, after in pairwise(route))
    assert game.goal_zone()[20, 82] and not game.goal_zone()[:, :81].any()


def test_it_is_no_game_to_generate():
    assert "freeform" not in game_names()
    with pytest.raises(InputError, match="freeform has no generator"):
        difficulties("freeform")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"metadata": {}}, "metadata.ground: Field required"),
        ({"metadata": {"ground": {"version": 2, "bits": ""}}}, "metadata.ground.version"),
        ({"metadata": {"ground": {"version": 1, "bits": "bm90IHpsaWI="}}}, "is damaged"),
        ({"height": 100}, "is not of 160x100 pixels"),
        ({"height": 30_000}, "at most 2048 px a side"),
        ({"goal": hairpin().goal._replace(pixel_xy=(80, 5))}, "entities.goal.pixel_pos: is not on the ground"),
        ({"goal": hairpin().player}, "is where the player starts"),
    ],
)
def test_a_bad_state_names_its_field(change, cause):
    with pytest.raises(InputError, match=cause):
        play(replace(hairpin(), **change))


def test_the_ground_picture_gives_the_level_back():
    level = hairpin(board=(0.25, 0.125, 0.5, 0.5))
    picture = ground_picture(level)
    again = level_of_ground_picture(picture)
    assert picture.shape == (240, 320, 3)
    assert (again.metadata, again.player, again.goal) == (level.metadata, level.player, level.goal)


def test_painting_mends_a_level():
    image = Image.fromarray(ground_picture(hairpin()))
    ImageDraw.Draw(image).rectangle((76, 35, 84, 65), "white")
    image.save(saved := BytesIO(), "JPEG", quality=95)
    assert play(level_of_ground_picture(np.array(Image.open(saved)))).route_xy()[:, 1].max() < 65
    ImageDraw.Draw(image).line((80, 30, 80, 120), "black", 3)
    with pytest.raises(InputError, match="no way leads"):
        level_of_ground_picture(np.array(image))
    ImageDraw.Draw(image).circle((20, 100), 9, "blue")
    with pytest.raises(InputError, match="2 blue dots"):
        level_of_ground_picture(np.array(image))
    with pytest.raises(InputError, match="0 blue dots"):
        level_of_ground_picture(np.full((50, 50, 3), 128, np.uint8))
