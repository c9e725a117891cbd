"""What the tracker learns from a level's state and picture, once for all of its videos."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate, max_pool2d

from vrbench.kernels.camera.plain import Guide
from vrbench.kernels.cell_blobs.plain import cell_shares, find_cell_blobs
from vrbench.kernels.contrast.plain import contrast as measure_contrast
from vrbench.kernels.evidence import weigh_evidence
from vrbench.kernels.evidence.plain import BOX, FLIPPED, GOAL, PLAYER, Scenery, colour_bins
from vrbench.kernels.likeness.plain import SIDE, Patches, cut_patches, energy
from vrbench.kernels.overlay.plain import SUMS, Tiles, cell_looks
from vrbench.kernels.peaks import find_peaks
from vrbench.kernels.watch.inputs import THUMBNAIL, Marks, Packed, TemplateTensors
from vrbench.levels.level import Box, Level
from vrbench.tracking.robust.camera import COARSE, FINE, WHOLE, make_guide
from vrbench.tracking.robust.colours import colour_shares, to_ycc
from vrbench.tracking.robust.shrinking import shrink
from vrbench.tracking.robust.sprites import lift_sprites, region
from vrbench.tracking.robust.start_marker import LearntPlayer
from vrbench.tracking.robust.thin_walls import ThinWalls, find_thin_walls

# Frames are looked at in the smallest of these views that gives the player's box enough pixels.
VIEW_SIZES = 96, 128, 160, 192, 256, 384, 512
PLAYER_BOX_SAMPLES = 9.5
SIGHTINGS = 4
BARE_SHARE = 0.9
UNKNOWN_COLOUR = 0.003
FAINTEST, FAINTEST_FLIP = 0.01, 0.2

# A patch covers this many of the mover's boxes.
PATCH_SPAN = 1.2

TILE_KINDS = 12


@dataclass(frozen=True, eq=False)
class LevelTemplate:
    """`sprite_px` is the player's width as drawn. `clarity` is how well it stands out: 0.5 at best.

    `contrast` is the root mean square of what it adds to the scene's luma, in levels.
    A `bare` level has no landmark but its goal, which is too little to follow a camera by.
    `contrasts` [3] are the picture's, by `kernels.contrast`. A `grey` template's picture has no colour. The picture's
    `luma` (uint8 [H, W]) and `zones` (the ground and the goal, their bits packed) are kept to make that form from.
    `board` [5] is the level's rectangle in the whole picture that the model was given, in shares of it, and then that
    picture's width over its height. With a `start_marker`, the player may be hidden at the start.
    """

    level: Level
    view_size: int
    sightings: int
    sprite_px: float
    clarity: float
    contrast: float
    bare: bool
    grey: bool
    luma: Tensor
    zones: Tensor
    contrasts: Tensor
    packed: Packed
    board: Tensor = field(default_factory=lambda: torch.tensor(WHOLE))
    start_marker: bool = False
    _copies: dict[torch.device, TemplateTensors] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, object]:
        """What is made on first use stays behind: some of it is on a device."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__} | {"_copies": {}}

    def on(self, device: torch.device) -> TemplateTensors:
        """The tensors, copied to each device once."""
        if device not in self._copies:
            self._copies[device] = self.packed.unpack(device)
        return self._copies[device]

    @cached_property
    def thin_walls(self) -> ThinWalls | None:
        return find_thin_walls(self.level, self.zones.numpy()[0], self.luma)

    @cached_property
    def picture_contrast(self) -> list[float]:
        return self.contrasts.tolist()

    @cached_property
    def in_grey(self) -> "LevelTemplate":
        """For videos with no colour."""
        return self if self.grey else self.from_picture(self.luma.expand(3, -1, -1))

    def from_picture(self, picture_rgb: Tensor, learnt: LearntPlayer | None = None) -> "LevelTemplate":
        """The same level in another picture of its board."""
        walkable, goal_zone = np.unpackbits(self.zones.numpy(), axis=2, count=self.level.width).view(np.bool_)
        template = build_template(
            self.level, picture_rgb, torch.from_numpy(walkable), torch.from_numpy(goal_zone), learnt
        )
        return replace(template, board=self.board)


