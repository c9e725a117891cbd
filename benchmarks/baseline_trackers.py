"""The three trackers in plain OpenCV, a frame at a time.

Frames are uint8 [H,W,3] in OpenCV's BGR order, and a box is integer (x, y, width, height). A tracker returns the
box's centre on every `frame_step`-th frame as float64 [T,2], in pixels.
"""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

Box = tuple[int, int, int, int]
Frames = Iterable[np.ndarray]
_Centre = tuple[float, float]

NCC_MIN_SCORE = 0.6
MIN_FLOW_POINTS = 4


def track(frames: Frames, box: Box, tracker: str, *, margin: int = 50, frame_step: int = 1) -> np.ndarray:
    if tracker == "ncc":
        return track_ncc(frames, box, margin, frame_step=frame_step)
    return {"optical_flow": track_optical_flow, "csrt": track_csrt}[tracker](frames, box, frame_step=frame_step)


def track_ncc(frames: Frames, box: Box, margin: int = 50, *, frame_step: int = 1) -> np.ndarray:
    return _kept_positions(box, _ncc_centres(iter(frames), box, margin), frame_step)


def track_optical_flow(frames: Frames, box: Box, *, frame_step: int = 1) -> np.ndarray:
    return _kept_positions(box, _flow_centres(iter(frames), box), frame_step)


def track_csrt(frames: Frames, box: Box, *, frame_step: int = 1) -> np.ndarray:
    return _kept_positions(box, _csrt_centres(iter(frames), box), frame_step)


def grey(frame: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)


def flow_points(grey_frame: np.ndarray, box: Box) -> np.ndarray:
    """The points to follow, float32 [N,1,2]: corners in the box, or a grid where it has too few."""
    x, y, width, height = box
    # A mask, not a crop: corners on the box's edge depend on the pixels outside it.
    mask = np.zeros_like(grey_frame)
    mask[y : y + height, x : x + width] = 255
    corners = cv2.goodFeaturesToTrack(grey_frame, 100, qualityLevel=0.3, minDistance=7, mask=mask, blockSize=7)
    if corners is not None and len(corners) >= MIN_FLOW_POINTS:
        return corners
    grid = np.meshgrid(np.linspace(x + 5, x + width - 5, 5), np.linspace(y + 5, y + height - 5, 5))
    return np.stack(grid, axis=-1).reshape(-1, 1, 2).astype(np.float32)


def lucas_kanade(before: np.ndarray, after: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where points [N,1,2] of one grey frame are in the next, and which of them were found."""
    criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)
    moved, status, _ = cv2.calcOpticalFlowPyrLK(
        before, after, points, None, winSize=(15, 15), maxLevel=2, criteria=criteria
    )
    return moved, status.ravel() == 1


def _centre(x: float, y: float, width: float, height: float) -> _Centre:
    return x + width / 2, y + height / 2


def _kept_positions(box: Box, centres: Iterable[_Centre | None], frame_step: int) -> np.ndarray:
    """`centres` starts at frame 1, and has None where the tracker failed."""
    positions = [_centre(*box)]
    for index, centre in enumerate(centres, start=1):
        if index % frame_step == 0:
            positions.append(positions[-1] if centre is None else centre)
    return np.array(positions, dtype=np.float64)


def _ncc_centres(frames: Iterator[np.ndarray], box: Box, margin: int) -> Iterator[_Centre | None]:
    x, y, width, height = box
    template = next(frames)[y : y + height, x : x + width].copy()
    for frame in frames:
        reach = margin or max(frame.shape)
        left, top = max(x - reach, 0), max(y - reach, 0)
        window = frame[top : y + height + reach, left : x + width + reach]
        _, score, _, (match_x, match_y) = cv2.minMaxLoc(cv2.matchTemplate(window, template, cv2.TM_CCOEFF_NORMED))
        x, y = left + match_x, top + match_y
        yield _centre(x, y, width, height) if score > NCC_MIN_SCORE else None


def _flow_centres(frames: Iterator[np.ndarray], box: Box) -> Iterator[_Centre | None]:
    x, y, width, height = box
    before = grey(next(frames))
    points = flow_points(before, box)
    for frame in frames:
        after = grey(frame)
        moved, found = lucas_kanade(before, after, points)
        if found.sum() < MIN_FLOW_POINTS:
            yield None
            continue
        shift_x, shift_y = np.median((moved - points)[found, 0], axis=0).tolist()
        x, y = x + shift_x, y + shift_y
        before, points = after, moved[found]
        yield _centre(x, y, width, height)


def _csrt_centres(frames: Iterator[np.ndarray], box: Box) -> Iterator[_Centre | None]:
    tracker = cv2.TrackerCSRT.create()
    tracker.init(next(frames), box)
    for frame in frames:
        found, match = tracker.update(frame)
        yield _centre(*match) if found else None
