"""The reward server under many trainers, against `Reward(preset="train")` in one process on the same cores.

python -m benchmarks.server [--minutes 10] [--clients 8] [--levels 160] [--upload]

A request is a group of samples of one level, at 832×480, and each client takes the levels in its own order. There are
more levels than are kept prepared. So that the clips fit in memory, levels are copies of a few: each has its own files,
and is prepared on its own. The clips are those of `benchmarks.workload`, of which three in four fail, with their
flicker and their codec's noise. The in-process rate is measured before and after the server's, and its rewards are the
ones that every answer must equal.
"""

import argparse
import multiprocessing
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import psutil

from benchmarks import workload
from benchmarks.common import describe_machine, usable_cores
from vrbench.client import Client

WIDTH, HEIGHT, FRAMES, GROUP = 832, 480, 49, 4
TARGET_SHARE = 0.8


class Work(NamedTuple):
    """Level `n` is a copy of source `n % len(clips)`. `clips` has a file of [GROUP, T, H, W, 3] for each source."""

    dataset: Path
    ids: list[str]
    clips: list[Path]

    def requests(self, seed: int) -> Iterator[tuple[int, np.ndarray, str]]:
        groups, random = [np.load(file, mmap_mode="c") for file in self.clips], Random(seed)
        for group in groups:
            group.reshape(-1)[::4096].max()  # A trainer's frames are in its memory already.
        while True:
            number = random.randrange(len(self.ids))
            yield number % len(groups), groups[number % len(groups)], self.ids[number]


class Rate(NamedTuple):
    clips: int
    seconds: float
    cpu_seconds: float

    def __str__(self) -> str:
        return f"{self.clips / self.seconds:.1f} clips/s, {1e3 * self.cpu_seconds / self.clips:.1f} ms of CPU a clip"


