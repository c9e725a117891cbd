"""How close asking comes to the ideal time, and whether its memory grows: python -m benchmarks.asking

Each run has a process of its own, and so has the server. Every question carries its own 50 kB picture.
"""

import argparse
import multiprocessing
import os
import resource
import tempfile
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path

from tests.support.chat_server import ChatServer, Reply
from vrbench.models.chat.spec import ModelSpec
from vrbench.questions.asker import Asker
from vrbench.questions.question import Benchmark, Frame, Question
from vrbench.questions.runner import ask_models
from vrbench.questions.spending import Budget
from vrbench.records.answers import Answer, Grades, each_answer

CONCURRENCY = 64
LATENCY_S = 0.2
PICTURE_BYTES = 50_000


class Noise(Benchmark):
    name = "noise"

    def questions(self) -> Sequence[Question]:
        read = partial(os.urandom, PICTURE_BYTES)
        return [
            Question(str(n), "Noise", f"Question {n}", (Frame(str(n), read),)) for n in range(self.settings["count"])
        ]

    smoke = questions

    def grade(self, model: ModelSpec, answers: Mapping[str, Answer], folder: Path) -> Grades:
        raise NotImplementedError("only asking is measured")


def serve(pipe: Connection) -> None:
    with ChatServer(lambda _: Reply(text="An answer. " * 200, delay=LATENCY_S), keep=False) as server:
        pipe.send(server.url)
        pipe.recv()


def measure(url: str, count: int) -> tuple[float, float, float]:
    """Seconds, CPU seconds and peak MiB."""
    benchmark = Noise({"count": count})
    model = ModelSpec(id="m", name="m", endpoint=url, concurrency=CONCURRENCY)
    with tempfile.TemporaryDirectory() as folder:
        out, started, cpu_started = Path(folder), time.perf_counter(), time.process_time()
        ask_models([Asker(benchmark, model, benchmark.questions(), out)], {"m": None}, partial(Budget, None, out, []))
        seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
        assert sum(1 for _ in each_answer(out)) == count
    return seconds, cpu_seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", nargs="*", type=int, default=[200, 2000])
    counts = parser.parse_args().counts
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    context.Process(target=serve, args=(theirs,), daemon=True).start()
    url = ours.recv()
    print("| Questions | Seconds | Ideal | Over ideal | CPU seconds | Peak MiB |\n|---|---|---|---|---|---|")
    for count in counts:
        with ProcessPoolExecutor(1, context) as pool:
            seconds, cpu_seconds, peak_mib = pool.submit(measure, url, count).result()
        ideal = count / CONCURRENCY * LATENCY_S
        print(
            f"| {count} | {seconds:.2f} | {ideal:.2f} | {seconds / ideal:.2f}× | {cpu_seconds:.2f} | {peak_mib:.0f} |"
        )
    ours.send(None)


if __name__ == "__main__":
    main()
