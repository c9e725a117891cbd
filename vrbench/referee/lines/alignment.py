"""Bring an answer back onto its level's sheet: undo its resizing, padding, cropping, shift and drift of colour.

A pose is a [2, 3] matrix from the sheet's pixels to the answer's.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from vrbench.video.margins import content
from vrbench.video.masks import Mask, at, places, resized
from vrbench.video.pictures import Pixels

Pose = NDArray[np.float64]

EDGE_POINTS, COLOUR_POINTS, MOST_STEPS, SETTLED_PX = 1200, 2000, 8, 0.04
# Shares of the picture's edges that the answer has in place: enough to look no further, to need only fine steps, and
# to be the same level.
GOOD_MATCH, NEAR_MATCH, LEAST_MATCH = 0.8, 0.7, 0.3
SEARCH_PX, SEARCH_ZOOMS = 80, np.geomspace(0.62, 1.3, 19)
MOST_GAIN = 1.6
# Colours farther than these from the fit so far are taken for ink. The damping holds what few colours can't fix.
DRIFT_LIMITS, DRIFT_DAMPING = (120, 80, 45, 25, 15), (3e4, 3e4, 3e4, 0.1)
# A bar takes up to this share of the sheet, and keeps within these grey levels of one colour.
WIDEST_BAR, FLAT_LEVELS = 0.12, 20


class Aligned(NamedTuple):
    """pixels: the answer on the sheet, in the picture's colours, and the picture itself where it is not `shown`.

    `blur` is the width of one of the answer's pixels on the sheet.
    """

    pixels: Pixels
    shown: Mask
    pose: Pose
    match: float
    blur: float


class _Edges:
    """Points on the edges of the sheet, halved `halvings` times, with what Gauss-Newton needs of each."""

    def __init__(self, sheet: Pixels, halvings: int) -> None:
        self.zoom, small = 2**halvings, _softened(sheet, halvings)
        across, down = (cv2.Sobel(small, cv2.CV_16S, *order) for order in ((1, 0), (0, 1)))
        steepness = cv2.add(cv2.convertScaleAbs(across, alpha=1 / 8), cv2.convertScaleAbs(down, alpha=1 / 8))
        strength = cv2.transform(steepness, np.full((1, 3), 1 / 3))
        xy = places(strength >= 0.35 * np.quantile(strength[::3, ::3], 0.99))
        xy = xy[np.random.default_rng(0).integers(len(xy), size=EDGE_POINTS)]
        self.colours = at(small, xy).astype(np.float32)
        self.xy1 = np.column_stack([xy * self.zoom, np.ones(len(xy))])
        self.slopes = np.stack([at(across, xy), at(down, xy)], axis=2).astype(np.float32) / (8 * self.zoom)
        self.jacobian = (self.slopes[..., None] * self.xy1[:, None, None]).reshape(len(xy), 3, 6)
        self.contrast = float(np.median(np.linalg.norm(self.slopes, axis=(1, 2)))) * self.zoom + 1

    def compare(self, answer: np.ndarray, pose: Pose, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The differences [N, 3] in colour, less their drift, and a weight [N] that is 0 for ink and other outliers."""
        xy = (self.xy1 @ pose.T / self.zoom).astype(np.float32)
        seen = cv2.remap(answer, xy[None], None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0]  # type: ignore[call-overload]
        weights = weights / (weights.sum() + 1e-9)
        seen, own = seen - weights @ seen, self.colours - weights @ self.colours
        gain = np.sqrt((weights @ own**2).sum() / ((weights @ seen**2).sum() + 1e-9))
        errors = seen * np.clip(gain, 1 / MOST_GAIN, MOST_GAIN) - own
        sizes = np.sqrt((errors**2).sum(1))
        return errors, _tukey(sizes, max(3 * float(np.median(sizes)), 0.5 * self.contrast))

    def refine(self, answer: np.ndarray, pose: Pose) -> Pose:
        weights = np.ones(len(self.xy1))
        for _ in range(MOST_STEPS):
            errors, weights = self.compare(answer, pose, weights)
            weighted = (self.jacobian * weights[:, None, None]).reshape(-1, 6)
            curvature = weighted.T @ self.jacobian.reshape(-1, 6)
            damping = np.diag(1e-4 * np.diag(curvature) + 1e-6)
            step = np.linalg.solve(curvature + damping, weighted.T @ errors.ravel()).reshape(2, 3)
            pose = pose - pose[:, :2] @ step
            if np.abs(self.xy1[:64] @ step.T).max() < SETTLED_PX * self.zoom:
                break
        return pose

    def match(self, answer: np.ndarray, pose: Pose) -> float:
        """The share of the edges that the answer has too, running the same way."""
        steps = self.zoom * np.array([[1, 0, 0], [0, 1, 0], [-1, 0, 0], [0, -1, 0]])
        xy = ((self.xy1 + steps[:, None]) @ pose.T / self.zoom).astype(np.float32)
        seen = cv2.remap(answer, xy, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).astype(np.float32)  # type: ignore[call-overload]
        slopes = np.moveaxis(seen[:2] - seen[2:], 0, 2) / (2 * self.zoom)
        along, own, its = ((a * b).sum((1, 2)) for a, b in ((slopes, self.slopes), (self.slopes,) * 2, (slopes,) * 2))
        return float(np.mean((along > 0.25 * own) & (along**2 > 0.4 * own * its)))


