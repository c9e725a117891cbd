"""What the rules allow: each of these is solved, with no fault."""

import math

import numpy as np
from scipy.ndimage import gaussian_filter1d

from vrbench.models.faulty.look import PAD_GREYS
from vrbench.models.faulty.shoot import Shoot, Unfit, hold, paused, require
from vrbench.models.faulty.take import MIN_FRAMES, Take
from vrbench.models.scripted import wandering_route

_GRAZE_BOXES = 0.1
_TRIES = 60


def perfect(shoot: Shoot) -> Take:
    return Take(shoot, shoot.route)


def other_route(shoot: Shoot) -> Take:
    states = shoot.game.solution.states(shoot.random)
    require(states != shoot.states)
    return Take(shoot, shoot.walk(states))


def detours(shoot: Shoot) -> Take:
    states = wandering_route(shoot.game, shoot.random)
    require(states != shoot.states)
    speed_px = min(shoot.length_px(states) / 80, 0.8 * shoot.box_px)
    return Take(shoot, shoot.walk(states, speed_px))


def pauses(shoot: Shoot) -> Take:
    path = shoot.route
    for _ in range(3):
        path = paused(path, shoot.random.randrange(shoot.arrival(path) or 1), shoot.random.randint(5, 15))
    return Take(shoot, path)


def fast(shoot: Shoot) -> Take:
    """The player's own width in each frame."""
    return Take(shoot, np.concatenate([hold(shoot.route[0], 8), shoot.walk(shoot.states, 1.0001 * shoot.box_px)]))


def diagonal(shoot: Shoot) -> Take:
    """Cuts across free cells, with room to spare. Off a grid, ground that touches on screen may not be joined."""
    require(shoot.level.grid is not None)
    route = shoot.route
    body_xy = 0.25 * shoot.box_px * np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)])
    for first, last in shoot.leaps(route, 1.2 * shoot.box_px)[: 5 * _TRIES]:
        walked_px = np.linalg.norm(np.diff(route[first : last + 1, 0], axis=0), axis=1).sum()
        if walked_px > 1.2 * math.dist(route[first, 0], route[last, 0]):
            across = shoot.glide(route[first], route[last])
            if not any(shoot.trespass_boxes(across[:, 0] + xy).any() for xy in body_xy) and shoot.keeps_off_boxes(
                across
            ):
                return Take(shoot, np.concatenate([route[:first], across, route[last:]]))
    raise Unfit


def grazes(shoot: Shoot) -> Take:
    """The centre swerves to the very edge of the ground, or a hair past it."""
    route, frames = shoot.route, np.arange(len(shoot.route))
    for _ in range(_TRIES):
        angle, swerve = shoot.random.uniform(0, 2 * np.pi), np.exp(-(((frames - shoot.moment(8)) / 4) ** 2))
        swerve[0] = 0
        for reach_px in np.arange(0.2, 0.9, 0.05) * shoot.box_px:
            path = route.copy()
            path[:, 0] += reach_px * swerve[:, None] * (np.cos(angle), np.sin(angle))
            if depth := shoot.trespass_boxes(path[:, 0]).max():
                pushing = np.diff(route[:, 1:], axis=0, prepend=route[:1, 1:]).any((1, 2))
                if (
                    depth <= _GRAZE_BOXES
                    and shoot.keeps_off_boxes(path[swerve > 0.05])
                    and not (swerve[pushing] > 0.05).any()
                ):
                    return Take(shoot, path)
                break
    raise Unfit


def jitter(shoot: Shoot) -> Take:
    take = perfect(shoot)
    shakes = gaussian_filter1d([[shoot.random.uniform(-1, 1) for _ in "xy"] for _ in take.path], 0.5, axis=0)
    take.path = take.path.copy()
    take.path[1:, 0] += 0.08 * shoot.box_px * shakes[1:]
    return take


def trail(shoot: Shoot) -> Take:
    take = perfect(shoot)
    sprite = take.actors[-1].sprites[0]
    own = tuple(int(grey) for grey in np.median(sprite[sprite[..., 3] > 127, :3], axis=0))
    other = tuple(shoot.random.randrange(256) for _ in range(3))
    take.trail = shoot.random.choice((own, other)), shoot.random.uniform(0.4, 0.9)
    return take


def colour_drift(shoot: Shoot) -> Take:
    take = perfect(shoot)
    take.look.drift(shoot.random, 0.15)
    return take


def blur_and_noise(shoot: Shoot) -> Take:
    take = perfect(shoot)
    take.look.blur_px, take.look.noise_greys = shoot.random.uniform(0.7, 1.4), shoot.random.uniform(3, 7)
    return take


def padded(shoot: Shoot) -> Take:
    take = perfect(shoot)
    take.look.pad(shoot.random, shoot.random.choice(list(PAD_GREYS.values())))
    return take


def stretched(shoot: Shoot) -> Take:
    take = perfect(shoot)
    take.look.size_xy = shoot.random.choice(((640, 360), (360, 640), (512, 384)))
    return take


def cropped(shoot: Shoot) -> Take:
    """By 2 to 3%, from the first frame on."""
    take = perfect(shoot)
    scale_xy = np.array([1 / (1 - shoot.random.uniform(0.02, 0.03)) for _ in "xy"])
    shift_xy = (1 - scale_xy) * [shoot.random.random() for _ in "xy"]
    take.camera = hold(np.column_stack([np.diag(scale_xy), shift_xy]), len(take))
    return take


def flicker(shoot: Shoot) -> Take:
    """For three frames at most, the player is missing or has a double."""
    take, first = perfect(shoot), shoot.moment(5)
    during = take.ramp(first - 1, 1) - take.ramp(first - 1 + shoot.random.randint(1, 3), 1)
    if shoot.random.random() < 0.6:
        take.actors[-1].opacity = 1 - during
    else:
        take.actors.insert(0, take.actor(take.actors[-1].sprites[0], shoot.route[:1, 0]))
        take.actors[0].opacity = during
    return take


def under_goal(shoot: Shoot) -> Take:
    take = perfect(shoot)
    require(not shoot.game.skin_spec.colours_only)
    whole = take.background
    take.actors.insert(max(len(shoot.level.boxes), 1), take.lift_goal())
    take.background = whole
    return take


def wild_after_arrival(shoot: Shoot) -> Take:
    """Once it has won, it leaves a double behind and heads back through everything."""
    route = shoot.route
    away = shoot.glide(route[-1], route[0])[:24]
    take = Take(shoot, np.concatenate([route, hold(route[-1], 6), away, hold(route[0], 4)]))
    double = take.actor(take.actors[-1].sprites[0], route[-1:, 0])
    double.opacity = take.ramp(len(route) + 6, 1)
    take.actors.insert(0, double)
    return take


def arrives_last(shoot: Shoot) -> Take:
    """The last frame is the first in the goal, and well inside it."""
    route, arrival = shoot.route, shoot.arrival(shoot.route) or 0
    inside = min(arrival + math.ceil(0.25 * shoot.box_px / shoot.speed_px), len(route) - 1)
    require(arrival)
    if math.dist(route[arrival - 1, 0], route[inside, 0]) > shoot.box_px:
        inside = arrival
    parts = hold(route[0], max(MIN_FRAMES - arrival - 1, 0)), route[:arrival], route[[inside]]
    return Take(shoot, np.concatenate(parts), linger=False)
