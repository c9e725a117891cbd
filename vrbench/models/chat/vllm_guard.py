"""Stops a server's process group. As a script, it first waits for its parent to end, which closes its stdin.

That covers SIGTERM and SIGKILL alike, and reaches the server's workers, which hold the GPU memory.
"""

import os
import signal
import sys
import time
from contextlib import suppress

import psutil

KILL_SECONDS = 10


def stop_group(group_id: int, stop_seconds: float) -> None:
    """Asks the group to end, and kills what is left after `stop_seconds`."""
    for signal_number, seconds in ((signal.SIGTERM, stop_seconds), (signal.SIGKILL, KILL_SECONDS)):
        # macOS answers with PermissionError when only zombies are left.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group_id, signal_number)
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            if not _group_lives(group_id):
                return
            time.sleep(0.05)


def _group_lives(group_id: int) -> bool:
    for process_id in psutil.pids():
        with suppress(OSError, psutil.Error):
            if os.getpgid(process_id) == group_id and psutil.Process(process_id).status() != psutil.STATUS_ZOMBIE:
                return True
    return False


if __name__ == "__main__":
    sys.stdin.buffer.read()
    stop_group(int(sys.argv[1]), float(sys.argv[2]))
