"""Letter the junctions so that no label hides another label, a junction or an icon."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.spatial import KDTree

from vrbench.errors import InputError
from vrbench.games.game import Points

_GAP_PX = 3
_SUPERSAMPLE = 2
_INK, _PAPER, _LEADER = (17, 17, 17), (255, 244, 179), (255, 122, 0)
# Where a label may go, in radii from its junction.
_OFFSETS = (np.arange(2, 14, 0.5)[:, None] * np.exp(2j * np.pi * np.arange(24) / 24)).ravel()
_ALONG_LEADER = np.linspace(0.2, 1, 9)


def label_radius(road_width: int) -> float:
    return max(14, 0.4 * road_width)


def place_labels(
    nodes_xy: Points, icons_xy: Points, roads_xy: Points, road_width: int, size_xy: tuple[int, int]
) -> Points:
    """The centres of the labels of nodes [N, 2]: on the node where there is room, else near it, off the roads."""
    radius = label_radius(road_width)
    apart, icon_reach = 2 * radius + _GAP_PX, radius + 0.6 * road_width + _GAP_PX
    nodes, icons, roads = KDTree(nodes_xy), KDTree(icons_xy), KDTree(roads_xy)

    def is_free(spots: Points) -> Points:
        inside = ((spots >= radius) & (spots <= np.array(size_xy) - radius)).all(axis=1)
        return inside & (icons.query(spots)[0] >= icon_reach)

    centres = nodes_xy.copy()
    placed = is_free(nodes_xy) & (nodes.query(nodes_xy, k=2)[0][:, 1] >= apart)
    offsets_xy = radius * np.stack([_OFFSETS.real, _OFFSETS.imag], axis=1)
    for index in np.flatnonzero(~placed):
        spots, others = nodes_xy[index] + offsets_xy, KDTree(centres[placed])
        free = is_free(spots) & (others.query(spots)[0] >= apart) & (nodes.query(spots)[0] >= 1.4 * radius)
        if not free.any():
            raise InputError("metadata.segments: the junctions are too crowded to label")
        leaders = nodes_xy[index] + offsets_xy[:, None] * _ALONG_LEADER[:, None]
        crosses = ((others.query(leaders)[0] < radius) | (icons.query(leaders)[0] < 0.3 * road_width)).any(axis=1)
        on_road = roads.query(spots)[0] < radius + road_width / 2
        cost = abs(_OFFSETS) + 6 * crosses + 3 * on_road
        centres[index], placed[index] = spots[np.where(free, cost, np.inf).argmin()], True
    return centres


def draw_labels(
    picture: Image.Image, texts: Sequence[str], nodes_xy: Points, centres_xy: Points, radius: float
) -> Image.Image:
    """A label that stands aside has a line to a dot on its junction."""
    layer = Image.new("RGBA", (picture.width * _SUPERSAMPLE, picture.height * _SUPERSAMPLE))
    pen, radius = ImageDraw.Draw(layer), radius * _SUPERSAMPLE
    nodes, centres = ((points * _SUPERSAMPLE).tolist() for points in (nodes_xy, centres_xy))
    for node, centre in zip(nodes, centres, strict=True):
        if node != centre:
            for colour, share in (_INK, 0.26), (_LEADER, 0.14):
                pen.line([*node, *centre], fill=colour, width=round(share * radius))
                pen.circle(node, (share / 2 + 0.14) * radius, fill=colour)
    fonts = {count: ImageFont.load_default(radius * min(1.35, 2.2 / count)) for count in set(map(len, texts))}
    for text, centre in zip(texts, centres, strict=True):
        pen.circle(centre, radius, fill=_PAPER, outline=_INK, width=3)
        pen.text(centre, text, fill=_INK, font=fonts[len(text)], anchor="mm", stroke_width=1)
    return Image.alpha_composite(picture.convert("RGBA"), layer.reduce(_SUPERSAMPLE)).convert("RGB")
