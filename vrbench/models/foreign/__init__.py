"""Boards as other projects draw them, with known truth, for testing whatever reads or judges such pictures.

Nothing here uses our skins, generators or solvers.
"""

from vrbench.models.foreign.board import FAULTS, ForeignBoard, foreign_board, write_clip
from vrbench.models.foreign.layouts import GAMES
from vrbench.models.foreign.style import Style

__all__ = ["FAULTS", "GAMES", "ForeignBoard", "Style", "foreign_board", "write_clip"]
