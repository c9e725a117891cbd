"""Find the lattices that a picture may have, from the period and the phase of its edges."""

from itertools import product

import cv2
import numpy as np

from vrbench.reading.pictures.grid.lattice import FAINT, WORKING_PX, Floats, Lattice, Sampler, strongest
from vrbench.video.pictures import Pixels

LEAST_PITCH_PX, LEAST_CELLS = 6.5, 3
PITCHES_AN_AXIS, PITCHES_TRIED, MOST_STRETCH = 6, 11, 2.0
PHASE_BINS = 48
# The share of a picture's texture that must come again a tile on, and the share of a cell by which a board may miss
# the picture's edge and still fill it.
REPEATED, FILLING = 0.2, 0.05


def square_share(sampler: Sampler) -> float:
    """The share of the picture's edges that are within about 10 degrees of upright or level."""
    across, down = (strongest(np.abs(cv2.Scharr(sampler.pixels, cv2.CV_32F, *order))) for order in ((1, 0), (0, 1)))
    steep, slight = np.maximum(across, down), np.minimum(across, down)
    return float(steep[slight < 0.18 * steep].sum() / max(steep.sum(), 1))


def pitches(sampler: Sampler) -> list[tuple[float, float]]:
    """Likely widths and heights of a cell, the likeliest first."""
    longest = max(sampler.width, sampler.height) / LEAST_CELLS
    if min(sampler.width, sampler.height) < LEAST_CELLS * LEAST_PITCH_PX * 1.1:
        return []
    tried = np.exp(np.arange(np.log(LEAST_PITCH_PX), np.log(longest * 1.05), 0.0015))
    across, down = (_periodicity(profile, tried) for profile in sampler.profiles)
    # Each axis has its own best pitch near that of a square cell, as a picture is rarely scaled exactly.
    near = [slice(max(peak - 10, 0), peak + 11) for peak in _peaks(across + down, PITCHES_AN_AXIS + 1)]
    square = [(part.start + int(across[part].argmax()), part.start + int(down[part].argmax())) for part in near]
    merit: dict[tuple[int, int], float] = {pair: 1.3 * (across[pair[0]] + down[pair[1]]) for pair in square}
    for x, y in product(_peaks(across, PITCHES_AN_AXIS), _peaks(down, PITCHES_AN_AXIS)):
        stretch = abs(np.log(tried[x] / tried[y]))
        if stretch < np.log(MOST_STRETCH) - 0.05 and all(abs(x - a) + abs(y - b) > 8 for a, b in square):
            merit[x, y] = (across[x] + down[y]) * (1 - 0.4 * stretch)
    best = sorted(merit, key=merit.__getitem__, reverse=True)[:PITCHES_TRIED]
    # Scattered sprites with no lines between them repeat too loosely for that, but they do make a wave.
    both = sampler.edges[0] + sampler.edges[1]
    wave = int((_wave(both.sum(axis=0), tried) * _wave(both.sum(axis=1), tried)).argmax())
    if all(abs(x - wave) + abs(y - wave) > 6 for x, y in best):
        best.insert(3, (wave, wave))
    # Enlarged pixel art has an edge at every pixel of its own, but only whole tiles repeat with the same signs.
    grey = np.asarray(cv2.cvtColor(sampler.pixels, cv2.COLOR_RGB2GRAY), np.uint8)
    repeats = [_repetition(lines, tried) for lines in (grey, grey.T)]
    x, y = (int(scores.argmax()) for scores in repeats)
    repeated = min(repeats[0][x], repeats[1][y]) > REPEATED and abs(np.log(tried[x] / tried[y])) < np.log(MOST_STRETCH)
    if repeated and all(abs(x - a) + abs(y - b) > 8 for a, b in best[:2]):
        best.insert(1, (x, y))
    return [(tried[x], tried[y]) for x, y in best]


def refined_pitch(sampler: Sampler, board: Lattice) -> tuple[float, float]:
    """From the board's edges alone: frames and labels around it pull the first estimate."""
    (left, right), (top, bottom) = ((lines[[0, -1]] + (2, -2)).clip(0).astype(int) for lines in (board.xs, board.ys))
    found = []
    for axis, lines in enumerate((board.xs, board.ys)):
        tried = np.diff(lines).mean() * np.linspace(0.95, 1.05, 81)
        found.append(tried[_periodicity(sampler.edges[axis][top:bottom, left:right].sum(axis=axis), tried).argmax()])
    return found[0], found[1]


def line_lattice(sampler: Sampler, pitch_xy: tuple[float, float]) -> Lattice:
    """With its lines where most edges are, as thin walls have them."""
    lines = []
    for profile, pitch in zip(sampler.profiles, pitch_xy, strict=True):
        turn = np.angle(profile @ np.exp(2j * np.pi * np.arange(len(profile)) / pitch))
        lines.append(_lines(float(turn) / 2 / np.pi * pitch, pitch, len(profile)))
    return Lattice(*lines)


def filling_lattice(sampler: Sampler, pitch_xy: tuple[float, float]) -> Lattice | None:
    """Of a board that is the whole picture, if cells of this size could make one."""
    size_xy = sampler.width, sampler.height
    cells_xy = np.divide(size_xy, pitch_xy)
    if np.abs(cells_xy - cells_xy.round()).max() > FILLING:
        return None
    return Lattice(*(_lines(0, side / cells, side) for side, cells in zip(size_xy, cells_xy.round(), strict=True)))


