"""The puzzles benchmark: ask for a plan, and replay it on the game's own rules."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any

from vrbench.errors import InputError, require_choice
from vrbench.levels.state_file import state_digest
from vrbench.models.chat.spec import ModelSpec
from vrbench.questions.puzzles.metrics import Metrics, measure, unparsed_metrics
from vrbench.questions.puzzles.picture import backdrop, draw_plan
from vrbench.questions.puzzles.puzzle import Puzzle
from vrbench.questions.puzzles.selection import Settings, select_levels
from vrbench.questions.question import Benchmark, Question
from vrbench.records.answers import Answer, Grades, Mark
from vrbench.records.documents import checked
from vrbench.records.files import write_atomically
from vrbench.records.names import name_order

_PROBLEMS_SHOWN = 20


class Puzzles(Benchmark):
    name = "puzzles"

    def __init__(self, settings: Mapping[str, Any]) -> None:
        super().__init__(settings)
        self._settings = checked(self.name, Settings, self.settings)

    @cached_property
    def _puzzles(self) -> dict[str, Puzzle]:
        puzzles: dict[str, Puzzle] = {}
        problems = []
        for files, phrases in select_levels(self._settings).levels:
            try:
                puzzle = Puzzle.read(files, phrases, self._settings.published)
                if (first := puzzles.setdefault(puzzle.id, puzzle)) is not puzzle:
                    raise InputError(f"{files.state} and {first.files.state} are both {puzzle.id}; ask one dataset")
            except InputError as error:
                problems.append(str(error))
        if problems:
            more = f"; and {len(problems) - _PROBLEMS_SHOWN} more" if len(problems) > _PROBLEMS_SHOWN else ""
            raise InputError("; ".join(problems[:_PROBLEMS_SHOWN]) + more)
        return puzzles

    def questions(self) -> Sequence[Question]:
        samples = range(self._settings.samples)
        return [puzzle.question(sample) for puzzle in self._puzzles.values() for sample in samples]

    def smoke(self) -> Sequence[Question]:
        """One level of each game and difficulty."""
        kinds = {(puzzle.files.game, puzzle.files.difficulty): puzzle for puzzle in self._puzzles.values()}
        return [puzzle.question(0) for puzzle in kinds.values()]

    def _puzzle_of(self, question: Question) -> Puzzle:
        return self._puzzles[question.id.rpartition("#")[0]]

    def mixes_limits(self) -> bool:
        return not self._settings.published

    def wants_again(self, question: Question, answer: str) -> bool:
        return self._settings.published and self._puzzle_of(question).parse(answer) is None

    def scripted_answer(self, player: str, question: Question, seed: int) -> str:
        require_choice("model.name", player, ("perfect", "random"))
        planning = self._puzzle_of(question).planning
        plan = planning.best_plan() if player == "perfect" else planning.random_plan(Random(f"{seed}/{question.id}"))
        return json.dumps({planning.key: plan})

    def grade(self, model: ModelSpec, answers: Mapping[str, Answer], folder: Path) -> Grades:
        marks = [mark for puzzle in self._puzzles.values() for mark in self._marks(puzzle, answers, folder)]
        groups: dict[str, dict[str, list[Mark]]] = defaultdict(lambda: defaultdict(list))
        for mark in sorted(marks, key=lambda mark: (mark.task, name_order(mark.detail["difficulty"]))):
            groups[mark.task][mark.detail["difficulty"]].append(mark)
        table: list[dict[str, Any]] = []
        for game, by_difficulty in groups.items():
            table += [{"game": game, "difficulty": name, **_means(some)} for name, some in by_difficulty.items()]
            if len(by_difficulty) > 1 and len(groups) > 1:
                table.append({"game": game, "difficulty": "all", **_means([m for m in marks if m.task == game])})
        overall = _means(marks)
        scores = {
            "protocol_name": self._settings.protocol_name,
            "samples": self._settings.samples,
            "overall": overall,
            "by_game": {game: _means([mark for mark in marks if mark.task == game]) for game in groups},
            "by_difficulty": {game: {name: _means(some) for name, some in by.items()} for game, by in groups.items()},
        }
        if self._settings.published:
            scores["published"] = {
                "total": overall["answered"],
                **{f"avg_{name}": overall[name] or 0.0 for name in Metrics._fields},
                "successful_cases": sum(mark.detail.get("step") is not None for mark in marks),
            }
        headline = {name: overall[name] for name in (*Metrics._fields, "unparsed")}
        return Grades(marks, headline, [*table, {"game": "all", "difficulty": "all", **overall}], scores)

    def _marks(self, puzzle: Puzzle, answers: Mapping[str, Answer], folder: Path) -> Iterator[Mark]:
        files, planning, level_backdrop = puzzle.files, puzzle.planning, None
        # A state's game is a registered name and the other parts are file names, so none leaves the folder.
        stem, shown, reference = f"plans/{puzzle.id}", puzzle.image, planning.best_plan()
        # As in a video's `content`, so that a level is told from its namesake in another dataset.
        state = state_digest(files.state)
        for sample in range(self._settings.samples):
            question_id, prompt = puzzle.question(sample).id, f"{puzzle.system}\n\n{puzzle.text}"
            detail = {"game": files.game, "skin": files.skin, "difficulty": files.difficulty, "sample": sample}
            mark = Mark(question_id, files.game, puzzle.id, "unanswered", None, prompt, [], None, None, reference)
            mark.detail = detail
            detail["state"] = state
            if (answer := answers.get(question_id)) is not None:
                if puzzle.redrawn and shown == puzzle.image and self._settings.plan_pictures:
                    shown = (folder / f"{stem}.labelled.png").absolute()
                    with write_atomically(shown) as partial:
                        partial.write_bytes(puzzle.encoded())
                mark.answer, mark.status, metrics = answer.answer, "unparsed", unparsed_metrics(puzzle.published)
                if (plan := puzzle.parse(answer.answer or "")) is not None:
                    walk = planning.walk(plan)
                    mark.parsed, mark.status, metrics = list(map(str, plan)), "marked", measure(planning, walk)
                    detail |= {"moves_made": len(walk.states) - 1, "illegal": walk.illegal}
                    if self._settings.plan_pictures:
                        level_backdrop = level_backdrop or backdrop(puzzle.picture())
                        mark.picture = f"{stem}.{sample}.jpg"
                        with write_atomically(folder / mark.picture) as partial:
                            draw_plan(level_backdrop, planning, walk).save(partial, quality=88, subsampling=0)
                mark.credit = metrics.sr
                detail["several_plans"] = puzzle.reading(answer.answer or "").several
                detail |= metrics._asdict()
            mark.frames = [str(shown)]
            yield mark


def _means(marks: Sequence[Mark]) -> dict[str, Any]:
    """Over the answered questions. A mean of nothing is None. `several_plans` is a count."""
    answered = [mark for mark in marks if mark.status != "unanswered"]
    columns = {name: [m.detail[name] for m in answered if m.detail[name] is not None] for name in Metrics._fields}
    columns["unparsed"] = [mark.status == "unparsed" for mark in answered]
    means = {name: fmean(values) if values else None for name, values in columns.items()}
    several = sum(mark.detail["several_plans"] for mark in answered)
    return {"questions": len(marks), "answered": len(answered), **means, "several_plans": several}


BENCHMARK = Puzzles
