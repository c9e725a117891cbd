"""The life of a local model server: start it, wait for its health, notice its death, and stop all that it started."""

import logging
import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from vrbench.errors import InputError
from vrbench.models.chat import vllm_guard

HOST = "127.0.0.1"
LOG_END_LINES = 40
LOG_END_BYTES = 16_384

log = logging.getLogger(__name__)


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running_server(
    command: Sequence[str],
    *,
    port: int,
    log_path: Path,
    startup_seconds: float,
    stop_seconds: float,
    environment: Mapping[str, str] | None = None,
) -> Iterator[str]:
    """Runs `command`, which must listen on `port`, and yields its endpoint once /health answers."""
    try:
        log_path.parent.mkdir(parents=True, exist_ok=True)
        with log_path.open("ab") as output:
            log_start = output.tell()
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=environment, start_new_session=True
            )
    except OSError as error:
        raise InputError(f"{command[0]} can't be started: {error}") from error

    def failure(what: str) -> InputError:
        return InputError(f"{command[0]} {what}. The end of {log_path}:\n{_log_end(log_path, log_start)}")

    with _stopped_afterwards(process, stop_seconds):
        log.info("Waiting for %s; its log is %s", command[0], log_path)
        deadline = time.monotonic() + startup_seconds
        while not _healthy(port):
            if process.poll() is not None:
                raise failure(f"{_ending(process)} before it was ready")
            if time.monotonic() > deadline:
                raise failure(f"was not ready within startup_seconds={startup_seconds:g}")
            time.sleep(0.1)

        finished = threading.Event()

        def report_death() -> None:
            process.wait()
            if not finished.is_set():
                log.error("%s %s; see %s", command[0], _ending(process), log_path)

        threading.Thread(target=report_death, daemon=True).start()
        try:
            yield f"http://{HOST}:{port}/v1"
        except Exception as error:
            if process.poll() is None:
                raise
            # The caller saw only refused connections; the log has the cause.
            raise failure(f"{_ending(process)} during the run") from error
        finally:
            finished.set()
        if process.poll() is not None:
            raise failure(f"{_ending(process)} during the run")


@contextmanager
def _stopped_afterwards(process: subprocess.Popen[bytes], stop_seconds: float) -> Iterator[None]:
    """The guard has a session of its own, so a signal that ends us doesn't reach it."""
    command = [sys.executable, "-P", vllm_guard.__file__, str(process.pid), str(stop_seconds)]
    guard = None
    try:
        guard = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)
        yield
    finally:
        vllm_guard.stop_group(process.pid, stop_seconds)
        if guard is not None:
            guard.kill()
            guard.communicate()
        process.wait()


def _healthy(port: int) -> bool:
    # Unlike urllib, http.client never goes through a proxy.
    try:
        with closing(HTTPConnection(HOST, port, timeout=2)) as connection:
            connection.request("GET", "/health")
            return connection.getresponse().status == HTTPStatus.OK
    except (OSError, HTTPException):
        return False


def _ending(process: subprocess.Popen[bytes]) -> str:
    code = process.returncode
    return f"was ended by signal {-code}" if code < 0 else f"exited with code {code}"


def _log_end(log_path: Path, log_start: int) -> str:
    """The last lines that this server wrote, with no character that a terminal would act on."""
    with log_path.open("rb") as file:
        file.seek(max(log_start, file.seek(0, os.SEEK_END) - LOG_END_BYTES))
        lines = file.read().decode(errors="replace").splitlines()[-LOG_END_LINES:]
    return "\n".join("".join(filter(str.isprintable, line.expandtabs())) for line in lines) or "(empty)"
