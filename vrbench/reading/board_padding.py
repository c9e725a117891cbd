"""Where a level with no pattern of walls to go by lies in a picture that may be padded.

A flat margin is as likely the level's own wall or background, so no colour is trimmed. Each place that the margins
allow is tried, and the one is taken at which the level's layout best explains the picture.
Padding on all sides in the level's own background colour can shift that place by about 2%.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from vrbench.games.game import Game
from vrbench.video.margins import Edges, centred, content, crop, inside_bars, whole
from vrbench.video.pictures import Pixels

SAMPLES, DRAWN_PX = 128, 512
# By these factors a place must explain more than an earlier and likelier one, and one found by search than them all.
BETTER, FAR_BETTER = 1.01, 1.05
SEARCH_STEPS, MOVES_A_STEP = (0.02, 0.01, 0.005, 0.0025), 6
# Of the margins, only this share of the content's size is looked at, or wide ones would outweigh it.
MARGIN_SAMPLED = 0.06
_OUTWARD = np.array([-1, -1, 1, 1])


def likely_places(pixels: Pixels, game: Game[Any]) -> list[Edges]:
    """Where a program that pads pictures puts one, the likeliest first."""
    size, everything = np.array([game.level.width, game.level.height]), whole(pixels)
    fitted = [centred(pixels, size[0] / size[1], place) for place in (0.5, 0, 1)]
    corner = (everything[2:] - size) // 2
    return [everything, fitted[0], np.concatenate([corner, corner + size]), inside_bars(pixels), *fitted[1:]]


def inside_padding(pixels: Pixels, game: Game[Any]) -> Edges:
    size = game.level.width, game.level.height
    everything = whole(pixels)
    if (everything[2:] == size).all() or ((shown := content(pixels)) == everything).all():
        return everything
    layout = _Layout(game, pixels, shown)
    # Only what is flat may be cut off, give or take a blurred edge.
    slack = 2 + everything[2:].max() / 200
    best, most = everything, 0.0
    for place in likely_places(pixels, game):
        possible = ((place - shown) * _OUTWARD >= -slack).all() and ((everything - place) * _OUTWARD >= 0).all()
        if possible and (explained := layout.explains(place)) > BETTER * most:
            best, most = place, explained
    # Padding in the background's own colour leaves no edge to go by.
    found = layout.search()
    if layout.explains(found) > FAR_BETTER * most and ((found - shown) * _OUTWARD >= -slack).all():
        return found.clip(0, np.tile(everything[2:], 2))
    return best


def share_explained(pixels: Pixels, game: Game[Any], place: Edges) -> float:
    """Of the variance of the picture's colours at `place`, the share that the level's layout accounts for."""
    layout = _Layout(game, pixels, place)
    return layout.explains(place) / (layout.variance + 1)


class _Layout:
    """The level's regions, each of one colour in any skin, against samples of the picture's content."""

    def __init__(self, game: Game[Any], pixels: Pixels, shown: Edges) -> None:
        self._shown = shown
        self._regions, self._drawn_content = _drawn_regions(game)
        # Region 0 is all around the level.
        self._regions = np.pad(self._regions + 1, 1)
        margins = _OUTWARD * np.tile(shown[2:] - shown[:2], 2) * MARGIN_SAMPLED
        part = (shown + margins).round().clip(0, np.tile(whole(pixels)[2:], 2))
        samples = cv2.resize(crop(pixels, part), (SAMPLES, SAMPLES), interpolation=cv2.INTER_AREA).reshape(-1, 3)
        self._colours = np.ascontiguousarray((samples - samples.mean(axis=0)).T)
        self._samples_xy = part[:2] + (np.arange(SAMPLES)[:, None] + 0.5) / SAMPLES * (part[2:] - part[:2])

    @property
    def variance(self) -> float:
        return float(np.square(self._colours).sum())

    def explains(self, place: Edges) -> float:
        """The variance of the samples that the regions' mean colours account for, with the level at `place`."""
        size_xy = np.array(self._regions.shape[::-1]) - 2
        shares_xy = (self._samples_xy - place[:2]) / (place[2:] - place[:2])
        x, y = (shares_xy * size_xy + 1).clip(0, size_xy + 1).astype(int).T
        regions = self._regions[y[:, None], x].ravel()
        sums = np.stack([np.bincount(regions, channel) for channel in self._colours])
        return float((sums**2 / np.bincount(regions).clip(1)).sum())

    def search(self) -> Edges:
        """From where the drawing's content covers the picture's, move one edge at a time while that explains more."""
        drawn, shown = self._drawn_content, self._shown
        size = (shown[2:] - shown[:2]) / (drawn[2:] - drawn[:2])
        place = np.concatenate([corner := shown[:2] - drawn[:2] * size, corner + size])
        most = self.explains(place)
        for step in SEARCH_STEPS:
            moves = np.concatenate([np.eye(4), -np.eye(4)]) * np.tile(size, 2) * step
            for _ in range(MOVES_A_STEP):
                explained = [self.explains(place + move) for move in moves]
                if max(explained) <= most:
                    break
                place, most = place + moves[np.argmax(explained)], max(explained)
        return place


def _drawn_regions(game: Game[Any]) -> tuple[NDArray[np.int64], Edges]:
    """A region for each colour of the plain skin. Also, in shares of the level, all that is unlike its border."""
    from vrbench.games.filming import picture  # It loads torch.
    from vrbench.render.skins.lookup import find_skin

    drawn = picture(game, find_skin(game.skin_spec), (DRAWN_PX, DRAWN_PX)).permute(1, 2, 0).contiguous().numpy()
    return (drawn >> 5).astype(np.int64) @ (64, 8, 1), content(drawn) / DRAWN_PX
