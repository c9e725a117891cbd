import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.scored_runs import leaderboard_of, video, video_run
from vrbench.errors import InputError
from vrbench.jobs import compare, review, score
from vrbench.jobs.config import Config
from vrbench.records.corrections import CORRECTIONS_FILE, read_corrections
from vrbench.records.results import Fault
from vrbench.records.run_folder import read_results, read_summary
from vrbench.report.runs import load_runs

RELEASED = Path(__file__).parents[1] / "released/0.1.0"
SCORING = Config(dataset="dataset", videos="videos", out="scored", workers=1, report=False, isolate=False)


def decision(row, solved, minute=0, **more):
    return {
        "video": row.video,
        "content": row.content,
        "solved": solved,
        "at": f"2025-01-01T10:{minute:02d}:00Z",
    } | more


def apply(runs, *decisions):
    file = Path(runs[0]).parent / "saved.json"
    text = json.dumps({"format_version": 1, "kind": "corrections", "corrections": decisions}, indent=1)
    file.write_text(text, encoding="utf-8-sig", newline="\r\n")
    review.run(Config(job="review", file=str(file), runs=list(map(str, runs)), report=False))
    return load_runs(runs)[0].results


@pytest.fixture
def rows():
    won = {"reached_goal": True, "faults": [], "progress": 1.0, "efficiency": 0.5, "unsure": False}
    faults = [Fault("camera_moved", 1), Fault("jump", 3)]
    lost = {"reached_goal": False, "faults": faults, "progress": 0.25, "unsure": True, "doubts": ["grey"]}
    return [video("m", level, level < 2, content=f"a{level}-b", **(won if level < 2 else lost)) for level in range(4)]


@pytest.fixture
def run(tmp_path, rows):
    return video_run(tmp_path / "run", rows)


def test_corrections_reach_the_summary_and_exports_and_not_the_rows(run, rows, tmp_path, capsys):
    before = (run / "results.jsonl").read_bytes()
    failed = decision(rows[0], False, fault="through_wall", frame=7, note="=1+1")
    now = apply([run], failed, decision(rows[1], True), decision(rows[2], True), decision(rows[3], True))
    assert (run / "results.jsonl").read_bytes() == before
    assert [(row.solved, row.reached_goal, row.faults, row.progress, row.efficiency) for row in now[:3]] == [
        (False, True, [Fault("through_wall", 7)], None, None),
        (True, True, [], 1.0, 0.5),
        (True, True, [Fault("camera_moved", 1)], 1.0, None),
    ]
    assert now[2].review.referee.doubts == ["grey"] and not now[2].unsure
    summary = read_summary(run)
    assert (summary["means"]["solved"], summary["means"]["sr"], summary["unsure"]) == (0.75, 0.5, 0)
    assert summary["faults"] == {"camera_moved": 2, "through_wall": 1}
    assert [summary["review"][side]["agreement"] for side in ("unsure", "sure")] == [0, 0.5]
    assert "1 of 4 (25%): 0 of 2 where it was unsure, 1 of 2 where it was sure" in capsys.readouterr().out
    board = leaderboard_of(load_runs([run]))
    (model,), (note,) = board["models"], board["notes"]
    assert "a person's verdict on 4 of the videos, which overrules the referee's on 3" in note
    assert (model["mean"], model["reviewed"], model["overruled"]) == (0.75, 4, 3)
    compare.run(Config(runs=[str(run)], out=str(tmp_path / "tables"), formats="csv"))
    first = next(csv.DictReader((tmp_path / "tables/results.csv").read_text().splitlines()))
    columns = "solved", "decided_by", "overruled", "referee_solved", "review_note"
    assert [first[name] for name in columns] == ["False", "person", "True", "True", "'=1+1"]


def test_the_latest_decision_stands_in_whatever_order_files_come(run, rows):
    first = decision(rows[0], False, fault="never_arrives")
    assert not apply([run], first)[0].reached_goal
    stored = (run / CORRECTIONS_FILE).read_bytes()
    apply([run], first)
    assert (run / CORRECTIONS_FILE).read_bytes() == stored
    assert not apply([run], decision(rows[0], True, minute=1))[0].review.overruled
    assert apply([run], decision(rows[0], None, minute=2)) == rows
    assert apply([run], first) == rows and "review" not in read_summary(run)


def test_a_decision_goes_only_to_the_video_that_was_seen(run, rows, tmp_path, capsys):
    other = video_run(tmp_path / "other", [replace(rows[0], content="ff-b"), rows[1]])
    strays = decision(rows[2], True, content="ee-b"), decision(rows[3], True, video="m/gone.mp4")
    now = apply([run, other], decision(rows[0], False), decision(rows[1], False), *strays)
    assert [bool(row.review) for row in now] == [True, True, False, False]
    assert [bool(row.review) for row in load_runs([other])[0].results] == [False, True]
    said = capsys.readouterr().out
    assert "m/2.mp4: the video or its level has changed" in said and "m/gone.mp4: no such video" in said
    with pytest.raises(InputError, match="none of its decisions"):
        apply([run], *strays)


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"solved": "no"}, "solved"), ({"fault": "jump"}, "only a video that failed"), ({"content": None}, "needs the")],
)
def test_a_bad_file_changes_nothing(run, rows, change, cause):
    with pytest.raises(InputError, match=f"saved.json.*{cause}"):
        apply([run], decision(rows[0], False), decision(rows[2], True) | change)
    with pytest.raises(InputError, match=r"summary.json.*kind"):
        review.run(Config(file=str(run / "summary.json"), out=str(run)))
    assert not read_corrections(run)


def test_a_correction_outlives_releases_and_settings_but_not_its_video(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "lab"))
    row = read_results(Path("scored"))[0]
    assert not apply(["scored"], decision(row, False, key=row.key[:8]))[0].solved

    def rescored():
        score.run(replace(SCORING, tracker="ncc", overwrite=True))
        return read_summary(Path("scored"))

    assert rescored()["review"]["overruled"] == 1
    row, file = read_results(Path("scored"))[0], Path("videos", row.video)
    assert row.solved and read_summary(Path("scored"))["means"]["solved"] == 0
    seen = file.read_bytes()
    file.write_bytes(seen + b"\0\0\0\10free")
    with pytest.raises(InputError, match="none of its decisions"):
        apply(["scored"], decision(row, True, minute=1))
    summary = rescored()
    assert "review" not in summary and "has changed" in summary["lapsed_corrections"][row.video]
    assert "no longer apply (1)" in capsys.readouterr().out
    file.write_bytes(seen)
    assert rescored()["review"]["overruled"] == 1
