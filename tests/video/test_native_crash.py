import os
import signal
import subprocess
import sys
from concurrent.futures import Future

from tests.support.filmed import add_level, film
from vrbench.records.run_folder import read_results
from vrbench.scoring.open_videos import FOLDER, OpenVideos

# The command line, with a decoder that takes its process down on one video. Worker processes import this too.
CRASHING_RUN = """
import resource, runpy, signal
from vrbench.video.pyav_reader import PyAvReader

def read_into(self, out, real=PyAvReader.read_into):
    if self.path.stem.endswith("_1"):
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.raise_signal(signal.SIGSEGV)
    return real(self, out)

PyAvReader.read_into = read_into
if __name__ == "__main__":
    runpy.run_module("vrbench.run", run_name="__main__")
"""


def test_a_rerun_finds_the_video_that_crashed_the_process(tmp_path):
    add_level(tmp_path)
    for sample in range(3):
        film(tmp_path / f"videos/model/easy_0001_{sample}.mp4")
    (tmp_path / "crashing.py").write_text(CRASHING_RUN)
    settings = "job=score dataset=dataset videos=videos out=out tracker=ncc referee=false device=cpu workers=1"
    command = [sys.executable, "crashing.py", *settings.split(), "batch_size=2"]
    environment = os.environ | {"VRBENCH_CACHE": str(tmp_path / "cache")}
    first, second = (
        subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False, timeout=200)
        for _ in range(2)
    )
    assert (first.returncode, second.returncode) == (-signal.SIGSEGV, 0), second.stderr
    assert "easy_0001_1.mp4 was open when an earlier run died" in second.stdout + second.stderr
    results = read_results(tmp_path / "out")
    assert [result.status for result in results] == ["ok", "error", "ok"]
    assert "the process that tracked it died" in results[1].error
    assert [path.suffix for path in (tmp_path / "cache" / FOLDER).iterdir()] == [".suspect"]


def test_the_videos_of_a_living_run_are_not_suspects(tmp_path, monkeypatch):
    monkeypatch.setenv("VRBENCH_CACHE", str(tmp_path))
    living, video = OpenVideos(), tmp_path / "a.mp4"
    living.hold(video, Future())
    other = OpenVideos()
    assert not other.is_suspect(video)
    living.close()
    other.close()
    assert not list((tmp_path / FOLDER).iterdir())
