"""A plain OpenCV scorer that shares no code with vrbench: the yardstick for speed, and the tests' oracle.

It decodes as often as the published scorer: the output once for the player, again for a Sokoban box and again for
MF, and every solution video again for each output.
"""

import json
import multiprocessing
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from benchmarks.baseline_metrics import mask_fidelity, path_metrics
from benchmarks.baseline_trackers import Box, track

Size = tuple[int, int]


def read_frames(path: Path, size: Size | None = None) -> Iterator[np.ndarray]:
    """BGR frames, resized to `size` (width, height) where that differs from theirs."""
    capture = cv2.VideoCapture(str(path))
    try:
        readable, frame = capture.read()
        if not readable:
            raise OSError(f"can't read {path}")
        while readable:
            yield frame if size in (None, frame.shape[1::-1]) else cv2.resize(frame, size)
            readable, frame = capture.read()
    finally:
        capture.release()


def scale_box(bbox: Mapping[str, int], render_size: Size, size: Size) -> Box:
    """A state file's bbox in a video's pixels: scaled, truncated, then clamped into the frame."""
    scale_x, scale_y = size[0] / render_size[0], size[1] / render_size[1]
    x = min(max(int(bbox["x"] * scale_x), 0), size[0] - 1)
    y = min(max(int(bbox["y"] * scale_y), 0), size[1] - 1)
    width = min(max(int(bbox["width"] * scale_x), 1), size[0] - x)
    height = min(max(int(bbox["height"] * scale_y), 1), size[1] - y)
    return x, y, width, height


def solution_videos(state_path: Path) -> list[Path]:
    folder = state_path.parent.parent / "videos"
    return sorted(folder.glob(f"{state_path.stem}_*.mp4")) or [folder / f"{state_path.stem}.mp4"]


def score_video(
    state_path: Path,
    video_path: Path,
    solution_paths: Sequence[Path],
    *,
    tracker: str = "ncc",
    threshold: float = 0.05,
    num_samples: int = 1000,
    search_margin: int = 50,
    frame_step: int = 1,
    fidelity_pixel_threshold: int = 5,
) -> dict[str, Any]:
    """What `path_metrics` gives, with `mf` and `status`. An unreadable video raises OSError."""
    state = json.loads(state_path.read_bytes())
    entities = state["entities"]
    render_size = state["render"]["image_width"], state["render"]["image_height"]
    size, frame_count = _probe(video_path)

    def box_of(entity: Mapping[str, Any]) -> Box:
        return scale_box(entity["bbox"], render_size, size)

    def follow(path: Path, entity: Mapping[str, Any]) -> np.ndarray:
        return track(read_frames(path, size), box_of(entity), tracker, margin=search_margin, frame_step=frame_step)

    player, goal = entities["player"], entities["goal"]
    path_px = follow(video_path, player)
    subject_px = follow(video_path, entities["boxes"][0]) if state["game_type"] == "sokoban" else path_px
    solutions_xy = [follow(path, player) / size for path in solution_paths]
    left, top, width, height = (goal["bbox"][name] for name in ("x", "y", "width", "height"))
    goal_xyxy = (np.array([[left, top], [left + width, top + height]]) / render_size).ravel().tolist()

    metrics = path_metrics(
        path_px / size, subject_px / size, goal_xyxy, solutions_xy, threshold=threshold, num_samples=num_samples
    )
    # The published MF takes positions back from normalised ones, and the rounding can move its mask by a pixel.
    restored_px = path_px / size * size
    mf = mask_fidelity(
        read_frames(video_path), frame_count, restored_px, box_of(player), box_of(goal), fidelity_pixel_threshold
    )
    return {"status": "ok", **metrics, "mf": mf}


def score_videos(jobs: Sequence[Mapping[str, Any]], workers: int) -> list[dict[str, Any]]:
    """Score each job (the arguments of `score_video`, by name) as one task in a pool of single-threaded processes.

    Results keep the jobs' order. An unreadable video gives `{"status": "error", "error": ...}`.
    """
    # Forking a process that has started threads or CUDA can hang.
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(workers, mp_context=context, initializer=_use_one_thread) as pool:
        return list(pool.map(_score_job, jobs))


def _use_one_thread() -> None:
    cv2.setNumThreads(1)


def _score_job(job: Mapping[str, Any]) -> dict[str, Any]:
    try:
        return score_video(**job)
    except OSError as error:
        return {"status": "error", "error": str(error)}


def _probe(path: Path) -> tuple[Size, int]:
    capture = cv2.VideoCapture(str(path))
    width, height, frame_count = (
        int(capture.get(name))
        for name in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FRAME_COUNT)
    )
    capture.release()
    if width <= 0:
        raise OSError(f"can't read {path}")
    return (width, height), frame_count
