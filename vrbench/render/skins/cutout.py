"""From an image model's picture to a sprite, a tile or a palette."""

import numpy as np
from PIL import Image, ImageOps
from scipy import ndimage

from vrbench.errors import InputError
from vrbench.render.skin import Kind
from vrbench.render.skins.colours import NAMED, difference

SIDE_PX = 256
_BACKDROP_DIFFERENCE = 10


def as_asset(image: Image.Image, kind: Kind) -> Image.Image:
    if kind in ("floor", "wall"):
        return ImageOps.fit(image.convert("RGB"), (SIDE_PX, SIDE_PX)).convert("RGBA")
    if kind == "road":  # Roads are tiled with no grid to hide a seam, and a mirrored tile has none.
        quarter = np.asarray(ImageOps.fit(image.convert("RGB"), (SIDE_PX // 2, SIDE_PX // 2)))
        return Image.fromarray(np.pad(quarter, ((0, SIDE_PX // 2),) * 2 + ((0, 0),), "symmetric")).convert("RGBA")
    return cut_out(image)


def cut_out(image: Image.Image) -> Image.Image:
    """Clear the plain backdrop that reaches the border, so that white eyes stay, and crop to what is left."""
    rgba = np.array(ImageOps.contain(image, (2 * SIDE_PX, 2 * SIDE_PX)))
    border = np.concatenate([rgba[0], rgba[-1], rgba[:, 0], rgba[:, -1]])
    if np.median(border[:, 3]) > 127:
        plain = difference(rgba[..., :3] / 255, np.median(border[:, :3], 0) / 255) < _BACKDROP_DIFFERENCE
        # The opening drops specks, and the erosion the fringe that is mixed with the backdrop.
        subject = ndimage.binary_erosion(ndimage.binary_opening(ndimage.binary_fill_holes(~plain), iterations=2))
        rgba[~subject, 3] = 0
    sprite = Image.fromarray(rgba)
    if (box := sprite.getbbox()) is None:
        raise InputError("the picture has nothing on its background")
    return ImageOps.expand(ImageOps.pad(sprite.crop(box), (SIDE_PX - 24, SIDE_PX - 24)), 12)


def palette(image: Image.Image, count: int) -> list[np.ndarray]:
    """The commonest colour that shows on white, then each time the one farthest from those before. RGB in 0..1."""
    reduced = image.convert("RGB").resize((64, 64), Image.Resampling.NEAREST).quantize(24).convert("RGB")
    found, counts = np.unique(np.asarray(reduced).reshape(-1, 3), axis=0, return_counts=True)
    found = found[np.argsort(-counts)] / 255
    found = found[difference(found, NAMED["white"]) > 2 * _BACKDROP_DIFFERENCE]
    if len(found) < count:
        raise InputError(f"the picture has fewer than {count} colours that show on white")
    chosen = [found[0]]
    while len(chosen) < count:
        chosen.append(found[difference(found[:, None], chosen).min(1).argmax()])
    return chosen
