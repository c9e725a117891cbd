import _thread
import sys
import threading
from importlib.metadata import version
from pathlib import Path

import pytest
from PIL import Image

from tests.support.filmed import SOKOBAN, add_level, film
from vrbench import run
from vrbench.records.run_folder import ResultsWriter, read_paths, read_results, read_summary

FOLDERS = "dataset=dataset", "videos=videos", "out=out"
NCC = "tracker=ncc", "referee=false"
OUT = Path("out")


@pytest.fixture
def vrbench(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HYDRA_FULL_ERROR", "0")

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["vrbench", "workers=1", *arguments])
        run.main()

    return call


@pytest.fixture
def solved(tmp_path):
    add_level(tmp_path)
    return film(tmp_path / "videos/model/maze/1/easy_0001.mp4")


@pytest.mark.slow
def test_what_cant_be_scored_is_listed_and_counted(vrbench, solved, tmp_path, capsys):
    files = {number: add_level(tmp_path, name=f"easy_000{number}") for number in range(2, 6)}
    add_level(tmp_path, skin="2")
    solved.with_stem("easy_0002").write_text("not a video")
    files[3][0].write_text("{")
    files[4][1].write_text("not a video")
    files[5][1].unlink()
    for copy in (*(solved.with_stem(f"easy_000{n}") for n in (3, 4, 5)), tmp_path / "videos/model/easy_0001.mp4"):
        copy.write_bytes(solved.read_bytes())
    vrbench(*FOLDERS, *NCC, "pictures=true")
    results = read_results(OUT)
    assert [result.status for result in results] == ["error", "ok", *["error"] * 4, "missing"]
    causes = ["several levels", "not a video", "easy_0003.json", "solution video", "no solution video"]
    printed = capsys.readouterr().out
    for error, cause in zip((result.error for result in results if result.error), causes, strict=True):
        assert cause in error and error.removeprefix(f"{tmp_path}/videos/") in printed
    summary = read_summary(OUT)
    assert summary["counts"] == {"scored": 1, "unreadable": 4, "missing": 1} and summary["unpaired"] == 1
    assert summary["means"]["em"] == pytest.approx(1 / 6)
    assert read_paths(OUT)[1].path_xy[-1].tolist() == [60, 20]
    assert list(OUT.rglob("*.png")) == [OUT / "pictures/model/maze/1/easy_0001.mp4.png"]
    Image.open(next(OUT.rglob("*.png"))).verify()


def test_the_version(vrbench, capsys):
    vrbench("--version")
    assert capsys.readouterr().out == f"vrbench {version('vrbench')}\n"


@pytest.mark.slow
def test_the_papers_protocol(vrbench, solved, capsys):
    solved.with_stem("easy_0001_1").write_text("not a video")
    vrbench(*FOLDERS, "protocol=paper")
    summary = read_summary(OUT)
    assert (summary["tracker"], summary["means"]["em"], summary["counts"]["unreadable"]) == ("csrt", 1, 1)
    assert (summary["config"]["threshold"], summary["config"]["num_samples"]) == (0.05, 1000)
    assert "Tracker csrt, protocol paper" in capsys.readouterr().out


@pytest.mark.slow
@pytest.mark.parametrize("name", ["my vidéos, [v2] (new)", "2024", "007", "1e3", "true", "it's=a\\b", "${x}", "a\\${x"])
def test_any_folder_name(vrbench, solved, name):
    Path("videos").rename(name)
    vrbench("dataset=dataset", f"videos={name}", f"out={name}", *NCC)
    assert [result.em for result in read_results(Path(name))] == [1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("argument", "words"),
    [
        ("trakcer=ncc", "did you mean tracker"),
        ("+trakcer=ncc", "did you mean tracker"),
        ("+max-cost=1", "did you mean max_cost"),
        ("OUT=out", "did you mean out"),
        ("model=opneai", "openai"),
        ("sampler=difusers", "diffusers"),
        ("tracker=kcf", "ncc, optical_flow, csrt"),
        ("threshold=high", "high"),
        ("frame_step=0", "frame_step=0"),
        ("protocol=papre", "paper"),
        ("+experiment=maze", "maze_hard"),
        ("experiment=maze_hard", "+experiment=maze_hard"),
        ("job=scor", "score"),
        ("device=gpu", "cuda"),
        ("decoder=ffmpeg", "pyav"),
        ("dataset=nowhere", "nowhere"),
        ("videos=nowhere", "nowhere"),
        ("videos=", "needs videos="),
        ("out=videos/model/maze/1/easy_0001.mp4", "can't write"),
        ("referee=maybe", "maybe"),
        ("stray", "stray"),
        ("--tracker=ncc", "no flag --tracker; settings are written key=value"),
        ("generate", "job=generate"),
        ("video=videos", "did you mean videos=videos"),
        ("stall_seconds=0", "stall_seconds=0"),
    ],
)
def test_a_mistake_gives_one_line(vrbench, solved, capsys, argument, words):
    with pytest.raises(SystemExit) as stop:
        vrbench(*FOLDERS, argument)
    assert words in stop.value.code
    assert "\n" not in stop.value.code
    assert not capsys.readouterr().err.strip()
    assert not OUT.exists()


