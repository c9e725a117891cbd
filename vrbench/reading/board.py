"""Where a known level lies in a picture, whoever drew it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import cv2
import numpy as np

from vrbench.games.game import Game
from vrbench.games.grid import Cell, GridGame
from vrbench.games.registry import play
from vrbench.levels.level import Entity, Level
from vrbench.reading.board_padding import inside_padding, likely_places, share_explained
from vrbench.reading.pictures.grid.cell_views import LEAST_SHARE, CellViews, Floats
from vrbench.reading.wall_pattern import Mask, WallPattern
from vrbench.video.margins import Edges, content, crop, whole
from vrbench.video.pictures import Pixels

# x, y, width and height in a picture's pixels. It may reach past the picture, where an outer wall is cut off.
Board = tuple[float, float, float, float]

MOST_STRETCH, MOST_SIZES, LEAST_PICTURE_PX = 3.2, 24, 8
# The share of the colours that the pattern must explain: for a closer look, and to end the search for a plain one.
PROMISING, BEYOND_DOUBT = 0.25, 0.98
# Of the walls and of the floor, the share that must plainly agree: for the level itself, and for one much like it.
CLEAR, NEARLY = 0.8, 0.6
FEW_WRONG, FEW_WRONG_SHARE = 4, 0.05
# In cells: how far lopsided art may mislead the fit, and the least margin that it tells from none.
MISLED, LEAST_MARGIN = 0.16, 0.03
TURNS: dict[str, Callable[[Mask], Mask]] = {
    "with rows and columns swapped": np.transpose,
    "upside down": np.flipud,
    "mirrored left to right": np.fliplr,
}
PLACES_NAMED = 5
# Of a picture's variance: its own level explains a quarter or more, even in busy art, and of noise under a tenth.
LEAST_EXPLAINED = 0.15
LEAST_GROUND_CONTRAST = 0.12


class _Fit(NamedTuple):
    place: Edges
    wrong: list[Cell]
    clear: float
    explained: float = 1

    @property
    def exact(self) -> bool:
        return not self.wrong and self.clear >= CLEAR


def likeliest_board(picture: Pixels, level: Level | Game[Any]) -> Board:
    """The level's rectangle in a picture [H, W, 3], which `crop_board` cuts out. For thin walls, to their centre line.

    A grid is found by its pattern of walls, in any style and surroundings. Any other level is found inside flat
    padding, and is taken on trust. There is an answer even if the picture shows other walls, which `mismatch` tells.
    """
    fit = _fit(picture, game := _game(level))
    if fit and (fit.exact or not _has_own_size(picture, game.level)):
        return _board(fit.place)
    return _board(inside_padding(picture, game))


def shows_level(picture: Pixels, game: Game[Any]) -> bool:
    """For a picture that can't be taken on trust: a grid's walls must be there, and any level's layout."""
    if not ((fit := _fit(picture, game)) and fit.exact):
        return False
    # Markers on a blank board are explained well, too.
    markers = game.level.player, game.level.goal
    if not isinstance(game, GridGame) and _ground_contrast(picture, game, fit.place, markers) < LEAST_GROUND_CONTRAST:
        return False
    return share_explained(picture, game, fit.place) >= LEAST_EXPLAINED


def crop_board(picture: Pixels, board: Board) -> Pixels:
    """To whole pixels. Where the board reaches past the picture, the picture's edge is repeated."""
    x, y, width, height = board
    edges = np.round([x, y, x + width, y + height])
    left, top, right, bottom = ((edges - whole(picture)) * (-1, -1, 1, 1)).clip(0).astype(int).tolist()
    inside = crop(picture, edges)
    if not left + top + right + bottom:
        return inside
    return np.asarray(cv2.copyMakeBorder(inside, top, bottom, left, right, cv2.BORDER_REPLICATE))


def disagreements(picture: Pixels, level: Level | Game[Any]) -> list[Cell] | None:
    """The (row, column) in the level's map of each wall that only one of the two has. None if they are quite unlike."""
    fit = _fit(picture, _game(level))
    return fit.wrong if fit else None


def mismatch(picture: Pixels, level: Level | Game[Any]) -> str | None:
    """In words, how the picture's walls differ from the level's. None if they agree, or it has no pattern of walls."""
    fit = _fit(picture, game := _game(level))
    if (fit and fit.exact) or (pattern := _pattern(game)) is None:
        return None
    for words, turn in TURNS.items():
        turned = replace(pattern, wall=turn(pattern.wall), floor=turn(pattern.floor), marked=turn(pattern.marked))
        if (other := _search(picture, turned, [])) and other.exact:
            return f"the picture shows the map {words}"
    if not fit or not fit.wrong:
        return "the map's walls are nowhere in the picture"
    places = "; ".join(f"row {row}, column {col}" for row, col in fit.wrong[:PLACES_NAMED])
    more = f", and at {len(fit.wrong) - PLACES_NAMED} more places" if len(fit.wrong) > PLACES_NAMED else ""
    return f"the picture differs from the map at {places}{more} (counting the map's characters from 0)"


def _game(level: Level | Game[Any]) -> Game[Any]:
    return level if isinstance(level, Game) else play(level)


def _board(place: Edges) -> Board:
    """In whole pixels, so that it is exactly what `crop_board` gives."""
    left, top, right, bottom = (place.round() + 0.0).tolist()
    return left, top, right - left, bottom - top


def _has_own_size(picture: Pixels, level: Level) -> bool:
    return picture.shape[:2] == (level.height, level.width)


