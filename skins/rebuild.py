"""Draw the shipped skins again: `python skins/rebuild.py`."""

from dataclasses import replace

from vrbench.games.registry import game_class
from vrbench.render.skins import find_skin, make_skin, write_skin
from vrbench.render.skins.lookup import SHIPPED
from vrbench.render.skins.maker import theme_of

# A seed's last digit is its theme, which names the skin.
SEEDS = {
    "maze": (50, 1, 82, 4, 107),
    "sokoban": (60, 1, 3, 4, 159),
    "trapfield": (100, 22, 3, 15, 26),
    "pathfinder": (10, 72, 3, 57, 79),
    "maze3d": (0, 2, 3, 6, 8),
    "wallmaze": (20, 31, 12, 24, 37),
}

if __name__ == "__main__":
    for game, seeds in SEEDS.items():
        spec = game_class(game).skin_spec
        for skin in (find_skin(spec), *(replace(make_skin(spec, seed), name=theme_of(seed)) for seed in seeds)):
            write_skin(spec, skin, SHIPPED / game / skin.name)
