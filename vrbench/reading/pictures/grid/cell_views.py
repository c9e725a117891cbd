"""A picture resampled so that a grid's cells are squares of a few samples, and the sizes that its cells may have.

All of it is OpenCV's, whose calls on one small picture take a fraction of the time that tensors' would.
"""

from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from vrbench.video.pictures import Pixels

Floats = NDArray[np.float64]
View = NDArray[np.float32]

# A sample may span this many pixels and still miss no thin line.
MOST_PX_A_SAMPLE = 1.4
PROFILE_PX, SMALLEST_CELL_PX = 1200, 3
# The board spans at least this share of the picture's side.
LEAST_SHARE = 1 / 7
HARMONIC_WEIGHTS = (1, 0.7, 0.5, 0.35)
PITCHES = 5


class CellViews:
    def __init__(self, picture: Pixels) -> None:
        self._halvings = [np.ascontiguousarray(picture)]
        self.size_xy = np.array(picture.shape[1::-1], float)

    def view(self, corner_xy: Floats, pitch_xy: Floats, cells_xy: Floats, samples: int) -> View:
        """[rows * samples, cols * samples, 3] from `corner_xy`. Past the picture, its edge is repeated."""
        pixels, scale = self._shrunk(pitch_xy.max() / samples / MOST_PX_A_SAMPLE)
        step = pitch_xy / samples / scale
        to_picture = np.c_[np.diag(step), corner_xy / scale + step / 2 - 0.5]
        size = np.round(cells_xy * samples).astype(int).tolist()
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(pixels, to_picture, size, flags=flags, borderMode=cv2.BORDER_REPLICATE).astype(np.float32)

    def pitches(self, axis: int, cells: int, least_shown: float) -> list[tuple[float, float]]:
        """Cell widths (axis 0) or heights at which the picture's edges repeat, each with a strength up to 1."""
        profiles, scale = self._edge_profiles
        length = len(profile := np.sqrt(profiles[axis]))
        padded = 1 << (16 * length).bit_length()
        spectrum = np.abs(np.fft.rfft(profile - profile.mean(), padded))
        widest, narrowest = length / least_shown, max(length * LEAST_SHARE / cells, SMALLEST_CELL_PX)
        bins = np.arange(int(padded / widest * 0.95), int(padded / narrowest) + 1)
        if len(bins) < 3:
            return []
        strength = np.dot(HARMONIC_WEIGHTS, np.pad(spectrum, (0, padded))[np.outer(np.arange(1, 5), bins)])
        peaks = 1 + np.flatnonzero((strength[1:-1] > strength[:-2]) & (strength[1:-1] >= strength[2:]))
        peaks = peaks[np.argsort(-strength[peaks])[:PITCHES]]
        found = [(padded / bins[peak], strength[peak] / strength[peaks[0]]) for peak in peaks]
        # An icon in each cell may have edges that repeat twice or thrice a cell, and hardly once.
        for wider in (times * pitch for pitch, _ in found[:1] for times in (2, 3)):
            if wider < widest and all(abs(wider / pitch - 1) * cells > 0.3 for pitch, _ in found):
                found.append((wider, 0.8))
        return [(scale * pitch, share) for pitch, share in found]

    @cached_property
    def _edge_profiles(self) -> tuple[list[Floats], int]:
        """How much the picture changes from each column to the next, and from each row."""
        pixels, scale = self._shrunk(self.size_xy.max() / PROFILE_PX)
        flat = pixels.reshape(len(pixels), -1)
        across = cv2.reduce(cv2.absdiff(flat[:, 3:], flat[:, :-3]), 0, cv2.REDUCE_SUM, dtype=cv2.CV_32S)
        down = cv2.absdiff(flat[1:], flat[:-1]).sum(axis=1, dtype=np.uint32)
        return [across.reshape(-1, 3).sum(axis=1, dtype=float), down.astype(float)], scale

    def _shrunk(self, factor: float) -> tuple[Pixels, int]:
        """By a power of two that is at least `factor`, as far as the picture allows, and that power."""
        times = 0
        while 2**times < factor and min(self._halvings[times].shape[:2]) >= 8:
            if (times := times + 1) == len(self._halvings):
                height, width = (side // 2 for side in self._halvings[-1].shape[:2])
                even = self._halvings[-1][: 2 * height, : 2 * width]
                self._halvings.append(np.asarray(cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)))
        return self._halvings[times], 2**times
