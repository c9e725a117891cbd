"""A video that crashes or hangs its decoder costs one row. The faults are real ones, in real worker processes."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import CancelledError, Future
from contextlib import closing
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import torch

from tests.support.fatal import FAULTY_DECODER, EndsItsProcess
from tests.support.filmed import MAZE, add_level, film
from vrbench import Scorer, find_levels, pair_videos
from vrbench.errors import InputError, VideoError
from vrbench.records.run_folder import read_results
from vrbench.scoring.pipeline.pool import open_pool
from vrbench.scoring.pipeline.tasks import VideoTask
from vrbench.scoring.settings import Hardware, ScoreSettings
from vrbench.workers.supervisor import ClusterError, Crash, Policy, Supervisor

NCC, CSRT = (ScoreSettings(tracker, referee=False) for tracker in ("ncc", "csrt"))

SCRIPT_WITH_NO_GUARD = """
from pathlib import Path
from vrbench import Hardware, Scorer, ScoreSettings, find_levels, pair_videos

print("begun", flush=True)
with Scorer(ScoreSettings("csrt", referee=False), Hardware(workers=1)) as scorer:
    list(scorer.score(pair_videos(Path("videos"), find_levels(Path("dataset")))))
"""


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return VideoTask(film(tmp_path_factory.mktemp("clips") / "sound.mp4", frames=5), MAZE)


def workers(parent=None):
    children = psutil.Process(parent).children()
    return [one for one in children if one.status() != psutil.STATUS_ZOMBIE and "worker_main" in str(one.cmdline())]


@pytest.mark.slow
def test_the_command_finishes_past_a_crash(tmp_path):
    add_level(tmp_path)
    for model in ("a", "crashes", "z"):
        film(tmp_path / f"videos/{model}/easy_0001.mp4")
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text(FAULTY_DECODER)
    settings = "dataset=dataset videos=videos out=out device=cpu workers=1 batch_size=3 pictures=true"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    command = [sys.executable, "-m", "vrbench.run", *settings.split(), "tracker=ncc", "referee=false"]
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300)
    assert run.returncode == 0 and "Traceback" not in run.stderr, run.stderr
    before, crashed, after = read_results(tmp_path / "out")
    assert (before.status, crashed.status, after.status) == ("ok", "error", "ok")
    assert "crashes/easy_0001.mp4: 2 workers in a row died on it (it crashed: Segmentation fault)" in crashed.error
    assert before.pr == after.pr and (tmp_path / "out/report/index.html").is_file()


@pytest.mark.slow
def test_a_hang_costs_only_its_video(clip, tmp_path, monkeypatch):
    with closing(open_pool(NCC, Hardware("cpu", workers=1))) as pool:
        expected = pool.submit(clip).result(120)  # which also compiles the kernels
    hanging = replace(clip, path=film(tmp_path / "hangs.mp4", frames=5))
    (tmp_path / "sitecustomize.py").write_text(FAULTY_DECODER)
    monkeypatch.syspath_prepend(tmp_path)
    with closing(open_pool(NCC, Hardware("cpu", workers=1, stall_seconds=6))) as pool:
        hung, after = pool.submit(hanging), pool.submit(clip)
        with pytest.raises(VideoError, match=r"hangs\.mp4: .*it hung, with no progress for stall_seconds=6"):
            hung.result(120)
        np.testing.assert_array_equal(after.result(120).path_xy, expected.path_xy)


@pytest.mark.slow
def test_a_csrt_process_that_dies_costs_only_its_video(clip):
    with closing(open_pool(CSRT, Hardware("cpu", workers=2))) as pool:
        before, fatal, after = map(pool.submit, [clip, replace(clip, level=EndsItsProcess()), clip])
        with pytest.raises(VideoError, match=r"sound\.mp4: .*it exited with status 1"):
            fatal.result(120)
        np.testing.assert_array_equal(after.result(120).path_xy, before.result(120).path_xy)


@pytest.mark.slow
def test_a_worker_that_is_killed_from_outside_costs_nothing(clip):
    with closing(open_pool(NCC, Hardware("cpu", workers=1))) as pool:
        outcomes = [pool.submit(clip) for _ in range(40)]
        expected = outcomes[0].result(120)
        (worker,) = workers()
        worker.kill()
        for outcome in [*outcomes, pool.submit(clip)]:
            np.testing.assert_array_equal(outcome.result(120).path_xy, expected.path_xy)


def test_more_processes_join_on_many_cores(clip, monkeypatch):
    monkeypatch.setattr("vrbench.scoring.pipeline.pool.THREADS_A_PROCESS", 1)
    with closing(open_pool(NCC, Hardware("cpu", workers=2))) as pool:
        assert (pool.capacity, len(workers())) == (2, 1)
        first, *others = [outcome.result(120) for outcome in [pool.submit(clip) for _ in range(20)]]
        assert len(workers()) == 2 and all(np.array_equal(track.path_xy, first.path_xy) for track in others)


def test_a_worker_serves_the_next_pool_unless_it_was_busy(clip):
    with closing(open_pool(NCC, Hardware("cpu", workers=1))):
        first = workers()
    with closing(open_pool(CSRT, Hardware("cpu", workers=1))) as pool:
        assert workers() == first
        first[0].suspend()
        outcomes = [pool.submit(clip) for _ in range(4)]
    assert not workers()
    for outcome in outcomes:
        with pytest.raises(CancelledError):
            outcome.result(10)


@pytest.mark.slow
def test_workers_that_cannot_start_end_the_run(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"^decoder=nvdec can't run"):
        open_pool(NCC, Hardware("cpu", "nvdec"))
    (tmp_path / "sitecustomize.py").write_text("import os; os._exit(7)")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ClusterError, match=r"workers keep dying \(it exited with status 7\); try decoder=pyav"):
        open_pool(NCC, Hardware("cpu"))


def test_a_refusal_by_a_later_worker_is_no_fault_of_the_task():
    replies = iter([(1, None), InputError("no GPU")])

    def launch():
        started, lost = Future(), Future()
        started.set_result(next(replies))
        lost.set_exception(Crash("it crashed"))
        return SimpleNamespace(started=started, run=lambda task: lost, stop=lambda idle: None)

    with closing(Supervisor([launch], Policy(2, 1, False, ""))) as workers:
        assert isinstance(workers.submit("task").exception(10), ClusterError)


@pytest.mark.slow
def test_a_script_needs_no_guard_and_its_hung_worker_dies_with_it(tmp_path):
    add_level(tmp_path)
    video = film(tmp_path / "videos/hangs/easy_0001.mp4", frames=3)
    (tmp_path / "script.py").write_text(SCRIPT_WITH_NO_GUARD)
    (tmp_path / "sitecustomize.py").write_text(FAULTY_DECODER)
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    command = [sys.executable, "script.py"]
    with subprocess.Popen(command, cwd=tmp_path, env=environment, text=True, stdout=subprocess.PIPE) as script:
        while script.poll() is None and not video.with_suffix(".hung").exists():
            time.sleep(0.1)
        assert len(workers(script.pid)) == 1
        script.send_signal(signal.SIGKILL)
        # The worker shares this pipe, so it ends only when the worker has.
        assert script.communicate(timeout=60)[0].count("begun") == 1


def test_closed_scorers_refuse_work_and_give_back_the_threads(tmp_path, request):
    add_level(tmp_path)
    film(tmp_path / "videos/model/easy_0001.mp4", frames=3)
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(2)
    scorers = [Scorer(NCC, Hardware("cpu", workers=1, isolate=False)) for _ in range(2)]
    for scorer in scorers:
        with scorer:
            unread = scorer.score(pair_videos(tmp_path / "videos", find_levels(tmp_path / "dataset")))
        with pytest.raises(RuntimeError, match="in its `with` block"):
            next(unread)
    assert torch.get_num_threads() == 2
