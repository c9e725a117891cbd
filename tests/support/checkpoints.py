"""Made-up results of a training run."""

from tests.support.scored_runs import video
from vrbench.records.results import Fault


def checkpoint(model, levels, **fields):
    """`levels` has a word for each level and a letter for each sample: 1 solved, 0 through a wall, e unreadable.

    A level that is `-` has no video.
    """
    rows = []
    for level, samples in enumerate(levels.split(), start=1):
        for sample, mark in enumerate(samples.strip("-")):
            outcome = {"status": "error", "error": "cut short"} if mark == "e" else {"faults": []}
            outcome |= {"faults": [Fault("through_wall", 3)]} if mark == "0" else {}
            rows.append(video(model, level, None if mark == "e" else mark == "1", sample=sample, **outcome | fields))
            rows[-1].video = f"{model}/{level}_{sample}.mp4"
    return rows
