"""The robust tracker's pass over the frames. It keeps a few numbers of each, and no pixels.

The rules for when a tile is held, and when contrast and the camera are not measured again, are part of the tracker's
definition, so every device follows them. All else that the CPU skips changes no bit of the result.
"""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vrbench.kernels.clip_views import ClipViews
from vrbench.kernels.frame_format import COUNT, HEIGHT, WIDTH
from vrbench.kernels.frames import FrameBatch
from vrbench.kernels.watch.inputs import Notes, Spread, Start, Watch, note_shapes
from vrbench.tracking.robust.camera import first_guesses
from vrbench.tracking.robust.colours import planes_to_ycc
from vrbench.tracking.robust.keyframes import FrameNotes, KeyframeSelector
from vrbench.tracking.robust.template import SIGHTINGS, LevelTemplate
from vrbench.tracking.robust.thin_walls import note_changed_walls

NOTES = (*note_shapes(SIGHTINGS), "grey")
# After a fresh start a row goes on by this many frames at a time, since the next would discard those after it.
CAREFUL_FRAMES = 8

Rows = NDArray[np.int64]


class Watcher:
    """Rows join and leave between runs of frames. The notes on a frame are, each [B, length, ...]:

    camera [4]: the level's rectangle in the frame. misfit: the share of it that doesn't match the picture.
    sightings [5, K, 4]: in each evidence map, x, y (in level widths and heights), strength (1 is as in the picture)
        and roundness.
    unlikeness [2, K]: of those of the player and the boxes. goal_changed: the share of the goal that no longer shows.
    fading [3]: the share that has gone of each of the picture's contrasts (see `kernels.contrast`).
    grey [3]: zeros, or for a frame compared with the picture in grey, 1 and that template's clarity and contrast.
    lettering [LINES, 3], and tile_unlikeness [K] of the flipped sightings: see `kernels.overlay`.

    A row starts afresh at each new keyframe. `observe` waits for the device once, and more only in such a run.
    `spread` maps a function over the rows on the CPU, in threads if it likes.
    """

    def __init__(self, device: torch.device, spread: Spread = map) -> None:
        self._device, self._watch = device, _form_for(device, spread)
        self._selectors: list[KeyframeSelector] = []
        # The rows after those: their first frames are read back with the next run.
        self._joined: list[tuple[LevelTemplate, Tensor]] = []

    def add(self, first: FrameBatch | ClipViews, templates: Sequence[LevelTemplate]) -> Notes:
        views = _views(first)
        starts = [
            self._start(template, layout) for template, layout in zip(templates, views.layout.tolist(), strict=True)
        ]
        notes = self._watch.add(views, starts)
        self._joined += zip(templates, _summary(notes).unbind(), strict=True)
        self._note_thin_walls(notes, views, templates)
        return notes | {"grey": torch.zeros_like(notes["fading"])}

    def observe(self, frames: FrameBatch | ClipViews) -> Notes:
        views = _views(frames)
        notes, counts = self._watch.observe(views), views.layout[:, COUNT]
        grey = np.zeros((len(views), views.length, 3), np.float32)
        # For each row, the frames that its selector has checked, and that the watch has been through.
        checked, watched = np.zeros_like(counts), counts.copy()
        while True:
            if doubted := self._check(self._read_back(notes), checked, watched, grey):
                for row in self._start_afresh(views, doubted, checked, notes):
                    watched[row] = checked[row]
                    grey[row, checked[row] - 1] = _grey_note(self._selectors[row])
            if (checked == counts).all():
                self._note_thin_walls(notes, views, [selector.template for selector in self._selectors])
                return notes | {"grey": torch.from_numpy(grey).to(self._device, non_blocking=True)}
            if (watched < counts).any():
                stops = np.minimum(watched + CAREFUL_FRAMES, counts)
                later = self._watch.observe(views.pieces(np.arange(len(views)), watched, stops))
                for row in np.flatnonzero(stops > watched).tolist():
                    _copy(later, row, notes, row, slice(watched[row], stops[row]))
                watched = stops

    def keep(self, rows: Tensor) -> None:
        kept, old = rows.tolist(), len(self._selectors)
        self._watch.keep(kept)
        self._selectors = [self._selectors[row] for row in kept if row < old]
        self._joined = [self._joined[row - old] for row in kept if row >= old]

    def _note_thin_walls(self, notes: Notes, views: ClipViews, templates: Sequence[LevelTemplate]) -> None:
        for row, template in enumerate(templates):
            if template.thin_walls:
                note_changed_walls(notes, views, row, template.thin_walls.to(self._device))

    def _start(
        self, template: LevelTemplate, layout: list[int], *, grey: bool = False, camera: Sequence[float] | None = None
    ) -> Start:
        guesses = first_guesses(
            template.level.width / template.level.height, layout[WIDTH] / layout[HEIGHT], template.board.tolist()
        )
        if camera is not None:
            guesses[:] = camera
        seen, contrast = template.in_grey if grey else template, np.array(template.picture_contrast, np.float32)
        to_ycc = planes_to_ycc(layout)
        if template.grey:  # Colours that the picture lacks would all count as changes.
            to_ycc[1:] = 0, 0, 0, 128
        return Start(seen.on(self._device), seen.sightings, to_ycc, guesses, seen.bare, contrast)

    def _read_back(self, notes: Notes) -> NDArray[np.float32]:
        summary, joined = _summary(notes), len(self._joined)
        lines = _to_host(torch.cat([*(first for _, first in self._joined), summary.flatten(0, 1)]))
        for (template, _), line in zip(self._joined, lines[:joined].tolist(), strict=True):
            self._selectors.append(KeyframeSelector(template, _glimpse(line)))
        self._joined = []
        return lines[joined:].reshape(summary.shape)

    def _check(
        self, summary: NDArray[np.float32], checked: Rows, watched: Rows, grey: NDArray[np.float32]
    ) -> dict[int, FrameNotes]:
        """Advance `checked` to `watched`, or to just past a row's first frame that doubts its keyframe."""
        doubted = {}
        for row in np.flatnonzero(checked < watched).tolist():
            selector, start, stop = self._selectors[row], int(checked[row]), int(watched[row])
            last = None
            for index, line in enumerate(summary[row, start:stop].tolist(), start):
                repeats, last = line == last, line
                if not (repeats and selector.at_rest) and selector.is_doubted_by(frame := _glimpse(line)):
                    doubted[row], stop = frame, index + 1
                    break
            checked[row], grey[row, start:stop] = stop, _grey_note(selector)
        return doubted

    def _start_afresh(self, views: ClipViews, doubted: dict[int, FrameNotes], stops: Rows, notes: Notes) -> list[int]:
        """Try each row's last checked frame as a first one. Returns the rows whose keyframe it now is."""
        rows, starts = np.array(list(doubted)), []
        for row, frame in doubted.items():
            selector = self._selectors[row]
            grey, camera = selector.sees_grey(frame), selector.camera_for(frame)
            starts.append(self._start(selector.template, views.layout[row].tolist(), grey=grey, camera=camera))
        trial = self._watch.add(views.pieces(rows, stops[rows] - 1, stops[rows]), starts)
        order, moved = list(range(len(views))), []
        for place, (row, (line,)) in enumerate(zip(doubted, _to_host(_summary(trial)).tolist(), strict=True)):
            if self._selectors[row].moves_to(doubted[row], _glimpse(line)):
                order[row] = len(views) + place
                moved.append(row)
                _copy(trial, place, notes, row, slice(stops[row] - 1, stops[row]))
        self._watch.keep(order)
        return moved


