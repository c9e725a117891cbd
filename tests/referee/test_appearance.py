import pytest
import torch

from tests.support.sketches import Sketch, kinds
from vrbench.kernels.evidence.plain import BOX, FLIPPED, GOAL, PLAYER
from vrbench.kernels.overlay.plain import LINES, UNTILED
from vrbench.referee.appearance import lasting_from

FIELD = (
    "P.1.2.3.G",
    ".........",
    "4...x...5",
    ".........",
    "6...7...8",
)
ROOM = (
    "########",
    "#@$1 2.#",
    "#      #",
    "# 3    #",
    "########",
)
LASTING, FLICKER = slice(8, 20), slice(8, 12)


def walk():
    """Along the top row, a cell every four frames: at 1 in frame 8, and in the goal from frame 30."""
    sketch = Sketch(*FIELD).go("G").wait(12)
    return sketch, sketch.notes()


def show(sketch, notes, kind, place, frames, unlikeness=0.0):
    extent_xy = torch.tensor(sketch.prepared.level.grid.shape[::-1])
    notes["sightings"][0, frames, kind, 1] = torch.tensor([*torch.tensor(sketch.place(place)) / extent_xy, 1, 1])
    if kind <= BOX:
        notes["unlikeness"][0, frames, kind, 1] = unlikeness
    elif kind == FLIPPED:
        notes["tile_unlikeness"][0, frames, 1] = unlikeness


def letter(notes, row, left=0.0, right=1.0, strokes=20):
    """Through the middle of one of the five rows, in every frame."""
    notes["lettering"][0, :, int((row + 0.5) / 5 * LINES)] = torch.tensor([strokes, left, right])


def faults(sketch, notes):
    verdict = sketch.verdict(notes)
    return [(fault.kind, fault.frame) for fault in verdict.faults + verdict.after_arrival]


def test_a_frame_that_shows_nothing_neither_counts_nor_ends_a_stretch():
    frames = torch.tensor([[mark == "x" for mark in row] for row in (".xxx.xx.", ".xxx.xx.", ".xxxxx..")])
    shown = torch.tensor([[mark == "o" for mark in row] for row in ("oooooooo", "oooo.ooo", "ooo.oooo")])
    assert lasting_from(frames, shown).tolist() == [8, 1, 8]


@pytest.mark.parametrize(
    ("kind", "place", "frames", "unlikeness", "expected"),
    [
        (PLAYER, "7", LASTING, 0, ["player_duplicated"]),
        (PLAYER, "7", FLICKER, 0, []),
        (PLAYER, "7", LASTING, 0.8, []),
        (PLAYER, "7", LASTING, 0.4, ["player_duplicated"]),
        # Where the player has been, that much unlikeness is a trail.
        (PLAYER, "P", LASTING, 0.4, []),
        (PLAYER, "P", LASTING, 0, ["player_duplicated"]),
        (FLIPPED, "x", LASTING, 0, ["scene_changed"]),
        (FLIPPED, "7", LASTING, 0, ["scene_changed"]),
        (FLIPPED, "7", FLICKER, 0, []),
        (FLIPPED, "P", LASTING, 0, []),
        (FLIPPED, "G", LASTING, 0, []),
        # It looks like none of the level's tiles.
        (FLIPPED, "7", LASTING, 0.5, []),
        (GOAL, "7", LASTING, 0, []),
    ],
)
def test_something_shows_beside_the_player(kind, place, frames, unlikeness, expected):
    sketch, notes = walk()
    show(sketch, notes, kind, place, frames, unlikeness)
    assert faults(sketch, notes) == [(fault, 8) for fault in expected]


def test_what_shows_after_the_arrival_fails_nothing():
    sketch, notes = walk()
    show(sketch, notes, PLAYER, "7", slice(34, None))
    verdict = sketch.verdict(notes)
    assert verdict.solved and kinds(verdict.after_arrival) == ["player_duplicated"]


@pytest.mark.parametrize(("frames", "expected"), [(4, []), (5, [("player_vanished", 9)])])
def test_a_player_that_is_gone_for_more_than_a_flicker(frames, expected):
    sketch = Sketch(*FIELD).go("1").wait(frames, seen=False).go("G")
    assert faults(sketch, sketch.notes()) == expected


def test_a_player_or_a_box_may_rest_under_the_goal():
    sketch = Sketch(*FIELD).go("G").wait(12, seen=False)
    assert faults(sketch, sketch.notes()) == []
    sketch = Sketch(*ROOM).go("2", box=".").wait(12)
    notes = sketch.notes()
    notes["sightings"][0, -12:, BOX] = 0
    assert faults(sketch, notes) == []


def test_a_box_that_comes_or_goes_changes_the_scene():
    sketch = Sketch(*ROOM).wait(24).go("2", box=".")
    more, fewer = sketch.notes(), sketch.notes()
    show(sketch, more, BOX, "3", LASTING)
    fewer["sightings"][0, LASTING, BOX] = 0
    assert faults(sketch, more) == faults(sketch, fewer) == [("scene_changed", 8)]


@pytest.mark.parametrize(("strength", "expected"), [(1, ["jump"]), (0.4, ["jump", "player_vanished"])])
def test_a_player_that_fades_before_it_jumps_has_vanished(strength, expected):
    sketch = Sketch(*FIELD).go("1").hop("3").go("G")
    notes = sketch.notes()
    notes["sightings"][0, 8, PLAYER, 0, 2] = strength
    assert kinds(sketch.verdict(notes).faults) == expected


