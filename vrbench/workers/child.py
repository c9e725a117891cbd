"""A child process with a socket to its parent, which it never outlives.

It is a plain subprocess. multiprocessing would run the user's script again in it, or fork threads and CUDA.
"""

import fcntl
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from vrbench.workers.channel import Channel

EXIT_WAIT_S = 5
# Work is spread over videos, so threads within an operation would only compete with it.
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}


class Child:
    """Runs `module`, whose last argument is its end of `channel`. It inherits the open `files`."""

    def __init__(self, module: str, *arguments: str, files: Sequence[int] = ()) -> None:
        search = {"PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)}
        ours, other = map(_clear_of_stdio, socket.socketpair())
        self.channel = Channel(ours)
        with socket.socket(fileno=other) as theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, *arguments, str(theirs.fileno())],
                stdin=subprocess.PIPE,  # It is never written to: its closing tells the child that we have ended.
                pass_fds=[*files, theirs.fileno()],
                env=os.environ | search | ONE_THREAD,
                start_new_session=True,  # Ctrl-C is for the parent to answer.
            )

    @property
    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def kill(self) -> None:
        self._process.kill()
        self.await_exit()

    def await_exit(self) -> None:
        # One that is stuck in a driver or on a network disk may never end.
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(EXIT_WAIT_S)

    def close(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()

    def describe_exit(self) -> str:
        status = self._process.returncode or 0
        if status >= 0:
            return f"it exited with status {status}"
        hint = ", perhaps for want of memory" if -status == signal.SIGKILL else ""
        return f"it crashed: {signal.strsignal(-status)}{hint}"


def end_with_parent() -> None:
    """Linux ends this process with SIGIO when its input closes. A thread could not, while a decoder holds the GIL."""
    fcntl.fcntl(0, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(0, fcntl.F_SETFL, os.O_ASYNC)


def _clear_of_stdio(end: socket.socket) -> int:
    """With stderr closed, a socket could get its number, and then libraries' warnings."""
    with end:
        return fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 3)
