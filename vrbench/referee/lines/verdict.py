"""From an answer's image to its verdict."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import cv2
import numpy as np

from vrbench.games.game import Points
from vrbench.records.results import Fault, Verdict
from vrbench.referee.lines.alignment import LEAST_MATCH, Aligned
from vrbench.referee.lines.ink import Ink, find_ink
from vrbench.referee.lines.line_level import LineLevel
from vrbench.referee.lines.route import DrawnRoute, read_route
from vrbench.referee.lines.strokes import Strokes, follow_strokes
from vrbench.referee.words import WRONG_LINE_LEVEL, explain_line
from vrbench.video.masks import Mask, components, grown, places, spread
from vrbench.video.pictures import Pixels

# Shares: of the walls that are gone in another level, of the edges in a fair match, and of the sheet that must show.
OTHER_WALLS, FAIR_MATCH, LEAST_SHOWN = 0.12, 0.5, 0.85
# The share of the ground off the route that a flood covers, and that is near to one; and the least such ground that
# can be flooded, in square corridors.
FLOOD, NEAR_FLOOD, LEAST_FLOODED = 0.7, 0.5, 5
# Ink is on the route within this many corridors of it.
ON_ROUTE = 0.6
# So many times the route's length in other ink may have joined its ends by chance.
SCRIBBLE = 3


class JudgedLine(NamedTuple):
    """Places are in the level's widths and heights, and `board_xywh` is its rectangle in the answer's pixels.

    `route_xy` [points, 2] is the way of the verdict's moves, which may be an `optimal` one. `fidelity` is the share
    of the uninked pixels that kept their grey value, and `match` that of the picture's edges that the answer has.
    `fault_size` grows from 0 with the walls that are crossed or redrawn, and with the ground that is flooded.
    """

    verdict: Verdict
    route_xy: Points
    fault_xy: Mapping[str, tuple[float, float]]
    board_xywh: tuple[float, float, float, float]
    fidelity: float
    optimal: bool
    match: float
    fault_size: float


def judge_lines(level: LineLevel, answers: Iterable[Pixels]) -> list[JudgedLine]:
    """Images [H, W, 3] of any sizes."""
    return [judge_line(level, answer) for answer in answers]


def judge_line(level: LineLevel, answer: Pixels, frame: int = 0, tolerance: int = 5) -> JudgedLine:
    """`frame` is the image's number in its video. `tolerance` is for `fidelity`, in grey levels."""
    aligned = level.aligner.align(answer)
    ink, size_xy = find_ink(level, aligned), np.array([level.level.width, level.level.height])
    first, last = level.to_sheet(np.stack([0 * size_xy, size_xy])) @ aligned.pose[:, :2].T + aligned.pose[:, 2] + 0.5
    x, y, width, height = map(float, (*first, *np.maximum(last - first, 1)))
    if _is_another_level(aligned, ink):
        verdict = Verdict(False, False, True, [], 0.0, None, doubts=["wrong_level"], reason=WRONG_LINE_LEVEL)
        route, fault_xy = DrawnRoute([], level.game.centres(level.game.start)[:1], 0, False), dict[str, Points]()
        size = math.inf
    else:
        verdict, route, fault_xy, size = _rule_on(level, aligned, ink, frame)
    shares = {kind: (float(xy[0] / size_xy[0]), float(xy[1] / size_xy[1])) for kind, xy in fault_xy.items()}
    fidelity = _fidelity(level, aligned, ink, tolerance)
    board = x, y, width, height
    return JudgedLine(verdict, route.xy / size_xy, shares, board, fidelity, route.optimal, aligned.match, size)


def _is_another_level(aligned: Aligned, ink: Ink) -> bool:
    """A few walls that differ are a cheat in this level, unless its start or its goal has gone too."""
    redrawn = ink.erased | ink.built
    walls = components(grown(redrawn, ink.width), 8)[0] - 1 if redrawn.any() else 0
    return aligned.match < LEAST_MATCH or ink.unlike > OTHER_WALLS or walls >= (1 if ink.unmarked else 4)


