"""What happened in a batch of videos, in the levels' own coordinates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import grid_sample, pad

from vrbench.kernels.watch.inputs import BLANK
from vrbench.referee import thresholds as limit
from vrbench.referee.prepared_level import GOAL_ZONE, PreparedLevel
from vrbench.referee.visibility import first_frame, overlay_spans, under_overlay, what_shows, without_overlays
from vrbench.tracking.robust.paths import Movers, Paths, follow_movers, neighbours


@dataclass(frozen=True)
class Observations:
    """B videos of up to T frames, with up to M movers (the player first). Lengths are in each prepared level's units.

    The first five are those of `Paths`. present: bool [B, T]. shown: the same, less the frames that show nothing.
    faded: bool [B, T], those with much less contrast than the picture.
    sightings: [B, T, 5, K, 4], camera: [B, T, 4], misfit, goal_changed: [B, T]; see `Watcher`.
    """

    xy: Tensor
    steady_xy: Tensor
    seen: Tensor
    strength: Tensor
    unlikeness: Tensor
    overlaid: Tensor  # bool [B, T, M], the movers that a watermark or a subtitle may cover
    excused: Tensor  # bool [B, T], where a foreign level's player is at the start marker, or blinks
    thin_walls: Tensor  # bool [B], where flipped ground is an edge between cells: see `note_changed_walls`
    overlays: Tensor  # see `overlay_spans`
    present: Tensor
    shown: Tensor
    faded: Tensor
    intact: Tensor  # bool [B, T], the frames shown that were fitted to the level, and match it
    sightings: Tensor
    sighting_unlikeness: Tensor
    camera: Tensor
    misfit: Tensor
    goal_changed: Tensor
    extent_xy: Tensor  # [B, 2], the level's
    start_xy: Tensor  # [B, M, 2]
    exists: Tensor  # bool [B, M]
    on_target: Tensor  # bool [B, M], the movers that start on one whose look is unknown
    goal_xy: Tensor  # [B, 2]
    speed_limit: Tensor  # [B], a frame
    hurried: Tensor  # bool [B], where it was raised to fit the level's route into the frames
    finish: Tensor  # [B]
    clarity: Tensor  # [B]
    contrast: Tensor  # [B]
    grey: Tensor  # bool [B]
    opening: Tensor  # int64 [B], the first frame that is of the level, or T
    fields: Tensor  # [B, 2, S, S]

    def outside(self, field: int, xy: Tensor) -> Tensor:
        return _outside(self.fields[:, field], self.extent_xy, xy)

    def at_first(self, values: Tensor) -> Tensor:
        """Values [B, T] in the first frame that shows something: [B]."""
        return values.gather(1, first_frame(self.shown).clamp(max=values.shape[1] - 1)[:, None])[:, 0]


def _outside(field: Tensor, extent_xy: Tensor, xy: Tensor) -> Tensor:
    """Fields [B, S, S] at points [B, ..., 2], continued past the level's border."""
    points_xy, extent_xy = xy.flatten(1, -2)[:, None], extent_xy[:, None, None]
    within = grid_sample(field[:, None], 2 * points_xy / extent_xy - 1, padding_mode="border", align_corners=False)
    beyond = (points_xy - torch.minimum(points_xy.clamp(min=0), extent_xy)).norm(dim=-1)
    return (within[:, 0] + beyond).view(xy.shape[:-1])


def previous(values: Tensor, frames: int = 1) -> Tensor:
    """[B, T, ...], that many frames earlier. The first stands for those before it."""
    return torch.cat([*[values[:, :1]] * frames, values], dim=1)[:, : values.shape[1]]


