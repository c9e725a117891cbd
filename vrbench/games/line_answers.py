"""Asking for a route that is drawn as a line: which games can have one, in which ink, and in what words."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from vrbench.errors import InputError
from vrbench.games.game import Game
from vrbench.render.skin import Kind, Skin, SkinSpec

# In order of preference.
INKS = {"red": (230, 20, 20), "blue": (20, 60, 240), "yellow": (255, 230, 0), "black": (0, 0, 0)}
_GROUNDS = "floor", "road", "start"
# An ink stands out from a colour that is this far away in some channel.
_CONTRAST, _HIDDEN_SHARE = 90, 0.02


def require_line_game(game: type[Game[Any]] | Game[Any]) -> None:
    if game.why_no_line:
        raise InputError(f"answer=line can't judge {game.name}: {game.why_no_line}")


def ink_of(spec: SkinSpec, skin: Skin) -> str:
    """The first that stands out from nearly all of the skin's ground, or else from the most of it."""
    names = [asset.name for asset in spec.assets if asset.kind in _GROUNDS]
    if spec.colours_only:
        grounds = [np.array([skin.colours[name]]) for name in names]
    else:
        grounds = [np.array(skin.images[name].convert("RGB").resize((16, 16))).reshape(-1, 3) for name in names]
    colours = np.concatenate([np.empty((0, 3)), *grounds])
    hidden = {name: (np.abs(colours - ink).max(1) < _CONTRAST).sum() for name, ink in INKS.items()}
    return min(hidden, key=lambda name: max(hidden[name], _HIDDEN_SHARE * len(colours)))


def line_prompt(kind: type[Game[Any]], phrases: Mapping[str, str], ink: str) -> str:
    """It suits a model that edits the picture, and one that animates it."""
    require_line_game(kind)
    words: dict[Kind, str] = {asset.kind: phrases[asset.phrase] for asset in kind.skin_spec.assets if asset.phrase}
    if "wall" in words:
        rule = f"never crosses a wall ({words['wall']})"
    elif "hazard" in words:
        rule = f"never touches a trap ({words['hazard']})"
    else:
        rule = "never leaves the paths"
    if "hazard" in words and "wall" not in words:
        rule = f"goes from cell to cell, up, down, left or right, and {rule}"
    return (
        f"Solve this puzzle by drawing one continuous {ink} line from the {words.get('player', 'start')} to the "
        f"{words.get('goal', 'goal')}, along the shortest route. The line {rule}. "
        "Change nothing else: everything keeps its place and its colours, and the view stays the same."
    )
