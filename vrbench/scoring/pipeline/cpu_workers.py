"""CpuWork in processes of its own, so that it doesn't hold up the interpreter that drives a GPU."""

from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

from vrbench.engine.videos import TrackerInput
from vrbench.records.memory_cache import MemoryCache, file_stamp
from vrbench.scoring.pipeline import cpu_work
from vrbench.scoring.pipeline.cpu_work import CpuWork, Step, start_cpu_work
from vrbench.scoring.pipeline.tasks import VideoTask
from vrbench.scoring.settings import Hardware, ScoreSettings
from vrbench.workers.process_worker import ProcessWorker
from vrbench.workers.service import forward
from vrbench.workers.supervisor import Policy, Supervisor

CORES_FOR_EACH, MOST_PROCESSES = 4, 4
INPUTS_KEPT = 64
POLICY = Policy(most_losses=2, tasks_ahead=2, starts_on_demand=False, advice="try device=cpu")


class CpuWorkers:
    """The processes take seconds to start. Until one has, a thread does the work `here`, so a short run never waits."""

    def __init__(self, settings: ScoreSettings, hardware: Hardware, here: CpuWork) -> None:
        launch = partial(
            ProcessWorker,
            cpu_work.__name__,
            partial(start_cpu_work, settings),
            stall_seconds=hardware.stall_seconds,
        )
        processes = min(max(hardware.cores // CORES_FOR_EACH, 1), MOST_PROCESSES)
        self.processes = Supervisor([launch] * processes, POLICY, waits=False)
        self._here, self._thread = here, ThreadPoolExecutor(1, "vrbench-cpu")
        self._inputs = MemoryCache[Future[TrackerInput]](INPUTS_KEPT)

    def submit(self, step: Step) -> Future[Any]:
        if self.processes.started.done():
            return self._send(step)
        outcome: Future[Any] = Future()

        def run() -> None:
            forward(self._send(step) if self.processes.started.done() else self._here.submit(step), outcome)

        self._thread.submit(run)
        return outcome

    def tracker_input(self, task: VideoTask) -> Future[TrackerInput]:
        """A level's videos share one, and with it the copy of its template on the device."""
        files = task.files
        assert files
        key = files, file_stamp(files.state), file_stamp(files.picture), task.resize_to is None
        return self._inputs.get(key, lambda: self.submit(("prepare", task)))

    def close(self) -> None:
        self._thread.shutdown()
        self.processes.close()

    def _send(self, step: Step) -> Future[Any]:
        about = step[1]
        return self.processes.submit(step, group=about.group if isinstance(about, VideoTask) else None)
