"""Function calls in supervised child processes: the way to run pure Python, or a decoder that may crash, elsewhere.

with closing(ProcessPool(__name__, 4)) as pool:
    outcomes = [pool.submit(partial(work, item)) for item in items]
"""

import traceback
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from vrbench.errors import InputError
from vrbench.workers.process_worker import ProcessWorker
from vrbench.workers.service import Threads
from vrbench.workers.supervisor import Policy, Supervisor

ADVICE = "see whether the machine is short of memory"


class ProcessPool(Supervisor):
    """A task is a picklable function of no arguments. Its future has what it returns or raises, or WorkersLost.

    Workers import `module` and inherit the open `files`. They start in the background: all at once, or if `on_demand`,
    one now and the others when tasks wait. A worker has `seconds` to start, and for each task. A task gets `tries`.
    Each worker is sent `ahead` tasks, to hide the round trip. A crash costs them all a try, so that needs `tries` > 1.
    Workers that parse strangers' bytes should not be `trusted`: see ProcessWorker.
    """

    def __init__(
        self,
        module: str,
        size: int,
        *,
        on_demand: bool = False,
        tries: int = 2,
        seconds: float | None = None,
        ahead: int = 1,
        files: Sequence[int] = (),
        trusted: bool = True,
    ) -> None:
        self._launch = partial(
            ProcessWorker, module, _start, stall_seconds=seconds, start_seconds=seconds, files=files, trusted=trusted
        )
        super().__init__([self._launch] * size, Policy(tries, ahead, on_demand, ADVICE), waits=False)

    def grow_to(self, size: int) -> None:
        self.extend([self._launch] * (size - self.size))


def _start(_on_progress: Callable[[], None]) -> tuple[Threads, None]:
    return Threads(_outcome), None


def _outcome(task: Callable[[], Any]) -> Any:
    """An error goes back as a reply, and so leaves the worker alive."""
    try:
        return task()
    except Exception as error:
        if not isinstance(error, InputError):
            error.add_note(f"In a worker process:\n{traceback.format_exc()}")
        return error
