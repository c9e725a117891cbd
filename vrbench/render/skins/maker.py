"""A new skin for any seed. The seed picks a theme, and each colour is picked to stand out from those before it."""

from collections.abc import Iterable

import numpy as np
from numpy.random import Generator
from PIL.Image import Image

from vrbench.errors import require_range
from vrbench.render.skin import Kind, Skin, SkinSpec
from vrbench.render.skins.canvas import Canvas, slab
from vrbench.render.skins.characters import CHARACTERS
from vrbench.render.skins.colours import NAMED, as_bytes, darker, difference, lab, mean_colour
from vrbench.render.skins.objects import BOXES, GOALS, HAZARDS
from vrbench.render.skins.plain import block_phrase
from vrbench.render.skins.surfaces import GROUNDS, WALLS
from vrbench.render.skins.themes import HAZARD_COLOURS, NATURAL_COLOURS, SPRITE_COLOURS, THEMES, Theme

MAX_SEED = 2**63 - 1
# Assets with few colours to choose from go first.
_ORDER: tuple[Kind, ...] = ("floor", "road", "wall", "hazard", "player", "outline", "box", "goal", "start")
_CLEAR_DIFFERENCE = 50
_LEAST_LIGHTNESS = 50
_PAINTERS = CHARACTERS | GOALS | BOXES | HAZARDS


def theme_of(seed: int) -> str:
    return list(THEMES)[seed % len(THEMES)]


def make_skin(spec: SkinSpec, seed: int) -> Skin:
    require_range("seed", seed, 0, MAX_SEED)
    theme = THEMES[theme_of(seed)]
    rng = np.random.default_rng([seed, *spec.game.encode()])
    images, colours, phrases = {}, {}, {}
    on_road = any(asset.kind == "road" for asset in spec.assets)  # where sprites are small already
    # Blocks are drawn on white.
    taken = [np.ones(3)] if spec.colours_only else []
    for asset in sorted(spec.assets, key=lambda asset: _ORDER.index(asset.kind)):
        if spec.colours_only:
            rgb, phrase = _block(asset.kind, theme, taken, rng)
            colours[asset.name] = as_bytes(rgb)
        else:
            least_scale = 0.96 if on_road else 0.76 if asset.kind == "player" else 0.88
            images[asset.name], rgb, phrase = _picture(asset.kind, theme, taken, least_scale, rng)
        taken.append(rgb)
        if asset.phrase:
            phrases[asset.phrase] = phrase
    return Skin(f"seed-{seed}", images, colours, phrases)


def _shuffled(choices: str, rng: Generator) -> list[str]:
    return rng.permutation(choices.split(", ")).tolist() if choices else []


def _pick_colour(names: Iterable[str], taken: list[np.ndarray], rng: Generator) -> tuple[str, np.ndarray]:
    """The first that is clear of all taken colours, or else the clearest; varied too little to change its name."""
    name = max(names, key=lambda n: min([_CLEAR_DIFFERENCE, *(float(difference(NAMED[n], rgb)) for rgb in taken)]))
    return name, (NAMED[name] + rng.uniform(-0.02, 0.02, 3)).clip(0, 1)


def _block(kind: Kind, theme: Theme, taken: list[np.ndarray], rng: Generator) -> tuple[np.ndarray, str]:
    if kind == "outline":  # of the player, which comes just before it
        return darker(taken[-1], 0.6), block_phrase(kind, "dark")
    name, rgb = _pick_colour(
        _shuffled(theme.block_colours if kind in ("floor", "road") else SPRITE_COLOURS, rng), taken, rng
    )
    return rgb, block_phrase(kind, name)


def _picture(
    kind: Kind, theme: Theme, taken: list[np.ndarray], least_scale: float, rng: Generator
) -> tuple[Image, np.ndarray, str]:
    """An asset's picture, its main colour and its phrase."""
    if kind in ("floor", "road"):
        names = _shuffled(theme.ground_colours, rng)
        if kind == "road":  # Roads lie on black.
            names = [name for name in [*names, "light blue"] if lab(NAMED[name])[0] > _LEAST_LIGHTNESS]
        name, rgb = _pick_colour(names, [], rng)
        canvas = GROUNDS[theme.ground](rgb, rng)
        if kind == "floor":  # A faint grid lets a viewer count cells on an open field.
            canvas.flat(-0.025 - slab(0, 0, 1, 1, 0), NAMED["gray"] * 0.8, 0.25)
        image = canvas.image()
        return image, mean_colour(image), f"{name} {theme.ground} {kind}"
    if kind == "wall":
        noun = _shuffled(theme.wall, rng)[0]
        name, rgb = _pick_colour(_shuffled(theme.wall_colours, rng), [], rng)
        image = WALLS[noun](rgb, rng).image()
        return image, mean_colour(image), f"{name} {noun}"

    nouns = {"player": theme.characters, "goal": theme.goals, "box": theme.box, "hazard": theme.hazards}
    noun = _shuffled(nouns.get(kind, "target pad"), rng)[0]
    names = _shuffled(NATURAL_COLOURS.get(noun, ""), rng) + _shuffled(SPRITE_COLOURS, rng)
    if taken and lab(taken[0])[0] < _LEAST_LIGHTNESS:  # On a dark ground the outline is no help.
        names = [name for name in names if lab(NAMED[name])[0] > _LEAST_LIGHTNESS + 10]
    name, rgb = _pick_colour(_shuffled(HAZARD_COLOURS[noun], rng) if kind == "hazard" else names, taken, rng)
    canvas = Canvas()
    _PAINTERS[noun](canvas, rgb)
    return canvas.image(rng.uniform(least_scale, 1)), rgb, f"{name} {noun}"
