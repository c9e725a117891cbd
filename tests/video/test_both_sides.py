import threading
from collections import Counter
from concurrent.futures import Future
from contextlib import closing

import numpy as np
import pytest
import torch

from tests.support.filmed import MAZE, film
from vrbench.scoring.box_observer import BoxObserver
from vrbench.scoring.clips import Clip
from vrbench.scoring.engine import Engine
from vrbench.scoring.settings import ScoreSettings
from vrbench.video.decode_threads import DecodeThreads
from vrbench.video.decoders import choose_decoders

CPU, CUDA = torch.device("cpu"), torch.device("cuda")


@pytest.fixture
def readers(stand_in):
    with closing(DecodeThreads(choose_decoders("auto", CUDA), 16)) as threads:
        yield threads


def test_both_sides_decode_and_agree(readers, tmp_path):
    assert [(side.decoders.name, side.threads) for side in readers.sides] == [("nvdec", 7), ("pyav", 14)]
    clip, outcomes = Clip(film(tmp_path / "a.mp4", frames=50), MAZE), [Future() for _ in range(24)]
    engine = Engine(BoxObserver(ScoreSettings("ncc"), CPU), readers.sides[0].decoders, CPU, readers)
    for outcome in outcomes:
        engine.add(clip, outcome)
    while len(engine):
        engine.step()
    tracks = [outcome.result(0) for outcome in outcomes]
    assert {(t.facts.decoder, t.facts.fallback_reason) for t in tracks} == {("nvdec", None), ("pyav", None)}
    assert all(np.array_equal(track.path_xy, tracks[0].path_xy) and track.mf == tracks[0].mf for track in tracks)


@pytest.mark.parametrize(("slow", "fast"), [("nvdec", "pyav"), ("pyav", "nvdec")])
def test_the_side_that_keeps_up_takes_more(readers, slow, fast):
    released, taken = threading.Event(), Counter()
    for side in readers.sides:
        side.submit(released.wait if side.decoders.name == slow else int)
    for _ in range(40):
        side = readers.choose(needs_cpu=False)
        taken[side.decoders.name] += 1
        if side.decoders.name == slow:
            side.submit(released.wait)
        else:
            side.submit(int).result()
    released.set()
    assert taken[fast] > 3 * taken[slow]
    assert readers.choose(needs_cpu=True).decoders.name == "pyav"
