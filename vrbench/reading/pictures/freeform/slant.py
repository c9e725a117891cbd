"""Whether a maze's walls slant or curve. Some grid fits a honeycomb well enough, so this overrules a grid."""

import cv2
import numpy as np

from vrbench.games.freeform.game import stored_ground
from vrbench.levels.level import Level
from vrbench.video.pictures import Pixels

# A line slants if it rises by over this much, from both axes.
_SLOPE = 0.3
# Two thirds of a honeycomb's walls slant, and more of a ring's. A frame or a caption lowers the share in a picture.
_IN_PICTURE, _OF_OUTLINE = 0.3, 0.45
# Of the level's size: a wall is longer than this, and a trap or an ornament is not.
_WALL_LENGTH = 0.3
_VIEW_PX = 768


def has_slanted_edges(picture: Pixels) -> bool:
    """A quick test, which textures and round traps pass too."""
    scale = min(_VIEW_PX / max(picture.shape), 1)
    size_xy = np.maximum(np.rint(np.multiply(picture.shape[1::-1], scale)), 1).astype(int).tolist()
    grey = cv2.cvtColor(cv2.resize(picture, size_xy, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2GRAY)
    soft = cv2.GaussianBlur(grey.astype(np.float32), (5, 5), 1)
    across, down = (np.abs(cv2.Sobel(soft, cv2.CV_32F, *order)) for order in ((1, 0), (0, 1)))
    strength = np.maximum(across, down)
    edges = strength > strength.max() / 4
    return bool((edges & (np.minimum(across, down) > _SLOPE * strength)).sum() > _IN_PICTURE * edges.sum())


def has_slanted_walls(level: Level) -> bool:
    """Of a freeform level: most of its ground's outline runs aslant, along long walls."""
    ground, slanted, total = stored_ground(level), 0.0, 0.0
    for outline in cv2.findContours(ground.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        corners = cv2.approxPolyDP(outline, max(level.player.bbox.width / 8, 1.5), closed=True)[:, 0]
        short, long = np.sort(np.abs(corners - np.roll(corners, 1, axis=0)), axis=1).T
        total += long.sum()
        if np.ptp(corners, axis=0).max() > _WALL_LENGTH * max(ground.shape):
            slanted += long[short > _SLOPE * long].sum()
    return bool(slanted > _OF_OUTLINE * total)
