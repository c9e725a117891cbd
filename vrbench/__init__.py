"""An evaluation engine for visual reasoning: puzzles in, videos or answers back, verdicts out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vrbench.errors import InputError
    from vrbench.generation.levels import generate_levels
    from vrbench.levels.dataset import find_levels
    from vrbench.reading.text.maps import read_levels
    from vrbench.referee.prepared_level import PreparedLevel
    from vrbench.scoring.one_answer import judge
    from vrbench.scoring.pairing import pair_videos
    from vrbench.scoring.reward import Reward, RewardWeights
    from vrbench.scoring.scorer import Scorer
    from vrbench.scoring.settings import Hardware, ScoreSettings
    from vrbench.training.curriculum import Curriculum
    from vrbench.training.problems import Problems

__version__ = "0.2.0"
__all__ = [
    "Curriculum",
    "Hardware",
    "InputError",
    "PreparedLevel",
    "Problems",
    "Reward",
    "RewardWeights",
    "ScoreSettings",
    "Scorer",
    "find_levels",
    "generate_levels",
    "judge",
    "pair_videos",
    "read_levels",
]

# Imported on first use: torch takes seconds, and `--help` and the generators' processes don't need it.
_MODULES = {
    "Curriculum": "training.curriculum",
    "Hardware": "scoring.settings",
    "InputError": "errors",
    "PreparedLevel": "referee.prepared_level",
    "Problems": "training.problems",
    "Reward": "scoring.reward",
    "RewardWeights": "scoring.reward",
    "ScoreSettings": "scoring.settings",
    "Scorer": "scoring.scorer",
    "find_levels": "levels.dataset",
    "generate_levels": "generation.levels",
    "judge": "scoring.one_answer",
    "pair_videos": "scoring.pairing",
    "read_levels": "reading.text.maps",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
