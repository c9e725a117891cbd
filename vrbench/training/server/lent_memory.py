"""Memory that clients on this machine lend, since sending frames through a socket costs half as much as judging them.

A client connects to an abstract Unix socket and passes a sealed anonymous file. It gets a handle to name in its
requests, which holds until it disconnects. Only anonymous files can be sealed, so this opens no way to any other file.
"""

import asyncio
import fcntl
import mmap
import os
import secrets
import socket
from contextlib import suppress

import numpy as np

from vrbench.client import CREDENTIALS
from vrbench.training.server.settings import MAX_CONNECTIONS, Limits, Refusal
from vrbench.training.server.uploads import Bytes

# Lent memory is the clients' own. Beyond this many of the largest request, they upload instead.
MOST_REQUESTS_LENT = 32


class LentMemory:
    def __init__(self, limits: Limits) -> None:
        self.name, self._largest = secrets.token_hex(16), limits.request_bytes
        self._lenders: dict[socket.socket, str] = {}
        self._blocks: dict[str, Bytes] = {}
        self._loop = asyncio.get_running_loop()
        self._listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK)
        self._listener.bind(f"\0vrbench-{self.name}")
        self._listener.listen()
        self._loop.add_reader(self._listener, self._accept)

    def __getitem__(self, handle: str) -> Bytes:
        if handle not in self._blocks:
            raise Refusal(410, "the shared memory is not known here; the server may have restarted")
        return self._blocks[handle]

    def close(self) -> None:
        for connection in [self._listener, *self._lenders]:
            self._drop(connection)

    def _accept(self) -> None:
        with suppress(OSError):
            lender, _ = self._listener.accept()
            credentials = lender.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, CREDENTIALS.size)
            _, user, _ = CREDENTIALS.unpack(credentials)
            if user != os.geteuid() or len(self._lenders) >= MAX_CONNECTIONS // 4:
                lender.close()
                return
            lender.setblocking(False)
            self._lenders[lender] = secrets.token_hex(16)
            self._loop.add_reader(lender, self._borrow, lender)

    def _borrow(self, lender: socket.socket) -> None:
        files: list[int] = []
        try:
            _, files, _, _ = socket.recv_fds(lender, 1, 1)
            (file,) = files
            size, lent = os.fstat(file).st_size, sum(map(len, self._blocks.values()))
            # Reading a file that has shrunk would crash the server.
            sealed = fcntl.fcntl(file, fcntl.F_GET_SEALS) & fcntl.F_SEAL_SHRINK
            if not sealed or size > self._largest or lent + size > MOST_REQUESTS_LENT * self._largest:
                raise ValueError
            self._blocks[self._lenders[lender]] = np.frombuffer(mmap.mmap(file, size), np.uint8)
            lender.send(self._lenders[lender].encode())
        except (OSError, ValueError):
            self._drop(lender)
        finally:
            for file in files:
                os.close(file)

    def _drop(self, connection: socket.socket) -> None:
        """Clips that are being judged keep their block mapped."""
        self._blocks.pop(self._lenders.pop(connection, ""), None)
        self._loop.remove_reader(connection)
        connection.close()
