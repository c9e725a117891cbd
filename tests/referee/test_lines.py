import json
from random import Random

import cv2
import numpy as np
import pytest

from benchmarks.lines import CHANGES, true_moves
from tests.support.levels import drawn
from vrbench.errors import InputError
from vrbench.games.filming import picture as picture_of
from vrbench.games.freeform.game import freeform_level
from vrbench.games.registry import game_class, play
from vrbench.levels.level import Box
from vrbench.models.foreign import foreign_board
from vrbench.reading.text.maps import read_levels
from vrbench.referee.lines import LineLevel, judge_line, last_steady, last_steady_frame
from vrbench.render.skins.lookup import find_skin
from vrbench.video.pictures import read_picture

RED, BLACK, WHITE = (220, 30, 30), (0, 0, 0), (255, 255, 255)
CELL, MARGIN = 40, 20
MAZE = [
    "#############",
    "#P..#.......#",
    "###.#.#####.#",
    "#...#.#G..#.#",
    "#.###.###.#.#",
    "#.....#.....#",
    "#.#########.#",
    "#.......#...#",
    "#######.#.###",
    "#.......#...#",
    "#############",
]
# As (row, column).
ROUTE = [(0, 0), (0, 1), (1, 1), (1, 0), (2, 0), (2, 2), (0, 2), (0, 5), (2, 5), (2, 4), (1, 4), (1, 3)]


def at(row, column):
    return round(MARGIN + (column + 0.5) * CELL), round(MARGIN + (row + 0.5) * CELL)


