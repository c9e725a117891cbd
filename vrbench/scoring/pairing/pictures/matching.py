"""Finding a video's level by its first frame. It imports no torch.

Coarse thumbnails of all levels say where in the frame the board is, and roughly which. That part, aligned and in the
level's colours, is ranked against finer ones. The nearest are then compared closely, since one cell may set them apart.
"""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vrbench.levels.dataset import LevelFiles
from vrbench.scoring.pairing.pictures.comparison import MOST_SIDE, LevelPicture, Likeness
from vrbench.scoring.pairing.pictures.stills import StillReaders
from vrbench.scoring.pairing.pictures.thumbnails import COARSE, FINE, squared, thumbnails_of
from vrbench.video.margins import Edges, centred, content, crop, inside_bars, whole
from vrbench.video.pictures import Pixels

FRAME_PX, VIDEOS_TOGETHER, LEVELS_TOGETHER, REFERENCES_KEPT = 768, 64, 2048, 512
ASPECTS_TRIED, LEADS, NEAREST, MOST_NAMED = 8, 3, 4, 16
# The worst spot of a level's own frame differs by less than this, in levels of 255.
MOST_MISFIT = 22.0
# A level that fits is ruled out by one that differs less by this factor, and by these levels.
CLEARLY, MISFIT_SLACK, TINT_SLACK = 2.0, 4.0, 4.0

Found = dict[int, Likeness]


def match_by_picture(videos: Sequence[Path], levels: Sequence[LevelFiles]) -> list[list[LevelFiles]]:
    """For each video: one level if it is sure, several (the likeliest first) if in doubt, else none.

    A video has none if it can't be read or shows no level of these.
    """
    matches: list[list[LevelFiles]] = []
    with closing(StillReaders()) as readers:
        index = PictureIndex(levels if videos else (), readers)
        for start in range(0, len(videos), VIDEOS_TOGETHER):
            stills = readers.read([Path(video) for video in videos[start : start + VIDEOS_TOGETHER]], FRAME_PX)
            found = iter(index.match([still.pixels for still in stills if still]))
            matches += [next(found) if still else [] for still in stills]
    return matches


class PictureIndex:
    def __init__(self, levels: Sequence[LevelFiles], readers: StillReaders) -> None:
        table = thumbnails_of(levels, readers)
        readable = table["aspect"] > 0
        self._levels, self._readers = [levels[row] for row in np.flatnonzero(readable).tolist()], readers
        self._fine = table["fine"][readable].reshape(-1, FINE * FINE * 3)
        self._whole, self._content = (_patterns(table[name][readable]) for name in ("whole", "content"))
        aspects = Counter(table["aspect"][readable].round(2).tolist())
        self._aspects = [aspect for aspect, _ in aspects.most_common(ASPECTS_TRIED) if aspect]
        self._reference = lru_cache(REFERENCES_KEPT)(self._read_reference)

    def match(self, frames: Sequence[Pixels]) -> list[list[LevelFiles]]:
        if not frames or not self._levels:
            return [[] for _ in frames]
        found = [self._leads(frame) for frame in frames]
        led = [
            (frame, known, min(known.values(), key=_misfit))
            for frame, known in zip(frames, found, strict=True)
            if known
        ]
        distances = self._distances(np.array([squared(lead.seen, FINE) for *_, lead in led]))
        for (frame, known, lead), row in zip(led, distances, strict=True):
            for rank, level in enumerate(_least(row, MOST_NAMED)):
                fits = self._try(level, frame, lead.place, known)
                if rank + 1 >= NEAREST and not fits:
                    break
        return [[self._levels[level] for level in _candidates(known)] for known in found]

    def _leads(self, frame: Pixels) -> Found:
        """The levels that look most like some part of the frame, compared with it until one fits."""
        fitted = (centred(frame, aspect) for aspect in self._aspects)
        places = [whole(frame), inside_bars(frame), *fitted, content(frame)]
        views = _patterns(np.stack([squared(crop(frame, place), COARSE) for place in places]))
        alike = np.concatenate([views[:-1] @ self._whole.T, views[-1:] @ self._content.T])
        known: Found = {}
        for level in _least(-alike.max(axis=0), LEADS):
            if reference := self._reference(level):
                view = int(alike[:-1, level].argmax())
                guesses = [places[view], reference.around(places[-1])]
                if alike[-1, level] > alike[view, level]:
                    guesses.reverse()
                for guess in guesses:
                    if self._try(level, frame, guess, known):
                        return known
        return known

    def _try(self, level: int, frame: Pixels, guess: Edges, known: Found) -> bool:
        """Whether the level fits. `known` keeps each level's best comparison."""
        if not (level in known and _fits(known[level])) and (reference := self._reference(level)):
            likeness = reference.compare(frame, guess)
            known[level] = min(likeness, known.get(level, likeness), key=_misfit)
        return level in known and _fits(known[level])

    def _distances(self, seen: Pixels) -> NDArray[np.float32]:
        """From thumbnails [B, FINE, FINE, 3] to every level's: [B, levels], squared, less a constant in each row."""
        rows, parts = seen.reshape(-1, self._fine.shape[1]).astype(np.float32) - 128, []
        for start in range(0, len(self._fine), LEVELS_TOGETHER):
            own = self._fine[start : start + LEVELS_TOGETHER].astype(np.float32) - 128
            parts.append(np.einsum("ij,ij->i", own, own) - 2 * rows @ own.T)
        return np.concatenate(parts, axis=1)

    def _read_reference(self, level: int) -> LevelPicture | None:
        (still,) = self._readers.read([self._levels[level]], 2 * MOST_SIDE)
        return LevelPicture(still) if still else None


def _patterns(thumbnails: Pixels) -> NDArray[np.float32]:
    """[N, S, S, 3] as rows of length 1, whose products are correlations."""
    rows = thumbnails.reshape(len(thumbnails), COARSE * COARSE, 3).astype(np.float32)
    rows = (rows - rows.mean(axis=1, keepdims=True)).reshape(len(rows), COARSE * COARSE * 3)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1)


def _least(values: NDArray[np.float32], count: int) -> list[int]:
    some = np.argpartition(values, min(count, len(values)) - 1)[:count]
    return some[np.lexsort((some, values[some]))].tolist()


def _misfit(likeness: Likeness) -> float:
    return likeness.misfit


def _fits(likeness: Likeness) -> bool:
    return likeness.misfit < MOST_MISFIT


def _candidates(known: Found) -> list[int]:
    """Levels that fit alike in shape are told apart by colour: they are one layout in several skins."""
    fitting = {level: likeness for level, likeness in known.items() if _fits(likeness)}
    if not fitting:
        return []
    most = CLEARLY * min(likeness.misfit for likeness in fitting.values()) + MISFIT_SLACK
    tints = {level: likeness.tint for level, likeness in fitting.items() if likeness.misfit <= most}
    most = CLEARLY * min(tints.values()) + TINT_SLACK
    return sorted((level for level in tints if tints[level] <= most), key=lambda level: (known[level].misfit, level))
