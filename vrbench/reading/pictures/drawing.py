"""What was read, drawn over the picture for the user to check."""

import math

import cv2
import numpy as np

from vrbench.games.registry import play
from vrbench.reading.pictures.level_reading import LevelReading
from vrbench.video.pictures import Pixels

LEAST_CELL_PX, LEAST_SIDE_PX, MOST_SIDE_PX = 26, 640, 2400
WALL, TRAP, DOUBT, WHITE, BLACK = (30, 90, 255), (255, 40, 40), (255, 200, 0), (255, 255, 255), (0, 0, 0)
MARKS = {"P": (0, 140, 50), "G": (200, 0, 160), "B": (170, 90, 0), "+": (0, 140, 50), "*": (170, 90, 0)}
TINT = 0.5


def draw_reading(picture: Pixels, reading: LevelReading) -> Pixels:
    """[H, W, 3], resized to be legible. Walls are blue and traps red, and doubtful cells have a yellow frame.

    Marks have their letters in the text map, and rows and columns the numbers that `start` and `goal` take.
    """
    level, side = reading.level, max(picture.shape[:2])
    rows, cols = (1, 1) if level.grid is None else level.grid.shape
    wanted = max(LEAST_CELL_PX * max(cols / reading.board[2], rows / reading.board[3]), LEAST_SIDE_PX / side, 1)
    scale = min(wanted, MOST_SIDE_PX / side)
    how = cv2.INTER_AREA if scale < 1 else cv2.INTER_NEAREST
    pixels = np.asarray(
        cv2.resize(np.ascontiguousarray(picture), None, fx=scale, fy=scale, interpolation=how), np.uint8
    )
    corner, size = np.reshape(reading.board, (2, 2)) * scale
    return (_draw_ground if level.grid is None else _draw_grid)(pixels, reading, corner, size)


def _draw_grid(pixels: Pixels, reading: LevelReading, corner: np.ndarray, size: np.ndarray) -> Pixels:
    game = play(reading.level)
    text, thin = np.array([list(row) for row in game.to_map()]), game.map_has_thin_walls
    counts = np.array(text.shape[::-1]) // (1 + thin)
    cell = size / counts
    # Room for the numbers, and for an outer wall that the picture cuts off.
    pad = math.ceil(max(*(22 - corner), *(corner + size - pixels.shape[1::-1] + 2), 0))
    pixels = np.asarray(cv2.copyMakeBorder(pixels, pad, pad, pad, pad, cv2.BORDER_CONSTANT, value=WHITE))

    def at(row: float, col: float) -> list[int]:
        return np.rint(corner + pad + cell * (col, row)).astype(int).tolist()

    painted = pixels.copy()
    for row, col in np.argwhere(np.isin(text, ("#", "X"))).tolist():
        if not thin:
            cv2.rectangle(painted, at(row, col), at(row + 1, col + 1), WALL if text[row, col] == "#" else TRAP, -1)
        elif (row + col) % 2:
            ends = at(row // 2, col // 2), at((row + 1) // 2, (col + 1) // 2)
            cv2.line(painted, *ends, WALL, max(round(cell.min() / 7), 3))
    pixels = np.asarray(cv2.addWeighted(painted, TINT, pixels, 1 - TINT, 0))
    for row, col in reading.doubtful_cells:
        cv2.rectangle(pixels, at(row, col), at(row + 1, col + 1), DOUBT, 3)
    cells = text[1::2, 1::2] if thin else text
    for row, col in np.argwhere(np.isin(cells, list(MARKS))).tolist():
        _label(pixels, cells[row, col], at(row + 0.3, col + 0.3), MARKS[cells[row, col]])
    for row in range(counts[1]):
        _label(pixels, str(row), np.subtract(at(row + 0.5, 0), (11, 0)).tolist(), BLACK)
    for col in range(counts[0]):
        _label(pixels, str(col), np.subtract(at(0, col + 0.5), (0, 11)).tolist(), BLACK)
    return pixels


def _draw_ground(pixels: Pixels, reading: LevelReading, corner: np.ndarray, size: np.ndarray) -> Pixels:
    level = reading.level
    scale_xy = size / (level.width, level.height)
    walkable = play(level).ground().walkable.astype(np.uint8)
    placed = cv2.warpAffine(walkable, np.column_stack([np.diag(scale_xy), corner]), pixels.shape[1::-1])
    pixels[placed == 0] = pixels[placed == 0] * (1 - TINT) + np.multiply(WALL, TINT)
    for letter, entity in ("P", level.player), ("G", level.goal):
        _label(pixels, letter, np.rint(corner + scale_xy * entity.pixel_xy).astype(int).tolist(), MARKS[letter])
    return pixels


def _label(pixels: Pixels, text: str, centre_xy: list[int], colour: tuple[int, int, int]) -> None:
    (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.42, 1)
    left, bottom = centre_xy[0] - width // 2, centre_xy[1] + height // 2
    cv2.rectangle(pixels, (left - 2, bottom - height - 2), (left + width + 1, bottom + 2), colour, -1)
    cv2.putText(pixels, text, (left, bottom), cv2.FONT_HERSHEY_SIMPLEX, 0.42, WHITE, 1, cv2.LINE_AA)
