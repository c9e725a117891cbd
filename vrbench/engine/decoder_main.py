"""A decoder process: PyAV and NumPy, and no torch. Its arguments are a file of shared memory, and a socket."""

import mmap
import os
import pickle
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np

from vrbench.errors import InputError, VideoError
from vrbench.video.frame_decoder import FrameDecoder
from vrbench.workers.child import Channel, end_with_parent


class _Server:
    """A request says all that is needed to serve it, so a new process carries on where a dead one stopped."""

    def __init__(self, memory: np.ndarray) -> None:
        self._memory, self._open = memory, dict[int, FrameDecoder]()

    def serve(self, channel: Channel) -> None:
        while True:
            closed, key, path, *read = channel.recv()
            for old in closed:
                self._close(old)
            try:
                reply = self._read(key, path, *read)
            except Exception as error:
                self._close(key)
                reply = error if isinstance(error, InputError | MemoryError) else VideoError(f"{path}: {error!r}")
            channel.send_bytes(pickle.dumps(reply))

    def _read(self, key: int, path: str, start: int, wanted: int, offset: int) -> object:
        """Put frames from `start` on at `offset`. Gives their count, or if none are `wanted`, the format and rate."""
        skipped = 0 if key in self._open else start
        if key not in self._open:
            self._open[key] = FrameDecoder(Path(path))
        video = self._open[key]
        if not wanted:
            return video.format, video.fps
        out = self._memory[offset : offset + wanted * video.format.frame_bytes].reshape(wanted, -1)
        for _ in range(skipped):
            video.fill(out[:1])
        if (count := video.fill(out)) < wanted:
            self._close(key)
        return count

    def _close(self, key: int) -> None:
        if video := self._open.pop(key, None):
            video.close()


if __name__ == "__main__":
    end_with_parent()
    with suppress(EOFError, ConnectionError):  # The parent has ended.
        _Server(np.frombuffer(mmap.mmap(int(sys.argv[1]), 0), np.uint8)).serve(Channel(int(sys.argv[2])))
    os._exit(0)
