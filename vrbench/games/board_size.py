"""A board's size, as a setting: one side, or width and height."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field, TypeAdapter

Size = int | tuple[int, int]


def width_and_height(size: Size) -> tuple[int, int]:
    return (size, size) if isinstance(size, int) else size


def split_sides(size: object) -> object:
    """`15x9` as its two sides. Anything else as it is."""
    return re.split("[xX×]", size) if isinstance(size, str) and re.search("[xX×]", size) else size


def sides_within(least: int, most: int) -> BeforeValidator:
    """For a `Size` field. A square becomes one side, so that `9x9` draws the same levels as `9`."""
    side: TypeAdapter[int] = TypeAdapter(Annotated[int, Field(ge=least, le=most)])

    def read(size: object) -> Size:
        sides = split_sides(size)
        if not isinstance(sides, list | tuple):
            return side.validate_python(size)
        if len(sides) != 2:
            raise ValueError(f"must be one side or WIDTHxHEIGHT, not {size}")
        width, height = map(side.validate_python, sides)
        return width if width == height else (width, height)

    return BeforeValidator(read)
