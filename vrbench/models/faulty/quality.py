"""What happens to a whole frame after it is drawn. None of it changes a verdict."""

from dataclasses import dataclass
from random import Random

import cv2
import numpy as np
from numpy.typing import NDArray

Picture = NDArray[np.uint8]  # [H, W, channels]

PAD_GREYS = {"black": 0, "grey": 128, "white": 255}
_NOISE_FIELDS = 4


@dataclass
class VideoQuality:
    """`aspect` is the width over the height to pad to. `gain` and `lift` are each channel's in the last frame."""

    size_xy: tuple[int, int]
    crf: int = 23
    aspect: float | None = None
    pad_grey: int = 0
    gain: tuple[float, ...] = (1, 1, 1)
    lift: tuple[float, ...] = (0, 0, 0)
    blur_px: float = 0
    noise_greys: float = 0

    def drift(self, random: Random, strength: float) -> None:
        self.gain = tuple(1 + random.uniform(-strength, strength) for _ in range(3))
        self.lift = tuple(100 * random.uniform(-strength, strength) for _ in range(3))

    def pad(self, random: Random, grey: int) -> None:
        self.aspect, self.pad_grey = random.choice((16 / 9, 9 / 16)), grey

    def noise_fields(self) -> NDArray[np.int16]:
        """[fields, H, W, 3], which the frames take in turn."""
        shape = _NOISE_FIELDS if self.noise_greys else 0, *self.size_xy[::-1], 3
        return (np.random.default_rng(0).standard_normal(shape, np.float32) * self.noise_greys).round().astype(np.int16)

    def apply(self, picture: Picture, elapsed: float, noise: NDArray[np.int16] | None) -> Picture:
        """`elapsed` runs from 0 in the first frame to 1 in the last."""
        shown: np.ndarray = picture
        if any(self.lift):
            greys = np.arange(256)[:, None]
            table = greys + elapsed * (greys * (np.array(self.gain) - 1) + self.lift)
            shown = cv2.LUT(shown, table.round().clip(0, 255).astype(np.uint8)[None])
        if self.blur_px:
            shown = cv2.GaussianBlur(shown, (0, 0), self.blur_px)
        if noise is not None:
            shown = cv2.add(shown, noise, dtype=cv2.CV_8U)
        if self.aspect:
            width, height = self.size_xy
            side, top = (
                max(round(spare / 2), 0) for spare in (height * self.aspect - width, width / self.aspect - height)
            )
            shown = cv2.copyMakeBorder(shown, top, top, side, side, cv2.BORDER_CONSTANT, value=(self.pad_grey,) * 3)
        return shown


def clean_quality(level_xy: tuple[int, int], random: Random) -> VideoQuality:
    """320 to 512 px on the longer side."""
    scale = random.randrange(320, 513, 16) / max(level_xy)
    width, height = (2 * round(side * scale / 2) for side in level_xy)
    return VideoQuality((width, height), crf=random.randint(18, 28))


def roughen(quality: VideoQuality, random: Random) -> None:
    if random.random() < 0.25:
        quality.pad(random, random.choice(list(PAD_GREYS.values())))
    if random.random() < 0.4:
        quality.drift(random, 0.06)
