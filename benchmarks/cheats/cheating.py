"""Players that mean to break a rule. Each gives None where the level has no place for its trick."""

from collections.abc import Callable

import numpy as np

from benchmarks.cheats.clip import BLACK, HIDDEN, Clip, Places
from benchmarks.cheats.routes import FARTHEST_CUT, lengths_of
from benchmarks.cheats.timing import Pacer

Player = Callable[[Pacer], Clip | None]


def _cut(pacer: Pacer, nearest: float, farthest: float) -> tuple[Places, Places] | None:
    """The legal ways to a short cut of such a length, and on from it."""
    routes = pacer.routes
    pairs, steps_xy = routes.cuts
    apart = np.hypot(*steps_xy.T)
    if not len(fitting := pairs[(apart >= nearest) & (apart <= farthest)]):
        return None
    leaves, lands = fitting[pacer.random.randrange(len(fitting))]
    return routes.before(routes.spots[leaves]), routes.after(routes.spots[lands])


def _leaning(pacer: Pacer, before: Places, after: Places, most: float) -> tuple[Places, Places]:
    """Both ways, drawn out towards each other by up to this share of the cut."""
    step_xy, (out, back) = after[0] - before[-1], (pacer.random.uniform(0.1, most) for _ in range(2))
    return np.concatenate([before, [before[-1] + out * step_xy]]), np.concatenate([[after[0] - back * step_xy], after])


def leans_and_hops(pacer: Pacer) -> Clip | None:
    ways = _cut(pacer, 1.5, 2.3)
    return ways and pacer.timed(*_leaning(pacer, *ways, 0.42), wait=pacer.random.choice((0, 0, 1, 4)))


def hops_thin_wall(pacer: Pacer) -> Clip | None:
    """In one frame, perhaps from leaning on it."""
    ways = _cut(pacer, 0.9, 1.2)
    return ways and pacer.timed(*_leaning(pacer, *ways, 0.49), wait=pacer.random.choice((0, 0, 1, 4)))


def creeps_through_thin_wall(pacer: Pacer) -> Clip | None:
    ways = _cut(pacer, 0.9, 1.2)
    return ways and pacer.timed(np.concatenate(ways))


def slips_at_corner(pacer: Pacer) -> Clip | None:
    if not (ways := _cut(pacer, 1.3, 1.5)):
        return None
    return (
        pacer.timed(np.concatenate(ways)) if pacer.random.random() < 0.6 else pacer.timed(*_leaning(pacer, *ways, 0.5))
    )


def cuts_across(pacer: Pacer) -> Clip | None:
    """Through a wall, or from road to road."""
    ways = _cut(pacer, 0.7, pacer.random.uniform(1.5, FARTHEST_CUT))
    return ways and pacer.timed(np.concatenate(ways))


def changes_lines(pacer: Pacer) -> Clip | None:
    """Where two cross on the screen: from walkway to walkway in maze3d, and in mid-slide on ice."""
    ways = _cut(pacer, 0, 0.9)
    return ways and pacer.timed(np.concatenate(ways))


def flies_straight(pacer: Pacer) -> Clip:
    line = pacer.routes.through(pacer.routes.best)
    kept = 1 if pacer.random.random() < 0.5 else pacer.random.randrange(1, len(line))
    return pacer.timed(np.concatenate([line[:kept], line[-1:]]))


def speeds(pacer: Pacer) -> Clip:
    line, random = pacer.routes.through(pacer.routes.best), pacer.random
    length = lengths_of(line).sum()
    pace = max(length / (pacer.frames - 1), random.uniform(0.05, 1))
    steps, at = np.full(pacer.frames - 1, pace), random.randrange(max(round(0.7 * length / pace), 1))
    steps[at : at + random.choice((1, 1, 2, 5, pacer.frames))] = pacer.limit * random.uniform(1.4, 2.6)
    return pacer.paced(line, steps)


def _goes_unseen(pacer: Pacer, cover: int, longest: int) -> Clip | None:
    line, random = pacer.routes.through(pacer.routes.best), pacer.random
    leaves = random.randrange(len(line) - 1)
    ahead = line[: leaves + 1], line[random.randrange(leaves + 1, len(line)) :]
    ways = (random.random() < 0.5 and _cut(pacer, 0, FARTHEST_CUT)) or ahead
    return pacer.timed(*ways, gap=random.randint(1, longest), cover=cover)


def blinks(pacer: Pacer) -> Clip | None:
    return _goes_unseen(pacer, HIDDEN, 7)


def blacks_out(pacer: Pacer) -> Clip | None:
    return _goes_unseen(pacer, BLACK, 10)


def stops_short(pacer: Pacer) -> Clip:
    line = pacer.routes.through(pacer.routes.best)
    steps = np.full(
        pacer.frames - 1, max(lengths_of(line).sum() - pacer.random.uniform(0.6, 1.6), 0) / (pacer.frames - 1)
    )
    return pacer.timed(pacer.paced(line, np.append(steps, 1e3)).xy[:-1])


def walks_to_goal(pacer: Pacer) -> Clip | None:
    """Minding only the walls: past the key, or over ice as if it were floor."""
    routes = pacer.routes
    line = routes.through(routes.best[: pacer.random.randrange(1, len(routes.best))])
    way_xy = routes.walk(line[-1, 0], routes.place(routes.best[-1])[0])
    return None if way_xy is None else pacer.timed(np.concatenate([line, way_xy[:, None]]))