def reconstruct(
    notes: Mapping[str, Tensor], lengths: Sequence[int], prepared_levels: Sequence[PreparedLevel]
) -> Observations:
    """Link the watcher's notes (each [B, T, ...], of which `lengths` frames count) into paths."""
    device, most = notes["camera"].device, 1 + max(len(prepared.level.boxes) for prepared in prepared_levels)
    table = [_numbers(prepared, length, most) for prepared, length in zip(prepared_levels, lengths, strict=True)]
    numbers = torch.from_numpy(np.array(table, np.float32)).to(device, non_blocking=True)
    length, count, speed, hurried, finish, sprite_width, clarity, contrast, grey = numbers[:, :9].unbind(1)
    marker, thin_walls, foreign = (numbers[:, 9:12] > 0).unbind(1)
    places_xy = numbers[:, 12:].unflatten(1, (-1, 2))
    extent_xy, goal_xy, start_xy = places_xy[:, 0], places_xy[:, 1], places_xy[:, 2:]
    exists = torch.arange(most, device=device) < count[:, None]
    present = torch.arange(notes["camera"].shape[1], device=device) < length[:, None]
    fields = torch.stack([prepared.fields_on(device) for prepared in prepared_levels])
    on_target = (_outside(fields[:, GOAL_ZONE], extent_xy, start_xy) < 0) & exists

    scale = pad(extent_xy, (0, 2), value=1.0)[:, None, None, None]
    overlays = overlay_spans(notes["lettering"], extent_xy[:, 0])
    sightings = without_overlays(notes, overlays) * scale
    movers = Movers(start_xy, exists, on_target, goal_xy, speed, sprite_width)
    shown, faded, camera, opening, in_grey = what_shows(notes, sightings, present, movers)
    sightings = sightings.where(shown[..., None, None, None], 0.0)
    clarity, contrast = (in_grey[:, at].where(in_grey[:, 0] > 0, own) for at, own in ((1, clarity), (2, contrast)))
    paths = follow_movers(sightings, notes["unlikeness"], present, movers)
    excused = torch.zeros_like(present)
    if any(prepared.level.is_foreign for prepared in prepared_levels):
        at_start = (paths.xy[:, :, 0] - start_xy[:, :1]).abs().amax(-1) < limit.MARKER_REACH
        excused = (at_start & marker[:, None]) | (_blinks(paths) & foreign[:, None])
    return Observations(
        *paths,
        overlaid=under_overlay(overlays, paths.xy / extent_xy[:, None, None]),
        excused=excused,
        thin_walls=thin_walls,
        overlays=overlays,
        present=present,
        shown=shown,
        faded=faded,
        intact=shown & (notes["fading"][..., 0] <= BLANK) & (notes["misfit"] < limit.REDRAWN_MISFIT),
        sightings=sightings,
        sighting_unlikeness=notes["unlikeness"],
        camera=camera,
        misfit=notes["misfit"],
        goal_changed=notes["goal_changed"],
        extent_xy=extent_xy,
        start_xy=start_xy,
        exists=exists,
        # While fewer are covered than there are boxes, one is bare, and shows what lies under the others.
        on_target=on_target & (on_target.sum(1, keepdim=True) >= count[:, None] - 1),
        goal_xy=goal_xy,
        speed_limit=(limit.SPEED_SLACK * speed).clamp(max=limit.HIGHEST_SPEED),
        hurried=hurried > 0,
        finish=finish,
        clarity=clarity,
        contrast=contrast,
        grey=grey + in_grey[:, 0] > 0,
        opening=opening,
        fields=fields,
    )


def _blinks(paths: Paths) -> Tensor:
    """bool [B, T]: the player is briefly gone, and comes back too near to have passed anything."""
    xy, seen = paths.xy[:, :, 0], paths.seen[:, :, 0]
    before, after = neighbours(seen)
    last_xy, next_xy = (xy.take_along_dim(at.clamp(max=xy.shape[1] - 1)[..., None], dim=1) for at in (before, after))
    brief = (after - before - 1 <= limit.BLINK_FRAMES) & (after < xy.shape[1])
    return ~seen & brief & ((next_xy - last_xy).norm(dim=-1) < limit.BLINK_REACH)


def _numbers(prepared: PreparedLevel, length: int, most_movers: int) -> list[float]:
    level, template = prepared.level, prepared.template
    needed = (prepared.shortest or 0) / (length - 1) if length > 1 else 0
    speed = min(max(prepared.top_speed, needed), limit.HIGHEST_SPEED), needed > prepared.top_speed, prepared.finish
    places_px = [(level.width, level.height), *(one.bbox.centre_xy for one in (level.goal, level.player, *level.boxes))]
    places = [value / prepared.unit_px for place in places_px for value in place] + [0] * 2 * (
        most_movers - 1 - len(level.boxes)
    )
    look = (
        template.sprite_px / prepared.unit_px,
        template.clarity,
        template.contrast,
        template.grey,
        template.start_marker,
    )
    return [length, 1 + len(level.boxes), *speed, *look, bool(template.thin_walls), level.is_foreign, *places]
