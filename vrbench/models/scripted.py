"""Scripted players of any game. They are not models: each stands for one way in which a video goes right or wrong."""

from collections.abc import Callable, Mapping, Sequence
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import distance_transform_edt

from vrbench.games.game import Game, Points, State
from vrbench.render.motion import along_length

# Gives the movers' centres in each frame: [frames, movers, 2].
Player = Callable[[Game[Any], Random], Points]

MAX_CLIP_FRAMES = 193
_DETOURS = 2
_DETOUR_MOVES = 4
# How far off the ground a rule breaker goes, in cells: far enough that no one would call it a cut corner.
_TRESPASS_CELLS = 0.45
_LEAST_FRAMES = 49


def perfect(game: Game[Any], random: Random) -> Points:
    return _clip(game, game.solution.states())


def wandering(game: Game[Any], random: Random) -> Points:
    return _clip(game, wandering_route(game, random))


def wandering_route(game: Game[State], random: Random) -> list[State]:
    """Goes down side passages and back, or doubles back where there are none. Every move is legal, and it wins."""
    route = game.solution.states()
    avoided = set(route)
    if not any(_side_steps(game, state, avoided) for state in route[:-1]):
        avoided = set()
    forks = [index for index, state in enumerate(route[:-1]) if _side_steps(game, state, avoided)]
    for index in sorted(random.sample(forks, min(_DETOURS, len(forks))), reverse=True):
        detour = [route[index]]
        while len(detour) <= _DETOUR_MOVES and (onward := _side_steps(game, detour[-1], avoided | set(detour))):
            detour.append(random.choice(onward))
        route[index : index + 1] = detour + detour[-2::-1]
    return route


def wall_crossing(game: Game[Any], random: Random) -> Points:
    """Everything heads straight for where it ends. If that keeps the player on the ground, it first steps off."""
    start, end = game.centres(game.start), game.centres(game.solution.states()[-1])
    frames = max(len(perfect(game, random)), _LEAST_FRAMES)
    if (walls := game.thin_walls) is not None and len(sides := _sides_of_nearest_wall(game, walls)):
        return along_length(np.stack([start, *sides[:, None], end]), frames)
    depth_px = distance_transform_edt(~game.ground().walkable)
    forbidden = depth_px >= min(_TRESPASS_CELLS * game.level.cell_size, depth_px.max())
    straight = along_length(np.stack([start, end]), frames)
    x, y = straight[:, 0].astype(int).T
    if forbidden[y, x].any():
        return straight
    forbidden_xy = np.argwhere(forbidden)[:, ::-1] + 0.5
    aside = start.copy()
    aside[0] = forbidden_xy[np.linalg.norm(forbidden_xy - start[0], axis=1).argmin()]
    return along_length(np.stack([start, aside, end]), frames)


def _sides_of_nearest_wall(game: Game[Any], walls: NDArray[np.bool_]) -> Points:
    """The centres of the two cells that the thin wall nearest to the start parts, the nearer first. Or none."""
    start_xy, half_px = game.centres(game.start)[0], game.level.cell_size / 2
    inner_xy = np.argwhere(walls[1:-1, 1:-1])[:, ::-1] + 1
    if not len(edges_xy := inner_xy[inner_xy.sum(1) % 2 == 1]):
        return np.empty((0, 2))
    edge_xy = edges_xy[np.linalg.norm(edges_xy * half_px - start_xy, axis=1).argmin()]
    sides_xy = (edge_xy + np.outer((-1, 1), 1 - edge_xy % 2)) * half_px
    return sides_xy[np.linalg.norm(sides_xy - start_xy, axis=1).argsort()]


def _side_steps(game: Game[State], state: State, avoided: set[State]) -> list[State]:
    """The next states that don't end the game, and from which one move leads back."""
    return [
        reached
        for _, reached, _ in game.moves(state)
        if reached not in avoided
        and not game.is_won(reached)
        and any(state == back.state for back in game.moves(reached))
    ]


def _clip(game: Game[State], route: Sequence[State]) -> Points:
    natural = game.motion(route)
    if len(natural) <= MAX_CLIP_FRAMES:
        return natural
    # A whole number of frames a move puts a frame on every turn of a grid, so that re-timing cuts no corners.
    moves = len(route) - 1
    return game.motion(route, moves * max((MAX_CLIP_FRAMES - 1) // moves, 1) + 1)


PLAYERS: Mapping[str, Player] = {
    "scripted-perfect": perfect,
    "scripted-wandering": wandering,
    "scripted-wall-crossing": wall_crossing,
}
