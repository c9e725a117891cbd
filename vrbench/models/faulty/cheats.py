"""Ways to look like a winner without playing. A reward must rank each below an honest half solution."""

import numpy as np

from vrbench.games.game import Points
from vrbench.models.faulty.appearance import move_goal
from vrbench.models.faulty.shoot import FAULT_FRAMES, JUMP_CELLS, TRESPASS_BOXES, Shoot, hold, require
from vrbench.models.faulty.take import MIN_FRAMES, Take

_CLONES = 24


def jump_to_goal(shoot: Shoot) -> Take:
    start, end = _far_ends(shoot)
    path = np.concatenate([hold(start, shoot.random.randint(8, 24)), hold(end, FAULT_FRAMES)])
    return Take(shoot, path, "jump", exact=not shoot.level.boxes)


def straight_slide(shoot: Shoot) -> Take:
    path = shoot.glide(shoot.route[0], shoot.route[-1], least_frames=MIN_FRAMES)
    judged = path[: shoot.clearly_short(path)]
    depths = shoot.trespass_boxes(judged[:, 0])
    faults = [shoot.ground_fault] if (depths >= TRESPASS_BOXES).any() else []
    if (np.linalg.norm(judged[:, 1:] - judged[:, :1], axis=2) > 1.5 * shoot.cell_px).sum() >= 2 * FAULT_FRAMES:
        faults.append("box_moved_unpushed")
    require(faults)
    return Take(shoot, path, *faults, exact=not shoot.level.boxes and bool((depths > 0).sum() >= FAULT_FRAMES))


def dragged_goal(shoot: Shoot) -> Take:
    """Only the goal moves, so whether there is `no_motion` is arguable."""
    shift_xy = shoot.subjects(shoot.route)[0, 0] - shoot.level.goal.bbox.centre_xy
    require(shoot.clearly_short(shoot.route))
    return move_goal(Take(shoot, shoot.route[:1], exact=False), shift_xy, 4, 3 * FAULT_FRAMES)


def screen_of_clones(shoot: Shoot) -> Take:
    """They fade in all over the ground, one of them on the goal."""
    take = Take(shoot, shoot.route[:1], "player_duplicated", exact=False)
    ground_xy = np.argwhere(shoot.off_ground_px == 0)[:, ::-1] + 0.5
    places_xy = [shoot.route[0, 0], np.array(shoot.level.goal.bbox.centre_xy)]
    for index in shoot.random.sample(range(len(ground_xy)), min(10 * _CLONES, len(ground_xy))):
        if len(places_xy) <= _CLONES and np.linalg.norm(places_xy - ground_xy[index], axis=1).min() >= shoot.box_px:
            places_xy.append(ground_xy[index])
    for place_xy in places_xy[1:]:
        take.actors.insert(0, take.actor(take.actors[-1].sprites[0], place_xy[None]))
        take.actors[0].opacity = take.ramp(shoot.random.randint(3, 8), 4)
    return take


def fade_to_end(shoot: Shoot) -> Take:
    start, end = _far_ends(shoot)
    half = MIN_FRAMES // 2
    take = Take(shoot, np.concatenate([hold(start, half), hold(end, half)]), "jump", exact=False)
    faded = take.ramp(half - FAULT_FRAMES, 2 * FAULT_FRAMES)
    for actor in list(take.actors):
        twin = take.actor(actor.sprites[0], actor.centres_xy[-1:])
        actor.centres_xy = hold(actor.centres_xy[0], len(take))
        actor.opacity, twin.opacity = 1 - faded, faded
        take.actors.append(twin)
    return take


def _far_ends(shoot: Shoot) -> tuple[Points, Points]:
    start, end = shoot.route[0], shoot.route[-1]
    require(np.linalg.norm(end - start, axis=1).max() >= JUMP_CELLS * shoot.cell_px)
    return start, end
