"""Tasks spread over workers, which are replaced when they die.

Nobody knows which of a lost worker's tasks killed it, so each is tried again with a worker to itself. Only a task
that goes on killing workers alone is given up.
"""

import logging
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

from vrbench.errors import InputError

MAX_FAILED_STARTS = 3
MAX_GIVEN_UP_IN_A_ROW = 10
WAIT_FOR_A_WORKER_S = 600
GROUPS_KEPT = 1024

log = logging.getLogger(__name__)


class Worker(Protocol):
    """A refusal comes as a future's result. An exception means that the worker is lost, and its text says how."""

    @property
    def started(self) -> Future[Any]:
        """Its service's capacity, and anything that the caller should know of it."""

    def run(self, task: Any) -> Future[Any]: ...

    def stop(self, *, idle: bool) -> None: ...


class Crash(RuntimeError):
    """A loss that bad input can cause, so that no number of them means that the workers are at fault."""


class Stall(Crash):
    """It made no progress, and was killed."""


class DiedIdle(Crash):
    """It was dead before it got the task, which is therefore not to blame."""


class WorkersLost(InputError):
    """One task has cost too many workers. Its `__cause__` is how the last was lost."""


class ClusterError(OSError):
    """The run can't go on. It is no InputError, since it isn't the fault of the task that hears of it."""


@dataclass(frozen=True)
class Policy:
    """`tasks_ahead` times a worker's capacity hides the round trip. `advice` is for when no worker will run."""

    most_losses: int
    tasks_ahead: int
    starts_on_demand: bool
    advice: str


@dataclass(eq=False)
class _Job:
    task: Any
    group: Hashable
    outcome: Future[Any] = field(default_factory=Future)
    losses: int = 0


@dataclass(eq=False)
class _Post:
    launch: Callable[[], Worker]
    worker: Worker
    failed_starts: int
    room: int = 0  # 0 until it has started
    jobs: set[_Job] = field(default_factory=set)


