import cv2
import torch

from tests.support.textured import sliding_texture, track_alone, track_staggered
from vrbench.tracking.csrt import CsrtTracker


def test_gives_the_centres_of_opencvs_boxes():
    clip, box = sliding_texture(0, 120, 90, 5, (2, 1)), (40, 30, 25, 30)
    first, *frames = clip.flip(1).permute(0, 2, 3, 1).contiguous().numpy()
    oracle = cv2.TrackerCSRT.create()
    oracle.init(first, box)
    boxes = [oracle.update(frame)[1] for frame in frames]
    centres, tracked = track_alone(CsrtTracker(), clip, box)
    assert tracked.all()
    assert centres.tolist() == [[x + width / 2, y + height / 2] for x, y, width, height in boxes]
    assert (centres[-1] - torch.tensor([60.5, 49])).abs().max() <= 2


def test_rows_do_not_depend_on_the_batch_the_runs_or_the_random_state():
    clips = [sliding_texture(seed, *shape) for seed, shape in enumerate([(90, 70, 5), (64, 100, 4)])]
    boxes = [(30, 20, 24, 24), (10, 40, 31, 20)]
    together = track_staggered(CsrtTracker(), clips, boxes, [1, 2])
    for seed, (clip, box, result) in enumerate(zip(clips, boxes, together, strict=True)):
        cv2.setRNGSeed(seed + 1)
        assert all(map(torch.equal, result, track_alone(CsrtTracker(), clip, box)))


def test_a_box_that_opencv_refuses_fails_alone():
    clip = sliding_texture(0, 80, 60, 3)
    refused, fine = track_staggered(CsrtTracker(), [clip, clip], [(10, 10, 1, 1), (30, 20, 20, 20)], [1, 1])
    assert refused[0].tolist() == [[10.5, 10.5]] * 2
    assert not refused[1].any()
    assert fine[1].all()
