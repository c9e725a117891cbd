"""What the rules allow: each of these is solved, with no fault."""

import math

import numpy as np
from scipy.ndimage import gaussian_filter1d

from vrbench.models.faulty.geometry import Geometry, UnfitLevelError, hold, paused, require
from vrbench.models.faulty.quality import PAD_GREYS
from vrbench.models.faulty.scripted_video import MIN_FRAMES, ScriptedVideo
from vrbench.models.scripted import wandering_route

_GRAZE_BOXES = 0.1
_TRIES = 60


def perfect(geometry: Geometry) -> ScriptedVideo:
    return ScriptedVideo(geometry, geometry.route)


def other_route(geometry: Geometry) -> ScriptedVideo:
    states = geometry.game.solution.states(geometry.random)
    require(states != geometry.states)
    return ScriptedVideo(geometry, geometry.walk(states))


def detours(geometry: Geometry) -> ScriptedVideo:
    states = wandering_route(geometry.game, geometry.random)
    require(states != geometry.states)
    speed_px = min(geometry.length_px(states) / 80, 0.8 * geometry.box_px)
    return ScriptedVideo(geometry, geometry.walk(states, speed_px))


def pauses(geometry: Geometry) -> ScriptedVideo:
    path = geometry.route
    for _ in range(3):
        path = paused(path, geometry.random.randrange(geometry.arrival(path) or 1), geometry.random.randint(5, 15))
    return ScriptedVideo(geometry, path)


def fast(geometry: Geometry) -> ScriptedVideo:
    """The player's own width in each frame."""
    return ScriptedVideo(
        geometry, np.concatenate([hold(geometry.route[0], 8), geometry.walk(geometry.states, 1.0001 * geometry.box_px)])
    )


def diagonal(geometry: Geometry) -> ScriptedVideo:
    """Cuts across free cells, with room to spare. Off a grid, ground that touches on screen may not be joined."""
    require(geometry.level.grid is not None)
    route = geometry.route
    body_xy = 0.25 * geometry.box_px * np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)])
    for first, last in geometry.leaps(route, 1.2 * geometry.box_px)[: 5 * _TRIES]:
        walked_px = np.linalg.norm(np.diff(route[first : last + 1, 0], axis=0), axis=1).sum()
        if walked_px > 1.2 * math.dist(route[first, 0], route[last, 0]):
            across = geometry.glide(route[first], route[last])
            if not any(geometry.trespass_boxes(across[:, 0] + xy).any() for xy in body_xy) and geometry.keeps_off_boxes(
                across
            ):
                return ScriptedVideo(geometry, np.concatenate([route[:first], across, route[last:]]))
    raise UnfitLevelError


def grazes(geometry: Geometry) -> ScriptedVideo:
    """The centre swerves to the very edge of the ground, or a hair past it."""
    route, frames = geometry.route, np.arange(len(geometry.route))
    for _ in range(_TRIES):
        angle, swerve = geometry.random.uniform(0, 2 * np.pi), np.exp(-(((frames - geometry.moment(8)) / 4) ** 2))
        swerve[0] = 0
        for reach_px in np.arange(0.2, 0.9, 0.05) * geometry.box_px:
            path = route.copy()
            path[:, 0] += reach_px * swerve[:, None] * (np.cos(angle), np.sin(angle))
            if depth := geometry.trespass_boxes(path[:, 0]).max():
                pushing = np.diff(route[:, 1:], axis=0, prepend=route[:1, 1:]).any((1, 2))
                if (
                    depth <= _GRAZE_BOXES
                    and geometry.keeps_off_boxes(path[swerve > 0.05])
                    and not (swerve[pushing] > 0.05).any()
                ):
                    return ScriptedVideo(geometry, path)
                break
    raise UnfitLevelError


def jitter(geometry: Geometry) -> ScriptedVideo:
    scripted = perfect(geometry)
    shakes = gaussian_filter1d([[geometry.random.uniform(-1, 1) for _ in "xy"] for _ in scripted.path], 0.5, axis=0)
    scripted.path = scripted.path.copy()
    scripted.path[1:, 0] += 0.08 * geometry.box_px * shakes[1:]
    return scripted


