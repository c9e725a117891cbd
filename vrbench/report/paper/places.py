"""Where on the board each failing video failed, in board widths and heights."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from vrbench.errors import InputError
from vrbench.levels.dataset import LevelFiles
from vrbench.levels.level import Level
from vrbench.levels.padding import centred, read_padding, view_of
from vrbench.levels.state_file import read_level
from vrbench.records.results import VideoResult
from vrbench.report.outcomes import Outcomes
from vrbench.report.paper.routes import failure, read_routes
from vrbench.report.run_levels import RunLevels
from vrbench.report.runs import Run
from vrbench.report.studies import spread
from vrbench.video.frame_decoder import frames_at
from vrbench.video.pictures import Pixels, read_picture

# In the player's boxes: how far from the level's start a path may begin, for a framing to be believed.
START_TOLERANCE = 0.75
GRID = 12
LEAST_FAILURES = 2


class Place(NamedTuple):
    model: str
    video: str
    kind: str
    frame: int
    x: float
    y: float
    level: LevelFiles
    reviewed: bool


class _Framings(NamedTuple):
    """A failure's place [F, 2] in each way that a level may lie in the frame, and how far each misses the start [F]."""

    place: Place
    group: Hashable
    xy: np.ndarray
    misses: np.ndarray


def failure_places(
    table: Outcomes, runs: Sequence[Run], levels: RunLevels, most_levels: int | None = None, most: int | None = None
) -> tuple[list[Place], list[str]]:
    """The places, and notes on the failures left out. At most `most` failures are read, of `most_levels` levels."""
    failed = np.flatnonzero((table.success == 0) & (table.status == "ok"))
    rows = failed[[isinstance(record, VideoResult) for record in table.record[failed]]] if len(failed) else failed
    chosen = spread(rows[np.isin(table.item[rows], spread(np.unique(table.item[rows]), most_levels))], most)
    row_of = {id(table.record[row]): row for row in chosen if failure(table.record[row])}
    level_at, padding_at, framings = cache(read_level), cache(read_padding), cache(_framings)
    found = []
    for result, route in chain.from_iterable(read_routes(run, row_of) for run in runs):
        row, fault = row_of[id(result)], failure(result)
        assert fault
        if not (result.width and result.height):
            continue
        with suppress(InputError):  # Its level is gone or damaged.
            files, (xy, board) = levels.of_row(table, row), route.place(fault)
            level, size = level_at(files.state), (result.width, result.height)
            boards = framings(level, padding_at(files.folder), *size) if board is None else board[None]
            misses = _misses(level, boards, route.path_xy[0]) if board is None else np.zeros(1)
            reviewed = result.review is not None
            place = Place(table.model[row], result.video or "", fault.kind, fault.frame, 0, 0, files, reviewed)
            group = place.model, *size, level.width, level.height, len(boards)
            found.append(_Framings(place, group, (xy - boards[:, :2]) / boards[:, 2:], misses))
    places = _settled(found)
    notes = [f"{len(chosen):,} of the {len(rows):,} failures, drawn at random."] * (len(chosen) < len(rows))
    if unplaced := len(chosen) - len(places):
        notes.append(f"Left out, with no fault, path, level or known framing to place them by: {unplaced:,}.")
    if corrected := sum(place.reviewed for place in places):
        notes.append(f"A person's verdicts: {corrected:,}.")
    return places, notes


def telling_levels(places: Sequence[Place], most: int) -> dict[LevelFiles, list[Place]]:
    """Those with the most failures, taken from each game in turn."""
    by_game: dict[str, list[LevelFiles]] = defaultdict(list)
    for level, count in Counter(place.level for place in places).most_common():
        if count >= LEAST_FAILURES:
            by_game[level.game].append(level)
    chosen = [level for turn in zip_longest(*by_game.values()) for level in turn if level][:most]
    found: dict[LevelFiles, list[Place]] = {level: [] for level in sorted(chosen, key=lambda level: level.game)}
    for place in places:
        if place.level in found:
            found[place.level].append(place)
    return found


def level_picture(files: LevelFiles) -> Pixels | None:
    """The board alone [H, W, 3], or None if the level has no picture that can be read."""
    with suppress(InputError):
        level = read_level(files.state)
        frames = chain.from_iterable(frames_at(video, [0]) for video in files.solutions[:1])
        pixels = read_picture(files.image) if files.image else next(frames, None)
        if pixels is None or pixels.shape[:2] == (level.height, level.width):
            return pixels
        from vrbench.reading.board import crop_board, likeliest_board  # It loads OpenCV, which most reports do without.

        return crop_board(pixels, likeliest_board(pixels, level))
    return None


def _framings(level: Level, padded_to: tuple[int, int] | None, width: int, height: int) -> np.ndarray:
    """[F, 4]: padded as the dataset's videos are, stretched, fitted between bars, and cropped to fill the frame."""
    filling = np.multiply((level.width, level.height), max(width / level.width, height / level.height))
    cropped = *((np.array([width, height]) - filling) / 2), *filling
    as_dataset = view_of(level, padded_to, width, height)
    return np.array([as_dataset, (0, 0, width, height), centred(level, (width, height)), cropped], float)


def _misses(level: Level, boards: np.ndarray, first_xy: np.ndarray) -> np.ndarray:
    level_xy = (first_xy - boards[:, :2]) / boards[:, 2:] * (level.width, level.height)
    return np.asarray(np.abs(level_xy - level.player.bbox.centre_xy).max(1) / level.player.bbox.width)


def _settled(found: Sequence[_Framings]) -> list[Place]:
    """A run stores the level's rectangle only if it moves. Otherwise the path's start tells how it was framed.

    A start near the centre fits every framing, so the model's other videos of that size have a say.
    """
    groups = defaultdict(list)
    for each in found:
        groups[each.group].append(each.misses)
    usual = {group: np.minimum(misses, 2 * START_TOLERANCE).mean(0) for group, misses in groups.items()}
    places = []
    for each in found:
        if (fits := each.misses <= START_TOLERANCE).any():
            x, y = each.xy[np.where(fits, each.misses + usual[each.group], np.inf).argmin()].clip(0, 1).tolist()
            places.append(each.place._replace(x=x, y=y))
    return places
