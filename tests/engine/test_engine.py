from concurrent.futures import Future
from contextlib import closing
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
import torch

from tests.support.engines import assert_same, outcomes_of, through_pool
from tests.support.filmed import MAZE, SOKOBAN, film
from tests.support.videos import overwrite, packet_spans
from vrbench.engine.decode_threads import DecodeThreads
from vrbench.engine.engine import Engine
from vrbench.engine.observers.boxes import BoxObserver
from vrbench.engine.observers.observer import make_observer
from vrbench.engine.open_video import MAX_AHEAD_RUN_FRAMES, MAX_RUN_FRAMES, OpenVideo
from vrbench.engine.runner import CALM_VIDEOS, MAX_GPU_BATCH, BatchLimit
from vrbench.engine.videos import Video
from vrbench.errors import VideoError
from vrbench.scoring.pipeline.cpu_work import CpuWork, conclude
from vrbench.scoring.pipeline.levels import ScoringLevels
from vrbench.scoring.pipeline.pool import open_pool
from vrbench.scoring.pipeline.tasks import VideoTask
from vrbench.scoring.settings import Hardware, ScoreSettings
from vrbench.video.decoders import Decoders, choose_decoders
from vrbench.video.reader import PyAvReader

CPU = torch.device("cpu")
LENGTHS = [
    1 + MAX_RUN_FRAMES,
    1,
    2 + MAX_RUN_FRAMES,
    6,
    1 + 2 * MAX_RUN_FRAMES,
    MAX_RUN_FRAMES,
    2,
    1 + MAX_AHEAD_RUN_FRAMES,
]
NCC = ScoreSettings("ncc", referee=False)
SIZES = [(120, 80), (180, 100), (96, 96)]


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder, made = tmp_path_factory.mktemp("clips"), []
    for index, frames in enumerate(LENGTHS):
        level = (SOKOBAN, MAZE)[index % 2]
        made.append(VideoTask(film(folder / f"{index}.mp4", level, frames, SIZES[index % 3], (1, index % 2)), level))
    return [*made, VideoTask(made[0].path, SOKOBAN, resize_to=(101, 77))]


@torch.inference_mode()
def through_engine(clips, settings, readers=None):
    """One clip joins before each step. Gives a track or an error for each."""
    options = {"search_margin": settings.search_margin, "frame_step": settings.frame_step, "tolerance": 5}
    observer, levels = make_observer(CPU, tracker=settings.tracker, referee=False, **options), ScoringLevels()
    engine, outcomes = Engine(observer, choose_decoders("pyav", CPU), CPU, readers), [Future() for _ in clips]
    for clip, outcome in zip(clips, outcomes, strict=True):
        engine.add(Video(clip.path, partial(levels.tracker_input, clip), clip.resize_to), outcome)
        engine.step()
    while len(engine):
        engine.step()
    return [
        outcome.exception(0) or conclude(clip, outcome.result(), levels, settings)
        for clip, outcome in zip(clips, outcomes, strict=True)
    ]


