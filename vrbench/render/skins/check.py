"""Whether a skin is complete, and whether its player can be seen."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from vrbench.render.skin import Skin, SkinSpec
from vrbench.render.skins.colours import difference
from vrbench.render.skins.folder import PHRASES_FILE, read_what_is_there

LEAST_DIFFERENCE = 15
# The share of the cell that must differ by that much: a small, vivid player passes and a speck does not.
LEAST_SHARE = 0.08
_CELL_PX = 32


def check_skin(spec: SkinSpec, folder_or_skin: Skin | Path | str) -> list[str]:
    """A line for each problem; none for a good skin."""
    if isinstance(folder_or_skin, Skin):
        skin, where = folder_or_skin, Path(folder_or_skin.name)
        present = skin.colours if spec.colours_only else skin.images
        problems = [f"{where}: {asset.name} is missing" for asset in spec.assets if asset.name not in present]
    else:
        where = Path(folder_or_skin)
        skin, problems = read_what_is_there(spec, where)
        if not where.is_dir():
            return problems
    problems += [
        f"{where / PHRASES_FILE}: visual_description.{asset.phrase} is missing"
        for asset in spec.assets
        if asset.phrase and not skin.phrases.get(asset.phrase, "").strip()
    ]
    problems += [
        f"{where}: {player} can't be told from {ground}: their colour difference is {found:.1f}, "
        f"and {LEAST_DIFFERENCE} is needed"
        for player, ground, found in player_contrasts(spec, skin)
        if found < LEAST_DIFFERENCE
    ]
    return problems


def player_contrasts(spec: SkinSpec, skin: Skin) -> Iterator[tuple[str, str, float]]:
    """The ΔE of each player against each ground that it moves on."""
    present = [asset for asset in spec.assets if asset.name in (skin.colours if spec.colours_only else skin.images)]
    for player in (asset.name for asset in present if asset.kind == "player"):
        for ground in (asset.name for asset in present if asset.kind in ("floor", "road")):
            if spec.colours_only:
                found = difference(np.divide(skin.colours[player], 255), np.divide(skin.colours[ground], 255))
            else:
                found = _contrast(skin.images[player], skin.images[ground])
            yield player, ground, float(found)


def _contrast(player: Image.Image, ground: Image.Image) -> np.ndarray:
    """The ΔE that the player makes on `LEAST_SHARE` of a cell, after a blur that evens out fine texture."""
    size = (_CELL_PX, _CELL_PX)
    bare = ground.convert("RGB").resize(size).convert("RGBA")
    drawn = Image.alpha_composite(bare, ImageOps.pad(player.convert("RGBA"), size))
    before, after = (np.asarray(cell.reduce(2))[..., :3] / 255 for cell in (bare, drawn))
    return np.quantile(difference(before, after), 1 - LEAST_SHARE)
