"""A level is prepared once for all models, and only by the side that has torch."""

import shutil
import subprocess
import sys
from collections import Counter
from concurrent.futures import Future
from contextlib import closing
from types import SimpleNamespace

import pytest

from tests.support.filmed import film
from tests.support.levels import drawn
from tests.support.played import write_played
from vrbench import Hardware, Scorer, ScoreSettings, find_levels, pair_videos
from vrbench.jobs import score
from vrbench.jobs.config import Config
from vrbench.levels.state_file import write_level
from vrbench.records.run_folder import read_paths, read_results
from vrbench.scoring.pipeline import levels as prepared_levels
from vrbench.workers.supervisor import Policy, Supervisor

LIGHT_CALLER = """
import sys
from vrbench import run

sys.argv[1:] = "dataset=dataset videos=videos out=out device=cpu workers=1".split()
run.main()
print(sorted({"torch", "numba", "cv2", "scipy", "matplotlib", "plotly", "openai"} & set(sys.modules)))
"""
LIGHT_WORKER = """
import sys
import vrbench.scoring.pipeline.service

print(sorted({"numba", "cv2", "scipy", "triton", "kornia", "matplotlib"} & set(sys.modules)))
"""


def last_line(script, folder):
    done = subprocess.run([sys.executable, "-c", script], cwd=folder, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()[-1]


@pytest.mark.slow
def test_the_command_imports_nothing_heavy_and_its_worker_only_what_it_uses(tmp_path):
    write_played(tmp_path, ["maze"])
    for model in ("half", "cheat"):  # Comparing models takes SciPy.
        shutil.rmtree(tmp_path / "videos" / model)
    assert last_line(LIGHT_CALLER, tmp_path) == "[]"
    assert read_results(tmp_path / "out")[0].solved and (tmp_path / "out/report/index.html").is_file()
    assert last_line(LIGHT_WORKER, tmp_path) == "[]"


@pytest.fixture
def made(tmp_path, monkeypatch):
    """Three models on five levels, of which two fit in memory. Counts the parses and the solvers' routes."""
    video = film(tmp_path / "video.mp4", frames=3)
    for number in range(1, 6):
        write_level(drawn("maze", "easy", number).level, tmp_path / f"dataset/maze/1/easy/states/easy_000{number}.json")
        for model in "abc":
            (tmp_path / "videos" / model).mkdir(parents=True, exist_ok=True)
            shutil.copy(video, tmp_path / f"videos/{model}/easy_000{number}.mp4")
    monkeypatch.setattr("vrbench.scoring.scorer.LEVELS_TOGETHER", 2)
    monkeypatch.setattr(prepared_levels, "STATES_KEPT", 2)
    counts = Counter()

    def count(name, real):
        monkeypatch.setattr(prepared_levels, name, lambda one: (counts.update([name]), real(one))[1])

    for name in ("read_level", "OptimalRoutes"):
        count(name, getattr(prepared_levels, name))
    return counts


def test_a_scorer_prepares_each_level_once_and_keeps_the_order(tmp_path, made):
    pairings = pair_videos(tmp_path / "videos", find_levels(tmp_path / "dataset"))
    with Scorer(ScoreSettings("ncc", referee=False), Hardware("cpu", workers=1, isolate=False)) as scorer:
        assert [scored.pairing for scored in scorer.score(pairings)] == pairings
    assert made == {"read_level": 5, "OptimalRoutes": 5}


def test_a_run_prepares_each_level_once_and_keeps_the_order_when_resumed(tmp_path, made):
    folders = {name: str(tmp_path / name) for name in ("dataset", "videos", "out")}
    config = Config(**folders, tracker="ncc", referee=False, device="cpu", workers=1, isolate=False, report=False)
    names = [f"{model}/easy_000{number}.mp4" for model in "abc" for number in range(1, 6)]
    for levels in (5, 8):
        score.run(config)
        for rows in (read_results(tmp_path / "out"), read_paths(tmp_path / "out")):
            assert [row.video for row in rows] == names
        assert made == {"read_level": levels, "OptimalRoutes": levels}
        for name in (names[4], names[7], names[10]):
            film(tmp_path / "videos" / name, frames=4)


def test_a_group_keeps_to_one_worker():
    taken, last = [], Future()

    def launcher(number):
        def run(task):
            taken.append((task, number))
            if len(taken) == 9:
                last.set_result(None)
            return Future()

        (started := Future()).set_result((4, None))
        return lambda: SimpleNamespace(started=started, run=run, stop=lambda idle: None)

    with closing(Supervisor([launcher(0), launcher(1)], Policy(2, 2, False, ""))) as workers:
        for group in "abcabcabc":
            workers.submit(group, group=group)
        last.result(10)
    assert len(set(taken)) == 3 and {number for _, number in taken} == {0, 1}
