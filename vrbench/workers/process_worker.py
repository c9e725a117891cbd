"""A supervised worker that is a child process, and is killed if it stalls."""

import atexit
import io
import os
import pickle
import queue
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from typing import Any

from vrbench.errors import InputError
from vrbench.workers import worker_main
from vrbench.workers.child import ONE_THREAD, Child
from vrbench.workers.supervisor import Crash, DiedIdle, Stall
from vrbench.workers.worker_main import StartService

SPARE_KEPT_S = 60
TICK_S = 0.25

_spares: dict["_Child", threading.Timer] = {}  # at most one, with the timer that ends it
_spares_lock = threading.Lock()


class ProcessWorker:
    """`module` is what the child imports at once. It ends with this worker, unless it is `reusable()` by then.

    It inherits the open `files`. `stall_seconds` holds for tasks, and `start_seconds` for the start.
    Unless it is `trusted`, its replies may hold only plain values and InputError, so that reading them runs no code.
    """

    def __init__(
        self,
        module: str,
        start_service: StartService,
        *,
        stall_seconds: float | None,
        start_seconds: float | None = None,
        reusable: Callable[[], bool] = lambda: False,
        files: Sequence[int] = (),
        trusted: bool = True,
    ) -> None:
        # A spare may have started in another working folder, and with other variables.
        start = Path.cwd(), os.environ | ONE_THREAD, start_service
        spare = None if files or not trusted else _take_spare(module)
        self._child, self._reusable = spare or _Child(module, files, trusted), reusable
        self._child.stall_seconds = start_seconds
        self.started = self._child.ask("start", start)
        self._stall_seconds = stall_seconds

    def run(self, task: Any) -> Future[Any]:
        self._child.stall_seconds = self._stall_seconds
        return self._child.ask("run", task)

    def stop(self, *, idle: bool) -> None:
        self._child.stall_seconds = None
        if idle and self._reusable():
            self._child.ask("stop", None)
            _keep_spare(self._child)
        else:
            self._child.kill()


def start_spare(module: str) -> None:
    """Have a child import `module` now, while this process is busy with its own imports."""
    _keep_spare(_take_spare(module) or _Child(module))


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) != (InputError.__module__, InputError.__name__):
            raise pickle.UnpicklingError(f"{module}.{name} is not a plain value")
        return InputError


def _load_plain(pickled: bytearray) -> Any:
    return _PlainUnpickler(io.BytesIO(pickled)).load()


class _Child:
    def __init__(self, module: str, files: Sequence[int] = (), trusted: bool = True) -> None:
        self._load: Callable[[bytearray], Any] = pickle.loads if trusted else _load_plain
        self.identity = module, tuple(sys.path)
        self.stall_seconds: float | None = None
        self._process = Child(worker_main.__name__, module, files=files)
        self._channel = self._process.channel
        self._tickets, self._pending, self._lock = count(), dict[int, Future[Any]](), threading.Lock()
        self._silent_s, self._loss = 0.0, threading.Event()
        self._cause: Exception | None = None
        self._outbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        for duty in (self._listen, self._write, self._watch):
            threading.Thread(target=duty, name=f"vrbench{duty.__name__}", daemon=True).start()

    def ask(self, verb: str, argument: Any) -> Future[Any]:
        reply: Future[Any] = Future()
        message = pickle.dumps((verb, ticket := next(self._tickets), argument), pickle.HIGHEST_PROTOCOL)
        with self._lock:
            if self._loss.is_set() or (self._process.has_ended and not self._pending):
                reply.set_exception(DiedIdle(self._cause or self._process.describe_exit()))
            else:
                self._pending[ticket] = reply
                self._outbox.put(message)
        return reply

    def kill(self, cause: Exception | None = None) -> None:
        self._cause = self._cause or cause
        self._process.kill()
        self._lose()

    def _write(self) -> None:
        # A thread of its own, since a child that hangs stops reading, and then a write blocks.
        with suppress(OSError):
            while message := self._outbox.get():
                self._channel.send_bytes(message)
                del message  # It may be large, and the next far off.

    def _listen(self) -> None:
        with closing(self._process):
            try:
                while True:
                    self._receive(*self._load(self._channel.recv_bytes()))
            except (EOFError, OSError):  # It is ending, and its exit status will say why.
                self._process.await_exit()
                self.kill()
            except Exception as error:
                self.kill(RuntimeError(f"its reply can't be read: {error!r}"))

    def _receive(self, kind: str, ticket: int, value: Any) -> None:
        self._silent_s = 0
        if kind == "failure":
            self.kill(RuntimeError(value))
        elif kind == "reply":
            with self._lock:
                if reply := self._pending.pop(ticket, None):
                    reply.set_result(value)

    def _watch(self) -> None:
        # Ticks are counted, not the clock read, so that a suspended machine or job is no stall.
        while not self._loss.wait(TICK_S):
            limit = self.stall_seconds
            self._silent_s = self._silent_s + TICK_S if limit and self._pending else 0
            if limit and self._silent_s > limit:
                self.kill(Stall(f"it hung, with no progress for stall_seconds={limit:g}"))

    def _lose(self) -> None:
        with self._lock:
            self._cause = self._cause or Crash(self._process.describe_exit())
            self._loss.set()
            self._outbox.put(b"")
            while self._pending:
                self._pending.popitem()[1].set_exception(self._cause)


def _take_spare(module: str) -> _Child | None:
    with _spares_lock:
        child = next((spare for spare in _spares if spare.identity == (module, tuple(sys.path))), None)
        if child:
            _spares.pop(child).cancel()
        return child


def _keep_spare(child: _Child) -> None:
    """One is kept for a while, since starting takes seconds."""
    _end_spare()
    with _spares_lock:
        _spares[child] = expiry = threading.Timer(SPARE_KEPT_S, _end_spare)
        expiry.daemon = True
        expiry.start()


@atexit.register
def _end_spare() -> None:
    with _spares_lock:
        while _spares:
            child, expiry = _spares.popitem()
            expiry.cancel()
            child.kill()


os.register_at_fork(after_in_child=_spares.clear)
