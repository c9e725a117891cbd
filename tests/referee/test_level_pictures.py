"""However a level's picture was saved, a correct video of it is solved."""

from io import BytesIO

import numpy as np
import pytest
import torch
from PIL import ExifTags, Image, ImageOps

from tests.referee.test_filmed import filmed
from tests.support.foreign import find_board
from tests.support.levels import drawn, typed_sokoban
from vrbench import Reward, Scorer, ScoreSettings, find_levels, pair_videos
from vrbench.games.filming import picture, write_media
from vrbench.games.registry import game_names
from vrbench.levels.state_file import write_level
from vrbench.questions.puzzles.puzzle import Puzzle
from vrbench.render.skins.lookup import find_skin


def image_of(game, skin="plain"):
    return Image.fromarray(picture(game, find_skin(game.skin_spec, skin)).permute(1, 2, 0).numpy())


def padded(image, size, border, colour):
    return ImageOps.expand(image.resize(size, Image.Resampling.BOX), border, colour or image.getpixel((2, 2)))


def turned(image, path):
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    image.rotate(90, expand=True).save(path, "JPEG", exif=exif, quality=92)


SAVED = {
    "bars": lambda image, path: padded(image, (480, 480), (176, 0), "black").save(path, "JPEG", quality=80),
    "framed": lambda image, path: padded(image, (400, 400), (90, 30, 50, 70), "white").save(path, "PNG"),
    "grey": lambda image, path: image.convert("L").save(path, "PNG"),
    "16-bit": lambda image, path: Image.fromarray(np.asarray(image.convert("L"), np.uint16) * 257).save(path, "PNG"),
    "turned": turned,
}


@pytest.mark.slow
@pytest.mark.parametrize("name", game_names())
def test_a_correct_video_is_solved(tmp_path, name):
    game = drawn(name, "easy", 1)
    clip, image = filmed(game, 384)[0], image_of(game)
    for kind, save in SAVED.items():
        save(image, tmp_path / kind)
    verdicts = Reward()([clip] * len(SAVED), game.level, pictures=[tmp_path / kind for kind in SAVED]).verdicts
    found = {kind: (verdict.solved, list(verdict.faults)) for kind, verdict in zip(SAVED, verdicts, strict=True)}
    assert found == dict.fromkeys(SAVED, (True, []))


def test_a_padded_first_frame_serves_as_the_picture():
    game = drawn("maze", "easy", 1)
    clip = torch.nn.functional.pad(filmed(game)[0], (80, 80))
    assert Reward()([clip], game.level).verdicts[0].solved


# The board's size, the bars, their colour (None is the board's own at its corner), and the pixels it may be off by.
PLACES = [
    ((832, 480), (0, 0, 0, 0), None, 0),
    ((333, 333), (0, 0, 0, 0), None, 0),
    ((480, 480), (176, 0, 176, 0), None, 0),
    ((480, 480), (0, 0, 0, 200), "black", 0),
    ((500, 400), (90, 30, 50, 70), "purple", 3),
    ((400, 400), (90, 30, 50, 70), None, 6),
]


@pytest.mark.slow
@pytest.mark.parametrize("name", game_names())
def test_padding_is_cut_off_and_a_flat_wall_or_background_is_not(name):
    game = drawn(name, "easy", 2)
    for (width, height), bars, colour, slack in PLACES:
        padded(image_of(game), (width, height), bars, colour).save(jpeg := BytesIO(), "JPEG", quality=80)
        x, y, across, down = find_board(np.asarray(Image.open(jpeg)), game)
        found, edges = np.array([x, y, x + across, y + down]), (*bars[:2], bars[0] + width, bars[1] + height)
        assert np.abs(found - edges).max() <= slack, (bars, colour)


def test_a_wide_board_of_flat_cells_is_found_between_bars_of_its_walls_colour():
    game = typed_sokoban("#######", "#@ $ .#", "#     #", "#######")
    cells = np.array([[255] * 3, [0] * 3, [200, 150, 0], [255, 0, 0], [0] * 3, [0, 0, 255]], np.uint8)[game.level.grid]
    board = cells.repeat(40, 0).repeat(40, 1)
    assert find_board(board, game) == (0, 0, 280, 160)
    assert find_board(np.pad(board, ((60, 60), (0, 0), (0, 0))), game) == (0, 60, 280, 160)


def test_a_padded_webp_picture_serves_a_run_a_reward_and_a_question(tmp_path):
    game, folder = drawn("maze", "easy", 1), tmp_path / "maze/plain/easy"
    write_level(game.level, folder / "states/easy_0001.json")
    write_media(game, find_skin(game.skin_spec), folder, "easy_0001")
    (folder / "images/easy_0001.png").unlink()
    ImageOps.expand(image_of(game), (77, 0)).save(folder / "images/easy_0001.webp", lossless=True)
    (level,) = find_levels(tmp_path)
    assert level.image == folder / "images/easy_0001.webp"
    with Scorer(ScoreSettings()) as scorer:
        (scored,) = scorer.score(pair_videos(folder / "videos", [level]))
    assert (scored.result.solved, scored.result.em) == (True, 1)
    assert Reward().prepare(level.state).template.luma.shape == (game.level.height, game.level.width)
    shown = Image.open(BytesIO(Puzzle.read(level, {}, False).question(0).frames[0].read()))
    assert shown.format == "PNG" and np.array_equal(shown, image_of(game))
