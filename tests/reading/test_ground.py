import cv2
import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw
from scipy.ndimage import label

from tests.support.gridless import gridless_maze
from vrbench import Reward
from vrbench.errors import InputError
from vrbench.games.registry import play
from vrbench.reading.pictures.freeform.level import read_ground
from vrbench.reading.pictures.level import read_level_from
from vrbench.referee.lines import LineLevel, judge_lines
from vrbench.render.motion import along_length
from vrbench.video.pictures import read_picture


def ends_xy(reading):
    level = reading.level
    scale = np.divide(reading.board[2:], (level.width, level.height))
    return np.array([level.player.pixel_xy, level.goal.pixel_xy]) * scale + reading.board[:2]


def walkable(reading, way_xy):
    ground = np.pad(play(reading.level).ground().walkable, 1)
    x, y = (
        (along_length(way_xy, 4000) - reading.board[:2] + 1).astype(int).clip(0, np.subtract(ground.shape[::-1], 1)).T
    )
    return ground[y, x].all()


def serpent(start=(70, 45), goal=(230, 45), colours=("red", "green"), size=(300, 260)):
    """Its entrances are side by side, and the way within is long."""
    pen = ImageDraw.Draw(image := Image.new("RGB", size, "white"))
    pen.line([(50, 60), (40, 60), (40, 220), (260, 220), (260, 60), (250, 60)], "black", 3)
    pen.line([(90, 60), (210, 60), (150, 60), (140, 180)], "black", 3)
    for xy, colour in zip((start, goal), colours, strict=False):
        pen.circle(xy, 10, colour)
    return image


@pytest.mark.parametrize("seed", [*range(6), 12, 83, 118])
def test_generated_mazes_are_read(seed):
    maze = gridless_maze(seed)
    reading = read_ground(maze.picture)
    truth = sorted(maze.route_xy[[0, -1]], key=sum)
    assert np.abs(ends_xy(reading) - truth).max() < maze.mark_px / 3
    assert walkable(reading, maze.route_xy) and not walkable(reading, maze.cheat_xy)
    assert (reading.doubts, reading.ends_known) == ([], False)


@pytest.mark.parametrize(
    ("name", "marks", "way", "cheat"),
    [
        ("hexagons", [(353, 641), (540, 532)], [(446, 586), (353, 532), (446, 478)], [(446, 586)]),
        ("rings", [(288, 640), (537, 420)], None, [(400, 600)]),
    ],
)
def test_real_mazes_are_read(shared, name, marks, way, cheat):
    reading = read_level_from(picture := read_picture(shared / "field" / "lines" / f"{name}_1.png"))
    assert np.abs(ends_xy(reading) - marks).max() < 3 and not reading.doubts
    assert not walkable(reading, [marks[0], *cheat, marks[1]])
    game = play(reading.level)
    ways = (game.route_xy() + reading.board[:2]).astype(np.int32), np.array(marks, np.int32)
    answers = [cv2.polylines(picture.copy(), [way_xy], False, (220, 30, 35), 12) for way_xy in ways]
    answers.append(read_picture(shared / "field" / "lines" / f"{name}_1_answer.png"))
    judged_videos = judge_lines(LineLevel(reading.level, picture, reading.board), answers)
    assert [judged.verdict.solved for judged in judged_videos] == [True, False, False]
    if way:
        assert walkable(reading, [marks[0], *way, marks[1]])
        # The joints of its walls have cracks, and beyond them is a white rim.
        assert not walkable(reading, [(352, 358), (353, 358)]) and label(game.ground().walkable)[1] == 1


@pytest.mark.slow
@pytest.mark.parametrize("seed", [201, 212, 220, 225])
def test_no_grid_is_forced_on_it_and_its_lines_are_judged(seed):
    maze = gridless_maze(seed)
    reading = read_level_from(maze.picture)
    assert reading.level.game == "freeform"
    level = LineLevel(reading.level, maze.picture, reading.board)
    honest, cheat = (one.verdict for one in judge_lines(level, map(maze.with_line, (maze.route_xy, maze.cheat_xy))))
    assert honest.solved and not cheat.solved and cheat.faults[0].kind == "through_wall"


@pytest.mark.parametrize("furniture", ["none", "axes", "bars"])
def test_the_outside_is_no_way_round(furniture):
    pen = ImageDraw.Draw(image := serpent())
    if furniture == "axes":
        pen.line([(12, 8), (12, 245), (290, 245)], "black", 2)
        pen.text((130, 5), "Maze 7", "black")
    if furniture == "bars":
        pen.rectangle((0, 0, 14, 260), "black")
        pen.rectangle((285, 0, 300, 260), "black")
    reading = read_ground(np.array(image))
    assert (play(reading.level).route_xy() + reading.board[:2])[:, 1].max() > 180 and not reading.doubts


