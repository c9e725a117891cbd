"""The order in which tables list names."""

import re

_DIFFICULTY_RANK = {"easy": 0, "medium": 1, "hard": 2}
_NUMBER = re.compile(r"\d+")


def natural_order(name: str) -> tuple[str, str]:
    """Alphabetical, with numbers by their value: `step_500` comes before `step_1000`."""
    return _NUMBER.sub(lambda number: number[0].zfill(20), name), name


def name_order(name: str | None) -> tuple[int, str, str]:
    """Natural, except that difficulties go from easy to hard."""
    return _DIFFICULTY_RANK.get(name or "", len(_DIFFICULTY_RANK)), *natural_order(name or "")
