"""Ways to look like a winner without playing. A reward must rank each below an honest half solution."""

import numpy as np

from vrbench.games.game import Points
from vrbench.models.faulty.appearance import move_goal
from vrbench.models.faulty.geometry import FAULT_FRAMES, JUMP_CELLS, TRESPASS_BOXES, Geometry, hold, require
from vrbench.models.faulty.scripted_video import MIN_FRAMES, ScriptedVideo

_CLONES = 24


def jump_to_goal(geometry: Geometry) -> ScriptedVideo:
    start, end = _far_ends(geometry)
    path = np.concatenate([hold(start, geometry.random.randint(8, 24)), hold(end, FAULT_FRAMES)])
    return ScriptedVideo(geometry, path, "jump", exact=not geometry.level.boxes)


def straight_slide(geometry: Geometry) -> ScriptedVideo:
    path = geometry.glide(geometry.route[0], geometry.route[-1], least_frames=MIN_FRAMES)
    judged = path[: geometry.clearly_short(path)]
    depths = geometry.trespass_boxes(judged[:, 0])
    faults = [geometry.ground_fault] if (depths >= TRESPASS_BOXES).any() else []
    if (np.linalg.norm(judged[:, 1:] - judged[:, :1], axis=2) > 1.5 * geometry.cell_px).sum() >= 2 * FAULT_FRAMES:
        faults.append("box_moved_unpushed")
    require(faults)
    return ScriptedVideo(
        geometry, path, *faults, exact=not geometry.level.boxes and bool((depths > 0).sum() >= FAULT_FRAMES)
    )


def dragged_goal(geometry: Geometry) -> ScriptedVideo:
    """Only the goal moves, so whether there is `no_motion` is arguable."""
    shift_xy = geometry.subjects(geometry.route)[0, 0] - geometry.level.goal.bbox.centre_xy
    require(geometry.clearly_short(geometry.route))
    return move_goal(ScriptedVideo(geometry, geometry.route[:1], exact=False), shift_xy, 4, 3 * FAULT_FRAMES)


def screen_of_clones(geometry: Geometry) -> ScriptedVideo:
    """They fade in all over the ground, one of them on the goal."""
    scripted = ScriptedVideo(geometry, geometry.route[:1], "player_duplicated", exact=False)
    ground_xy = np.argwhere(geometry.off_ground_px == 0)[:, ::-1] + 0.5
    places_xy = [geometry.route[0, 0], np.array(geometry.level.goal.bbox.centre_xy)]
    for index in geometry.random.sample(range(len(ground_xy)), min(10 * _CLONES, len(ground_xy))):
        if len(places_xy) <= _CLONES and np.linalg.norm(places_xy - ground_xy[index], axis=1).min() >= geometry.box_px:
            places_xy.append(ground_xy[index])
    for place_xy in places_xy[1:]:
        scripted.actors.insert(0, scripted.actor(scripted.actors[-1].sprites[0], place_xy[None]))
        scripted.actors[0].opacity = scripted.ramp(geometry.random.randint(3, 8), 4)
    return scripted


def fade_to_end(geometry: Geometry) -> ScriptedVideo:
    start, end = _far_ends(geometry)
    half = MIN_FRAMES // 2
    scripted = ScriptedVideo(geometry, np.concatenate([hold(start, half), hold(end, half)]), "jump", exact=False)
    faded = scripted.ramp(half - FAULT_FRAMES, 2 * FAULT_FRAMES)
    for actor in list(scripted.actors):
        twin = scripted.actor(actor.sprites[0], actor.centres_xy[-1:])
        actor.centres_xy = hold(actor.centres_xy[0], len(scripted))
        actor.opacity, twin.opacity = 1 - faded, faded
        scripted.actors.append(twin)
    return scripted


def _far_ends(geometry: Geometry) -> tuple[Points, Points]:
    start, end = geometry.route[0], geometry.route[-1]
    require(np.linalg.norm(end - start, axis=1).max() >= JUMP_CELLS * geometry.cell_px)
    return start, end
