"""The rules of movement, each on a path that can be checked by eye."""

from random import Random

import numpy as np
import pytest

from tests.support.levels import drawn
from tests.support.sketches import Sketch, kinds, notes_of, replays_to_a_win
from vrbench.errors import InputError
from vrbench.games.filming import picture
from vrbench.games.game import Game
from vrbench.games.registry import game_names
from vrbench.games.solution import Move, TooLargeError
from vrbench.games.trapfield import Trapfield
from vrbench.kernels.best_walk.inputs import SPARE_VISITS
from vrbench.referee.prepared_level import PreparedLevel
from vrbench.referee.verdict import judge_videos
from vrbench.render.skins.lookup import find_skin

BEND = (
    "P.1",
    "xx2",
    "G.3",
)  # fmt: skip
WALLED = (
    "P1x2G",
    "..x..",
    ".3.4.",
)  # fmt: skip
PUSHES = (
    "#######",
    "#  4  #",
    "#@1$2.#",
    "#  3  #",
    "#######",
)  # fmt: skip


def test_a_win_comes_with_its_moves_and_their_frames():
    verdict = Sketch(*BEND).go("1", "3", "G").verdict()
    assert (verdict.solved, verdict.unsure, verdict.progress, verdict.efficiency) == (True, False, 1, 1)
    assert verdict.moves == ["right", "right", "down", "down", "left", "left"]
    assert verdict.move_frames == [4, 8, 12, 16, 20, 22]
    assert verdict.reason == "won in 6 moves, arriving in frame 22"


def test_part_of_a_move_is_progress_but_no_move():
    verdict = Sketch(*BEND).go("1", ("1", 0, 0.5), "1").verdict()
    assert (kinds(verdict.faults), verdict.moves) == (["never_arrives"], ["right", "right"])
    assert verdict.progress == pytest.approx(2.5 / 6)


def test_a_move_that_ends_with_the_video_counts():
    verdict = Sketch(*BEND).go(("1", -0.04, 0), pace=0.02).verdict()
    assert verdict.moves == ["right", "right"] and verdict.progress == pytest.approx(2 / 6)


def test_turning_back_in_mid_move_costs_only_efficiency():
    verdict = Sketch(*BEND).go("1", ("1", 0, 0.75), "1", "3", "G").verdict()
    assert verdict.solved and len(verdict.moves) == 6
    assert verdict.efficiency == pytest.approx(6 / 7.5, abs=0.03)


def test_trembling_costs_nothing():
    sketch = Sketch(*BEND).go("1").go(*[("1", 0, 0.06), ("1", -0.06, 0)] * 20).go("1", "3", "G")
    assert sketch.verdict().efficiency > 0.99


def test_a_diagonal_over_free_cells_is_the_moves_beside_it():
    sketch = Sketch(
        "P..",
        "...",
        "..G",
    )  # fmt: skip
    verdict = sketch.go("G").verdict()
    assert sorted(verdict.moves) == ["down", "down", "right", "right"] and verdict.solved


def test_there_is_no_way_between_corners_that_touch():
    sketch = Sketch(
        ".x...",
        "P1x..",
        ".x2.G",
        ".....",
    )  # fmt: skip
    verdict = sketch.go("1", "2", "G").verdict()
    assert (kinds(verdict.faults), verdict.moves, verdict.reached_goal) == (["on_trap"], ["right"], True)


@pytest.mark.parametrize(("depth", "faults"), [(0.2, []), (0.4, ["on_trap"])])
def test_a_centre_may_graze_an_edge(depth, faults):
    sketch = Sketch(*WALLED).go("1", ("1", 0.5 + depth, 0), "1", "3", "4", "2", "G")
    assert kinds(sketch.verdict().faults) == faults


def test_leaning_on_a_trap_and_being_past_it_is_crossing_it():
    verdict = Sketch(*WALLED).go("1", ("1", 0.7, 0)).hop(("2", -0.7, 0)).go("G").verdict()
    assert verdict.reason == "stepped on the trap at row 0, column 2, in frame 8, after 1 good move"
    assert verdict.progress == pytest.approx(1 / 8, abs=0.02)


@pytest.mark.parametrize(("cells", "faults"), [(1, []), (2, ["jump"])])
def test_a_cell_a_frame_is_the_top_speed(cells, faults):
    assert kinds(Sketch("P.....G").wait(10).go("G", pace=cells).wait(20).verdict().faults) == faults


