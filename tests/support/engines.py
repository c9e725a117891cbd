"""Clips through a pool, or through the arrangement for a GPU with the CPU as its device."""

from contextlib import closing, contextmanager

import numpy as np

from vrbench.scoring.pipeline.pool import open_pool
from vrbench.scoring.pipeline.service import ScoringService
from vrbench.scoring.settings import Hardware


def outcomes_of(pool, clips):
    """A track or an error for each."""
    return [outcome.exception(120) or outcome.result() for outcome in [pool.submit(clip) for clip in clips]]


def through_pool(clips, settings, **hardware):
    with closing(open_pool(settings, Hardware(**{"device": "cpu", "workers": 1} | hardware))) as pool:
        return [outcome.result(120) for outcome in [pool.submit(clip) for clip in clips]]


@contextmanager
def as_on_a_gpu(settings, workers=2, batch_size=5):
    with closing(
        ScoringService(settings, Hardware("cpu", workers=workers, batch_size=batch_size), batched=True)
    ) as pool:
        yield pool


def start_as_on_a_gpu(settings, on_step):
    """In a worker process."""
    return ScoringService(settings, Hardware("cpu", workers=1, batch_size=5), on_step, batched=True), None


def assert_same(tracks, expected):
    for track, other in zip(tracks, expected, strict=True):
        assert (track.facts.frames, track.mf, track.verdict) == (other.facts.frames, other.mf, other.verdict)
        for name in ("path_xy", "box_xy", "route"):
            np.testing.assert_array_equal(getattr(track, name), getattr(other, name))
