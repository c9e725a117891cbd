"""Answers that locate an object with a box [x1, y1, x2, y2].

The published scorer's oddities are kept on purpose. The digit in a key such as "box_2d" joins the first number. Two
boxes, or none, count as [0, 0, 0, 0]. Numbers that sum to under 4 are multiplied by 1000, whatever the image's size.
"""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

from vrbench.questions.vladbench.marks import QuestionMark

BOX_CONVENTIONS = ("pixels", "grid", "grid_yx")
GRID = 1000
IOU_FOR_CREDIT = 0.5

_NO_BOX = (0.0, 0.0, 0.0, 0.0)
_DIGIT = re.compile(r"\d")
_NOT_NUMERIC = re.compile(r"[^0-9.]+")


class _BoxError(ValueError):
    """An answer on which the paper's scorer would stop."""


def is_box_question(question: str) -> bool:
    return "located in the image?" in question


def is_box(reference: Any) -> bool:
    return _are_numbers(reference, 4) and reference[2] >= reference[0] and reference[3] >= reference[1]


def mark_box(reference: Sequence[float], answer: str, convention: str, size_wh: Any) -> QuestionMark:
    """The instruction mark is always that of the pixel reading."""
    box, instruction, error = None, 0, None
    try:
        box = _only_box(answer)
        iou = _iou(box or _NO_BOX, reference)
        instruction = int(box is not None)
    except _BoxError as cause:
        iou, error = _iou(_NO_BOX, reference), str(cause)
    if convention != "pixels":
        iou = 0.0
        if box:
            try:
                iou, error = _iou(_grid_to_pixels(box, convention, size_wh), reference), None
            except _BoxError as cause:
                error = str(cause)
    return QuestionMark(float(iou > IOU_FOR_CREDIT), instruction, "box", other=iou, error=error)


def box_in_pixels(answer: str, convention: str, size_wh: Any) -> list[float] | None:
    """The box that `mark_box` compares with the reference, or None where it finds none."""
    try:
        box = _only_box(answer)
        if box and convention != "pixels":
            box = _grid_to_pixels(box, convention, size_wh)
    except _BoxError:
        return None
    return box if box and all(map(math.isfinite, box)) else None


def _candidates(answer: str) -> Iterator[list[str]]:
    """Each "[", four fields with a digit, "]". Fields hold no "," or "]", so splitting finds them in linear time."""
    for closed in answer.split("]")[:-1]:
        fields = closed.rsplit(",", 4)[-4:]
        if len(fields) == 4:
            fields[0] = fields[0].partition("[")[2]
            if all(map(_DIGIT.search, fields)):
                yield fields


def _only_box(answer: str) -> list[float] | None:
    try:
        boxes = [[float(_NOT_NUMERIC.sub("", field)) for field in fields] for fields in _candidates(answer)]
    except ValueError as error:
        raise _BoxError("a coordinate is not a number") from error
    if len(boxes) != 1:
        return None
    x1, y1, x2, y2 = box = boxes[0]
    return [value * GRID for value in box] if x1 + y1 + x2 + y2 < 4 else box


def _grid_to_pixels(box: Sequence[float], convention: str, size_wh: Any) -> list[float]:
    if not _are_numbers(size_wh, 2):
        raise _BoxError("the sample has no dimension to scale the grid by")
    x1, y1, x2, y2 = (box[1], box[0], box[3], box[2]) if convention == "grid_yx" else box
    width, height = size_wh
    return [x1 * width / GRID, y1 * height / GRID, x2 * width / GRID, y2 * height / GRID]


def _iou(box: Sequence[float], reference: Sequence[float]) -> float:
    """On whole, inclusive pixels. A reversed box has a negative area."""
    if not all(map(math.isfinite, box)):
        raise _BoxError("a coordinate is too large")
    x1, y1, x2, y2 = map(int, box)
    left, top, right, bottom = map(int, reference)
    overlap = max(0, min(x2, right) - max(x1, left) + 1) * max(0, min(y2, bottom) - max(y1, top) + 1)
    union = (x2 - x1 + 1) * (y2 - y1 + 1) + (right - left + 1) * (bottom - top + 1) - overlap
    if union == 0:
        raise _BoxError("the reversed box's area cancels the reference's")
    return overlap / union if overlap else 0.0


def _are_numbers(values: Any, count: int) -> bool:
    return (
        isinstance(values, list | tuple)
        and len(values) == count
        and all(type(value) is int or (isinstance(value, float) and math.isfinite(value)) for value in values)
    )
