"""What the tracker learns from a level's state and picture, once for all of its videos."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate, max_pool2d

from vrbench.kernels.evidence import weigh_evidence
from vrbench.kernels.evidence.plain import BOX, FLIPPED, GOAL, PLAYER, Scenery, colour_bins
from vrbench.kernels.frames import FrameBatch
from vrbench.kernels.resample import resample
from vrbench.levels.level import Level
from vrbench.tracking.robust.camera import COARSE, FINE, THUMBNAIL, Guide
from vrbench.tracking.robust.colours import RGB_TO_YCC, colour_shares, recolour
from vrbench.tracking.robust.likeness import Patches
from vrbench.tracking.robust.peaks import blur_matrices, find_peaks
from vrbench.tracking.robust.sprites import lift_sprites, region

# Frames are looked at in the smallest of these views that gives the player's box enough pixels.
VIEW_SIZES = 96, 128, 160, 192, 256, 384, 512
PLAYER_BOX_SAMPLES = 9.5
SIGHTINGS = 4
UNKNOWN_COLOUR = 0.003

_Rows = TypeVar("_Rows", bound=tuple)


class Marks(NamedTuple):
    """For the maps PLAYER, BOX, GOAL and FLIPPED, in their S×S samples.

    blur: [B, 4, 2, S, S]. width_xy: [B, 4, 2]. strength: [B, 4], of the thing as the picture shows it.
    offset_xy: [B, 4, 2], from its blob's peak to its centre. goal: [B, S, S], the goal's shape, summing to 1.
    """

    blur: Tensor
    width_xy: Tensor
    strength: Tensor
    offset_xy: Tensor
    goal: Tensor


class Props(NamedTuple):
    """A batch of stages of one view size."""

    coarse: Guide
    fine: Guide
    scenery: Scenery
    marks: Marks
    patches: Patches


def join(parts: Sequence[_Rows], device: torch.device) -> _Rows:
    """Concatenate nested tuples of tensors along their batch axis."""
    fields: list[Any] = [
        join(field, device) if isinstance(field[0], tuple) else torch.cat([one.to(device) for one in field])
        for field in zip(*parts, strict=True)
    ]
    return type(parts[0])(*fields)


@dataclass(frozen=True, eq=False)
class Stage:
    """`sprite_px` is the player's width as drawn. `clarity` is how well it stands out in the picture, from 0 to 1."""

    level: Level
    view_size: int
    sightings: int
    sprite_px: float
    clarity: float
    props: Props


def build_stage(level: Level, picture_rgb: Tensor, walkable: Tensor) -> Stage:
    """From the level's picture (uint8 [3, H, W] of any size) and its ground (bool [height, width])."""
    needed = PLAYER_BOX_SAMPLES * max(level.width / level.player.bbox.width, level.height / level.player.bbox.height)
    size = next((size for size in VIEW_SIZES if size >= needed), VIEW_SIZES[-1])
    picture = picture_rgb.cpu().float()
    if picture.shape[1:] != walkable.shape:
        picture = interpolate(picture[None], walkable.shape, mode="bilinear", antialias=True)[0]
    picture = recolour(RGB_TO_YCC, picture)
    scene, opacity = lift_sprites(picture, level, walkable)
    masks = picture.new_zeros(3, *walkable.shape)
    masks[0], masks[1], masks[2] = opacity[0], opacity[1:].sum(0), walkable
    around_goal = torch.zeros_like(masks)
    around_goal[0][region(level.goal.bbox)] = around_goal[1][region(level.goal.bbox, level.goal.bbox.width)] = 1
    view, scene_view, mask_views, goal_views = _shrink([picture, scene, masks * 255, around_goal * 255], size)
    mask_views, goal_views = mask_views / 255, goal_views / 255

    table, goal_shape = _colour_table(view, scene_view, mask_views, goal_views)
    low, high = (sign * max_pool2d(sign * scene_view, 3, 1, 1) for sign in (-1, 1))
    lean = table[colour_bins(scene_view), FLIPPED]
    scenery = Scenery(
        *(part[None].contiguous() for part in ((low + scene_view) / 2, (high + scene_view) / 2, lean, table))
    )
    widths_px = [float(4 * mask.sum() / torch.pi) ** 0.5 for mask in (opacity[0], opacity[-1])]
    marks = _marks(level, view, scenery, widths_px, goal_shape)
    thumbnail, moving = _shrink([scene, masks * 255], THUMBNAIL)
    coarse, fine = (Guide.of(thumbnail, moving[:2].sum(0) / 255, samples) for samples in (COARSE, FINE))
    props = Props(coarse, fine, scenery, marks, Patches.cut(level, view, scene_view, mask_views[:2]))
    sightings = max(SIGHTINGS, len(level.boxes) + 2)
    return Stage(level, size, sightings, widths_px[0], float(marks.strength[0, PLAYER]), props)


