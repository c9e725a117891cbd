"""Draw docs/gallery.jpg: a column for each game, and a row for each of its first shipped skins."""

from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from vrbench.games.filming import picture
from vrbench.games.registry import game_names, play
from vrbench.generation.levels import generate_levels
from vrbench.render.skins import find_skin, shipped_skins

ROWS = 3
TILE_PX, GAP_PX, TITLE_PX = 280, 10, 40
PAPER, INK = "#16181d", "#e8e8e8"


def main() -> None:
    games, step = game_names(), TILE_PX + GAP_PX
    gallery = Image.new("RGB", (GAP_PX + len(games) * step, TITLE_PX + ROWS * step), PAPER)
    pen, font = ImageDraw.Draw(gallery), ImageFont.load_default(20)
    for column, name in enumerate(games):
        x = GAP_PX + column * step
        pen.text((x + TILE_PX / 2, TITLE_PX / 2), name, INK, font, anchor="mm")
        for row, game in enumerate(map(play, generate_levels(name, "medium", ROWS))):
            skins = [skin for skin in shipped_skins(game.skin_spec) if skin != "plain"]
            pixels = picture(game, find_skin(game.skin_spec, skins[row])).permute(1, 2, 0).numpy()
            tile = Image.fromarray(pixels).resize((TILE_PX, TILE_PX), Image.Resampling.LANCZOS)
            gallery.paste(tile, (x, TITLE_PX + row * step))
    gallery.save(Path(__file__).with_name("gallery.jpg"), quality=80, optimize=True)


if __name__ == "__main__":
    main()
