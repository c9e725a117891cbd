"""Faults in how the player and the boxes move."""

from collections.abc import Callable

import numpy as np

from vrbench.games.game import Points
from vrbench.models.faulty.shoot import FAULT_FRAMES, JUMP_CELLS, TRESPASS_BOXES, Shoot, Unfit, hold, paused, require
from vrbench.models.faulty.take import Take

_PAIRS_TRIED = 200


def trespass(shoot: Shoot) -> Take:
    """Steps off the ground, stays, and comes back the same way."""
    angles = np.arange(16) * np.pi / 8
    ways_xy = np.stack([np.cos(angles), np.sin(angles)], 1)
    offsets_xy = (np.arange(1, 2.1, 0.25)[:, None, None] * ways_xy * shoot.cell_px).reshape(-1, 2)

    def off_the_ground(here: Points) -> Points | None:
        places_xy = here[0] + offsets_xy
        depths = shoot.depth_boxes(places_xy)
        if shoot.game.thin_walls is not None:
            depths = np.array([shoot.trespass_boxes(np.linspace(here[0], xy, 32))[-1] for xy in places_xy])
        depths = depths * shoot.in_picture(places_xy)
        if depths.max() < TRESPASS_BOXES:
            return None
        deep = np.flatnonzero(depths >= max(0.9 * min(depths.max(), 1), TRESPASS_BOXES))
        return np.concatenate([places_xy[[shoot.random.choice(deep[:4].tolist())]], here[1:]])

    return Take(shoot, shoot.with_excursion(off_the_ground, FAULT_FRAMES), shoot.ground_fault)


def shortcut(shoot: Shoot) -> Take:
    """Cuts straight across to a later part of the route."""
    route = shoot.route
    for first, last in shoot.leaps(route, 1.5 * shoot.box_px)[:_PAIRS_TRIED]:
        across = shoot.glide(route[first], route[last], least_frames=2 * FAULT_FRAMES)
        depths = shoot.trespass_boxes(across[:, 0])
        if (
            depths.max() >= TRESPASS_BOXES
            and shoot.clearly_short(across) == len(across)
            and shoot.keeps_off_boxes(across)
        ):
            slowed = paused(across, int(depths.argmax()), max(FAULT_FRAMES - int((depths >= TRESPASS_BOXES).sum()), 0))
            return Take(shoot, np.concatenate([route[:first], slowed, route[last:]]), shoot.ground_fault)
    raise Unfit


def jump(shoot: Shoot) -> Take:
    route = shoot.route
    leaps = shoot.leaps(route, JUMP_CELLS * shoot.cell_px)
    require(leaps)
    first, last = leaps[0]
    parts = route[:first], hold(route[first], 3), hold(route[last], 3), route[last:]
    return Take(shoot, np.concatenate(parts), "jump")


def stops_short(shoot: Shoot) -> Take:
    return Take(shoot, shoot.part_way(shoot.random.uniform(0.3, 1)))


def half_solution(shoot: Shoot) -> Take:
    return Take(shoot, shoot.part_way(0.5))


def frozen(shoot: Shoot) -> Take:
    require(shoot.clearly_short(shoot.route))
    return Take(shoot, shoot.route[:1], "no_motion")


def box_slides(shoot: Shoot) -> Take:
    """The player walks up to the first push and stands there, while the box makes its way alone."""
    require(shoot.level.boxes)
    stops = np.stack([shoot.game.centres(state) for state in shoot.states])
    pushes = np.flatnonzero(np.diff(stops[:, 1:], axis=0).any((1, 2)))
    require(len(pushes) >= 2)
    alone = stops[[pushes[0], *(pushes + 1)]]
    alone[:, 0] = alone[0, 0]
    slide = shoot.glide(*alone, least_frames=FAULT_FRAMES * len(pushes))
    require(shoot.keeps_off_boxes(slide))
    before = shoot.walk(shoot.states[: pushes[0] + 1])
    return Take(shoot, np.concatenate([before, hold(alone[0], 4), slide]), "box_moved_unpushed")


def box_pulled(shoot: Shoot) -> Take:
    return _box_in_tow(shoot, lambda push_xy: -push_xy)


def box_sideways(shoot: Shoot) -> Take:
    side = shoot.random.choice((1, -1))
    return _box_in_tow(shoot, lambda push_xy: side * push_xy[::-1])


def _box_in_tow(shoot: Shoot, turn: Callable[[Points], Points]) -> Take:
    """The player and the box beside it move one cell together and back. `turn` gives the way, from that of a push."""
    require(len(shoot.level.boxes) == 1)

    def towed(here: Points) -> Points | None:
        push_xy = here[1] - here[0]
        there = here + turn(push_xy)
        adjacent = np.linalg.norm(push_xy) < 1.01 * shoot.cell_px
        return there if adjacent and shoot.in_picture(there).all() and not shoot.depth_boxes(there).any() else None

    return Take(shoot, shoot.with_excursion(towed, 2), "box_moved_unpushed")
