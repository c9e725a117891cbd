"""Morphology on bool [H, W] masks. Places are (x, y), with a pixel's centre at whole numbers.

Components and distances are OpenCV's: kornia's labelling takes a pass over the picture for each pixel of a corridor.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Labels = NDArray[np.int32]

_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def resized(image: np.ndarray, size_xy: np.ndarray) -> np.ndarray:
    """Nearly as by area, which takes several times as long unless it halves."""
    while (image.shape[1::-1] >= 2 * size_xy).all() and not (image.shape[0] % 2 or image.shape[1] % 2):
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    ratios = image.shape[1::-1] / size_xy
    if ratios.max() > 1.3:
        sigma_x, sigma_y = (0.3 * np.sqrt(np.maximum(ratios**2 - 1, 0.01))).tolist()
        image = cv2.GaussianBlur(
            image, [2 * round(1.6 * sigma) + 1 for sigma in (sigma_x, sigma_y)], sigma_x, None, sigma_y
        )
    return cv2.resize(image, size_xy.tolist())


def square(radius: float) -> NDArray[np.uint8]:
    return np.ones((2 * round(radius) + 1,) * 2, np.uint8)


def grown(mask: Mask, radius: float) -> Mask:
    return cv2.dilate(mask.view(np.uint8), square(radius)).view(bool)


def closed(mask: Mask, radius: float) -> Mask:
    """Gaps are filled, but not that to the picture's edge."""
    return mask | cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, square(radius), borderValue=(0,)).view(bool)


def spread(mask: Mask, within: Mask, steps: float) -> Mask:
    """Grown by steps to a side, none of which leaves `within`."""
    reached, allowed = mask.view(np.uint8), (within | mask).view(np.uint8)
    for _ in range(round(steps) if mask.any() else 0):
        reached = np.asarray(cv2.dilate(reached, _CROSS), np.uint8) & allowed
    return reached.view(bool)


def depth(mask: Mask) -> NDArray[np.float32]:
    """The distance to the nearest pixel outside the mask: 1 at its rim."""
    return np.asarray(cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 3), np.float32)


def typical_width(depths: NDArray[np.float32]) -> float:
    """Of the band whose `depth` is given, from its ridge."""
    ridge = depths[(depths >= cv2.dilate(depths, _CROSS)) & (depths > 0)]
    if not len(ridge):
        return 1.0
    # A wide stretch counts for more, or specks and slivers would outvote it.
    return max(2 * float(np.quantile(ridge, 0.5, weights=ridge, method="inverted_cdf")) - 0.5, 1.0)


def components(mask: Mask, connectivity: int = 4) -> tuple[int, Labels]:
    """Their number, the background's 0 included, and each pixel's."""
    count, labels = cv2.connectedComponents(mask.view(np.uint8), connectivity=connectivity)
    return count, np.asarray(labels, np.int32)


def parts_of(mask: Mask, connectivity: int = 8) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Labels [H, W] from 1, and each part's x, y, width, height and area [parts, 5]."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8), connectivity=connectivity)
    return np.asarray(labels, np.int32), np.asarray(stats[1:], np.int32)


def filled(mask: Mask) -> Mask:
    """With all that it encloses."""
    labels = components(~np.pad(mask, 1))[1]
    return np.asarray(labels != labels[0, 0])[1:-1, 1:-1]


def touching(count: int, labels: Labels, mask: Mask) -> Mask:
    """[count]: the components that have a pixel in the mask."""
    found = np.zeros(count, bool)
    found[labels[mask]] = True
    found[0] = False
    return found


def linked(mask: Mask, seeds: Mask, connectivity: int = 4) -> Mask:
    """The components of the mask that hold a seed."""
    count, labels = components(mask, connectivity)
    return touching(count, labels, seeds).take(labels)


def long_parts(mask: Mask, least_px: float) -> Mask:
    """The components that are at least so wide or high."""
    if not mask.any():
        return mask
    labels, boxes = parts_of(mask)
    long = np.append(False, boxes[:, 2:4].max(1) >= least_px)
    return np.asarray(long.take(labels))


def places(mask: Mask) -> NDArray[np.int64]:
    """[N, 2]."""
    return np.stack(np.divmod(np.flatnonzero(mask), mask.shape[1])[::-1], axis=1)


def at(image: np.ndarray, xy: np.ndarray) -> np.ndarray:
    """The nearest pixels to places [..., 2]."""
    whole = xy if xy.dtype == np.intp else np.rint(xy).astype(np.intp)
    x, y = (np.minimum(np.maximum(whole[..., axis], 0), image.shape[1 - axis] - 1) for axis in (0, 1))
    return np.asarray(image.reshape(-1, *image.shape[2:]).take(y * image.shape[1] + x, axis=0))
