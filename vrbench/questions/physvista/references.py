"""An item's ground truth, which only grading and the scripted players see."""

import re
from dataclasses import dataclass
from typing import Any

from vrbench.errors import InputError
from vrbench.questions.physvista.parsing import PARSERS, Options, Parsed, read_options
from vrbench.questions.physvista.tasks import Task


@dataclass(frozen=True)
class Reference:
    """`value` is `text` as read by the parser that reads the replies."""

    text: str
    parser: str
    options: Options
    value: Parsed

    def parse(self, reply: str) -> Parsed:
        return PARSERS[self.parser](reply, self.options)


def read_reference(task: Task, truth: Any, options_text: str, parser: str | None) -> Reference:
    values = truth if isinstance(truth, list) else [truth]
    if not all(isinstance(value, str | int | float) for value in values):
        raise InputError("options_answer must be a string, a number, or a list of them")
    text, options = ", ".join(map(str, values)) if values else "[]", read_options(options_text)
    tried = [parser] if parser else _default_parsers(task, text, options)
    for name in tried:
        if (value := PARSERS[name](text, options)) is not None:
            return Reference(text, name, options, value)
    raise InputError(
        f"options_answer {text[:80]!r} can't be read as {' or '.join(tried)} "
        f"(labels: {', '.join(options) or 'none'}); +options.parsers.{task.name}=PARSER chooses another"
    )


def _default_parsers(task: Task, truth: str, options: Options) -> list[str]:
    if task.metric == "correlation":
        return ["rating"]
    if task.metric == "micro_f1":
        return ["labels" if options else "names"]
    parsers = ["choice", "sequence"] if task.name == "Order" else ["choice"]
    # Letters that are not one of the options are a fault in the item, and no text to compare.
    only_letters = options and not re.search(r"\w\w|\d", truth)
    return parsers if only_letters else [*parsers, "text"]
