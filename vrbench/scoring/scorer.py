"""Pairings in, results out, in the same order: each video is tracked, given its solutions' paths, and measured."""

import math
import os
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from vrbench.errors import InputError
from vrbench.games.registry import game_aliases
from vrbench.levels.dataset import LevelFiles
from vrbench.records.results import VideoResult
from vrbench.scoring.pairing import Pairing
from vrbench.scoring.pipeline.pool import open_pool
from vrbench.scoring.pipeline.solution_paths import SolutionPaths
from vrbench.scoring.pipeline.tasks import PathComparison, PathXY, Track, VideoTask
from vrbench.scoring.settings import LEVELS_TOGETHER, Hardware, ScoreSettings

MIN_LOOKAHEAD = 32
MEASURED_TOGETHER = 64
# Measuring several videos costs little more than one, so those that come this soon after the last group gather.
GATHER_S = 0.5
# This bounds the results that wait for an earlier one, at some 10 kB each.
REORDERED_TOGETHER = 8192
SOLVER = "solver"


@dataclass(eq=False)
class Scored:
    """A result, with the tracked paths and the best solution's path (pixels) if it has them."""

    pairing: Pairing
    result: VideoResult
    track: Track | None = None
    solution_xy: PathXY | None = None


@dataclass(eq=False)
class _Work:
    """`measuring` is shared by a group, in which this is number `row`."""

    scored: Scored
    tracking: Future[Track] | None = None
    solutions: dict[str, Future[PathXY]] = field(default_factory=dict)
    measuring: Future[list[dict[str, Any]]] | None = None
    row: int = 0

    def fail(self, error: InputError) -> None:
        self.scored.result.status, self.scored.result.error = "error", str(error)
        self.scored.track, self.tracking, self.solutions = None, None, {}

    def ready(self) -> bool:
        return all(future.done() for future in (self.tracking, *self.solutions.values(), self.measuring) if future)


class Scorer:
    """Use it in a `with` block, which holds the decoders and workers. Ray's must be able to see `folders`.

    `videos` is about how many will be scored. A long run on the CPU gets more processes.
    """

    def __init__(
        self,
        settings: ScoreSettings | None = None,
        hardware: Hardware | None = None,
        folders: Sequence[Path | str] = (),
        videos: int = 0,
    ) -> None:
        self.settings, hardware = settings or ScoreSettings(), hardware or Hardware()
        self.pool = open_pool(self.settings, hardware, list(map(Path, folders)), videos)
        self.device_name = self.pool.facts.device_name
        self._solution_paths = SolutionPaths(self.pool, self.settings)
        robust_auto = self.settings.solutions == "auto" and self.settings.tracker == "robust"
        self._choice = "both" if robust_auto else self.settings.solutions
        self._open_in: int | None = os.getpid()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._open_in = None
        self.pool.close()

    def score(self, pairings: Iterable[Pairing]) -> Iterator[Scored]:
        """One Scored for each pairing, in order. A video that can't be scored gives a result with status `error`.

        A sequence is worked through level by level. Any other iterable is taken as it comes.
        """
        if not isinstance(pairings, Sequence):
            return self._score_as_given(pairings)
        order = [
            start + index
            for start in range(0, len(pairings), REORDERED_TOGETHER)
            for index in level_by_level(pairings[start : start + REORDERED_TOGETHER])
        ]
        return _restore_order(self._score_as_given(pairings[index] for index in order), order)

    def _score_as_given(self, pairings: Iterable[Pairing]) -> Iterator[Scored]:
        tracked = (work for group in self._look_ahead(map(self._start, pairings)) for work in group)
        solved = self._look_ahead(map(self._request_solutions, tracked), GATHER_S)
        measured = (work for group in solved for work in self._request_metrics(group))
        for group in self._look_ahead(measured):
            yield from map(_finish, group)

    def _look_ahead(self, works: Iterable[_Work], gather_s: float = 0) -> Iterator[list[_Work]]:
        """Draw far enough ahead to keep the pool busy. A group is the oldest work and those after it that are ready."""
        waiting, due = deque[_Work](), 0.0

        def take() -> list[_Work]:
            group = [waiting.popleft()]
            while waiting and len(group) < MEASURED_TOGETHER and waiting[0].ready():
                group.append(waiting.popleft())
            return group

        for work in works:
            self._require_open()
            waiting.append(work)
            full = len(waiting) > max(4 * self.pool.capacity, MIN_LOOKAHEAD)
            if full or (waiting[0].ready() and (len(waiting) >= MEASURED_TOGETHER or time.monotonic() >= due)):
                due = time.monotonic() + gather_s
                yield take()
        while waiting:
            self._require_open()
            yield take()

    def _require_open(self) -> None:
        if self._open_in != os.getpid():
            raise RuntimeError("a Scorer's results must be read in its `with` block, in the process that opened it")

    def _start(self, pairing: Pairing) -> _Work:
        result = VideoResult(pairing.name, pairing.model, sample=pairing.sample, step=pairing.step)
        result.threshold, result.num_samples = self.settings.threshold, self.settings.num_samples
        work, files = _Work(Scored(pairing, result)), pairing.level
        if files is None:
            work.fail(InputError(pairing.error))
            return work
        result.split, result.game, result.skin = files.split, files.game, files.skin
        result.difficulty, result.level = files.difficulty, files.name
        if pairing.video is None:
            result.status = "missing"
            return work
        if self._choice == "videos" and not files.solutions:
            work.fail(InputError(f"{files.state}: the level has no solution video; solutions=auto would solve it"))
            return work
        fits_route = not files.solutions or self._choice in ("solver", "both")
        watched = files if self.settings.needs_preparing else None
        work.tracking = self.pool.submit(VideoTask(pairing.video, files.state, files=watched, fits_route=fits_route))
        return work

    def _ground_truth(self, files: LevelFiles, track: Track) -> tuple[Sequence[Path], PathXY | None]:
        if track.line:
            assert not isinstance(track.route, str)
            return (), track.route
        if track.route is None or (files.solutions and track.game not in game_aliases()):
            return files.solutions, None
        if isinstance(track.route, str):
            raise InputError(track.route if files.solutions else f"{track.route} (and the level has no solution video)")
        return files.solutions if self._choice == "both" else (), track.route

    def _request_solutions(self, work: _Work) -> _Work:
        if work.tracking and (files := work.scored.pairing.level):
            try:
                work.scored.track = track = work.tracking.result()
                videos, route_xy = self._ground_truth(files, track)
                size = track.facts.width, track.facts.height
                for video in videos:
                    work.solutions[video.name] = self._solution_paths.request(video, files, *size)
                if route_xy is not None:
                    work.solutions[SOLVER] = route = Future[PathXY]()
                    route.set_result(route_xy)
            except InputError as error:
                work.fail(error)
        return work

    def _request_metrics(self, group: list[_Work]) -> list[_Work]:
        if works := [work for work in group if _can_be_measured(work)]:
            measuring = self.pool.submit([_comparison(work) for work in works])
            for row, work in enumerate(works):
                work.measuring, work.row = measuring, row
        return group