def _rule_on(
    level: LineLevel, aligned: Aligned, ink: Ink, frame: int
) -> tuple[Verdict, DrawnRoute, dict[str, Points], float]:
    strokes = follow_strokes(level, ink)
    any_ink = bool((strokes.drawn & ~level.markers).any() or (strokes.joined and ink.mask.any()))
    route = read_route(
        level, strokes.own if strokes.joined else strokes.own & strokes.drawn, strokes.joined and any_ink
    )
    won = bool(route.moves) and level.game.is_won(route.moves[-1].state)
    detours, covered, off_route = _off_route(level, ink, strokes, route)
    end_xy, found = level.to_sheet(route.xy[-1]), {}
    if covered > FLOOD:
        found["flooded"] = _nearest(places(off_route), end_xy)
    if len(strokes.crossings_xy):
        found[level.fault] = _nearest(strokes.crossings_xy, end_xy)
    if (redrawn := ink.erased | ink.built).any():
        found["scene_changed"] = _nearest(places(redrawn), end_xy)
    if not any_ink:
        found["no_line"] = end_xy
    elif not won and not strokes.reached:
        found["never_arrives"] = end_xy
    fault_xy = {kind: level.to_level(xy) for kind, xy in found.items()}

    solved, moves = won and not found, [move.action for move in route.moves]
    if not (solved or found):  # The ground joins what the game's moves don't.
        fault_xy["illegal_move"] = route.xy[-1]
    doubts = {
        "poor_match": aligned.match < FAIR_MATCH or aligned.shown[level.ground].mean() < LEAST_SHOWN,
        "level_in_doubt": bool(level.level.doubts),
        "faint_line": ink.faint,
        "broken_line": strokes.broken and not len(strokes.crossings_xy),
        "much_ink": solved and (covered > NEAR_FLOOD or detours > SCRIBBLE * level.length_px(route.xy)),
        "overlay": strokes.overlay and not solved,
    }
    doubted = [kind for kind, holds in doubts.items() if holds]
    first = next(iter(fault_xy), None)
    place = _place(level, fault_xy[first]) if first else ""
    verdict = Verdict(
        solved=solved,
        reached_goal=any_ink and strokes.reached,
        unsure=bool(doubted),
        faults=[Fault(kind, frame) for kind in fault_xy],
        progress=0.0 if "flooded" in found else 1.0 if won else route.progress,
        efficiency=_efficiency(level, route, detours) if solved else None,
        moves=moves,
        move_frames=[frame] * len(moves),
        doubts=doubted,
        reason=explain_line(first, place, len(moves)),
    )
    size = len(strokes.crossings_xy) / level.unit + np.count_nonzero(redrawn) / level.unit**2 + covered
    return verdict, route, fault_xy, float(size)


def _off_route(level: LineLevel, ink: Ink, strokes: Strokes, route: DrawnRoute) -> tuple[float, float, Mask]:
    """The length in pixels of the ink off the route, the share of the ground there that it takes, and its mask."""
    way = np.zeros(level.ground.shape, np.uint8)
    points = np.rint(level.to_sheet(route.xy)).astype(np.int32)
    cv2.polylines(way, [np.concatenate([points, points[-1:]])], False, (1,), 1)
    elsewhere = ~(grown(way.view(bool), ON_ROUTE * level.unit) | level.markers)
    stray = strokes.drawn & ink.mask & elsewhere & (strokes.own | ~ink.foreign)
    if (area := stray.sum()) < ink.width**2 / 2:
        return 0.0, 0.0, stray
    branches = components(grown(stray, 1), 8)[0] - 1
    length = area / ink.width + min(branches * ON_ROUTE * level.unit, area / ink.width)
    # A thin line down every corridor floods the maze as well as a fill does.
    taken = spread(stray, level.ground, max(level.unit - ink.width, 0) / 2)
    rest = level.reachable & elsewhere
    filled = (stray & rest).sum() > FLOOD * rest.sum() > level.unit**2
    covered = (taken & rest).sum() / rest.sum() if filled or rest.sum() > LEAST_FLOODED * level.unit**2 else 0.0
    return float(length), float(covered), stray


def _efficiency(level: LineLevel, route: DrawnRoute, detours_px: float) -> float | None:
    if not level.game.quick_solution:
        return None
    drawn = level.length_px(route.xy)
    return min((drawn if route.optimal else level.shortest_px) / (drawn + detours_px), 1.0)


def _nearest(places_xy: np.ndarray, to_xy: Points) -> Points:
    return np.asarray(places_xy[np.hypot(*(places_xy - to_xy).T).argmin()], float)


def _place(level: LineLevel, xy: Points) -> str:
    if (grid := level.level.grid) is None:
        return f"x {xy[0]:.0f}, y {xy[1]:.0f}"
    column, row = np.clip([math.floor(part / level.level.cell_size) for part in xy], 0, np.array(grid.shape[::-1]) - 1)
    return f"row {row}, column {column}"


def _fidelity(level: LineLevel, aligned: Aligned, ink: Ink, tolerance: int) -> float:
    greys = (cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) for pixels in (level.picture, aligned.pixels))
    kept = (cv2.absdiff(*greys) <= tolerance)[aligned.shown & ~grown(ink.mask, ink.blind)]
    return float(kept.mean()) if len(kept) else 0.0