@pytest.mark.parametrize(
    ("cells", "solved", "doubts"), [(2, True, []), (3.5, True, ["too_few_frames"]), (14, False, ["too_few_frames"])]
)
def test_the_limit_rises_to_what_the_route_needs_while_the_frames_pin_it_down(cells, solved, doubts):
    verdict = Sketch("P" + "." * 27 + "G").go("G", pace=cells).verdict()
    assert verdict.solved == solved and set(doubts) <= set(verdict.doubts) and verdict.unsure == bool(doubts)


def test_a_jump_at_a_low_frame_rate_is_in_doubt():
    sketch = Sketch("P.....G").wait(10).go("G", pace=2).wait(20)
    assert (sketch.verdict(fps=8).doubts, sketch.verdict(fps=24).doubts) == (["low_frame_rate"], [])


@pytest.mark.parametrize(("reappears", "faults"), [("2", []), ("3", ["jump"])])
def test_a_blink_may_hide_only_what_the_pace_explains(reappears, faults):
    sketch = Sketch("P.12.3..G").go("1").wait(3, seen=False).hop(reappears).go("G")
    assert kinds(sketch.verdict().faults) == faults


def test_faults_after_the_arrival_are_listed_apart():
    verdict = Sketch(*BEND).go("1", "3", "G", "P").verdict()
    assert verdict.solved and not verdict.faults and len(verdict.moves) == 6
    assert kinds(verdict.after_arrival) == ["on_trap"]


def test_a_box_goes_where_it_is_pushed():
    sketch = Sketch(*PUSHES).go("1").go("2", box=".")
    verdict = sketch.verdict()
    assert verdict.solved and verdict.moves == ["right"] * 3 and replays_to_a_win(sketch.game, verdict.moves)


@pytest.mark.parametrize(
    "cheat",
    [
        lambda sketch: sketch.go("1").go(None, box="."),
        lambda sketch: sketch.go("1").go("$", box="2").go(None, box="."),
        lambda sketch: sketch.go("1").go("@", box="1"),
        lambda sketch: sketch.go("1", ("3", -1, 0), "3").go(("3", 2, 0), box="."),
    ],
    ids=["slides", "slides the last cell", "is pulled", "is dragged beside"],
)
def test_a_box_moves_in_no_other_way(cheat):
    assert kinds(cheat(Sketch(*PUSHES)).verdict().faults)[0] == "box_moved_unpushed"


def test_a_box_pushed_a_little_past_its_target_in_one_frame_has_arrived():
    sketch = Sketch("########", "#@1$2. #", "########").go("1").go("$", box="2", pace=1)
    verdict = sketch.hop(("2", 0.15, 0), box=(".", 0.15, 0)).wait(3).verdict()
    assert verdict.solved and verdict.moves == ["right"] * 3


def test_a_nudge_is_no_push():
    sketch = Sketch(*PUSHES).go(("1", 0.13, 0), box=None).go("@", "1").go("$", box="2").go("2", box=".")
    assert sketch.verdict().solved


def test_cutting_through_a_boxs_middle_is_no_way_round_it():
    verdict = Sketch(*PUSHES).go("1", ("$", -0.2, 0.2), "3", "1", "$", box=None).verdict()
    assert verdict.moves == ["right"] and kinds(verdict.faults)[0] == "illegal_move"


def test_a_box_may_not_run_on_to_the_end_of_its_push():
    sketch = Sketch(*PUSHES).go("1").go(("1", 0.5, 0), box=("$", 0.5, 0)).hop(("$", -0.2, 0), box=("2", 0.3, 0))
    assert not sketch.go("$", box="2").go("2", box=".").verdict().solved


def test_walking_through_a_box_is_no_move():
    assert kinds(Sketch(*PUSHES).go("1", "2").verdict().faults) == ["illegal_move", "never_arrives"]


class KeyFirst(Trapfield):
    """The key lies in the bottom left cell."""

    def __init__(self, level):
        super().__init__(level)
        self.start, self.key = (self.start, False), (len(level.grid) - 1, 0)

    def moves(self, state):
        return [Move(action, (cell, state[1] or cell == self.key)) for action, cell, _ in super().moves(state[0])]

    def is_won(self, state):
        return state == (self.goal, True)

    def centres(self, state):
        return super().centres(state[0])

    def solve(self):
        return Game.solve(self)


