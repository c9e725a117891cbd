import csv
import json
import os
import subprocess
import sys

import pytest

from tests.support.checkpoints import checkpoint
from tests.support.filmed import add_level, film
from tests.support.scored_runs import video_run
from vrbench.errors import InputError
from vrbench.jobs import curves, score
from vrbench.jobs.config import Config
from vrbench.records.run_folder import read_results, read_summary

FIRST = {500: "1 1 1 1", 2000: "1 0 1 1"}
LATE = {500: "1 1 1 1", 1000: "1 0 0 0", 2000: "0 0 1 1"}


def stored(out, levels_by_step):
    rows = [row for step, levels in levels_by_step.items() for row in checkpoint(f"lora/step_{step}", levels)]
    return video_run(out, rows)


def table(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_curves_are_printed_and_exported(tmp_path, capsys):
    run = stored(tmp_path / "run", LATE | {10000: "1 - - -"})
    curves.run(Config(runs=[str(run)], out=str(tmp_path), formats="csv"))
    rows = [(row["step"], row["mean"], row["incomplete"], row["broken"]) for row in table(tmp_path / "curves.csv")]
    assert rows == [
        *(("500", "1.0", "False", ""), ("1000", "0.25", "False", "3")),
        *(("2000", "0.5", "False", "1"), ("10000", "0.25", "True", "0")),
    ]
    assert [row["mean"] for row in table(tmp_path / "curve_faults.csv")] == ["0.0", "0.75", "0.5", "0.0"]
    changed = [(row["change"], row["level"][-1]) for row in table(tmp_path / "changed_levels.csv")]
    assert changed[3:6] == [("fixed", "3"), ("fixed", "4"), ("broken", "1")]
    (line,) = (line for line in capsys.readouterr().out.splitlines() if line.startswith("10000"))
    assert "1/4" in line and "incomplete" in line


def test_bad_settings_get_one_message(tmp_path, monkeypatch):
    run = video_run(tmp_path / "run", checkpoint("wan", "1"))
    with pytest.raises(InputError, match="no model has a training step"):
        curves.run(Config(runs=[str(run)], out=str(tmp_path)))
    with pytest.raises(InputError, match="log_to=mlflow is not one of"):
        curves.check_loggers(Config(log_to="mlflow"))
    monkeypatch.setitem(sys.modules, "wandb", None)
    with pytest.raises(InputError, match=r"log_to=wandb needs .*vrbench\[wandb\]"):
        curves.check_loggers(Config(log_to="WandB"))


def test_tensorboard_has_each_point_once_whether_it_is_running_or_started_later(tmp_path, capsys):
    pytest.importorskip("tensorboard")
    from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
    from tensorboard.util.tensor_util import make_ndarray

    def read(reader, tag):
        return [(one.step, make_ndarray(one.tensor_proto).item()) for one in reader.Reload().Tensors(tag)]

    folder, running = str(tmp_path / "tensorboard/lora"), None
    for levels in (FIRST, FIRST, FIRST | {3000: "1 - - -"}, LATE):
        curves.log_run(stored(tmp_path, levels), Config(log_to="tensorboard"))
        running = running or EventAccumulator(folder)
        expected = [(step, marks.count("1") / 4) for step, marks in levels.items() if "-" not in marks]
        for reader in (running, EventAccumulator(folder)):
            assert read(reader, "score/solved") == expected
    assert "Not logged yet: lora/step_3000" in capsys.readouterr().out
    assert read(running, "faults/through_wall") == [(500, 0), (1000, 0.75), (2000, 0.5)]
    assert read(running, "score/solved_low")[0] == (500, pytest.approx(0.5101, abs=1e-4))
    assert read(running, "levels/broken")[-1] == (2000, b"    maze/plain/easy_0001: 1 of 1 solved, then 0 of 1")
    assert len(list(tmp_path.glob("tensorboard/lora/*"))) == 2


def wandb_history(path):
    """An offline run's file is a LevelDB log: 7 bytes, then records with a head of 7 that has their length."""
    from wandb.proto.wandb_internal_pb2 import Record

    data, at, rows = path.read_bytes(), 7, []
    assert len(data) < 32768  # Records are split only where a block of that size ends.
    while at < len(data):
        end = at + 7 + int.from_bytes(data[at + 4 : at + 6], "little")
        record, at = Record.FromString(data[at + 7 : end]), end
        if record.HasField("history"):
            rows.append(
                {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in record.history.item}
            )
    return rows


@pytest.mark.slow
def test_wandb_gets_new_checkpoints_and_a_new_run_where_history_changed(tmp_path):
    pytest.importorskip("wandb")
    stages = [stored(tmp_path / str(at), one) for at, one in enumerate(({500: FIRST[500]}, FIRST, FIRST, LATE))]
    script = """
import shutil, sys
from pathlib import Path
from vrbench.jobs import curves
from vrbench.jobs.config import Config
for stage in sys.argv[1:]:
    curves.log_run(shutil.copytree(stage, Path("out").absolute(), dirs_exist_ok=True), Config(log_to="wandb"))
"""
    env = {name: value for name, value in os.environ.items() if not name.startswith("WANDB_")}
    env |= {f"WANDB_{name}_DIR": str(tmp_path / name) for name in ("CONFIG", "CACHE", "DATA")}
    env |= {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"}
    done = subprocess.run(
        [sys.executable, "-c", script, *stages], env=env, cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert all(f"{count} of 2 checkpoints were new" in done.stdout for count in (1, 0))
    assert "lora (revision 2)" in done.stdout
    by_run = {}
    for path in sorted(tmp_path.glob("out/wandb/offline-run-*/*.wandb"), key=lambda path: path.stat().st_mtime_ns):
        by_run.setdefault(path.name, []).extend(wandb_history(path))
    assert len(list(tmp_path.glob("out/wandb/offline-run-*"))) == 2
    points = [[(row["_step"], row["score/solved"]) for row in rows] for rows in by_run.values()]
    assert points == [[(500, 1), (2000, 0.75)], [(500, 1), (1000, 0.25), (2000, 0.5)]]
    last = list(by_run.values())[-1][-1]
    assert last["score/solved_low"] < 0.5 < last["score/solved_high"] and last["faults/through_wall"] == 0.5
    tables = [json.loads(path.read_text())["data"] for path in tmp_path.glob("out/wandb/offline*/**/*.table.json")]
    assert [["broken", "maze/plain/easy_0002", 1, 1, 0, 1]] in tables


def test_scoring_again_judges_only_new_checkpoints_and_retries_a_half_written_video(tmp_path):
    def scored(**more):
        folders = {name: str(tmp_path / name) for name in ("dataset", "videos", "out")}
        score.run(Config(**folders, tracker="ncc", referee=False, workers=1, device="cpu", report=False, **more))
        rows = [(row.step, row.status) for row in read_results(tmp_path / "out")]
        return read_summary(tmp_path / "out")["reused"], sorted(rows)

    for name in ("easy_0001", "easy_0002"):
        add_level(tmp_path, name=name)
        whole = film(tmp_path / f"videos/lora/checkpoint-500/{name}.mp4").read_bytes()
    assert scored() == (0, [(500, "ok")] * 2)
    (new := tmp_path / "videos/lora/checkpoint-1000").mkdir()
    (new / "easy_0001.mp4").write_bytes(whole[: len(whole) * 3 // 4])
    assert scored() == (2, [(500, "ok"), (500, "ok"), (1000, "error"), (1000, "missing")])
    for name in ("easy_0001", "easy_0002"):
        (new / f"{name}.mp4").write_bytes(whole)
    assert scored() == (2, [(500, "ok"), (500, "ok"), (1000, "ok"), (1000, "ok")])
    assert scored()[0] == 4
    with pytest.raises(InputError, match="log_to=mlflow is not one of"):
        scored(log_to="mlflow")

    pytest.importorskip("tensorboard")
    from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

    assert scored(log_to="tensorboard")[0] == 4
    logged = EventAccumulator(str(tmp_path / "out/tensorboard/lora")).Reload().Tensors("score/sr")
    assert [one.step for one in logged] == [500, 1000]
