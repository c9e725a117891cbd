"""Videos whose verdict is known by construction: each commits chosen faults, or an oddity that the rules allow."""

from vrbench.models.faulty.catalogue import CHEATS, SCENARIOS, stage
from vrbench.models.faulty.dataset import write_faulty_set
from vrbench.models.faulty.take import Take

__all__ = ["CHEATS", "SCENARIOS", "Take", "stage", "write_faulty_set"]
