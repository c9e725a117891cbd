"""Remake docs/cheat.jpg, where a scripted player cuts through a hedge: python docs/make_cheat_picture.py"""

import subprocess
import sys
import tempfile
from itertools import combinations
from pathlib import Path

import numpy as np
from PIL import Image

from vrbench import generate_levels
from vrbench.games.filming import film
from vrbench.games.game import Game, Points
from vrbench.games.registry import play
from vrbench.render.motion import along_length
from vrbench.render.skins.lookup import find_skin

GOOD_MOVES, MOVES_SAVED, FRAMES, WIDTH_PX = 6, 6, 72, 850


def short_cut(game: Game) -> Points | None:
    """The right route, but for one step through a wall to a later part of it."""
    route = np.stack([game.centres(state) for state in game.solution.states()])
    for leaves, rejoins in combinations(range(GOOD_MOVES, len(route) - 2), 2):
        across = sorted(np.abs(route[rejoins, 0] - route[leaves, 0]) / game.level.cell_size) == [0, 2]
        if across and rejoins - leaves >= MOVES_SAVED:
            return along_length(np.concatenate([route[: leaves + 1], route[rejoins:]]), FRAMES)
    return None


def evidence(folder: Path) -> Image.Image:
    games = map(play, generate_levels("maze", "medium", 50))
    game, centres_xy = next((game, way) for game in games if (way := short_cut(game)) is not None)
    film(folder / "cheat.mp4", game, find_skin(game.skin_spec, "garden"), centres_xy)
    settings = ["job=judge", "file=cheat.mp4", "out=run", "report=false"]
    subprocess.run([sys.executable, "-m", "vrbench.run", *settings], cwd=folder, check=True)
    return Image.open(folder / "run/evidence/cheat.mp4.png").convert("RGB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        picture = evidence(Path(scratch))
    picture.thumbnail((WIDTH_PX, WIDTH_PX), Image.Resampling.LANCZOS)
    picture.save(Path(__file__).with_name("cheat.jpg"), quality=80, optimize=True)
