"""Where on the board each failing video failed, in board widths and heights."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from vrbench.errors import InputError
from vrbench.levels.dataset import LevelFiles
from vrbench.levels.level import Level
from vrbench.levels.padding import read_padding, view_of
from vrbench.levels.state_file import read_level
from vrbench.records.results import VideoResult
from vrbench.report.outcomes import Outcomes
from vrbench.report.paper.routes import StoredRoute, failure, read_routes
from vrbench.report.run_levels import RunLevels
from vrbench.report.runs import Run
from vrbench.report.studies import spread
from vrbench.video.frame_decoder import frames_at
from vrbench.video.pictures import Pixels, read_picture

# In the player's boxes: how far from the level's start a path may begin, for an assumed framing to be believed.
START_TOLERANCE = 0.75
GRID = 12
LEAST_FAILURES = 2


class FailurePlace(NamedTuple):
    model: str
    video: str
    kind: str
    frame: int
    x: float
    y: float
    level: LevelFiles
    reviewed: bool


def failure_places(
    table: Outcomes, runs: Sequence[Run], levels: RunLevels, most_levels: int | None = None, most: int | None = None
) -> tuple[list[FailurePlace], list[str]]:
    """The places, and notes on the failures left out. At most `most` failures are read, of `most_levels` levels."""
    failed = np.flatnonzero((table.success == 0) & (table.status == "ok"))
    rows = failed[[isinstance(record, VideoResult) for record in table.record[failed]]] if len(failed) else failed
    chosen = spread(rows[np.isin(table.item[rows], spread(np.unique(table.item[rows]), most_levels))], most)
    row_of = {id(table.record[row]): row for row in chosen if failure(table.record[row])}
    level_at, padding_at, places = cache(read_level), cache(read_padding), []
    for result, route in chain.from_iterable(read_routes(run, row_of) for run in runs):
        row, fault = row_of[id(result)], failure(result)
        assert fault
        with suppress(InputError):  # Its level is gone or damaged.
            files = levels.of_row(table, row)
            framed = (
                _assumed(route, level_at(files.state), padding_at(files.folder)) if route.boards_xywh is None else route
            )
            if framed and (xy := framed.place(fault)) is not None and np.isfinite(xy).all():
                (x, y), reviewed = xy.clip(0, 1).tolist(), result.review is not None
                places.append(
                    FailurePlace(table.model[row], result.video or "", fault.kind, fault.frame, x, y, files, reviewed)
                )
    notes = [f"{len(chosen):,} of the {len(rows):,} failures, drawn at random."] * (len(chosen) < len(rows))
    if unplaced := len(chosen) - len(places):
        notes.append(f"Left out, with no fault, path, level or known framing to place them by: {unplaced:,}.")
    if corrected := sum(place.reviewed for place in places):
        notes.append(f"A person's verdicts: {corrected:,}.")
    return places, notes


def telling_levels(places: Sequence[FailurePlace], most: int) -> dict[LevelFiles, list[FailurePlace]]:
    """Those with the most failures, taken from each game in turn."""
    by_game: dict[str, list[LevelFiles]] = defaultdict(list)
    for level, count in Counter(place.level for place in places).most_common():
        if count >= LEAST_FAILURES:
            by_game[level.game].append(level)
    chosen = [level for turn in zip_longest(*by_game.values()) for level in turn if level][:most]
    found: dict[LevelFiles, list[FailurePlace]] = {level: [] for level in sorted(chosen, key=lambda level: level.game)}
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


def _assumed(route: StoredRoute, level: Level, padded_to: tuple[int, int] | None) -> StoredRoute | None:
    """A row with no rectangle is framed as the dataset's videos are, if its path then begins at the level's start."""
    framed = route._replace(boards_xywh=np.array([view_of(level, padded_to, *route.size_xy)], float))
    start_xy, box = framed.on_board(route.path_xy[:1]) * (level.width, level.height), level.player.bbox
    return framed if np.abs(start_xy - box.centre_xy).max() <= START_TOLERANCE * box.width else None
