"""Videos whose verdict is known by construction: each commits chosen faults, or an oddity that the rules allow."""

from vrbench.models.faulty.catalogue import CHEATS, SCENARIOS, script_video
from vrbench.models.faulty.dataset import write_faulty_set
from vrbench.models.faulty.scripted_video import ScriptedVideo

__all__ = ["CHEATS", "SCENARIOS", "ScriptedVideo", "script_video", "write_faulty_set"]