def tile_lattices(sampler: Sampler, pitch_xy: tuple[float, float]) -> list[Lattice]:
    """First the placing whose cells vary in the fewest ways. A cell that straddles two tiles varies with each."""
    # Margins and frames, which follow no lattice, are left out.
    middle = [np.searchsorted(profile.cumsum(), profile.sum() * np.array([0.15, 0.85])) for profile in sampler.profiles]

    def simplicity(lattice: Lattice) -> float:
        left, right = lattice.xs.searchsorted(middle[0])
        top, bottom = lattice.ys.searchsorted(middle[1])
        looks = sampler.looks(
            lattice.part((slice(top, max(bottom - 1, top + 2)), slice(left, max(right - 1, left + 2)))), 4, 0.04
        )
        # Differences from the median are compressed, so that markers don't outweigh faint tiles.
        looks = looks.reshape(-1, 48) - np.median(looks.reshape(-1, 48)[:: looks.size // 10_000 + 1], axis=0)
        looks /= np.sqrt(np.linalg.norm(looks, axis=1, keepdims=True) + 30)
        spread = np.linalg.eigvalsh(looks.T @ looks)
        return float((spread[-1] + 0.5 * spread[-2]) / max(spread.sum(), 1e-6))

    xs, ys = (
        [_lines(phase, pitch, len(profile)) for phase in _phases(profile, pitch)]
        for profile, pitch in zip(sampler.profiles, pitch_xy, strict=True)
    )
    # Any placing that cuts no sprite is simple, so the axes of symmetry, which come first, win a near tie.
    handicaps = 0, 0, 0.04, 0.04
    xs = [
        xs[i]
        for i in np.argsort([less - simplicity(Lattice(x, ys[0])) for x, less in zip(xs, handicaps, strict=False)])
    ]
    ys = [
        ys[i]
        for i in np.argsort([less - simplicity(Lattice(xs[0], y)) for y, less in zip(ys, handicaps, strict=False)])
    ]
    return [Lattice(x, y) for x, y in product(xs[:3], ys[:3])]


def _lines(phase: float, pitch: float, length: int) -> Floats:
    """They cover the picture, with a spare cell at either end."""
    return np.arange(phase % pitch - 2 * pitch, length + 2 * pitch, pitch)


def _periodicity(profile: Floats, tried: Floats) -> Floats:
    """The profile's likeness to itself at all multiples of each pitch, scaled so that halves and doubles score less."""
    edged = np.flatnonzero(profile > 0.02 * profile.max())
    if len(edged) < 2:
        return np.zeros(len(tried))
    profile = np.sqrt(np.convolve(profile, (0.25, 0.5, 0.25))[edged[0] : edged[-1] + 3])
    # A board's own edge, or a frame, is far stronger than the lines between cells.
    profile = np.minimum(profile, max(np.quantile(profile, 0.85), 0.3 * profile.max()))
    # Taking out the trend keeps a broad hump from looking like every pitch.
    profile = profile - cv2.blur(profile[None], (len(profile) // 5 | 1, 1), borderType=cv2.BORDER_REFLECT)[0]
    likeness = np.correlate(profile, profile, "full")[len(profile) - 1 :]
    lags = tried[:, None] * np.arange(1, min(len(profile) / tried[0], 64) + 1)
    teeth = np.interp(lags, np.arange(len(likeness)), likeness / max(likeness[0], 1e-9), right=0)
    return teeth.sum(axis=1) / np.sqrt(len(profile) / tried) * (tried * (LEAST_CELLS - 1.2) < len(profile))


def _repetition(grey: Pixels, tried: Floats) -> Floats:
    """Up to 1: how far the steps in grey along the rows [H, W] come again, sign and all, after each pitch."""
    rows = cv2.GaussianBlur(grey[:: len(grey) // 200 + 1].astype(np.float32), (5, 1), 1)
    steps = np.diff(rows, axis=1).clip(-4 * FAINT, 4 * FAINT)
    likeness = np.fft.irfft((np.abs(np.fft.rfft(steps, 2 * WORKING_PX)) ** 2).sum(axis=0), 8 * WORKING_PX)
    return np.interp(4 * tried, np.arange(len(likeness)), likeness / max(likeness[0], 1e-9))


def _wave(profile: Floats, tried: Floats) -> Floats:
    """The strength of a plain wave of each length."""
    spectrum = np.abs(np.fft.rfft(profile - profile.mean(), 16 * WORKING_PX))
    return np.interp(1 / tried, np.fft.rfftfreq(16 * WORKING_PX), spectrum) / np.sqrt(tried)


def _peaks(scores: Floats, count: int) -> list[int]:
    highest_near = cv2.dilate(scores[None], np.ones((1, 41), np.uint8))[0]
    peaks = np.flatnonzero((scores == highest_near) & (scores > 0))
    return peaks[np.argsort(-scores[peaks])[:count]].tolist()


def _phases(profile: Floats, pitch: float) -> list[float]:
    """Where a tile may begin: on either of its axes of symmetry, or at one of its strongest edges."""
    places = np.arange(0, len(profile), pitch)[:, None] + np.arange(PHASE_BINS) / PHASE_BINS * pitch
    folded = np.interp(places, np.arange(len(profile)), profile, right=0).sum(axis=0)
    spectrum = np.fft.rfft(folded) * np.exp(-((np.arange(PHASE_BINS // 2 + 1) / 10) ** 2))
    axis, folded = np.fft.irfft(spectrum**2).argmax() / 2, np.fft.irfft(spectrum)
    peaks = np.flatnonzero((folded > np.roll(folded, 1)) & (folded >= np.roll(folded, -1)))
    phases = sorted((axis, axis + PHASE_BINS / 2), key=lambda phase: -folded[int(phase)])
    for peak in peaks[np.argsort(-folded[peaks])[:2]]:
        if all(4 < (peak - phase) % PHASE_BINS < PHASE_BINS - 4 for phase in phases):
            phases.append(peak)
    return [phase / PHASE_BINS * pitch for phase in phases]
