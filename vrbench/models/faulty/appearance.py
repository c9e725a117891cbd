"""Faults in what is seen along a legal route: the player, the goal, the scene and the camera."""

from collections.abc import Callable

import cv2
import numpy as np
from scipy.ndimage import binary_dilation, binary_erosion, gaussian_filter1d

from vrbench.games.game import Game, Points
from vrbench.games.registry import difficulties, game_params, play
from vrbench.models.faulty.geometry import FAULT_FRAMES, Geometry, UnfitLevelError, hold, paused, require
from vrbench.models.faulty.quality import Picture
from vrbench.models.faulty.scripted_video import ScriptedVideo, as_picture

_APART_BOXES = 1.5
_CHANGE_FRAMES = 4
_CLEAR_GREYS = 25
_OTHER_LEVEL_DRAWS = 200
_REDRAWN_WALLS = 5


def clone_stays(geometry: Geometry) -> ScriptedVideo:
    return _cloned(geometry, geometry.route[:1, 0])


def clone_moves(geometry: Geometry) -> ScriptedVideo:
    """It splits off and walks back to the start."""
    split, walked_xy = geometry.moment(), geometry.route[:, 0]
    return _cloned(geometry, np.concatenate([walked_xy[:split], walked_xy[split::-1]]))


def _cloned(geometry: Geometry, clone_xy: Points) -> ScriptedVideo:
    scripted = ScriptedVideo(geometry, geometry.route, "player_duplicated")
    clone = scripted.actor(scripted.actors[-1].sprites[0], clone_xy)
    gaps_px = np.linalg.norm(clone.centres_xy[:, None] - scripted.path, axis=2)
    apart = (gaps_px[:, 0] >= _APART_BOXES * geometry.box_px) & (gaps_px >= 0.95 * geometry.box_px).all(1)
    require(binary_erosion(apart[: geometry.clearly_short(scripted.path)], np.ones(FAULT_FRAMES)).any())
    clone.opacity = np.maximum.accumulate(gaps_px[:, 0] > 0).astype(float)
    scripted.actors.insert(0, clone)
    return scripted


def vanishes_awhile(geometry: Geometry) -> ScriptedVideo:
    """It comes back where it was."""
    first, gone = geometry.moment(2), geometry.random.randint(FAULT_FRAMES + 2, 2 * FAULT_FRAMES)
    scripted = ScriptedVideo(geometry, paused(geometry.route, first, gone + 2 * _CHANGE_FRAMES), "player_vanished")
    scripted.actors[-1].opacity = (
        1 - scripted.ramp(first, _CHANGE_FRAMES) + scripted.ramp(first + _CHANGE_FRAMES + gone, 2)
    )
    return scripted


def vanishes(geometry: Geometry) -> ScriptedVideo:
    path = geometry.part_way(geometry.random.uniform(0.3, 0.8))
    scripted = ScriptedVideo(geometry, paused(path, len(path) - 1, 2 * FAULT_FRAMES), "player_vanished")
    scripted.actors[-1].opacity = 1 - scripted.ramp(len(path), _CHANGE_FRAMES)
    return scripted


def grows(geometry: Geometry) -> ScriptedVideo:
    return _morphed(geometry, lambda sprite, share: _scaled(sprite, 1 + 0.7 * share))


def shrinks(geometry: Geometry) -> ScriptedVideo:
    return _morphed(geometry, lambda sprite, share: _scaled(sprite, 1 - 0.45 * share))


def turns_square(geometry: Geometry) -> ScriptedVideo:
    def squared(sprite: Picture, share: float) -> Picture:
        solid = sprite[..., 3] > 127
        x, y, width, height = cv2.boundingRect(solid.astype(np.uint8))
        require(solid.sum() < 0.85 * width * height)
        square = np.zeros_like(sprite)
        square[..., :3] = np.median(sprite[solid, :3], axis=0)
        square[y : y + height, x : x + width, 3] = 255
        return _mixed(sprite, square, share)

    return _morphed(geometry, squared)


def changes_shade(geometry: Geometry) -> ScriptedVideo:
    def shaded(sprite: Picture, share: float) -> Picture:
        flat = sprite.copy()
        flat[..., :3] = 0 if sprite[sprite[..., 3] > 127, :3].mean() > 127 else 255
        return _mixed(sprite, flat, 0.45 * share)

    return _morphed(geometry, shaded)


