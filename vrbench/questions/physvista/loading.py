"""Reading every chosen task, and listing all that is wrong at once."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from vrbench.errors import InputError, invalid
from vrbench.questions.physvista.prompts import Wording, frame_paths, read_frame
from vrbench.questions.physvista.references import Reference, read_reference
from vrbench.questions.physvista.source import annotation_file, dataset_root, inside, json_files
from vrbench.questions.physvista.tasks import Settings, Task
from vrbench.questions.question import Frame, Question


class Dataset:
    """`questions` in the tasks' order, and apart from them their `references`, by question id."""

    def __init__(self, settings: Settings) -> None:
        self.questions: list[Question] = []
        self.references: dict[str, Reference] = {}
        self._settings, self._root = settings, dataset_root(settings)
        self._frames: dict[str, Frame | None] = {}
        self._problems: list[str] = []
        files = json_files(self._root)
        for task in settings.chosen:
            with self._noting(task.name):
                mapped = settings.files.get(task.name)
                self._add_file(task, Path(inside(mapped)) if mapped else annotation_file(task.name, files))
        if self._problems:
            heading = f"{self._root}: {len(self._problems)} to put right before anything is asked:"
            raise InputError("\n".join([heading, *self._problems]))

    @contextmanager
    def _noting(self, place: str) -> Iterator[None]:
        try:
            yield
        except ValidationError as error:
            self._problems.append(str(invalid(place, error)))
        except InputError as error:
            self._problems.append(f"{place}: {error}")

    def _add_file(self, task: Task, file: Path) -> None:
        try:
            items = json.loads((self._root / file).read_bytes())
        except (OSError, ValueError, RecursionError) as error:
            raise InputError(f"{file}: can't be read as JSON: {error}") from error
        if not isinstance(items, list) or not items:
            raise InputError(f"{file}: must hold a list of items, and not an empty one")
        for index, item in enumerate(items):
            place = f"{file}[{index}]"
            if isinstance(item, dict):
                self._add_item(task, index, item, place)
            else:
                self._problems.append(f"{place}: an item must be an object")

    def _add_item(self, task: Task, index: int, item: dict[str, Any], place: str) -> None:
        truth, name = item.pop("options_answer", None), f"{task.name}-{index}"
        frames: tuple[Frame, ...] = ()
        with self._noting(place):
            frames = tuple(filter(None, map(self._frame, frame_paths(task.name, item))))
        with self._noting(place):
            wording = Wording.model_validate(item)
            if not wording.text:
                raise InputError("prefix, question, options and suffix are all empty")
            indexes = {"sample_index": index, "question_index": 0}
            self.questions.append(Question(name, task.name, wording.text, frames, sequence=True, indexes=indexes))
            parser = self._settings.parsers.get(task.name)
            self.references[name] = read_reference(task, truth, wording.options or "", parser)

    def _frame(self, name: str) -> Frame | None:
        """Read, or found wanting, only once."""
        if name not in self._frames:
            self._frames[name] = None
            with self._noting(name):
                self._frames[name] = read_frame(self._root, name)
        return self._frames[name]
