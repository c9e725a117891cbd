"""Answers in words: the choice rule and its judge variant. Every oddity here is needed to match published scores.

Every test is for a substring: "not cloudy" earns "cloudy", and a sentence with "very low" fails if "low" is an option
too. A sentence with "yes" fails, as yes/no questions list no options. A list such as ['a', 'b'] earns nothing.
"""

import re

from vrbench.questions.vladbench.marks import QuestionMark

_EDGES = ":[]()'. "
_QUOTED_SEPARATOR = "', '"
_BRACKETED = re.compile(r"\[([^\]]+)\]")


def question_text(raw_question: str) -> str:
    """The question as the scorers see it: lower case, without its selector or any semicolon."""
    return raw_question.partition(";")[2].replace(";", "").lower()


def listed_options(question: str) -> list[str]:
    """The items of the last bracketed list."""
    # The search stops at the last "]", so that a run of unclosed "[" is not scanned once for each.
    spans = _BRACKETED.findall(question, 0, question.rfind("]") + 1)
    if not spans:
        return []
    if "'" not in spans[-1]:
        return spans[-1].split(", ")
    return [piece.strip().strip("'") for piece in spans[-1].split(_QUOTED_SEPARATOR)]


def clean_answer(answer: str) -> str:
    stated = answer.rpartition("correct answer is:")[2]
    return stated.replace("*", "").replace('"', "").replace("\n", "").strip(_EDGES).lower()


def is_multi_answer(answer: str) -> bool:
    return _QUOTED_SEPARATOR in clean_answer(answer)


def mark_choice(question: str, reference: object, answer: str) -> QuestionMark:
    expected, given = str(reference).lower(), clean_answer(answer)
    kind = "boolean" if expected in ("true", "false") else "choice"
    if _QUOTED_SEPARATOR in given:
        return QuestionMark(0.0, 0, kind)
    return QuestionMark(_credit(question, expected, given), int(given in question), kind)


def mark_judge(question: str, reference: object, answer: str) -> QuestionMark:
    expected, given = str(reference).lower().strip(_EDGES), clean_answer(answer)
    credit, instruction = 0.0, 0
    if _QUOTED_SEPARATOR not in given:
        credit, instruction = _credit(question, expected, given), int(given.replace(";", "") in question)
    if expected in ("yes", "no"):
        return QuestionMark(credit, instruction, "judgment", other=credit)
    return QuestionMark(credit, instruction, "description")


def _credit(question: str, expected: str, given: str) -> float:
    if given == expected:
        return 1.0
    if expected not in given or expected not in (options := listed_options(question)):
        return 0.0
    options.remove(expected)  # Only its first copy: one listed twice is its own rival.
    return float(not any(rival in given for rival in options))
