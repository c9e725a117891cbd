"""The child's side of a ProcessWorker. Its arguments are a module to import, and a socket to the parent."""

import gc
import os
import pickle
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any, Protocol

from vrbench.errors import InputError
from vrbench.workers.child import Channel, end_with_parent
from vrbench.workers.service import Service

PROGRESS_EVERY_S = 0.1


class ClosingService(Service, Protocol):
    def close(self) -> None: ...


# Given a function to call whenever work advances, gives the service and anything that the parent should know of it.
StartService = Callable[[Callable[[], None]], tuple[ClosingService, Any]]


class _Server:
    _service: ClosingService

    def __init__(self, channel: Channel) -> None:
        self._channel, self._lock = channel, threading.Lock()
        self._progress_due = 0.0

    def serve(self, module: str) -> None:
        try:
            # Imports make much that lasts and little garbage, so collecting during or after them only costs time.
            gc.disable()
            import_module(module)
            gc.freeze()
            gc.enable()
            while True:
                verb, ticket, argument = self._channel.recv()
                if verb == "run":
                    self._service.submit(argument).add_done_callback(partial(self._answer, ticket))
                    del argument  # It may be large, and the next message far off.
                elif verb == "start":
                    self._send("reply", ticket, self._start(*argument))
                else:
                    self._service.close()
                    self._send("reply", ticket, None)
        except EOFError:  # The parent has ended.
            pass
        except Exception as error:
            self._send("failure", None, repr(error))

    def _start(self, folder: str, variables: dict[str, str], start_service: StartService) -> Any:
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(variables)
        try:
            self._service, about = start_service(self._progress)
        except InputError as error:
            return error
        return self._service.capacity, about

    def _progress(self) -> None:
        if (now := time.monotonic()) >= self._progress_due:
            self._progress_due = now + PROGRESS_EVERY_S
            self._send("progress", None, None)

    def _answer(self, ticket: int, outcome: Future[Any]) -> None:
        try:
            self._send("reply", ticket, outcome.result())
        except InputError as error:
            self._send("reply", ticket, error)
        except Exception as error:
            self._send("failure", ticket, repr(error))

    def _send(self, *message: Any) -> None:
        with self._lock, suppress(ConnectionError):
            self._channel.send_bytes(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))


if __name__ == "__main__":
    end_with_parent()
    _Server(Channel(int(sys.argv[2]))).serve(sys.argv[1])
    os._exit(0)  # Its threads may be at work, or hung.