def _pattern(game: Game[Any]) -> WallPattern | None:
    return pattern if isinstance(game, GridGame) and (pattern := WallPattern.of(game)).is_telling else None


def _fit(picture: Pixels, game: Game[Any]) -> _Fit | None:
    level, stated = game.level, _stated(picture, game.level)
    if stated and level.grid is None:
        # The level may have been drawn again, or its picture cropped, since its place was stated.
        return _Fit(max(*stated, inside_padding(picture, game), key=partial(_ground_contrast, picture, game)), [], 1)
    if (pattern := _pattern(game)) is None:
        return _Fit(stated[0] if stated else inside_padding(picture, game), [], 1)
    if (fit := _search(picture, pattern, stated + [whole(picture)] * _has_own_size(picture, level))) is None:
        return None
    if any(fit.place is place for place in stated) or (fit.place == whole(picture)).all():
        return fit
    nearest = min(likely_places(picture, game), key=lambda place: np.abs(place - fit.place).max().round())
    return fit._replace(place=nearest) if _confirms(fit.place, nearest, pattern) else fit


def _ground_contrast(picture: Pixels, game: Game[Any], place: Edges, without: Sequence[Entity] = ()) -> float:
    """How well the level's ground, laid at `place`, goes with a channel of the picture: a correlation, from 0 to 1."""
    ground = game.ground().walkable[::2, ::2]
    counted = np.ones(ground.shape, bool)
    for x, y, width, height in (np.array(marker.bbox) // 2 for marker in without):
        counted[max(y - height // 2, 0) : y + 3 * height // 2, max(x - width // 2, 0) : x + 3 * width // 2] = False
    if not (part := crop(picture, place.round())).size:
        return 0.0
    colours = cv2.resize(part, ground.shape[::-1], interpolation=cv2.INTER_AREA)[counted].astype(np.float32)
    colours, walkable = colours - colours.mean(0), ground[counted] - ground[counted].mean()
    return float((np.abs(walkable @ colours) / (np.linalg.norm(colours, axis=0) * np.linalg.norm(walkable) + 1)).max())


def _confirms(measured: Edges, place: Edges, pattern: WallPattern) -> bool:
    """Whether the two differ by no more than the fit's error. The same gap on every side is a true margin."""
    gaps = (measured - place) * (1, 1, -1, -1) / np.tile((measured[2:] - measured[:2]) / pattern.cells_xy, 2)
    widest = gaps[np.abs(gaps).argmax()]
    misled = max(abs(widest), *np.abs(gaps[:2] + gaps[2:])) <= MISLED
    return bool(abs(widest) <= LEAST_MARGIN or (misled and (gaps / widest).min() < 0.4))


def _stated(picture: Pixels, level: Level) -> list[Edges]:
    """The place in the level's metadata, if it has a usable one."""
    match level.metadata.get("board"):
        case [int() | float() as x, int() | float() as y, int() | float() as width, int() | float() as height]:
            if -1 < x < 1 and -1 < y < 1 and 0 < width < 3 and 0 < height < 3 and min(x + width, y + height) > 0:
                return [np.array([x, y, x + width, y + height]) * np.tile(whole(picture)[2:], 2)]
    return []


def _search(picture: Pixels, pattern: WallPattern, expected: list[Edges]) -> _Fit | None:
    """The first place that fits exactly, or else the one that comes nearest, if any is near."""
    if min(picture.shape[:2]) < LEAST_PICTURE_PX:
        return None
    views, fits = CellViews(picture), []
    for place in expected:
        fit = _Fit(place, *pattern.compare(views, place))
        if fit.exact and _confirms(pattern.aligned(views, place), place, pattern):
            return fit
    for pitch in _cell_sizes(picture, views, pattern):
        explained, place = pattern.search(views, pitch)
        if explained >= PROMISING:
            place = pattern.aligned(views, place)
            comparison = pattern.compare(views, place)
            if pattern.is_plain:
                # Few walls may fit by chance, so the markers and the cells' shape have a say.
                if not (seen := pattern.markers_seen(views, place)) and not comparison.wrong:
                    continue
                explained *= (1 + seen) / 2 * (pitch.min() / pitch.max()) ** 0.25
            fit = _Fit(place, *comparison, explained)
            if fit.exact and (explained >= BEYOND_DOUBT or not pattern.is_plain):
                return fit
            fits.append(fit)
    few = max(FEW_WRONG, FEW_WRONG_SHARE * (pattern.wall | pattern.floor).sum())
    near = (fit for fit in fits if fit.clear >= NEARLY and len(fit.wrong) <= few)
    return max(near, key=lambda fit: (fit.exact, fit.explained), default=None)


def _cell_sizes(picture: Pixels, views: CellViews, pattern: WallPattern) -> Iterator[Floats]:
    """Widths and heights to try, the likeliest first."""
    cells = pattern.cells_xy
    inner = np.maximum(cells - 2 * pattern.overhang, 1)
    pairs = product(*(views.pitches(axis, int(cells[axis]), inner[axis]) for axis in (0, 1)))
    ranked = sorted(
        (-across * down * (min(width / height, height / width) ** 0.5), width, height)
        for (width, across), (height, down) in pairs
        if max(width / height, height / width) <= MOST_STRETCH
    )
    sizes = [np.array(size) for _, *size in ranked[:MOST_SIZES]]
    yield from sizes[:2]
    # A bare room has too few edges to repeat.
    shown = content(picture)
    yield views.size_xy / cells
    if ((span := shown[2:] - shown[:2]) >= LEAST_SHARE * views.size_xy).all():
        yield from (span / cells, span / inner)
    yield from sizes[2:]
