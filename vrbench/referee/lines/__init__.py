"""Answers that are a line drawn on the level's picture: `LineLevel` prepares a level, and `judge_lines` judges.

The image operations are OpenCV's. On the CPU, kornia's labelling of one picture takes longer than a whole verdict may.
"""

from vrbench.games.line_answers import require_line_game
from vrbench.referee.lines.line_level import LineLevel
from vrbench.referee.lines.steady import last_steady, last_steady_frame
from vrbench.referee.lines.verdict import LineRuling, judge_line, judge_lines

__all__ = [
    "LineLevel",
    "LineRuling",
    "judge_line",
    "judge_lines",
    "last_steady",
    "last_steady_frame",
    "require_line_game",
]