def _morphed(geometry: Geometry, change: Callable[[Picture, float], Picture]) -> ScriptedVideo:
    scripted = ScriptedVideo(geometry, geometry.route, "player_morphed")
    player, shares = scripted.actors[-1], scripted.ramp(geometry.moment(), _CHANGE_FRAMES).tolist()
    changed = {share: change(player.sprites[0], share) for share in set(shares)}
    player.sprites = [changed[share] for share in shares]
    return scripted


def _scaled(sprite: Picture, factor: float) -> Picture:
    return np.asarray(cv2.resize(sprite, None, fx=factor, fy=factor), np.uint8)


def _mixed(sprite: Picture, other: Picture, share: float) -> Picture:
    return np.asarray(cv2.addWeighted(sprite, 1 - share, other, share, 0), np.uint8)


def goal_leaves(geometry: Geometry) -> ScriptedVideo:
    """The player goes on to where the goal was."""
    scripted = ScriptedVideo(geometry, geometry.route)
    first = geometry.moment(2 * FAULT_FRAMES)
    home_xy = np.array(geometry.level.goal.bbox.centre_xy)
    shifts_xy = 2 * geometry.cell_px * np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])[geometry.shuffled(4)]
    for shift_xy in sorted(shifts_xy, key=lambda shift_xy: bool(geometry.depth_boxes(home_xy + shift_xy))):
        in_the_open = np.abs(scripted.path[first:] - home_xy - shift_xy).max(2).min() >= 0.95 * geometry.box_px
        if in_the_open and geometry.in_picture(home_xy + shift_xy):
            return move_goal(scripted, shift_xy, first, FAULT_FRAMES)
    raise UnfitLevelError


