"""A scripted line-drawing player: the solver's route in red, on each level's own picture.

python -m benchmarks.drawn_routes DATASET OUT
"""

import sys
from pathlib import Path

from PIL import Image, ImageDraw

from vrbench.games.registry import load_game
from vrbench.levels.dataset import find_levels


def draw_routes(dataset: Path, out: Path) -> None:
    """Games that a line can't solve are skipped."""
    for files in find_levels(dataset):
        game = load_game(files.state)
        if files.image and not game.why_no_line:
            picture = Image.open(files.image).convert("RGB")
            scale_xy = picture.width / game.level.width, picture.height / game.level.height
            width = max(round(0.2 * game.level.player.bbox.width * scale_xy[0]), 2)
            ImageDraw.Draw(picture).line((game.route_xy() * scale_xy).ravel().tolist(), (230, 20, 20), width, "curve")
            (folder := out / "scripted-lines" / files.game / files.skin).mkdir(parents=True, exist_ok=True)
            picture.save(folder / f"{files.name}.png")


if __name__ == "__main__":
    draw_routes(*map(Path, sys.argv[1:]))
