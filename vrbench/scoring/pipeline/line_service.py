"""The side of scoring for answers that are a drawn line: an image or a video in, and its Track out."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import cv2
import torch

from vrbench.engine.engine import video_error
from vrbench.engine.videos import VideoFacts
from vrbench.errors import InputError
from vrbench.games.solution import TooLargeError
from vrbench.levels.dataset import LevelFiles
from vrbench.levels.folders import is_still
from vrbench.levels.state_file import read_level
from vrbench.records.machine import describe_device
from vrbench.records.memory_cache import MemoryCache, file_stamp
from vrbench.referee.lines import LineLevel, judge_line, last_steady_frame
from vrbench.scoring.optimal_route import OptimalRoutes
from vrbench.scoring.pipeline.cpu_work import CpuWork
from vrbench.scoring.pipeline.tasks import LineFaults, PoolFacts, Task, Track, VideoTask
from vrbench.scoring.settings import LEVELS_TOGETHER, ScoreSettings
from vrbench.video.frame_decoder import FrameDecoder
from vrbench.video.pictures import Pixels, read_picture
from vrbench.workers.cores import one_thread_an_operation

STILL_DECODER = "pillow"


class LineService:
    """A TrackingPool in this process, on `threads` of the CPU. `on_step` is called as each answer is done."""

    def __init__(self, settings: ScoreSettings, threads: int, on_step: Callable[[], None] = lambda: None) -> None:
        self._settings, self._on_step, self._work, self.capacity = settings, on_step, CpuWork(settings), threads
        self._levels = MemoryCache[LineLevel](2 * LEVELS_TOGETHER)
        self._routes = MemoryCache[OptimalRoutes | None](2 * LEVELS_TOGETHER)
        self._resources = ExitStack()
        self._resources.enter_context(one_thread_an_operation())
        self._resources.callback(cv2.setNumThreads, cv2.getNumThreads())
        cv2.setNumThreads(1)
        self._threads = ThreadPoolExecutor(threads, "vrbench-lines")
        self._resources.callback(self._threads.shutdown, cancel_futures=True)
        self.facts = PoolFacts("cpu", describe_device(torch.device("cpu")), "pyav", "lines are judged on the CPU")

    def submit(self, task: Task) -> Future[Any]:
        if isinstance(task, VideoTask):
            return self._threads.submit(self._track, task)
        return self._work.submit(("measure", task))

    def close(self) -> None:
        self._resources.close()

    def _track(self, task: VideoTask) -> Track:
        try:
            return self._judge(task)
        except Exception as error:  # Whatever a level or the referee raises, it must cost only this answer.
            raise video_error(task.path, error) from error
        finally:
            self._on_step()

    def _judge(self, task: VideoTask) -> Track:
        files = task.files
        assert files
        key = files, file_stamp(files.state), file_stamp(files.image)
        level = self._levels.get(key, lambda: _line_level(files))
        answer = last_steady_frame(task.path)
        judged = judge_line(level, answer.pixels, answer.frame, self._settings.fidelity_pixel_threshold)
        routes = None if judged.optimal else self._routes.get(key, lambda: _optimal_routes(files, level))
        best_xy = judged.route_xy if judged.optimal else None
        if routes:
            best_xy = routes.best_fit(judged.route_xy, self._settings.threshold)
        (height, width), corner_xy, extent_xy = answer.pixels.shape[:2], judged.board_xywh[:2], judged.board_xywh[2:]
        facts = VideoFacts(width, height, answer.frames, answer.fps or 0, "pyav" if answer.fps else STILL_DECODER, None)
        faults = {
            kind: (corner_xy[0] + x * extent_xy[0], corner_xy[1] + y * extent_xy[1])
            for kind, (x, y) in judged.fault_xy.items()
        }
        return Track(
            facts,
            judged.board_xywh,
            judged.route_xy * extent_xy + corner_xy,
            None,
            judged.fidelity,
            judged.verdict,
            game=level.level.game,
            goal_xyxy=_arrival_box(judged.verdict.reached_goal),
            route=best_xy,
            move_path_xy=judged.route_xy,
            line=LineFaults(answer.frame, faults),
        )


def _line_level(files: LevelFiles) -> LineLevel:
    if not files.picture:
        raise InputError(f"{files.state}: answer=line needs the level's picture, in images/")
    level, pixels = read_level(files.state), given_picture(files.picture)
    with _naming(files.state):
        return LineLevel(level, pixels)


def _optimal_routes(files: LevelFiles, level: LineLevel) -> OptimalRoutes | None:
    with _naming(files.state), suppress(TooLargeError):
        return OptimalRoutes(level.game)
    return None


@contextmanager
def _naming(state: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{state}: {error}") from error


def given_picture(path: Path) -> Pixels:
    """An image, or a video's first frame."""
    if is_still(path):
        return read_picture(path)
    with closing(FrameDecoder(path)) as video:
        return video.next_rgb()


def _arrival_box(reached: bool) -> tuple[float, float, float, float]:
    """A box that holds any route, or none: the ink may reach the goal by a way that is no part of the route."""
    return (-1, -1, 2, 2) if reached else (2, 2, -1, -1)
