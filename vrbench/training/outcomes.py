"""What a trainer reports, in any of the forms that it has at hand, as one row for each sample."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

from vrbench.errors import InputError
from vrbench.training.problem import Problem, ProblemBatch

Reported = Problem | ProblemBatch | int | Iterable[Problem | int]


def outcomes(problems: Reported, solved: Any) -> list[tuple[str | None, int, bool]]:
    """The game if it is known, the route's length, and whether it was solved. A problem's samples are consecutive."""
    rows, successes = [_row(each) for each in _flat(problems)], [_success(each) for each in _flat(solved)]
    if bool(rows) != bool(successes) or len(successes) % max(len(rows), 1):
        raise InputError(f"{len(successes)} outcomes for {len(rows)} problems: give the same number for each")
    return [(*rows[index * len(rows) // len(successes)], won) for index, won in enumerate(successes)]


def _flat(given: Any) -> list[Any]:
    given = given.tolist() if hasattr(given, "tolist") else given
    if isinstance(given, Iterable) and not isinstance(given, str | dict) and not hasattr(given, "solved"):
        return [one for each in given for one in _flat(each)]
    return [given]


def _row(problem: object) -> tuple[str | None, int]:
    if isinstance(problem, Problem):
        return problem.game, problem.route_length
    if isinstance(problem, Integral) and int(problem) > 0:
        return None, int(problem)
    raise InputError(f"report takes problems or their route lengths, not {problem!r:.60}")


def _success(outcome: Any) -> bool:
    solved = outcome.get("solved") if isinstance(outcome, dict) else getattr(outcome, "solved", outcome)
    if solved not in (0, 1):
        raise InputError(f"solved takes booleans or verdicts, not {solved!r:.60}")
    return bool(solved)
