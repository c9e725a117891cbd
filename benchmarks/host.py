"""The host's side of the CUDA path, for each standard clip. THIS IS NO GPU MEASUREMENT, and it needs no GPU.

python -m benchmarks.host [--levels 60] [--models 5] [--rows ncc referee nvdec]

The real engine, decoder processes and CPU workers score the workload, with tensors that hold no data in place of the
GPU's. Serial time is the CPU time of every thread of the engine's interpreter, which bounds the videos a second that
any card can reach. It includes the caller's share, and torch's dispatch to Python for each operation. It leaves out
what the driver and Triton's launcher take for each launch, and CUDA's streams and events.

NVDEC's reader runs in that interpreter too. It is timed apart, with a library that decodes nothing.
"""

import argparse
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, nullcontext
from itertools import cycle, islice
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import torch

from benchmarks import workload
from benchmarks.common import describe_machine
from benchmarks.host_device import META, Counting, Tally, imitated_gpu
from vrbench import Hardware, Scorer, ScoreSettings, find_levels, pair_videos
from vrbench.engine.open_video import run_frames
from vrbench.engine.runner import MAX_GPU_BATCH
from vrbench.scoring.pairing import Pairing
from vrbench.video.gpu import nvdec_reader
from vrbench.video.reader import read_clip

# With the solver's routes alone, no path of an imitated solution video can get into the cache.
SETTINGS = {
    "ncc": ScoreSettings("ncc", referee=False, solutions="solver"),
    "referee": ScoreSettings(solutions="solver"),
}
ROWS = (*SETTINGS, "nvdec")
NVDEC_VIDEOS = 20


def engine_costs(pairings: Sequence[Pairing], settings: ScoreSettings) -> dict[str, float]:
    """For each video: `ms`, and the counts of a Tally."""
    hardware = Hardware(decoder="pyav", batch_size=MAX_GPU_BATCH, isolate=False)
    with imitated_gpu() as tally, Scorer(settings, hardware) as scorer:
        scorer.pool.cpu_workers.processes.started.result()
        _score(scorer, pairings[:1])
        tally.counts.clear()
        started = time.process_time()
        _score(scorer, pairings)
        seconds = time.process_time() - started - tally.counts["seconds"]
    return _each(Counter(tally.counts, ms=1000 * seconds), len(pairings))


def _score(scorer: Scorer, pairings: Sequence[Pairing]) -> None:
    for scored in scorer.score(pairings):
        if scored.result.error:
            raise SystemExit(f"a video failed: {scored.result.error}")


def nvdec_costs(pairings: Sequence[Pairing]) -> dict[str, float]:
    """For each video: `opening ms`, `ms` for the rest, and the counts of a Tally."""
    tally, library, read_packets = Tally(), _IdleLibrary(), nvdec_reader.plain_packets
    stream = SimpleNamespace(device=META, cuda_stream=0, wait_stream=lambda other: None)

    def packets(video: Any, most_frames: int) -> Iterator[Any]:
        library.frame_bytes = video.format.frame_bytes
        for packet, library.due in read_packets(video, most_frames):
            yield packet, library.due

    replacements = [
        (nvdec_reader, "plain_packets", packets),
        (nvdec_reader.Nvdec, "_try_out", lambda self: None),
        (torch, "equal", lambda *_: True),
        (torch, "from_dlpack", lambda frame: torch.empty(library.frame_bytes, dtype=torch.uint8, device=META)),
        (torch.Tensor, "record_stream", lambda *_: None),
        (torch.cuda, "mem_get_info", lambda device: (1 << 36, 1 << 36)),
        (torch.cuda, "Stream", lambda *_, **__: stream),
        (torch.cuda, "current_stream", lambda device: stream),
        (torch.cuda, "stream", nullcontext),
    ]
    with ExitStack() as stack:
        stack.enter_context(patch.dict(sys.modules, PyNvVideoCodec=library))
        for owner, name, replacement in replacements:
            stack.enter_context(patch.object(owner, name, replacement))
        stack.enter_context(Counting(tally))
        nvdec = nvdec_reader.Nvdec(META)
        for number, pairing in enumerate([pairings[0], *pairings]):
            if number == 1:
                tally.counts.clear()
            started = time.thread_time() - tally.counts["seconds"]
            with closing(nvdec.open(pairing.video)) as reader:
                opened = time.thread_time() - tally.counts["seconds"]
                run = run_frames(reader.format.frame_bytes, ahead=True)
                wanted = 1 + run
                while len(read_clip(reader, wanted)) == wanted:
                    wanted = run
            if reader.fallback_reason:
                raise SystemExit(reader.fallback_reason)
            tally.add("opening ms", 1000 * (opened - started))
            tally.add("ms", 1000 * (time.thread_time() - tally.counts["seconds"] - opened))
    return _each(tally.counts, len(pairings))


class _IdleLibrary:
    """As much of PyNvVideoCodec as the reader calls. Each call gives the `due` frames."""

    cudaVideoCodec = SimpleNamespace(H264=0, HEVC=1)
    PacketData = SimpleNamespace
    frame_bytes = due = 0

    def __init__(self) -> None:
        self._frames = [SimpleNamespace(GetPtrToPlane=lambda plane, address=address: address) for address in range(16)]

    def CreateDecoder(self, **_: object) -> "_IdleLibrary":
        return self

    def Decode(self, _data: object) -> list[Any]:
        frames, self.due = list(islice(cycle(self._frames), self.due)), 0
        return frames


def _each(counts: Counter[str], videos: int) -> dict[str, float]:
    return Counter({name: value / videos for name, value in counts.items()})


def describe(row: str, pairings: Sequence[Pairing]) -> str:
    if row == "nvdec":
        cost = nvdec_costs(pairings[:NVDEC_VIDEOS])
        return (
            f"nvdec, for each of its videos: {cost['ms']:.1f} ms to read, and {cost['opening ms']:.1f} ms to open "
            f"(mostly FFmpeg, without the lock), {cost['launches']:.0f} launches, {cost['reader waits']:.0f} waits"
        )
    cost = engine_costs(pairings, SETTINGS[row])
    return (
        f"{row}, for each of {len(pairings)} videos: {cost['ms']:.2f} ms of serial time, "
        f"{cost['launches']:.1f} launches by torch and {cost['triton launches']:.1f} by Triton, "
        f"{cost['waits']:.2f} waits in the engine and {cost['reader waits']:.0f} in reading threads"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    workload.add_arguments(parser)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS)
    parser.set_defaults(levels=60)
    given = parser.parse_args()
    folder = workload.make_workload(given.data, given.levels, given.models, seed=given.seed)
    pairings = [pair for pair in pair_videos(folder / "outputs", find_levels(folder / "dataset")) if pair.video]
    print(f"No GPU measurement: the CUDA path's host side, on {describe_machine()}")
    for row in given.rows:
        print(describe(row, pairings), flush=True)


if __name__ == "__main__":
    main()
