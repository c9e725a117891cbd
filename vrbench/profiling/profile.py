"""One machine's profile: every decoder, then every tracker, on the same videos."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from vrbench.engine.runner import MAX_GPU_BATCH
from vrbench.errors import InputError
from vrbench.kernels.devices import resolve_device
from vrbench.profiling.decoding import DecodeRate, decode_rate
from vrbench.profiling.sample import Sample
from vrbench.profiling.trackers import TrackerRate, csrt_rate, tracker_rate
from vrbench.records.machine import describe_device, package_versions
from vrbench.scoring.settings import TRACKERS, Hardware, ScoreSettings
from vrbench.video.decoders import DECODER_NAMES

FORMAT_VERSION = 1
VIDEOS_PER_CORE = 4
# The stages whose keys in profile.json, fixed by its format version, are not their names.
STORED_STAGES = {"preparing levels": "building courts"}


@dataclass(frozen=True)
class Profile:
    device: str
    cores: int
    sample: Sample
    rounds: int
    decoders: list[DecodeRate]
    unavailable: list[str]
    trackers: list[TrackerRate]

    @property
    def ceiling(self) -> float:
        """Frames per second of the fastest way to decode."""
        return max(rate.frames_per_s for rate in self.decoders)

    @property
    def caption(self) -> str:
        videos = f"{len(self.sample.tasks)} videos ({self.sample.frames:,} frames) × {self.rounds}"
        return f"{self.device}, {self.cores} cores, {videos}"

    def as_json(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "device": self.device,
            "cores": self.cores,
            "versions": package_versions(),
            "videos": [pairing.name for pairing in self.sample.pairings],
            "unreadable": self.sample.unreadable,
            "rounds": self.rounds,
            "ceiling_frames_per_s": self.ceiling,
            "decoders": [asdict(rate) for rate in self.decoders],
            "unavailable": self.unavailable,
            "trackers": list(map(self._tracker_json, self.trackers)),
        }

    def _tracker_json(self, rate: TrackerRate) -> dict[str, Any]:
        return asdict(rate) | {
            "stage_seconds": {STORED_STAGES.get(name, name): seconds for name, seconds in rate.stage_seconds.items()},
            "frames_per_s": rate.frames_per_s,
            "share_of_ceiling": rate.frames_per_s / self.ceiling,
        }


def measure(
    sample: Sample, settings: ScoreSettings, hardware: Hardware, scratch: Path, report: Callable[[str], None]
) -> Profile:
    """`report` hears what is measured next."""
    device = resolve_device(hardware.device)
    on_gpu = device.type == "cuda"
    rounds = math.ceil((2 * MAX_GPU_BATCH if on_gpu else VIDEOS_PER_CORE * hardware.cores) / len(sample.tasks))
    decoders: dict[str, DecodeRate] = {}
    unavailable = []
    for name in DECODER_NAMES:
        if name not in decoders:
            report(f"decoder={name}")
            try:
                rate = decode_rate(sample.tasks * rounds, replace(hardware, decoder=name))
                decoders[rate.decoder] = rate
            except InputError as error:
                if name == hardware.decoder:
                    raise
                unavailable.append(str(error))
    trackers = []
    for tracker in TRACKERS:
        for referee in (False, True):
            report(f"tracker={tracker} referee={str(referee).lower()}")
            chosen = replace(settings, tracker=tracker, referee=referee)
            if tracker == "csrt":
                trackers.append(csrt_rate(sample, chosen, hardware, scratch))
            else:
                trackers.append(tracker_rate(sample, rounds, chosen, hardware))
    rates = list(decoders.values())
    return Profile(describe_device(device), hardware.cores, sample, rounds, rates, unavailable, trackers)
