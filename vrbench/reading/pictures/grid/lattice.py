"""A lattice of cells over a picture, and the picture's colours in and between those cells."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from vrbench.video.pictures import Pixels

Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]
Window = tuple[slice, slice]

WORKING_PX = 900
# Steps in grey level below this are noise.
FAINT = 1.5


@dataclass(frozen=True, eq=False)
class Lattice:
    """The lines between cells, in pixels. The outer ones may lie beyond the picture."""

    xs: Floats
    ys: Floats

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.ys) - 1, len(self.xs) - 1

    @property
    def rectangle(self) -> tuple[float, float, float, float]:
        return float(self.xs[0]), float(self.ys[0]), float(np.ptp(self.xs)), float(np.ptp(self.ys))

    @property
    def pitch(self) -> float:
        """The shorter side of a cell."""
        return float(min(np.diff(self.xs).mean(), np.diff(self.ys).mean()))

    def part(self, window: Window) -> "Lattice":
        rows, cols = window
        return Lattice(self.xs[cols.start : cols.stop + 1], self.ys[rows.start : rows.stop + 1])

    def scaled(self, factor_xy: Floats) -> "Lattice":
        return Lattice(self.xs * factor_xy[0], self.ys * factor_xy[1])


class Sampler:
    """A picture that gives the mean colour of any rectangle at once. Beyond its edge, the edge goes on.

    This is OpenCV and not kornia, whose import alone takes longer than a reading.
    """

    def __init__(self, pixels: Pixels) -> None:
        self.pixels = np.ascontiguousarray(pixels)
        self.height, self.width = pixels.shape[:2]
        self._sums = cv2.integral(self.pixels)

    @classmethod
    def at_working_size(cls, picture: Pixels) -> "Sampler":
        side = max(picture.shape[:2])
        scale = WORKING_PX / side if side > WORKING_PX else min(WORKING_PX // side, 2 if side < 330 else 1)
        size_xy = [max(round(length * scale), 1) for length in picture.shape[1::-1]]
        how = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        return cls(np.asarray(cv2.resize(np.ascontiguousarray(picture), size_xy, interpolation=how)))

    def means(self, top: Floats, bottom: Floats, left: Floats, right: Floats) -> Floats:
        """[*top.shape, *left.shape, 3]: every span of rows with every span of columns."""
        (y0, y1), (x0, x1) = _spans(top, bottom, self.height), _spans(left, right, self.width)
        strips = self._sums[y1] - self._sums[y0]
        sums = (strips.take(x1, axis=1) - strips.take(x0, axis=1)).astype(np.float32)
        return (sums / np.outer(y1 - y0, x1 - x0).astype(np.float32)[..., None]).reshape(*top.shape, *left.shape, 3)

    def looks(self, lattice: Lattice, samples: int, inset: float) -> Floats:
        """[rows, cols, samples, samples, 3] of each cell, less `inset` of it on each side."""
        shares = np.linspace(inset, 1 - inset, samples + 1)
        y, x = within(lattice.ys, shares), within(lattice.xs, shares)
        return np.ascontiguousarray(self.means(y[:, :-1], y[:, 1:], x[:, :-1], x[:, 1:]).swapaxes(1, 2))

    def across(self, lattice: Lattice, reach: float, shares: Floats) -> tuple[Floats, Floats]:
        """The colours met in crossing each cell's border, `reach` of a cell either way, between `shares` of its length.

        Upright borders [rows, cols + 1, parts, steps, 3], then level ones [rows + 1, cols, parts, steps, 3].
        """

        def steps(lines: Floats) -> Floats:
            half = max(reach * np.diff(lines).mean(), 1.5)
            return lines[:, None] + np.linspace(-half, half, min(round(2 * half), 16) + 1)

        y, x, over_y, over_x = (
            within(lattice.ys, shares),
            within(lattice.xs, shares),
            *map(steps, (lattice.ys, lattice.xs)),
        )
        upright = self.means(y[:, :-1], y[:, 1:], over_x[:, :-1], over_x[:, 1:]).transpose(0, 2, 1, 3, 4)
        return upright, self.means(over_y[:, :-1], over_y[:, 1:], x[:, :-1], x[:, 1:]).transpose(0, 2, 3, 1, 4)

    def seen(self, lattice: Lattice) -> Floats:
        """[rows, cols]: the share of each cell's width or height, whichever is less, that is in the picture."""
        y, x = (
            np.diff(at.clip(0, end)) / np.diff(at) for at, end in ((lattice.ys, self.height), (lattice.xs, self.width))
        )
        return np.minimum.outer(y, x)

    @cached_property
    def edges(self) -> tuple[Floats, Floats]:
        """[H, W] each: upright and level edges at a pixel's left and top. Faint ones count nearly as strong ones do."""
        weight = np.sqrt((np.arange(256, dtype=np.float32) - FAINT).clip(0))
        found = []
        for along, (down, right) in ((1, 7), (0, 1)), ((7, 1), (1, 0)):
            smooth = cv2.blur(self.pixels, along)
            before = cv2.copyMakeBorder(smooth, down, 0, right, 0, cv2.BORDER_REPLICATE)[: self.height, : self.width]
            found.append(weight[strongest(cv2.absdiff(smooth, before))])
        return found[0], found[1]

    @cached_property
    def profiles(self) -> tuple[Floats, Floats]:
        """How much edge there is at each x, and at each y."""
        return self.edges[0].sum(axis=0), self.edges[1].sum(axis=1)

    @cached_property
    def _edge_sums(self) -> Floats:
        return np.asarray(cv2.integral(self.edges[0] + self.edges[1]))

    def edge_shares(self, xs: Floats, ys: Floats) -> Floats:
        """The share of all the picture's edges in each rectangle between these lines."""
        sums = self._edge_sums[np.ix_(ys.clip(0, self.height).astype(int), xs.clip(0, self.width).astype(int))]
        return np.diff(np.diff(sums, axis=0), axis=1) / max(self._edge_sums[-1, -1], 1)

    def lines_cross(self, lattice: Lattice) -> bool:
        """Whether lines as long as the board pass through its cells, about as strongly as any pass between them."""
        crossed = []
        for edges, own, other in (self.edges[0], lattice.xs, lattice.ys), (self.edges[1].T, lattice.ys, lattice.xs):
            (left, right), (top, bottom) = (lines[[0, -1]].clip(0).astype(int) for lines in (own + 2, other))
            strength = np.median(edges[top:bottom, left : right - 4], axis=0)
            within = np.abs(left + np.arange(len(strength))[:, None] - own).min(axis=1) > 0.2 * lattice.pitch
            crossed.append(strength[within].max(initial=0) > 0.8 * strength[~within].max(initial=0))
        return any(crossed)

    def coverage(self, lattice: Lattice) -> float:
        outward = np.array([-0.3, 0.3]) * lattice.pitch
        return float(self.edge_shares(lattice.xs[[0, -1]] + outward, lattice.ys[[0, -1]] + outward)[0, 0])


def within(lines: Floats, shares: Floats) -> Floats:
    """[cells, shares]: places inside each cell."""
    return lines[:-1, None] + np.diff(lines)[:, None] * shares


def strongest(colours: NDArray[Any]) -> NDArray[Any]:
    """The largest of three channels, several times faster than `max(axis=-1)`."""
    return np.maximum(np.maximum(colours[..., 0], colours[..., 1]), colours[..., 2])


def apart(colours: Floats, others: Floats) -> Floats:
    return strongest(np.abs(colours - others))


def _spans(first: Floats, last: Floats, length: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    start = np.rint(first.ravel()).astype(int).clip(0, length - 1)
    return start, np.rint(last.ravel()).astype(int).clip(start + 1, length)