def build_template(
    level: Level, picture_rgb: Tensor, walkable: Tensor, goal_zone: Tensor, learnt: LearntPlayer | None = None
) -> LevelTemplate:
    """From the level's picture (uint8 [3, H, W] of any size), its ground and its goal (bool [height, width])."""
    needed = PLAYER_BOX_SAMPLES * max(level.width / level.player.bbox.width, level.height / level.player.bbox.height)
    size = next((size for size in VIEW_SIZES if size >= needed), VIEW_SIZES[-1])
    picture = picture_rgb.cpu()
    planes = picture.contiguous().numpy()
    luma = torch.from_numpy(cv2.cvtColor(cv2.merge(list(planes)), cv2.COLOR_RGB2GRAY))
    if picture.shape[1:] != walkable.shape:
        picture = interpolate(picture[None].float(), walkable.shape, mode="bilinear", antialias=True)[0]
    picture = to_ycc(picture)
    scene, opacity = lift_sprites(picture, level, walkable, goal_zone)
    contrasts = _contrasts(picture)
    if learnt:
        rows, columns = region(level.player.bbox)
        scene[:, rows, columns], opacity[0] = learnt.marker, 0
        picture[:, rows, columns] = learnt.marker.lerp(learnt.sprite, learnt.opacity)
        opacity[0, rows, columns] = learnt.opacity
    # The first box stands for all, and the others would pass for part of it or of the player.
    for box in level.boxes[1:]:
        rows, columns = region(box.bbox)
        picture[:, rows, columns] = scene[:, rows, columns]
    masks = [opacity[0], opacity[1:2].sum(0), walkable.view(torch.uint8).float(), opacity[2:].sum(0)]
    view, scene_view, mask_views = (shrink(planes, size) for planes in (picture, scene, masks))
    goal_views = torch.stack([_in_box(level, level.goal.bbox, reach, size) for reach in (0.5, 1.5)])

    scene_bins = colour_bins(scene_view)
    table, goal_shape = _colour_table(colour_bins(view), scene_bins, mask_views, goal_views)
    low, high = (_around(scene_view, extreme) for extreme in (cv2.erode, cv2.dilate))
    lean = table[:, FLIPPED].take(scene_bins)
    scenery = Scenery(
        *(part[None].contiguous() for part in ((low + scene_view) / 2, (high + scene_view) / 2, lean, table))
    )
    widths_px = [float(4 * mask.sum() / torch.pi) ** 0.5 for mask in (opacity[0], opacity[:2][-1])]
    marks = _marks(level, view, scenery, widths_px, goal_shape)
    thumbnail, moving = shrink(scene, THUMBNAIL), shrink(mask_views[[0, 1, 3]], THUMBNAIL).sum(0)
    coarse, fine = (make_guide(thumbnail, moving, samples) for samples in (COARSE, FINE))
    patches, contrast = _patches(level, view, scene_view, mask_views[:2])
    packed = Packed.of(TemplateTensors(coarse, fine, scenery, marks, patches, find_tiles(level, scene_view)))
    sightings = max(SIGHTINGS, len(level.boxes) + 2)
    bare = _is_bare(coarse, _in_box(level, level.goal.bbox, 1, COARSE))
    look = widths_px[0], float(marks.strength[0, PLAYER]), contrast, bare, bool((planes == planes[0]).all())
    kept = luma, torch.from_numpy(np.packbits([walkable.numpy(), goal_zone.numpy()], axis=2)), contrasts
    return LevelTemplate(level, size, sightings, *look, *kept, packed, start_marker=learnt is not None)


