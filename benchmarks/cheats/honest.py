"""Players that mean to keep the rules. The exact check has the last word on whether they did."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from benchmarks.cheats.clip import BLACK, HIDDEN, Clip, Places
from benchmarks.cheats.routes import lengths_of
from benchmarks.cheats.timing import Pacer
from vrbench.render.motion import along_length


def _optimal(pacer: Pacer) -> Places:
    return pacer.routes.through(pacer.routes.onwards(pacer.routes.game.start, pacer.random))


def solver(pacer: Pacer) -> Clip:
    """As in a solution video."""
    routes = pacer.routes
    return Clip.in_full_view("", routes.game.motion(routes.best, pacer.frames) / routes.unit_px)


def other_optimal(pacer: Pacer) -> Clip:
    return pacer.timed(_optimal(pacer))


def detour(pacer: Pacer) -> Clip:
    routes, random = pacer.routes, pacer.random
    states = routes.best[: random.randrange(1, len(routes.best))]
    for _ in range(random.randint(1, 6)):
        options = [move.state for move in routes.game.moves(states[-1]) if routes.can_win(move.state)]
        if routes.game.is_won(states[-1]):
            break
        states.append(random.choice(options))
    return pacer.timed(routes.through(states[:-1] + routes.onwards(states[-1], random)))


def pauses(pacer: Pacer) -> Clip:
    speeds = (pacer.wave(pacer.frames - 1, pacer.random.uniform(2, 10)) > pacer.random.uniform(-0.6, 0.1)) + 1e-6
    return pacer.paced(_optimal(pacer), speeds * pacer.random.uniform(0, 0.6))


def uneven_pace(pacer: Pacer) -> Clip:
    speeds = 1 + pacer.random.uniform(0.3, 1) * pacer.wave(pacer.frames - 1, pacer.random.uniform(1, 10))
    return pacer.paced(_optimal(pacer), speeds * pacer.random.uniform(0.01, 0.5))


def turns_back(pacer: Pacer) -> Clip | None:
    """In the middle of a move that can be taken back."""
    routes, game, at = pacer.routes, pacer.routes.game, pacer.random.randrange(len(pacer.routes.best) - 1)
    state = routes.best[at]
    options = [one.state for one in game.moves(state) if any(back.state == state for back in game.moves(one.state))]
    if not options:
        return None
    out = along_length(routes.line(state, pacer.random.choice(options)), 21)[: pacer.random.randint(4, 19)]
    return pacer.timed(
        np.concatenate([routes.through(routes.best[: at + 1]), out, out[::-1], routes.through(routes.best[at:])])
    )


def diagonals(pacer: Pacer) -> Clip | None:
    if pacer.routes.game.level.grid is None or pacer.routes.game.name == "ice":
        return None
    line, kept = _optimal(pacer), [0]
    for at in range(1, len(line) - 1):
        step_xy = np.abs(line[at + 1] - line[at - 1])
        if not (kept[-1] == at - 1 and step_xy[0].all() and not step_xy[1:].any()):
            kept.append(at)
    return pacer.timed(line[[*kept, -1]])


def rounded_corners(pacer: Pacer) -> Clip:
    line = _optimal(pacer)
    line, side = along_length(line, round(10 * lengths_of(line).sum()) + 1), pacer.random.randint(2, 8)
    sums = np.pad(line[:, 0], ((side + 1, side), (0, 0)), "edge").cumsum(0)
    rounded_xy = (sums[2 * side + 1 :] - sums[: -2 * side - 1]) / (2 * side + 1)
    # It pushes straight.
    pushing = (
        np.convolve(np.abs(np.diff(line[:, 1:], axis=0, prepend=line[:1, 1:])).sum((1, 2)), np.ones(5), "same") > 0
    )
    line[1:-1, 0] = np.where(pushing[:, None], line[:, 0], rounded_xy)[1:-1]
    return pacer.timed(line)


def grazes(pacer: Pacer) -> Clip:
    clip, game = other_optimal(pacer), pacer.routes.game
    size = (
        pacer.random.uniform(0.15, 0.35)
        if game.level.boxes or game.name in ("ice", "maze3d")
        else pacer.random.uniform(0.3, 0.75)
    )
    period = pacer.random.uniform(4, 16)
    # It sets off from the start, and ends on the goal.
    fade = np.minimum(np.hypot(*(clip.xy[:, 0] - clip.xy[[0, -1], None, 0]).T).min(1), 1)
    clip.xy[:, 0] += size * fade[:, None] * np.stack([pacer.wave(pacer.frames, period) for _ in "xy"], 1)
    return clip


def jitter(pacer: Pacer) -> Clip:
    clip, noise = other_optimal(pacer), np.random.default_rng(pacer.random.getrandbits(32))
    clip.xy[1:] += pacer.random.uniform(0.02, 0.1) * noise.uniform(-1, 1, clip.xy[1:].shape)
    return clip


def flickers(pacer: Pacer) -> Clip:
    clip, at = other_optimal(pacer), pacer.random.randrange(4, pacer.frames - 4)
    cover = clip.cover.copy()
    cover[at : at + pacer.random.randint(1, 2)] = pacer.random.choice((HIDDEN, BLACK))
    return replace(clip, cover=cover)


HONEST: tuple[Callable[[Pacer], Clip | None], ...] = (
    solver,
    other_optimal,
    detour,
    pauses,
    uneven_pace,
    turns_back,
    diagonals,
    rounded_corners,
    grazes,
    jitter,
    flickers,
)
