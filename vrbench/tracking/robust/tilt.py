"""A camera that rotates or tilts: the level's homography in each frame, and the frame with that part of it undone.

Homographies are [3, 3], between shares of the level's size or the frame's. The watcher follows pans and zooms itself.
"""

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vrbench.tracking.robust.template import LevelTemplate
from vrbench.video.pictures import Pixels

Homography = NDArray[np.float64]

# The fine fit's samples a side are the watcher's, up to this many. The coarse one has half as many.
MOST_SAMPLES = 192
# The share of the level, at each edge, that is left out: it mixes with whatever pads the level.
RIM = 0.02
# The least correlation with the picture at which a fit is believed.
TRUSTED = 0.7
# Level sizes. More is no slight tilt: on a bare board the fit has followed a goal that moves.
MOST_SKEW = 0.08
_STOP = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 1e-4
_CORNERS = np.array([[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 1.0]])


class LevelFinder:
    """Fits a level's picture to frames by their luma, coarse then fine."""

    def __init__(self, template: LevelTemplate) -> None:
        fine = min(template.view_size, MOST_SAMPLES)
        self._aspect = template.level.width / template.level.height
        self._templates = [_template(template.luma.numpy(), side) for side in (fine // 2, fine)]

    def fit(self, frame: Pixels, guess: Homography) -> Homography | None:
        """From the level to a frame [H, W, 3], or None if the level isn't near the guess."""
        luma, found, correlation = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), guess, 0.0
        for template, from_template in self._templates:
            small, to_small = _at_scale_of(template, luma, found)
            warp = to_small @ found @ from_template
            begun = (warp / warp[2, 2]).astype(np.float32)
            try:
                correlation, fitted = cv2.findTransformECC(template, small, begun, cv2.MOTION_HOMOGRAPHY, _STOP)
            except cv2.error:  # It raises where it doesn't converge.
                return None
            found = np.linalg.inv(to_small) @ fitted @ np.linalg.inv(from_template)
        plausible = (rectangle_of(found)[2:] > 0).all() and _skew(found, self._aspect) < MOST_SKEW
        return found if correlation > TRUSTED and plausible else None

    def unexplained(self, frame: Pixels, level_to_frame: Homography) -> float:
        """One less the correlation with the picture, where the level is taken to lie."""
        template, from_template = self._templates[0]
        small, to_small = _at_scale_of(template, cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), level_to_frame)
        seen = _sampled(small, to_small @ level_to_frame @ from_template, template.shape)
        return 1 - cv2.computeECC(cv2.GaussianBlur(template, (3, 3), 0), cv2.GaussianBlur(seen, (3, 3), 0))


def of_rectangle(xywh: NDArray[np.floating]) -> Homography:
    x, y, width, height = xywh
    return np.array([[width, 0, x], [0, height, y], [0, 0, 1]], float)


def rectangle_of(level_to_frame: Homography) -> NDArray[np.float64]:
    """The upright rectangle (x, y, width, height) that is nearest to the level's corners."""
    corners_xy = moved(level_to_frame, _CORNERS)
    low, high = (np.array([corners_xy[_CORNERS[:, axis] == side, axis].mean() for axis in (0, 1)]) for side in (0, 1))
    return np.concatenate([low, high - low])


def tilt_of(level_to_frame: Homography) -> Homography:
    """From the frame as an upright camera would show it, to the frame as it is."""
    return level_to_frame @ np.linalg.inv(of_rectangle(rectangle_of(level_to_frame)))


def tilt_size(level_to_frame: Homography) -> float:
    """The farthest that a corner of the level is from its rectangle's, in level sizes."""
    return float(np.abs(_corners_in_rectangle(level_to_frame) - _CORNERS).max())


def moved(homography: Homography, xy: NDArray[np.floating]) -> NDArray[np.float64]:
    """Points [..., 2]."""
    points = xy @ homography[:, :2].T + homography[:, 2]
    return points[..., :2] / points[..., 2:]


def upright(frame: Pixels, level_to_frame: Homography) -> Pixels:
    """With its tilt undone. By OpenCV, since importing kornia would cost a short run more than all its warps."""
    size_xy = frame.shape[1::-1]
    to_pixels = _to_pixels(np.array(size_xy))
    return _sampled(frame, to_pixels @ tilt_of(level_to_frame) @ np.linalg.inv(to_pixels), size_xy)


def cut_out(frame: Tensor, xywh: NDArray[np.floating], size_xy: tuple[int, int]) -> Tensor:
    """A rectangle of one frame, uint8 [1, 3, H, W], resampled to `size_xy`. `xywh` is in shares of the frame."""
    from kornia.geometry.transform import warp_perspective

    (height, width), sources = frame.shape[-2:], of_rectangle(xywh)[None]
    forward = _to_pixels(np.array(size_xy)) @ np.linalg.inv(_to_pixels(np.array([width, height])) @ sources)
    warped = warp_perspective(frame.float(), torch.from_numpy(forward).float(), size_xy[::-1], padding_mode="border")
    return warped.round_().to(torch.uint8)


def _skew(level_to_frame: Homography, aspect: float) -> float:
    """The farthest that a corner is from where a rotation would put it, once the camera's stretch is undone."""
    own, seen = ((xy - 0.5) @ np.array([aspect, 1j]) for xy in (_CORNERS, _corners_in_rectangle(level_to_frame)))
    turned = own * np.vdot(own, seen) / np.vdot(own, own)
    return float(np.abs(seen - turned).max() / max(aspect, 1))


def _corners_in_rectangle(level_to_frame: Homography) -> NDArray[np.float64]:
    """[4, 2], in shares of the level's upright rectangle."""
    return moved(np.linalg.inv(of_rectangle(rectangle_of(level_to_frame))) @ level_to_frame, _CORNERS)


def _at_scale_of(template: Pixels, luma: np.ndarray, level_to_frame: Homography) -> tuple[np.ndarray, Homography]:
    """The frame with as many pixels on the level as the template has, and the way from its shares to those pixels."""
    size_xy = np.clip(len(template) / rectangle_of(level_to_frame)[2:], 16, 8 * len(template)).round().astype(int)
    return cv2.resize(luma, size_xy.tolist(), interpolation=cv2.INTER_AREA), _to_pixels(size_xy)


def _sampled(pixels: np.ndarray, sources: Homography, size_xy: tuple[int, ...]) -> Pixels:
    """`sources` says where each pixel of the result is taken from."""
    how = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpPerspective(pixels, sources, size_xy, flags=how, borderMode=cv2.BORDER_REPLICATE))


def _template(luma: Pixels, side: int) -> tuple[Pixels, Homography]:
    """Without its rim, and the way from its pixels to the level."""
    rim = max(round(RIM * side), 1)
    inner = cv2.resize(luma, (side, side), interpolation=cv2.INTER_AREA)[rim:-rim, rim:-rim]
    from_inner = of_rectangle(np.array([rim, rim, 1, 1]))
    return np.ascontiguousarray(inner), np.linalg.inv(_to_pixels(np.array([side, side]))) @ from_inner


def _to_pixels(size_xy: NDArray[np.integer]) -> Homography:
    """From shares to indices, which name pixels' centres."""
    return of_rectangle(np.array([-0.5, -0.5, *size_xy]))
