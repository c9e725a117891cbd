"""An evaluation engine for visual reasoning: puzzles in, videos or answers back, verdicts out."""

__version__ = "0.1.0"
