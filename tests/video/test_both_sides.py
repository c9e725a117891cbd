import threading
from collections import Counter
from concurrent.futures import Future
from contextlib import closing

import numpy as np
import pytest
import torch

from tests.support.filmed import MAZE, film
from vrbench.engine.decode_threads import DecodeThreads
from vrbench.engine.engine import Engine
from vrbench.engine.observers.boxes import BoxObserver
from vrbench.engine.videos import TrackerInput, Video
from vrbench.tracking.ncc import NccTracker
from vrbench.video.decoders import choose_decoders

CPU, CUDA = torch.device("cpu"), torch.device("cuda")


@pytest.fixture
def readers(stand_in):
    with closing(DecodeThreads(choose_decoders("auto", CUDA), 4, CPU)) as threads:
        yield threads


def test_both_sides_decode_and_agree(readers, tmp_path):
    assert [(queue.decoders.name, queue.width) for queue in readers.queues] == [("nvdec", 7), ("pyav", 1), ("pyav", 1)]
    video = Video(film(tmp_path / "a.mp4", frames=50), lambda: TrackerInput(MAZE))
    outcomes = [Future() for _ in range(24)]
    engine = Engine(BoxObserver(NccTracker(), 1, 5, CPU), readers.queues[0].decoders, CPU, readers)
    for outcome in outcomes:
        engine.add(video, outcome)
    while len(engine):
        engine.step()
    notes = [outcome.result(0) for outcome in outcomes]
    assert {(one.facts.decoder, one.facts.fallback_reason) for one in notes} == {("nvdec", None), ("pyav", None)}
    for one in notes:
        np.testing.assert_equal(one.by_name, notes[0].by_name)


@pytest.mark.parametrize(("slow", "fast"), [("nvdec", "pyav"), ("pyav", "nvdec")])
def test_the_side_that_keeps_up_takes_more(readers, slow, fast):
    released, taken = threading.Event(), Counter()
    for queue in readers.queues:
        queue.submit(released.wait if queue.decoders.name == slow else int)
    for _ in range(40):
        queue = readers.choose(resizes=False)
        taken[queue.decoders.name] += 1
        if queue.decoders.name == slow:
            queue.submit(released.wait)
        else:
            queue.submit(int).result()
    released.set()
    assert taken[fast] > 3 * taken[slow]
    assert readers.choose(resizes=True) not in readers.queues