@pytest.mark.parametrize(("way", "solved"), [("12", True), ("2", False), ([("2", -0.3, 0)] * 9, False)])
def test_an_added_games_state_may_hold_more_than_a_place(way, solved):
    sketch = Sketch(
        ".P.",
        "12G",
        rules=KeyFirst,
    )  # fmt: skip
    verdict = sketch.go("2", *way, "G").wait(5).verdict()
    assert verdict.solved == solved == replays_to_a_win(sketch.game, verdict.moves)


def test_a_goal_that_wins_nothing_yet_excuses_no_vanishing():
    sketch = Sketch("P.G", "1..", rules=KeyFirst).go("G").wait(8, seen=False).go("1", "G")
    assert kinds(sketch.verdict().faults) == ["player_vanished"]


class ThereAndBack(KeyFirst):
    """It wins at its start, once it has been to the goal."""

    def __init__(self, level):
        super().__init__(level)
        self.key, self.goal = self.goal, self.start[0]


@pytest.mark.parametrize(("way", "solved"), [("GP", True), ("G", False), ("1P", False)])
def test_an_added_game_may_win_off_the_goal(way, solved):
    sketch = Sketch("P.1G", "....", rules=ThereAndBack)
    verdict = sketch.go(*way).verdict()
    assert verdict.solved == solved == replays_to_a_win(sketch.game, verdict.moves)


class Remembering(KeyFirst):
    """Its state holds the whole way, so the states multiply with each move."""

    def moves(self, state):
        steps = Trapfield.moves(self, state[0])
        return [Move(action, (cell, (state[1], cell))) for action, cell, _ in steps]

    def is_won(self, state):
        return state[0] == self.goal

    def solve(self):
        raise TooLargeError("it has no end of states")


def test_a_gap_with_too_many_ways_through_it_is_given_up_as_a_doubt():
    sketch = Sketch("P.1" + "." * 12, "." * 15, "." * 13 + "2G", rules=Remembering)
    sketch.go("1").go("2", seen=False).go("G")
    verdicts = [sketch.verdict() for _ in range(2)]
    assert verdicts[0] == verdicts[1] and not verdicts[0].solved and "long_gap" in verdicts[0].doubts
    with sketch.prepared.moves() as graph:
        assert graph.size < 4 * SPARE_VISITS


def test_a_move_that_costs_nothing_is_refused():
    class Free(KeyFirst):
        def moves(self, state):
            return [move._replace(cost=0) for move in super().moves(state)]

    with pytest.raises(InputError, match="costs 0; a cost must be positive"):
        Sketch("P.", ".G", rules=Free)


@pytest.mark.parametrize(
    ("way", "moves", "faults"),
    [
        ("23G", ["right", "down", "left"], []),
        ("1G", [], ["illegal_move"]),
        ("45", ["down"], ["never_arrives"]),
    ],
    ids=["slides", "turns in mid-slide", "stops at a rock"],
)
def test_on_ice_there_is_no_turning_in_mid_slide(ice, way, moves, faults):
    sketch = Sketch(
        "P.1.2",
        "4....",
        "5xG.3",
        rules=ice,
    )  # fmt: skip
    verdict = sketch.go(*way).verdict()
    assert (verdict.moves, kinds(verdict.faults)) == (moves, faults)


def test_on_ice_crossing_the_goal_is_no_win(ice):
    sketch = Sketch(
        "P.G.1",
        ".....",
        ".x...",
        rules=ice,
    )  # fmt: skip
    verdict = sketch.go("1").verdict()
    assert (verdict.moves, kinds(verdict.faults)) == (["right"], ["never_arrives"])


@pytest.mark.parametrize("name", game_names())
def test_a_perfect_path_is_read_as_the_solvers_moves_whatever_was_read_before(name):
    for seed in range(2):
        game = drawn(name, "medium", seed)
        prepared = PreparedLevel.of(game, picture(game, find_skin(game.skin_spec)))
        for frames, random in (81, Random(seed)), (33, None), (193, None):
            route = game.solution.route(random)
            xy = game.motion([game.start, *(move.state for move in route)], frames) / prepared.unit_px
            (judged,) = judge_videos(notes_of(prepared, xy), [frames], [prepared])
            assert judged.verdict.moves == [move.action for move in route]
            assert judged.verdict.solved and judged.verdict.efficiency > 0.99
            assert np.diff(judged.verdict.move_frames).min(initial=0) >= 0