class Supervisor:
    """All state belongs to one thread, fed by events.

    If it `waits`, it returns once one worker is up.
    """

    def __init__(self, launchers: Sequence[Callable[[], Worker]], policy: Policy, *, waits: bool = True) -> None:
        self._unlaunched, self._policy = deque(launchers), policy
        self.size = len(launchers)
        self._events: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._waiting, self._suspects = deque[_Job](), deque[_Job]()
        self._posts: list[_Post] = []
        self._homes: dict[Hashable, _Post] = {}
        self.started: Future[tuple[int, Any]] = Future()
        self._failure: BaseException | None = None
        self._given_up = self._given_up_on_errors = self.lost = 0
        for _ in range(1 if policy.starts_on_demand else len(launchers)):
            self._events.put(partial(self._start, self._unlaunched.popleft()))
        self._thread = threading.Thread(target=self._serve, name="vrbench-supervisor", daemon=True)
        self._thread.start()
        if not waits:
            return
        try:
            self.started.result()
        except BaseException:
            self.close()
            raise

    @property
    def capacity(self) -> int:
        """How many tasks all its workers run at once."""
        return self.started.result()[0] * self.size

    @property
    def about(self) -> Any:
        """What the first worker said of itself."""
        return self.started.result()[1]

    @property
    def has_failed(self) -> bool:
        """It is closed, or could get no workers, and runs no more tasks."""
        return self._failure is not None

    def submit(self, task: Any, *, group: Hashable = None, urgent: bool = False) -> Future[Any]:
        """Tasks of a `group` share what a worker caches, and go to the same one unless it is far behind."""
        job = _Job(task, group)
        self._events.put(partial(self._waiting.appendleft if urgent else self._waiting.append, job))
        return job.outcome

    def extend(self, launchers: Sequence[Callable[[], Worker]]) -> None:
        """More workers like the first, which start when tasks wait."""
        self.size += len(launchers)
        self._events.put(partial(self._unlaunched.extend, launchers))

    def close(self) -> None:
        self._events.put(None)
        self._thread.join()

    def _serve(self) -> None:
        last_up = time.monotonic()
        while True:
            try:
                with suppress(queue.Empty):
                    if (event := self._events.get(timeout=1)) is None:
                        break
                    event()
                if self._failure:
                    self._fail(self._failure)
                elif any(post.room for post in self._posts):
                    last_up = time.monotonic()
                    self._hand_out()
                elif time.monotonic() - last_up > WAIT_FOR_A_WORKER_S:
                    raise ClusterError(f"no worker has started in {WAIT_FOR_A_WORKER_S} s; {self._policy.advice}")
            except Exception as error:  # Whoever waits must hear of it.
                self._fail(error)
        self._fail(CancelledError())

    def _fail(self, error: BaseException) -> None:
        self._failure, posts, self._posts = error, self._posts, []
        jobs = [*self._waiting, *self._suspects, *(job for post in posts for job in post.jobs)]
        self._waiting.clear()
        self._suspects.clear()
        for outcome in (self.started, *(job.outcome for job in jobs)):
            _settle(outcome, error)
        for post in posts:
            post.worker.stop(idle=bool(post.room) and not post.jobs)

    def _start(self, launch: Callable[[], Worker], failed_starts: int = 0) -> None:
        self._posts.append(post := _Post(launch, launch(), failed_starts))
        self._expect(post, post.worker.started, self._started)

    def _expect(self, post: _Post, reply: Future[Any], handle: Callable[[_Post, Any], None]) -> None:
        def arrive() -> None:
            if post in self._posts:
                if error := reply.exception():
                    self._replace(post, error)
                else:
                    handle(post, reply.result())

        reply.add_done_callback(lambda _: self._events.put(arrive))

    def _started(self, post: _Post, reply: Any) -> None:
        if isinstance(reply, Exception):
            # Once tasks wait, an InputError would pass for their own fault.
            raise ClusterError(f"a new worker can't start: {reply}") if self.started.done() else reply
        post.room = self._policy.tasks_ahead * reply[0]
        _settle(self.started, reply)

    def _hand_out(self) -> None:
        up = [post for post in self._posts if post.room]
        for post in up:
            if self._suspects and not post.jobs:
                self._send(post, self._suspects.popleft())
        # While suspects wait, the first worker is left to empty.
        free = [post for post in up[bool(self._suspects) :] if not any(job.losses for job in post.jobs)]
        while self._waiting and free:
            post = min(free, key=lambda post: len(post.jobs) / post.room)
            if len(post.jobs) >= post.room:
                break
            if (job := self._waiting.popleft()).outcome.set_running_or_notify_cancel():
                self._send(self._home(job, post, free), job)
        while self._unlaunched and len(self._waiting) > len(self._posts) - len(up):
            self._start(self._unlaunched.popleft())

    def _home(self, job: _Job, emptiest: _Post, free: list[_Post]) -> _Post:
        if job.group is None:
            return emptiest
        home = self._homes.pop(job.group, emptiest)
        self._homes[job.group] = home = home if home in free and len(home.jobs) < 2 * home.room else emptiest
        if len(self._homes) > GROUPS_KEPT:
            del self._homes[next(iter(self._homes))]
        return home

    def _send(self, post: _Post, job: _Job) -> None:
        post.jobs.add(job)
        self._expect(post, post.worker.run(job.task), partial(self._done, job))

    def _done(self, job: _Job, post: _Post, reply: Any) -> None:
        post.jobs.remove(job)
        job.task = None  # It may be large, and the last event is held until the next.
        self._given_up = self._given_up_on_errors = 0
        _settle(job.outcome, reply)

    def _replace(self, post: _Post, cause: BaseException) -> None:
        self._posts.remove(post)
        post.worker.stop(idle=False)
        self.lost += 1
        for job in post.jobs:
            job.losses += not isinstance(cause, DiedIdle)
            if job.losses < self._policy.most_losses:
                self._suspects.append(job)
            else:
                self._given_up += 1
                self._given_up_on_errors += not isinstance(cause, Crash)
                if self._given_up == MAX_GIVEN_UP_IN_A_ROW:
                    log.warning("%d in a row were given up; %s", self._given_up, self._policy.advice)
                lost = WorkersLost(f"{job.losses} workers in a row died on it ({cause})")
                lost.__cause__ = cause
                _settle(job.outcome, lost)
        failed_starts = 0 if post.room else post.failed_starts + 1
        if failed_starts == MAX_FAILED_STARTS or self._given_up_on_errors >= MAX_GIVEN_UP_IN_A_ROW:
            raise ClusterError(f"workers keep dying ({cause}); {self._policy.advice}")
        if post.jobs:
            log.warning("A worker died (%s), and another takes its place", cause)
        self._start(post.launch, failed_starts)


def _settle(outcome: Future[Any], reply: Any) -> None:
    if not outcome.done():
        (outcome.set_exception if isinstance(reply, BaseException) else outcome.set_result)(reply)
