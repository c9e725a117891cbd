"""Read a level from its picture alone.

Edges suggest a few lattices. Each is read as thin walls and as tiles, and the reading that best
explains the picture as a puzzle is taken. The answer's frames then tell the marks apart: they have no say in the walls.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from vrbench.errors import InputError, require_choice
from vrbench.games.grid import Cell
from vrbench.games.registry import game_class
from vrbench.reading.pictures.freeform.level import read_ground
from vrbench.reading.pictures.freeform.slant import has_slanted_edges, has_slanted_walls
from vrbench.reading.pictures.grid.lattice import Sampler
from vrbench.reading.pictures.grid.lattice_search import (
    filling_lattice,
    line_lattice,
    pitches,
    refined_pitch,
    square_share,
    tile_lattices,
)
from vrbench.reading.pictures.grid.roles import Motion, Roles, sokoban_roles, walking_roles
from vrbench.reading.pictures.grid.sketch import Sketch, bounds
from vrbench.reading.pictures.grid.thin_walls import read_thin_walls
from vrbench.reading.pictures.grid.tiles import read_tiles
from vrbench.reading.pictures.level_reading import LevelReading
from vrbench.video.pictures import Pixels

__all__ = ["LevelReading", "read_level_from"]

GAMES = ("maze", "wallmaze", "trapfield", "sokoban", "freeform")
# Scores: below the first there is no grid and below the second a doubt. The others end the search for a better one.
PLAUSIBLE, SOUND, GOOD, CONVINCING = 0.55, 0.68, 0.8, 0.95
# Pitches, and the cells of a lattice that is slow to read.
ALWAYS_TRIED, MANY_CELLS = 4, 2000
# A different reading that scores within this of the best is a doubt.
CLOSE = 0.03
CELLS_NAMED = 4
# Of the edges. Hexagons have a third of theirs upright or level.
MOSTLY_SQUARE = 0.75


def read_level_from(
    picture: Pixels,
    *,
    game: str | None = None,
    frames: Pixels | None = None,
    start: Cell | None = None,
    goal: Cell | None = None,
) -> LevelReading:
    """`picture` is [H, W, 3], and `frames` [T, H, W, 3] of the answer. Raises InputError where it can't be read.

    `start` and `goal` are (row, column) among the level's cells, or a pixel (x, y) in a maze with no grid.
    """
    if game is not None:
        require_choice("game", game := game_class(game).name, GAMES)
    if frames is not None and frames.shape[1:] != picture.shape:
        raise InputError(f"the frames have the shape {frames.shape[1:]}, and the picture {picture.shape}")
    sketch = None if game == "freeform" else find_grid(picture, game)
    # Round or crossed traps slant too.
    is_field = sketch is not None and sketch.game == "trapfield" and sketch.score > GOOD
    if game is None and not is_field and has_slanted_edges(picture):
        with suppress(InputError):
            if has_slanted_walls((reading := read_ground(picture, frames=frames, start=start, goal=goal)).level):
                return _beside_grid(reading, sketch)
    if sketch is None:
        if game not in (None, "freeform"):
            raise InputError(f"no {game} board can be made out in the picture: give the level's map")
        return _read_without_grid(picture, frames, start, goal, asked=game is not None)
    try:
        return _read_grid(sketch, picture, game, frames, start, goal)
    except InputError:
        # Bits of wall that a chance lattice cuts off pass for marks.
        if game is None and len(sketch.marks) > 2:
            with suppress(InputError):
                return _beside_grid(_read_without_grid(picture, frames, start, goal, asked=False), sketch)
        raise


def _beside_grid(ground: LevelReading, sketch: Sketch | None) -> LevelReading:
    fits = sketch is not None and sketch.score > GOOD
    return replace(ground, doubts=[*ground.doubts, "a grid fits the picture too"]) if fits else ground


def _read_without_grid(
    picture: Pixels, frames: Pixels | None, start: Cell | None, goal: Cell | None, *, asked: bool
) -> LevelReading:
    ground = read_ground(picture, frames=frames, start=start, goal=goal)
    if not asked and square_share(Sampler.at_working_size(picture)) > MOSTLY_SQUARE:
        return replace(ground, doubts=[*ground.doubts, "it is drawn like a grid, but no grid could be read"])
    return ground


def _read_grid(
    sketch: Sketch, picture: Pixels, game: str | None, frames: Pixels | None, start: Cell | None, goal: Cell | None
) -> LevelReading:
    start, goal = _checked(sketch, "start", start), _checked(sketch, "goal", goal)
    motion = Motion(sketch, picture, frames)
    # Without an outer wall, a third mark is a box only if a second one moves.
    pushing = sketch.game == "maze" or (sketch.game == "trapfield" and motion.movers() > 1)
    game = game or ("sokoban" if pushing and len(sketch.marks) > 2 and goal is None else sketch.game)
    if game == "sokoban" and goal is not None:
        raise InputError("goal= is not for Sokoban, whose targets are read from the picture or given by a map")
    roles = sokoban_roles(motion, start) if game == "sokoban" else walking_roles(motion, start, goal)
    if game != "sokoban" and roles.player == roles.goals[0]:
        raise InputError(f"the start and the goal are both at {list(roles.player)}")
    doubts = sketch.doubts | roles.doubts
    if not sketch.joined([roles.player, *roles.goals, *roles.boxes]):
        doubts["as read, no route reaches the goal"] = []
    level = game_class(game).from_map(_text_map(sketch, roles, game))
    board = sketch.lattice.rectangle
    shares = [round(value / side, 5) for value, side in zip(board, picture.shape[1::-1] * 2, strict=True)]
    return LevelReading(
        replace(level, metadata=level.metadata | {"board": shares}),
        board,
        [_in_words(words, cells) for words, cells in doubts.items()],
        roles.ends_known,
        tuple(dict.fromkeys(cell for cells in doubts.values() for cell in cells)),
    )


def find_grid(picture: Pixels, game: str | None = None) -> Sketch | None:
    """The best reading of the walls and marks, in the picture's pixels."""
    sampler = Sampler.at_working_size(picture)
    sketches = _sketches(sampler, game)
    if not sketches or (best := sketches[0]).score < PLAUSIBLE:
        return None
    if game == "trapfield":
        # A margin in the traps' colour passes for an outer wall.
        best = next((other for other in sketches if other.game == game and _same_puzzle(best, other)), best)
    doubts = dict(best.doubts)
    if best.score < SOUND:
        doubts["the grid fits the picture poorly"] = []
    if best.score < CONVINCING and best.game == "trapfield" and sampler.lines_cross(best.lattice):
        doubts["straight lines run through the cells as they were read"] = []
    if any(other.score > best.score - CLOSE and not _same_puzzle(best, other) for other in sketches[1:]):
        doubts["the picture can be read as another level almost as well"] = []
    scale_xy = np.divide(picture.shape[1::-1], (sampler.width, sampler.height))
    return replace(best, lattice=best.lattice.scaled(scale_xy), doubts=doubts)


