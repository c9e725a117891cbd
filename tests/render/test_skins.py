import json
import runpy
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from PIL import Image

from vrbench.errors import InputError
from vrbench.games.registry import game_class, game_names
from vrbench.render.skin import Asset, SkinSpec
from vrbench.render.skins import check_skin, find_skin, make_skin, read_skin, shipped_skins, write_skin
from vrbench.render.skins.colours import NAMED, difference, lab, mean_colour
from vrbench.render.skins.lookup import SHIPPED
from vrbench.render.skins.surfaces import GROUNDS

KINDS = ("floor", "road", "wall", "hazard", "player", "goal", "box", "start", "outline")
SIXTH = SkinSpec("sixth", tuple(Asset(f"my_{kind}", kind, kind) for kind in KINDS))
MAZE, MAZE3D = game_class("maze").skin_spec, game_class("maze3d").skin_spec


def pixels(skin):
    return {name: image.tobytes() for name, image in skin.images.items()}, skin.colours, skin.phrases


@pytest.fixture
def folder(tmp_path):
    write_skin(MAZE, find_skin(MAZE, "garden"), tmp_path)
    return tmp_path


@pytest.mark.parametrize("game", ["maze", "maze3d", "pathfinder", "sokoban", "trapfield"])
def test_published_skins_pass_the_check(shared, game):
    folders = list((shared / "sample/skins" / game).iterdir())
    assert folders
    assert not [problem for folder in folders for problem in check_skin(game_class(game).skin_spec, folder)]


@pytest.mark.parametrize("game", game_names())
def test_shipped_skins_pass_the_check_and_are_what_the_maker_makes(game):
    spec, seeds = game_class(game).skin_spec, runpy.run_path(SHIPPED / "rebuild.py")["SEEDS"][game]
    names = shipped_skins(spec)
    assert names[0] == "plain" and len(names) >= 5
    assert not [problem for name in names for problem in check_skin(spec, SHIPPED / game / name)]
    shipped = [find_skin(spec, name).phrases for name in names]
    assert all(make_skin(spec, seed).phrases in shipped for seed in seeds)


def test_shipped_skins_are_small():
    assert sum(path.stat().st_size for path in SHIPPED.glob("*/*/*")) < 1_500_000


@pytest.mark.parametrize("name", ["plain", "seed-4"])
@pytest.mark.parametrize("spec", [SIXTH, SIXTH._replace(colours_only=True)])
def test_a_new_game_has_skins_that_survive_a_folder(spec, name, tmp_path):
    write_skin(spec, skin := find_skin(spec, name), tmp_path)
    assert check_skin(spec, tmp_path) == []
    assert pixels(read_skin(spec, tmp_path)) == pixels(skin)


@pytest.mark.slow
@pytest.mark.parametrize("game", game_names())
def test_made_skins_are_new_repeatable_and_legible(game):
    spec = game_class(game).skin_spec
    skins = [make_skin(spec, seed) for seed in range(100, 120)]
    assert len({str(pixels(skin)) for skin in skins}) == len(skins)
    assert pixels(skins[0]) == pixels(find_skin(spec, "seed-100"))
    for skin in skins:
        assert check_skin(spec, skin) == []
        colours = {
            asset.kind: np.divide(skin.colours[asset.name], 255)
            if spec.colours_only
            else mean_colour(skin.images[asset.name])
            for asset in spec.assets
            if asset.kind in ("floor", "road", "player", "goal", "box")
        }
        assert min(difference(*two) for two in combinations(colours.values(), 2)) > 20, skin.phrases
        assert "road" not in colours or lab(colours["road"])[0] > 45


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("name", GROUNDS)
def test_grounds_tile_without_a_seam(name, seed, monkeypatch):
    # Scattered things stay in the middle here: a pebble whose rim lies on the edge would look like a seam.
    monkeypatch.setattr("vrbench.render.skins.surfaces._scatter", lambda shape, *_: shape)
    canvas = GROUNDS[name](NAMED["tan"], np.random.default_rng(seed))
    tile = np.array(canvas.image(), float)
    for axis in (0, 1):
        steps = abs(tile - np.roll(tile, 1, axis)).mean((1 - axis, 2))
        assert steps[0] <= steps[1:].max() * 1.1
    # Shrinking must treat the edges as it treats the middle.
    canvas.premultiplied = np.roll(canvas.premultiplied, len(tile), (1, 2))
    np.testing.assert_array_equal(canvas.image(), np.roll(tile, len(tile) // 2, (0, 1)))


def test_files_as_people_save_them(folder):
    before = read_skin(MAZE, folder)
    (folder / "wall.png").rename(folder / "WALL.JPG")
    text = (folder / "description.json").read_text()
    (folder / "description.json").unlink()
    (folder / "Description.JSON").write_text(text, "utf-8-sig", newline="\r\n")
    assert pixels(read_skin(MAZE, folder)) == pixels(before)


def test_the_check_names_every_problem(folder):
    (folder / "wall.png").unlink()
    (folder / "target.png").write_bytes((folder / "target.png").read_bytes()[:200])
    Image.new("1", (9000, 8)).save(folder / "floor.png")
    (folder / "description.json").write_text('{"visual_description": {"player": "a", "goal": " ", "wall": "b"}}')
    problems = "\n".join(check_skin(MAZE, folder))
    for part in ("wall.png is missing", "target.png can't", "8192", "description.goal", "description.floor"):
        assert part in problems
    with pytest.raises(InputError, match=r"wall\.png"):
        read_skin(MAZE, folder)


@pytest.mark.parametrize("rgba", [(244, 244, 240, 255), (255, 0, 0, 0), (0, 0, 0, 10)])
def test_the_check_finds_a_player_that_hides(rgba):
    plain = find_skin(MAZE)
    skin = replace(plain, images={**plain.images, "player": Image.new("RGBA", (20, 30), rgba)})
    (problem,) = check_skin(MAZE, skin)
    assert "player can't be told from floor" in problem


def test_bad_json_names_the_file_and_field(tmp_path):
    (tmp_path / "colors.json").write_text(json.dumps({"ball": "red"}))
    (tmp_path / "description.json").write_text('{"visual_description": {"ball": 3}}')
    with pytest.raises(InputError) as caught:
        read_skin(MAZE3D, tmp_path)
    for part in ("colors.json: ball: must be #RRGGBB", "goal_pos: is missing", "json: visual_description.ball"):
        assert part in str(caught.value)


def test_an_unknown_name_lists_the_choices():
    with pytest.raises(InputError, match=r"skin=gardn .*garden"):
        find_skin(MAZE, "gardn")
