"""How fast a tracker scores, and where its time goes. Timers see only this process, so the engines run in it."""

import time
from collections.abc import Sequence
from concurrent.futures import wait
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch.profiler import _ExperimentalConfig, profile

from vrbench.engine.stages import timed_stages
from vrbench.profiling.memory import PeakMemory, peak_memory
from vrbench.profiling.sample import Sample, write_opening
from vrbench.records.files import write_atomically
from vrbench.scoring.pairing import Pairing
from vrbench.scoring.pipeline.pool import open_pool
from vrbench.scoring.scorer import Scorer
from vrbench.scoring.settings import Hardware, ScoreSettings

CSRT_FRAMES = 16


@dataclass(frozen=True)
class TrackerRate:
    """`errors` are of the videos that it could not score, whose frames don't count."""

    tracker: str
    referee: bool
    frames: int
    seconds: float
    stage_seconds: dict[str, float]
    peak: PeakMemory
    errors: list[str]

    @property
    def frames_per_s(self) -> float:
        return self.frames / self.seconds

    @property
    def label(self) -> str:
        return f"{self.tracker} + referee" if self.referee else self.tracker


def tracker_rate(sample: Sample, rounds: int, settings: ScoreSettings, hardware: Hardware) -> TrackerRate:
    """An untimed pass compiles the kernels and caches the solutions' paths. Then the sample goes `rounds` times."""
    with Scorer(settings, replace(hardware, isolate=False)) as scorer:
        device = torch.device(scorer.pool.facts.device)
        # A GPU keeps a decoder for each video of a batch, and only a full batch makes them all.
        list(scorer.score(sample.pairings * (rounds if device.type == "cuda" else 1)))
        with peak_memory(device) as peak, timed_stages() as stages:
            started = time.perf_counter()
            results = [scored.result for scored in scorer.score(sample.pairings * rounds)]
            seconds = time.perf_counter() - started
    frames = sum(result.frames or 0 for result in results)
    errors = sorted({result.error for result in results if result.error})
    return TrackerRate(settings.tracker, settings.referee, frames, seconds, stages, peak, errors)


def csrt_rate(sample: Sample, settings: ScoreSettings, hardware: Hardware, scratch: Path) -> TrackerRate:
    """Each core tracks the opening of the first video. The stages run in other processes, and are not timed."""
    opening = write_opening(sample.tasks[0].path, CSRT_FRAMES, scratch / "opening.mp4")
    task = replace(sample.tasks[0], path=opening, files=sample.pairings[0].level if settings.referee else None)
    with closing(open_pool(settings, replace(hardware, decoder="pyav"))) as pool:
        wait([pool.submit(task) for _ in range(pool.capacity)])
        with peak_memory(torch.device(pool.facts.device)) as peak:
            started = time.perf_counter()
            outcomes = wait([pool.submit(task) for _ in range(pool.capacity)]).done
            seconds = time.perf_counter() - started
    frames = sum(outcome.result().facts.frames for outcome in outcomes if not outcome.exception())
    errors = sorted({str(outcome.exception()) for outcome in outcomes if outcome.exception()})
    return TrackerRate(settings.tracker, settings.referee, frames, seconds, {}, peak, errors)


def write_trace(pairings: Sequence[Pairing], settings: ScoreSettings, hardware: Hardware, path: Path) -> None:
    """A Chrome trace of all threads, with the stages as named ranges."""
    with Scorer(settings, replace(hardware, isolate=False)) as scorer:
        list(scorer.score(pairings))
        with profile(experimental_config=_ExperimentalConfig(profile_all_threads=True)) as profiler, timed_stages():
            list(scorer.score(pairings))
    with write_atomically(path) as partial:
        profiler.export_chrome_trace(str(partial))
