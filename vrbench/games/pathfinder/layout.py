"""Lay out junctions and the straight links between them. Points are complex numbers here: x + iy, in pixels."""

import numpy as np
from numpy.typing import NDArray

Places = NDArray[np.complex128]
Links = NDArray[np.intp]

_TRIES_PER_SEED = 30
_MARGIN_WIDTHS = 2
_LONGEST_LINK_WIDTHS = 8
MIN_JUNCTION_GAP_WIDTHS = 1.5
# One width for the two half roads, 0.32 for the most that both can bend, and the rest stays black.
_CLEARANCE_WIDTHS = 1.45


def _inside(places: Places, size_xy: tuple[int, int], margin: float = 0) -> NDArray[np.bool_]:
    x, y = places.real, places.imag
    return (np.minimum(x, y) >= margin) & (x <= size_xy[0] - margin) & (y <= size_xy[1] - margin)


def scatter(size_xy: tuple[int, int], spacing: float, rng: np.random.Generator) -> Places:
    """Poisson-disk seeds over the image, by Bridson's method."""
    seeds = np.array([complex(*(rng.uniform(0.2 * side, 0.8 * side) for side in size_xy))])
    active = [seeds[0]]
    while active:
        index = int(rng.random() * len(active))
        radius, turn = rng.random((2, _TRIES_PER_SEED))
        tries = active[index] + spacing * (1 + radius) * np.exp(2j * np.pi * turn)
        free = tries[_inside(tries, size_xy) & (np.abs(tries - seeds[:, None]).min(0) >= spacing)]
        if len(free):
            seeds = np.concatenate([seeds, free[:1]])
            active.append(free[0])
        else:
            active.pop(index)
    return seeds


def voronoi_links(seeds: Places, size_xy: tuple[int, int], width: float) -> tuple[Places, Links]:
    """The seeds' Voronoi vertices clear of the border, and the ridges [links, 2] between them."""
    from scipy.spatial import Voronoi  # Slow to import, and playing a level doesn't need it.

    margin = _MARGIN_WIDTHS * width
    corners = [complex(x, y) for x in (-margin, size_xy[0] + margin) for y in (-margin, size_xy[1] + margin)]
    diagram = Voronoi(np.concatenate([seeds, corners]).view(np.float64).reshape(-1, 2))
    places = diagram.vertices[:, 0] + 1j * diagram.vertices[:, 1]
    kept = _inside(places, size_xy, margin)
    ridges = np.array(diagram.ridge_vertices, dtype=np.intp)
    ridges = ridges[((ridges >= 0) & kept[ridges]).all(1)]
    places, links = places[kept], (np.cumsum(kept) - 1)[ridges]
    return places, _without_long(places, links, width)


def _without_long(places: Places, links: Links, width: float) -> Links:
    return links[np.abs(places[links[:, 0]] - places[links[:, 1]]) <= _LONGEST_LINK_WIDTHS * width]


def untangle(places: Places, links: Links, width: float) -> tuple[Places, Links]:
    """Make the graph what the eye sees: merge close junctions, and drop links that would touch without one."""
    places, links = _merge_close(places, links, MIN_JUNCTION_GAP_WIDTHS * width)
    links = _without_long(places, links, width)
    origin = places[links[:, 0], None]
    way = places[links[:, 1], None] - origin
    # Every junction as each link sees it, with the link running from 0 to 1: [links, junctions].
    seen = (places - origin) / way
    gap = np.abs((seen - seen.real.clip(0, 1)) * way)
    own = (links[:, :, None] == np.arange(len(places))).any(1)
    grazes = ((gap < _CLEARANCE_WIDTHS * width) & ~own).any(1)
    side = np.where(own, 0, seen.imag)
    splits = side[:, links[:, 0]] * side[:, links[:, 1]] < 0
    return places, links[~(grazes | (splits & splits.T).any(1))]


def _merge_close(places: Places, links: Links, least_gap: float) -> tuple[Places, Links]:
    """Replace the closest pair by its midpoint until none is closer than `least_gap`."""
    places, owner = places.copy(), np.arange(len(places))
    gaps = np.abs(places - places[:, None])
    np.fill_diagonal(gaps, np.inf)
    while gaps.min() < least_gap:
        kept, gone = divmod(int(gaps.argmin()), len(places))
        places[kept] = (places[kept] + places[gone]) / 2
        owner[owner == gone] = kept
        gaps[gone] = gaps[:, gone] = np.inf
        gaps[kept] = gaps[:, kept] = np.where(np.isinf(gaps[kept]), np.inf, np.abs(places - places[kept]))
    survivors, renumbered = np.unique(owner, return_inverse=True)
    links = np.sort(renumbered[links], axis=1)
    return places[survivors], np.unique(links[links[:, 0] != links[:, 1]], axis=0)