def test_a_large_picture_is_read_smaller():
    reading = read_ground(np.array(serpent().resize((2400, 2080))))
    assert reading.level.width < 1536 and np.abs(ends_xy(reading) / 8 - [(70, 45), (230, 45)]).max() < 2


def test_named_ends_win_and_need_no_mark():
    reading = read_ground(np.array(serpent()), start=(228, 47))
    assert reading.ends_known and np.abs(ends_xy(reading) - [(230, 45), (70, 45)]).max() < 2
    reading = read_ground(np.array(serpent(colours=["red"])), goal=(200, 100))
    assert reading.ends_known and np.abs(ends_xy(reading) - [(70, 45), (200, 100)]).max() < 2
    for start, cause in (((40, 100), "against a wall"), ((400, 100), "outside the picture")):
        with pytest.raises(InputError, match=cause):
            read_ground(np.array(serpent()), start=start)


@pytest.mark.parametrize("backwards", [False, True])
def test_a_growing_line_tells_the_start(backwards):
    maze = gridless_maze(2)
    way = along_length(maze.route_xy[::-1] if backwards else maze.route_xy, 200)
    frames = np.stack([maze.picture, *(maze.with_line(way[:end]) for end in range(20, 201, 30))])
    reading = read_ground(maze.picture, frames=frames)
    assert reading.ends_known and np.abs(ends_xy(reading)[0] - way[0]).max() < maze.mark_px / 3


def test_what_is_no_maze_is_refused():
    random = np.random.default_rng(0)
    photo = Image.fromarray(random.integers(0, 256, (9, 9, 3), np.uint8)).resize((300, 300), Image.Resampling.BICUBIC)
    bare, shut, crowded = Image.new("RGB", (300, 260), "white"), serpent((70, 100), (230, 100)), serpent()
    ImageDraw.Draw(bare).rectangle((20, 20, 280, 240), outline="black", width=3)
    for x in (70, 230):
        ImageDraw.Draw(bare).circle((x, 100), 10, "red")
    ImageDraw.Draw(shut).line([(140, 180), (140, 220)], "black", 3)
    for y in (100, 140, 180):
        ImageDraw.Draw(crowded).circle((200, y), 10, "blue")
    for picture, cause in (
        (random.integers(0, 256, (200, 200, 3), np.uint8), "few flat colours"),
        (photo, "few flat colours"),
        (Image.new("RGB", (200, 200), "white"), "no walls"),
        (Image.new("RGB", (8, 200)), "too small"),
        (serpent(colours=[]), "no marks"),
        (serpent(colours=["red"]), "only one mark"),
        (bare, "no walls between"),
        (shut, "no way between"),
        (crowded, "5 marks"),
    ):
        with pytest.raises(InputError, match=cause):
            read_ground(np.array(picture))


def test_what_may_be_misread_is_doubted():
    third = serpent()
    ImageDraw.Draw(third).circle((200, 150), 8, "blue")
    for picture, doubt in (
        (third, "1 more than the two marks"),
        (serpent((70, 90), (70, 190)), "no wall lies between"),
        (serpent((70, 100), (230, 100), ("black", "black")), "no colour of its own"),
    ):
        assert doubt in " ".join(read_ground(np.array(picture)).doubts)


@pytest.mark.parametrize("seed", [1, 8])
def test_a_moving_player_is_judged(seed):
    maze = gridless_maze(seed)
    lengths = (np.hypot(*np.diff(way, axis=0).T).sum() / maze.mark_px for way in (maze.route_xy, maze.cheat_xy))
    honest, cheat = map(maze.clip, (maze.route_xy, maze.cheat_xy), (max(int(1.5 * units), 24) for units in lengths))
    reading = read_ground(maze.picture, frames=honest[::3])
    x, y, width, height = map(round, reading.board)
    clips = [honest, cheat, honest[: len(honest) // 2]]
    boards = [torch.from_numpy(clip[:, y : y + height, x : x + width].copy()).permute(0, 3, 1, 2) for clip in clips]
    verdicts = Reward()(boards, reading.level, pictures=boards[0][0]).verdicts
    assert [[fault.kind for fault in one.faults] for one in verdicts] == [[], ["through_wall"], ["never_arrives"]]
    assert [one.solved for one in verdicts] == [True, False, False]