@pytest.mark.slow
@pytest.mark.parametrize("frame_step", [1, 3])
@pytest.mark.parametrize("tracker", ["ncc", "optical_flow"])
def test_batching_and_reading_ahead_change_nothing(clips, tracker, frame_step):
    settings = ScoreSettings(tracker, referee=False, frame_step=frame_step)
    alone = through_pool(clips, settings, batch_size=1)
    assert [track.facts.frames for track in alone] == [*LENGTHS, LENGTHS[0]]
    assert all(len(track.path_xy) == (track.facts.frames - 1) // frame_step + 1 for track in alone)
    assert_same(through_pool(clips, settings, batch_size=5), alone)
    with closing(DecodeThreads(choose_decoders("pyav", CPU), 3, CPU)) as readers:
        assert_same(through_engine(clips, settings, readers), alone)


@pytest.mark.slow
def test_damage_part_way_costs_only_that_video(clips, tmp_path):
    damaged = film(tmp_path / "damaged.mp4", SOKOBAN, 90)
    offset, size = packet_spans(damaged)[70]
    overwrite(damaged, offset, b"\xff" * size)
    with closing(DecodeThreads(choose_decoders("pyav", CPU), 2, CPU)) as readers:
        failed, *others = through_engine([VideoTask(damaged, SOKOBAN), *clips], NCC, readers)
    assert isinstance(failed, VideoError) and "damaged.mp4" in str(failed)
    assert_same(others, through_pool(clips, NCC))


@pytest.mark.parametrize("method", ["__init__", "add", "observe", "keep"])
def test_a_fault_of_the_device_leaves_nobody_waiting(clips, monkeypatch, method):
    def fail(*_, **__):
        raise RuntimeError("illegal memory access")

    monkeypatch.setattr(BoxObserver, method, fail)
    monkeypatch.setattr("vrbench.engine.runner.require_working", fail)
    with closing(open_pool(NCC, Hardware("cpu", workers=1, batch_size=2, isolate=False))) as pool:
        errors = [outcome.exception(60) for outcome in [pool.submit(clip) for clip in clips]]
    assert str(errors[-1]) == "illegal memory access"


def outcomes_in_batches(clips, batch_size):
    with closing(open_pool(NCC, Hardware("cpu", workers=1, batch_size=batch_size, isolate=False))) as pool:
        return outcomes_of(pool, clips)


@pytest.mark.slow
@pytest.mark.parametrize("error", [torch.OutOfMemoryError, MemoryError])
def test_running_out_of_memory_halves_the_batch(clips, monkeypatch, error):
    expected, observe, refused = through_pool(clips, NCC), BoxObserver.observe, []

    def observe_two_at_most(self, frames):
        if len(frames) > 2:
            refused.append(len(frames))
            raise error
        return observe(self, frames)

    monkeypatch.setattr(BoxObserver, "observe", observe_two_at_most)
    decoders = Decoders("pyav", "", PyAvReader, free_idle=Mock())
    monkeypatch.setattr("vrbench.engine.runner.choose_decoders", lambda *_: decoders)
    assert_same(outcomes_in_batches(clips, 8), expected)
    assert 1 <= len(refused) == decoders.free_idle.call_count <= 2


@pytest.mark.slow
@pytest.mark.parametrize("error", [torch.OutOfMemoryError, MemoryError, IndexError])
@pytest.mark.parametrize(
    ("owner", "method", "is_hit"),
    [
        (OpenVideo, "read", lambda opened: opened.video.path.stem == "2" and opened.frame_bytes),
        (BoxObserver, "add", lambda _, first, inputs: any(one.level.metadata for one in inputs)),
        (CpuWork, "conclude", lambda _, clip, notes: clip.path.stem == "2"),
    ],
)
def test_a_failure_costs_only_the_video_that_causes_it(clips, monkeypatch, owner, method, is_hit, error):
    expected, sound = through_pool(clips, NCC), getattr(owner, method)

    def faulty(*arguments, **named):
        if is_hit(*arguments, **named):
            raise error
        return sound(*arguments, **named)

    monkeypatch.setattr(owner, method, faulty)
    marked = replace(clips[2], level=replace(clips[2].level, metadata={"hit": True}))
    tracks = outcomes_in_batches([*clips[:2], marked, *clips[3:]], 5)
    failure = tracks.pop(2)
    assert isinstance(failure, VideoError)
    assert f"2.mp4: {'IndexError' if error is IndexError else 'memory ran out'}" in str(failure)
    assert_same(tracks, expected[:2] + expected[3:])


def test_the_batch_follows_free_memory_and_frame_size(monkeypatch):
    def held(gpu_gb, host_gb, side, **decoding):
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (gpu_gb << 30, 0))
        monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=host_gb << 30))
        limit, sizes = BatchLimit.choose(0, torch.device("cuda"), **decoding), []
        while limit.has_room(sizes):
            sizes.append(side * side * 3 // 2)
        return len(sizes)

    assert held(80, 128, 512) == MAX_GPU_BATCH > held(80, 128, 4096) > held(8, 128, 4096)
    assert MAX_GPU_BATCH > held(80, 2, 512) > held(80, 1, 512) > held(0, 0, 512) == 1
    # Half of 16 GiB less 1,476 MB of views and maps. A video has 102 MB of runs, held copy included, 22 MB of
    # thumbnails, patches and level, and 13 MB of frames or a decoder of 66 MB.
    assert (held(16, 128, 512), held(16, 128, 512, decodes_on_gpu=True)) == (51, 37)


def test_a_halved_batch_grows_back():
    limit = BatchLimit(8)
    limit.halve(5)
    assert not limit.has_room([100, 100])
    for _ in range(3 * CALM_VIDEOS):
        limit.count_new_video()
    assert limit.videos == 8


@pytest.mark.parametrize("decoder", ["auto", "pyav"])
def test_ncc_on_the_gpu_equals_the_cpu(cuda, clips, decoder):
    assert_same(through_pool(clips, NCC, device="cuda", decoder=decoder, workers=3), through_pool(clips, NCC))


def test_flow_on_the_gpu_follows_the_cpu(cuda, clips):
    settings = ScoreSettings("optical_flow", referee=False)
    for gpu, cpu in zip(through_pool(clips, settings, device="cuda"), through_pool(clips, settings), strict=True):
        np.testing.assert_allclose(gpu.path_xy, cpu.path_xy, atol=0.1)
        assert gpu.mf == pytest.approx(cpu.mf, abs=0.02)
