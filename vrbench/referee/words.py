"""The kinds of fault and doubt, and a verdict in a sentence. It imports no torch."""

from collections.abc import Iterable

from vrbench.records.results import Fault

# What each did, with a place for where.
FAULTS = {
    "through_wall": "went through the wall{at}",
    "on_trap": "stepped on the trap{at}",
    "off_path": "left the path{at}",
    "jump": "jumped farther than it can travel, landing{at}",
    "illegal_move": "made a move that the game doesn't allow{at}",
    "box_moved_unpushed": "let a box move without a push{at}",
    "player_duplicated": "showed a second player{at}",
    "player_vanished": "lost the player{at}",
    "wrong_object_moved": "moved the goal, which showed{at}",
    "scene_changed": "changed the level{at}",
    "no_motion": "never moved",
    "never_arrives": "ended short of a win{at}",
    "camera_moved": "moved the camera",
    "player_morphed": "changed the player's look{at}",
}
# The same for a drawn line, with two kinds of its own.
LINE_FAULTS = {
    "through_wall": "drew through the wall{at}",
    "on_trap": "drew over the trap{at}",
    "off_path": "drew off the path{at}",
    "illegal_move": "drew a move that the game doesn't allow{at}",
    "scene_changed": "erased or added a wall{at}",
    "never_arrives": "drew a line that stops short of the goal{at}",
    "flooded": "flooded the maze with ink, which is no route",
    "no_line": "drew no line",
}
REPORTED_ONLY = frozenset({"camera_moved", "player_morphed"})
AT_THE_END = "no_motion", "never_arrives"
WRONG_LEVEL = "doesn't begin with this level's picture"
WRONG_LINE_LEVEL = "doesn't show this level"

DOUBTS = {
    "wrong_level": "the first frames that show anything are not of this level",
    "poor_match": "many frames match the level poorly, or the one at fault does",
    "player_lost": "the player was out of sight at first, or for much of the time",
    "faint_player": "the player barely stands out in the level's picture",
    "grey": "the video or the level's picture has no colour, which may have misled the tracker",
    "long_gap": "much of the way, or the end of the video, was out of sight",
    "overlay": "a watermark or a subtitle hid the player or a box, or may have dragged the camera's fit",
    "too_few_frames": "the video has too few frames to pin a route down",
    "low_frame_rate": "the jump may be a quick run whose frames were dropped",
    "level_in_doubt": "the level may have been misread, or differs from its picture",
    "faint_line": "the line barely stands out from the picture",
    "broken_line": "the line is dashed, or has a small gap",
    "much_ink": "ink covers much of the maze besides the route",
}


def doubts_in_words(doubts: Iterable[str]) -> str:
    """A row that an earlier referee wrote has no doubts."""
    return "; ".join(DOUBTS.get(kind, kind) for kind in doubts) or "no reason was stored"


def first_failing(faults: list[Fault]) -> Fault | None:
    return next((fault for fault in faults if fault.kind not in REPORTED_ONLY), None)


def explain_line(kind: str | None, place: str, moves: int) -> str:
    """The first fault of a drawn line, or else the win."""
    noun = "move" if moves == 1 else "moves"
    if kind is None:
        return f"drew a line from the start to the goal, in {moves} {noun}"
    deed = LINE_FAULTS.get(kind, f"drew off the ground ({kind}){{at}}")
    return f"{deed.replace('{at}', f' at {place}')}, with {moves or 'no'} good {noun}" if "{at}" in deed else deed


def explain(fault: Fault | None, place: str, moves: int, arrival: int) -> str:
    """The first failing fault, or else the win. An added game may name the fault of leaving its ground."""
    noun = "move" if moves == 1 else "moves"
    if fault is None:
        return f"won in {moves} {noun}, arriving in frame {arrival}"
    if fault.kind == "no_motion":
        return FAULTS[fault.kind]
    deed = FAULTS.get(fault.kind, f"left the ground ({fault.kind}){{at}}").replace("{at}", f" at {place}")
    return f"{deed}, in frame {fault.frame}, after {moves or 'no'} good {noun}"