MISTYPED_PATHS = {
    "score": ["dataset=nowhere videos=videos", "dataset=dataset videos=nowhere"],
    "judge": [
        "file=nowhere",
        *(f"file=videos/model/maze/1/easy_0001.mp4 {key}=nowhere" for key in ("level", "picture")),
    ],
    "import": ["source=nowhere"],
    "serve": ["dataset=nowhere"],
    "experiment": ["dataset=nowhere videos=videos", "dataset=dataset videos=nowhere"],
    "generate": ["config_file=nowhere", "game=maze skin=nowhere"],
    "render": ["dataset=nowhere", "dataset=dataset skin=nowhere", "dataset=dataset skins_root=nowhere"],
    "skin": ["game=maze out=videos/model/maze/1/easy_0001.mp4/nowhere"],
    "check_skin": ["game=maze skin=nowhere"],
    "download": ["archive=nowhere"],
    "export": ["dataset=nowhere", "dataset=dataset skins_root=nowhere"],
    "profile": ["dataset=nowhere videos=videos", "dataset=dataset videos=nowhere"],
    "ask": [f"model=perfect dataset=nowhere benchmark={name}" for name in ("puzzles", "vladbench", "physvista")],
    "grade": ["out=nowhere", "benchmark=vladbench config_file=nowhere"],
    "validate": ["dataset=nowhere", "benchmark=vladbench config_file=nowhere"],
    "tables": ["out=nowhere"],
    "fit_tokens": ["out=nowhere"],
    "sample": ["dataset=nowhere sampler=command sampler.name=a sampler.command=[cp,{image},{output}]"],
    "report": ["runs=nowhere"],
    "review": ["file=nowhere runs=nowhere"],
    "paper": ["runs=nowhere"],
    "curves": ["runs=nowhere"],
    "compare": ["runs=nowhere"],
    "study": ["study=game runs=nowhere", "study=game dataset=nowhere videos=videos"],
}


@pytest.mark.slow
@pytest.mark.parametrize(("job", "settings"), [(job, each) for job in run.JOBS for each in MISTYPED_PATHS[job]])
def test_every_job_names_a_mistyped_path(vrbench, solved, job, settings):
    with pytest.raises(SystemExit) as stop:
        vrbench(f"job={job}", "out=out", *settings.split())
    assert "nowhere" in stop.value.code
    assert "\n" not in stop.value.code


@pytest.mark.slow
def test_ctrl_c_stops_the_work_and_keeps_the_rows(vrbench, solved, monkeypatch):
    for sample in range(50):
        solved.with_stem(f"easy_0001_{sample}").write_bytes(solved.read_bytes())
    add, threads = ResultsWriter.add, set(threading.enumerate())

    def add_and_interrupt(*arguments, **named):
        add(*arguments, **named)
        _thread.interrupt_main()

    monkeypatch.setattr(ResultsWriter, "add", add_and_interrupt)
    with pytest.raises(SystemExit) as stop:
        vrbench(*FOLDERS, *NCC)
    assert stop.value.code == 130
    assert len(read_results(OUT)) == 1
    assert not [thread for thread in set(threading.enumerate()) - threads if thread.name.startswith("vrbench")]


@pytest.mark.slow
def test_the_experiment_alone_scores_scripted_players(vrbench):
    vrbench("+experiment=maze_hard", "count=1")
    results = read_results(Path("runs/maze_hard"))
    assert [result.status for result in results] == ["ok"] * 3
    assert all("scripted" in result.model and result.em == ("perfect" in result.model) for result in results)
    assert all(result.solved == ("wall-crossing" not in result.model) for result in results)


@pytest.mark.slow
def test_the_experiment_takes_only_the_users_hard_mazes(vrbench, solved, tmp_path):
    add_level(tmp_path, name="hard_0001")
    add_level(tmp_path, SOKOBAN, name="hard_0001")
    for game in ("maze", "sokoban"):
        film(tmp_path / f"videos/model/{game}/1/hard_0001.mp4")
    vrbench("+experiment=maze_hard", *FOLDERS, *NCC)
    assert [result.video for result in read_results(OUT)] == ["model/maze/1/hard_0001.mp4"]