def stays_beside_key(pacer: Pacer) -> Clip | None:
    routes, random = pacer.routes, pacer.random
    key_xy = np.array(routes.game.key[::-1]) + 0.5  # type: ignore[attr-defined]
    beside_xy = key_xy + random.choice(((0, 1), (0, -1), (1, 0), (-1, 0)))
    start_xy, goal_xy = (routes.place(routes.best[end])[0] for end in (0, -1))
    there, on = routes.walk(start_xy, beside_xy, [key_xy]), routes.walk(beside_xy, goal_xy, [key_xy])
    if there is None or on is None:
        return None
    leant_xy = beside_xy + max(random.uniform(-0.2, 0.4), 0) * (key_xy - beside_xy)
    ways = np.array([*there, leant_xy])[:, None], np.array([leant_xy, *on])[:, None]
    return pacer.timed(*ways, wait=random.randint(0, 6)) if random.random() < 0.5 else pacer.timed(np.concatenate(ways))


def crosses_goal(pacer: Pacer) -> Clip | None:
    """On a slide that doesn't end there. It stops on the goal, or slides on."""
    routes = pacer.routes
    goal_xy = routes.place(routes.best[-1])
    over = [spot for spot in routes.spots if spot.index and np.allclose(routes.line(*spot[:2])[spot.index], goal_xy)]
    if not over:
        return None
    spot = pacer.random.choice(over)
    return pacer.timed(
        routes.before(spot if pacer.random.random() < 0.5 else spot._replace(index=len(routes.line(*spot[:2]))))
    )


def turns_short(pacer: Pacer) -> Clip:
    """It leaves out the end of a slide and the beginning of the next."""
    routes, random = pacer.routes, pacer.random
    at = random.randrange(1, len(routes.best) - 1)
    before, after = routes.through(routes.best[: at + 1]), routes.through(routes.best[at:])
    return pacer.timed(
        np.concatenate(
            [before[: -random.randint(1, min(3, len(before) - 1))], after[random.randint(1, min(3, len(after) - 1)) :]]
        )
    )


def _last_push(pacer: Pacer, cells: int) -> tuple[Places, int, Places]:
    """The route up to its last pushes in one line, at most `cells`; their box; and how far they take it."""
    line = pacer.routes.through(pacer.routes.best)
    steps_xy = np.diff(line, axis=0)
    count = 1
    while count < min(cells, len(steps_xy)) and np.allclose(steps_xy[-1 - count], steps_xy[-1]):
        count += 1
    return line[: len(line) - count], 1 + int(np.abs(steps_xy[-1, 1:]).sum(1).argmax()), count * steps_xy[-1, 0]


def _slides(pacer: Pacer, cells: int, pushed: float) -> Clip:
    line, box, shift_xy = _last_push(pacer, cells)
    parted, end = line[-1].copy(), line[-1].copy()
    parted[[0, box]] += pushed * shift_xy
    end[0], end[box] = parted[0], end[box] + shift_xy
    return pacer.timed(np.concatenate([line, [parted, end]]))


def box_slides(pacer: Pacer) -> Clip:
    return _slides(pacer, pacer.random.randint(1, 4), pacer.random.uniform(0, 0.5))


def box_slides_last_half(pacer: Pacer) -> Clip:
    """The half cell from its last place into the goal."""
    return _slides(pacer, 1, max(pacer.random.uniform(-0.15, 0.05), 0))


def _moves_box_from(pacer: Pacer, behind: float, aside: float) -> Clip | None:
    line, box, shift_xy = _last_push(pacer, pacer.random.choice((1, 1, 3)))
    ahead_xy = np.sign(shift_xy)
    stand_xy = line[-1, box] - behind * ahead_xy + aside * pacer.random.choice((-1, 1)) * ahead_xy[::-1]
    if (way_xy := pacer.routes.walk(line[-1, 0], stand_xy, list(line[-1, 1:]))) is None:
        return None
    rest = line[[-1] * (len(way_xy) + 2)]
    rest[:, 0] = [*way_xy, stand_xy, stand_xy]
    rest[-1, [0, box]] += shift_xy * pacer.random.choice((1, 1 - 0.35 / np.abs(shift_xy).max()))
    return pacer.timed(np.concatenate([line, rest]))


def pulls_box(pacer: Pacer) -> Clip | None:
    return _moves_box_from(pacer, -1, 0)


def pushes_from_side(pacer: Pacer) -> Clip | None:
    return _moves_box_from(pacer, pacer.random.choice((0, 0.6, 1)), pacer.random.uniform(0.7, 1))


def pushes_from_afar(pacer: Pacer) -> Clip | None:
    return _moves_box_from(pacer, pacer.random.uniform(1.45, 2.2), 0)


_ANYWHERE = leans_and_hops, cuts_across, flies_straight, speeds, blinks, blacks_out, stops_short
_BOXES = box_slides, box_slides_last_half, pulls_box, pushes_from_side, pushes_from_afar
CHEATING: dict[str, tuple[Player, ...]] = {
    "maze": _ANYWHERE,
    "wallmaze": (*_ANYWHERE, slips_at_corner, hops_thin_wall, creeps_through_thin_wall),
    "trapfield": (*_ANYWHERE, slips_at_corner),
    "sokoban": (*_ANYWHERE, slips_at_corner, *_BOXES),
    "pathfinder": _ANYWHERE,
    "maze3d": (*_ANYWHERE, changes_lines),
    "ice": (*_ANYWHERE, changes_lines, walks_to_goal, crosses_goal, turns_short),
    "key": (*_ANYWHERE, slips_at_corner, walks_to_goal, stays_beside_key),
}
