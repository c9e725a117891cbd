"""How long grading takes for 15 models' answers to all of VLADBench: python -m benchmarks.grading

The samples are made up, in the catalog's counts. Each model draws its own answers: terse, wordy, right and wrong.
"""

import argparse
import json
import os
import random
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.common import describe_machine
from vrbench.models.chat.spec import ModelSpec
from vrbench.questions.grading import grade_run
from vrbench.questions.registry import open_benchmark
from vrbench.questions.request import request_hash
from vrbench.questions.vladbench import score_task
from vrbench.questions.vladbench.marks import PAIRED_FAMILIES
from vrbench.questions.vladbench.tasks import SCORED_TASKS, TASKS, Task
from vrbench.records.answers import Answer, append_answer
from vrbench.records.ask_folder import begin_run, model_folder

OPTIONS = ["keep the lane", "turn left", "turn right", "slow down", "pull over", "overtake", "give way", "reverse"]
WORDS = ["the", "car", "ahead", "lane", "marking", "shows", "that", "traffic", "near", "junction"]
PREAMBLE = "[image_path];You drive the car that took these pictures. Look at the road, its signs and its other users."
USAGE = {
    "prompt_tokens": 900,
    "completion_tokens": 40,
    "cost": 0.0011,
    "cost_details": {"upstream_inference_prompt_cost": 0.0009, "upstream_inference_completions_cost": 0.0002},
}


def make_question(family: str | None, position: int, draw: random.Random) -> tuple[str, Any]:
    if family == "grounding" and position == 0:
        x, y = draw.randrange(900), draw.randrange(500)
        return "Where is the van located in the image?", [x, y, x + 200, y + 150]
    if family == "judge" and position == 0:
        return "Will it cut in? Say yes or no.", draw.choice(["yes", "no"])
    if family == "relation":
        return "Which lanes does the sign govern?", "/".join(map(str, range(draw.randint(1, 4))))
    if family == "speed":
        return "What is the lane's speed range?", f"[{draw.choice([60, 80])},{draw.choice([100, 120])}]"
    return f"What should you do? Choose from {draw.sample(OPTIONS, len(OPTIONS))}.", draw.choice(OPTIONS)


def make_samples(task: Task, draw: random.Random) -> list[dict[str, Any]]:
    step = 2 if task.family in PAIRED_FAMILIES else 1
    each, extra = divmod(task.questions // step, task.samples)
    samples = []
    for index in range(task.samples):
        asked = [make_question(task.family, n, draw) for n in range(step * (each + (index < extra)))]
        samples.append(
            {
                "questions": [f"{PREAMBLE} {text}" for text, _ in asked],
                "reference": [reference for _, reference in asked],
                "country": "Peru",
                "sequence": "clip",
                "image_path": [f"{n}.jpg" for n in range(draw.randint(1, 3))],
                "dimension": [1280.0, 720.0],
            }
        )
    return samples


def make_answer(reference: Any, draw: random.Random) -> str:
    if isinstance(reference, list):
        return json.dumps({"box": [value + draw.randrange(80) for value in reference]})
    stated = reference if draw.random() < 0.7 else draw.choice(OPTIONS)
    if draw.random() < 0.5:
        return stated
    return f"{' '.join(draw.choices(WORDS, k=draw.randint(10, 120)))}.\n\nSo I choose **{stated}**."


def cpu_seconds() -> float:
    """Worker processes count once they have ended."""
    return sum(os.times()[:4])


@contextmanager
def timed(step: str) -> Iterator[None]:
    wall, cpu = time.perf_counter(), cpu_seconds()
    yield
    print(f"| {step} | {time.perf_counter() - wall:.1f} | {cpu_seconds() - cpu:.1f} |", flush=True)


def measure(root: Path, model_count: int) -> None:
    draw, out, settings = random.Random(0), root / "run", {"dataset": str(root)}
    samples = {name: make_samples(TASKS[name], draw) for name in SCORED_TASKS}
    for name, rows in samples.items():
        group = root / TASKS[name].category / TASKS[name].group
        (group / name / "clip").mkdir(parents=True)
        for n in range(3):
            (group / name / "clip" / f"{n}.jpg").touch()  # Grading reads no frame.
        (group / f"{name}_E.json").write_text(json.dumps(rows))
    models = [ModelSpec(id=f"model{n}", name=f"model{n}") for n in range(model_count)]
    predictions = [
        {name: [[make_answer(r, draw) for r in row["reference"]] for row in rows] for name, rows in samples.items()}
        for _ in models
    ]
    benchmark = open_benchmark("vladbench", settings)
    questions = benchmark.questions()
    begin_run(out, "vladbench", settings, [model.model_dump() for model in models])
    answers: list[dict[str, Answer]] = [{} for _ in models]
    for model, texts, stored in zip(models, predictions, answers, strict=True):
        folder = model_folder(out, model.id)
        for question in questions:
            text = texts[question.task][question.indexes["sample_index"]][question.indexes["question_index"]]
            stored[question.id] = answer = Answer(question.id, question.task, text, usage=USAGE, elapsed_seconds=1)
            answer.protocol_sha256 = request_hash(question, model)
            append_answer(folder, answer)

    print(f"{len(questions) * model_count:,} answers\n\n| Stage | Seconds | CPU seconds |\n|---|---|---|")
    with timed("Scorers"):
        statuses = {score_task(name, samples[name], texts[name]).status for texts in predictions for name in samples}
    with timed("Benchmark.grade"):
        for model, stored in zip(models, answers, strict=True):
            benchmark.grade(model, stored, model_folder(out, model.id))
    del answers, predictions
    with timed("Whole folder"):
        benchmark = open_benchmark("vladbench", settings)
        summary = grade_run(benchmark, benchmark.questions(), out)
    if statuses != {"complete"} or summary["partial"]:
        raise SystemExit("some answers were not graded")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=15)
    with tempfile.TemporaryDirectory() as root:
        measure(Path(root), parser.parse_args().models)
    print(f"\n{describe_machine()}")


if __name__ == "__main__":
    main()
