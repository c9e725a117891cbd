import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from tests.support.filmed import add_level, film
from vrbench.errors import InputError
from vrbench.jobs import experiment, render, score
from vrbench.jobs.config import Config
from vrbench.records.results import VideoResult
from vrbench.records.run_folder import ResultsWriter, read_paths, read_results, read_summary
from vrbench.records.store import only_writer
from vrbench.scoring.pipeline.tasks import Replay, Track, VideoFacts

FILES = "results.jsonl", "paths.jsonl"


@pytest.fixture
def root(tmp_path):
    for number in range(1, 6):
        add_level(tmp_path, name=f"easy_000{number}")
    for number in range(1, 5):
        film(video(tmp_path, number), frames=10 + number)
    video(tmp_path, 2).write_text("not a video")
    return tmp_path


def video(root, number):
    return root / f"videos/model/maze/1/easy_000{number}.mp4"


def config(root, out="out", **settings):
    folders = {"dataset": f"{root}/dataset", "videos": f"{root}/videos", "out": f"{root}/{out}"}
    return Config(**folders | {"tracker": "ncc", "referee": False, "workers": 1, "device": "cpu"} | settings)


def run(root, out="out", **settings):
    score.run(config(root, out, **settings))
    return read_summary(root / out)["reused"]


def stored(root, out="out"):
    return [(root / out / name).read_bytes() for name in FILES]


@pytest.mark.slow
def test_files_cut_anywhere_end_as_an_undisturbed_runs(root):
    assert run(root) == 0
    whole, random = stored(root), np.random.default_rng(0)
    for shares in [(1, 1), (1, 0), (0, 1), *random.random((10, 2))]:
        cut = [data[: round(share * len(data))] for data, share in zip(whole, shares, strict=True)]
        for name, data in zip(FILES, cut, strict=True):
            (root / "out" / name).write_bytes(data)
        assert run(root) == [0, 1, 1, 2, 3, 3][min(data.count(b"}") for data in cut)]
        assert stored(root) == whole
    assert read_results(root / "out")[0].fps > 0


@pytest.mark.slow
@pytest.mark.parametrize("changed", ["videos/model/maze/1", "dataset/maze/1/easy/videos", "dataset/maze/1/easy/states"])
def test_a_change_that_keeps_size_and_date_is_seen(root, changed):
    run(root)
    path = next((root / changed).glob("easy_0003.*"))
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(*((b"Lavf", b"lavf") if path.suffix == ".mp4" else (b" ", b"\t"))))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (run(root), run(root, "fresh")) == (2, 0)
    assert stored(root) == stored(root, "fresh")
    assert (run(root, batch_size=2), run(root, threshold=0.1)) == (3, 0)


def test_a_full_disk_loses_nothing_and_gone_videos_go_last(root, monkeypatch):
    run(root)
    video(root, 1).unlink()
    film(video(root, 2))

    def full(*_, **__):
        raise OSError(28, "No space left on device")

    for owner, name in ((os, "fsync"), (ResultsWriter, "add")):
        with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
            patch.setattr(owner, name, full)
            run(root)
        assert [row.level[-1] for row in read_results(root / "out") if row.status == "ok"] == ["1", "3", "4"]
    assert (run(root), run(root, "fresh")) == (2, 0)
    assert stored(root) == stored(root, "fresh")


def test_pictures_are_drawn_on_a_rerun_and_never_left_stale(root):
    run(root)
    whole = stored(root)
    assert run(root, pictures=True) == 3 == len(list(root.glob("out/**/*.png")))
    assert stored(root) == whole
    film(video(root, 1), step_xy=(0, 2))
    assert run(root) == 2 == len(list(root.glob("out/**/*.png")))


def test_other_results_are_not_destroyed(root):
    run(root)
    moved, whole = shutil.copytree(root / "dataset", root / "moved"), stored(root)
    assert run(root, dataset=str(moved)) == 3
    film(root / "dataset/maze/1/easy/videos/easy_0001.mp4", frames=5)
    with pytest.raises(InputError, match=r"drop 1 results of dataset=.*moved.*overwrite=true"):
        run(root)
    assert stored(root) == whole
    assert run(root, overwrite=True) == 0


@pytest.mark.parametrize("name", [*FILES, "summary.json"])
@pytest.mark.parametrize("text", [json.dumps({"format_version": 99}), '{"accuracy": 1}', "notes"])
def test_newer_and_foreign_files_are_left_alone(root, name, text):
    (root / "out").mkdir()
    (root / "out" / name).write_text(text)
    with pytest.raises(InputError, match=name):
        run(root)
    assert (root / "out" / name).read_text() == text


def test_one_writer_until_it_is_killed(root):
    hold = "from pathlib import Path; from vrbench.records.store import only_writer\n"
    hold += "with only_writer(Path('out')): print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", hold], cwd=root, stdin=-1, stdout=-1) as other:
        other.stdout.readline()
        for job in (score, render, experiment):
            with pytest.raises(InputError, match="another run"):
                job.run(config(root))
        other.kill()
    with only_writer(root / "out"):
        assert not list(root.glob("out/[!.]*"))


def test_only_a_moving_camera_is_stored(tmp_path):
    xy, facts = np.zeros((2, 2)), VideoFacts(200, 100, 2, 24, "pyav", None)
    with ResultsWriter(tmp_path) as writer:
        for shift in (0.001, 0.1):
            replay = Replay(xy, xy, np.array([[0, 0, 1, 1], [shift, 0, 1, 1]], np.float32))
            track = Track(facts, (0, 0, 200, 100), xy, None, 1, replay=replay)
            writer.add(VideoResult("v", "m"), **score._stored_paths(track))
    still, moving = read_paths(tmp_path)
    assert still.camera_xywh is None and moving.camera_xywh.tolist() == [[0, 0, 200, 100], [20, 0, 200, 100]]
