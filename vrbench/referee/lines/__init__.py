"""Answers that are a line drawn on the level's picture: `LineLevel` prepares a level, and `judge_lines` judges.

The image operations are OpenCV's. On the CPU, kornia takes 10 ms for one dilation and 0.8 s to label one mask.
"""

from vrbench.games.line_answers import require_line_game
from vrbench.referee.lines.line_level import LineLevel
from vrbench.referee.lines.steady import last_steady, last_steady_frame
from vrbench.referee.lines.verdict import JudgedLine, judge_line, judge_lines

__all__ = [
    "JudgedLine",
    "LineLevel",
    "judge_line",
    "judge_lines",
    "last_steady",
    "last_steady_frame",
    "require_line_game",
]