class Aligner:
    """`sheet` is the part `place` (x, y, width, height) of `picture`, with corridors `unit` pixels wide."""

    def __init__(self, sheet: Pixels, picture: Pixels, place: np.ndarray, unit: float) -> None:
        self._sheet, self._picture, self._place = sheet, picture, place.astype(float)
        self._size_xy, self._picture_xy = np.array(sheet.shape[1::-1]), np.array(picture.shape[1::-1])
        self._fine, self._halvings = _Edges(sheet, 0), 2 if unit >= 16 else 1
        self._colour_xy = np.random.default_rng(0).integers(self._size_xy, size=(COLOUR_POINTS, 2))

    @cached_property
    def _coarse(self) -> list[_Edges]:
        return [_Edges(self._sheet, halvings) for halvings in range(self._halvings, 0, -1)]

    def align(self, answer: Pixels) -> Aligned:
        answer_xy = np.array(answer.shape[1::-1])
        # The answer is shrunk as far as the sheet would be if it were the picture, stretched or padded.
        zoom_xy = np.minimum(self._size_xy / self._place[2:] / (answer_xy / self._picture_xy).min(), 1)
        small_xy = np.maximum(np.rint(answer_xy * zoom_xy), 1).astype(int)
        small = resized(answer, small_xy)
        match, pose = self._find(small, answer_xy)
        size, flags = self._size_xy.tolist(), cv2.WARP_INVERSE_MAP
        shown = cv2.warpAffine(np.ones(small.shape[:2], np.uint8), pose, size, flags=flags | cv2.INTER_NEAREST)
        warped = cv2.warpAffine(small, pose, size, flags=flags | cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        warped = cv2.transform(warped, self._drift(warped, shown))
        blur = 1 / max(float(np.linalg.norm(pose[:, :2], axis=0).min()), 0.1)
        for turns in range(4):
            bar = _bar_rows(*(np.rot90(image, turns) for image in (warped, self._sheet)))
            # The answer's outermost pixel on the sheet blends with any padding beyond it.
            np.rot90(shown, turns)[: max(bar, round(blur))] = 0
        pixels = cv2.copyTo(warped, shown, self._sheet.copy())
        pose = pose * (back := answer_xy / small_xy)[:, None]
        pose[:, 2] += back / 2 - 0.5
        return Aligned(np.asarray(pixels, np.uint8), shown.view(bool), pose, match, blur)

    def _find(self, answer: Pixels, full_xy: np.ndarray) -> tuple[float, Pose]:
        """The usual ways to frame a picture come first, and a search only if none of them fits."""
        soft = _softened(answer, 0)
        tried = [(self._fine.match(soft, pose), pose) for pose in self._usual_poses(answer, full_xy)]
        best = likeliest = max(tried, key=lambda pair: pair[0])
        if best[0] >= GOOD_MATCH:
            pose = self._fine.refine(soft, best[1])
            return self._fine.match(soft, pose), pose
        halved = [_softened(answer, halvings) for halvings in range(self._halvings, 0, -1)]

        def starts() -> Iterator[Pose]:
            yield likeliest[1]
            yield from self._searched_poses(answer, full_xy)

        for pose in starts():
            if self._fine.match(soft, pose) < NEAR_MATCH:
                for edges, image in zip(self._coarse, halved, strict=True):
                    pose = edges.refine(image, pose)
            pose = self._fine.refine(soft, pose)
            if (match := self._fine.match(soft, pose)) > best[0]:
                best = match, pose
            if best[0] >= GOOD_MATCH:
                break
        return best

    def _framings(self, answer: Pixels, full_xy: np.ndarray) -> list[np.ndarray]:
        """The picture's scale [2] in the answer if it was stretched, padded or cropped to the answer's shape."""
        stretch, shrunk = full_xy / self._picture_xy, answer.shape[1::-1] / full_xy
        alike = np.ptp(stretch) < 0.002 * stretch.min()
        return [scale * shrunk for scale in ([stretch] if alike else [stretch, stretch.min(), stretch.max()])]

    def _usual_poses(self, answer: Pixels, full_xy: np.ndarray) -> Iterator[Pose]:
        for scale in self._framings(answer, full_xy):
            corner = (answer.shape[1::-1] - self._picture_xy * scale) / 2
            yield self._pose(corner + self._place[:2] * scale, self._place[2:] * scale)

    def _searched_poses(self, answer: Pixels, full_xy: np.ndarray) -> Iterator[Pose]:
        """With the two contents on each other; then where the sheet's middle correlates best, over many sizes."""
        own, its = content(self._picture), content(answer)
        scale = (its[2:] - its[:2]) / (own[2:] - own[:2])
        yield self._pose(its[:2] + (self._place[:2] - own[:2]) * scale, self._place[2:] * scale)
        thumb_xy = np.maximum(self._size_xy * SEARCH_PX // self._size_xy.max(), 16)
        rim = thumb_xy // 8
        middle = _thumbnail(self._sheet, thumb_xy)[rim[1] : -rim[1], rim[0] : -rim[0]]
        # Ink of a stronger colour than any in the picture would lead the correlation.
        greys = np.quantile(cv2.cvtColor(self._sheet, cv2.COLOR_RGB2GRAY)[::2, ::2], (0.02, 0.98)).astype(np.uint8)
        source, found = cv2.cvtColor(answer, cv2.COLOR_RGB2GRAY).clip(*greys), []
        source = _thumbnail(source, np.minimum(answer.shape[1::-1], 3 * SEARCH_PX))
        for scale in self._framings(answer, full_xy)[:2]:
            for zoom in SEARCH_ZOOMS:
                size_xy = np.rint(answer.shape[1::-1] * thumb_xy / (self._place[2:] * scale * zoom)).astype(int)
                if (size_xy >= middle.shape[::-1]).all() and size_xy.max() <= 8 * SEARCH_PX:
                    scores = cv2.matchTemplate(_thumbnail(source, size_xy), middle, cv2.TM_CCOEFF_NORMED)
                    _, score, _, corner = cv2.minMaxLoc(scores)
                    back = answer.shape[1::-1] / size_xy
                    found.append((score, self._pose((corner - rim) * back, thumb_xy * back)))
        yield from (pose for _, pose in sorted(found, key=lambda pair: -pair[0])[:2])

    def _pose(self, corner_xy: np.ndarray, extent_xy: np.ndarray) -> Pose:
        scale = extent_xy / self._size_xy
        return np.column_stack([np.diag(scale), corner_xy + scale / 2 - 0.5])

    def _drift(self, warped: np.ndarray, shown: np.ndarray) -> NDArray[np.float64]:
        """[3, 4], from the answer's colours to the picture's.

        It is fitted the other way round: as a function of the answer's colours, it could take the ink away too.
        """
        own, seen = (at(image, self._colour_xy) - 128.0 for image in (self._sheet, warped))
        counts = at(shown, self._colour_xy) * at(self._flat, self._colour_xy)
        own1, drift = np.column_stack([own, np.ones(len(own))]), np.zeros((4, 3))
        for limit in DRIFT_LIMITS:
            weighted = own1.T * (counts * _tukey(np.sqrt(((own + own1 @ drift - seen) ** 2).sum(1)), limit))
            drift = np.linalg.solve(weighted @ own1 + np.diag(DRIFT_DAMPING), weighted @ (seen - own))
        back = np.linalg.pinv(np.eye(3) + drift[:3].T)
        return np.column_stack([back, 128 - back @ (128 + drift[3])])

    @cached_property
    def _flat(self) -> NDArray[np.float32]:
        """Less at edges, whose colours blurring changes."""
        ranges = cv2.morphologyEx(self._sheet, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        return np.where(cv2.transform(ranges, np.full((1, 3), 1 / 3)) < 24, np.float32(1), np.float32(0.02))


def _bar_rows(answer: np.ndarray, sheet: np.ndarray) -> int:
    """How many rows at the top are padding, in the place of a part of the picture that was cropped away."""
    rows, own = (
        image[: round(WIDEST_BAR * len(image)) + 1, :: 1 + image.shape[1] // 32].astype(np.int16)
        for image in (answer, sheet)
    )
    flat = (np.abs(rows - rows[0, rows.shape[1] // 2]) @ np.ones(3, np.int16) < 2 * FLAT_LEVELS).mean(1) > 0.95
    count = int(np.logical_and.accumulate(flat).sum())
    replaced = 0 < count < len(rows) and np.abs(rows - own)[count - 1].max(1).mean() > FLAT_LEVELS
    return count + 2 if replaced else 0


def _softened(pixels: Pixels, halvings: int) -> np.ndarray:
    small: np.ndarray = pixels
    for _ in range(halvings):
        small = cv2.pyrDown(small)
    return cv2.GaussianBlur(small, (5, 5), 1)


def _thumbnail(pixels: np.ndarray, size_xy: np.ndarray) -> np.ndarray:
    grey = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    return cv2.resize(grey, size_xy.tolist(), interpolation=cv2.INTER_AREA)


def _tukey(sizes: np.ndarray, limit: float) -> np.ndarray:
    return np.asarray(np.maximum(1 - (sizes / limit) ** 2, 0) ** 2)