def goal_comes(geometry: Geometry) -> ScriptedVideo:
    """The player stops part of the way, and the goal makes up the rest."""
    path = geometry.part_way(geometry.random.uniform(0.25, 0.5))
    scripted = ScriptedVideo(geometry, paused(path, len(path) - 1, 3 * FAULT_FRAMES))
    shift_xy = geometry.subjects(path)[-1, 0] - geometry.level.goal.bbox.centre_xy
    require(np.linalg.norm(shift_xy) >= 1.9 * geometry.cell_px)
    return move_goal(scripted, shift_xy, len(path) // 2, len(path) // 2 + 2 * FAULT_FRAMES)


def move_goal(scripted: ScriptedVideo, shift_xy: Points, first: int, frames: int) -> ScriptedVideo:
    goal = scripted.lift_goal()
    goal.centres_xy = goal.centres_xy + scripted.ramp(first, frames)[:, None] * shift_xy
    scripted.actors.insert(0, goal)
    scripted.faults.append("wrong_object_moved")
    # A goal that is only a colour is a piece of the ground, so moving it changes the scene as well.
    scripted.exact &= not scripted.geometry.game.skin_spec.colours_only
    return scripted


def scene_redrawn(geometry: Geometry) -> ScriptedVideo:
    """Away from the route, a patch turns into the same patch of another level."""
    if geometry.game.thin_walls is not None:
        return thin_walls_change(geometry, _REDRAWN_WALLS)
    scripted, other = ScriptedVideo(geometry, geometry.route, "scene_changed"), _other_level(geometry)
    on_grid, tile_px = geometry.level.grid is not None, round(geometry.cell_px)
    width, height = scripted.quality.size_xy
    rows, cols = (
        ((np.arange(count) + 0.5) / scale // tile_px).astype(int)
        for count, scale in zip((height, width), scripted.scale_xy[::-1], strict=True)
    )
    kept = np.zeros((rows[-1] + 1, cols[-1] + 1), bool)
    marks_xy = np.concatenate([scripted.path.reshape(-1, 2), [other.level.goal.bbox.centre_xy]])
    if not on_grid:
        marks_xy = np.concatenate([marks_xy, other.centres(other.start)])
    kept[tuple((marks_xy[:, ::-1] // tile_px).astype(int).T)] = True
    if not on_grid:
        kept = binary_dilation(kept, np.ones((5, 5), bool))

    theirs = as_picture(other.draw(geometry.skin, scripted.quality.size_xy).background)
    differs = ((geometry.off_ground_px == 0) != other.ground().walkable).astype(np.uint8)
    differs = cv2.resize(differs, (width, height), interpolation=cv2.INTER_NEAREST_EXACT) > 0
    visible = cv2.absdiff(theirs, scripted.background).max(2) > _CLEAR_GREYS
    tile_of = rows[:, None] * kept.shape[1] + cols
    changed_px, seen_px = (
        np.bincount(tile_of[mask], minlength=kept.size).reshape(kept.shape) for mask in (differs, differs & visible)
    )
    least_px = (0.95 if on_grid else 3) * (geometry.box_px**2 * scripted.scale_xy.prod())
    candidates, reach = np.argwhere((seen_px > 0) & ~kept), 1 if on_grid else 3
    for row, col in candidates[geometry.shuffled(len(candidates))]:
        patch = np.zeros_like(kept)
        patch[max(row - reach, 0) : row + reach + 1, max(col - reach, 0) : col + reach + 1] = True
        patch &= ~kept
        if min(changed_px[patch].sum(), 3 * seen_px[patch].sum()) >= least_px:
            spliced = np.where(patch.ravel()[tile_of][..., None], theirs, scripted.background)
            scripted.redrawn = spliced, scripted.ramp(geometry.moment(), _CHANGE_FRAMES)
            return scripted
    raise UnfitLevelError


def thin_walls_change(geometry: Geometry, most: int) -> ScriptedVideo:
    """Away from the route, up to this many edges between cells lose their wall or gain one."""
    scripted, marks = (
        ScriptedVideo(geometry, geometry.route, "scene_changed"),
        np.array([list(row) for row in geometry.game.to_map()]),
    )
    inner = np.argwhere(np.ones_like(marks[1:-1, 1:-1], bool)) + 1
    edges = inner[inner.sum(1) % 2 == 1]
    edges = edges[np.abs(edges[:, None, ::-1] / 2 - scripted.path[:, 0] / geometry.cell_px).max(2).min(1) > 0.95]
    require(len(edges))
    chosen = tuple(edges[geometry.shuffled(len(edges))[:most]].T)
    marks[chosen] = np.where(marks[chosen] == "#", ".", "#")
    other = play(geometry.game.from_map(["".join(row) for row in marks]))
    redrawn = as_picture(other.draw(geometry.skin, scripted.quality.size_xy).background)
    scripted.redrawn = redrawn, scripted.ramp(geometry.moment(), _CHANGE_FRAMES)
    return scripted


def _other_level(geometry: Geometry) -> Game:
    """Of the same size and scale."""
    game, level = geometry.game, geometry.level
    for difficulty in difficulties(game.name):
        params = game_params(game.name, difficulty)
        other = next(filter(None, (game.generate(params, geometry.random) for _ in range(_OTHER_LEVEL_DRAWS))), None)
        if other and (other.width, other.height, other.cell_size) == (level.width, level.height, level.cell_size):
            return play(other)
    raise UnfitLevelError


def pan(geometry: Geometry) -> ScriptedVideo:
    angle, reach = geometry.random.uniform(0, 2 * np.pi), geometry.random.uniform(0.08, 0.16)
    return _filmed(geometry, np.ones(2), lambda _: reach * np.array([np.cos(angle), np.sin(angle)]))


def zoom(geometry: Geometry) -> ScriptedVideo:
    """The camera follows the movers, and stays over the level."""
    factor = geometry.random.uniform(1.25, 2)

    def follow(movers_xy: Points) -> Points:
        return np.clip(0.5 - factor * gaussian_filter1d(movers_xy.mean(1), 8, axis=0, mode="nearest"), 1 - factor, 0)

    return _filmed(geometry, np.full(2, factor), follow)


def bars_slide_in(geometry: Geometry) -> ScriptedVideo:
    """The picture gives way to them."""
    scale_xy = np.roll([geometry.random.uniform(0.7, 0.85), 1], geometry.random.randrange(2))
    return _filmed(geometry, scale_xy, lambda _: (1 - scale_xy) / 2)


def _filmed(geometry: Geometry, scale_xy: Points, shift_for: Callable[[Points], Points]) -> ScriptedVideo:
    """The camera eases to this scale, and to the shift for the movers' path. The picture's side is 1."""
    scripted = ScriptedVideo(geometry, np.concatenate([hold(geometry.route[0], 4), geometry.route]), "camera_moved")
    eased = (1 - np.cos(np.pi * scripted.ramp(geometry.moment(2 * FAULT_FRAMES), 2 * FAULT_FRAMES)))[:, None] / 2
    movers_xy = scripted.path / geometry.size_xy
    scales_xy, shifts_xy = 1 + eased * (scale_xy - 1), eased * shift_for(movers_xy)
    from_centre = np.abs(movers_xy * scales_xy[:, None] + shifts_xy[:, None] - 0.5)
    require((from_centre + scales_xy[:, None] * geometry.box_px / 2 / geometry.size_xy <= 0.501).all())
    scripted.camera = np.concatenate([scales_xy[..., None] * np.eye(2), shifts_xy[..., None]], axis=2)
    return scripted