def test_a_player_whose_copy_carries_on_has_vanished_and_jumped():
    sketch = Sketch(*FIELD).go("1").wait(8).hop("3").go("G")
    notes = sketch.notes()
    show(sketch, notes, PLAYER, "3", slice(9, 17), unlikeness=0.5)
    assert kinds(sketch.verdict(notes).faults) == ["player_duplicated", "jump", "player_vanished"]


@pytest.mark.parametrize(
    ("place", "shows_from", "misfit", "moved"),
    [
        ("7", 12, 0, True),
        (("G", 0, 1), 12, 0, True),
        # It was there all along, so it is something else.
        ("7", 5, 0, False),
        # The scene is so redrawn that the goal's place is not known.
        ("7", 12, 0.4, False),
    ],
)
def test_the_goal_leaves_its_place(place, shows_from, misfit, moved):
    sketch, notes = walk()
    notes["goal_changed"][0, 12:24], notes["misfit"][0, 12:24] = 1, misfit
    show(sketch, notes, GOAL, place, slice(shows_from, 24))
    assert faults(sketch, notes) == [("wrong_object_moved", 12)] * moved


def test_a_goal_that_the_player_covers_has_not_left():
    sketch, notes = walk()
    notes["goal_changed"][0, 30:] = 1
    show(sketch, notes, GOAL, ("G", 0, 0.6), slice(30, None))
    assert faults(sketch, notes) == []


@pytest.mark.parametrize(("shift", "misfit", "moved"), [(0.1, 0, True), (0.02, 0, False), (0.1, 0.4, False)])
def test_a_camera_move_is_reported_once_and_only_if_the_level_still_fits(shift, misfit, moved):
    sketch, notes = walk()
    notes["camera"][0, 8:, 0], notes["misfit"][0, 8:] = shift, misfit
    assert faults(sketch, notes) == [("camera_moved", 8)] * moved
    assert sketch.verdict(notes).solved


def test_a_new_look_is_reported_only_where_it_is_plain():
    sketch, plain = walk()
    brief, redrawn = sketch.notes(), sketch.notes()
    for notes, frames in (plain, LASTING), (brief, slice(8, 14)), (redrawn, LASTING):
        notes["unlikeness"][0, frames, PLAYER, 0] = 0.3
    show(sketch, redrawn, FLIPPED, "x", LASTING)
    assert faults(sketch, plain) == [("player_morphed", 8)]
    assert faults(sketch, brief) == []
    assert faults(sketch, redrawn) == [("scene_changed", 8)]


@pytest.mark.parametrize(
    ("kind", "place", "unlikeness", "expected"),
    [
        (FLIPPED, "7", 0.15, []),
        (FLIPPED, "7", UNTILED, []),
        (FLIPPED, "7", 0.02, ["scene_changed"]),
        (FLIPPED, "8", 0.15, ["scene_changed"]),
        (FLIPPED, "x", UNTILED, ["scene_changed"]),
        (PLAYER, "7", 0.4, []),
        (PLAYER, "7", 0.2, []),
        (PLAYER, "7", 0.1, ["player_duplicated"]),
    ],
)
def test_under_a_subtitle_a_thing_must_look_like_itself(kind, place, unlikeness, expected):
    sketch, notes = walk()
    letter(notes, row=4, left=0.25, right=0.75)
    show(sketch, notes, kind, place, LASTING, unlikeness)
    assert kinds(sketch.verdict(notes).faults) == expected


@pytest.mark.parametrize(
    ("row", "right", "strokes", "solved"),
    [(0, 0.6, 20, True), (4, 0.6, 20, False), (0, 0.6, 4, False), (0, 0.5, 20, False)],
)
def test_lettering_may_hide_the_player(row, right, strokes, solved):
    """A stretch two cells long, with however many strokes, may be no more than a sprite or two."""
    sketch = Sketch(*FIELD).go("1").go("2", seen=False).go("G")
    notes = sketch.notes()
    letter(notes, row, 0.28, right, strokes)
    assert sketch.verdict(notes).solved == solved


def test_lettering_hides_no_jump_and_makes_the_verdict_unsure():
    sketch = Sketch(*FIELD).go("1").wait(2, seen=False).hop("3").go("G")
    notes = sketch.notes()
    letter(notes, row=0)
    verdict = sketch.verdict(notes)
    assert (kinds(verdict.faults), verdict.doubts) == (["jump"], ["overlay"])


@pytest.mark.parametrize(("first", "height"), [(10, 0.92), (0, 1.08)])
@pytest.mark.parametrize(("strokes", "doubts"), [(20, ["overlay"]), (0, [])])
def test_a_failure_is_unsure_if_subtitles_may_have_dragged_the_camera(first, height, strokes, doubts):
    sketch = Sketch(*FIELD).go("1").wait(8).hop("3").go("G")
    notes = sketch.notes()
    notes["camera"][0, first:, 3] = height
    letter(notes, row=4, strokes=strokes)
    assert sketch.verdict(notes).doubts == doubts


def test_noise_all_over_the_picture_is_no_overlay():
    sketch = Sketch(*FIELD).go("1").wait(12, seen=False).go("G")
    notes = sketch.notes()
    notes["lettering"][:] = torch.tensor([20, 0, 1])
    notes["misfit"][0, LASTING] = 0.45
    show(sketch, notes, FLIPPED, "7", LASTING, unlikeness=0.9)
    assert kinds(sketch.verdict(notes).faults) == ["scene_changed", "player_vanished"]
