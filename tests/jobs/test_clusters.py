import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from concurrent.futures import Future
from contextlib import closing
from dataclasses import replace
from ipaddress import ip_address
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from tests.support.fatal import EndsItsProcess
from tests.support.filmed import add_level, film
from tests.support.played import write_played
from vrbench.errors import InputError
from vrbench.jobs import generate, score
from vrbench.jobs.config import Config
from vrbench.records.run_folder import ResultsWriter, read_results, read_summary
from vrbench.scoring.pipeline.tasks import VideoTask
from vrbench.workers.cluster import Place, connected, places
from vrbench.workers.ray_workers import RayWorkers
from vrbench.workers.supervisor import ClusterError, WorkersLost

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster():
    pytest.importorskip("ray")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_ADDRESS", "local")
        patch.setenv("RAY_worker_niceness", "0")  # or workers take minutes to start beside other tests
        with connected() as ray:
            assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
            yield


def test_our_own_cluster_listens_on_loopback_and_knows_not_to_ask_where_it_is(cluster):
    ours = [one for one in psutil.Process().children(recursive=True) if one.name() in ("gcs_server", "raylet")]
    assert len(ours) == 2
    for process in ours:
        variables = process.environ()
        assert Path(variables["HOME"], "ray_bootstrap_config.yaml").is_file()
        assert variables["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] == variables["RAY_USAGE_STATS_ENABLED"] == "0"
    family = {os.getpid(), *(one.pid for one in psutil.Process().children(recursive=True))}
    listening = [one for one in psutil.net_connections() if one.pid in family and one.status == psutil.CONN_LISTEN]
    assert {one.pid for one in listening} >= {process.pid for process in ours}
    assert all(ip_address(one.laddr.ip.removeprefix("::ffff:")).is_loopback for one in listening)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*") if path.is_file()}


def test_scores_are_the_local_ones_though_a_worker_is_killed(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(write_played(tmp_path, ["maze"]))
    video = Path("videos/perfect/maze/plain/easy_0001.mp4")
    for sample in range(40):
        shutil.copy(video, video.with_stem(f"easy_0001_{sample}"))
    video.write_text("not a video")
    settings = {"dataset": "dataset", "videos": "videos", "device": "cpu", "workers": 1}
    score.run(Config(out="local", **settings))
    add, killed = ResultsWriter.add, []

    def add_and_kill(*arguments, **paths):
        add(*arguments, **paths)
        for child in [] if killed else psutil.Process().children(recursive=True):
            if child.status() != psutil.STATUS_ZOMBIE and "".join(child.cmdline()).startswith("ray::_Actor"):
                child.kill()
                killed.append(child)

    monkeypatch.setattr(ResultsWriter, "add", add_and_kill)
    score.run(Config(out="ray", executor="ray", **settings))
    assert killed and "Ray" in read_summary(Path("ray"))["device"]
    for name in ("results.jsonl", "paths.jsonl"):
        assert Path("ray", name).read_text() == Path("local", name).read_text()


def test_a_video_that_keeps_killing_its_worker_gets_an_error_row(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    add_level(tmp_path)
    for model in ("fatal", "sound"):
        film(tmp_path / f"videos/{model}/maze/1/easy_0001.mp4")
    submit = RayWorkers.submit

    def submit_armed(pool, task, **how):
        fatal = isinstance(task, VideoTask) and "fatal" in task.path.parts
        return submit(pool, replace(task, level=EndsItsProcess()) if fatal else task, **how)

    monkeypatch.setattr(RayWorkers, "submit", submit_armed)
    settings = {"tracker": "ncc", "referee": False, "device": "cpu", "workers": 1}
    score.run(Config(dataset="dataset", videos="videos", out="out", executor="ray", **settings))
    fatal, sound = read_results(Path("out"))
    assert (fatal.model, fatal.status, sound.model, sound.status) == ("fatal", "error", "sound", "ok")
    assert "easy_0001.mp4: 3 workers in a row died on it" in fatal.error


def test_only_the_task_that_kills_workers_is_given_up(cluster, tmp_path):
    def start(device, cores):
        def submit(number):
            if number == 2:
                os._exit(1)
            (outcome := Future()).set_result(-number)
            return outcome

        return SimpleNamespace(capacity=4, submit=submit), None

    with closing(RayWorkers(start, device="cpu")) as workers:
        outcomes = [workers.submit(number) for number in range(12)]
        assert isinstance(outcomes.pop(2).exception(), WorkersLost)
        assert [outcome.result() for outcome in outcomes] == [-number for number in range(12) if number != 2]
        assert workers.lost == 3
    with pytest.raises(ClusterError, match=r"can't see .*elsewhere.*share a file system"):
        RayWorkers(start, device="cpu", shared=[tmp_path / "elsewhere"])


def test_generated_files_are_the_local_ones(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("vrbench.generation.drawer._CHUNK_SECONDS", 0)  # so that even these draws go to workers
    for executor in ("local", "ray"):
        small = {"game": "maze", "difficulty": "easy", "count": 4, "resolution": "64", "frames": 4, "workers": 1}
        generate.run(Config(out=executor, executor=executor, device="cpu", **small))
    assert len(list(Path("ray").rglob("*.mp4"))) == 4
    assert contents(Path("ray")) == contents(Path("local"))


def test_a_worker_for_each_gpu_or_else_each_node():
    sizes = {"a": {"CPU": 16, "GPU": 2}, "b": {"CPU": 4}, "head": {}, "dead": {"CPU": 8, "GPU": 1}}
    nodes = [{"NodeID": name, "Alive": name != "dead", "Resources": size} for name, size in sizes.items()]
    assert places(nodes, "auto") == [Place("a", 8, 1)] * 2
    assert places(nodes, "cpu", 6) == [Place("a", 6, 0), Place("b", 4, 0)]
    with pytest.raises(InputError, match="no GPU"):
        places(nodes[1:], "cuda")


def test_only_what_others_leave_free_is_taken(caplog):
    nodes = [{"NodeID": name, "Alive": True, "Resources": {"CPU": 16, "GPU": 4}} for name in "ab"]
    some, no_gpu, nothing = (
        {"a": {"CPU": 9, "GPU": 2.5}, "b": {"GPU": 1}},
        {"a": {"CPU": 3}, "b": {}},
        {"a": {}, "b": {}},
    )
    assert places(nodes, "auto", free=some) == [Place("a", 4, 1), Place("a", 4, 1), Place("b", 0, 1)]
    assert places(nodes, "cpu", free=nothing) == [Place("a", 0, 0)]
    assert not caplog.messages
    assert places(nodes, "auto", free=no_gpu) == [Place("a", 3, 0)]
    assert "others hold every GPU" in caplog.text
    with pytest.raises(InputError, match="others hold every GPU"):
        places(nodes, "cuda", free=no_gpu)
    assert [Place("a", cores, 0).reserved_cores for cores in (0, 1, 2, 9)] == [0, 0.5, 1, 4]


@pytest.mark.parametrize("left", [1, 0])
def test_workers_start_while_others_hold_cores(cluster, left):
    def start(device, cores):
        return SimpleNamespace(capacity=1), cores

    ray = sys.modules["ray"]
    held = ray.util.placement_group([{"CPU": 1}] * max(int(ray.cluster_resources()["CPU"]) - left, 1))
    try:
        assert held.wait(60)
        while ray.available_resources().get("CPU", 0) > left:
            time.sleep(0.05)
        with closing(RayWorkers(start, device="cpu")) as workers:
            assert workers.about == 1
    finally:
        ray.util.remove_placement_group(held)


def test_a_missing_extra_gives_its_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(InputError, match=r"pip install 'vrbench\[ray\]'"), connected():
        pass


def test_the_documented_sweep(tmp_path):
    pytest.importorskip("hydra_plugins.hydra_submitit_launcher")
    add_level(tmp_path)
    film(tmp_path / "videos/model/maze/1/easy_0001.mp4")
    manual = (Path(__file__).parents[2] / "docs/clusters.md").read_text().replace("\\\n", "")
    arguments = shlex.split(re.search(r"^vrbench (.*submitit_local)$", manual, re.MULTILINE)[1])
    subprocess.run([sys.executable, "-m", "vrbench.run", *arguments, "out=my runs [é]"], cwd=tmp_path, check=True)
    for tracker in ("ncc", "optical_flow"):
        out = tmp_path / f"my runs [é]/tracker={tracker}"
        assert read_summary(out)["tracker"] == tracker and [row.status for row in read_results(out)] == ["ok"]