def _sketches(sampler: Sampler, game: str | None) -> list[Sketch]:
    """The best first. Less likely lattices are tried only while no reading is good enough."""
    found: list[Sketch] = []

    def best() -> float:
        return max((sketch.score for sketch in found), default=0)

    def cells(pitch_xy: tuple[float, float]) -> float:
        return sampler.width * sampler.height / pitch_xy[0] / pitch_xy[1]

    def read(pitch_xy: tuple[float, float], placings: slice = slice(1)) -> None:
        if game in (None, "wallmaze") and not placings.start:
            found.extend(read_thin_walls(sampler, line_lattice(sampler, pitch_xy), any_thickness=game is not None))
        if game != "wallmaze":
            for lattice in tile_lattices(sampler, pitch_xy)[placings]:
                found.extend(read_tiles(sampler, lattice))
            # A texture pulls those placings off the cells' borders.
            if not placings.start and best() < CONVINCING and (filling := filling_lattice(sampler, pitch_xy)):
                found.extend(read_tiles(sampler, filling))

    likely = pitches(sampler)
    for index, pitch_xy in enumerate(likely):
        if (index < ALWAYS_TRIED or best() < CONVINCING) and (index < 1 or cells(pitch_xy) < 2 * MANY_CELLS):
            read(pitch_xy)
    for pitch_xy in likely[:2]:
        if best() < GOOD and cells(pitch_xy) < MANY_CELLS:
            read(pitch_xy, slice(1, None))
    if 0 < best() < CONVINCING:
        leader = max(found, key=lambda sketch: sketch.score)
        floor = leader.lattice if leader.game == "wallmaze" else leader.lattice.part(bounds(~leader.blocked))
        read(refined_pitch(sampler, floor))
    return sorted(found, key=lambda sketch: -sketch.score)


def _same_puzzle(one: Sketch, other: Sketch) -> bool:
    """But for the walls around it."""
    return np.array_equal(one.blocked[bounds(~one.blocked)], other.blocked[bounds(~other.blocked)])


def _checked(sketch: Sketch, name: str, cell: Cell | None) -> Cell | None:
    if cell is None:
        return None
    if len(cell) != 2 or any(value != int(value) for value in cell):
        raise InputError(f"{name}={list(cell)} must be a row and a column, as two whole numbers")
    (row, col), (rows, cols) = map(int, cell), sketch.lattice.shape
    if not (0 <= row < rows and 0 <= col < cols):
        raise InputError(f"{name}=[{row},{col}] is outside the board, which has {rows} rows and {cols} columns")
    if sketch.blocked[sketch.on_map((row, col))]:
        raise InputError(
            f"{name}=[{row},{col}] is not on the floor: rows and columns count from 0, with the outer wall"
        )
    return row, col


def _text_map(sketch: Sketch, roles: Roles, game: str) -> list[str]:
    text = np.where(sketch.blocked, "X" if game == "trapfield" else "#", ".")
    for cell in roles.goals:
        text[sketch.on_map(cell)] = "G"
    for cells, alone, on_goal in ([roles.player], "P", "+"), (roles.boxes, "B", "*"):
        for cell in cells:
            text[sketch.on_map(cell)] = on_goal if cell in roles.goals else alone
    return ["".join(row) for row in text]


def _in_words(words: str, cells: list[Cell]) -> str:
    named = "; ".join(f"row {row}, column {col}" for row, col in cells[:CELLS_NAMED])
    more = f"; and {len(cells) - CELLS_NAMED} more" if len(cells) > CELLS_NAMED else ""
    return f"{words} ({named}{more})" if cells else words