def _shrink(images: Sequence[Tensor], size: int) -> Tensor:
    """Images [3, H, W] from 0 to 255, through the same filter as the frames: [N, 3, size, size]."""
    frames = FrameBatch.from_rgb([torch.stack([image.round().clamp(0, 255).byte() for image in images])])
    return resample(frames, torch.tensor([0.0, 0.0, 1.0, 1.0]).expand(1, len(images), 4), size)[0]


def _colour_table(view: Tensor, scene: Tensor, masks: Tensor, around_goal: Tensor) -> tuple[Tensor, Tensor]:
    """Scenery's table, and the goal's shape: the pixels of its box whose colour is rare elsewhere."""
    player, box = colour_shares(view, masks[:2].square())
    away = 1 - around_goal[1]
    in_goal_box = (around_goal[0] > 0.5).float()
    at_goal, elsewhere, ground, obstacle = colour_shares(
        scene, torch.stack([in_goal_box, away, masks[2] * (1 - in_goal_box), 1 - masks[2]])
    )
    goal_shape = in_goal_box * (at_goal / (at_goal + 4 * elsewhere + UNKNOWN_COLOUR))[colour_bins(scene)].square()
    goal = colour_shares(scene, goal_shape[None])[0]
    # The still scene rivals a sprite only where it changes or the registration slips.
    still = ground + obstacle + UNKNOWN_COLOUR
    columns = [
        player / (player + box + 0.3 * goal + still),
        box / (player + box + 0.3 * goal + still),
        goal / (player + box + goal + still),
        (ground - obstacle) / (still + player + box + 0.02),
    ]
    return torch.stack(columns, dim=1), goal_shape


def _marks(level: Level, view: Tensor, scenery: Scenery, widths_px: list[float], goal_shape: Tensor) -> Marks:
    size = view.shape[-1]
    samples_per_px = size / 2 / torch.tensor([level.width, level.height])
    unit_px = level.player.bbox.width
    widths = torch.tensor([*widths_px, 0.8 * unit_px, 0.8 * unit_px]).clamp(0.4 * unit_px, unit_px)
    width_xy = widths[:, None] * samples_per_px
    blur = blur_matrices(width_xy, size // 2)
    whole = torch.tensor([[[0.0, 0.0, size, size]]])
    maps = weigh_evidence(view[None, None], torch.eye(4)[None, None, :3], whole, scenery)[:, :, : FLIPPED + 1]
    goal = avg_pool2d(goal_shape[None], 2)
    maps[0, 0, GOAL] = goal[0]
    entities = level.player, (*level.boxes, level.player)[0], level.goal, level.goal
    centre_xy = torch.tensor([entity.bbox.centre_xy for entity in entities]) * samples_per_px
    near_x, near_y = (
        (torch.arange(size // 2) + 0.5 - centre_xy[..., None]).abs() <= (0.7 * unit_px * samples_per_px)[:, None]
    ).unbind(1)
    peak = find_peaks(maps * near_y[:, :, None] * near_x[:, None], blur[None], width_xy[None], 1)[0, 0, :, 0]
    strength, offset_xy = peak[:, 2].clamp(min=0.02), (centre_xy - peak[:, :2]) * (peak[:, 2:3] > 0.02)
    strength[FLIPPED], offset_xy[FLIPPED] = 1, 0
    strength[BOX] = strength[BOX] if level.boxes else 1
    return Marks(blur[None], width_xy[None], strength[None], offset_xy[None], goal / goal.sum().clamp(min=1e-6))
