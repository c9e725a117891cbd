"""One Gauss-Newton step of registration, in Triton. Cameras and small matrices are tuples of scalars."""

import triton
import triton.language as tl

from vrbench.kernels.camera import plain
from vrbench.kernels.maths_triton import add_product, bump, clamp, inner, load_colour, minus

BLUR, MIN_BLUR, BLUR_REACH = map(tl.constexpr, (plain.BLUR, plain.MIN_BLUR, plain.BLUR_REACH))
MAX_CHANGE, MIN_EXTENT, MAX_EXTENT = map(tl.constexpr, (plain.MAX_CHANGE, plain.MIN_EXTENT, plain.MAX_EXTENT))
DAMPING, SCALE_STIFFNESS = map(tl.constexpr, (plain.DAMPING, plain.SCALE_STIFFNESS))
ASPECT_STIFFNESS, CAUTION = map(tl.constexpr, (plain.ASPECT_STIFFNESS, plain.DRIFT_CAUTION**2))
CHUNK = tl.constexpr(32)


@triton.jit
def _axis(start: tl.tensor, extent: tl.tensor, sample: tl.tensor, SIDE: tl.constexpr, SIZE: tl.constexpr) -> tl.tuple:
    """The samples' centres in the thumbnail, their reach, and how far each is in frame."""
    step = extent * (SIDE / SIZE)
    centre = start * SIDE + step * (sample + 0.5)
    shown = clamp(tl.minimum(centre, -centre + SIDE) / step - 0.5, 0.0, 1.0)
    return clamp(centre, 0.5, SIDE - 0.5), tl.maximum(step * BLUR, MIN_BLUR) * BLUR_REACH, shown


@triton.jit
def _weights(pixel: tl.tensor, centre: tl.tensor, reach: tl.tensor, SIDE: tl.constexpr) -> tl.tensor:
    return tl.where(pixel < SIDE, bump(pixel + 0.5 - centre, reach), 0.0)


@triton.jit
def sample(
    thumbnail_ptr: tl.tensor, camera: tl.tuple, SIDE: tl.constexpr, SIZE: tl.constexpr, TILE: tl.constexpr
) -> tuple[tl.tuple, tl.tensor]:
    """The thumbnail's planes through the camera, and what is in frame. Each is [TILE, TILE], of which SIZE count."""
    centre_x, reach_x, shown_x = _axis(camera[0], camera[2], tl.arange(0, TILE)[None, :], SIDE, SIZE)
    centre_y, reach_y, shown_y = _axis(camera[1], camera[3], tl.arange(0, TILE)[:, None], SIDE, SIZE)
    down, across = tl.arange(0, CHUNK)[:, None], tl.arange(0, CHUNK)[None, :]
    by_line, by_column = tl.zeros((TILE, CHUNK), tl.float32), tl.zeros((CHUNK, TILE), tl.float32)
    for start in range(0, SIDE, CHUNK):
        by_line += _weights(start + across, centre_y, reach_y, SIDE)
        by_column += _weights(start + down, centre_x, reach_x, SIDE)
    scale_y, scale_x = 1 / tl.sum(by_line, 1)[:, None], 1 / tl.sum(by_column, 0)[None, :]
    first = tl.zeros((TILE, TILE), tl.float32)
    second, third = first, first
    for x in range(0, SIDE, CHUNK):
        first_lines = tl.zeros((TILE, CHUNK), tl.float32)
        second_lines, third_lines = first_lines, first_lines
        for y in range(0, SIDE, CHUNK):
            inside = (y + down < SIDE) & (x + across < SIDE)
            pixels = load_colour(thumbnail_ptr + (y + down) * SIDE + x + across, SIDE * SIDE, inside)
            by_line = _weights(y + across, centre_y, reach_y, SIDE) * scale_y
            first_lines = add_product(by_line, pixels[0], first_lines)
            second_lines = add_product(by_line, pixels[1], second_lines)
            third_lines = add_product(by_line, pixels[2], third_lines)
        by_column = _weights(x + down, centre_x, reach_x, SIDE) * scale_x
        first = add_product(first_lines, by_column, first)
        second = add_product(second_lines, by_column, second)
        third = add_product(third_lines, by_column, third)
    return (first, second, third), shown_y * shown_x


