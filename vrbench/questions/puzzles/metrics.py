"""SR, PR, MR and step of one plan."""

from collections.abc import Sequence
from itertools import pairwise, takewhile
from typing import Any, NamedTuple

from vrbench.games.game import Game
from vrbench.games.planning import Planning, PlanReplay


class Metrics(NamedTuple):
    """Solved; the share of a reference that the plan begins with; equal to a reference; excess length on a win."""

    sr: float
    pr: float
    mr: float
    step: float | None


def unparsed_metrics(published: bool) -> Metrics:
    return Metrics(0.0, 0.0, 0.0, 0.0 if published else None)


def measure(planning: Planning[Any], walk: PlanReplay) -> Metrics:
    reference = planning.published_plan()
    return _against_all(planning.game, walk) if reference is None else _against_one(reference, walk)


def _against_one(reference: Sequence[str], walk: PlanReplay) -> Metrics:
    plan = list(walk.actions)
    if not reference:
        return Metrics(float(walk.won), float(not plan), float(not plan), 0.0 if walk.won else None)
    shared = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(plan, reference, strict=False)))
    step = len(plan) / len(reference) - 1 if walk.won else None
    return Metrics(float(walk.won), shared / len(reference), float(plan == list(reference)), step)


def _against_all(game: Game[Any], walk: PlanReplay) -> Metrics:
    """No route is listed: there may be millions. Optimal routes differ in their count of moves where costs do."""
    solution = game.solution
    if not solution.length:
        return _against_one([], walk)
    moves_left: dict[Any, int] = {}
    for state in reversed(list(solution.optimal_states())):
        moves_left[state] = min((moves_left[move.state] + 1 for move in solution.best_moves(state)), default=0)
    pr, shared = 0.0, 0
    for state, action in zip(walk.states[:-1], walk.actions, strict=False):
        if all(move.action != action for move in solution.best_moves(state)):
            break
        shared += 1
        pr = max(pr, shared / (shared + moves_left[walk.states[shared]]))
    if not walk.won:
        return Metrics(0.0, pr, 0.0, None)
    if shared == len(walk.actions):
        return Metrics(1.0, pr, 1.0, 0.0)
    costs = [
        next(move.cost for move in game.moves(state) if move.action == action)
        for (state, _), action in zip(pairwise(walk.states), walk.actions, strict=False)
    ]
    # Actions after the win count too, each at the mean cost.
    return Metrics(1.0, pr, 0.0, sum(costs) * len(walk.actions) / len(costs) / solution.length - 1)
