import json

import pytest

from tests.support.datasets import corridor
from vrbench.errors import InputError
from vrbench.levels.state_file import MAX_STATE_MIB, read_level, state_digest, write_level


@pytest.fixture
def path(tmp_path):
    write_level(corridor(), tmp_path / "level.json")
    return tmp_path / "level.json"


def test_published_states_of_every_game_survive_a_round_trip(shared, path):
    games = set()
    for state in shared.glob("*/dataset/*/*/*/states/*.json"):
        level = read_level(state)
        games.add(level.game)
        write_level(level, path)
        assert json.loads(path.read_bytes()) == json.loads(state.read_bytes()), state
    assert len(games) == 5


def test_bom_crlf_xy_cells_and_absent_optional_keys(path):
    state = json.loads(path.read_bytes())
    del state["metadata"], state["entities"]["boxes"]
    state["entities"]["goal"]["grid_pos"] = {"x": 2, "y": 0}
    path.write_text(json.dumps(state, indent=2), encoding="utf-8-sig", newline="\r\n")
    level = read_level(path)
    assert (level.goal, level.boxes, level.metadata) == (corridor().goal, (), {})
    assert level.grid.tolist() == [[2, 0, 3]]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"1.0"', '"2.0"', "version"),
        ('"goal"', '"end"', "entities.goal: Field required"),
        ('"width": 30', '"width": 0', "entities.player.bbox.width"),
        ('"x": 60', '"x": 90', "entities.goal.bbox lies outside the image"),
        ('"col": 2', '"col": 3', "entities.goal.grid_pos lies outside the grid"),
        ("[2, 0, 3]", "[2, 0]", "grid: data is not 1 rows of 3"),
        ("[2, 0, 3]", "[2, 256, 3]", "grid.data.0.1"),
        ('"metadata": {}', '"metadata": ' + "[" * 5000, "not a UTF-8 JSON"),
        ("{", " " * MAX_STATE_MIB * 2**20 + "{", "at most 8 MiB"),
    ],
    ids=range(9),
)
def test_errors_name_the_file_and_the_field(path, old, new, cause):
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(InputError, match=f"level.json: .*{cause}"):
        read_level(path)


def test_absent_file(tmp_path):
    with pytest.raises(InputError, match=r"gone\.json: No such file"):
        read_level(tmp_path / "gone.json")


def test_a_digest_is_of_what_a_file_says_and_not_of_how_it_was_saved(tmp_path):
    saved = b'{"a": [1, 2], "b": 3}', b'\xef\xbb\xbf{\r\n "b": 3,\r\n "a": [1,2]}\r\n', b'{"a": [2, 1], "b": 3}'
    for number, content in enumerate(saved):
        (tmp_path / f"{number}.json").write_bytes(content)
    clean, resaved, other = (state_digest(tmp_path / f"{number}.json") for number in range(3))
    assert clean == resaved != other
