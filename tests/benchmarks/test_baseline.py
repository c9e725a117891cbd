import json

import numpy as np
import pytest

from benchmarks.baseline import scale_box, score_videos, solution_videos
from benchmarks.baseline_metrics import mask_fidelity
from benchmarks.baseline_trackers import track, track_ncc

BOX = (10, 20, 24, 24)


def sliding_sprite(count):
    """A chequered sprite that moves 2 px right on each frame."""
    cells = np.random.default_rng(0).integers(0, 256, (4, 4, 3), dtype=np.uint8)
    frames = np.full((count, 64, 96, 3), 90, np.uint8)
    for index, frame in enumerate(frames):
        frame[20:44, 10 + 2 * index : 34 + 2 * index] = cells.repeat(6, 0).repeat(6, 1)
    return frames


@pytest.mark.parametrize(("tracker", "tolerance_px"), [("ncc", 0), ("optical_flow", 0.2), ("csrt", 2)])
def test_trackers_follow_a_sprite(tracker, tolerance_px):
    path_xy = track(sliding_sprite(7), BOX, tracker, frame_step=2)
    np.testing.assert_allclose(path_xy, [(22, 32), (26, 32), (30, 32), (34, 32)], atol=tolerance_px)


def test_ncc_repeats_its_position_while_the_sprite_is_gone():
    frames = sliding_sprite(4)
    frames[2] = 90
    assert track_ncc(frames, BOX, margin=0)[:, 0].tolist() == [22, 24, 24, 28]


def test_mask_fidelity_counts_changes_outside_the_boxes():
    frames = np.zeros((6, 10, 10, 3), np.uint8)
    frames[5, :2], frames[5, 2] = 6, 5
    path_px, boxes = np.array([[0.0, 0.0]]), ((0, 0, 2, 2), (8, 8, 2, 2))
    assert mask_fidelity(frames, 6, path_px, *boxes) == pytest.approx(1 - 16 / 92)
    assert mask_fidelity(frames[:5], 5, path_px, *boxes) == 0


def test_boxes_are_truncated_then_clamped():
    assert scale_box({"x": 95, "y": 9, "width": 30, "height": 9}, (100, 100), (50, 30)) == (47, 2, 3, 2)


@pytest.mark.slow
@pytest.mark.parametrize(("tracker", "game"), [("ncc", "maze"), ("optical_flow", "sokoban")])
def test_scores_are_the_published_ones(shared, tmp_path, tracker, game):
    sample, video = shared / "sample", f"faithful/{game}/1/easy_0001.mp4"
    state_path = sample / "dataset" / game / "1/easy/states/easy_0001.json"
    job = {"state_path": state_path, "solution_paths": solution_videos(state_path), "tracker": tracker}
    (tmp_path / "empty.mp4").touch()
    scored, broken = score_videos(
        [job | {"video_path": path} for path in (sample / "outputs" / video, tmp_path / "empty.mp4")], workers=1
    )
    published = json.loads((sample / f"reference-{tracker}.json").read_bytes())[video]
    for metric in ("pr", "sr", "sd", "em", "mf"):
        assert scored[metric] == pytest.approx(published[metric], abs=1e-3)
    assert broken["status"] == "error"
