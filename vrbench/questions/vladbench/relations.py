"""Answers in numbers: ids of lanes and signs, and speed ranges. Both are compared as text, so 01 is not 1.

The published scorer's oddities are kept on purpose. "2/2" against "2" earns 2, so a score can pass 100. All of six ids
earn just under 1, so their pair doesn't count.
"""

import re

from vrbench.questions.vladbench.marks import QuestionMark

ID_LIST = re.compile(r"-?\d+(?:/\d+)*")
SPEED_RANGE = re.compile(r"\[\s*(-?\d+)\s*,\s*(-?\d+)\s*\]")

_NUMBERED = re.compile(r"corresponds to No.([+-]?\d+)")
_CORRESPONDING_LINE = re.compile(r"corresponding to(.*)")
_IS_IDS = re.compile(rf"is\s+({ID_LIST.pattern})")


def mark_relation(reference: object, answer: str) -> QuestionMark:
    instruction = 0
    if "corresponds to" in answer:
        id_list = match[1] if (match := _NUMBERED.search(answer)) else ""
    elif "corresponding to" in answer:
        id_list = _ids_after_is(answer)
    else:
        id_list = found[-1] if (found := ID_LIST.findall(answer)) else ""
        instruction = int(bool(id_list))
    expected, given = str(reference).split("/"), id_list.split("/")
    credit = 0.0
    if set(given) <= set(expected):
        for _ in given:  # Not sum() or a product: six sixths must fall short of 1, as they do in the paper's scorer.
            credit += 1 / len(expected)
    return QuestionMark(credit, instruction, "relation")


def mark_speed(reference: object, answer: str) -> QuestionMark:
    ranges = SPEED_RANGE.findall(answer)
    if len(ranges) != 1:
        return QuestionMark(0.0, 0, "speed")
    (low, high), (expected_low, expected_high) = ranges[0], SPEED_RANGE.findall(str(reference))[0]
    return QuestionMark(0.5 * (low == expected_low) + 0.5 * (high == expected_high), 1, "speed")


def _ids_after_is(answer: str) -> str:
    """The last "is <ids>" on the first "corresponding to" line that has one. Each line is read once."""
    for line in _CORRESPONDING_LINE.finditer(answer):
        start, end = line.span(1)
        while (end := answer.rfind("is", start, end)) >= 0:
            if match := _IS_IDS.match(answer, end):
                return match[1]
    return ""
