"""The order in which tables list names."""

import re

_DIFFICULTY_RANK = {"easy": 0, "medium": 1, "hard": 2}
_NUMBER = re.compile(r"(\d+)(?:(?:\.(\d{1,3}))?([kK])(?![^\W\d_]))?")


def natural_order(name: str) -> tuple[str, str]:
    """Alphabetical, with numbers by their value: `step_500` comes before `step_1000` and `step_2k`."""
    return _NUMBER.sub(_padded, name), name


def _padded(number: re.Match[str]) -> str:
    return (number[1] + ((number[2] or "").ljust(3, "0") if number[3] else "")).zfill(20)


def name_order(name: str | None) -> tuple[int, str, str]:
    """Natural, except that difficulties go from easy to hard."""
    return _DIFFICULTY_RANK.get(name or "", len(_DIFFICULTY_RANK)), *natural_order(name or "")
