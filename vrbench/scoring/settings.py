"""What decides a score, and what only decides how fast it comes. It imports no torch, so `--help` can read it."""

from dataclasses import dataclass

from vrbench.errors import InputError, require_choice, require_range
from vrbench.workers.cluster import EXECUTORS
from vrbench.workers.cores import usable_cores

WORKER_MODULE = "vrbench.scoring.pipeline.service"
# Several levels take turns, or threads would start on the same one and wait while one of them prepares it.
LEVELS_TOGETHER = 16
TRACKERS = ("robust", "ncc", "optical_flow", "csrt")
SOLUTIONS = ("auto", "videos", "solver", "both")
ANSWERS = ("motion", "line")


@dataclass(frozen=True)
class ScoreSettings:
    """`threshold` is in frame widths and heights, `search_margin` in pixels, the pixel threshold in grey levels."""

    tracker: str = "robust"
    referee: bool = True
    threshold: float = 0.05
    num_samples: int = 1000
    search_margin: int = 50
    frame_step: int = 1
    fidelity_pixel_threshold: int = 5
    solutions: str = "auto"
    answer: str = "motion"

    def __post_init__(self) -> None:
        require_choice("tracker", self.tracker, TRACKERS)
        require_choice("solutions", self.solutions, SOLUTIONS)
        require_range("threshold", self.threshold, 0, 2)
        require_range("num_samples", self.num_samples, 1, 100_000)
        require_range("search_margin", self.search_margin, 0, 10_000)
        require_range("frame_step", self.frame_step, 1, 10_000)
        require_range("fidelity_pixel_threshold", self.fidelity_pixel_threshold, 0, 255)
        require_choice("answer", self.answer, ANSWERS)
        if self.answer == "line" and (self.tracker != "robust" or not self.referee or self.solutions == "videos"):
            raise InputError(
                "a drawn line is judged by the referee alone, against the solver: with answer=line, leave out "
                "tracker=, referee=false, solutions=videos and protocol=paper"
            )

    @property
    def needs_preparing(self) -> bool:
        return self.referee or self.tracker == "robust"


@dataclass(frozen=True)
class Hardware:
    """`workers` is the CPU cores to use, and `batch_size` the videos tracked together. 0 chooses by the machine.

    With `isolate`, videos are tracked in worker processes, each killed after `stall_seconds` with no progress.
    """

    device: str = "auto"
    decoder: str = "auto"
    workers: int = 0
    batch_size: int = 0
    executor: str = "local"
    isolate: bool = True
    stall_seconds: float = 120

    def __post_init__(self) -> None:
        require_choice("executor", self.executor, EXECUTORS)
        require_range("workers", self.workers, 0, 1024)
        require_range("batch_size", self.batch_size, 0, 4096)
        require_range("stall_seconds", self.stall_seconds, 1, 86_400)

    @property
    def cores(self) -> int:
        return self.workers or usable_cores()