def _contrasts(picture: Tensor) -> Tensor:
    """[3], at least a level each, since frames are measured in shares of them."""
    thumbnail, whole = shrink(picture, THUMBNAIL), torch.tensor([[[0.0, 0.0, 1.0, 1.0]]])
    return measure_contrast(thumbnail[None, None], torch.eye(4)[None], whole)[0, 0].clamp(min=1)


def _patches(level: Level, view: Tensor, scene: Tensor, opacity: Tensor) -> tuple[Patches, float]:
    """From the picture and the scene [3, G, G], and the two opacities [2, G, G]. Also the player's contrast."""
    boxes = level.player.bbox, (*level.boxes, level.player)[0].bbox
    size_xy = torch.tensor([level.width, level.height])
    span_xy = PATCH_SPAN * torch.tensor([box[2:] for box in boxes]) / size_xy
    centre_xy = torch.tensor([box.centre_xy for box in boxes]) / size_xy
    layers = cut_patches(torch.cat([view, scene, opacity])[None], centre_xy[None], span_xy[None])[0]
    own = torch.stack([layers[0, 6:7], layers[1, 7:8]])
    colours = layers[:, :3] - (1 - own) * layers[:, 3:6]
    weight = max_pool2d(own.view(2, 1, SIDE, SIDE), 3, 1, 1).flatten(2)
    added = weight * (layers[:, :3] - layers[:, 3:6])
    contrast = float((added[PLAYER, 0].square().sum() / weight[PLAYER].sum().clamp(min=1e-6)).sqrt())
    return Patches(*(part[None] for part in (colours, own, weight, energy(added), span_xy, scene))), contrast


def _is_bare(guide: Guide, near_goal: Tensor) -> bool:
    """Whether nearly all of the edges along one axis are at the goal."""
    edges = torch.cat([guide.across, guide.down]).square().sum(1) * guide.weight
    return bool(((edges * near_goal.flatten()).sum(1) > BARE_SHARE * edges.sum(1)).any())


