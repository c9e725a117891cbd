import json
import re
from random import Random

import pytest

import vrbench
from vrbench import InputError
from vrbench.games.registry import game_class, game_params, play
from vrbench.levels.state_file import write_level
from vrbench.reading.text.maps import levels_in

MAZE = ["#####", "#P..#", "###.#", "#G..#", "#####"]
FIELD = ["P...", ".X.X", "...X", "X..G"]
LAKE = ["SFFF", "FHFH", "FFFH", "HFFG"]
ROOM = ["#######", "#PB.G##", "###.*.#", "#######"]
XSB = ["######", "#@$ .##", "### * #", "  #####"]
SOLVED = ["#####", "#SXX#", "###X#", "#EXX#", "#####"]
DRAWING = ["+--+--+", "|S    |", "+--+  +", "| G   |", "+--+--+"]

FORMS = {
    "ours": (MAZE, "maze", MAZE),
    "no outer wall": (["P#G", "..."], "maze", ["P#G", "..."]),
    "traps": (FIELD, "trapfield", FIELD),
    "traps in a wall": (["#####", "#PXG#", "#...#", "#####"], "trapfield", ["PXG", "..."]),
    "boxes": (ROOM, "sokoban", ROOM),
    "xsb": (XSB, "sokoban", ROOM),
    "xsb by mail": (["######", "#@$-.##", "###_*_#", "--#####"], "sokoban", ROOM),
    "xsb run lengths": (["6#|#@$-.2#", "3#-*-#|2-2(2#)#"], "sokoban", ROOM),
    "xsb on a goal": (["#####", "#   #", "#+$ #", "#####"], "sokoban", ["#####", "#...#", "#+B.#", "#####"]),
    "xsb with no outer wall": (["@$ .", " #"], "sokoban", ["PB.G", ".#.."]),
    "frozenlake": (LAKE, "trapfield", FIELD),
    "frozenlake with no hole": (["SF", "FG"], "trapfield", ["P.", ".G"]),
    "maze-dataset": (["#####", "#S  #", "### #", "#E  #", "#####"], "maze", MAZE),
    "maze-dataset solved": (SOLVED, "maze", MAZE),
    "drawing": (DRAWING, "wallmaze", MAZE),
    "narrow drawing": (["+-+-+", "|S  |", "+-+ +", "|E  |", "+-+-+"], "wallmaze", MAZE),
    "openings": (["+   +---+", "|       |", "+---+   +", "        |", "+---+---+"], "wallmaze", MAZE),
    "a mark in an opening": (["+--+--+", "S     |", "+--+  +", "|     |", "+  +--+"], "wallmaze", MAZE),
    "tall cells": (["+--+--+", "|S    |", "|     |", "+--+  +", "|     |", "|G    |", "+--+--+"], "wallmaze", MAZE),
}
SAVED = {
    "clean": lambda rows: "\n".join(rows) + "\n",
    "windows": lambda rows: "\ufeff" + "\r\n".join(rows),
    "trailing": lambda rows: "\n\n" + " \t\n".join(rows) + "\n \n\n",
    "lower case": lambda rows: "\n".join(rows).lower(),
    "indented": lambda rows: "".join(f"\t  {row}\n" for row in rows),
    "fenced": lambda rows: "# Puzzle of the day\n\nHere it is:\n```text\n" + "\n".join(rows) + "\n```\nGood luck!",
    "titled": lambda rows: "Level 1\n" + "\n".join(rows) + "\nAuthor: Bess\n; the end",
    "json": lambda rows: json.dumps({"desc": rows, "moves": ["up", "right"], "slippery": False}, indent=1),
    "python": lambda rows: f"env = gym.make('FrozenLake-v1', desc={rows!r})",
    "characters": lambda rows: json.dumps([list(row) for row in rows]),
}


@pytest.fixture
def saved(tmp_path):
    def save(text, name="a.txt"):
        (tmp_path / name).write_bytes((text if isinstance(text, str) else "\n".join(text)).encode())
        return tmp_path / name

    return save


def maps_in(path, **options):
    return [(level.game, play(level).to_map()) for level in vrbench.read_levels(path, **options)]


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("form", FORMS)
def test_each_form_however_it_is_saved(saved, form, way):
    rows, game, ours = FORMS[form]
    assert maps_in(saved(SAVED[way](rows))) == [(game, ours)]


@pytest.mark.parametrize("separator", [" ", "\t", ",", ", ", ";"])
def test_cells_may_be_separated(saved, separator):
    assert maps_in(saved([separator.join(row) for row in LAKE])) == [("trapfield", FIELD)]


@pytest.mark.parametrize("rows", [MAZE, SOLVED, XSB, DRAWING])
def test_blank_lines_do_not_cut_a_map_up(saved, rows):
    spaced = "\n\n".join(rows)
    assert maps_in(saved(spaced)) == maps_in(saved(rows))
    assert maps_in(saved(f"; 1\n{spaced}\n\n; 2\n{spaced}")) == maps_in(saved(rows)) * 2