def _restore_order(results: Iterator[Scored], order: Sequence[int]) -> Iterator[Scored]:
    early, due = {}, 0
    for index, scored in zip(order, results, strict=True):
        early[index] = scored
        while due in early:
            yield early.pop(due)
            due += 1


def _can_be_measured(work: _Work) -> bool:
    """Wait for its solutions. One that can't be read fails the video, whose numbers would be against the wrong set."""
    try:
        for path in work.solutions.values():
            path.result()
    except InputError as error:
        work.fail(InputError(f"solution video {error}"))
    return work.scored.track is not None


def _comparison(work: _Work) -> PathComparison:
    track = work.scored.track
    assert track
    subject_xy = track.normalised(track.path_xy if track.box_xy is None else track.box_xy)
    solutions_xy = [path.result() for path in work.solutions.values()]
    return PathComparison(track.measured_xy, subject_xy, track.goal_xyxy, solutions_xy)


def _finish(work: _Work) -> Scored:
    if work.measuring:
        try:
            _fill(work, work.measuring.result()[work.row])
        except InputError as error:
            work.fail(InputError(f"{work.scored.pairing.video}: its paths can't be measured: {error}"))
    return work.scored


def _fill(work: _Work, metrics: dict[str, Any]) -> None:
    result, track = work.scored.result, work.scored.track
    assert track
    result.sr, result.gen_length, result.mf = metrics["sr"], metrics["gen_length"], track.mf
    result.solutions = len(work.solutions)
    result.frames, result.width, result.height = track.facts.frames, track.facts.width, track.facts.height
    result.decoder, result.fps = track.facts.decoder, track.facts.fps or None
    if track.verdict:
        vars(result).update(vars(track.verdict))
    if work.solutions:
        result.pr, result.em, result.gt_length = metrics["pr"], metrics["em"], metrics["gt_length"]
        result.sd = None if math.isnan(metrics["sd"]) else metrics["sd"]
        result.best_solution = best = list(work.solutions)[metrics["best"]]
        work.scored.solution_xy = track.in_pixels(work.solutions[best].result())


def level_by_level(pairings: Sequence[Pairing]) -> list[int]:
    """Indices into `pairings`: all the videos of a few levels, then of the next few, so that each is prepared once."""
    levels: dict[Path | None, list[int]] = {}
    for index, pairing in enumerate(pairings):
        levels.setdefault(pairing.level.state if pairing.level else None, []).append(index)
    places = (
        (number // LEVELS_TOGETHER, turn, index)
        for number, indices in enumerate(levels.values())
        for turn, index in enumerate(indices)
    )
    return [index for _, _, index in sorted(places)]