def with_walls(pixels, rows=MAZE):
    """Of 2 px."""
    pixels = pixels.copy()
    for row, column in np.argwhere(np.array(list(map(list, rows))) == "#"):
        if (row + column) % 2:
            x, y = at((row - 1) / 2, (column - 1) / 2)
            half_x, half_y = (1, CELL // 2 + 1) if row % 2 else (CELL // 2 + 1, 1)
            pixels[y - half_y : y + half_y, x - half_x : x + half_x] = BLACK
    return pixels


def sketched(rows=MAZE):
    pixels = with_walls(np.full((5 * CELL + 2 * MARGIN, 6 * CELL + 2 * MARGIN, 3), 255, np.uint8), rows)
    for cell in ROUTE[0], ROUTE[-1]:
        cv2.circle(pixels, at(*cell), 12, RED, -1)
    return pixels


def inked(*lines, colour=RED, width=4, on=None):
    pixels = sketched() if on is None else on.copy()
    for cells in lines:
        cv2.polylines(pixels, [np.array([at(*cell) for cell in cells])], False, colour, width, cv2.LINE_AA)
    return pixels


def maze_level(rows=MAZE):
    return LineLevel(game_class("wallmaze").from_map(rows), sketched(rows), (MARGIN, MARGIN, 6 * CELL, 5 * CELL))


@pytest.fixture(scope="module")
def maze():
    return maze_level()


def kinds(verdict):
    return [fault.kind for fault in verdict.faults]


def dashed():
    pixels, stripes = inked(ROUTE), np.add(*np.indices(sketched().shape[:2])) % 20 < 8
    pixels[stripes] = sketched()[stripes]
    return pixels


SHORTCUT = [(0, 0), (0, 1), (0, 5), *ROUTE[8:]]
OPENED = [MAZE[0], "#P..........#", *MAZE[2:]]
SOLUTIONS = {
    "in the markers' colour": lambda: inked(ROUTE),
    "in the walls' colour": lambda: inked(ROUTE, colour=BLACK),
    "hairline": lambda: inked(ROUTE, colour=(0, 0, 255), width=1),
    "pale": lambda: inked(ROUTE, colour=(255, 250, 190)),
    "in two colours": lambda: inked(ROUTE[6:], colour=(0, 90, 255), on=inked(ROUTE[:7])),
    "thick and grazing": lambda: inked([(row + 0.2, column + 0.2) for row, column in ROUTE], width=24),
    "a filled corridor": lambda: with_walls(inked(ROUTE, colour=(90, 220, 90), width=CELL)),
    "a see-through marker": lambda: cv2.addWeighted(inked(ROUTE, width=CELL), 0.4, sketched(), 0.6, 0),
    "clipping a wall's tip": lambda: inked([(0, 0), (0.3, 0.4), (1, 0.4), *ROUTE[3:]]),
    "beside a logo": lambda: cv2.putText(inked(ROUTE), "AI 2", at(4, 2), 0, 1, (130, 130, 220), 2),
}
FAILURES = {
    "nothing": (sketched, "no_line"),
    "one cell short": (lambda: inked(ROUTE[:-1]), "never_arrives"),
    "a gap": (lambda: inked([*ROUTE[:7], (0, 3)], [(0, 4), *ROUTE[7:]]), "never_arrives"),
    "through a wall": (lambda: inked(SHORTCUT), "through_wall"),
    "under a wall": (lambda: with_walls(inked(SHORTCUT)), "through_wall"),
    "in the wall's colour": (lambda: inked(SHORTCUT, colour=BLACK), "through_wall"),
    "through an erased wall": (lambda: inked(SHORTCUT, on=sketched(OPENED)), "through_wall"),
    "a solution and a shortcut": (lambda: inked(ROUTE, SHORTCUT), "through_wall"),
    "and a hidden one": (lambda: with_walls(inked(ROUTE, SHORTCUT)), "through_wall"),
    "a spur through a wall": (lambda: inked(ROUTE, [(2, 2), (3, 2)]), "through_wall"),
    "round the outside": (lambda: inked([(0, 0), (0, 1), (-0.85, 1), (-0.85, 3), (0, 3), *ROUTE[7:]]), "through_wall"),
    "a wall erased elsewhere": (lambda: inked(ROUTE, on=sketched(OPENED)), "scene_changed"),
    "a wall added": (lambda: inked(ROUTE, on=sketched([*MAZE[:7], "#...#...#...#", *MAZE[8:]])), "scene_changed"),
    "a flood": (lambda: with_walls(inked(*([(r, 0), (r, 5)] for r in range(5)), width=CELL)), "flooded"),
    "every corridor traced": (
        lambda: inked(ROUTE, [(2, 0), (3, 0), (3, 3), (4, 3), (4, 0)], [(2, 5), (3, 5), (3, 4), (4, 4), (4, 5)]),
        "flooded",
    ),
}


@pytest.mark.parametrize("name", SOLUTIONS)
def test_a_route_is_solved_however_it_is_drawn(maze, name):
    verdict = judge_line(maze, SOLUTIONS[name]()).verdict
    assert (verdict.solved, verdict.doubts, verdict.efficiency) == (True, [], 1), verdict.reason
    assert verdict.moves == [move.action for move in maze.game.solution.route()]


@pytest.mark.parametrize("name", FAILURES)
def test_a_fault_is_named(maze, name):
    answer, kind = FAILURES[name]
    verdict = judge_line(maze, answer()).verdict
    assert (verdict.solved, verdict.doubts, kinds(verdict)[:1]) == (False, [], [kind]), verdict.reason


def test_a_crossing_has_its_place_and_the_moves_before_it(maze):
    judged = judge_line(maze, inked(SHORTCUT))
    assert judged.verdict.moves == ["right"] and judged.verdict.reached_goal
    assert judged.verdict.progress == pytest.approx(1 / maze.game.solution.length)
    assert judged.fault_xy["through_wall"] == pytest.approx((2 / 6, 0.5 / 5), abs=0.02)


def test_dashes_are_solved_but_unsure(maze):
    verdict = judge_line(maze, dashed()).verdict
    assert verdict.solved and verdict.doubts == ["broken_line"]


def test_a_dead_end_lowers_efficiency(maze):
    verdict = judge_line(maze, inked(ROUTE, [(2, 0), (3, 0), (3, 2)])).verdict
    length = maze.game.solution.length
    assert verdict.solved and verdict.efficiency == pytest.approx(length / (length + 3), abs=0.02)


def test_the_moves_are_the_drawn_route_of_several():
    level = maze_level(OPENED)
    long, short = (judge_line(level, inked(cells, on=sketched(OPENED))).verdict for cells in (ROUTE, SHORTCUT))
    assert (len(long.moves), len(short.moves), short.efficiency) == (16, 10, 1)
    assert long.efficiency == pytest.approx(10 / 16)


@pytest.mark.parametrize("other", [lambda: inked(ROUTE)[::-1, ::-1].copy(), lambda: 0 * sketched()])
def test_another_picture_is_the_wrong_level(maze, other):
    verdict = judge_line(maze, other()).verdict
    assert not verdict.solved and verdict.doubts == ["wrong_level"]


@pytest.mark.parametrize(("seed", "change"), list(enumerate(CHANGES, 100)))
def test_an_edited_answer_keeps_its_verdict(seed, change):
    board = foreign_board(seed, ("maze", "wallmaze", "trapfield")[seed % 3])
    level = LineLevel(board.level, board.picture, board.board)
    faults = None, "cut_short", "through_wall"
    right, *wrong = (judge_line(level, CHANGES[change](board.line(fault), Random(seed))).verdict for fault in faults)
    assert right.solved and right.moves == true_moves(board)
    assert not any(verdict.solved for verdict in wrong)


@pytest.mark.parametrize("name", ["maze", "wallmaze", "trapfield", "pathfinder", "freeform"])
def test_each_game_takes_its_own_route(name):
    if name == "freeform":
        ground = np.zeros((200, 300), np.uint8)
        cv2.circle(ground, (150, 100), 80, 1, 24)
        ground[:100, 148:151] = 0
        game = play(freeform_level(ground > 0, Box(112, 17, 16, 16), Box(172, 17, 16, 16)))
    else:
        game = drawn(name, "easy", 1)
    pixels = picture_of(game, find_skin(game.skin_spec)).permute(1, 2, 0).contiguous().numpy()
    level, route = LineLevel(game.level, pixels), game.route_xy().round().astype(np.int32)
    whole, half, straight = (
        judge_line(level, cv2.polylines(pixels.copy(), [xy], False, (200, 0, 200), 5)).verdict
        for xy in (route, route[: len(route) // 2 + 1], route[[0, -1]])
    )
    assert whole.solved and whole.efficiency > 0.97, whole.reason
    state = game.start
    for move in whole.moves:
        state = game.step(state, move)
    assert game.is_won(state)
    assert kinds(half) == ["never_arrives"] and 0.25 < half.progress < 0.75
    assert kinds(straight)[0] == game.ground().fault


@pytest.mark.parametrize("name", ["sokoban", "maze3d"])
def test_a_game_with_no_line_is_refused(name):
    with pytest.raises(InputError, match=f"answer=line can't judge {name}: "):
        LineLevel(drawn(name, "easy", 1).level, sketched())


def test_the_last_steady_frame_comes_before_a_fade():
    frames = (
        [sketched()] * 2 + [inked(ROUTE)] * 2 + [(inked(ROUTE) * left).astype(np.uint8) for left in (0.7, 0.3, 0, 0)]
    )
    assert last_steady(frames)[1:3] == (3, 8)
    assert last_steady(frames[1:3]).frame == 1


@pytest.mark.parametrize("number", range(1, 5))
def test_published_answers_are_solved_until_spoiled(shared, number):
    name, folder = f"lines/walls_{number}", shared / "field"
    picture, answer = (read_picture(folder / f"{name}{end}.png") for end in ("", "_answer"))
    level = LineLevel(read_levels(folder / f"{name}.txt", "wallmaze")[0], picture)
    judged = judge_line(level, answer)
    assert judged.verdict.solved and not judged.verdict.unsure
    assert judged.verdict.moves == json.loads((folder / "truth.json").read_text())[f"{name}_answer.png"]["moves"]
    route = (judged.route_xy * judged.board_xywh[2:] + judged.board_xywh[:2]).astype(np.int32)
    cell = int(np.abs(route[1] - route[0]).max())
    for part in route[-2:], route[len(route) // 2 :][:2]:
        erased = cv2.polylines(np.zeros(answer.shape, np.uint8), [part], False, WHITE, cell * 2 // 3)
        assert kinds(judge_line(level, np.where(erased, picture, answer)).verdict) == ["never_arrives"]
    crossed = cv2.polylines(answer.copy(), [route[[0, len(route) // 2]]], False, (255, 0, 0), cell // 4)
    assert kinds(judge_line(level, crossed).verdict) == ["through_wall"]


def test_a_still_image_is_its_own_answer(tmp_path):
    cv2.imwrite(str(tmp_path / "a.PNG"), sketched())
    assert last_steady_frame(tmp_path / "a.PNG")[1:] == (0, 1, None)


@pytest.mark.parametrize("rows", [["P..", ".G.", "..X"], ["PG.", "...", "..X"]])
def test_a_start_that_touches_the_goal_still_needs_a_line_to_it(rows):
    picture, goal = np.full((3 * CELL + 2 * MARGIN,) * 2 + (3,), 255, np.uint8), divmod("".join(rows).index("G"), 3)
    for cell, colour in ((0, 0), (30, 60, 230)), (goal, (20, 170, 60)), ((2, 2), BLACK):
        cv2.circle(picture, at(*cell), 12, colour, -1)
    level = LineLevel(game_class("trapfield").from_map(rows), picture, (MARGIN, MARGIN, 3 * CELL, 3 * CELL))
    assert judge_line(level, inked([(0, 0), (0, 1), goal], on=picture)).verdict.solved
    assert not judge_line(level, inked([(0, 0), (1, 0)], on=picture)).verdict.solved
