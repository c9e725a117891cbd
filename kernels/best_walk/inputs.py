"""What both forms of the search take and give. Lengths are in any one unit."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

UNEXPLORED = -1
BEAM = 8
# Points that one walk may look at in a frame, nearest first, and those that a video has to spare for its long gaps.
VISITS, SPARE_VISITS = 2_000, 20_000


class Points(NamedTuple):
    """xy: [P, M, 2], each mover's place. `carried` is a mover that moves with the first one there, or else 0.

    Point p's links are `link_count[p]` entries of `link_to` and `link_length` from `first_link[p]`, or UNEXPLORED.
    """

    xy: NDArray[np.float32]
    carried: NDArray[np.int32]
    won: NDArray[np.bool_]
    first_link: NDArray[np.int32]
    link_count: NDArray[np.int32]
    link_to: NDArray[np.int32]
    link_length: NDArray[np.float32]


class Sightings(NamedTuple):
    """xy: [T, M, 2], NaN for a mover that is not seen. A frame without the first mover is passed over.

    The other movers are alike: each that is seen is set against the nearest of a point's.

    allowance: [T], the length that may be walked since the last frame that was not. `sways` [T] times the first mover's
    distance from the walk at both ends is added to it. A way that moves another is instead charged that distance at
    its end, less a tie. pace: [T], the length of a way that is not direct. finish: [T], how far off by a direct way a
    won point may be for the frame to be an arrival, or negative.
    """

    xy: NDArray[np.float32]
    allowance: NDArray[np.float32]
    pace: NDArray[np.float32]
    sways: NDArray[np.float32]
    finish: NDArray[np.float32]


class Tolerances(NamedTuple):
    """How far from a point the first mover may be seen, in all and along an axis, and how far the others.

    A carried mover may be `ahead` farther from the first than at the point, and `askew` from its place beside it, while
    the first may be `tie` short of the point. A point may be `tie` farther off than the nearest. The walk may stay at
    one that is `jitter` farther off. A unit of length costs as much as `effort` units of squared distance. A direct way
    is at most `cornering` times as long as the first mover's line from end to end, and between frames `tie` more.
    From a point with one link and nothing carried, a small allowance is raised by up to `tie`, to twice that, since the
    walk has to end that move before it can turn.
    """

    first: float
    first_on_axis: float
    others: float
    ahead: float
    askew: float
    tie: float
    jitter: float
    effort: float
    cornering: float


class Walk(NamedTuple):
    """The points in order from point 0, and the frame by which each is reached."""

    points: NDArray[np.int32]
    frames: NDArray[np.int32]


class Walks(NamedTuple):
    """`whole` goes on until `broken`, the first frame that no walk explains, or T. `winning` ends in a win.

    `gave_up` is true if that frame had more ways to try than the search may look at.
    """

    whole: Walk
    broken: int
    winning: Walk | None
    gave_up: bool