def make_work(scratch: Path, data: Path | None, sources: int, levels: int) -> Work:
    import av

    folder = workload.make_workload(data, sources, GROUP)
    records, work = workload.read_records(data, sources, GROUP), Work(scratch / "dataset", [], [])
    for source, row in enumerate(records):
        group = np.zeros((GROUP, FRAMES, HEIGHT, WIDTH, 3), np.uint8)
        for clip, record in zip(group, row, strict=True):
            with av.open(str(folder / "outputs" / record["video"])) as video:
                frames = list(video.decode(video=0))
            for pixels, index in zip(clip, np.linspace(0, len(frames) - 1, FRAMES).astype(int), strict=True):
                pixels[:] = frames[index].to_ndarray(width=WIDTH, height=HEIGHT, format="rgb24")
        work.clips.append(scratch / f"{source}.npy")
        np.save(work.clips[-1], group)
    for number in range(levels):
        state, image, _ = records[number % sources][0]["level_files"]
        work.ids.append(f"states/{number}.json")
        for source_file, name in ((state, work.ids[-1]), (image, f"images/{number}.png")):
            (work.dataset / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(folder / source_file, work.dataset / name)
    return work


class InProcess:
    def __init__(self, work: Work, device: str) -> None:
        import torch

        from vrbench import Reward

        torch.set_num_threads(usable_cores())
        reward = Reward(preset="train")
        self._judge = lambda frames, name: reward(
            torch.from_numpy(frames).to(device), work.dataset / name, layout="BTHWC"
        )
        results = [self._judge(np.load(file), name) for file, name in zip(work.clips, work.ids, strict=False)]
        self.expected = [result.reward.tolist() for result in results]
        self.solved = np.mean([verdict.solved for result in results for verdict in result.verdicts])
        for name in work.ids:
            reward.prepare(work.dataset / name)
        self._requests = work.requests(-1)
        next(self._requests)

    def rate(self, seconds: float) -> Rate:
        started, cpu_started, clips = time.perf_counter(), time.process_time(), 0
        while time.perf_counter() - started < seconds:
            _, frames, name = next(self._requests)
            clips += len(self._judge(frames, name).reward)
        return Rate(clips, time.perf_counter() - started, time.process_time() - cpu_started)


@contextmanager
def running_server(work: Work, device: str) -> Iterator[tuple[psutil.Popen, str]]:
    settings = ["job=serve", f"dataset={work.dataset}", "port=0", f"device={device}"]
    with psutil.Popen([sys.executable, "-m", "vrbench.run", *settings], stdout=subprocess.PIPE, text=True) as server:
        try:
            if not (url := re.search(r"http://\S+", server.stdout.readline())):
                raise SystemExit("the server did not start")
            yield server, url[0]
        finally:
            server.terminate()


def _train(client: Client, work: Work, seed: int, expected: list[list[float]], counts: Any, stop: Any) -> None:
    for source, frames, name in work.requests(seed):
        wrong = int((client(frames, name).reward != expected[source]).sum())
        with counts.get_lock():
            counts[0], counts[1] = counts[0] + len(frames), counts[1] + wrong
        if stop.is_set():
            return


def served(work: Work, expected: list[list[float]], given: argparse.Namespace) -> tuple[Rate, float, int, list[float]]:
    """The rate with the clients' CPU time, their share of that, the rewards that differ, and the server's MB."""
    spawn = multiprocessing.get_context("spawn")
    counts, stop = spawn.Array("q", 2), spawn.Event()
    with running_server(work, given.device) as (server, url):
        client, still = Client(url, shared_memory=not given.upload), np.zeros((1, 1, 16, 16, 3), np.uint8)
        for name in work.ids:
            client(still, name)
        trainers = [
            spawn.Process(target=_train, args=(client, work, seed, expected, counts, stop), daemon=True)
            for seed in range(given.clients)
        ]
        for trainer in trainers:
            trainer.start()
        processes = [server, *(psutil.Process(trainer.pid) for trainer in trainers)]

        def mark() -> np.ndarray:
            """Taken as a batch ends, so that the work between two marks is whole batches."""
            batches = client.health()["batches"]
            while (health := client.health())["batches"] == batches:
                if not all(trainer.is_alive() for trainer in trainers):
                    raise SystemExit("a client failed")
                time.sleep(0.05)
            cpu = [sum(process.cpu_times()[:2]) for process in processes]
            return np.array([health["clips"], time.perf_counter(), sum(cpu), sum(cpu[1:])])

        while counts[0] < 3 * given.clients * GROUP:
            mark()
        first, memory = mark(), []
        while time.perf_counter() - first[1] < 60 * given.minutes:
            time.sleep(0.5)
            held = server.memory_info()
            memory.append((held.rss - held.shared) / 1e6)
        clips, seconds, cpu_seconds, clients_cpu = (mark() - first).tolist()
        stop.set()
        for trainer in trainers:
            trainer.join()
    return Rate(int(clips), seconds, cpu_seconds), clients_cpu / cpu_seconds, counts[1], memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--clients", type=workload.positive, default=8)
    parser.add_argument("--levels", type=workload.positive, default=160)
    parser.add_argument("--sources", type=workload.positive, default=10, help="distinct levels; each takes 235 MB")
    parser.add_argument("--upload", action="store_true", help="send frames through the socket, as from another machine")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--data", type=Path, help="where the workload is kept, else under vrbench's cache folder")
    given = parser.parse_args()
    print(describe_machine())
    with TemporaryDirectory() as scratch:
        work = make_work(Path(scratch), given.data, given.sources, max(given.levels, given.sources))
        local, span = InProcess(work, given.device), min(15 * given.minutes, 30)
        before = local.rate(span)
        rate, clients_share, wrong, memory = served(work, local.expected, given)
        base = Rate(*(one + other for one, other in zip(before, local.rate(span), strict=True)))
    share = rate.clips / rate.seconds / (base.clips / base.seconds)
    cpu_share = base.cpu_seconds / base.clips / (rate.cpu_seconds / rate.clips)
    parts = np.array_split(memory, min(10, len(memory)))
    print(f"{len(work.ids)} levels, clips of {FRAMES} frames at {WIDTH}×{HEIGHT}, {local.solved:.0%} solved")
    print(f"in process: {base}")
    print(f"{given.clients} clients for {rate.seconds:.0f} s: {rate}, {clients_share:.0%} of it the clients'")
    print(f"{share:.0%} of the in-process rate (target {TARGET_SHARE:.0%}), and {cpu_share:.0%} by CPU time")
    print(f"{wrong} rewards differ from those in process, in over {rate.clips:,} clips")
    print(
        "the server's peak MB in each tenth, less shared memory and libraries:",
        *(f"{part.max():.0f}" for part in parts),
    )
    if wrong:
        raise SystemExit(1)


if __name__ == "__main__":
    main()
