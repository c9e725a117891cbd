"""Pickled messages over a socket. Each call to the system hands over the interpreter's lock, so it makes few."""

import pickle
import socket
import struct
import weakref
from typing import Any

_LENGTH = struct.Struct("Q")
_BUFFER_BYTES = 1 << 16


class Channel:
    """Takes over the socket `file`. One thread may send while another receives."""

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
