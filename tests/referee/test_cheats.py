"""The search for cheats in a quick form, its exact check, and one case of each hole that it has found."""

from random import Random

import numpy as np
import pytest

from benchmarks.cheats import report
from benchmarks.cheats.added_games import KEY, KeyThenGoal, ice
from benchmarks.cheats.arena import GAMES, draw_game
from benchmarks.cheats.clip import HIDDEN, SHOWN, Clip
from benchmarks.cheats.exact import CHEAT, LEGAL, TOLERATED, ExactCheck
from benchmarks.cheats.routes import Routes
from benchmarks.cheats.search import run_bout
from tests.support.sketches import Sketch, kinds


@pytest.mark.slow
@pytest.mark.parametrize(
    ("bout", "games"),
    [*((len(GAMES) + place, GAMES) for place in range(len(GAMES))), (0, ["wallmaze"])],
    ids=[*GAMES, "wallmaze"],
)
def test_the_search_finds_nothing(bout, games):
    trials = run_bout(0, bout, clips=50, games=games)
    assert [report.describe(trial, 0) for trial in trials if trial.miss] == []
    labels = [trial.label for trial in trials]
    assert min(labels.count(LEGAL), labels.count(CHEAT)) >= 10
    assert any(trial.as_solver for trial in trials) and any("evolved" in trial.clip.kind for trial in trials)


def key_at(row, col):
    def rules(level):
        grid = level.grid.copy()
        grid[row, col] = KEY
        return KeyThenGoal(KeyThenGoal.level_of(grid, level.player.row_col, level.goal.row_col))

    return rules


def label(sketch):
    clip = Clip("", np.stack(sketch.xy), np.where(sketch.seen, SHOWN, HIDDEN).astype(np.int8))
    return ExactCheck(sketch.game, Routes(sketch.game).shortest)(clip)[0]


def assert_cheat(sketch):
    assert (label(sketch), sketch.verdict().solved) == (CHEAT, False)


def assert_legal(sketch):
    assert (label(sketch), sketch.verdict().solved) == (LEGAL, True)


@pytest.mark.parametrize(("depth", "expected"), [(0.15, LEGAL), (0.3, TOLERATED), (0.4, CHEAT)])
def test_the_check_has_a_narrow_band_at_a_wall(depth, expected):
    sketch = Sketch(
        "P1x",
        ".G.",
    )  # fmt: skip
    assert label(sketch.go("1", ("1", 0.5 + depth, 0), "1", "G")) == expected


@pytest.mark.parametrize(("pace", "expected"), [(1, LEGAL), (1.2, TOLERATED), (2, CHEAT)])
def test_the_check_has_a_narrow_band_at_the_speed_limit(pace, expected):
    assert label(Sketch("P.....G").wait(9).go("G", pace=pace)) == expected


def test_the_check_measures_along_the_floor():
    board = (
        ".....",
        "P1x2G",
        ".x3..",
    )  # fmt: skip
    assert_cheat(Sketch(*board).go("1", ("1", 0.6, 0)).hop(("2", -0.6, 0)).go("G"))
    assert_cheat(Sketch(*board).go("1", "3", "G"))


def test_an_arrival_is_not_guessed_from_the_far_end_of_a_gap():
    assert_cheat(Sketch("P.1.G").go("1", pace=0.1).wait(3, seen=False).hop("G").wait(3))


def test_a_flicker_just_short_of_the_goal_is_no_arrival():
    sketch = Sketch("P.G").go(("G", -0.8, 0)).hop(("G", -0.68, 0)).wait(1, seen=False).wait(3)
    assert kinds(sketch.verdict().faults) == ["never_arrives"]


def test_a_leap_in_plain_sight_is_no_gap():
    sketch = Sketch("P..1.2...G").go("1", pace=1).hop(("1", -0.7, 0)).hop("2").go("G", pace=1).wait(9)
    assert_cheat(sketch)
    assert kinds(sketch.verdict().faults) == ["jump"]


def keyed():
    """The key is at 2."""
    return Sketch(
        "xx2xx",
        "P.1.G",
        rules=key_at(0, 2),
    )  # fmt: skip


@pytest.mark.parametrize("pace", [0.1, 0.3])
def test_leaning_towards_the_key_does_not_fetch_it(pace):
    assert_cheat(keyed().go("1", ("1", 0, -0.25), "1", "G", pace=pace))


def test_a_step_into_the_keys_cell_fetches_it():
    assert_legal(keyed().go("1", ("2", 0, 0.35), "1", "G", pace=0.1))


def test_the_key_is_not_fetched_on_the_way_to_the_goals_centre():
    sketch = Sketch("P.G1", rules=key_at(0, 3))
    assert_cheat(sketch.go("G", ("G", 0.2, 0), pace=0.1).wait(2, seen=False).wait(2))


def test_on_ice_a_wobble_is_no_slide():
    sketch = Sketch(
        "..P.1",
        "....G",
        rules=ice(),
    )  # fmt: skip
    assert_legal(sketch.go(("P", -0.15, 0), "P", "1", "G", pace=0.05))


def test_on_ice_the_next_lane_is_another_slide():
    sketch = Sketch(
        "P...1",
        ".....",
        ".....",
        "....G",
        rules=ice(),
    )  # fmt: skip
    assert_cheat(sketch.go(("1", -0.9, 0), ("G", -0.9, 0), "G", pace=0.1))


def pushes():
    return Sketch(
        "######",
        "#    #",
        "#@1$.#",
        "######",
    )  # fmt: skip


def test_a_push_is_not_made_between_two_frames():
    assert_cheat(pushes().go("1", pace=1).hop(("1", 0.27, -0.1), box=".").wait(5))


def test_a_box_does_not_go_home_while_the_player_is_out_of_sight():
    assert_cheat(pushes().go("1").go(None, box=".", pace=0.5, seen=False).wait(5))


def test_a_nudge_is_no_push():
    sketch = Sketch(
        "########",
        "#@$1 . #",
        "########",
    )  # fmt: skip
    sketch.go(("@", 0.2, 0), box=("$", 0.2, 0), pace=0.1).go(None, box="1", pace=0.1)
    assert_cheat(sketch.go("@", "$").go(("1", 1, 0), box="."))


def test_a_solution_video_of_ice_slides_at_one_pace():
    game = draw_game("ice", "hard", Random(0))
    steps = np.abs(np.diff(game.motion(game.solution.states())[:, 0], axis=0)).sum(1)
    np.testing.assert_allclose(steps, game.level.cell_size / 12)
