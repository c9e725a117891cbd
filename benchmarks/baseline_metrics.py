"""The five metrics for one video, in plain NumPy. Paths are float64 [T,2], normalised unless named `_px`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from benchmarks.baseline_trackers import Box, Frames, grey

FIDELITY_FRAME_STEP = 5


def arc_lengths(path_xy: np.ndarray) -> np.ndarray:
    return np.concatenate([[0.0], np.cumsum(np.linalg.norm(np.diff(path_xy, axis=0), axis=1))])


def points_at(path_xy: np.ndarray, distances: np.ndarray) -> np.ndarray:
    arc = arc_lengths(path_xy)
    return np.stack([np.interp(distances, arc, coordinate) for coordinate in path_xy.T], axis=1)


def precision_rate(path_xy: np.ndarray, solution_xy: np.ndarray, threshold: float, num_samples: int) -> float:
    distances = np.linspace(0, arc_lengths(solution_xy)[-1], num_samples)
    gaps = np.linalg.norm(points_at(path_xy, distances) - points_at(solution_xy, distances), axis=1)
    misses = np.flatnonzero(gaps > threshold)
    return int(misses[0]) / num_samples if len(misses) else 1.0


def success_rate(subject_xy: np.ndarray, goal_xyxy: Sequence[float]) -> float:
    left, top, right, bottom = goal_xyxy
    return float(any(left <= x <= right and top <= y <= bottom for x, y in subject_xy))


def path_metrics(
    path_xy: np.ndarray,
    subject_xy: np.ndarray,
    goal_xyxy: Sequence[float],
    solutions_xy: Sequence[np.ndarray],
    *,
    threshold: float,
    num_samples: int,
) -> dict[str, Any]:
    """pr, sr, sd, em, score and both true lengths against the best solution, whose index is `best`."""
    sr = success_rate(subject_xy, goal_xyxy)
    gen_length = float(arc_lengths(path_xy)[-1])
    candidates: list[dict[str, Any]] = []
    for index, solution_xy in enumerate(solutions_xy):
        pr = precision_rate(path_xy, solution_xy, threshold, num_samples)
        gt_length = float(arc_lengths(solution_xy)[-1])
        sd = gen_length / gt_length - 1 if sr and 0 < gt_length <= gen_length else None
        candidates.append(
            {
                "pr": pr,
                "sr": sr,
                "sd": sd,
                "em": float(sr == 1 and pr >= 0.98 and (sd or 0) <= 0.1),
                "score": pr - (sd or 0),
                "gt_length": gt_length,
                "gen_length": gen_length,
                "best": index,
            }
        )
    return max(candidates, key=lambda candidate: candidate["score"])


def mask_fidelity(
    frames: Frames, frame_count: int, path_px: np.ndarray, start_box: Box, goal_box: Box, pixel_threshold: int = 5
) -> float:
    """The mean share of the background that every fifth frame keeps from the first."""
    frames = iter(frames)
    first = grey(next(frames)).astype(np.int16)
    _, _, width, height = start_box
    shares = []
    for index, frame in enumerate(frames, start=1):
        if index % FIDELITY_FRAME_STEP:
            continue
        centre_x, centre_y = path_px[int(index / frame_count * (len(path_px) - 1))]
        player_box = max(int(centre_x - width / 2), 0), max(int(centre_y - height / 2), 0), width, height
        background = np.ones(first.shape, dtype=bool)
        for x, y, box_width, box_height in (start_box, goal_box, player_box):
            background[y : y + box_height, x : x + box_width] = False
        if background.any():
            unchanged = np.abs(grey(frame) - first) <= pixel_threshold
            shares.append(np.count_nonzero(unchanged & background) / np.count_nonzero(background))
    return float(np.mean(shares)) if shares else 0.0
