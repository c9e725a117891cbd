"""One video: what moves where, what is true of it, and its frames."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from vrbench.games.game import Points
from vrbench.models.faulty.geometry import Geometry, hold, require
from vrbench.models.faulty.quality import Picture, clean_quality
from vrbench.render.compose import Scene

HARMLESS_FAULTS = frozenset({"camera_moved", "player_morphed"})
MIN_FRAMES = 40
_LAST_HOLD_FRAMES = 4
_CHUNK_FRAMES = 16
_VISIBLE_GREYS = 6


@dataclass(eq=False)
class Layer:
    """For each frame: an RGBA sprite, its centre in the level's pixels [T, 2], and its opacity [T]."""

    sprites: list[Picture]
    centres_xy: Points
    opacity: NDArray[np.float64]


class ScriptedVideo:
    """Made from the movers' path [T, movers, 2] and the faults in it. A scenario then edits the rest.

    `actors` are drawn in order. `redrawn` is another background and its opacity [T], `trail` an RGB colour and an
    opacity, and `camera` the affine maps [T, 2, 3] from the drawn picture to the frame, both of side 1. `spoil` has
    the last word on each finished frame, given its number. `overlays` lie over the camera's view, in its pixels.
    """

    def __init__(self, geometry: Geometry, path: Points, *faults: str, exact: bool = True, linger: bool = True) -> None:
        if linger:
            path = np.concatenate([path, hold(path[-1], max(MIN_FRAMES - len(path), _LAST_HOLD_FRAMES))])
        self.geometry, self.path, self.faults, self.exact = geometry, path, list(faults), exact
        self.scenario = ""
        self.reaches_goal = geometry.arrival(path) is not None
        self.quality = clean_quality(geometry.size_xy, geometry.random)
        self.quality.size_xy = geometry.frame_xy or self.quality.size_xy
        self.redrawn: tuple[Picture, NDArray[np.float64]] | None = None
        self.trail: tuple[tuple[int, ...], float] | None = None
        self.camera: NDArray[np.float64] | None = None
        self.spoil: Callable[[Picture, int], Picture] = lambda picture, _: picture
        self.overlays: list[Layer] = []

    def __len__(self) -> int:
        return len(self.path)

    @property
    def truth(self) -> dict[str, Any]:
        """Unless `exact`, only `solved` is certain, and a fair judge may list other faults."""
        faults = self.faults if self.reaches_goal else [*self.faults, "never_arrives"]
        return {
            "solved": HARMLESS_FAULTS.issuperset(faults),
            "reaches_goal": self.reaches_goal,
            "faults": faults,
            "scenario": self.scenario,
            "exact": self.exact,
            "sure": True,
        }

    @cached_property
    def _scene(self) -> Scene:
        return self.geometry.game.draw(self.geometry.skin, self.quality.size_xy)

    @cached_property
    def background(self) -> Picture:
        return as_picture(self._scene.background)

    @cached_property
    def actors(self) -> list[Layer]:
        """The player starts as the last."""
        return [self.actor(as_picture(self._scene.sprites[mover]), self.path[:, mover]) for mover in self._scene.layers]

    @property
    def scale_xy(self) -> Points:
        return np.divide(self.quality.size_xy, self.geometry.size_xy)

    def actor(self, sprite: Picture, centres_xy: Points) -> Layer:
        """It stays at its last centre until the video ends."""
        frames = np.arange(len(self)).clip(max=len(centres_xy) - 1)
        return Layer([sprite] * len(self), centres_xy[frames], np.ones(len(self)))

    def ramp(self, first: int, frames: int) -> NDArray[np.float64]:
        """0 up to frame `first`, and 1 from `frames` later: [T]."""
        return ((np.arange(len(self)) - first) / frames).clip(0, 1)

    def lift_goal(self) -> Layer:
        """Take the goal out of the background, and return it as an actor that stands in its place."""
        game, skin = self.geometry.game, self.geometry.skin
        named = {asset.kind: asset.name for asset in game.skin_spec.assets}
        if game.skin_spec.colours_only:
            bare = replace(skin, colours={**skin.colours, named["goal"]: skin.colours[named["floor"]]})
        else:
            bare = replace(skin, images={**skin.images, named["goal"]: Image.new("RGBA", (8, 8))})
        whole, self.background = self.background, as_picture(game.draw(bare, self.quality.size_xy).background)
        covered = (cv2.absdiff(whole, self.background).max(2) > _VISIBLE_GREYS).astype(np.uint8)
        x, y, width, height = cv2.boundingRect(covered)
        require(width)
        sprite = np.dstack([whole, 255 * covered])[y : y + height, x : x + width]
        return self.actor(sprite, np.array([[x + width / 2, y + height / 2]]) / self.scale_xy)

    def frames(self) -> Iterator[Tensor]:
        """Chunks of uint8 [t, 3, H, W]."""
        pictures = self.pictures()
        while chunk := list(islice(pictures, _CHUNK_FRAMES)):
            yield torch.from_numpy(np.stack(chunk)).permute(0, 3, 1, 2)

    def pictures(self) -> Iterator[Picture]:
        """Each frame as RGB [H, W, 3]."""
        noise, size_xy, scale_xy = self.quality.noise_fields(), self.quality.size_xy, self.scale_xy
        for frame, canvas in enumerate(self._backgrounds()):
            for actor in self.actors:
                _lay(canvas, actor.sprites[frame], actor.centres_xy[frame] * scale_xy, actor.opacity[frame])
            if self.camera is not None:
                in_pixels = np.diag(size_xy) @ self.camera[frame] / (*size_xy, 1)
                canvas = cv2.warpAffine(canvas, in_pixels, size_xy)
            for overlay in self.overlays:
                _lay(canvas, overlay.sprites[frame], overlay.centres_xy[frame], overlay.opacity[frame])
            grain = noise[frame % len(noise)] if len(noise) else None
            yield self.spoil(self.quality.apply(canvas, frame / (len(self) - 1), grain), frame)

    def _backgrounds(self) -> Iterator[np.ndarray]:
        painted = self.background.copy()
        stops_xy = (self.path[:, 0] * self.scale_xy).round().astype(int).tolist()
        for frame in range(len(self)):
            if self.trail:
                colour, opacity = self.trail
                width_px = max(round(0.25 * self.geometry.box_px * self.scale_xy.min()), 2)
                cv2.line(painted, stops_xy[max(frame - 1, 0)], stops_xy[frame], colour, width_px)
                yield cv2.addWeighted(painted, opacity, self.background, 1 - opacity, 0)
            elif self.redrawn:
                other, shown = self.redrawn
                yield cv2.addWeighted(other, shown[frame], self.background, 1 - shown[frame], 0)
            else:
                yield self.background.copy()


def as_picture(image: Tensor) -> Picture:
    return np.ascontiguousarray(image.numpy().transpose(1, 2, 0))


def _lay(canvas: Picture, sprite: Picture, centre_xy: Points, opacity: float) -> None:
    height, width = sprite.shape[:2]
    x, y = np.floor(centre_xy - (width / 2, height / 2) + 1e-6).astype(int).tolist()
    under = canvas[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)]
    if opacity and under.size:
        shown = sprite[max(-y, 0) :, max(-x, 0) :][: under.shape[0], : under.shape[1]].astype(np.float32)
        under[:] = under + (shown[..., :3] - under) * (shown[..., 3:] * np.float32(opacity / 255)) + 0.5
