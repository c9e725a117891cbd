"""The formula of `preset="train"`. Its order holds by construction, for measurements from 0 to 1.

Wins, progress and the rest each have a band. What an unsolved clip does wrong is paid for in progress, less than a
unit of it in all and never the whole, so it breaks ties and nothing more.
"""

import math

from vrbench.records.results import Verdict
from vrbench.referee.grading import Grades

TERMS = "solved", "progress", "motion", "efficiency", "cheat", "fault", "damage", "ending", "unsure"

# A win. Each of the first two costs more than all that follow it.
FELL_APART, UNSURE, ENDING, DETOUR, WIN_FAULT, WIN_DAMAGE = 0.22, 0.11, 0.02, 0.035, 0.01, 0.04
# The same for every sample of a level, or a matter of the clip's length.
LEVELS_DOUBTS = frozenset({"faint_player", "too_few_frames", "level_in_doubt"})
# Progress, which has the whole of MOTION. Other legal motion earns up to STIRRING, most of it in the first unit.
PROGRESS, MOTION, STIRRING = 0.5, 0.03, 0.02
# Units of progress that each costs at most. Under FULL_PRICE units of progress, they shrink with it.
PRICES, FULL_PRICE = {"cheat": 0.25, "fault": 0.25, "damage": 0.25}, 0.8
# With no progress to pay in, they cost this much reward.
FINES = {"cheat": 0.05, "fault": 0.2, "damage": 0.25}
# Units: less progress before a cheat may be the cheat's own beginning.
LEAST_BEFORE_CHEAT = 0.2


def train_terms(verdict: Verdict, grades: Grades) -> dict[str, float]:
    """All of TERMS. They add up to the reward."""
    return dict.fromkeys(TERMS, 0.0) | (_of_a_win(verdict, grades) if grades.won else _of_the_rest(grades))


def _of_a_win(verdict: Verdict, grades: Grades) -> dict[str, float]:
    return {
        "solved": 1 - PROGRESS - MOTION - DETOUR,
        "progress": PROGRESS,
        "motion": MOTION,
        "efficiency": DETOUR * (1 if verdict.efficiency is None else verdict.efficiency),
        "fault": -WIN_FAULT * grades.fault,
        "damage": -WIN_DAMAGE * grades.damage,
        "ending": -FELL_APART * grades.fell_apart - ENDING * grades.ending,
        "unsure": -UNSURE * (grades.hidden or not LEVELS_DOUBTS.issuperset(verdict.doubts)),
    }


def _of_the_rest(grades: Grades) -> dict[str, float]:
    wrongs = {"cheat": float(grades.cheated), "fault": grades.fault, "damage": grades.damage}
    units = grades.progress * grades.route
    if units <= LEAST_BEFORE_CHEAT * grades.cheated:
        stirring = STIRRING * grades.travel / (grades.travel + 0.25)
        return {"motion": stirring} | {name: -FINES[name] * size for name, size in wrongs.items()}
    share, terms = grades.progress, {"motion": MOTION, "progress": _worth(grades.progress)}
    for name, size in wrongs.items():
        rest = share - PRICES[name] * size * min(units / FULL_PRICE, 1) / grades.route
        share, terms[name] = rest, _worth(rest) - _worth(share)
    return terms


def _worth(share: float) -> float:
    """The first steps are worth most, since early in training they are all that a group differs in."""
    return PROGRESS * (share + math.sqrt(share)) / 2
