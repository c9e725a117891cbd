"""Opt-in: a real model answers real levels. See docs/questions.md."""

import csv
import json
import subprocess
import sys

from benchmarks.drawn_routes import draw_routes
from tests.support.answers import read_answers
from tests.support.real_model import real_model  # noqa: F401
from vrbench.records.ask_folder import model_folder


def test_a_real_model_answers_real_levels(real_model, tmp_path):  # noqa: F811
    model = real_model.model_dump(include={"name", "endpoint", "max_tokens", "temperature", "concurrency"})
    command = [sys.executable, "-m", "vrbench.run", "job=ask", "model=local", f"out={tmp_path / 'asked'}"]
    command += ["game=maze,trapfield", "difficulty=easy", "count=1", *(f"model.{k}={v}" for k, v in model.items())]
    subprocess.run(command, check=True)

    folder = model_folder(tmp_path / "asked", real_model.id)
    answers = read_answers(folder)
    assert len(answers) == 2
    for answer in answers.values():
        print(f"{answer.id}: {answer.answer!r} {answer.finish_reason} {answer.usage}")
        assert answer.answer.strip()
        assert 0 < answer.usage["completion_tokens"] <= real_model.max_tokens
    marks = [json.loads(line) for line in (folder / "marks.jsonl").read_text().splitlines()]
    assert {mark["id"]: mark["answer"] for mark in marks} == {name: each.answer for name, each in answers.items()}
    assert all(mark["status"] in ("marked", "unparsed") for mark in marks)

    subprocess.run(command, check=True, capture_output=True)
    assert read_answers(folder) == answers

    asked, lines, vrbench = tmp_path / "asked", tmp_path / "lines", command[:3]
    draw_routes(asked / "levels", tmp_path / "drawn")
    scoring = [f"dataset={asked / 'levels'}", f"videos={tmp_path / 'drawn'}", f"out={lines}", "answer=line"]
    subprocess.run([*vrbench, *scoring], check=True)
    subprocess.run([*vrbench, "job=compare", f"runs=[{asked},{lines}]", f"out={tmp_path}"], check=True)
    with (tmp_path / "footing.csv").open() as file:
        rows = {row["kind"]: row for row in csv.DictReader(file)}
    assert (rows["vlm"]["model"], rows["vlm"]["levels"], rows["line"]["mean"]) == (real_model.id, "2", "1.0")
    assert float(rows["vlm"]["mean"]) == sum(mark["credit"] for mark in marks) / 2
