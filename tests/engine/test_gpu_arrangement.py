"""Decoder processes, one batching engine and CPU workers, as on a GPU, with the CPU as the device."""

import shutil
from contextlib import closing
from dataclasses import replace
from functools import partial

import psutil
import pytest
import torch

from tests.support.engines import as_on_a_gpu, assert_same, outcomes_of, start_as_on_a_gpu, through_pool
from tests.support.fatal import FAULTY_DECODER, EndsItsProcess
from tests.support.filmed import MAZE, film
from tests.support.played import write_played
from vrbench import ScoreSettings, find_levels, pair_videos
from vrbench.engine import decoder_process
from vrbench.engine.decoder_process import DecoderProcess
from vrbench.errors import VideoError
from vrbench.kernels.frames import to_grey, to_rgb
from vrbench.scoring.pipeline.tasks import PathComparison, VideoTask
from vrbench.scoring.settings import WORKER_MODULE
from vrbench.video.encode import write_video
from vrbench.video.reader import PyAvReader, read_clip
from vrbench.workers.process_worker import ProcessWorker
from vrbench.workers.supervisor import Policy, Supervisor, WorkersLost

CPU = torch.device("cpu")
NCC = ScoreSettings("ncc", referee=False)


def children(module):
    return [one for one in psutil.Process().children() if one.is_running() and module in str(one.cmdline())]


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return film(tmp_path_factory.mktemp("videos") / "sound.mp4", frames=50)


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """The last is black and white."""
    root = write_played(tmp_path_factory.mktemp("played"))
    with closing(PyAvReader(root / "videos/perfect/maze/plain/easy_0001.mp4")) as reader:
        grey = to_grey(to_rgb(read_clip(reader, 1000), reader.format))
    write_video(root / "videos/without-colour/maze/plain/easy_0001.mp4", [grey[:, None].expand(-1, 3, -1, -1)])
    pairings = [one for one in pair_videos(root / "videos", find_levels(root / "dataset")) if one.video]
    return [VideoTask(one.video, one.level.state, files=one.level, fits_route=True) for one in pairings]


@pytest.mark.slow
@pytest.mark.parametrize("slot_bytes", [decoder_process.SLOT_BYTES, 50_000, 4096], ids=["whole", "pieces", "too small"])
def test_a_decoder_process_gives_the_same_frames_and_survives_a_kill(video, monkeypatch, slot_bytes):
    monkeypatch.setattr(decoder_process, "SLOT_BYTES", slot_bytes)
    with closing(PyAvReader(video)) as here, closing(DecoderProcess(CPU)) as process:
        readers = [process.open(video) for _ in range(2)]
        assert (readers[0].format, readers[0].fps) == (here.format, here.fps)
        for count in (1, 20, 40):
            expected = read_clip(here, count)
            assert all(torch.equal(read_clip(reader, count), expected) for reader in readers)
            (child,) = children("decoder_main")
            assert not any("libtorch" in area.path for area in child.memory_maps())
            if count == 20:
                child.kill()
    assert not children("decoder_main")


def test_a_decoder_that_crashes_costs_only_its_video(video, tmp_path, monkeypatch):
    sound = VideoTask(video, MAZE)
    expected = through_pool([sound], NCC, isolate=False)
    (tmp_path / "sitecustomize.py").write_text(FAULTY_DECODER)
    monkeypatch.syspath_prepend(tmp_path)
    with as_on_a_gpu(NCC, workers=1) as pool:
        crashing = replace(sound, path=shutil.copyfile(video, tmp_path / "crashes.mp4"))
        before, crashed, after = outcomes_of(pool, [sound, crashing, sound])
    assert isinstance(crashed, VideoError)
    assert "crashes.mp4: 2 decoders in a row died on it (it crashed: Segmentation fault)" in str(crashed)
    assert_same([before, after], expected * 2)


@pytest.mark.slow
def test_a_decoder_that_hangs_costs_only_its_video(video, tmp_path, monkeypatch):
    sound = VideoTask(video, MAZE)
    expected = through_pool([sound], NCC, isolate=False)  # which also compiles the kernels
    (tmp_path / "sitecustomize.py").write_text(FAULTY_DECODER)
    monkeypatch.syspath_prepend(tmp_path)
    launch = partial(ProcessWorker, WORKER_MODULE, partial(start_as_on_a_gpu, NCC), stall_seconds=8, reusable=bool)
    with closing(Supervisor([launch], Policy(2, 2, True, ""))) as workers:
        hanging = replace(sound, path=shutil.copyfile(video, tmp_path / "hangs.mp4"))
        hung, after = outcomes_of(workers, [hanging, sound])
    assert isinstance(hung, WorkersLost) and "it hung" in str(hung)
    assert_same([after], expected)


@pytest.mark.slow
@pytest.mark.parametrize("tracker", ["robust", "ncc"])
def test_tracks_are_the_same_before_and_after_the_cpu_workers_start(played, tracker, monkeypatch):
    settings = ScoreSettings(tracker)
    expected = through_pool(played, settings, isolate=False)
    with as_on_a_gpu(settings) as pool:
        assert_same(outcomes_of(pool, played[:2]), expected[:2])
        pool.cpu_workers.processes.started.result(120)
        # Nothing here may prepare or conclude from now on.
        monkeypatch.setattr("vrbench.scoring.pipeline.cpu_work.CpuWork.submit", None)
        assert_same(outcomes_of(pool, played), expected)
        path_xy = expected[0].route
        (metrics,) = pool.submit(
            [PathComparison(path_xy, path_xy, (0, 0, 1, 1), [path_xy[::-1].copy(), path_xy])]
        ).result(60)
        assert (metrics["best"], metrics["em"]) == (1, 1)
    assert not children("decoder_main") and not children("cpu_work")


@pytest.mark.slow
def test_a_cpu_worker_that_dies_costs_only_its_video(played):
    sound = replace(played[0], fits_route=False)
    with as_on_a_gpu(ScoreSettings(), workers=1) as pool:
        pool.cpu_workers.processes.started.result(120)
        before, fatal, after = outcomes_of(pool, [sound, replace(sound, level=EndsItsProcess()), sound])
    assert isinstance(fatal, VideoError) and "easy_0001.mp4: 2 workers in a row died on it" in str(fatal)
    assert_same([before], [after])