def _around(planes: Tensor, extreme: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Tensor:
    """The least or the greatest of each sample's 3×3 surroundings."""
    return torch.from_numpy(np.stack([extreme(plane, np.ones((3, 3), np.uint8)) for plane in planes.numpy()]))


def _in_box(level: Level, box: Box, reach: float, size: int) -> Tensor:
    """float [size, size]: 1 within `reach` of the box's sides from its centre."""
    shares = (np.arange(size, dtype=np.float32) + 0.5) / size
    across = abs(shares * level.width - box.centre_xy[0]) <= reach * box.width
    down = abs(shares * level.height - box.centre_xy[1]) <= reach * box.height
    return torch.from_numpy((across & down[:, None]).astype(np.float32))


def _colour_table(view_bins: Tensor, scene_bins: Tensor, masks: Tensor, around_goal: Tensor) -> tuple[Tensor, Tensor]:
    """Scenery's table, and the goal's shape: the pixels of its box whose colour is rare elsewhere."""
    player, box = colour_shares(view_bins, masks[:2].square())
    away = 1 - around_goal[1]
    in_goal_box = around_goal[0]
    at_goal, elsewhere, ground, obstacle = colour_shares(
        scene_bins, torch.stack([in_goal_box, away, masks[2] * (1 - in_goal_box), 1 - masks[2]])
    )
    rare = at_goal / (at_goal + 4 * elsewhere.maximum(ground) + UNKNOWN_COLOUR)
    goal_shape = in_goal_box * rare.take(scene_bins).square()
    goal = colour_shares(scene_bins, goal_shape[None])[0]
    # The still scene rivals a sprite only where it changes or the registration slips.
    still, movers = ground + obstacle + UNKNOWN_COLOUR, player + box
    rivals = movers + 0.3 * goal + still
    columns = [
        player / rivals,
        box / rivals,
        goal / (movers + goal + still),
        # Steep, because a trap's cell may be mostly floor, which must still lean to the ground.
        (3 * (ground - obstacle) / (still + player + box + 0.02)).clamp(-1, 1),
    ]
    # OpenCV interleaves several times as fast as torch.
    return torch.from_numpy(cv2.merge([column.numpy()[None] for column in columns])[0]), goal_shape


def _marks(level: Level, view: Tensor, scenery: Scenery, widths_px: list[float], goal_shape: Tensor) -> Marks:
    """Measure each thing where the picture shows it."""
    size, unit_px = view.shape[-1], level.player.bbox.width
    samples_per_px = size / 2 / torch.tensor([level.width, level.height])
    widths = torch.tensor([*widths_px, 0.8 * unit_px, 0.8 * unit_px, widths_px[0]]).clamp(0.4 * unit_px, unit_px)
    width_xy = widths[None, :, None] * samples_per_px
    # The picture moved along by a unit shows what this skin's flipped ground looks like.
    views = torch.stack([view, view.roll(round(size * unit_px / level.width), dims=2)])[None]
    whole = torch.tensor([0.0, 0.0, size, size]).expand(1, 2, 4)
    maps, moved = weigh_evidence(views, torch.eye(4)[:3].expand(1, 2, 3, 4), whole, scenery)[0]
    maps[GOAL] = goal = avg_pool2d(goal_shape[None], 2)[0]
    entities = level.player, (*level.boxes, level.player)[0], level.goal, level.goal, level.player
    centre_xy = torch.tensor([entity.bbox.centre_xy for entity in entities]) * samples_per_px
    gaps_xy = (torch.arange(size // 2) + 0.5 - centre_xy[..., None]).abs()
    near_x, near_y = (gaps_xy <= (0.7 * unit_px * samples_per_px)[:, None]).unbind(1)
    maps = maps * near_y[:, :, None] * near_x[:, None]
    maps[FLIPPED] = moved[FLIPPED]
    peak = find_peaks(maps[None, None], width_xy, 1)[0, 0, :, 0]
    cells = _cells(level, size // 2)[None]
    if cells.numel():
        peak[BOX] = find_cell_blobs(maps[None, None, BOX], cells, 1)[0, 0, 0]
    strength, offset_xy = peak[:, 2].clamp(min=FAINTEST), (centre_xy - peak[:, :2]) * (peak[:, 2:3] > FAINTEST)
    strength[FLIPPED], offset_xy[FLIPPED] = strength[FLIPPED].clamp(min=FAINTEST_FLIP), 0
    strength[BOX] = strength[BOX] if level.boxes else 1
    return Marks(width_xy, strength[None], offset_xy[None], goal[None] / goal.sum().clamp(min=1e-6), cells)


def _cells(level: Level, size: int) -> Tensor:
    """Boxes that may touch are found by cell, where they stand on a grid."""
    rows, columns = level.grid.shape if level.grid is not None and len(level.boxes) > 1 else (0, 0)
    return cell_shares(columns, rows, size)


def find_tiles(level: Level, scene: Tensor) -> Tiles:
    """The kinds of cell in the still scene [3, G, G]. Each is the cell that is least like those before it."""
    rows, columns = (0, 0) if level.grid is None else level.grid.shape
    if (columns * level.cell_size, rows * level.cell_size) != (level.width, level.height):
        return Tiles(torch.zeros(1, 2), torch.zeros(1, TILE_KINDS, 3 * SUMS**2))
    count_xy = torch.tensor([[columns, rows]], dtype=torch.float32)
    cells_xy = torch.cartesian_prod(torch.arange(columns), torch.arange(rows)).float()
    looks = cell_looks(scene[None], cells_xy[None], count_xy[None])[0].flatten(1).numpy()
    chosen, apart = [], np.full(len(looks), np.inf)
    for _ in range(TILE_KINDS):
        chosen.append(looks[apart.argmax()])
        apart = np.minimum(apart, np.square(looks - chosen[-1]).sum(1))
    return Tiles(count_xy, torch.from_numpy(np.stack(chosen))[None])
