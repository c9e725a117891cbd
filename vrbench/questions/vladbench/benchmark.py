"""VLADBench on the question runner."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from vrbench.models.chat.spec import ModelSpec
from vrbench.questions.question import Benchmark, Question
from vrbench.questions.request import request_hash
from vrbench.questions.vladbench import results
from vrbench.questions.vladbench.boxes import is_box_question
from vrbench.questions.vladbench.choice import question_text
from vrbench.questions.vladbench.dataset import REPO, Sample, Source, TaskData, load_tasks
from vrbench.questions.vladbench.protocol import RegistryEntry
from vrbench.questions.vladbench.rewording import reworded
from vrbench.questions.vladbench.scoring import score_task
from vrbench.questions.vladbench.settings import Settings
from vrbench.questions.vladbench.tasks import SCORED_TASKS, TASKS
from vrbench.records.answers import Answer, Grades
from vrbench.records.documents import checked

_ANY_ANSWER = "[100, 100, 900, 900]"


class VladBench(Benchmark):
    name = "vladbench"
    strict = True
    redraws_blanks = True

    def __init__(self, settings: Mapping[str, Any]) -> None:
        super().__init__(settings)
        self.chosen = checked("settings", Settings, settings)

    @cached_property
    def data(self) -> dict[str, TaskData]:
        """By task, in catalog order."""
        tasks = [TASKS[name] for name in SCORED_TASKS if not self.leaves_out(name)]
        loaded = load_tasks(Source(self.chosen.revision, self.chosen.dataset), tasks)
        return {each.task.name: reworded(each, self.chosen.rewordings.get(each.task.name, {})) for each in loaded}

    @property
    def is_subset(self) -> bool:
        return any(map(self.leaves_out, SCORED_TASKS))

    def leaves_out(self, task: str) -> bool:
        return bool(self.chosen.tasks) and task in SCORED_TASKS and task not in self.chosen.tasks

    def questions(self) -> Sequence[Question]:
        return [question for data in self.data.values() for questions in data.questions for question in questions]

    def smoke(self) -> Sequence[Question]:
        """Whole samples, so that every component of every task is defined."""
        chosen = []
        for data in self.data.values():
            seen: set[str] = set()
            for sample, questions in zip(data.samples, data.questions, strict=True):
                if not (kinds := _kinds(sample)) <= seen:
                    chosen += questions
                    seen |= kinds
        return chosen

    def warnings(self) -> Sequence[str]:
        """Faults of the samples, which show whatever the answers are."""
        found = []
        for name, data in self.data.items():
            answers = [[_ANY_ANSWER] * len(row) for row in data.questions]
            trial = score_task(name, data.samples, answers, box_convention="grid")
            for index, marks in enumerate(trial.marks):
                if marks is None:
                    found.append(f"{name}, sample {index}: {trial.excluded[index]}, so the task will have no score")
                elif error := next((mark.error for mark in marks if mark.error), None):
                    found.append(f"{name}, sample {index}: {error}, so no box on the grid will earn credit")
        return found

    def carries(self, answer: Answer, question: Question, model: ModelSpec) -> bool:
        older = self.chosen.superseded.get(model.id, {}).get(answer.condition or "")
        return older is not None and not answer.truncated and request_hash(question, older) == answer.protocol_sha256

    def grade(self, model: ModelSpec, answers: Mapping[str, Answer], folder: Path) -> Grades:
        entry = self.chosen.registry.get(model.id) or RegistryEntry(label=model.id)
        condition = self.chosen.conditions.get(model.id)
        marks, tasks = results.score_tasks(self.data, answers, entry.box_convention or "pixels")
        totals = results.totals({name: tasks[name] for name in self.data})
        complete = all(tasks.get(name, {}).get("status") == "complete" for name in SCORED_TASKS)
        truncated = sum(answer.truncated for answer in answers.values())
        carried = [
            question
            for question in self.questions()
            if (answer := answers.get(question.id))
            and answer.condition in self.chosen.superseded.get(model.id, ())
            and answer.protocol_sha256 != request_hash(question, model)
        ]
        scores = {
            "dataset": self._description(),
            "condition": condition and condition.model_dump(),
            "rewordings": self.chosen.rewordings,
            "registry": entry.model_dump(),
            "input_transport": model.transport,
            "reasoning_effort": _reasoning_effort(model),
            "completion_cap": model.max_tokens,
            "dataset_complete": complete,
            "protocol_complete": complete and not truncated,
            "truncated_answers": truncated,
            "carried_answers": len(carried),
            "oversize_fallback_requests": sum(bool(answer.lossy_fallback) for answer in answers.values()),
            **totals,
            "tasks": tasks,
            **results.spending(list(answers.values()), model, folder),
        }
        headline = dict(zip(("TOTAL", "TOTAL_grid", "TOTAL_without_boxes"), totals["total"].values(), strict=True))
        return Grades(marks, headline, results.printed_rows(tasks, totals), scores)

    def _description(self) -> dict[str, Any]:
        return {
            "repo": REPO,
            "revision": self.chosen.revision,
            "local": self.chosen.dataset is not None,
            "published_size": not (self.is_subset or self.chosen.rewordings)
            and all(sum(map(len, data.questions)) == data.task.questions for data in self.data.values()),
        }


def _kinds(sample: Sample) -> set[str]:
    found = {
        "any": True,
        "box": any(is_box_question(question_text(raw)) for raw in sample["questions"]),
        "yes/no": any(str(reference).strip().lower() in ("yes", "no") for reference in sample["reference"]),
    }
    return {kind for kind, present in found.items() if present}


def _reasoning_effort(model: ModelSpec) -> str | None:
    if isinstance(reasoning := model.extra_body.get("reasoning"), dict):
        return "none" if reasoning.get("enabled") is False else reasoning.get("effort")
    return model.extra_body.get("reasoning_effort")


BENCHMARK = VladBench
