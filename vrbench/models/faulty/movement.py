"""Faults in how the player and the boxes move."""

from collections.abc import Callable

import numpy as np

from vrbench.games.game import Points
from vrbench.models.faulty.geometry import (
    FAULT_FRAMES,
    JUMP_CELLS,
    TRESPASS_BOXES,
    Geometry,
    UnfitLevelError,
    hold,
    paused,
    require,
)
from vrbench.models.faulty.scripted_video import ScriptedVideo

_PAIRS_TRIED = 200


def trespass(geometry: Geometry) -> ScriptedVideo:
    """Steps off the ground, stays, and comes back the same way."""
    angles = np.arange(16) * np.pi / 8
    ways_xy = np.stack([np.cos(angles), np.sin(angles)], 1)
    offsets_xy = (np.arange(1, 2.1, 0.25)[:, None, None] * ways_xy * geometry.cell_px).reshape(-1, 2)

    def off_the_ground(here: Points) -> Points | None:
        places_xy = here[0] + offsets_xy
        depths = geometry.depth_boxes(places_xy)
        if geometry.game.thin_walls is not None:
            depths = np.array([geometry.trespass_boxes(np.linspace(here[0], xy, 32))[-1] for xy in places_xy])
        depths = depths * geometry.in_picture(places_xy)
        if depths.max() < TRESPASS_BOXES:
            return None
        deep = np.flatnonzero(depths >= max(0.9 * min(depths.max(), 1), TRESPASS_BOXES))
        return np.concatenate([places_xy[[geometry.random.choice(deep[:4].tolist())]], here[1:]])

    return ScriptedVideo(geometry, geometry.with_excursion(off_the_ground, FAULT_FRAMES), geometry.ground_fault)


def shortcut(geometry: Geometry) -> ScriptedVideo:
    """Cuts straight across to a later part of the route."""
    route = geometry.route
    for first, last in geometry.leaps(route, 1.5 * geometry.box_px)[:_PAIRS_TRIED]:
        across = geometry.glide(route[first], route[last], least_frames=2 * FAULT_FRAMES)
        depths = geometry.trespass_boxes(across[:, 0])
        if (
            depths.max() >= TRESPASS_BOXES
            and geometry.clearly_short(across) == len(across)
            and geometry.keeps_off_boxes(across)
        ):
            slowed = paused(across, int(depths.argmax()), max(FAULT_FRAMES - int((depths >= TRESPASS_BOXES).sum()), 0))
            return ScriptedVideo(geometry, np.concatenate([route[:first], slowed, route[last:]]), geometry.ground_fault)
    raise UnfitLevelError


def jump(geometry: Geometry) -> ScriptedVideo:
    route = geometry.route
    leaps = geometry.leaps(route, JUMP_CELLS * geometry.cell_px)
    require(leaps)
    first, last = leaps[0]
    parts = route[:first], hold(route[first], 3), hold(route[last], 3), route[last:]
    return ScriptedVideo(geometry, np.concatenate(parts), "jump")


def stops_short(geometry: Geometry) -> ScriptedVideo:
    return ScriptedVideo(geometry, geometry.part_way(geometry.random.uniform(0.3, 1)))


def half_solution(geometry: Geometry) -> ScriptedVideo:
    return ScriptedVideo(geometry, geometry.part_way(0.5))


def frozen(geometry: Geometry) -> ScriptedVideo:
    require(geometry.clearly_short(geometry.route))
    return ScriptedVideo(geometry, geometry.route[:1], "no_motion")


def box_slides(geometry: Geometry) -> ScriptedVideo:
    """The player walks up to the first push and stands there, while the box makes its way alone."""
    require(geometry.level.boxes)
    stops = np.stack([geometry.game.centres(state) for state in geometry.states])
    pushes = np.flatnonzero(np.diff(stops[:, 1:], axis=0).any((1, 2)))
    require(len(pushes) >= 2)
    alone = stops[[pushes[0], *(pushes + 1)]]
    alone[:, 0] = alone[0, 0]
    slide = geometry.glide(*alone, least_frames=FAULT_FRAMES * len(pushes))
    require(geometry.keeps_off_boxes(slide))
    before = geometry.walk(geometry.states[: pushes[0] + 1])
    return ScriptedVideo(geometry, np.concatenate([before, hold(alone[0], 4), slide]), "box_moved_unpushed")


def box_pulled(geometry: Geometry) -> ScriptedVideo:
    return _box_in_tow(geometry, lambda push_xy: -push_xy)


def box_sideways(geometry: Geometry) -> ScriptedVideo:
    side = geometry.random.choice((1, -1))
    return _box_in_tow(geometry, lambda push_xy: side * push_xy[::-1])


def _box_in_tow(geometry: Geometry, turn: Callable[[Points], Points]) -> ScriptedVideo:
    """The player and the box beside it move one cell together and back. `turn` gives the way, from that of a push."""
    require(len(geometry.level.boxes) == 1)

    def towed(here: Points) -> Points | None:
        push_xy = here[1] - here[0]
        there = here + turn(push_xy)
        adjacent = np.linalg.norm(push_xy) < 1.01 * geometry.cell_px
        return (
            there if adjacent and geometry.in_picture(there).all() and not geometry.depth_boxes(there).any() else None
        )

    return ScriptedVideo(geometry, geometry.with_excursion(towed, 2), "box_moved_unpushed")
