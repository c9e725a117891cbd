"""Errors that are about the user's input, and so are shown as one line."""

from collections.abc import Collection
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class InputError(ValueError):
    """A file or setting can't be used. The message names it and the cause."""


class VideoError(InputError):
    """One video can't be read. A run records it and goes on."""


def require_choice(setting: str, value: object, allowed: Collection[str]) -> None:
    if value not in allowed:
        raise InputError(f"{setting}={value} is not one of: {', '.join(allowed)}")


def require_range(setting: str, value: float, least: float, most: float) -> None:
    if not least <= value <= most:
        raise InputError(f"{setting}={value} must be from {least} to {most}")


def invalid(source: object, error: "ValidationError") -> InputError:
    """The first thing that pydantic found wrong in `source`, with its field."""
    first = error.errors()[0]
    return InputError(": ".join(filter(None, (str(source), ".".join(map(str, first["loc"])), first["msg"]))))
