"""A child process with a socket to its parent, which it never outlives.

It is a plain subprocess. multiprocessing would run the user's script again in it, or fork threads and CUDA.
"""

import fcntl
import os
import pickle
import signal
import socket
import struct
import subprocess
import sys
import weakref
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

EXIT_WAIT_S = 5
# Work is spread over videos, so threads within an operation would only compete with it.
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
_LENGTH = struct.Struct("Q")
_BUFFER_BYTES = 1 << 16


class Channel:
    """Messages over the socket `file`, which it takes over. One thread may send while another receives.

    Each call to the system hands over the interpreter's lock, so it makes few.
    """

    def __init__(self, file: int) -> None:
        self._socket = socket.socket(fileno=file)
        self._socket.setblocking(True)  # whatever default timeout the process has set
        self._received = bytearray()
        # Closed with its last user, since a thread may still be sending when the other end has gone.
        weakref.finalize(self, self._socket.close).atexit = False

    def send_bytes(self, pickled: bytes) -> None:
        self._socket.sendall(_LENGTH.pack(len(pickled)) + pickled)

    def recv(self) -> Any:
        return pickle.loads(self.recv_bytes())

    def recv_bytes(self) -> bytearray:
        """Raises EOFError once the other end has closed."""
        (length,) = _LENGTH.unpack(self._take(_LENGTH.size))
        return self._take(length)

    def _take(self, size: int) -> bytearray:
        while len(self._received) < size <= _BUFFER_BYTES:
            if not (more := self._socket.recv(_BUFFER_BYTES)):
                raise EOFError
            self._received += more
        taken, count = bytearray(size), min(size, len(self._received))
        taken[:count] = self._received[:count]
        del self._received[:count]
        while count < size:
            if not (got := self._socket.recv_into(memoryview(taken)[count:], 0, socket.MSG_WAITALL)):
                raise EOFError
            count += got
        return taken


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