def _form_for(device: torch.device, spread: Spread) -> Watch:
    if device.type == "cpu":
        from vrbench.kernels.watch.cpu import CpuWatch

        return CpuWatch(spread)
    from vrbench.kernels.watch.batched import BatchedWatch

    return BatchedWatch(device)


def _views(frames: FrameBatch | ClipViews) -> ClipViews:
    return ClipViews.of_batch(frames) if isinstance(frames, FrameBatch) else frames


def _summary(notes: Notes) -> Tensor:
    return torch.cat([notes["fading"], notes["misfit"][..., None], notes["camera"]], dim=-1)


def _to_host(lines: Tensor) -> NDArray[np.float32]:
    return lines.cpu().numpy()


def _glimpse(line: list[float]) -> FrameNotes:
    deviation, _, chroma_range, misfit, *camera = line
    return FrameNotes(1 - deviation, 1 - chroma_range, misfit, camera)


def _grey_note(selector: KeyframeSelector) -> tuple[float, float, float]:
    return (1, selector.template.in_grey.clarity, selector.template.in_grey.contrast) if selector.grey else (0, 0, 0)


def _copy(source: Notes, source_row: int, notes: Notes, row: int, frames: slice) -> None:
    """A row's first frames, to `frames` of a row of `notes`, which may have room for more sightings."""
    for name, values in source.items():
        room = tuple(slice(size) for size in values.shape[2:])
        notes[name][row, frames][(slice(None), *room)] = values[source_row, : frames.stop - frames.start]
