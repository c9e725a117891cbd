"""VLADBench: questions about driving scenes (Li et al., 2025, arXiv 2503.21505)."""

from vrbench.questions.vladbench.marks import QuestionMark
from vrbench.questions.vladbench.scoring import TaskScore, score_task

__all__ = ["QuestionMark", "TaskScore", "score_task"]
