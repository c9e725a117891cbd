"""Published levels load and solve, and drawing them again puts each sprite where the published picture has it."""

import cv2
import numpy as np
import pytest
from PIL import Image

from vrbench.games import registry
from vrbench.games.filming import picture
from vrbench.render.skins import find_skin, read_skin

pytestmark = pytest.mark.parametrize("name", ["maze", "maze3d", "pathfinder", "sokoban", "trapfield"])
SEARCH_PX = 8


def offset_xy(ours, theirs, mask):
    """The shift at which the masked pixels of our picture best match theirs."""
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    padded = np.pad(theirs, ((SEARCH_PX, SEARCH_PX), (SEARCH_PX, SEARCH_PX), (0, 0)), mode="edge")
    window = padded[y : y + height + 2 * SEARCH_PX, x : x + width + 2 * SEARCH_PX]
    patch = np.s_[y : y + height, x : x + width]
    errors = cv2.matchTemplate(window, ours[patch].copy(), cv2.TM_SQDIFF, mask=mask[patch].astype(np.uint8))
    assert np.sqrt(max(errors.min(), 0) / (3 * mask.sum())) < 30, "the sprite looks different"
    return np.array(cv2.minMaxLoc(errors)[2]) - SEARCH_PX


def around(box, shape, margin_px):
    mask = np.zeros(shape, dtype=bool)
    top, left = max(box.y - margin_px, 0), max(box.x - margin_px, 0)
    mask[top : box.y + box.height + margin_px, left : box.x + box.width + margin_px] = True
    return mask


@pytest.mark.parametrize(("skin_name", "difficulty"), [("1", "easy"), ("2", "medium"), ("3", "hard")])
def test_sprites_are_within_two_pixels(name, skin_name, difficulty, shared):
    folder = shared / "sample/dataset" / name / skin_name / difficulty
    game = registry.load_game(folder / f"states/{difficulty}_0001.json")
    skin = read_skin(game.skin_spec, shared / "sample/skins" / name / skin_name)
    ours = picture(game, skin).permute(1, 2, 0).numpy()
    theirs = np.asarray(Image.open(folder / f"images/{difficulty}_0001.png").convert("RGB"))
    assert ours.shape == theirs.shape
    moving = (ours != game.draw(skin).background.permute(1, 2, 0).numpy()).any(axis=2)
    masks = [moving & around(mover.bbox, moving.shape, 0) for mover in (game.level.player, *game.level.boxes)]
    for mask in *masks, around(game.level.goal.bbox, moving.shape, 4):
        found = offset_xy(ours, theirs, mask)
        assert np.hypot(*found) <= 2
        # The measure itself must notice a misplaced sprite.
        inwards = 4 if mask.nonzero()[1].mean() < mask.shape[1] / 2 else -4
        assert offset_xy(ours, np.roll(theirs, inwards, axis=1), mask)[0] == pytest.approx(found[0] + inwards, abs=1)


def test_every_published_level_solves_and_draws(name, shared):
    paths = sorted(shared.glob(f"*/dataset/{name}/**/states/*.json"))
    assert paths
    for game in map(registry.load_game, paths):
        assert game.is_won(game.solution.states()[-1])
        assert picture(game, find_skin(game.skin_spec, "plain"), (128, 96)).shape == (3, 96, 128)
