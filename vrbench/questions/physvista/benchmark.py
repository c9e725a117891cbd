"""PhysVista for the runner."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from random import Random
from typing import Any

from vrbench.models.chat.spec import ModelSpec
from vrbench.questions.physvista.loading import Dataset
from vrbench.questions.physvista.metrics import FIGURES, micro_f1, stage_scores, task_scores
from vrbench.questions.physvista.tasks import TASKS, read_settings
from vrbench.questions.question import Benchmark, Question
from vrbench.records.answers import Answer, Grades, Mark, MarkStatus

READING = "Answers are parsed by vrbench's own rules, so these scores do not reproduce the paper's."
SMOKE_PER_TASK = 2


class PhysVista(Benchmark):
    name = "physvista"

    @cached_property
    def _dataset(self) -> Dataset:
        return Dataset(read_settings(self.settings))

    def questions(self) -> Sequence[Question]:
        return self._dataset.questions

    def smoke(self) -> Sequence[Question]:
        return [question for question in self.questions() if question.indexes["sample_index"] < SMOKE_PER_TASK]

    def scripted_answer(self, player: str, question: Question, seed: int) -> str:
        """`random` takes any option, or where there are none, the reference of any item of the task."""
        references, chance = self._dataset.references, Random(f"{seed}:{question.id}")
        reference = references[question.id]
        if player == "perfect":
            return reference.text
        if reference.options and reference.parser in ("choice", "labels", "rating"):
            return chance.choice(list(reference.options))
        return references[chance.choice([each.id for each in self.questions() if each.task == question.task])].text

    def grade(self, model: ModelSpec, answers: Mapping[str, Answer], folder: Path) -> Grades:
        marks = [self._mark(question, answers.get(question.id)) for question in self.questions()]
        tasks = [
            task_scores(task, [mark for mark in marks if mark.task == task.name])
            for task in read_settings(self.settings).chosen
        ]
        stages = [
            stage_scores(stage, tasks, [mark for mark in marks if TASKS[mark.task].stage == stage])
            for stage in dict.fromkeys(task["stage"] for task in tasks)
        ]
        headline = {f"{stage['stage'].lower()}_accuracy": stage["accuracy"] for stage in stages}
        headline |= {name: task[name] for task in tasks for name in FIGURES[1:] if name in task}
        table = [_row(each) for stage in stages for each in (*tasks, stage) if each["stage"] == stage["stage"]]
        return Grades(marks, headline, table, {"reading": READING, "tasks": tasks, "stages": stages})

    def _mark(self, question: Question, answer: Answer | None) -> Mark:
        reference, task = self._dataset.references[question.id], TASKS[question.task]
        parsed: Any = reference.parse(answer.answer) if answer else None
        truth: Any = reference.value
        status: MarkStatus = "unanswered" if answer is None else "unparsed" if parsed is None else "marked"
        credit = float(parsed == truth)
        if task.metric == "micro_f1" and parsed != truth:
            credit = micro_f1([(parsed or (), truth)]) or 0.0
        return Mark(
            id=question.id,
            task=task.name,
            cluster=question.frames[0].name.rpartition("_")[0],  # its video
            status=status,
            credit=credit if answer else None,
            prompt=question.text,
            frames=[str(frame.path) for frame in question.frames],
            answer=answer.answer if answer else None,
            parsed=parsed,
            reference=truth,
            detail={"stage": task.stage, "metric": task.metric, "parser": reference.parser},
        )


def _row(scores: dict[str, Any]) -> dict[str, Any]:
    return {
        "stage": scores["stage"],
        "task": scores.get("task", "mean"),
        "answered": f"{scores['answered']}/{scores['questions']}",
        **{name: scores.get(name) for name in FIGURES},
        "unparsed": scores["unparsed_share"],
    }


BENCHMARK = PhysVista
