"""Paint a level as translucent quadrilaterals, far to near. Distance to the outline gives each pixel's coverage."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from vrbench.games.game import Points
from vrbench.games.maze3d.camera import Camera
from vrbench.games.maze3d.structure import CLIMB_CELLS, Structure, shifted
from vrbench.render.compose import Scene

Colour = tuple[int, int, int]

SHEET_COLOUR = (238, 238, 238)
CUBE_OPACITY = 0.85
RUNGS = 6
# In the 740 px picture.
CUBE_EDGE_PX = 1.39
LADDER_PX = 4.17
BALL_EDGE_PX = 2.78

_BATCH_PIXELS = 2**17
_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
_FACES = {
    (sign * (axis == 0), sign * (axis == 1), sign * (axis == 2)): np.insert(_SQUARE, axis, sign > 0, axis=1)
    for axis in range(3)
    for sign in (-1, 1)
}


def draw_scene(
    structure: Structure,
    camera: Camera,
    colours: Mapping[str, Colour],
    size_xy: tuple[int, int],
    device: torch.device | str = "cpu",
) -> Scene:
    """`camera` projects to a picture of `size_xy`."""
    stretch_xy = np.array(camera.stretch_xy)
    canvas = torch.full((3, size_xy[1], size_xy[0]), 255.0, device=device)
    sheet = _FACES[0, 0, -1] * structure.grid_size
    _paint(canvas, camera.project(sheet[None]), np.array([SHEET_COLOUR]))

    shown = [
        (cube, face)
        for cube in sorted(structure.cubes)
        for outwards, face in _FACES.items()
        if shifted(cube, outwards) not in structure.cubes
    ]
    roles = {structure.start: "start_pos", structure.goal: "goal_pos"}
    faces = np.array([face + cube for cube, face in shown])
    fills = np.array([colours[roles.get(cube, "default_cube")] for cube, _ in shown])
    order = np.argsort(-camera.depth(faces.mean(axis=1)), kind="stable")
    _paint(canvas, camera.project(faces[order]), fills[order], CUBE_OPACITY, CUBE_EDGE_PX * stretch_xy)

    if structure.ladders:
        bars = _strokes(camera.project(_ladder_bars(structure)) / stretch_xy, LADDER_PX) * stretch_xy
        _paint(canvas, bars, np.zeros((len(bars), 3)))
    return Scene(canvas.round_().to(torch.uint8), (_ball(camera, colours).to(device),))


def _ladder_bars(structure: Structure) -> Points:
    """The ends of each rail and rung: [bars, 2, 3]."""
    heights = np.linspace(0.5, CLIMB_CELLS + 0.5, RUNGS)
    rungs = np.array([[(0.5, y, z) for y in (0, 0.2)] for z in heights])
    ladder = np.concatenate([rungs, rungs[[0, -1]].swapaxes(0, 1)])
    return np.concatenate([ladder + foot for foot in sorted(structure.ladders)])


def _strokes(ends_xy: Points, width_px: float) -> Points:
    """Lines [N, 2, 2] -> rectangles [N, 4, 2] that overshoot each end by half their width."""
    start, end = ends_xy[:, 0], ends_xy[:, 1]
    along = (end - start) * width_px / 2 / np.linalg.norm(end - start, axis=1, keepdims=True)
    across = along[:, ::-1] * (1, -1)
    return np.stack([start - along + across, end + along + across, end + along - across, start - along - across], 1)


def _paint(canvas: Tensor, quads_xy: Points, fills: Points, opacity: float = 1, edge_xy_px: Points | float = 0) -> None:
    """Lay convex quadrilaterals [N, 4, 2], filled RGB [N, 3] and edged in black, in order on a float [3, H, W]."""
    size_xy, margin = (canvas.shape[2], canvas.shape[1]), np.max(edge_xy_px) / 2 + 1
    corners = np.clip(np.floor(quads_xy.min(axis=1) - margin), 0, size_xy).astype(int)
    extents = np.clip(np.ceil(quads_xy.max(axis=1) + margin), 0, size_xy).astype(int) - corners
    sides = np.roll(quads_xy, -1, axis=1) - quads_xy
    normals = sides[..., ::-1] * (1, -1) / np.linalg.norm(sides, axis=2, keepdims=True)
    normals *= np.sign(((quads_xy.mean(axis=1, keepdims=True) - quads_xy) * normals).sum(axis=2, keepdims=True))
    offsets = ((corners[:, None] + 0.5 - quads_xy) * normals).sum(axis=2, keepdims=True)
    half_edges = np.linalg.norm(normals * edge_xy_px, axis=2, keepdims=True) / 2
    lines = canvas.new_tensor(np.concatenate([normals, offsets, half_edges], axis=2))[..., None, None]
    paints = canvas.new_tensor(fills)[..., None, None]
    batch = max(1, _BATCH_PIXELS // max(1, int(extents.max(axis=0).prod())))
    for first in range(0, len(lines), batch):
        part = slice(first, first + batch)
        xs, ys = (torch.arange(extent, device=canvas.device) for extent in extents[part].max(axis=0).tolist())
        normal_x, normal_y, offset, half_edge = lines[part].unbind(2)
        inside_px = (normal_x * xs + offset) + normal_y * ys[:, None]
        cover, outer, inner = (
            _coverage((inside_px + grown).amin(dim=1)).mul_(opacity) for grown in (0, half_edge, -half_edge)
        )
        clear = 1 - (outer - inner)
        kept, added = (1 - cover).mul_(clear), cover.mul_(clear)
        for index, (x, y, width, height) in enumerate(np.hstack([corners[part], extents[part]]).tolist()):
            patch = canvas[:, y : y + height, x : x + width]
            patch.mul_(kept[index, :height, :width]).addcmul_(added[index, :height, :width], paints[first + index])


def _coverage(inside_px: Tensor) -> Tensor:
    return (inside_px + 0.5).clamp_(0, 1)


def _ball(camera: Camera, colours: Mapping[str, Colour]) -> Tensor:
    """uint8 RGBA [4, h, w]. The disc sits half a pixel right and down, as a sprite's corner is rounded down."""
    radius = (camera.ball_px + BALL_EDGE_PX) / 2
    sides = [int(2 * radius * stretch) + 2 for stretch in camera.stretch_xy]
    xs, ys = ((torch.arange(side) - side / 2) / stretch for side, stretch in zip(sides, camera.stretch_xy, strict=True))
    inside, scale = radius - torch.hypot(xs, ys[:, None]), min(camera.stretch_xy)
    edge, fill = (torch.tensor(colours[name]).float()[:, None, None] for name in ("ball_edge", "ball"))
    rgb = torch.lerp(edge, fill, _coverage((inside - BALL_EDGE_PX) * scale))
    return torch.cat([rgb, 255 * _coverage(inside * scale)[None]]).round().to(torch.uint8)