@triton.jit
def _solve(matrix: tl.tuple, right: tl.tuple) -> tl.tuple:
    """Elimination on a positive definite 3×3 matrix, given as its upper triangle by rows."""
    a, b, c, d, e, f = matrix
    d, e, f = d - b * (b / a), e - c * (b / a), f - c * (c / a)
    second, third = right[1] - right[0] * (b / a), right[2] - right[0] * (c / a)
    z = (third - second * (e / d)) / (f - e * (e / d))
    y = (second - e * z) / d
    return (right[0] - b * y - c * z) / a, y, z


@triton.jit
def _sums(weight: tl.tensor, terms: tl.tuple) -> tl.tuple:
    return tl.sum(weight * terms[0]), tl.sum(weight * terms[1]), tl.sum(weight * terms[2])


@triton.jit
def _move(start: tl.tensor, extent: tl.tensor, shift: tl.tensor, growth: tl.tensor) -> tl.tuple:
    shift, growth = clamp(shift, -MAX_CHANGE, MAX_CHANGE), clamp(growth, -MAX_CHANGE, MAX_CHANGE)
    grown = clamp(extent * (1 + growth), MIN_EXTENT, MAX_EXTENT)
    return start + extent * (0.5 + shift) - grown / 2, grown, tl.maximum(tl.abs(shift), tl.abs(growth))


@triton.jit
def step(
    camera: tl.tuple,
    residual: tl.tuple,
    trust: tl.tensor,
    misfit: tl.tensor,
    across: tl.tuple,
    down: tl.tuple,
    x: tl.tensor,
    y: tl.tensor,
) -> tuple[tl.tuple, tl.tensor]:
    """The next camera and the step's size. The unknowns are the shifts x and y, and the growths w and h."""
    xx, xw, ww = _sums(trust * inner(across, across), (1.0, x, x * x))
    yy, yh, hh = _sums(trust * inner(down, down), (1.0, y, y * y))
    mixed = trust * inner(across, down)
    xy, yw, xh = _sums(mixed, (1.0, x, y))
    wh = tl.sum(mixed * x * y)
    pull_x, pull_y = -trust * inner(residual, across), -trust * inner(residual, down)
    pull, pull_h = (tl.sum(pull_x), tl.sum(pull_y), tl.sum(pull_x * x)), tl.sum(pull_y * y)
    damping = (xx + yy + ww + hh) / 4 * (misfit * misfit + DAMPING) + 1
    stiffness = damping * (SCALE_STIFFNESS + ASPECT_STIFFNESS)
    # Solve for x, y and w in terms of h, then for h.
    matrix = xx + damping, xy, xw, yy + damping, yw, ww + stiffness
    coupling = xh, yh, wh - damping * ASPECT_STIFFNESS
    alone, by_h = _solve(matrix, pull), _solve(matrix, coupling)
    growth_h = (pull_h - inner(coupling, alone)) / (hh + stiffness - inner(coupling, by_h))
    left, width, size_x = _move(camera[0], camera[2], alone[0] - by_h[0] * growth_h, alone[2] - by_h[2] * growth_h)
    top, height, size_y = _move(camera[1], camera[3], alone[1] - by_h[1] * growth_h, growth_h)
    return (left, top, width, height), tl.maximum(size_x, size_y)


@triton.jit
def _drift_row(
    spread: tl.tuple, centred: tl.tuple, mean: tl.tuple, wanted: tl.tensor, weight: tl.tensor, CHANNEL: tl.constexpr
) -> tl.tuple:
    wanted_mean = tl.sum(weight * wanted)
    a, b, c = _sums(weight * (wanted - wanted_mean), centred)
    row = _solve(spread, (a + CAUTION * (CHANNEL == 0), b + CAUTION * (CHANNEL == 1), c + CAUTION * (CHANNEL == 2)))
    return row[0], row[1], row[2], wanted_mean - inner(row, mean)


@triton.jit
def fit_drift(seen: tl.tuple, wanted: tl.tuple, weight: tl.tensor) -> tl.tuple:
    """`weight` sums to 1."""
    mean = _sums(weight, seen)
    centred = minus(seen, mean)
    a, b, c = centred
    aa, ab, ac = _sums(weight * a, centred)
    bb, bc, cc = _sums(weight, (b * b, b * c, c * c))
    spread = aa + CAUTION, ab, ac, bb + CAUTION, bc, cc + CAUTION
    return (
        _drift_row(spread, centred, mean, wanted[0], weight, 0),
        _drift_row(spread, centred, mean, wanted[1], weight, 1),
        _drift_row(spread, centred, mean, wanted[2], weight, 2),
    )