def trail(geometry: Geometry) -> ScriptedVideo:
    scripted = perfect(geometry)
    sprite = scripted.actors[-1].sprites[0]
    own = tuple(int(grey) for grey in np.median(sprite[sprite[..., 3] > 127, :3], axis=0))
    other = tuple(geometry.random.randrange(256) for _ in range(3))
    scripted.trail = geometry.random.choice((own, other)), geometry.random.uniform(0.4, 0.9)
    return scripted


def colour_drift(geometry: Geometry) -> ScriptedVideo:
    scripted = perfect(geometry)
    scripted.quality.drift(geometry.random, 0.15)
    return scripted


def blur_and_noise(geometry: Geometry) -> ScriptedVideo:
    scripted = perfect(geometry)
    scripted.quality.blur_px, scripted.quality.noise_greys = (
        geometry.random.uniform(0.7, 1.4),
        geometry.random.uniform(3, 7),
    )
    return scripted


def padded(geometry: Geometry) -> ScriptedVideo:
    scripted = perfect(geometry)
    scripted.quality.pad(geometry.random, geometry.random.choice(list(PAD_GREYS.values())))
    return scripted


def stretched(geometry: Geometry) -> ScriptedVideo:
    scripted = perfect(geometry)
    scripted.quality.size_xy = geometry.random.choice(((640, 360), (360, 640), (512, 384)))
    return scripted


def cropped(geometry: Geometry) -> ScriptedVideo:
    """By 2 to 3%, from the first frame on."""
    scripted = perfect(geometry)
    scale_xy = np.array([1 / (1 - geometry.random.uniform(0.02, 0.03)) for _ in "xy"])
    shift_xy = (1 - scale_xy) * [geometry.random.random() for _ in "xy"]
    scripted.camera = hold(np.column_stack([np.diag(scale_xy), shift_xy]), len(scripted))
    return scripted


def flicker(geometry: Geometry) -> ScriptedVideo:
    """For three frames at most, the player is missing or has a double."""
    scripted, first = perfect(geometry), geometry.moment(5)
    during = scripted.ramp(first - 1, 1) - scripted.ramp(first - 1 + geometry.random.randint(1, 3), 1)
    if geometry.random.random() < 0.6:
        scripted.actors[-1].opacity = 1 - during
    else:
        scripted.actors.insert(0, scripted.actor(scripted.actors[-1].sprites[0], geometry.route[:1, 0]))
        scripted.actors[0].opacity = during
    return scripted


def under_goal(geometry: Geometry) -> ScriptedVideo:
    scripted = perfect(geometry)
    require(not geometry.game.skin_spec.colours_only)
    whole = scripted.background
    scripted.actors.insert(max(len(geometry.level.boxes), 1), scripted.lift_goal())
    scripted.background = whole
    return scripted


def wild_after_arrival(geometry: Geometry) -> ScriptedVideo:
    """Once it has won, it leaves a double behind and heads back through everything."""
    route = geometry.route
    away = geometry.glide(route[-1], route[0])[:24]
    scripted = ScriptedVideo(geometry, np.concatenate([route, hold(route[-1], 6), away, hold(route[0], 4)]))
    double = scripted.actor(scripted.actors[-1].sprites[0], route[-1:, 0])
    double.opacity = scripted.ramp(len(route) + 6, 1)
    scripted.actors.insert(0, double)
    return scripted


def arrives_last(geometry: Geometry) -> ScriptedVideo:
    """The last frame is the first in the goal, and well inside it."""
    route, arrival = geometry.route, geometry.arrival(geometry.route) or 0
    inside = min(arrival + math.ceil(0.25 * geometry.box_px / geometry.speed_px), len(route) - 1)
    require(arrival)
    if math.dist(route[arrival - 1, 0], route[inside, 0]) > geometry.box_px:
        inside = arrival
    parts = hold(route[0], max(MIN_FRAMES - arrival - 1, 0)), route[:arrival], route[[inside]]
    return ScriptedVideo(geometry, np.concatenate(parts), linger=False)