@pytest.mark.parametrize("rows", [MAZE, SOLVED, DRAWING])
def test_a_lattice_is_a_maze_of_blocks_or_of_thin_walls(saved, rows):
    for game, moves in ("maze", 6), ("wallmaze", 3):
        (level,) = vrbench.read_levels(saved(rows), game)
        assert (level.game, play(level).solution.length) == (game, moves)


@pytest.mark.parametrize("game", ["maze", "trapfield", "sokoban", "wallmaze"])
def test_generated_levels_survive_a_map_and_a_state_file(saved, tmp_path, game):
    random, kind = Random(0), game_class(game)
    for level in filter(None, (kind.generate(game_params(game, "easy"), random) for _ in range(20))):
        write_level(level, tmp_path / "state.json")
        for path in saved(kind(level).to_map()), tmp_path / "state.json":
            (again,) = vrbench.read_levels(path, game)
            assert (again.player, again.boxes, again.grid.tolist()) == (level.player, level.boxes, level.grid.tolist())
            assert kind(again).fingerprint() == kind(level).fingerprint()


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("; 0\n{0}\n\n; 1\n{0}", ["a_0000", "a_0001"]),
        ("; 4\n{0}\n; 9\n{0}", ["a_0004", "a_0009"]),
        ("My set\nby me\n\n; 7\n\n{0}\n\nLevel 12\n'Bent'\n\n{0}", ["a_0007", "a_0012"]),
        ("{0}\nTitle: First try\nAuthor: Me\n\n{0}\nTitle: ../../Two\n", ["a_First_try", "a_Two"]),
        ("{0}\n\n{0}", ["a_0001", "a_0002"]),
        ("{0}\n-----\n{0}", ["a_0001", "a_0002"]),
        ("; same\n{0}\n\n; Same\n{0}", ["a_0001", "a_0002"]),
        (f"MAPS = {{{{'4x4': {LAKE}, 'other': {LAKE}}}}}", ["a_4x4", "a_other"]),
    ],
)
def test_levels_of_one_file_are_named_by_title_or_place(saved, text, names):
    path = saved(text.format("\n".join(XSB)))
    assert [level.name for level in levels_in(path)] == names
    assert len(vrbench.read_levels(path)) == 2


def test_two_forms_that_fit_are_named_and_can_be_chosen(saved):
    path = saved(["#####", "#+*.#", "#####"])
    with pytest.raises(InputError, match="map_format=vrbench or map_format=xsb"):
        vrbench.read_levels(path)
    with pytest.raises(InputError, match="solved before any move"):
        vrbench.read_levels(path, map_format="xsb")
    with pytest.raises(InputError, match=r"'P' in column 2 is not of the form xsb"):
        vrbench.read_levels(saved(MAZE), map_format="xsb")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["#####", "#P?.#", "#G..#"], "level a, line 2: '?' in column 3"),
        (["P.G", "...", "ooo"], "line 3: 'O' in column 1"),
        (["#####", "#P.G#", "#Foo#", "#####"], "line 3: 'F' in column 2"),
        (["#####", "#P.G#", "#..#", "#####"], "line 3: this row has 4 cells, and the first has 5"),
        (["P..", "..G", ".P."], "line 3: the map has a second player"),
        (["P..", "..."], "the map has no goal"),
        (["P#G"], "the level has no solution"),
        (["PX#", "..G"], "no game has all of these: wall, trap"),
        (["; 1", *XSB, "; 2", "#####", "#$@.#", "#####"], "level a_0002, line 7: the level has no solution"),
        (["######", "#@$$.#", "######"], "more boxes (2) than goals (1)"),
        (["#####", "#@$.#", "### #"], "line 2: the wall round this player is not closed"),
        (["#########", "#@$.\t#", "#########"], "line 2: a tab"),
        (["5#|#@$.#|5#3"], "nothing to repeat"),
        (["9(9(9(9(9(9(9(9(9#))))))))@$."], "run lengths make more than"),
        (["+--+--+", "|     |", "+--+--+"], "mark the start with S"),
        (["+--+--+", "|S  G |", "+- +--+"], "line 3: the wall at column 2"),
        (["+--+---+", "|S  G  |", "+--+---+"], "evenly spaced"),
        (["P" + "." * 300 + "G"], "at most 255 a side"),
        (["P" + "." * 2000 + "G"], "at most 1,024 rows"),
        (["." * 1000] * 2200, "at most 2 MiB"),
        (['["SF", "FG"'], "line 1: not a Python or JSON list"),
        (["Nothing to see"], "holds no state, and no map"),
        ([], "holds no state, and no map"),
    ],
)
def test_a_bad_map_is_refused_with_its_place_and_cause(saved, rows, message):
    with pytest.raises(InputError, match=rf"a\.txt: .*{re.escape(message)}"):
        vrbench.read_levels(saved(rows))


def test_the_game_must_suit_the_map(saved):
    with pytest.raises(InputError, match="line 2: a maze level has no trap"):
        vrbench.read_levels(saved(LAKE), "maze")
    with pytest.raises(InputError, match="a maze3d level can't be written as a text map"):
        vrbench.read_levels(saved(MAZE), "maze3d")
