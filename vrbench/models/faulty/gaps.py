"""Frames that show nothing, or the wrong thing. Each artefact is laid over a finished video, and changes no verdict."""

from collections.abc import Callable
from random import Random

import cv2
import numpy as np
from numpy.typing import NDArray

from vrbench.models.faulty.geometry import Geometry, hold
from vrbench.models.faulty.quality import PAD_GREYS, Picture
from vrbench.models.faulty.scripted_video import ScriptedVideo

Artefact = Callable[[ScriptedVideo, Random], None]

# The share of a video that one artefact lasts at most.
_LONGEST = 0.2


def flash(scripted: ScriptedVideo, random: Random) -> None:
    """One to three, of up to four frames each."""
    shares = np.zeros(len(scripted))
    for _ in range(random.randint(1, 3)):
        first = random.randrange(1, len(scripted) - 6)
        shares[first : first + random.randint(1, 4)] = random.choice((1, random.uniform(0.4, 1)))
    _mix(scripted, shares, _flat(random.choice((0, 255, 255))))


def glare(scripted: ScriptedVideo, random: Random) -> None:
    """A flash that adds light, and so clips the bright colours first."""
    shares, first, greys = np.zeros(len(scripted)), random.randrange(1, len(scripted) - 6), random.randint(60, 200)
    shares[first : first + random.randint(1, 4)] = 1
    _mix(scripted, shares, lambda picture: np.minimum(picture, 255 - greys) + np.uint8(greys))


def fade_in(scripted: ScriptedVideo, random: Random) -> None:
    _mix(scripted, 1 - scripted.ramp(0, _frames(scripted, random)), _flat(random.choice((0, 0, 255))))


def fade_out(scripted: ScriptedVideo, random: Random) -> None:
    """From the arrival on."""
    first = min(scripted.geometry.arrival(scripted.path) or len(scripted), len(scripted) - 3)
    _mix(
        scripted, scripted.ramp(first, random.randint(2, len(scripted) - first - 1)), _flat(random.choice((0, 0, 255)))
    )


def fade_through(scripted: ScriptedVideo, random: Random) -> None:
    """Out and in again, on the way."""
    half = _frames(scripted, random) / 2 + 1
    middle = random.uniform(half, len(scripted) - half - 6)
    _mix(scripted, (1 - abs(np.arange(len(scripted)) - middle) / half).clip(0), _flat(random.choice((0, 255))))


def washed_out_opening(scripted: ScriptedVideo, random: Random) -> None:
    _mix(scripted, random.uniform(0.3, 0.9) * _opening(scripted, random), _flat(random.choice((128, 200, 255))))


def grey_opening(scripted: ScriptedVideo, random: Random) -> None:
    _mix(scripted, _opening(scripted, random), _greyed)


def odd_first_frame(scripted: ScriptedVideo, random: Random) -> None:
    def noise(picture: Picture) -> Picture:
        return np.random.default_rng(0).integers(256, size=picture.shape, dtype=np.uint8)

    def shrunk(picture: Picture) -> Picture:
        height, width = picture.shape[:2]
        padded = np.pad(picture, ((0, 0), (width // 4,) * 2, (0, 0)))
        return np.asarray(cv2.resize(padded, (width, height)), np.uint8)

    def turned(picture: Picture) -> Picture:
        return np.ascontiguousarray(picture[::-1, ::-1])

    oddities = [*map(_flat, PAD_GREYS.values()), _greyed, noise, shrunk, turned]
    _mix(scripted, 1 - scripted.ramp(0, 1), random.choice(oddities))


ARTEFACTS = flash, glare, fade_in, fade_out, fade_through, washed_out_opening, grey_opening, odd_first_frame


def perfect_with(artefact: Artefact, geometry: Geometry) -> ScriptedVideo:
    scripted = ScriptedVideo(
        geometry, np.concatenate([geometry.route, hold(geometry.route[-1], geometry.random.randint(0, 8))])
    )
    artefact(scripted, geometry.random)
    return scripted


def _frames(scripted: ScriptedVideo, random: Random) -> int:
    return random.randint(2, int(_LONGEST * len(scripted)))


def _opening(scripted: ScriptedVideo, random: Random) -> NDArray[np.float64]:
    """1 at first, and then 0, at once or by degrees."""
    frames = _frames(scripted, random)
    steady = random.randrange(frames)
    return 1 - scripted.ramp(steady, random.choice((1, frames - steady)))


def _flat(grey: int) -> Callable[[Picture], Picture]:
    return lambda picture: np.full_like(picture, grey)


def _greyed(picture: Picture) -> Picture:
    return np.asarray(cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB), np.uint8)


def _mix(scripted: ScriptedVideo, shares: NDArray[np.float64], other: Callable[[Picture], Picture]) -> None:
    """Blend each frame with what `other` makes of it, by `shares` [T]."""
    earlier = scripted.spoil

    def spoil(picture: Picture, frame: int) -> Picture:
        picture, share = earlier(picture, frame), shares[frame]
        return np.asarray(cv2.addWeighted(other(picture), share, picture, 1 - share, 0), np.uint8) if share else picture

    scripted.spoil = spoil
