"""Whether one frame shows one level: it is laid over the level's picture, and no spot of it may differ."""

from contextlib import suppress
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from vrbench.scoring.pairing.pictures.stills import Still
from vrbench.scoring.pairing.pictures.thumbnails import squared
from vrbench.video.margins import Edges, content, whole
from vrbench.video.pictures import Pixels

Colours = NDArray[np.float32]

SAMPLES_A_UNIT, LEAST_SIDE, MOST_SIDE = 8, 96, 384
ALIGNED_AT = 96
_ALIGNING = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 20, 1e-4
# How far a video may take a picture's colours: in contrast, in saturation, and in hue (radians).
CONTRAST_RANGE, MOST_SATURATION, MOST_TURN = (0.4, 2.0), 2.0, 0.5
_NEAR = np.ones((3, 3), np.uint8)


class Likeness(NamedTuple):
    """In levels of 255: `misfit` at the worst spot once colours are allowed for, and `tint`, the mean allowance.

    `place` is the level's in the frame, and `seen` (uint8 [S, S, 3]) that part in the picture's colours.
    """

    misfit: float
    tint: float
    place: Edges
    seen: Pixels


class LevelPicture:
    """A level's picture, ready for many frames."""

    def __init__(self, still: Still) -> None:
        self._content = content(still.pixels) / np.tile(whole(still.pixels)[2:], 2)
        self._side = int(np.clip(SAMPLES_A_UNIT * still.units, LEAST_SIDE, MOST_SIDE))
        self._pixels, self._guide = squared(still.pixels, self._side), _luma(squared(still.pixels, ALIGNED_AT))
        self._grey = bool((self._pixels == self._pixels[..., :1]).all())

    def around(self, shown: Edges) -> Edges:
        """The level's place, given that of its content."""
        size = (shown[2:] - shown[:2]) / (self._content[2:] - self._content[:2])
        return np.concatenate([corner := shown[:2] - self._content[:2] * size, corner + size])

    def compare(self, frame: Pixels, guess: Edges) -> Likeness:
        place = self._aligned(frame, guess)
        part = _cut(frame, place, self._side)
        seen, own = _ycc(part), _ycc(self._pixels)
        if self._grey:
            seen[..., 1:] = 0
        tint = float(np.linalg.norm(seen - own, axis=2).mean())
        seen, own = _in_like_colours(seen, own)
        # Each may be a sample off, and must account for the other: a sprite may be missing from either.
        gaps = np.maximum(_beyond(seen, own), _beyond(own, seen))
        spots = cv2.blur(np.linalg.norm(gaps, axis=2)[1:-1, 1:-1], (3, 3))
        return Likeness(float(spots[1:-1, 1:-1].max()), tint, place, _rgb(seen))

    def _aligned(self, frame: Pixels, guess: Edges) -> Edges:
        warp = np.eye(2, 3, dtype=np.float32)
        inner = np.pad(np.ones((ALIGNED_AT - 4, ALIGNED_AT - 4), np.uint8), 2)
        with suppress(cv2.error):  # It does not converge on pictures that are unalike.
            seen = _luma(_cut(frame, guess, ALIGNED_AT))
            _, found = cv2.findTransformECC(self._guide, seen, warp, cv2.MOTION_AFFINE, _ALIGNING, inner, 5)
            # Only scale and shift are kept, as they are at the middle.
            scale, middle = np.diag(found), (found @ ((ALIGNED_AT - 1) / 2, (ALIGNED_AT - 1) / 2, 1) + 0.5) / ALIGNED_AT
            if (np.abs(scale - 1) < 0.25).all() and (np.abs(middle - 0.5) < 0.25).all():
                shares = np.concatenate([middle - scale / 2, middle + scale / 2])
                return np.tile(guess[:2], 2) + shares * np.tile(guess[2:] - guess[:2], 2)
        return guess


def _cut(frame: Pixels, place: Edges, side: int) -> Pixels:
    """[side, side, 3], averaged by area. Past the frame's border, the border goes on."""
    size = place[2:] - place[:2]
    fine = side * int(np.clip(np.ceil(size.max() / side / 1.5), 1, 8))
    warp = np.column_stack([np.diag(size / fine), place[:2] + size / fine / 2 - 0.5])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return squared(np.asarray(cv2.warpAffine(frame, warp, (fine, fine), None, flags, cv2.BORDER_REPLICATE)), side)


def _in_like_colours(seen: Colours, own: Colours) -> tuple[Colours, Colours]:
    """The frame with its brightness and cast undone, and the picture with the frame's saturation and hue.

    A freer map could turn the player's colour into the goal's.
    """
    luma, own_luma = seen[..., 0] - seen[..., 0].mean(), own[..., 0] - own[..., 0].mean()
    energy = float(np.square(own_luma).sum()) + 1
    gain = float(np.clip((luma * own_luma).sum() / energy, *CONTRAST_RANGE))

    def split(colours: Colours) -> tuple[NDArray[np.complex64], NDArray[np.complex64]]:
        """Chroma as the cast, which follows the luma, and the rest."""
        chroma = colours[..., 1] + 1j * colours[..., 2]
        cast = chroma.mean() + own_luma * ((chroma * own_luma).sum() / energy)
        return cast, chroma - cast

    (_, rest), (cast, own_rest) = split(seen), split(own)
    factor = complex(np.vdot(own_rest, rest) / (np.vdot(own_rest, own_rest).real + 1)) / gain
    turn = float(np.clip(np.angle(factor), -MOST_TURN, MOST_TURN))
    factor = np.clip(abs(factor) * np.cos(np.angle(factor) - turn), 0, MOST_SATURATION) * np.exp(1j * turn)
    pairs = (luma / gain, cast + rest / gain), (own_luma, cast + own_rest * factor)
    first, second = (np.dstack([y + own[..., 0].mean(), c.real, c.imag]).astype(np.float32) for y, c in pairs)
    return first, second


def _beyond(colours: Colours, other: Colours) -> Colours:
    """How far each sample is outside the range of the other's 3×3 around it."""
    return np.asarray(np.maximum(colours - cv2.dilate(other, _NEAR), cv2.erode(other, _NEAR) - colours).clip(0))


def _luma(pixels: Pixels) -> Colours:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)


def _ycc(pixels: Pixels) -> Colours:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb).astype(np.float32) - np.array([0, 128, 128], np.float32)


def _rgb(colours: Colours) -> Pixels:
    stored = (colours + np.array([0.5, 128.5, 128.5], np.float32)).clip(0, 255).astype(np.uint8)
    return np.asarray(cv2.cvtColor(stored, cv2.COLOR_YCrCb2RGB))
